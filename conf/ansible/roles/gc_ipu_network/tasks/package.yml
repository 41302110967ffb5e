---
# An upgrade restarts the daemon, which removes no address and stops no job.
- name: Install the package from the host's sources
  ansible.builtin.package:
    name: gc-ipu-network
  when: not gc_ipu_network_package

- name: Install the package from a file
  when: gc_ipu_network_package | length > 0
  vars:
    gc_ipu_network_file: /var/cache/gc-ipu-network{{ gc_ipu_network_package | splitext | last }}
    gc_ipu_network_is_there: "{{ not (ansible_check_mode and gc_ipu_network_copy.changed) }}"
  block:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ gc_ipu_network_package }}"
        dest: "{{ gc_ipu_network_file }}"
        mode: "0644"
      register: gc_ipu_network_copy

    - name: Install the .deb
      ansible.builtin.apt:
        deb: "{{ gc_ipu_network_file }}"
        install_recommends: false
      when: gc_ipu_network_is_there | bool and gc_ipu_network_file.endswith('.deb')

    - name: Install the .rpm
      ansible.builtin.package:
        name: "{{ gc_ipu_network_file }}"
        disable_gpg_check: true
      when: gc_ipu_network_is_there | bool and gc_ipu_network_file.endswith('.rpm')
