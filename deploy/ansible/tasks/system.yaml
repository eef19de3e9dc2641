- name: Let the account use the system daemon
  ansible.builtin.user:
    name: "{{ account }}"
    groups: [libvirt]
    append: true

# Starting the modular daemons would stop a libvirtd that the host's owner uses.
- name: See whether libvirtd is in use
  ansible.builtin.command: systemctl is-active --quiet libvirtd.socket libvirtd.service
  register: libvirtd
  changed_when: false
  failed_when: false

- name: Run libvirt
  vars:
    daemons: >-
      {{ ['virtqemud', 'virtstoraged', 'virtnetworkd']
         if distribution.modular_daemons | bool and libvirtd.rc != 0 else ['libvirtd'] }}
  block:
    # With its socket alone, a daemon would start no VM after a reboot.
    - name: Start the daemons at boot
      ansible.builtin.systemd:
        name: "{{ item }}.service"
        enabled: true
      loop: "{{ daemons }}"

    - name: Open their sockets
      ansible.builtin.systemd:
        name: "{{ item }}.socket"
        state: started
      loop: "{{ daemons }}"
      when: libvirtd.rc != 0

- ansible.builtin.import_tasks: pool.yaml
  vars:
    usual_pool_path: /var/lib/libvirt/images
