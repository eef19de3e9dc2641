- name: a machine template for a fleet
  template: {metadata: {labels: {tier: web}, annotations: {Example.com/Note: any text}}}
  machine: &shareable
    network: &pooled
      addresses: null
      addressesFromPools: [{apiGroup: ipam.cluster.x-k8s.io, kind: InClusterIPPool, name: nodes}]
- name: a machine template is under a machine's rules
  template: {}
  machine: {network: *pooled, rootDisk: {size: 20GB}}
  errors: {spec.template.spec.rootDisk.size: 'did you mean "20Gi"?'}
- name: a template with a libvirt network in session mode
  host: {uri: "qemu+ssh://caplv@hv.test/session"}
  template: {spec: {network: {type: network, name: nat}}}
  machine: *shareable
  errors: {spec.template.spec.network.type: a session-mode daemon has no libvirt networks}
- name: a template with a pool that its host lacks
  hostStatus: {}
  template: {}
  machine: {network: *pooled, rootDisk: {storagePool: vm}}
  errors: {spec.template.spec.rootDisk.storagePool: 'has no storage pool "vm"'}
- name: a template copied from a running machine
  template: {}
  machine:
    network: *pooled
    domain: {uuid: 0b1d0000-0000-4000-8000-000000000070}
    allocation: {vcpus: 4, memoryMB: 8192}
    providerID: libvirt:///0b1d0000-0000-4000-8000-000000000070
  errors:
    spec.template.spec.domain.uuid: is set by the controller, for each machine
    spec.template.spec.allocation: is set by the controller, for each machine
    spec.template.spec.providerID: is set by the controller, for each machine
- name: a template with a fixed address and MAC, which its own machine holds
  neighbour: {}
  template: {}
  machine: {network: {macAddress: "52:54:00:00:00:70"}}
  warnings:
    spec.template.spec.network.addresses: use addressesFromPools or DHCP
    spec.template.spec.network.macAddress: is the same for each machine
- name: a template with labels that no machine could have
  template: {metadata: {labels: {tier: web servers}, annotations: {a/b/c: x}}}
  machine: *shareable
  errors:
    spec.template.metadata.labels[tier]: is not a valid label value
    spec.template.metadata.annotations[a/b/c]: is not a valid key
- name: a template with a field in the wrong place
  bySchema: true
  template: {spec: {vcpus: 4}}
  machine: *shareable
  errors: {spec.template.spec.vcpus: unknown field}
- name: a cluster template
  template: {}
  cluster: {controlPlaneEndpoint: null}
- name: a cluster template is under a cluster's rules
  template: {}
  cluster: {controlPlaneEndpoint: {host: "https://api.test"}}
  errors: {spec.template.spec.controlPlaneEndpoint.host: 'did you mean "api.test"?'}
