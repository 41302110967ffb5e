"""The portable packages, from bare cables to a partition and back."""

import json

import pytest

from installed import NM, SETTINGS, UNIT, Terminal, boots_systemd, package_in
from lab.bmc import PASSWORD
from lab.demo import serial_through
from lab.paths import PORTABLE
from lab.pod import as_truth
from lab.product import LOGINS, watch_addresses
from lab.waiting import until
from stand_ins import pose_as_centos_7

pytestmark = [*boots_systemd, pytest.mark.slow]

# To install or upgrade, to downgrade, and to remove. Debian's rpm knows of no other package.
COMMANDS = {
    "deb": ("dpkg --install", "dpkg --install", "dpkg --remove"),
    "rpm": ("rpm --upgrade --nodeps", "rpm --upgrade --nodeps --oldpackage", "rpm --erase"),
}


def copy_in(host, folder, kind):
    host.write(f"/root/ours.{kind}", package_in(folder, kind).read_bytes())
    return f"/root/ours.{kind}"


def bring_up(host):
    host.fit_rnics()
    host.pod.fit_ssh()
    host.pod.boot()
    result = host.setup("--forward --admin ipuuser", host.passwords(LOGINS))[1]
    assert as_truth(result["status"]) == host.pod.truth()
    devices = json.loads(host.out("cat /etc/ipuof.conf.d/*", "ipuuser"))["devices"]
    assert len(devices) == 4 * len(host.pod.machines)
    assert serial_through(host.pod, 7800) == host.pod.machines[1].serial


def runs_without_root(host):
    status = dict(
        line.split(":\t")
        for line in host.out(f"grep '^[UCN].*:' /proc/{host.show('MainPID')}/status").splitlines()
    )
    assert set(status["Uid"].split()) == {host.out("id -u gc-ipu-network")}
    # NET_BIND_SERVICE, NET_ADMIN and NET_RAW.
    assert {status[name] for name in ("CapEff", "CapPrm", "CapBnd")} == {"0000000000003400"}
    return status["NoNewPrivs"] == "1"


@pytest.mark.parametrize(("kind", "count"), [("deb", 4), ("rpm", 1)])
def test_from_bare_cables_to_a_partition_then_upgrade_and_uninstall(debian, kind, count):
    host = debian(count)
    install, downgrade, remove = COMMANDS[kind]
    assert "direct-attach-setup install" in host.out(f"{install} {copy_in(host, PORTABLE, kind)}")
    assert host.out(f"systemctl is-enabled {UNIT}") == "enabled"
    assert (
        host.run(f"systemd-analyze verify --man=no {UNIT}{{,-wait-online}}.service").returncode == 0
    )
    bare = host.snapshot()
    bring_up(host)
    assert runs_without_root(host)
    host.wait_for_bus()
    assert host.out("gcctl --bus --json unit show 1") == host.out("gcctl --json unit show 1")
    assert "0 failed, 0 skipped" in host.out("gcctl doctor")

    before, events = host.wait_ready(), watch_addresses(host.pod)
    host.run(f"systemctl disable {UNIT}")
    for command, folder in ((install, PORTABLE / "later"), (downgrade, PORTABLE)):
        pid = host.show("MainPID")
        host.run(f"{command} {copy_in(host, folder, kind)}")
        assert host.show("MainPID") not in (pid, "0")
        assert host.wait_ready() == before
        assert host.run(f"systemctl is-enabled {UNIT}", check=False).stdout == "disabled\n"

    host.run(f"{remove} {UNIT}")
    assert host.show("ActiveState") == "inactive"
    assert host.out("find /usr /lib/ -name '*gc-ipu*' -o -name '*gcctl*'") == ""
    host.run(f"{install} {copy_in(host, PORTABLE, kind)}; systemctl enable --now {UNIT}")
    assert host.wait_ready() == before
    assert events() == []

    host.unattended("uninstall", "--allow-disruption")
    assert host.snapshot() == bare


def test_a_member_needs_no_sudo_in_the_surroundings_of_centos_7(old_host):
    host = old_host
    host.start_manager(NM)
    pose_as_centos_7(host)
    host.run(f"rpm --install --nodeps {copy_in(host, PORTABLE, 'rpm')}")
    assert "--user" in host.show("ExecStart")
    bring_up(host)
    assert runs_without_root(host)
    assert host.managed_by(NM) == {"eno2"}
    host.run(f"systemctl reload {UNIT}; systemctl start {UNIT}-wait-online")
    host.run(f"kill -KILL {host.show('MainPID')}")
    host.wait_for_bus()
    host.wait_ready()

    host.run("useradd guest")
    for transport in ("", "--bus"):
        assert "is on" in host.out(f"gcctl {transport} forward enable", "ipuuser")
        assert host.run(f"gcctl {transport} forward disable", "guest", check=False).returncode == 4
    for device, user in (("gw", "itadmin"), ("bmc", "root")):
        lines = host.out(f"rack_tool run-command -d {device} -c 'echo $USER'", "ipuuser")
        assert sorted(lines.splitlines()) == [f"unit 1: {user}", f"unit 2: {user}"]
    shell = Terminal(host, "rack_tool ssh 2 bmc")
    shell.answer("$ ", "echo $USER-is-in; exit 3")
    assert (shell.finish(), "root-is-in" in shell.seen) == (3, True)
    for user, verdict in (("ipuuser", "pass"), ("guest", "skip")):
        assert f"{verdict} ipuof " in host.out("gcctl doctor", user)

    # Docker does this, with the iptables that came before nftables.
    host.pod.host.sysctl("ip_forward", 1)
    until(lambda: "pod-exposed" in host.out("gcctl status --json"))
    for rule in ("-P FORWARD DROP", "-A FORWARD -j REJECT"):
        host.run(f"iptables -P FORWARD ACCEPT; iptables {rule}; systemctl restart {UNIT}")
        assert host.wait_ready()["warnings"] == []
    host.run("gcctl doctor --report /root/pod.tar.gz")
    host.unattended("uninstall", "--allow-disruption")
    assert host.run(f"ls {SETTINGS}", check=False).returncode != 0
    assert PASSWORD not in shell.seen


def test_on_an_old_kernel_no_connection_follows_another_route(old_host):
    host = old_host
    pose_as_centos_7(host)
    host.install_portable()
    bring_up(host)
    pod, gateway = host.pod, host.pod.machines[1].gateway.address
    # As a VPN would. This route needs no router, and is more specific than ours.
    pod.outside.ip(f"address add {gateway}/32 dev lan")
    pod.host.ip(f"route add {gateway}/32 dev eno2")
    with pod.outside.socket() as impostor:
        impostor.bind((gateway, 22))
        impostor.listen()
        impostor.setblocking(False)
        command = "rack_tool run-command --unit 1 -d gw -c 'echo in'"
        assert host.out(command, "ipuuser") == "unit 1: in"
        host.run(f"rm /run/{UNIT}/control.bind")
        assert "did not tie a connection" in host.run(command, "ipuuser", check=False).stderr
        with pytest.raises(BlockingIOError):
            impostor.accept()


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_host_that_is_too_old_gets_one_message_and_no_change(debian, kind):
    host = debian()
    host.wrap("systemctl", '[ "$1" != --version ] || exec echo systemd 208')
    host.wrap("ssh", "echo OpenSSH_6.6.1p1, OpenSSL 1.0.1e >&2; exit")
    before = host.snapshot()
    done = host.run(f"{COMMANDS[kind][0]} {copy_in(host, PORTABLE, kind)}", check=False)
    assert done.returncode != 0
    [message] = [line for line in done.stderr.splitlines() if "cannot run on this host" in line]
    assert "systemd 208, and needs 219 or later. It has OpenSSH 6.6.1, and needs 7.2" in message
    assert host.snapshot() == before
    assert host.out("find /usr -name '*gc-ipu*' -o -name '*gcctl*'") == ""
