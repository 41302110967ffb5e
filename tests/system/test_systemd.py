"""The package, under real systemd, D-Bus and journald."""

import itertools
import json
import re

import pytest

from installed import UNIT, booted, boots_systemd
from lab.demo import serial_through
from lab.pod import as_truth
from lab.product import watch_addresses
from lab.waiting import until

pytestmark = boots_systemd

OBJECT = "io.gcipu.Network1 /io/gcipu/Network1 io.gcipu.Network1"


@pytest.fixture
def bare():
    with booted() as host:
        yield host


@pytest.fixture
def host(bare):
    bare.install()
    bare.configure()
    bare.run(f"systemctl start {UNIT}")
    bare.pod.boot()
    bare.wait_ready()
    bare.wait_for_bus()
    return bare


def test_an_admins_four_commands(bare):
    host, pod = bare, bare.pod
    assert f"systemctl start {UNIT}" in host.install()
    assert host.out("stat -c '%a %G' /etc/gc-ipu-network/credentials.json") == "640 gc-ipu"
    host.configure()
    pod.set_management_cable(2, False)
    host.run(f"systemctl start {UNIT}")
    until(lambda: host.show("StatusText").startswith("0 of 2 machines ready"))

    pod.set_management_cable(2, True)
    pod.boot()
    assert as_truth(host.wait_ready()) == pod.truth()
    assert pod.machines[2].serial in host.out("gcctl status")
    until(lambda: host.show("StatusText") == "2 of 2 machines ready")
    host.run("gcctl forward enable")
    assert serial_through(pod, 7801) == pod.machines[2].serial
    assert "forwarding is on (asked by root)" in host.out(
        f"journalctl --sync; journalctl -u {UNIT}"
    )

    process = host.out(f"cat /proc/{host.show('MainPID')}/status")
    assert "CapEff:\t0000000000003400" in process  # NET_BIND_SERVICE, NET_ADMIN and NET_RAW.
    assert f"Uid:\t{host.out('id -u gc-ipu-network')}" in process
    exposure = host.out(f"systemd-analyze security --threshold=20 {UNIT} | tail -1")
    assert float(re.search(r": ([\d.]+)", exposure)[1]) <= 2.0
    assert host.run(f"systemd-analyze verify --man=no {UNIT}{{,-wait-online}}.service").stderr == ""


def test_only_root_and_the_group_may_change_on_either_transport(host):
    host.run("useradd guest; useradd -G gc-ipu keeper")
    for transport in ("", "--bus"):
        assert "ready" in host.out(f"gcctl {transport} status", "guest")
        assert host.run(f"gcctl {transport} forward enable", "guest", check=False).returncode == 4
        assert "is off" in host.out(f"gcctl {transport} forward list", "guest")
        assert "is on" in host.out(f"gcctl {transport} forward enable", "keeper")
        host.run(f"gcctl {transport} forward disable")
    assert len(host.journal("GCIPU_EVENT=forwarding GCIPU_USER=keeper")) == 2
    for name in ("/etc/gc-ipu-network/credentials.json", "/var/lib/gc-ipu-network/state.json"):
        assert host.run(f"cat {name}", "guest", check=False).returncode == 1


def test_busctl_calls_reads_properties_and_sees_signals(host):
    assert host.out(f"busctl get-property {OBJECT} State UnitsReady") == 's "ready"\nx 2'
    monitor = host.start("busctl monitor --json=short --match type=signal,path=/io/gcipu/Network1")
    until(lambda: "Monitoring" in monitor.output())
    assert '"enabled" b true' in host.out(f"busctl call {OBJECT} SetForwarding b true")
    until(lambda: '"ForwardingEnabled":{"type":"b","data":true}' in monitor.output())
    until(lambda: "forwarding is on" in monitor.output())

    call = "dbus-send --system --print-reply --dest=io.gcipu.Network1 /io/gcipu/Network1"
    refused = host.run(f"{call} io.gcipu.Network1.GetUnit string:9", check=False)
    assert "io.gcipu.Network1.Error.NotFound" in refused.stderr


def test_every_verb_gives_the_same_output_on_the_bus(host):
    host.run("gcctl forward enable")

    def units_with_sensors():
        return {
            sensor["unit"] for sensor in json.loads(host.out("gcctl sensors --json"))["sensors"]
        }

    # They are first read a moment after the pod is ready, which could be between two calls.
    until(lambda: units_with_sensors() == {1, 2})
    verbs = ["status", "wait", "leases", "forward list", "forward enable", "version", "reload"]
    verbs += ["unit show 1", "unit show 9", "unit trust 1", "unit enable 2", "unit replace 1"]
    verbs += ["unit assign 1 --link enp9s0f0", "unit unassign 1", "lease forget x", "discover"]
    verbs += ["power on 1", "power off 9 --yes", "unit disable 2", "forward disable"]

    def result(line):
        done = host.run(line, check=False)
        # A time's width also moves the columns beside it.
        times = r'\d+m\d+s|\d+h\d+m|\d+d\d+h|(_in|clock_error)": -?\d+|\d+\.\ds|\d:\d\d '
        printed = [
            re.sub(" +", " ", re.sub(times, "", text)) for text in (done.stdout, done.stderr)
        ]
        return done.returncode, *printed

    for verb in verbs:
        for form in ("", "--json"):
            assert result(f"gcctl --bus {form} {verb}") == result(f"gcctl {form} {verb}"), verb

    watchers = [host.start(f"gcctl {transport} watch --json") for transport in ("", "--bus")]
    until(lambda: all(watcher.output() for watcher in watchers))
    host.run("gcctl unit enable 2")

    def heard(watcher):
        """The two began at different times, so only what follows the command is common."""
        greeting, _, rest = re.sub(r'"time":"[^"]+"', "", watcher.output()).partition("\n")
        return greeting, rest.partition('"unit-enabled"')[2]

    until(lambda: all("is ready" in heard(watcher)[1] for watcher in watchers))
    until(lambda: heard(watchers[0]) == heard(watchers[1]))
    host.run(f"systemctl stop {UNIT}")
    assert [watcher.wait() for watcher in watchers] == [3, 3]
    assert host.run("gcctl --bus status", check=False).returncode == 3


def test_dhcp_and_the_socket_outlive_the_bus_and_the_name_comes_back(host):
    machine = host.pod.machines[1]

    def still_serves():
        machine.unplug()
        machine.plug_in()
        until(lambda: machine.bmc.address and machine.rnic.address)
        host.wait_ready()

    host.run("systemctl stop dbus.socket dbus.service")
    still_serves()
    host.run(f"systemctl restart {UNIT}")
    still_serves()
    pid = host.show("MainPID")
    for verb in ("start", "restart"):
        host.run(f"systemctl {verb} dbus.service")
        host.wait_for_bus()
    assert host.show("MainPID") == pid

    host.run("systemctl kill -s STOP dbus.service")
    host.run(f"systemctl restart {UNIT}")
    still_serves()
    host.run("systemctl kill -s CONT dbus.service")
    host.wait_for_bus()


def test_the_journal_tells_one_machines_story_in_fields(host):
    machine = host.pod.machines[2]
    machine.power_off()
    until(lambda: host.journal("GCIPU_EVENT=unit-off"))
    whole = host.journal(f"GCIPU_SERIAL={machine.serial}")
    assert {entry["GCIPU_UNIT"] for entry in whole if "GCIPU_UNIT" in entry} == {"2"}
    # Its serial is known before it has a unit, and a slow boot has more to tell of that time.
    story = list(itertools.dropwhile(lambda entry: "is ready" not in entry["MESSAGE"], whole))
    assert {entry["GCIPU_UNIT"] for entry in story} == {"2"}
    [lost] = [
        e for e in story if e.get("GCIPU_MAC") == machine.gateway.mac and "down" in e["MESSAGE"]
    ]
    assert (lost["PRIORITY"], lost["GCIPU_EVENT"]) == ("4", "part-state")
    assert lost["GCIPU_ADDRESS"] in lost["MESSAGE"]
    [lease] = host.journal(f"GCIPU_EVENT=lease GCIPU_MAC={machine.bmc.mac}")
    assert (lease["PRIORITY"], lease["GCIPU_LINK"]) == ("6", "eno1")


@pytest.mark.slow
def test_the_watchdog_replaces_a_frozen_daemon_and_no_address_moves(host):
    events = watch_addresses(host.pod)
    frozen = host.show("MainPID")
    host.run(f"kill -STOP {frozen}")
    until(lambda: host.show("MainPID") not in (frozen, "0"))
    assert as_truth(host.wait_ready()) == host.pod.truth()
    assert "Watchdog timeout" in host.out(f"journalctl --sync; journalctl -u {UNIT}")
    assert events() == []


def test_a_reboot_brings_back_the_units_addresses_and_forwards(host):
    host.run("gcctl forward enable")
    before = host.wait_ready()
    needs_pod = "[Unit]\nWants={0}\nAfter={0}\n".format(f"{UNIT}-wait-online.service")
    job = "[Service]\nType=oneshot\nExecStart=sh -c 'gcctl --json status > /var/seen'\n"
    host.write("/etc/systemd/system/scheduler.service", needs_pod + job)
    host.run("systemctl add-wants multi-user.target scheduler.service")
    host.reboot()
    assert json.loads(host.out("cat /var/seen"))["capacity"]["usable"] > 0
    assert host.wait_ready() == before
    assert serial_through(host.pod, 7800) == host.pod.machines[1].serial

    host.run("rm /etc/systemd/system/multi-user.target.wants/scheduler.service")
    host.pod.set_management_cable(2, False)
    host.reboot()
    assert host.out("systemctl is-system-running") == "running"


def test_bad_settings_fail_a_reload_and_cause_no_restart_loop(host):
    host.configure(count=7)
    assert host.run(f"systemctl reload {UNIT}", check=False).returncode == 1
    assert host.show("ActiveState") == "active"
    pid = host.show("MainPID")
    assert "old daemon is left running" in host.install()
    assert host.show("MainPID") == pid

    assert host.run(f"systemctl restart {UNIT}", check=False).returncode == 1
    assert (host.show("SubState"), host.show("ExecMainStatus")) == ("failed", "78")
    [failure] = host.journal("PRIORITY=3")
    assert "settings.json:1:" in failure["MESSAGE"]


def test_an_upgrade_keeps_settings_state_and_addresses(host):
    host.run("gcctl forward enable")
    before, pid = host.wait_ready(), host.show("MainPID")
    files = host.out("cat /etc/gc-ipu-network/*.json")
    events = watch_addresses(host.pod)
    host.install()
    assert host.show("MainPID") not in (pid, "0")
    assert (host.wait_ready(), host.out("cat /etc/gc-ipu-network/*.json")) == (before, files)

    host.run(f"dpkg --purge {UNIT}")
    assert host.show("ActiveState") == "inactive"
    assert host.out("find /etc /var/lib /usr -name '*gc-ipu*' -o -name '*gcctl*'") == ""
    assert events() == []


@pytest.mark.parametrize("folder", ["/etc", "/usr/lib"])
def test_installing_over_the_vendors_service_disturbs_nothing(bare, folder):
    host = bare
    theirs = "[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
    host.write(f"{folder}/systemd/system/{UNIT}.service", theirs)
    host.write("/var/lib/gc-ipu-network/config.json", "theirs")
    host.run(f"systemctl daemon-reload; systemctl enable --now {UNIT}")
    pid = host.show("MainPID")

    for step in (host.install, host.install, lambda: host.run(f"dpkg --purge {UNIT}")):
        step()
        assert host.show("MainPID") == pid
        assert "sleep infinity" in host.show("ExecStart")
        assert host.out(f"systemctl is-enabled {UNIT}") == "enabled"
        assert host.out("cat /var/lib/gc-ipu-network/config.json") == "theirs"
