---
# meta/argument_specs.yml says what each one means.
gc_ipu_network_package: ""
gc_ipu_network_fabric: direct
gc_ipu_network_role: manager
gc_ipu_network_settings: {}
gc_ipu_network_bmc_password: ""
gc_ipu_network_gateway_password: ""
gc_ipu_network_allow_disruption: false
gc_ipu_network_flags: []
