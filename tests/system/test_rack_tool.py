import json
import subprocess

import pytest

from lab.bmc import PASSWORD
from lab.vipu import GATEWAY_PASSWORD
from lab.waiting import until
from terminals import exit_status, spawn


@pytest.fixture
def rack(ready):
    pod, daemon = ready(2, ssh=True)
    return pod, daemon, daemon.rack_tool


def test_status_gives_reachability_and_versions_and_answers_the_vendors_jq(rack):
    pod, _, rack_tool = rack
    row = rack_tool("status", "--no-color", "--show-running-version").stdout.splitlines()[1]
    assert (
        row.split() == f"2 {pod.machines[2].serial} ready up up up 2.8.0 1.18.1 unknown -".split()
    )
    shown = rack_tool("status", "--show-json").stdout
    assert [machine["unit"] for machine in json.loads(shown)] == [1, 2]
    jq = pod.host.run("jq", "-r", ".[].expectedVersions.ipumSoftware", input=shown)
    assert jq.stdout == "null\nnull\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("quirks", "requests"),
    [
        ({}, ["GracefulShutdown", "On", "ForceOff", "On"]),
        ({"has_redfish_power": False}, None),
        ({"has_redfish": False}, None),
    ],
    ids=str,
)
def test_power_goes_through_either_api_and_off_is_no_fault(rack, quirks, requests):
    pod, daemon, rack_tool = rack
    machine = pod.machines[2]
    vars(machine.web).update(quirks)
    rack_tool("power-off", "--unit", machine.serial)
    assert (machine.is_on, pod.machines[1].is_on, daemon.unit(2)["state"]) == (False, True, "off")
    assert rack_tool("status").stdout.splitlines()[1].split()[2:6] == ["off", "up", "off", "off"]
    rack_tool("power-on")
    assert daemon.status()["state"] == "ready"
    assert daemon.json("power", "cycle", 2, "--hard", "--yes")["units"][0]["power"] == "on"
    older = ["Host.Transition.Off", "Host.Transition.On", "Chassis.Transition.Off"]
    assert machine.web.power_requests == (requests or [*older, older[1]])
    assert pod.machines[1].web.power_requests == []


def test_gcctl_power_asks_first_and_one_dead_bmc_stops_no_other(rack):
    pod, daemon, _ = rack
    refused = daemon.gcctl("power", "off", "--all", check=False, stdin=subprocess.DEVNULL)
    assert (refused.returncode, pod.machines[1].is_on) == (1, True)
    assert daemon.gcctl("power", "off", check=False).returncode == 2
    pod.machines[1].stop_bmc()
    done = daemon.gcctl("power", "off", 1, 2, "--yes", check=False)
    assert (done.returncode, pod.machines[2].is_on) == (1, False)
    assert done.stderr.startswith("unit 1: the BMC")


def test_run_command_labels_output_and_has_a_true_status_and_a_deadline(rack):
    pod, _, rack_tool = rack
    for device, user in (("gw", "itadmin"), ("bmc", "root")):
        lines = rack_tool("run-command", "-d", device, "-c", "echo $USER").stdout.splitlines()
        assert sorted(lines) == [f"unit 1: {user}", f"unit 2: {user}"]
    failed = rack_tool("run-command", "-d", "gw", "-c", r"printf '\033[2J'; exit 7", check=False)
    assert (failed.returncode, failed.stderr.count("exit status 7")) == (1, 2)
    assert "\x1b" not in failed.stdout

    like_ssh = "echo hello; echo x: Permission denied >&2; exit 255"
    failed = rack_tool(
        "run-command", "-d", "gw", "-c", like_ssh, "--log-dir", pod.folder, check=False
    )
    assert "unit 1: hello" in failed.stdout
    log = next(pod.folder.glob("rack_tool-*.log")).read_text().splitlines()
    assert {"unit 1: x: Permission denied", "unit 1: exit status 255"} <= set(log)

    (pod.machines[1].sshd["gateway"].home / "slow").touch()
    command = "if [ -e slow ]; then sleep 600; fi; echo done"
    done = rack_tool("run-command", "-d", "gw", "--timeout", "8", "-c", command, check=False)
    assert (done.returncode, done.stdout) == (1, "unit 2: done\n")
    assert "unit 1: it did not end within 8 s" in done.stderr


def test_no_password_is_in_any_argument_list_or_environment(rack):
    pod, daemon, _ = rack
    home = pod.machines[1].sshd["gateway"].home
    command = ["rack_tool", "run-command", "--unit", "1", "-d", "gw", "-c", "touch in; sleep 600"]
    tool = pod.host.start(command, pod.folder / "tool.log", env=daemon.environment())
    until((home / "in").exists)
    children = f"$(cat /proc/{tool.popen.pid}/task/*/children)"
    seen = pod.host.run(
        "sh", "-c", f"for p in {children}; do cat /proc/$p/cmdline /proc/$p/environ; done"
    )
    assert "ProxyCommand" in seen.stdout
    assert GATEWAY_PASSWORD not in seen.stdout


def test_a_changed_key_gets_no_password_until_it_is_trusted(rack):
    pod, daemon, rack_tool = rack
    sshd = pod.machines[1].sshd["gateway"]
    rack_tool("ssh", "1", "gw", "true")
    daemon.restart()
    daemon.wait_ready()
    sshd.renew_key()
    sshd.start()
    logins = sshd.log().count("password")
    assert "new SSH key" in rack_tool("ssh", "1", "gw", "true", check=False).stderr
    assert sshd.log().count("password") == logins
    assert "ssh-key-changed" in daemon.warnings()
    daemon.gcctl("unit", "trust", 1)
    assert rack_tool("ssh", "1", "gw", "--", "exit 9", check=False).returncode == 9


def test_ssh_opens_a_shell_on_a_terminal(rack):
    pod, daemon, _ = rack
    with pod.host.entered():
        shell = spawn("rack_tool ssh 2 bmc", env=daemon.environment())
    shell.expect_exact("$ ")
    shell.sendline("echo $USER-is-in; exit 3")
    shell.expect_exact("root-is-in")
    assert exit_status(shell) == 3


def test_install_key_adds_a_working_key_once(rack):
    pod, _, rack_tool = rack
    key = pod.folder / "id"
    pod.host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(key))
    assert "not one public key" in rack_tool("install-key", "--key", key, check=False).stderr
    for _ in range(2):
        assert rack_tool("install-key", "--key", f"{key}.pub").stdout.count("installed") == 4
    ssh = f"ssh -F none -i {key} -oBatchMode=yes -oStrictHostKeyChecking=no"
    ssh += f" -oUserKnownHostsFile={key}.hosts"
    where = f"itadmin@{pod.machines[2].gateway.address}"
    assert pod.host.run(*ssh.split(), where, "grep -c ssh- .ssh/authorized_keys").stdout == "1\n"


def test_the_vendors_flags_choose_machines_and_logins(rack):
    pod, daemon, rack_tool = rack
    daemon.set_credentials({"gateway": {"password": "wrong"}})
    run = ["run-command", "-d", "gw", "-c", "echo in"]
    assert "refused the password" in rack_tool(*run, check=False).stderr
    logins = ["root", PASSWORD, "itadmin", GATEWAY_PASSWORD]
    assert rack_tool(*run, "--global-credentials", *logins).stdout.count("in\n") == 2
    addresses = [pod.machines[2].bmc.address, pod.machines[2].gateway.address]
    chosen = rack_tool(*run, "--ipum", "m2", *addresses, *logins, "--log-dir", pod.folder)
    assert chosen.stdout == next(pod.folder.glob("rack_tool-*.log")).read_text() == "unit 2: in\n"
    outside = rack_tool(*run, "--ipum", "far", "10.44.44.98", "10.44.44.99", *logins, check=False)
    assert "rack_tool release add" in outside.stderr
