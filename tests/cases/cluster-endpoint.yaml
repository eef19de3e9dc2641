- name: no endpoint yet
  cluster: {controlPlaneEndpoint: null}
- name: the empty endpoint that Go clients write
  cluster: {controlPlaneEndpoint: {host: "", port: 0}}
- name: an IPv6 endpoint
  cluster: {controlPlaneEndpoint: {host: "2001:db8::9"}}
- name: a host alone
  cluster: {controlPlaneEndpoint: {port: null}}
  errors: {spec.controlPlaneEndpoint.port: is required with host}
- name: a port alone
  cluster: {controlPlaneEndpoint: {host: null}}
  errors: {spec.controlPlaneEndpoint.host: is required with port}
- name: a URL for a host, and a port out of range
  cluster: {controlPlaneEndpoint: {host: "https://admin:swordfish@api.test:6443", port: 64430000}}
  errors: {spec.controlPlaneEndpoint.host: 'did you mean "api.test"?', spec.controlPlaneEndpoint.port: write 1 to 65535}
  hides: swordfish
- name: the address that a server listens on
  cluster: {controlPlaneEndpoint: {host: 0.0.0.0}}
  errors: {spec.controlPlaneEndpoint.host: is the unspecified address}
