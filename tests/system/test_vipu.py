"""From bare cables to the file that Poplar reads."""

import json
import threading
from contextlib import ExitStack

import pytest

from installed import UNIT, Terminal, boots_systemd, powered
from lab.pod import as_truth
from lab.product import LOGINS
from lab.release import make_release, pack
from lab.vipu import CONTROLLER
from lab.waiting import until

pytestmark = boots_systemd

FOLDER = "/etc/ipuof.conf.d"
KILLABLE = "echo $$ > /tmp/pid; exec direct-attach-setup install --non-interactive"


@pytest.fixture
def bare():
    with ExitStack() as stack:

        def make(count):
            host = stack.enter_context(powered(count))
            return host, host.pod, host.pod.machines[1].vipu

        yield make


def install(host, *flags, check=True):
    return host.setup(host.passwords(LOGINS), *flags, check=check)


def assert_poplar_has(host, size):
    assert host.out(f"stat -c %a {FOLDER}/*") == "644"
    devices = json.loads(host.out(f"cat {FOLDER}/*", "daemon"))["devices"]
    rnics = [machine.rnic.address for machine in host.pod.machines.values()]
    assert [device["ip"] for device in devices] == [rnics[n // 4] for n in range(size)]


def changes_sent(pod):
    return [machine.vipu.changes() for machine in pod.machines.values()]


@pytest.mark.parametrize(("count", "size"), [(1, 4), (3, 8), (4, 16)])
def test_one_install_ends_in_a_partition_file_and_a_second_changes_nothing(bare, count, size):
    host, pod, master = bare(count)
    master.can_discover = count != 3
    host.write(f"{FOLDER}/old.conf", "earlier")
    _, result, said = install(host)
    assert_poplar_has(host, size)
    assert result["partition"]["size"] == size
    assert f"IPU-Link 139.99s {19 * count}/{19 * count}" in said
    assert ("8 of the 12 IPUs" in said) == (count == 3)
    assert [CONTROLLER in m.vipu.running for m in pod.machines.values()].count(True) == 1
    assert host.out("cat /etc/gc-ipu-network/ipuof.earlier/old.conf") == "earlier"

    sent = changes_sent(pod)
    host.run(f"mkdir {FOLDER}/attic")
    _, result, _ = host.setup(host.passwords(["bmc"]))
    assert (result["changed"], result["partition"]["size"]) == (False, size)
    assert changes_sent(pod) == sent
    host.run(f"rmdir {FOLDER}/attic")
    host.unattended("uninstall", "--allow-disruption")
    assert host.out(f"ls {FOLDER}; ls -d /var/lib/gc-ipu* 2>/dev/null || :") == "old.conf"


STEPS = ["restart", "create agent", "create cluster", "test cluster", "create partition", "--ipuof"]


@pytest.mark.parametrize("step", ["disable", *STEPS])
def test_a_run_that_is_killed_at_any_step_finishes_on_the_next_try(bare, step):
    host, pod, _ = bare(2)
    install(host, "--skip-vipu")
    assert changes_sent(pod) == [[], []]
    killed = threading.Event()

    def kill(line):
        if step in line and not killed.is_set():
            killed.set()
            host.run("kill -KILL $(cat /tmp/pid)", check=False)

    for machine in pod.machines.values():
        machine.vipu.intercept = kill
    run = host.start(KILLABLE)
    assert run.wait() != 0
    assert killed.is_set()
    install(host)
    assert_poplar_has(host, 8)


def test_a_failed_link_test_stops_before_the_partition(bare):
    host, _, master = bare(2)
    master.bad_links = 1
    code, _, said = install(host, check=False)
    assert (code, master.partitions) == (1, {})
    assert "failed its test: IPU-Link 37/38 (Link 1B of unit 2 is down)" in said
    master.bad_links = 0
    install(host)
    assert_poplar_has(host, 8)


@pytest.mark.parametrize("command", ["list agents", "test cluster", "--ipuof-configs"])
def test_nonsense_stops_the_run_and_is_shown_with_its_command(bare, command):
    host, _, master = bare(1)
    master.intercept = lambda line: (0, "\x1b[2Jgibberish\n") if command in line else None
    code, _, said = install(host, check=False)
    assert code == 1
    assert command in said
    assert "\\x1b[2Jgibberish" in said
    assert host.out(f"ls {FOLDER} 2>/dev/null || :") == ""


def test_a_site_can_correct_a_command(bare):
    host, _, master = bare(1)
    profile = "/etc/gc-ipu-network/machine-profile.json"
    host.write(profile, '{"test_clutser": "x"}')
    assert 'the nearest is "test_cluster"' in install(host, check=False)[2]
    host.write(
        profile, '{"test_cluster": "vipu-admin --version && vipu-admin test cluster {name}"}'
    )
    install(host)
    assert "vipu-admin --version" in master.history


@pytest.mark.slow
def test_what_would_stop_jobs_needs_consent(bare):
    host, pod, master = bare(2)
    install(host)
    host.run("useradd -m -G gc-ipu keeper; useradd guest")
    sent = changes_sent(pod)
    for flags in ("--rebuild-vipu", "--master 2"):
        assert install(host, flags, check=False)[0] == 1
    assert not install(host)[1]["changed"]
    assert install(host, "--dry-run --rebuild-vipu", check=False)[1]["disruptions"]
    host.run("gcctl unit disable 1")
    assert install(host, "--master 2", check=False)[0] == 1
    host.run("gcctl unit enable 1")
    assert host.run("rack_tool vipu-test </dev/null", "keeper", check=False).returncode == 1
    assert changes_sent(pod) == sent

    assert "38/38" in host.out("rack_tool vipu-test --allow-disruption", "keeper")
    for line in ("rack_tool run-command -d gw -c true", "rack_tool power-off </dev/null"):
        assert host.run(line, "guest", check=False).returncode == 4
    install(host, "--rebuild-vipu --allow-disruption")
    assert "vipu-admin delete partition p" in master.history
    assert_poplar_has(host, 8)
    host.run("gcctl unit disable 1")
    assert install(host, "--master 2 --allow-disruption")[1]["partition"]["size"] == 4
    assert (master.partitions, sorted(pod.machines[2].vipu.partitions)) == (
        {},
        ["gcipu_unit_1_1", "p"],
    )


@pytest.mark.slow
@pytest.mark.heavy
@pytest.mark.parametrize("board_has_serial", [True, False])
def test_gateways_that_ignore_the_probe_and_publish_no_serial_are_paired(bare, board_has_serial):
    host, pod, _ = bare(3)
    for machine in pod.machines.values():
        machine.gateway.netns.sysctl("conf/all/arp_ignore", 1)
        machine.metrics_name_serial = False
        machine.board_serial = machine.board_serial if board_has_serial else "N/A"
    if not board_has_serial:
        assert "powered off and on" in install(host, check=False)[2]
    assert not any(machine.web.power_requests for machine in pod.machines.values())
    if not board_has_serial:
        run = host.start(f"{KILLABLE} --allow-disruption")
        until(lambda: not all(machine.is_on for machine in pod.machines.values()))
        host.run("kill -KILL $(cat /tmp/pid)")
        run.wait()
    result = install(host, "" if board_has_serial else "--allow-disruption")[1]
    assert as_truth(result["status"]) == pod.truth()
    assert_poplar_has(host, 8)

    pod.swap_rdma_cables(1, 2)
    until(lambda: "RDMA cable is in" in install(host, check=False)[2])


@pytest.mark.slow
@pytest.mark.heavy
def test_after_the_master_is_replaced_the_documented_steps_end_in_a_partition(bare):
    host, pod, _ = bare(2)
    install(host)
    new = pod.replace(1)
    new.bmc.client = new.gateway.client = "networkd"
    new.plug_in()
    until(lambda: host.run("gcctl unit replace 1 --yes", check=False).returncode == 0)
    result = install(host)[1]
    assert_poplar_has(host, 8)
    assert sorted(new.vipu.agents.values()) == sorted(
        m.gateway.address for m in pod.machines.values()
    )
    assert "moving" not in host.out("gcctl leases")
    assert as_truth(result["status"]) == pod.truth()


def test_after_cables_are_crossed_the_documented_steps_end_in_a_partition(bare):
    host, pod, _ = bare(2)
    install(host)
    pod.swap_rdma_cables(1, 2)
    until(lambda: host.out("gcctl status").count("cables-swapped") == 2)
    assert install(host, check=False)[0] == 1
    for warning in json.loads(host.out("gcctl status --json"))["warnings"]:
        if warning["code"] == "cables-swapped":
            host.run(warning["fix"].split("`")[1])
    until(lambda: as_truth(json.loads(host.out("gcctl status --json"))) == pod.truth())
    until(lambda: host.show("StatusText").startswith("2 of 2 machines ready"))
    assert "machines or their addresses have changed" in install(host, check=False)[2]
    install(host, "--allow-disruption")
    assert_poplar_has(host, 8)


@pytest.mark.slow
def test_the_install_upgrades_as_the_releases_owner_and_resumes_to_a_partition(bare):
    host, pod, _ = bare(4)
    updaters = [machine.updater for machine in pod.machines.values()]
    updaters[3].install("2.7.0")
    install(host)
    before = pod.truth()
    host.write("/srv/release.tar.gz", pack(make_release(pod.folder, "2.6.0")).read_bytes())
    host.run('echo "127.0.1.1 $(uname -n)" >> /etc/hosts')
    host.run("useradd -m -u 1500 ipuuser; echo 'ipuuser ALL=NOPASSWD: ALL' > /etc/sudoers.d/ipu")
    host.run("sudo rack_tool release add /srv/release.tar.gz --upgrades-from 2.5.0", "ipuuser")
    line = "sudo direct-attach-setup install --non-interactive"
    assert "give --release 2.6.0" in " ".join(
        host.out(f"{line} --allow-disruption", "ipuuser").split()
    )
    line += " --release 2.6.0"
    assert "--allow-disruption" in host.run(line, "ipuuser", check=False).stderr
    host.run(f"{line} --skip-upgrade", "ipuuser")
    folder = "/home/ipuuser/IPU-M_releases/IPU_M_SW-2.6.0"
    host.run(f"chown -R root {folder}")
    assert "could change its code" in host.run(line, "ipuuser", check=False).stderr
    host.run(f"chown -R ipuuser {folder}")
    assert [updater.orders for updater in updaters] == [[]] * 4

    updaters[1].may_finish.clear()
    killed = host.start(f"{KILLABLE} --allow-disruption")
    until(lambda: updaters[1].orders)
    host.run("kill -9 $(cat /tmp/pid)")
    killed.wait()
    assert "locked" in host.unattended("install", "--master 2", check=False)[2]
    host.run("systemctl stop gc-ipu-network")
    assert "locked" in host.unattended("uninstall", "--allow-disruption", check=False)[2]
    by_file = "rack_tool power-cycle --config-file rack.json"
    assert "is being written" in host.run(by_file, check=False).stderr

    updaters[1].may_finish.set()
    result = json.loads(host.run(f"{line} --allow-disruption --json", "ipuuser").stdout)
    plans = [unit["plan"] for unit in result["upgrade"]["units"]]
    assert plans == ["upgrade", "follow", "upgrade", "newer"]
    assert [[order["uid"] for order in u.orders] for u in updaters] == [[1500]] * 3 + [[]]
    assert result["release_log"].startswith(f"{folder}/maintenance_tools/logs/direct-attach-")
    assert host.out(f"grep -c 'Unit .* serial' {result['release_log']}") == "4"
    assert host.out("find /home/ipuuser ! -user ipuuser") == ""
    assert as_truth(result["status"]) == pod.truth() == before
    assert [CONTROLLER in m.vipu.running for m in pod.machines.values()].count(True) == 1
    assert_poplar_has(host, 16)


@pytest.mark.parametrize("verb", ["delete", "remove"])
def test_the_verb_that_removes_is_found_in_the_help(bare, verb):
    host, _, master = bare(1)
    master.verb_to_remove = verb
    install(host)
    install(host, "--rebuild-vipu --allow-disruption")
    assert f"vipu-admin {verb} partition p" in master.history


@pytest.mark.slow
def test_others_partitions_are_left_alone_and_a_freed_pod_stays_free(bare):
    host, _, master = bare(2)
    install(host)
    host.write("/etc/vipu/vipu-cli.hcl", 'api-host="old"\nsecure=true\n')
    assert (install(host, "--no-partition", check=False)[0], list(master.partitions)) == (1, ["p"])
    install(host, "--no-partition --allow-disruption")
    address = host.pod.machines[1].gateway.address
    assert host.out("cat /etc/vipu/vipu-cli.hcl").split() == [
        "secure=true",
        f'api-host="{address}"',
    ]
    assert (master.partitions, host.out(f"ls {FOLDER}")) == ({}, "")
    sent = master.changes()
    assert [install(host, flag)[1]["changed"] for flag in ("--dry-run", "")] == [False, False]
    assert master.changes() == sent

    host.run("rack_tool partition create theirs --size 2")
    assert "left as it is" in install(host, "--partition --allow-disruption")[2]
    host.run("rack_tool partition remove theirs")
    assert install(host, "--partition --dry-run")[1]["changed"]
    install(host, "--partition")
    assert_poplar_has(host, 8)


def test_the_installer_holds_no_lock_while_it_asks(bare):
    host, _, master = bare(1)
    host.add_sudoer()
    install(host)
    terminal = Terminal(host, "sudo direct-attach-setup install --rebuild-vipu --admin root")
    terminal.answer("Keep these answers? (y/n) [y]: ")
    terminal.wait_for("set V-IPU up anew? (y/n) [n]: ")
    # The timer may have it for a moment.
    host.run(f"flock --wait 30 /run/{UNIT}/control.partitions-lock true")
    terminal.child.sendline("n")
    assert (terminal.finish(), list(master.partitions)) == (1, ["p"])


@pytest.mark.slow
def test_an_upgrade_outlives_a_logout_that_kills_the_users_processes(bare):
    host, pod, _ = bare(1)
    install(host)
    updater = pod.machines[1].updater
    host.write("/srv/release.tar.gz", pack(make_release(pod.folder, "2.6.0")).read_bytes())
    host.run("rack_tool release add /srv/release.tar.gz --upgrades-from 2.5.0")
    host.write("/etc/systemd/logind.conf.d/kill.conf", "[Login]\nKillUserProcesses=yes\n")
    host.run("systemctl restart systemd-logind")
    updater.may_finish.clear()
    # At a logout, logind stops the session's scope.
    host.start("systemd-run --scope --unit session-7 rack_tool upgrade --yes")
    until(lambda: updater.orders)
    host.run("systemctl stop session-7.scope", check=False)
    updater.may_finish.set()
    until(lambda: json.loads(host.out("gcctl status --json"))["maintenance"] is None)
    assert (updater.version, host.wait_ready()["writes"]) == ("2.6.0", [])
