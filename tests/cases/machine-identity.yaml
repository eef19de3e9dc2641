- name: no host at all
  machine: {hostRef: null}
  errors: {spec.hostRef: is required}
- name: a host that cannot exist
  machine: {hostRef: {name: HV}}
  errors: {spec.hostRef.name: 'did you mean "hv"?'}
- name: a machine that was moved here
  machine:
    domain: {uuid: 0b1d0000-0000-4000-8000-000000000001}
    allocation: {vcpus: 4, memoryMB: 8192}
    providerID: libvirt:///0b1d0000-0000-4000-8000-000000000001
- name: a machine of the Go provider
  machine: {providerID: "libvirt:///hv/team-blue-subject"}
  warnings: {spec.providerID: creates no VM}
- name: the providerID of another UUID
  machine: {domain: {uuid: 0b1d0000-0000-4000-8000-000000000002}, providerID: "libvirt:///other"}
  errors: {spec.providerID: 'did you mean "libvirt:///0b1d0000-0000-4000-8000-000000000002"?'}
- name: a UUID in capitals
  machine: {domain: {uuid: 0b1d0000-0000-4000-8000-00000000000A}}
  errors: {spec.domain.uuid: 'did you mean "0b1d0000-0000-4000-8000-00000000000a"?'}
- name: the nil UUID
  machine: {domain: {uuid: 00000000-0000-0000-0000-000000000000}}
  errors: {spec.domain.uuid: leave this field to the controller}
- name: a charge below the size
  machine: {allocation: {vcpus: 1, memoryMB: 8192, ephemeralMB: -5}}
  errors: {spec.allocation.vcpus: "differs from domain.vcpus, which is 4", spec.allocation.ephemeralMB: is out of range}
