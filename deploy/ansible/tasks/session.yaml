- name: Create the groups
  ansible.builtin.group:
    name: "{{ item }}"
    system: true
  loop: [kvm, "{{ bridge_group }}"]

- name: Let the account use KVM and the bridge helper
  ansible.builtin.user:
    name: "{{ account }}"
    groups: [kvm, "{{ bridge_group }}"]
    append: true

- name: List the account's groups
  ansible.builtin.command: id --name --groups {{ account }}
  register: memberships
  changed_when: false

- name: Take away its right to the system daemon
  ansible.builtin.command: gpasswd --delete {{ account }} libvirt
  when: "'libvirt' in memberships.stdout.split()"

- name: Keep the account's runtime directory while it is logged out
  ansible.builtin.command:
    cmd: loginctl enable-linger {{ account }}
    creates: /var/lib/systemd/linger/{{ account }}

- name: Wait for that directory
  ansible.builtin.command: systemctl start user@{{ created.uid }}.service
  changed_when: false

- ansible.builtin.import_tasks: bridges.yaml

- name: Prepare the account's own daemon
  become_user: "{{ account }}"
  environment:
    XDG_RUNTIME_DIR: /run/user/{{ created.uid }}
  block:
    # Newer libvirt asks for unlimited core files, which an ordinary account is refused.
    - name: Turn off QEMU's core files
      ansible.builtin.lineinfile:
        path: "{{ created.home }}/.config/libvirt/qemu.conf"
        regexp: ^\s*max_core\s*=
        line: max_core = 0
        create: true
        mode: "0600"

    - ansible.builtin.import_tasks: pool.yaml
      vars:
        usual_pool_path: "{{ created.home }}/.local/share/libvirt/images"
