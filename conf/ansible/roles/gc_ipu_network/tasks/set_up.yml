---
# The two files are only a way to pass the variables. They are kept in memory and removed again, so
# they are written under --check too, and count as no change.
- name: Make a private folder
  ansible.builtin.tempfile:
    path: /run
    prefix: gc-ipu-network-ansible.
    state: directory
  register: gc_ipu_network_folder
  check_mode: false
  changed_when: false

- name: Run the installer
  block:
    - name: Write the settings
      ansible.builtin.copy:
        content: "{{ gc_ipu_network_settings | to_json }}"
        dest: "{{ gc_ipu_network_folder.path }}/settings.json"
        mode: "0600"
      check_mode: false
      changed_when: false
      diff: false

    - name: Write the passwords
      ansible.builtin.copy:
        content: >-
          {{ {'bmc': {'password': gc_ipu_network_bmc_password ~ ''},
              'gateway': {'password': gc_ipu_network_gateway_password ~ ''}}
             | dict2items | selectattr('value.password') | items2dict | to_json }}
        dest: "{{ gc_ipu_network_folder.path }}/credentials.json"
        mode: "0600"
      check_mode: false
      changed_when: false
      diff: false
      no_log: true

    - name: Run direct-attach-setup
      ansible.builtin.command:
        argv: >-
          {{ ['/usr/sbin/direct-attach-setup', 'install', '--non-interactive', '--json',
              '--fabric', gc_ipu_network_fabric,
              '--settings', gc_ipu_network_folder.path ~ '/settings.json',
              '--credentials', gc_ipu_network_folder.path ~ '/credentials.json']
             + (['--role', gc_ipu_network_role] if gc_ipu_network_fabric == 'switched'
                or gc_ipu_network_role == 'observer' else [])
             + (['--allow-disruption'] if gc_ipu_network_allow_disruption | bool else [])
             + (['--dry-run'] if ansible_check_mode else [])
             + gc_ipu_network_flags }}
      register: gc_ipu_network_result
      check_mode: false
      changed_when: (gc_ipu_network_result.stdout | default('{}', true) | from_json).changed | default(false)

    - name: List the changes
      ansible.builtin.debug:
        msg: "{{ (gc_ipu_network_result.stdout | from_json).changes }}"
      when: (gc_ipu_network_result.stdout | from_json).changed
  always:
    - name: Remove the private folder
      ansible.builtin.file:
        path: "{{ gc_ipu_network_folder.path }}"
        state: absent
      check_mode: false
      changed_when: false
