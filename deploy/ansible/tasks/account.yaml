- name: Create the account
  ansible.builtin.user:
    name: "{{ account }}"
    shell: /bin/bash
    # Matches no password. The usual "!" would also bar keys where sshd does not use PAM.
    password: "*"
    update_password: on_create
  register: created

# Root writes nothing in the account's home, where a link could lead it anywhere.
- name: Authorise the key
  become_user: "{{ account }}"
  block:
    - name: Create ~/.ssh
      ansible.builtin.file:
        path: "{{ created.home }}/.ssh"
        state: directory
        mode: "0700"

    - name: Put the key in place of caplv's earlier one
      ansible.builtin.lineinfile:
        path: "{{ created.home }}/.ssh/authorized_keys"
        regexp: " caplv-controller$"
        line: restrict {{ key_words[0] }} {{ key_words[1] }} caplv-controller
        create: true
        mode: "0600"

- name: Install caplv-host
  ansible.builtin.copy:
    src: "{{ playbook_dir }}/../caplv-host"
    dest: /usr/local/sbin/caplv-host
    owner: root
    group: root
    mode: "0755"

# The script checks the arguments. Naming its commands keeps any others for the host's owner.
- name: Let the account mount and unmount its tmpfs pools
  ansible.builtin.copy:
    content: |
      {{ account }} ALL=(root) NOPASSWD: /usr/local/sbin/caplv-host mount *, /usr/local/sbin/caplv-host unmount *
    dest: /etc/sudoers.d/caplv-{{ account }}
    owner: root
    group: root
    mode: "0440"
    validate: /usr/sbin/visudo -cf %s
