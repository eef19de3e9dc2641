- name: Read the distribution's names
  ansible.builtin.include_vars: "{{ playbook_dir }}/vars/{{ family }}.yaml"

- name: List the installed packages
  ansible.builtin.command:
    argv: "{{ distribution.list_packages }}"
  register: packages
  changed_when: false

# A host that has them all needs no repository.
- name: Install libvirt, QEMU, firmware and a TPM emulator
  vars:
    installed: "{{ packages.stdout_lines | select('match', 'installed ') | map('replace', 'installed ', '') | list }}"
    missing: "{{ distribution.packages | difference(installed) }}"
  ansible.builtin.package:
    name: "{{ missing }}"
    update_cache: true
  when: missing | length > 0
