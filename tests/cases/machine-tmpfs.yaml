- name: a cap of 1%
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "1%"}}
- name: a cap of 100%
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "100%"}}
- name: a cap of 1048576
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "1048576"}}
- name: a cap of 1024k
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "1024k"}}
- name: a cap of 2t
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "2t"}}
- name: a Kubernetes unit
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "16Gi"}}
  errors: {spec.rootDisk.ephemeralPoolSize: 'did you mean "16G"?'}
- name: a space and a B
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "16 GB"}}
  errors: {spec.rootDisk.ephemeralPoolSize: 'did you mean "16G"?'}
- name: a fraction
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "2.5G"}}
  errors: {spec.rootDisk.ephemeralPoolSize: 'did you mean "2560M"?'}
- name: a leading zero
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "010G"}}
  errors: {spec.rootDisk.ephemeralPoolSize: 'reads as octal; did you mean "10G"?'}
- name: zero
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "0%"}}
  errors: {spec.rootDisk.ephemeralPoolSize: 'means no limit at all'}
- name: more than all memory
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "101%"}}
  errors: {spec.rootDisk.ephemeralPoolSize: 'is more than all'}
- name: an overflow
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "16777216T"}}
  errors: {spec.rootDisk.ephemeralPoolSize: 'may overflow'}
- name: no unit
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "16"}}
  errors: {spec.rootDisk.ephemeralPoolSize: 'is under 1 MiB, too small for a disk; did you mean "16G"?'}
- name: a second mount option
  machine: {rootDisk: {ephemeralPool: true, ephemeralPoolSize: "1G,exec"}}
  errors: {spec.rootDisk.ephemeralPoolSize: 'is not a tmpfs size'}
- name: a cap without the pool
  machine: {rootDisk: {ephemeralPoolSize: 4G}}
  errors: {spec.rootDisk.ephemeralPoolSize: has no effect without ephemeralPool}
- name: neither a cap nor a memory size
  machine: {domain: {memoryMB: null}, rootDisk: {ephemeralPool: true}}
  warnings: {spec.rootDisk.ephemeralPoolSize: up to half of the host's memory}
