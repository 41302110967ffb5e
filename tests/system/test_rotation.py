"""`rack_tool password rotate`."""

import json
import signal
import subprocess

import pytest

from lab.bmc import PASSWORD
from lab.older_server import OlderServer
from lab.paths import BIN
from lab.product import LOGINS
from lab.services import Response
from lab.vipu import GATEWAY_PASSWORD
from lab.waiting import until


def on_file(daemon):
    return json.loads(daemon.credentials_file.read_text())


def on_machines(pod):
    machines = pod.machines.values()
    return {m.bmc.mac: m.web.password for m in machines} | {
        m.gateway.mac: m.vipu.password for m in machines
    }


def assert_rotated(pod, daemon):
    passwords = on_machines(pod)
    assert {part["mac"]: part["password"] for part in on_file(daemon)["parts"]} == passwords
    assert "new_password" not in daemon.credentials_file.read_text()
    assert len(set(passwords.values()) - {PASSWORD, GATEWAY_PASSWORD}) == len(passwords)
    daemon.ask("ReadBmcs")
    assert daemon.warnings() == {}
    for device in ("bmc", "gw"):
        daemon.rack_tool("run-command", "-d", device, "-c", "true")


def test_every_part_gets_its_own_password_which_shows_nowhere_else(ready):
    pod, daemon = ready(2, ssh=True)
    pod.machines[2].web.has_redfish = False
    own = {"units": {"1": {"bmc": {"password": PASSWORD}}}}
    daemon.credentials_file.write_text("// From the label.\n" + json.dumps(LOGINS | own))
    daemon.credentials_file.chmod(0o640)
    done = daemon.rack_tool("password", "rotate")
    assert "4 of 4 parts have new passwords" in done.stdout
    assert_rotated(pod, daemon)
    assert on_file(daemon)["units"] == {}
    assert daemon.credentials_file.stat().st_mode & 0o777 == 0o640
    assert "From the label" in (pod.folder / "credentials.json.bak").read_text()
    assert [machine.web.failed_logins for machine in pod.machines.values()] == [0, 0]

    secret = pod.machines[1].vipu.password
    daemon.rack_tool("run-command", "-d", "gw", "-c", f": {secret}")
    public = done.stdout + done.stderr + daemon.log() + daemon.gcctl("history").stdout
    public += "".join(path.read_text() for path in daemon.state_dir.iterdir())
    assert [password for password in on_machines(pod).values() if password in public] == []

    before = on_machines(pod)
    daemon.rack_tool("password", "rotate", "-d", "gw", "--unit", 2)
    changed = [mac for mac, password in on_machines(pod).items() if password != before[mac]]
    assert changed == [pod.machines[2].gateway.mac]


def test_it_keeps_an_earlier_copy_and_a_password_that_it_did_not_replace(ready):
    pod, daemon = ready()
    daemon.rack_tool("password", "rotate", "-d", "bmc")
    label = {"1": {"bmc": {"password": "from the label"}}}
    daemon.credentials_file.write_text(
        "// Second.\n" + json.dumps(on_file(daemon) | {"units": label})
    )
    (pod.folder / "credentials.json.bak").write_text("// First.")
    daemon.rack_tool("password", "rotate", "-d", "bmc")
    assert on_file(daemon)["units"] == label
    assert "rotated" in on_file(daemon)["parts"][0]
    copies = sorted(
        path.read_text().split("\n")[0] for path in pod.folder.glob("credentials.json.*")
    )
    assert copies == ["// First.", "// Second."]


@pytest.mark.slow
def test_killed_at_every_step_it_leaves_working_passwords_and_resumes(ready):
    """strace kills it at its Nth sync, rename, call to the daemon or start of ssh."""
    pod, daemon = ready(ssh=True)
    kills = 0
    for calls in ("fsync", "rename", "connect", "wait4"):
        for nth in range(1, 50):
            strace = ["strace", "-o", "/dev/null", "-f", "-b", "execve", "-e", f"trace={calls}"]
            strace += ["-e", f"inject={calls}:signal=KILL:when={nth}"]
            command = [*strace, str(BIN / "rack_tool"), "password", "rotate"]
            done = pod.host.run(
                *command, env=daemon.environment(), stdin=subprocess.DEVNULL, check=False
            )
            parts = {part["mac"]: part for part in on_file(daemon).get("parts", [])}
            for mac, password in on_machines(pod).items():
                assert password in (
                    parts[mac].values() if mac in parts else (PASSWORD, GATEWAY_PASSWORD)
                )
            if done.returncode == 0:
                break
            assert done.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL), done.stderr
            kills += 1
        assert done.returncode == 0
    assert kills >= 12
    assert_rotated(pod, daemon)
    assert pod.machines[1].web.failed_logins == 0


@pytest.mark.parametrize("part", ["bmc", "gateway"])
def test_killed_just_as_a_part_takes_its_password_the_tools_still_log_in(ready, part):
    pod, daemon = ready(ssh=True)
    machine = pod.machines[1]
    set_password = machine.sshd[part].set_password
    tools = []

    def set_and_kill(password):
        set_password(password)
        until(lambda: tools)[0].stop(signal.SIGKILL)

    machine.sshd[part].set_password = set_and_kill
    machine.web.on_new_password = machine.sshd["bmc"].set_password
    device = "bmc" if part == "bmc" else "gw"
    command = ["rack_tool", "password", "rotate", "-d", device]
    tools.append(pod.host.start(command, pod.folder / "rotate.log", env=daemon.environment()))
    assert until(tools[0].popen.poll) == -signal.SIGKILL
    [entry] = on_file(daemon)["parts"]
    assert entry["new_password"] == on_machines(pod)[entry["mac"]]
    daemon.rack_tool("run-command", "-d", device, "-c", "true")
    daemon.rack_tool("password", "rotate")
    assert_rotated(pod, daemon)
    assert on_machines(pod)[entry["mac"]] == entry["new_password"]
    assert machine.web.failed_logins == 0


def test_it_gets_past_bmcs_that_want_their_first_password_changed(cabled):
    pod, daemon = cabled(2)
    for machine in pod.machines.values():
        machine.web.must_change_password = True
    daemon.start()
    pod.boot()
    until(lambda: str(daemon.status()["warnings"]).count("password-change-required") == 2)
    assert "password rotate" in daemon.warnings()["password-change-required"]["fix"]
    assert "2 of 2" in daemon.rack_tool("password", "rotate", "-d", "bmc").stdout
    until(
        lambda: (
            [daemon.unit(n)["serial"] for n in (1, 2)] == [m.serial for m in pod.machines.values()]
        )
    )
    assert [machine.web.failed_logins for machine in pod.machines.values()] == [0, 0]


def test_the_server_before_bmcweb_takes_a_new_password(cabled):
    pod, daemon = cabled()
    web = pod.machines[1].web
    web.intercept = OlderServer(web, 404)
    daemon.start()
    pod.boot()
    daemon.wait_ready()
    daemon.rack_tool("password", "rotate", "-d", "bmc")
    assert on_file(daemon)["parts"][0]["password"] == web.password != PASSWORD


def test_a_part_that_refuses_or_is_away_keeps_its_password_and_the_rest_go_on(ready):
    pod, daemon = ready(2, ssh=True)
    web = pod.machines[1].web
    web.intercept = lambda request: Response(400, {}) if request.method == "PATCH" else None
    pod.machines[2].power_off()
    until(lambda: daemon.unit(2)["gateway"]["state"] != "up")
    done = daemon.rack_tool("password", "rotate", check=False)
    assert done.returncode == 1
    assert "2 of 4" in done.stdout
    assert "unit 1's BMC" in done.stderr
    assert "unit 2's gateway does not answer" in done.stderr
    daemon.ask("ReadBmcs")
    assert (web.password, web.failed_logins, daemon.details(1)["login"]) == (PASSWORD, 0, "ok")


def test_bad_settings_stop_it_before_anything_changes(ready):
    _, daemon = ready()
    daemon.configure(subent=1)
    assert "subent" in daemon.rack_tool("password", "rotate", check=False).stderr
    assert on_file(daemon) == LOGINS
