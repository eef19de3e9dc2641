# A pool that exists keeps its definition.
- name: Provide the storage pool
  vars:
    virsh: virsh --connect qemu:///{{ mode }}
  block:
    - name: Look at the pool
      ansible.builtin.command: env LC_ALL=C {{ virsh }} pool-info {{ pool }}
      register: pool_info
      changed_when: false
      failed_when: false

    - name: Define it
      ansible.builtin.command: >-
        {{ virsh }} pool-define-as {{ pool }} dir --target {{ caplv_pool_path | default(usual_pool_path) | quote }}
      when: pool_info.rc != 0

    # Building would format a pool of some other types.
    - name: Start it
      ansible.builtin.command: "{{ virsh }} pool-start {{ pool }} {{ '--build' if pool_info.rc != 0 else '' }}"
      when: pool_info.stdout is not search('State:\s+running')

    - name: Start it with the daemon
      ansible.builtin.command: "{{ virsh }} pool-autostart {{ pool }}"
      when: pool_info.stdout is not search('Autostart:\s+yes')
