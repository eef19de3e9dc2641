- name: a field in the wrong case
  bySchema: true
  machine: {domain: {memoryMb: 2048}}
  errors: {spec.domain.memoryMb: 'did you mean "memoryMB"?'}
- name: a field that nothing resembles
  bySchema: true
  host: {secretRef: {password: swordfish}}
  errors: {spec.secretRef.password: the fields here are "name" and "namespace"}
  hides: swordfish
- name: a value outside its enum
  bySchema: true
  machine: {rootDisk: {cloneStrategy: full_clone}}
  errors: {spec.rootDisk.cloneStrategy: 'did you mean "full-clone"?'}
- name: a missing field
  bySchema: true
  machine: {rootDisk: {baseImage: null}}
  errors: {spec.rootDisk.baseImage: is required}
- name: a number in quotes
  bySchema: true
  machine: {domain: {vcpus: "4"}}
  errors: {spec.domain.vcpus: remove the quotes}
- name: a quantity for a number of MiB
  bySchema: true
  machine: {domain: {memoryMB: 8Gi}}
  errors: {spec.domain.memoryMB: "it counts MiB, so write 8192"}
- name: a number for a string
  bySchema: true
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: 1073741824}}
  errors: {spec.rootDisk.ephemeralPoolSize: put it in quotes}
- name: one value for a list
  bySchema: true
  machine: {network: {addresses: 198.51.100.20/24}}
  errors: {spec.network.addresses: put it in square brackets}
- name: a string where the defaults would go
  bySchema: true
  machine: {rootDisk: big}
  errors: {spec.rootDisk: must be an object}
