debian_emulators:
  x86_64: [qemu-system-x86, ovmf]
  aarch64: [qemu-system-arm, qemu-efi-aarch64]
distribution:
  packages: >-
    {{ ['sudo', 'libvirt-daemon-system', 'libvirt-clients', 'qemu-utils', 'swtpm-tools', 'dnsmasq-base']
       + debian_emulators[ansible_facts.architecture] }}
  # Prints "installed NAME" for each package that is.
  list_packages: [dpkg-query, --show, '--showformat=${db:Status-Status} ${Package}\n']
  qemu_directory: /etc/qemu
  modular_daemons: false
