"""direct-attach-setup, beside the real network managers."""

import json
import socket
from contextlib import ExitStack

import pytest

from installed import (
    CREDENTIALS,
    NETWORKD,
    NM,
    SETTINGS,
    UNIT,
    Terminal,
    booted,
    boots_systemd,
    connection_over_uplink,
)
from lab.bmc import PASSWORD
from lab.demo import serial_through
from lab.machine import PARTS
from lab.pod import HOST_ON_LAN, as_truth
from lab.product import LOGINS, watch_addresses
from lab.waiting import LIMIT, until
from stand_ins import set_up_as_the_vendor

pytestmark = boots_systemd

MANAGERS = {"neither": [], NM: [NM], NETWORKD: [NETWORKD], "both": [NM, NETWORKD]}


@pytest.fixture
def server():
    with ExitStack() as stack:

        def make(count=2, managers=()):
            host = stack.enter_context(booted(count, "server"))
            host.install()
            host.add_sudoer()
            host.fit_rnics()
            for manager in managers:
                host.start_manager(manager)
            return host

        yield make


def install_on_a_terminal(host):
    terminal = Terminal(host, "sudo direct-attach-setup install")
    terminal.answer("attached? [2]: ", "many")
    terminal.answer("attached? [2]: ")
    terminal.answer("management port [eno1]: ", "eno2")
    terminal.wait_for("it carries a default route")
    terminal.answer("management port [eno1]: ", "1")
    terminal.answer("[enp9s0f0 enp9s0f1]: ", "enp9s0f0")
    terminal.answer("[enp9s0f0 enp9s0f1]: ")
    terminal.answer("[10.44.44.0/24]: ", "192.0.2.0/24")
    terminal.answer("[10.44.44.0/24]: ")
    terminal.answer("Forward them? (y/n) [n]: ", "y")
    terminal.answer("network [eno2]: ")
    terminal.answer("root password (Enter skips it): ", PASSWORD)
    terminal.answer("itadmin password (Enter skips it): ")
    terminal.answer("Go on? (y/n) [y]: ")
    assert terminal.finish() == 0
    assert PASSWORD not in terminal.seen
    assert f"BMC-2 web server running at: https://{HOST_ON_LAN}:7801" in terminal.seen
    assert "gc-ipu" in host.out("id ipuuser")


@pytest.mark.parametrize("attended", [True, False], ids=["on a terminal", "unattended"])
@pytest.mark.parametrize("managers", MANAGERS)
def test_install_and_uninstall_under_each_manager(server, managers, attended):
    host = server(managers=MANAGERS[managers])
    pod = host.pod
    pod.boot()
    uplink_is_alive = connection_over_uplink(pod)
    before = host.snapshot()

    if attended:
        install_on_a_terminal(host)
    else:
        assert host.setup("--forward", host.passwords())[1]["changed"]
    assert uplink_is_alive()
    assert as_truth(host.wait_ready()) == pod.truth()
    assert serial_through(pod, 7800) == pod.machines[1].serial

    events = watch_addresses(host.pod)
    for manager in MANAGERS[managers]:
        host.run(f"systemctl restart {manager}")
        until(lambda m=manager: host.managed_by(m) == {"eno2"})
    assert host.setup("--forward", "" if attended else host.passwords())[1]["changes"] == []
    assert events() == []

    assert host.unattended("uninstall", check=False)[0] == 1
    host.unattended("uninstall", "--allow-disruption")
    for manager in MANAGERS[managers]:
        until(lambda m=manager: "eno1" in host.managed_by(m))
    host.wait_until_it_is_as(before)
    assert uplink_is_alive()
    assert not host.unattended("uninstall")[1]["changed"]


def test_the_log_answers_the_vendors_grep(server):
    host = server()
    host.pod.boot()
    log = host.setup(host.passwords())[1]["log"]
    assert host.out(f"basename {log} | grep -E '^direct-attach-[0-9]{{8}}T[0-9]{{4}}.log$'")
    lines = host.out(f'grep "Unit .* serial" {log} | cut -d " " -f 7-8,13-14').splitlines()
    assert lines == [f"Unit {n}: BMC {host.pod.machines[n].bmc.address}" for n in (2, 1)]


def test_a_dry_run_changes_nothing_and_needs_neither_root_nor_systemd(server):
    host = server()
    before = host.snapshot()
    host.run("mv /run/systemd/system /run/systemd/away")
    for user in ("root", "ipuuser"):
        result = host.setup("--dry-run", user=user)[1]
        assert result["changed"]
        assert f"write {SETTINGS}" in result["changes"]
    assert "systemd is not running" in host.setup(check=False)[2]
    assert host.setup(check=False, user="ipuuser")[0] == 4
    assert host.snapshot() == before


def test_bad_answers_are_refused_before_anything_changes(server):
    host = server()
    host.run("ip route add 10.44.0.0/16 dev eno2 table 7")
    before = host.snapshot()
    good = "--count 1 --subnet 10.1.1.0/24 --mgmt eno1 --rnic enp9s0f0"
    for flags, status, message in [
        ("--mgmt eno1", 2, "needs --count, --subnet, --rnic"),
        (good.replace("count 1", "count 2"), 2, '"rnic" lists 1 link'),
        (good.replace("/24", "/28"), 2, "from /16 to /24"),
        (good.replace("eno1", "eno2"), 1, "it carries a default route"),
        (good.replace("eno1", "eno7"), 1, "the available links are eno1"),
        (good.replace("10.1.1", "10.44.44"), 1, "172.29.44.0/24 is free"),
        (f"{good} --credentials /etc/hostname", 1, "/etc/hostname:1:"),
        (f"{good} --admin nobody-at-all", 2, "no user named"),
    ]:
        code, result, said = host.unattended("install", flags, check=False)
        assert (code, result["changed"]) == (status, False)
        assert message in said
    no_terminal = host.run("direct-attach-setup install </dev/null", check=False)
    assert (no_terminal.returncode, "no terminal" in no_terminal.stderr) == (2, True)
    assert host.snapshot() == before


def test_a_link_with_ssh_or_a_static_netplan_address_is_not_offered(server):
    host = server(3)
    ssh_link, static_link = host.pod.rdma_links[1:]
    plan = {"network": {"version": 2, "ethernets": {static_link: {"addresses": ["172.16.9.1/24"]}}}}
    host.write("/etc/netplan/50-storage.yaml", json.dumps(plan))
    host.run(f"netplan generate; systemctl start {NETWORKD}; systemctl start ssh")
    until(lambda: static_link in host.managed_by(NETWORKD))
    laptop = host.pod.machines[2].rnic.netns
    host.pod.host.ip(f"link set {ssh_link} up", f"address add fe80::1/64 dev {ssh_link} nodad")
    laptop.ip("link set rnic0 up", "address add fe80::2/64 dev rnic0 nodad")
    with laptop.socket(socket.AF_INET6) as session:
        session.settimeout(LIMIT)
        session.connect(("fe80::1", 22, 0, laptop.link("rnic0")["ifindex"]))
        assert session.recv(4) == b"SSH-"
        terminal = Terminal(host, "sudo direct-attach-setup install")
        terminal.wait_for("attached? [1]")
    assert f"Not {ssh_link}: it carries an SSH connection." in terminal.seen
    assert f"Not {static_link}: it is given Address=172.16.9.1/24 by netplan." in terminal.seen
    terminal.child.sendintr()
    assert terminal.finish() == 1


def test_without_passwords_the_network_comes_up_and_a_rerun_asks_only_for_them(server):
    host = server()
    host.pod.boot()
    assert "give the passwords" in host.setup()[2]
    terminal = Terminal(host, "sudo direct-attach-setup install")
    terminal.wait_for("RDMA links: enp9s0f0, enp9s0f1")
    terminal.answer("Keep these answers? (y/n) [y]: ")
    terminal.answer("root password (Enter skips it): ", PASSWORD)
    terminal.answer("itadmin password (Enter skips it): ")
    terminal.answer("Go on? (y/n) [y]: ")
    assert terminal.finish() == 0
    assert as_truth(host.wait_ready()) == host.pod.truth()
    assert host.out(f"stat -c '%a %G' {CREDENTIALS}") == "640 gc-ipu"


def test_a_time_out_names_the_part_and_the_cable_and_the_next_run_resumes(server):
    host = server()
    host.pod.boot()
    host.pod.set_rdma_cable(2, False)
    assert host.setup("--timeout 0", host.passwords(), check=False)[0] == 1

    def parts_that_are_up():
        units = json.loads(host.out("gcctl status --json"))["units"]
        return [[p for p in PARTS if unit[p] and unit[p]["state"] == "up"] for unit in units]

    until(lambda: parts_that_are_up() == [list(PARTS), ["bmc", "gateway"]])
    said = host.setup("--timeout 1", check=False)[2]
    assert "unit 2: no RNIC yet. Check its RDMA cable to enp9s0f1." in said
    host.pod.set_rdma_cable(2, True)
    assert not host.setup()[1]["changed"]


def test_growing_keeps_the_first_machine_and_the_admins_own_settings(server):
    host = server(4)
    host.pod.machines[1].plug_in()
    host.setup(host.passwords(), links=host.pod.rdma_links[:1])
    first = host.pod.truth()[0]
    host.run(f"sed -i '1a \"Forward_Base_Port\": 7900, // ours' {SETTINGS}")
    events = watch_addresses(host.pod)
    for position in (2, 3, 4):
        host.pod.machines[position].plug_in()
    assert as_truth(host.setup()[1]["status"])[0] == first
    assert not [event for event in events() if "Deleted" in event]
    assert json.loads(host.out(f"cat {SETTINGS}"))["forward_base_port"] == 7900

    before, status = host.snapshot(), host.wait_ready()
    code, result, _ = host.unattended("install", "--subnet 10.55.55.0/24", check=False)
    assert (code, result["changed"], len(result["disruptions"])) == (1, False, 5)
    # The running daemon writes its own files at any time, so it is asked instead.
    changed = host.snapshot()["files"] ^ before["files"]
    assert [line for line in changed if f"/var/lib/{UNIT}/" not in line] == []
    assert host.wait_ready() == status
    host.unattended("install", "--subnet 10.55.55.0/24 --allow-disruption --timeout 0", check=False)
    until(lambda: "10.55.55.1/25" in host.pod.host.prefixes("eno1"))
    host.unattended("uninstall", "--allow-disruption")
    assert host.pod.host.prefixes("eno1") == []


@pytest.mark.parametrize("how", ["failure", "ctrl-c", "kill"])
def test_a_run_that_ends_before_the_service_is_up_loses_nothing(server, how):
    host = server(managers=[NM])
    host.pod.boot()
    gate = "until [ -e /tmp/go ]; do sleep 0.1; done" if how != "failure" else "false"
    override = f"[Service]\nRestart=no\nPrivateTmp=no\nExecStartPre=sh -c '{gate}'\n"
    host.write(f"/etc/systemd/system/{UNIT}.service.d/gate.conf", override)
    host.run("systemctl daemon-reload")
    before = host.snapshot()

    if how == "failure":
        code, result, said = host.setup(host.passwords(), check=False)
        assert (code, result["changed"], "did not start" in said) == (1, False, True)
    else:
        flags = "--non-interactive --count 1 --subnet 10.44.44.0/24 --mgmt eno1 --rnic enp9s0f0"
        run = host.start(f"echo $$ > /tmp/pid; exec direct-attach-setup install {flags}")
        until(lambda: host.show("SubState") == "start-pre")
        host.run(f"kill -{'INT' if how == 'ctrl-c' else 'KILL'} $(cat /tmp/pid); touch /tmp/go")
        assert run.wait() != 0
    if how == "kill":
        host.unattended("uninstall", "--allow-disruption")
    until(lambda: "eno1" in host.managed_by(NM))
    host.wait_until_it_is_as(before)


def test_a_take_over_keeps_every_address_and_uninstall_gives_it_back(server):
    host = server()
    pod = host.pod
    set_up_as_the_vendor(host)
    truth, before = pod.truth(), host.snapshot()
    events = watch_addresses(host.pod)

    status = host.unattended("install", host.passwords())[1]["status"]
    assert as_truth(status) == pod.truth() == truth
    assert events() == []
    assert "dnsmasq" not in host.out("cat /proc/[0-9]*/comm || :")
    assert serial_through(pod, 7801) == pod.machines[2].serial
    host.run("gcctl forward disable")
    assert [serial_through(pod, port) for port in (7800, 7801)] == [None, None]
    assert "172.17.0.2" in host.out("iptables-save")

    pod.machines[1].unplug()
    pod.machines[1].plug_in()
    until(lambda: pod.truth() == truth)

    host.unattended("uninstall", "--allow-disruption")
    assert "vendors" in host.show("ExecStart")
    assert host.show("ActiveState") == "active"
    host.wait_until_it_is_as(before)
    assert serial_through(pod, 7800) == pod.machines[1].serial


def test_a_take_over_is_refused_whole_or_offers_what_it_lacks(server):
    host = server()
    set_up_as_the_vendor(host)
    host.run("ip address add 172.16.0.1/24 dev enp9s0f1")
    before = host.snapshot()
    assert "cannot be taken over" in host.unattended("install", check=False)[2]
    assert host.snapshot() == before

    host.run("ip address del 172.16.0.1/24 dev enp9s0f1; dpkg --remove nftables")
    assert (
        "take it over with those"
        in host.unattended("install", "--subnet 10.9.9.0/24", check=False)[2]
    )
    assert "apt-get install nftables" in host.unattended("install", check=False)[2]
    assert "install nftables" in host.unattended("install", "--install-packages")[1]["changes"]


def test_uninstall_leaves_a_link_that_has_found_another_use(server):
    host = server()
    host.setup("--timeout 0", check=False)
    freed = host.pod.rdma_links[1]
    host.setup("--timeout 0 --allow-disruption", links=host.pod.rdma_links[:1], check=False)
    host.pod.host.ip(f"link set {freed} mtu 9000", f"link add top up link {freed} type macvlan")
    host.unattended("uninstall", "--allow-disruption")
    link = host.pod.host.link(freed)
    assert ("UP" in link["flags"], link["mtu"]) == (True, 9000)


def test_a_set_up_made_by_hand_is_neither_overwritten_nor_lost(server):
    host = server()
    host.configure(forward_base_port=9400, mistake=1)
    assert "mistake: unknown key" in host.setup(check=False)[2]
    host.configure(forward_base_port=9400)
    host.run(f"systemctl start {UNIT}")
    host.pod.boot()
    before = host.wait_ready()
    host.unattended("install", "--subnet 10.55.55.0/24 --allow-disruption --timeout 0", check=False)
    host.unattended("uninstall", "--allow-disruption")
    until(lambda: host.wait_ready() == before)
    until(lambda: host.pod.host.prefixes("eno1") == ["10.44.44.1/25"])


def test_a_wrong_password_is_asked_for_again_and_a_dry_uninstall_succeeds(server):
    host = server(1)
    host.pod.fit_ssh()
    host.pod.boot()
    host.write("/root/wrong.json", json.dumps({part: {"password": "wrong"} for part in LOGINS}))
    assert host.setup("--credentials /root/wrong.json", check=False)[0] == 1
    terminal = Terminal(host, "sudo direct-attach-setup install")
    terminal.answer("Keep these answers? (y/n) [y]: ")
    terminal.answer("root password (Enter skips it): ", PASSWORD)
    terminal.answer("Go on? (y/n) [y]: ")
    terminal.answer("itadmin password (Enter gives up): ", LOGINS["gateway"]["password"])
    assert terminal.finish() == 0

    status, result, _ = host.unattended("uninstall", "--dry-run", check=False)
    assert (status, len(result["disruptions"])) == (0, 1)
