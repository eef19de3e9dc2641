redhat_firmware:
  x86_64: edk2-ovmf
  aarch64: edk2-aarch64
distribution:
  packages: >-
    {{ ['sudo', 'libvirt', 'libvirt-client', 'qemu-kvm', 'qemu-img', 'swtpm-tools',
        redhat_firmware[ansible_facts.architecture]] }}
  # Prints "installed NAME" for each package that is.
  list_packages: [rpm, --query, --all, --queryformat, 'installed %{NAME}\n']
  qemu_directory: "{{ '/etc/qemu' if ansible_facts.distribution == 'Fedora' else '/etc/qemu-kvm' }}"
  modular_daemons: "{{ ansible_facts.distribution_major_version | int >= 9 }}"
