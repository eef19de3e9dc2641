# Prepares a Debian- or RHEL-family server as a LibvirtHost. docs/host-setup.md lists the variables.
- name: Prepare libvirt hosts for caplv
  hosts: all
  become: true
  vars:
    # Lets an administrator who is not root act as the account on a host with no ACL tools.
    ansible_pipelining: true
    # Variables of a play beat the inventory's, so these defaults go by other names.
    mode: "{{ libvirt_mode | default('system') }}"
    account: "{{ caplv_user | default('caplv') }}"
    key_words: "{{ (caplv_public_key | default('')).split() }}"
    bridges: "{{ session_allowed_bridges | default([]) }}"
    pool: "{{ caplv_pool | default('default') }}"
    bridge_group: caplv-bridge
    family: "{{ ansible_facts.os_family }}"
  tasks:
    - ansible.builtin.import_tasks: tasks/check.yaml
    - ansible.builtin.import_tasks: tasks/packages.yaml
    - ansible.builtin.import_tasks: tasks/account.yaml
    - ansible.builtin.include_tasks: tasks/{{ mode }}.yaml
