- name: a session URI
  host: {uri: "qemu+ssh://caplv@hv.test/session"}
- name: no user, port or path
  host: {uri: "qemu+ssh://hv.test"}
- name: IPv6 with a port and a bare slash
  host: {uri: "qemu+ssh://caplv@[2001:db8::7]:2200/"}
- name: a directory account
  host: {uri: "qemu+ssh://ann@corp.test@hv.test/system"}
- name: a mistyped path
  host: {uri: "qemu+ssh://hv.test/sessions"}
  errors: {spec.uri: 'did you mean "/session"?'}
- name: an unrelated path
  host: {uri: "qemu+ssh://hv.test/embed"}
  errors: {spec.uri: "neither /system (the host's libvirt daemon) nor /session"}
- name: another transport
  host: {uri: "qemu+tls://hv.test/system"}
  errors: {spec.uri: 'the scheme "qemu+tls", but caplv reaches hosts by qemu+ssh only'}
- name: no scheme
  host: {uri: hv.test}
  errors: {spec.uri: has no scheme}
- name: no host
  host: {uri: "qemu+ssh://caplv@/system"}
  errors: {spec.uri: names no host}
- name: a password
  host: {uri: "qemu+ssh://caplv:swordfish@hv.test/system"}
  errors: {spec.uri: holds a password}
  hides: swordfish
- name: a password full of delimiters, under the wrong scheme
  host: {uri: "ssh://caplv:/a@b?c#swordfish@hv.test/system"}
  errors: {spec.uri: holds a password}
  hides: swordfish
- name: a password and no scheme
  host: {uri: "caplv:swordfish@hv.test"}
  errors: {spec.uri: holds a password}
  hides: swordfish
- name: a password and no host
  host: {uri: "qemu+ssh://caplv:swordfish/system"}
  errors: {spec.uri: is not a port}
  hides: swordfish
- name: a query
  host: {uri: "qemu+ssh://hv.test/system?sshauth=swordfish"}
  errors: {spec.uri: the key comes from secretRef}
  hides: swordfish
- name: a fragment
  host: {uri: "qemu+ssh://hv.test/system#lab"}
  errors: {spec.uri: a query or a fragment}
- name: port zero
  host: {uri: "qemu+ssh://hv.test:0/system"}
  errors: {spec.uri: the port 0 is out of range}
- name: IPv6 without brackets
  host: {uri: "qemu+ssh://caplv@2001:db8::7/system"}
  errors: {spec.uri: 'did you mean "[2001:db8::7]"?'}
- name: an unclosed bracket
  host: {uri: "qemu+ssh://[2001:db8::7/system"}
  errors: {spec.uri: is not an IPv6 address}
- name: an address out of range
  host: {uri: "qemu+ssh://192.0.2.300/system"}
  errors: {spec.uri: '"192.0.2.300" is not a host name or an IP address'}
- name: a host that ssh would take for an option
  host: {uri: "qemu+ssh://-v/system"}
  errors: {spec.uri: is not a host name}
- name: a user that ssh would take for an option
  host: {uri: "qemu+ssh://-v@hv.test/system"}
  errors: {spec.uri: is not an account name}
