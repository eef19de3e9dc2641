- name: Check the host and the variables, before anything changes
  ansible.builtin.assert:
    that: item.holds
    fail_msg: "{{ item.rule }}"
    quiet: true
  loop_control:
    label: "{{ item.about }}"
  loop:
    - about: the host
      holds: >-
        {{ family in ['Debian', 'RedHat'] and ansible_facts.service_mgr == 'systemd'
           and ansible_facts.architecture in ['x86_64', 'aarch64'] }}
      rule: the host must be of the Debian or RHEL family, on x86-64 or aarch64, under systemd
    - about: libvirt_mode
      holds: "{{ mode in ['system', 'session'] }}"
      rule: libvirt_mode must be system or session
    - about: caplv_user
      holds: >-
        {{ account is match('[a-z_][a-z0-9_-]{0,31}\Z') and account != 'root' }}
      rule: caplv_user must be an account's name in lower case, and not root
    - about: caplv_public_key
      holds: >-
        {{ key_words | length > 1 and key_words[0] is match('(ssh|ecdsa)-')
           and key_words[1] is match('AAAA[A-Za-z0-9+/]+=*$') }}
      rule: caplv_public_key must be the text of a .pub file, such as "ssh-ed25519 AAAA..."
    - about: caplv_pool
      holds: >-
        {{ pool is match('[A-Za-z0-9_][A-Za-z0-9_.:-]*\Z') }}
      rule: caplv_pool may have only letters, digits and _.:-
    - about: session_allowed_bridges
      holds: >-
        {{ mode != 'session' or (bridges is not string and bridges | length > 0
           and bridges | reject('match', '[A-Za-z0-9_.-]{1,15}\Z') | list == []) }}
      rule: session_allowed_bridges must be a list of one or more bridges, such as [br0]
