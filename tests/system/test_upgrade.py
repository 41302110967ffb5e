import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from lab.bmc import PASSWORD
from lab.machine import PARTS
from lab.pod import as_truth
from lab.release import make_release, pack
from lab.vipu import GATEWAY_PASSWORD
from lab.waiting import until
from terminals import exit_status, spawn

pytestmark = pytest.mark.slow


class Rack:
    """A pod on 2.5.0, with 2.6.0 in use."""

    def __init__(self, pod, daemon):
        self.pod, self.daemon, self.tool = pod, daemon, daemon.rack_tool
        self.updaters = {number: machine.updater for number, machine in pod.machines.items()}
        self.release = self.add("2.6.0", "2.5.x")
        self.tool("release", "use", "2.6.0")
        self.before = self.layout()

    def add(self, version, upgrades_from=None):
        folder = make_release(self.pod.folder / "IPU-M_releases", version)
        if upgrades_from:
            self.tool("release", "add", folder, "--upgrades-from", upgrades_from)
        return folder

    def layout(self):
        status = self.daemon.status()
        return as_truth(status), status["forwarding"]["ports"]

    def upgrade(self, *flags):
        """Its exit status, each unit's outcome, and all that it said."""
        done = self.tool("upgrade", "--json", *flags, check=False)
        outcomes = [unit["outcome"] for unit in json.loads(done.stdout)["units"]]
        if {"verified", "written"} & set(outcomes):
            self.wait_for_restarts()
        return done.returncode, outcomes, " ".join(done.stderr.split())

    def start_upgrade(self, *flags):
        command = ["rack_tool", "upgrade", "--yes", *flags]
        log = self.pod.folder / "tool.log"
        return self.pod.host.start(command, log, env=self.daemon.environment())

    def kill_upgrade_while_writing(self, unit):
        self.updaters[unit].may_finish.clear()
        tool = self.start_upgrade()
        until(lambda: any(self.writes()))
        tool.stop(signal.SIGKILL)

    def wait_for_parts(self):
        """Under the lock the pod is never ready."""
        units = self.daemon.status
        until(lambda: all(u[part]["state"] == "up" for u in units()["units"] for part in PARTS))

    def wait_for_restarts(self):
        """A restart is too brief for the daemon to notice, so its status alone shows nothing."""
        until(lambda: not any(updater.restarting.locked() for updater in self.updaters.values()))
        until(lambda: self.pod.truth() == self.before[0])
        self.daemon.ask("ReadBmcs")
        self.wait_for_parts()

    def writer(self):
        """The log and the process id of the one write."""
        [write] = self.daemon.status()["writes"]
        log = Path(write["log"])
        return log, int(re.findall(r"process (\d+)", log.read_text())[0])

    def writes(self):
        return [len(updater.orders) for updater in self.updaters.values()]

    def assert_whole_on(self, version):
        self.wait_for_restarts()
        assert {updater.version for updater in self.updaters.values()} == {version}
        self.daemon.wait_ready()
        assert self.layout() == self.before
        until(lambda: not self.daemon.warnings())


def argument_lists(pid):
    """Of a process and all below it."""
    children = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return Path(f"/proc/{pid}/cmdline").read_text() + "".join(map(argument_lists, children.split()))


@pytest.fixture
def rack(ready):
    return lambda count: Rack(*ready(count, ssh=True, allow_port_forwarding=True))


def test_four_machines_go_one_first_then_together_under_the_lock(rack):
    rack = rack(4)
    daemon = rack.daemon
    assert rack.upgrade("--dry-run")[:2] == (0, [None] * 4)
    status, _, said = rack.upgrade()
    assert (status, "--allow-disruption" in said, rack.writes()) == (1, True, [0] * 4)

    for updater in rack.updaters.values():
        updater.may_finish.clear()
    logins = ["root", PASSWORD, "itadmin", GATEWAY_PASSWORD]
    tool = rack.start_upgrade("--sftp", "--global-credentials", *logins)
    until(lambda: any(rack.writes()))
    daemon.restart()
    rack.wait_for_parts()
    assert "locked" in rack.tool("power-cycle", "--config-file=rack.json", check=False).stderr
    for verb in ("power off 3 --yes", "unit replace 3", "reload --allow-disruption"):
        assert "locked" in daemon.gcctl(*verb.split(), check=False).stderr
    assert "locked" in rack.tool("bist", "--yes", check=False).stderr
    assert "another upgrade" in rack.upgrade("--yes")[2]
    daemon.configure(rnic=[*daemon.settings["rnic"], "enp99s0"])
    assert daemon.gcctl("reload", check=False).returncode == 1
    daemon.configure(rnic=daemon.settings["rnic"][:-1])
    daemon.gcctl("reload")
    seen = argument_lists(tool.popen.pid)
    assert (seen.count("release-launcher"), "s3cret" in seen) == (2, False)
    assert rack.writes() == [0, 1, 0, 0]

    rack.updaters[2].may_finish.set()
    until(lambda: rack.writes() == [1] * 4)
    for updater in rack.updaters.values():
        updater.may_finish.set()
    assert tool.wait() == 0, tool.output()
    rack.assert_whole_on("2.6.0")
    assert rack.updaters[1].orders[0]["sftp"] is True
    until(lambda: daemon.log().count("pinned anew") == 3 * 4)
    logs = "".join(log.read_text() for log in rack.release.glob("maintenance_tools/logs/*"))
    assert (logs.count("[password]"), PASSWORD in logs) == (8, False)

    assert "nothing to write" in rack.upgrade()[2]
    assert rack.writes() == [1] * 4
    sshd = rack.pod.machines[1].sshd["gateway"]
    sshd.renew_key()
    sshd.start()
    until(lambda: "new SSH key" in rack.tool("ssh", 1, "gw", "true", check=False).stderr)


def test_a_mixed_pod_is_flagged_and_only_what_is_known_to_be_behind_is_written(rack):
    rack = rack(3)
    rack.updaters[1].install("2.6")
    rack.updaters[3].tells_version = False
    shown = rack.tool("status").stdout
    assert [row.split()[-2:] for row in shown.splitlines()[1:4]] == [
        [running, "2.6.0"] for running in ("unknown", "2.5.0", "2.6")
    ]
    assert "mixed: it runs 2.5.0 and 2.6" in shown
    machines = rack.tool("status", "--show-json").stdout
    assert [m["current"] for m in json.loads(machines)] == [True, False, None]
    jq = rack.pod.host.run("jq", "-r", ".[].expectedVersions.ipumSoftware", input=machines)
    assert jq.stdout == "2.6.0\n" * 3

    assert rack.upgrade("--yes")[:2] == (1, ["skipped", "verified", "skipped"])
    assert rack.upgrade("--force", "--unit", 3, "--yes")[:2] == (0, ["verified"])
    assert rack.writes() == [0, 1, 1]
    assert "mixed" not in rack.tool("status").stdout
    assert rack.upgrade("--component", "bmc", "--unit", 1, "--yes")[:2] == (0, ["written"])


def test_a_jump_is_refused_with_its_route_and_a_downgrade_asks(rack):
    rack = rack(1)
    rack.add("2.10.0", "2.9.0")
    status, _, said = rack.upgrade("--release", "2.10.0", "--yes")
    assert (status, "no route is known" in said) == (1, True)
    rack.add("2.9.0", "2.6.0")
    assert "2.5.0 -> 2.6.0 -> 2.9.0 -> 2.10.0" in rack.upgrade("--release", "2.10.0", "--yes")[2]
    assert (rack.writes(), rack.daemon.status()["release"]["version"]) == ([0], "2.6.0")

    rack.add("2.4.4")
    back = ["--release", "2.4.4", "--allow-disruption"]
    status, _, said = rack.upgrade(*back)
    assert (status, "downgrade" in said, "unchecked" in said) == (1, True, True)
    assert rack.upgrade(*back, "--allow-unchecked-path")[:2] == (0, ["verified"])
    rack.assert_whole_on("2.4.4")
    assert rack.daemon.status()["release"]["version"] == "2.4.4"


def test_a_false_success_or_a_failure_starts_no_further_machine(rack):
    rack = rack(3)
    rack.updaters[2].fault = "lie"
    status, outcomes, said = rack.upgrade("--yes", "--boot-timeout", 2)
    assert (status, outcomes) == (1, ["not-started", "failed", "not-started"])
    assert "claimed success, but the machine runs 2.5.0" in said
    assert set(rack.daemon.warnings()) == {"upgrade-failed"}

    rack.updaters[2].fault, rack.updaters[3].fault = "", "fail"
    status, outcomes, said = rack.upgrade("--yes", "--order", "serial")
    assert (status, outcomes) == (1, ["not-started", "verified", "failed"])
    assert "the ICU refused its image" in said

    # Its gateway took the new image and its ICU did not, so it only looks current.
    rack.updaters[3].fault = ""
    rack.updaters[3].install("2.6.0")
    rack.pod.machines[1].stop_bmc()
    assert "none was started" in rack.upgrade("--yes")[2]
    rack.pod.machines[1].start_bmc()
    rack.wait_for_restarts()
    assert rack.upgrade("--yes")[:2] == (0, ["verified", "skipped", "verified"])
    rack.assert_whole_on("2.6.0")


@pytest.mark.parametrize("fault", ["", "fail"])
def test_an_upgrade_outlives_its_terminal(rack, fault):
    rack = rack(2)
    rack.updaters[1].fault = fault
    rack.updaters[2].may_finish.clear()
    with rack.pod.host.entered():
        tool = spawn("rack_tool upgrade", env=rack.daemon.environment())
    tool.expect_exact("and upgrade units 1-2?")
    tool.sendline("y")
    until(lambda: any(rack.writes()))
    tool.ptyproc.fileobj.close()
    rack.updaters[2].may_finish.set()
    assert until(lambda: not tool.isalive(), 120)
    assert tool.exitstatus == bool(fault)
    if fault:
        assert set(rack.daemon.warnings()) == {"upgrade-failed"}
    else:
        rack.assert_whole_on("2.6.0")


def test_a_killed_upgrade_resumes_and_a_late_writer_is_left_running(rack):
    rack = rack(2)
    rack.kill_upgrade_while_writing(2)
    rack.daemon.restart(signal.SIGKILL)
    rack.wait_for_parts()
    assert "still running" in rack.upgrade("--unlock")[2]
    rack.add("2.5.1")
    assert "locked" in rack.tool("release", "use", "2.5.1", check=False).stderr

    status, outcomes, said = rack.upgrade("--yes", "--write-timeout", 1)
    assert (status, outcomes, "left running" in said) == (1, ["not-started", "writing"], True)
    assert "maintenance" in rack.daemon.warnings()
    rack.updaters[2].may_finish.set()
    assert rack.upgrade("--yes")[:2] == (0, ["verified", "verified"])
    assert rack.writes() == [1, 1]
    rack.assert_whole_on("2.6.0")


def test_a_writer_is_not_stalled_by_the_loss_of_its_launcher(rack):
    rack = rack(1)
    rack.updaters[1].report = f"copied a block as {GATEWAY_PASSWORD}\n" * 10_000
    rack.kill_upgrade_while_writing(1)
    log, writer = rack.writer()
    launcher = re.findall(r"PPid:\s(\d+)", Path(f"/proc/{writer}/status").read_text())[0]
    os.kill(int(launcher), signal.SIGKILL)

    # A writer that had ended before the plan was made would be replaced, and not followed.
    tool = rack.start_upgrade("--write-timeout", "600")
    until(lambda: "see the earlier write through" in tool.output())
    rack.updaters[1].may_finish.set()
    assert (tool.wait(), "gone without a result" in tool.output()) == (1, True)
    assert rack.daemon.unit(1)["state"] == "write-failed"
    assert "copied a block as [password]" in log.read_text()
    assert GATEWAY_PASSWORD not in log.read_text()


def test_a_writer_that_died_with_the_host_is_not_taken_for_done(rack):
    rack = rack(1)
    rack.kill_upgrade_while_writing(1)
    log, writer = rack.writer()
    os.killpg(os.getpgid(writer), signal.SIGKILL)
    log.unlink()
    assert "cannot tell" in rack.upgrade("--yes")[2]
    assert [rack.upgrade("--unlock", *flags)[0] for flags in ([], ["--force"])] == [1, 0]
    assert set(rack.daemon.warnings()) == {"upgrade-failed"}
    rack.updaters[1].may_finish.set()
    until(lambda: rack.updaters[1].version == "2.6.0")
    rack.wait_for_restarts()
    until(lambda: "write again" in rack.upgrade("--dry-run")[2])
    assert rack.upgrade("--yes", "--component", "bmc")[:2] == (0, ["written"])
    assert "upgrade-failed" in rack.daemon.warnings()
    until(lambda: rack.upgrade("--dry-run")[0] == 0)
    rack.updaters[1].fault = "lie"
    assert "has not restarted" in rack.upgrade("--yes", "--boot-timeout", 1)[2]
    rack.updaters[1].fault = ""
    assert rack.upgrade("--yes")[:2] == (0, ["verified"])


def test_a_machine_that_is_slow_to_return_stays_locked_and_is_not_written_twice(rack):
    rack = rack(1)
    machine = rack.pod.machines[1]
    machine.updater.may_finish.clear()
    machine.updater.fault = "lie"
    tool = rack.start_upgrade("--boot-timeout", "1")
    until(lambda: any(rack.writes()))
    machine.power_off()
    until(lambda: rack.daemon.unit(1)["gateway"]["state"] == "down")
    machine.updater.may_finish.set()
    assert (tool.wait(), "maintenance" in rack.daemon.warnings()) == (1, True)
    machine.updater.install("2.6.0")
    machine.power_on()
    assert (rack.upgrade()[:2], rack.writes()) == ((0, ["verified"]), [1])


def test_a_plan_that_went_stale_at_its_question_writes_nothing(rack):
    rack = rack(1)
    with rack.pod.host.entered():
        tool = spawn("rack_tool upgrade", env=rack.daemon.environment())
    tool.expect_exact("and upgrade unit 1?")
    rack.updaters[1].install("2.7.0")
    tool.sendline("y")
    tool.expect_exact("its version has changed")
    assert (exit_status(tool), rack.writes(), rack.daemon.warnings()) == (1, [0], {})


def test_the_vendors_other_commands_get_this_pods_machines_or_go_unchanged(rack):
    rack = rack(2)
    assert rack.tool("bist", check=False).returncode == 1
    rack.tool("bist", "--yes")
    echoed = json.loads(rack.tool("hostname", "--unit", 2).stdout.splitlines()[1])
    assert echoed[-4:] == ["root", "[password]", "itadmin", "[password]"]
    rack.tool("logging-server", "--address", "10.44.44.1", "--port", 514, "--device", "gw")
    rack.tool("update-root-overlay", "--overlay", "files", "--unit", 2)
    common = {"name": "ipum2", "version": "2.6.0", "uid": os.getuid()}
    assert rack.updaters[2].orders == [
        common | {"command": "bist"},
        common | {"command": "hostname"},
        common
        | {"command": "logging-server", "address": "10.44.44.1", "port": "514", "device": "gw"},
        common | {"command": "update-root-overlay", "overlay": "files"},
    ]
    rack.tool("bmc-factory-reset", "--unit", 1, "--yes")
    until(lambda: rack.daemon.log().count("pinned anew") == 2)
    rack.assert_whole_on("2.5.0")
    rack.updaters[1].fault = "fail"
    assert rack.tool("bist", "--yes", check=False).stderr.startswith("unit 1: the release's tool")

    slip = ["--ipum", "m", rack.pod.machines[1].bmc.address, "10.44.44.99", *"abcd"]
    assert rack.tool("upgrade", *slip, check=False).returncode == 2
    far = ["--ipum", "far", "10.1.1.1", "10.1.2.1", "root", "a b", "itadmin", ""]
    for words in (["status", *far], ["upgrade", "--golden", "--config-file=rack.json"]):
        passed = rack.tool(*words, check=False)
        assert (passed.returncode, json.loads(passed.stdout)) == (7, words)


def test_a_password_is_blotted_from_a_tools_children_and_when_it_is_quoted(rack):
    rack = rack(1)
    (rack.release / "maintenance_tools/rack_tool.py").write_text(
        "import base64, os, subprocess, sys\n"
        "subprocess.run(['echo', 'child', *sys.argv])\n"
        "print(base64.b64encode(':'.join(sys.argv[-2:]).encode()), flush=True)\n"
        "for byte in sys.argv[-1].encode(): os.write(2, bytes([byte]))\n"
    )
    done = rack.tool("hostname")
    said = done.stdout + done.stderr
    assert ("child" in said, said.count("[password]"), "s3cret" in said) == (True, 4, False)


def test_a_release_whose_tool_is_at_its_top_is_added_and_written(ready):
    pod, daemon = ready(ssh=True)
    folder = make_release(pod.folder, "2.6.0", "IPU-M_")
    (folder / "maintenance_tools/rack_tool.py").rename(folder / "rack_tool.py")
    shutil.rmtree(folder / "maintenance_tools")
    daemon.rack_tool("release", "add", pack(folder), "--upgrades-from", "2.5.x")
    daemon.rack_tool("upgrade", "--yes")
    assert pod.machines[1].updater.version == "2.6.0"
