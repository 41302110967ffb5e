"""What only a real kernel has: RDMA, PCI cards with permanent MACs, and a boot."""

import json
import re
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from installed import NETWORKD, NM, SUITES, UNIT, Admin
from lab.demo import serial_through
from lab.paths import PORTABLE
from lab.pod import Pod, as_truth
from lab.product import LOGINS
from lab.vm import VirtualHost
from lab.waiting import until
from stand_ins import pose_as_systemd

RXE = "/sys/class/infiniband/rxe0/ports/1"
OUR_GID = "0000:0000:0000:0000:0000:ffff:0a2c:2c81"


class Host(Admin, VirtualHost):
    def add_rdma_devices(self):
        for index, link in enumerate(self.pod.rdma_links):
            self.run(f"rdma link add rxe{index} type rxe netdev {link}")

    def gid_index(self):
        found = self.run(f"cd {RXE}/gids; grep -ls {OUR_GID} {{0..15}}", check=False)
        return found.stdout.strip()

    def verdicts(self):
        findings = json.loads(self.run("gcctl doctor --json", check=False).stdout)
        return {check["name"]: check for check in findings["checks"]}


@pytest.fixture(params=SUITES)
def suite(request):
    return request.param


@pytest.fixture
def boot(suite):
    with ExitStack() as stack:

        def make(kernel_options="selinux=0"):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            pod = stack.enter_context(closing(Pod(folder, 1)))
            host = Host(pod, suite, kernel_options)
            stack.callback(lambda: print(host.console.output()))
            host.wait_for_boot()
            stack.callback(lambda: print(host.run("journalctl -n 200", check=False).stdout))
            host.install_portable()
            pod.fit_ssh()
            pod.boot()
            return host

        yield make


def sees_the_older_iptables(host):
    """This needs a kernel that has it as a module, and shares another test's boot."""
    host.run(f"echo 1 > /proc/sys/net/ipv4/ip_forward; systemctl restart {UNIT}")
    assert [warning["code"] for warning in host.wait_ready()["warnings"]] == ["pod-exposed"]
    assert "iptable_filter" not in host.out("cat /proc/modules")
    host.run(f"iptables-legacy -P FORWARD DROP; systemctl restart {UNIT}")
    assert host.wait_ready()["warnings"] == []


def test_an_rdma_connection_and_its_gid_outlast_all_that_an_admin_does(boot):
    host = boot()
    host.add_rdma_devices()
    host.setup("--forward", host.passwords(LOGINS))
    assert {check["result"] for check in host.verdicts().values()} == {"pass"}
    host.start_rdma_peer(1)
    # One connection, which checks every byte. It ends for good at its first failure.
    rping = f"rping -c -V -a {host.pod.machines[1].rnic.address}"
    host.run(f"systemd-run --unit job --property RuntimeMaxSec=1800 {rping}")

    def packets():
        return int(host.out(f"cat {RXE}/hw_counters/rcvd_pkts"))

    def flows():
        before = packets()
        until(lambda: packets() > before + 200)
        return host.show("ActiveState", "job") == "active"

    assert flows()
    index = host.gid_index()
    assert index.isdecimal()
    for action in (
        lambda: host.run(f"systemctl restart {UNIT}"),
        lambda: host.run(f"kill -9 {host.show('MainPID')}"),
        lambda: host.run(f"systemctl reload {UNIT}"),
        lambda: host.install(PORTABLE / "later"),
        lambda: host.setup("--forward"),
        lambda: host.run(f"systemctl restart {NETWORKD}"),
    ):
        action()
        until(lambda: host.run("gcctl status", check=False).returncode == 0)
        host.wait_ready()
        assert (flows(), host.gid_index()) == (True, index)

    # The control: this is what the daemon must never do.
    address = f"10.44.44.129/27 dev {host.pod.rdma_links[0]}"
    host.run(f"systemctl stop {UNIT}; ip address del {address}; ip address add {address}")
    # The index moves while the connection holds the old one, and is free again if it has died.
    until(
        lambda: host.gid_index() not in ("", index) or host.show("ActiveState", "job") == "failed"
    )
    host.run("systemctl stop job", check=False)
    sees_the_older_iptables(host)


@pytest.mark.parametrize("systemd", ["its own", 237])
def test_after_a_reboot_that_swaps_names_the_uplink_is_the_hosts_and_the_pod_ours(boot, systemd):
    host = boot()
    host.run(f"printf '[main]\\nno-auto-default=*\\n' > /etc/{NM}/conf.d/10-lab.conf")
    host.run(f"systemctl enable --now {NM}")
    if systemd == 237:
        pose_as_systemd(host, 237)
    host.setup("--forward --restart-networkd", host.passwords())
    matches = re.findall(r"(\w+)=52:54", host.out("cat /etc/systemd/network/00-*"))
    assert set(matches) == {"MACAddress" if systemd == 237 else "PermanentMACAddress"}
    truth = host.pod.truth()
    assert host.verdicts()["rdma"]["result"] == "fail"

    host.name_links({"eno1": "eno2", "eno2": "eno1"})
    host.reboot()
    assert as_truth(host.wait_ready()) == truth
    assert (host.managed_by(NETWORKD), host.managed_by(NM)) == ({"eno1"}, {"eno1"})
    assert re.findall(r"inet (\S+)", host.out("ip -4 address show dev eno1")) == ["192.0.2.10/24"]
    assert serial_through(host.pod, 7800) == host.pod.machines[1].serial
    assert "link-renamed" in host.out("gcctl status --json")


def test_under_selinux_files_get_their_labels_and_doctor_reports_a_denial(boot, suite):
    if suite == "bullseye":
        pytest.skip("Debian 11's policy, once enforced, denies a shell to root's SSH session")
    host = boot("security=selinux selinux=1")
    # Debian's policy does not let networkd answer networkctl.
    host.run(f"systemctl stop {NETWORKD}.socket {NETWORKD}; setenforce 1")
    host.setup(host.passwords())
    assert host.verdicts()["selinux"]["result"] == "pass"
    ours = f"/etc/{UNIT} /etc/systemd/network /etc/{NM}/conf.d /lib/systemd/system/{UNIT}*"
    assert host.out(f"restorecon -R -n -v {ours}") == ""

    # As a program has that was moved in from elsewhere.
    host.run("chcon -t dhcpc_exec_t /usr/sbin/gc-ipu-networkd")
    host.run(f"systemctl restart {UNIT}", check=False)
    *denials, label = host.verdicts()["selinux"]["faults"]
    print(host.out("grep denied /var/log/audit/audit.log | tail"))
    assert "SELinux denied {" in denials[0]["message"]
    host.run(label["fix"].split("`")[1] + f"; systemctl restart {UNIT}")
    host.wait_ready()
    assert host.verdicts()["selinux"]["result"] == "pass"
