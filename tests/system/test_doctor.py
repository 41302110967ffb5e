"""Each check fails on its fault, and passes before it and after the mend."""

import json
import tarfile
import time
from pathlib import Path

import pytest

from installed import CREDENTIALS, SETTINGS, UNIT, booted, boots_systemd
from lab.bmc import PASSWORD
from lab.product import LOGINS
from lab.vipu import CONTROLLER, GATEWAY_PASSWORD
from lab.waiting import until

pytestmark = boots_systemd

RNIC = "/sys/class/net/enp9s0f1"
INPUT = "nft add table inet f; nft add chain inet f in '{ type filter hook input priority 0; }'\n"
DNSMASQ = "dnsmasq --no-daemon --port=0 --no-ping --leasefile-ro"


@pytest.fixture
def host():
    with booted(2, "server") as host:
        host.install()
        host.fit_rnics()
        host.pod.fit_ssh()
        host.pod.boot()
        host.setup("--forward", host.passwords(LOGINS))
        yield host


def examine(host):
    done = host.run("gcctl doctor --json", check=False)
    findings = json.loads(done.stdout)
    assert done.returncode == (0 if findings["healthy"] else 1)
    return {check["name"]: check for check in findings["checks"]}


def shell(line):
    return lambda host: host.run(line)


def edit_settings(host, **changes):
    host.write(SETTINGS, json.dumps(json.loads(host.out(f"cat {SETTINGS}")) | changes))


def follow_the_fix(host, fault):
    host.run(fault["fix"].split("`")[1])


def unpair(host):
    """A new BMC board, whose serial the gateway does not name."""
    host.pod.machines[2].web.serial = "8204721-0000001"
    host.pod.machines[1].web.serial = "8204721-0000002"
    host.run("gcctl discover")


def pair(host):
    for position, machine in host.pod.machines.items():
        host.run(f"gcctl unit assign {position} --bmc-mac {machine.bmc.mac}")


def set_mtu(mtu):
    return lambda host: host.pod.machines[2].rnic.netns.ip(f"link set rnic0 mtu {mtu}")


def deny_by_selinux(host):
    """A container has no SELinux, so this is a record in auditd's form. tests/vm has real ones."""
    host.run(
        "mount --rbind /sys/fs/cgroup /mnt; mount -t tmpfs tmpfs /sys/fs; cd /sys/fs\n"
        "mkdir cgroup selinux; mount --rbind /mnt cgroup; touch selinux/enforce"
    )
    record = (
        f"type=AVC msg=audit({time.time():.3f}:7): avc:  denied  {{ name_bind }} for  pid=9"
        ' comm="gc-ipu-networkd" src=7800 tclass=tcp_socket permissive=0\n'
    )
    host.write("/var/log/audit/audit.log", record)


def set_bmc_password(password):
    def change(host):
        host.pod.machines[2].web.password = password
        if password == PASSWORD:
            host.run("gcctl discover")

    return change


def set_clock(seconds):
    return lambda host: setattr(host.pod.machines[2].web.health, "clock_error", seconds)


def halve_the_partition(host):
    partitions = host.pod.machines[1].vipu.partitions
    cluster, size, rnics = partitions["p"]
    partitions["p"] = (cluster, size // 2, rnics)


def install_again(host):
    host.unattended("install", "--allow-disruption")


SWAP_RNICS = "sed -i 's/44.130/X/g; s/44.162/44.130/g; s/X/44.162/g' /etc/ipuof.conf.d/*"

# The check, a word of its message, the fault, and the mend. None follows the fix that is printed.
FAULTS = [
    ("service", "does not answer", shell(f"systemctl stop {UNIT}"), None),
    ("service", "next boot", shell(f"systemctl disable {UNIT}"), None),
    (
        "settings",
        "nearest",
        lambda h: edit_settings(h, subent=1),
        shell(f"sed -i 's/, \"subent\": 1//' {SETTINGS}"),
    ),
    (
        "vendor-unit",
        "hides",
        shell(f"echo '[Service]' > /etc/systemd/system/{UNIT}.service"),
        shell(f"rm /etc/systemd/system/{UNIT}.service"),
    ),
    (
        "rack-tool",
        "hides",
        shell("mkdir -p /root/.local/bin; ln -s /x/rack_tool.py /root/.local/bin/rack_tool"),
        None,
    ),
    (
        "route-overlap",
        "table 9",
        shell("ip route add 10.44.0.0/16 dev eno2 table 9"),
        shell("ip route flush table 9"),
    ),
    (
        "pod-exposed",
        "eno2",
        lambda h: h.pod.host.sysctl("ip_forward", 1),
        lambda h: h.pod.host.sysctl("ip_forward", 0),
    ),
    (
        "port-in-use",
        "8092",
        shell(
            "gcctl forward disable; systemd-run -u other -p Type=notify"
            " -p RuntimeDirectory=sshd /usr/sbin/sshd -D -p 8092; gcctl forward enable"
        ),
        shell("systemctl stop other"),
    ),
    (
        "other-dhcp-server",
        "dnsmasq on this host",
        shell(
            f"systemd-run -u other {DNSMASQ} --bind-dynamic"
            " --interface=eno1 --dhcp-range=10.44.44.99,static"
        ),
        shell("systemctl stop other"),
    ),
    (
        "carrier",
        "enp9s0f1",
        lambda h: h.pod.set_rdma_cable(2, False),
        lambda h: h.pod.set_rdma_cable(2, True),
    ),
    ("speed", "25000", shell(f"echo 25000 > {RNIC}/speed"), shell(f"echo 100000 > {RNIC}/speed")),
    ("mtu", "smaller", set_mtu(1400), set_mtu(1500)),
    ("mtu", "larger", set_mtu(4200), set_mtu(1500)),
    (
        "rdma",
        "no RDMA device",
        shell(f"mv {RNIC}/device {RNIC}/x"),
        shell(f"mv {RNIC}/x {RNIC}/device"),
    ),
    (
        "rdma",
        "GID",
        shell(f"cd {RNIC}/device/*/*/ports/1/gids; mv 3 4"),
        shell(f"cd {RNIC}/device/*/*/ports/1/gids; mv 4 3"),
    ),
    (
        "network-manager",
        "NetworkManager manages",
        shell("rm /etc/NetworkManager/conf.d/zz-*; systemctl start NetworkManager"),
        lambda h: h.unattended("install"),
    ),
    (
        "firewall-dhcp",
        "handle 2",
        shell(
            "nft add table netdev f; nft add chain netdev f in"
            " '{ type filter hook ingress device eno1 priority 0; }';"
            " nft add rule netdev f in udp dport 67-68 drop"
        ),
        None,
    ),
    (
        "firewall-ports",
        "port 7801",
        shell(INPUT + "nft add rule inet f in tcp dport '{ 22, 7801 }' reject"),
        None,
    ),
    (
        "firewall-ports",
        "drop policy",
        shell(
            "iptables -N users; iptables -A INPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT\n"
            "iptables -A INPUT -i lo -j ACCEPT; iptables -A INPUT -j users\n"
            "iptables -A users -p tcp -m multiport --dports 22,7800:8092 -j ACCEPT\n"
            "iptables -P INPUT DROP"
        ),
        None,
    ),
    (
        "firewall-nat",
        "7800",
        shell("iptables -t nat -A PREROUTING -p tcp --dport 7800 -j DNAT --to 10.44.44.2:443"),
        None,
    ),
    (
        "selinux",
        "{ name_bind }",
        deny_by_selinux,
        shell(f"systemctl restart {UNIT}"),
    ),
    (
        "parts",
        "unit 2",
        lambda h: h.pod.machines[2].unplug(),
        lambda h: h.pod.machines[2].plug_in(),
    ),
    (
        "cables",
        "belongs in",
        lambda h: h.pod.swap_rdma_cables(1, 2),
        lambda h: h.pod.swap_rdma_cables(1, 2),
    ),
    ("unassigned", "in no unit", unpair, pair),
    (
        "passwords",
        "did not accept",
        shell(f"sed -i s/lab-/lob-/ {CREDENTIALS}; gcctl reload"),
        shell(f"sed -i s/lob-/lab-/ {CREDENTIALS}; gcctl reload"),
    ),
    (
        "passwords",
        "not accept the password",
        set_bmc_password("another"),
        set_bmc_password(PASSWORD),
    ),
    (
        "gateway-logins",
        "refused the password",
        lambda h: h.pod.machines[2].set_gateway_password("another"),
        lambda h: h.pod.machines[2].set_gateway_password(GATEWAY_PASSWORD),
    ),
    (
        "sensors",
        "fan2",
        lambda h: h.pod.machines[2].web.health.set_fan(False),
        lambda h: h.pod.machines[2].web.health.set_fan(True),
    ),
    ("clocks", "90 days behind", set_clock(-90 * 86400), set_clock(0)),
    (
        "certificates",
        "new certificate",
        lambda h: (h.pod.machines[1].web.renew_certificate(), h.run("gcctl discover")),
        None,
    ),
    (
        "vipu-controller",
        "8090",
        lambda h: h.pod.machines[1].vipu(
            ["sudo", GATEWAY_PASSWORD, "-S", "-p", "", "systemctl", "disable", CONTROLLER]
        ),
        lambda h: h.unattended("install"),
    ),
    (
        "ipuof",
        "unit 2",
        lambda h: h.pod.machines[2].serve(50052, None),
        shell("gcctl power cycle 2 --yes"),
    ),
    (
        "partition-file",
        "no unit's RNIC",
        shell("sed -i s/44.162/44.163/ /etc/ipuof.conf.d/*"),
        lambda h: h.unattended("install"),
    ),
    ("partition-file", "readable", shell("chmod 700 /etc/ipuof.conf.d"), None),
    (
        "vipu-partition",
        "no partition",
        lambda h: h.pod.machines[1].vipu.partitions.clear(),
        install_again,
    ),
    ("vipu-partition", "8 IPUs", halve_the_partition, install_again),
    ("vipu-partition", "in its order", shell(SWAP_RNICS), install_again),
    (
        "vipu-partition",
        "also runs on unit 2",
        lambda h: h.pod.machines[2].vipu.running.add(CONTROLLER),
        install_again,
    ),
    (
        "ipuof-variables",
        "pod.sh",
        shell("echo export IPUOF_CONFIG_PATH=x > /etc/profile.d/pod.sh"),
        shell("sed -i s/^/#/ /etc/profile.d/pod.sh"),
    ),
    (
        "other-warnings",
        "damaged",
        shell(
            f"systemctl stop {UNIT}; echo x > /var/lib/{UNIT}/state.json; systemctl start {UNIT}"
        ),
        shell("gcctl reload"),
    ),
]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "word", "fault", "mend"), FAULTS, ids=[f"{f[0]}: {f[1]}" for f in FAULTS]
)
def test_a_check_fails_on_its_fault_alone(host, name, word, fault, mend):
    assert examine(host)[name]["result"] == "pass"
    fault(host)
    found = until(lambda: [f for f in examine(host)[name]["faults"] if word in f["message"]])
    if mend:
        mend(host)
    else:
        follow_the_fix(host, found[0])
    until(lambda: examine(host)[name]["result"] == "pass")


def test_a_healthy_pod_passes_every_check_and_each_has_a_test_and_a_line_in_the_manual(host):
    checks = examine(host)
    assert {check["result"] for check in checks.values()} == {"pass"}
    assert set(checks) == {fault[0] for fault in FAULTS}
    manual = (Path(__file__).parents[2] / "docs/faults.md").read_text()
    assert [name for name in checks if f"`{name}`" not in manual] == []
    assert all(len(line) <= 80 for line in host.out("gcctl doctor").splitlines())


def test_with_the_daemon_down_the_hosts_faults_are_still_found(host):
    host.run(f"systemctl stop {UNIT}; ip route add 10.44.0.0/16 dev eno2 table 9")
    host.pod.set_rdma_cable(1, False)
    host.pod.host.sysctl("ip_forward", 1)
    with host.pod.host.socket() as other:
        other.bind(("", 9900))
        other.listen()
        expected = {"service", "route-overlap", "carrier", "pod-exposed", "port-in-use"}
        until(lambda: {n for n, c in examine(host).items() if c["result"] == "fail"} == expected)
    assert examine(host)["parts"]["result"] == "skip"


def test_the_report_holds_no_secret(host):
    host.run(f"sed -i '1a // {PASSWORD}' {SETTINGS}; gcctl doctor --report /root/pod.tar.gz")
    with tarfile.open(host.root / "root/pod.tar.gz") as archive:
        files = {Path(item.name).name: archive.extractfile(item).read() for item in archive}
    assert host.pod.machines[1].serial.encode() in files["status.json"]
    assert b"is ready" in files["journal.txt"]
    assert b"V-IPU is set up" in files["history.json"]
    assert [name for name, content in files.items() if PASSWORD.encode() in content] == []
    assert host.run("gcctl doctor --report /root/pod.tar.gz", check=False).returncode == 1


def test_the_doctor_and_a_dry_run_look_at_vipu_afresh_and_change_nothing(host):
    assert not host.unattended("install", "--dry-run")[1]["changed"]
    sent = host.pod.machines[1].vipu.changes()
    halve_the_partition(host)
    host.pod.machines[2].vipu.running.add(CONTROLLER)
    faults = [fault["message"] for fault in examine(host)["vipu-partition"]["faults"]]
    assert len(faults) == 2
    changes = host.unattended("install", "--dry-run")[1]["changes"]
    assert changes == [f"set V-IPU up, since {fault}" for fault in faults]
    assert host.pod.machines[1].vipu.changes() == sent


def test_a_schedulers_variables_are_no_fault(host):
    host.run("rm /etc/ipuof.conf.d/*")
    assert "0 failed" in host.out(
        "IPUOF_VIPU_API_HOST=x IPUOF_VIPU_API_PARTITION_ID=7 gcctl doctor"
    )


def test_the_ports_that_are_checked_are_those_of_the_units_that_are_left(host):
    host.run(INPUT + "nft add rule inet f in tcp dport 7801 reject")
    edit_settings(host, rnic=host.pod.rdma_links[1:], count=1, master_unit=2)
    host.run("gcctl reload --allow-disruption")
    assert "port 7801" in str(examine(host)["firewall-ports"]["faults"])
