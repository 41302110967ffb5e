---
argument_specs:
  main:
    short_description: Installs gc-ipu-network, and sets up a manager or an observer
    # The two passwords, gc_ipu_network_bmc_password and gc_ipu_network_gateway_password, are not
    # listed, since Ansible prints these values when it is verbose.
    options:
      gc_ipu_network_package:
        type: str
        description: A .deb or .rpm on the control node. Without one, the host's own sources are used.
      gc_ipu_network_fabric:
        type: str
        choices: [direct, switched, none]
        description: How the machines are cabled, or none for a host that has only PCIe IPUs.
      gc_ipu_network_role:
        type: str
        choices: [manager, observer]
        description: A switched pod has one manager, and its other servers are observers.
      gc_ipu_network_settings:
        type: dict
        description: Keys for settings.json, such as mgmt, rnic, count and units.
      gc_ipu_network_allow_disruption:
        type: bool
        description: Consents to changes that stop running jobs.
      gc_ipu_network_flags:
        type: list
        elements: str
        description: More flags for `direct-attach-setup install`, such as --no-partition.
