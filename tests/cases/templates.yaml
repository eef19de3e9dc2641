- name: a template with a fixed address and MAC, which its own machine holds
  neighbour: {}
  template: {}
  machine: {network: {macAddress: "52:54:00:00:00:70"}}
  warnings:
    spec.template.spec.network.addresses: use addressesFromPools or DHCP
    spec.template.spec.network.macAddress: is the same for each machine
- name: a cluster template
  template: {}
  cluster: {controlPlaneEndpoint: null}
- name: a cluster template is under a cluster's rules
  template: {}
  cluster: {controlPlaneEndpoint: {host: "https://api.test"}}
  errors: {spec.template.spec.controlPlaneEndpoint.host: 'did you mean "api.test"?'}
