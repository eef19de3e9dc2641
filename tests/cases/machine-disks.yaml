- name: sizes as a number and in decimal units
  machine: {rootDisk: {size: 21474836480}, additionalDisks: [{name: logs, size: 1.5G, storagePool: vms, bus: sata, deletePolicy: Retain}]}
- name: a unit that Kubernetes lacks
  machine: {rootDisk: {size: 20GB}}
  errors: {spec.rootDisk.size: 'did you mean "20Gi"?'}
- name: thousandths of a byte
  machine: {rootDisk: {size: 800m}}
  errors: {spec.rootDisk.size: 'did you mean "800Mi"?'}
- name: a size without a unit
  machine: {rootDisk: {size: 20}}
  errors: {spec.rootDisk.size: 'a bare number counts bytes), too small for a disk; did you mean "20Gi"?'}
- name: a unit without a size
  machine: {rootDisk: {size: Gi}}
  errors: {spec.rootDisk.size: write a size such as "40Gi"}
- name: a negative size
  machine: {rootDisk: {size: -20Gi}}
  errors: {spec.rootDisk.size: is not a positive Kubernetes quantity}
- name: a size past 64 bits
  machine: {rootDisk: {size: 99Ei}}
  errors: {spec.rootDisk.size: is over 2Pi}
- name: a bad pool is reported once, though baseImagePool inherits it
  machine: {rootDisk: {storagePool: my pool}}
  errors: {spec.rootDisk.storagePool: "because of ' '"}
- name: paths for names
  machine: {rootDisk: {baseImage: /srv/os.qcow2, baseImagePool: ".."}}
  errors: {spec.rootDisk.baseImage: not a path or a URL, spec.rootDisk.baseImagePool: names a folder}
- name: a URL with a password for an image
  machine: {rootDisk: {baseImage: "https://ci:swordfish@images.test/os.qcow2"}}
  errors: {spec.rootDisk.baseImage: not a path or a URL}
  hides: swordfish
- name: two disks of one name, the second wrong throughout
  machine:
    additionalDisks:
      - {name: logs, size: 1Gi, storagePool: vms}
      - {name: logs, size: 1Ki, storagePool: ""}
  errors:
    spec.additionalDisks[1].name: names an earlier disk too
    spec.additionalDisks[1].size: is under 1 MiB
    spec.additionalDisks[1].storagePool: is empty
