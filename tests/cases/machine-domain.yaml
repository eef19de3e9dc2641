- name: all that the host has free
  machine: {domain: null}
- name: Secure Boot and a TPM
  machine: {domain: {secureBoot: true, tpm: true}}
- name: memory in gigabytes
  machine: {domain: {memoryMB: 16}}
  errors: {spec.domain.memoryMB: 'did you mean "16384"?'}
- name: memory in bytes
  machine: {domain: {memoryMB: 4294967296}}
  errors: {spec.domain.memoryMB: 'did you mean "4096"?'}
- name: negative sizes
  machine: {domain: {vcpus: -2, memoryMB: -1}}
  errors: {spec.domain.vcpus: -2 is out of range, spec.domain.memoryMB: -1 is out of range}
- name: UEFI features under a BIOS
  machine: {domain: {firmware: bios, secureBoot: true, tpm: true}}
  errors: {spec.domain.secureBoot: needs UEFI, spec.domain.tpm: needs UEFI}
- name: Secure Boot on the old chipset
  machine: {domain: {machine: pc, secureBoot: true}}
  errors: {spec.domain.secureBoot: set machine to "q35"}
- name: options in the machine type
  machine: {domain: {machine: "q35,accel=kvm"}}
  errors: {spec.domain.machine: is not a QEMU machine type}
- name: a negative grace
  machine: {shutdownGraceSeconds: -1}
  errors: {spec.shutdownGraceSeconds: write 0 to 86400}
- name: a machine type that QEMU lacks
  machine: {domain: {machine: q53}}
  warnings: {spec.domain.machine: the usual one is "q35"}
