- name: a host that is still to come
  machine: {hostRef: {name: later}}
  warnings: {spec.hostRef.name: '"later" does not exist in this namespace yet'}
- name: a host that is not ready
  hostStatus: {ready: false}
  machine: {}
  warnings: {spec.hostRef.name: is not ready}
- name: a libvirt network in session mode, beside a mistake of the machine's own
  host: {uri: "qemu+ssh://caplv@hv.test/session"}
  machine: {network: {type: network, name: nat}, rootDisk: {size: 20GB}}
  errors:
    spec.network.type: cannot work on LibvirtHost "hv", because a session-mode daemon has no libvirt networks
    spec.rootDisk.size: 'did you mean "20Gi"?'
- name: pools and a network that the host has
  hostStatus: {}
  machine: {rootDisk: {baseImagePool: images}, network: {type: network, name: nat}}
- name: a missing pool is reported once, with the host's pools
  hostStatus: {}
  machine: {rootDisk: {storagePool: vm}}
  errors: {spec.rootDisk.storagePool: 'has no storage pool "vm"; it has "vms", "images" and "stopped"; did you mean "vms"?'}
- name: missing pools for the base image and for a disk
  hostStatus: {}
  machine: {rootDisk: {baseImagePool: golden}, additionalDisks: [{name: logs, size: 1Gi, storagePool: slow}]}
  errors:
    spec.rootDisk.baseImagePool: has no storage pool "golden"
    spec.additionalDisks[0].storagePool: has no storage pool "slow"
- name: an ephemeral disk has no target pool
  hostStatus: {}
  machine: {rootDisk: {ephemeralPool: true, storagePool: none, baseImagePool: images}}
- name: an ephemeral disk still needs its base image's pool
  hostStatus: {}
  machine: {rootDisk: {ephemeralPool: true, storagePool: none}}
  errors: {spec.rootDisk.baseImagePool: has no storage pool "none"}
- name: an inactive pool
  hostStatus: {}
  machine: {rootDisk: {storagePool: stopped}}
  warnings: {spec.rootDisk.storagePool: is not active}
- name: an inventory that is not live
  hostStatus: {inventory: {live: false}}
  machine: {rootDisk: {storagePool: new}}
  warnings: {spec.rootDisk.storagePool: had no storage pool "new" when last seen}
- name: an inventory that a dead controller left live
  hostStatus: {lastChecked: "2020-01-01T00:00:00Z"}
  machine: {rootDisk: {storagePool: new}}
  warnings: {spec.rootDisk.storagePool: had no storage pool "new" when last seen}
- name: a restored machine whose pool is missing
  hostStatus: {}
  machine:
    domain: {uuid: 0b1d0000-0000-4000-8000-000000000010}
    providerID: libvirt:///0b1d0000-0000-4000-8000-000000000010
    rootDisk: {storagePool: new}
  warnings: {spec.rootDisk.storagePool: no storage pool "new"}
- name: a missing network
  hostStatus: {}
  cluster: {}
  machine: {network: {type: network, name: routed}}
  errors: {spec.network.name: has no libvirt network "routed"; it has "nat"}
- name: a missing network that an unknown cluster may bring
  hostStatus: {}
  machine: {network: {type: network, name: routed}}
  warnings: {spec.network.name: no libvirt network "routed"}
