- name: Look for the bridge helper, in libvirt's order
  ansible.builtin.command: >-
    realpath --quiet --canonicalize-existing
    /usr/libexec/qemu-bridge-helper /usr/libexec/qemu/qemu-bridge-helper
    /usr/lib/qemu/qemu-bridge-helper /usr/lib/qemu-bridge-helper
  register: helpers
  changed_when: false
  failed_when: helpers.stdout == ''

# RHEL ships the helper setuid, and Debian with no privilege.
- name: Give the helper its privilege
  when: family == 'Debian'
  vars:
    helper: "{{ helpers.stdout_lines[0] }}"
  block:
    - name: See whether the host's owner has already done so, for users who would lose it
      ansible.builtin.shell: test -u {{ helper | quote }} || getcap {{ helper | quote }} | grep -q cap_net_admin
      register: privileged
      changed_when: false
      failed_when: false

    # Unlike chmod, this outlasts an upgrade of the package.
    - name: Make it setuid, for one group
      ansible.builtin.command: dpkg-statoverride --update --add root {{ bridge_group }} 4750 {{ helper | quote }}
      when: privileged.rc != 0

# The helper reads its files with the rights of its caller.
- name: Create QEMU's configuration directory
  ansible.builtin.command:
    cmd: install -d -m 755 {{ distribution.qemu_directory }}
    creates: "{{ distribution.qemu_directory }}"

- name: Create bridge.conf
  ansible.builtin.copy:
    content: ""
    dest: "{{ distribution.qemu_directory }}/bridge.conf"
    force: false
    mode: "0644"

- name: List the allowed bridges, for that group alone
  ansible.builtin.copy:
    content: |
      {% for bridge in bridges %}
      allow {{ bridge }}
      {% endfor %}
    dest: "{{ distribution.qemu_directory }}/caplv-bridges.conf"
    owner: root
    group: "{{ bridge_group }}"
    mode: "0640"

- name: Include the list in bridge.conf
  ansible.builtin.lineinfile:
    path: "{{ distribution.qemu_directory }}/bridge.conf"
    line: include {{ distribution.qemu_directory }}/caplv-bridges.conf

- name: Check that the account can run the helper and read bridge.conf
  become_user: "{{ account }}"
  ansible.builtin.command: test -x {{ helpers.stdout_lines[0] | quote }} -a -r {{ distribution.qemu_directory }}/bridge.conf
  changed_when: false
