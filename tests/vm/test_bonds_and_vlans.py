"""A switched pod behind the site's own bond and VLAN, which the lab's kernel may not have."""

import json
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from installed import SUITES, UNIT, Admin
from lab.pod import as_truth
from lab.racks import RDMA, SwitchedPod
from lab.vm import VirtualHost
from lab.waiting import until

SECOND_PORT = "enp9s0f1"

# The lab's switch has no VLANs, so a bridge in the host stands for its access port.
SITES_LINKS = f"""
rm /etc/systemd/network/99-all.network; systemctl restart systemd-networkd
ip link add trunk up type veth peer name far
ip link add link far name far.10 type vlan id 10
ip link add access up type bridge
ip link set far up
for port in eno1 far.10; do ip link set $port master access up; done
ip link add link trunk name trunk.10 up type vlan id 10
ip address add 172.16.0.5/24 dev trunk.10
ip link add bond0 type bond mode active-backup miimon 100
for port in {RDMA} {SECOND_PORT}; do ip link set $port down; ip link set $port master bond0; done
ip link set bond0 up
ip address add 10.1.5.104/24 dev bond0
echo 1 > /proc/sys/net/ipv4/conf/access/arp_ignore
"""


class Host(Admin, VirtualHost):
    def verdict(self, name):
        checks = json.loads(self.run("gcctl doctor --json", check=False).stdout)["checks"]
        return next(check for check in checks if check["name"] == name)


@pytest.mark.parametrize("suite", SUITES)
def test_the_site_keeps_its_bond_and_vlan_and_we_add_only_our_addresses(suite):
    with tempfile.TemporaryDirectory() as folder, closing(SwitchedPod(Path(folder), 2)) as pod:
        pod.lay_host_cable(SECOND_PORT)
        pod.rdma_links.append(SECOND_PORT)
        # A switch must not send a bond's own frames back to its other port.
        pod.cabling.ip(
            *(f"link set to-{port} type bridge_slave isolated on" for port in pod.rdma_links)
        )
        host = Host(pod, suite, "selinux=0")
        host.wait_for_boot()
        host.install_portable()
        host.run(SITES_LINKS)
        pod.cables = dict.fromkeys(pod.cables, "bond0")
        pod.boot()
        host.write("/root/labels.csv", pod.labels_csv())
        host.unattended("import /root/labels.csv --mgmt trunk.10 --rnic bond0")
        host.unattended("install --skip-vipu", host.passwords())
        until(lambda: as_truth(host.wait_ready()) == pod.truth())

        def addresses():
            listed = json.loads(host.out("ip -json -4 address"))
            return {f"{a['local']} {link['ifname']}" for link in listed for a in link["addr_info"]}

        sites = {"127.0.0.1 lo", "192.0.2.10 eno2", "172.16.0.5 trunk.10", "10.1.5.104 bond0"}
        assert addresses() == sites | {"10.1.3.101 trunk.10"}
        assert [host.verdict(name)["result"] for name in ("bond", "neighbour-table")] == [
            "pass"
        ] * 2

        active = host.out("cat /sys/class/net/bond0/bonding/active_slave")
        host.run(f"ip link set {active} down; systemctl restart {UNIT}")
        assert as_truth(host.wait_ready()) == pod.truth()
        assert f"{active}, a member of the bond" in host.verdict("bond")["faults"][0]["message"]
        host.run("echo 32 > /proc/sys/net/ipv4/neigh/default/gc_thresh2")
        assert host.verdict("neighbour-table")["result"] == "fail"

        host.unattended("uninstall --allow-disruption")
        assert addresses() == sites
