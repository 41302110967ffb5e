---
galaxy_info:
  author: The gc-ipu-network project
  description: Sets up a host of a Graphcore IPU-POD
  license: Apache-2.0
  min_ansible_version: "2.11"
  platforms:
    - name: Debian
      versions: [bookworm]
dependencies: []
