---
- name: Install the package
  ansible.builtin.import_tasks: package.yml

- name: Look for the installer
  ansible.builtin.stat:
    path: /usr/sbin/direct-attach-setup
  register: gc_ipu_network_installer

- name: Set the hosts up
  when: gc_ipu_network_installer.stat.exists or not ansible_check_mode
  block:
    - name: Set a manager up
      ansible.builtin.include_tasks: set_up.yml
      when: gc_ipu_network_role != 'observer'

    # An observer judges the pod as it finds it, so its manager must have done moving and restarting
    # the machines.
    - name: Set an observer up
      ansible.builtin.include_tasks: set_up.yml
      when: gc_ipu_network_role == 'observer'

- name: Say that the host would be set up
  ansible.builtin.debug:
    msg: The host would be set up. The changes can be listed once the package is installed.
  changed_when: true
  when: ansible_check_mode and not gc_ipu_network_installer.stat.exists
