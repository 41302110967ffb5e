import json
import os
import re
import shlex
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest

from installed import needs_root
from lab.paths import BIN
from lab.product import is_real_root
from lab.waiting import until

ROOT = Path(__file__).parents[2]
API = "io.gcipu.Network"


class Varlink:
    def __init__(self, daemon):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        self.socket.connect(str(daemon.socket))
        self.pending = b""

    def receive(self):
        while b"\0" not in self.pending:
            chunk = self.socket.recv(65536)
            assert chunk
            self.pending += chunk
        message, self.pending = self.pending.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        self.socket.sendall(
            json.dumps({"method": method, "parameters": parameters}).encode() + b"\0"
        )
        return self.receive()


@pytest.fixture
def daemon(cabled):
    _, daemon = cabled()
    daemon.start()
    return daemon


def gcctl(*words):
    command = [BIN / "gcctl", *words, "--socket", "/run/nothing"]
    return subprocess.run(command, capture_output=True, text=True)


def verbs(*path):
    text = gcctl(*path, "--help").stdout
    listed = re.findall(r"^  (\S+)", text.partition("Subcommands:")[2].split("\n\n")[0], re.M)
    yield path, text
    for verb in listed:
        yield from verbs(*path, verb)


def test_every_verb_has_help_with_an_example_that_parses():
    found = dict(verbs())
    assert ("unit", "assign") in found
    for text in found.values():
        assert max(map(len, text.splitlines())) <= 80, text
        example = shlex.split(text.partition("Example:")[2])[1:]
        if example[0] != "doctor":
            # These two need no daemon, and this host has no notifier.
            assert gcctl(*example).returncode == {"version": 0, "notify": 1}.get(example[0], 3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give one of: status"),
        (["stauts"], 'the nearest is "status"'),
        (["forward"], "give one of: enable, disable, list"),
        (["status", "--frob"], "--frob"),
        (["status", "leases"], "leases"),
        (["wait", "--timeout", "soon"], "a number of seconds"),
        (["unit", "replace", "one"], "a unit's number"),
        (["unit", "show"], "UNIT is required"),
    ],
)
def test_bad_usage_gives_the_cause_a_fix_and_status_2(words, message):
    done = gcctl(*words)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Fix: " in done.stderr


def test_replies_have_the_types_that_introspection_declares(ready):
    pod, daemon = ready(allow_port_forwarding=True)
    pod.host.sysctl("ip_forward", 1)
    daemon.wait_for_warning("pod-exposed")
    varlink = Varlink(daemon)
    assert API in varlink.call("org.varlink.service.GetInfo")["parameters"]["interfaces"]
    described = varlink.call("org.varlink.service.GetInterfaceDescription", interface=API)
    pattern = r"(?:type (\w+) |method (\w+)\([^)]*\) -> )\(([^)]*)\)"
    shapes = {
        record or method: dict(re.findall(r"(\w+): ([^,\s]+)", fields))
        for record, method, fields in re.findall(pattern, described["parameters"]["description"])
    }

    def check(value, kind):
        if kind.startswith("?"):
            return value is None or check(value, kind[1:])
        if kind.startswith("[]"):
            return all(check(item, kind[2:]) for item in value)
        if kind not in shapes:
            return type(value) is {"string": str, "int": int, "bool": bool, "float": float}[kind]
        assert set(value) <= set(shapes[kind])
        return all(check(value.get(name), field) for name, field in shapes[kind].items())

    calls = {"GetUnit": {"unit": "1"}, "SetForwarding": {"enabled": True}, "Trust": {"target": "1"}}
    calls |= {name: {} for name in ("GetStatus", "GetVersion", "ListLeases", "Reload")}
    for method, parameters in calls.items():
        assert check(varlink.call(f"{API}.{method}", **parameters)["parameters"], method), method


def test_bad_calls_get_named_errors_on_a_connection_that_goes_on(daemon):
    varlink = Varlink(daemon)
    for method, parameters, error in [
        (f"{API}.Nothing", {}, "MethodNotFound"),
        ("other.Thing", {}, "InterfaceNotFound"),
        ("", {}, "InterfaceNotFound"),
        (f"{API}.SetForwarding", {}, "InvalidParameter"),
        (f"{API}.SetForwarding", {"enabled": "yes"}, "InvalidParameter"),
        (f"{API}.ReplaceUnit", {"unit": 2**63}, "InvalidParameter"),
        (f"{API}.GetStatus", {"extra": 1}, "InvalidParameter"),
        (f"{API}.Watch", {}, "ExpectedMore"),
        (f"{API}.GetUnit", {"unit": "9"}, "NotFound"),
        (f"{API}.ForgetLease", {"mac": "\x1b"}, "InvalidArgument"),
    ]:
        assert varlink.call(method, **parameters)["error"].endswith(f".{error}")


@pytest.mark.parametrize(
    "sent", [b"{\0", b"[" * 5000 + b"\0", b"\xff\0", b"7\0", b"x" * ((2 << 20) + 1)], ids=len
)
def test_a_malformed_request_is_refused(daemon, sent):
    varlink = Varlink(daemon)
    varlink.socket.sendall(sent)
    assert varlink.receive()["error"] == f"{API}.InvalidArgument"
    assert daemon.answers()


def test_pipelined_calls_are_answered_in_order_after_a_half_close(daemon):
    varlink = Varlink(daemon)
    calls = [{"method": f"{API}.{name}"} for name in ("Discover", "GetStatus", "GetVersion")]
    calls[1]["oneway"] = True
    varlink.socket.sendall(b"".join(json.dumps(call).encode() + b"\0" for call in calls))
    varlink.socket.shutdown(socket.SHUT_WR)
    assert [list(varlink.receive()["parameters"]) for _ in range(2)] == [["message"], ["version"]]


def test_connections_are_capped_and_freed(daemon):
    def admitted():
        # The daemon may not have seen the end of an earlier connection yet.
        with suppress(ConnectionError):
            varlink = Varlink(daemon)
            return "error" not in varlink.call(f"{API}.GetVersion") and varlink

    held = [until(admitted) for _ in range(64)]
    assert "too many connections" in daemon.gcctl("status", check=False).stderr
    for varlink in held:
        varlink.socket.close()
    until(daemon.answers)


def test_watch_streams_a_change_with_its_user(daemon):
    command = ["gcctl", "watch", "--json"]
    watch = daemon.pod.host.start(command, daemon.pod.folder / "watch", env=daemon.environment())
    until(watch.output)
    daemon.gcctl("forward", "enable")
    until(lambda: '"forwarding"' in watch.output())
    events = {event["event"]: event for event in map(json.loads, watch.output().splitlines())}
    assert events["forwarding"]["user"] == "root"
    daemon.stop()
    assert watch.popen.wait(30) == 3


@pytest.mark.skipif(not is_real_root(), reason="becoming another user needs root")
def test_anyone_may_read_and_only_the_group_may_change(cabled):
    pod, daemon = cabled()
    (pod.folder / "group").write_text("root:x:0:\ngc-ipu:x:4242:\n")
    with_group = f'mount --bind {pod.folder}/group /etc/group && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", with_group, "sh", *daemon.command()]
    daemon.process = pod.host.start(command, daemon.log_file)
    until(daemon.answers)
    tool = pod.folder / "gcctl"
    tool.write_bytes((BIN / "gcctl").read_bytes())
    tool.chmod(0o755)

    def status_of(groups, *words):
        command = [tool, "--socket", daemon.socket, *words]
        return subprocess.run(command, user=4000, group=4000, extra_groups=groups).returncode

    assert status_of([], "status") == 0
    assert status_of([], "forward", "enable") == 4
    assert not daemon.status()["forwarding"]["enabled"]
    assert status_of([4242], "forward", "enable") == 0
    assert "asked by uid 4000" in daemon.log()


def test_a_second_daemon_is_refused(daemon):
    second = daemon.pod.host.run(*daemon.command(), check=False)
    assert (second.returncode, daemon.answers()) == (1, True)
    assert "another gc-ipu-networkd" in second.stderr


def test_check_prints_the_plan_and_touches_nothing(cabled):
    pod, daemon = cabled(2)
    assert "10.44.44.161/27" in pod.host.run(*daemon.command(), "--check").stdout
    daemon.configure(subent="10.0.0.0/24")
    assert pod.host.run(*daemon.command(), "--check", check=False).returncode == 1
    assert pod.host.run(*daemon.command(), check=False).returncode == 78
    assert pod.host.prefixes("eno1") == []
    assert not daemon.state_dir.exists()


def test_a_config_json_that_is_not_ours_is_kept(cabled):
    _, daemon = cabled()
    daemon.state_dir.mkdir()
    (daemon.state_dir / "config.json").write_text('{"count": 4}')
    for _ in range(2):
        daemon.restart()
        until(lambda: (daemon.state_dir / "config.json.original").exists())
    daemon.stop()
    [kept] = daemon.state_dir.glob("config.json.*")
    assert kept.read_text() == '{"count": 4}'


def test_the_example_and_the_schema_agree_with_the_daemon(cabled):
    pod, daemon = cabled()
    schema = json.loads((ROOT / "conf/settings.schema.json").read_text())
    example = ROOT / "conf/settings.json"
    jsonschema.validate(json.loads(example.read_text()), schema)
    daemon.settings_file.write_text(example.read_text())
    pod.host.run(*daemon.command(), "--check")

    daemon.configure(unknown=1)
    error = pod.host.run(*daemon.command(), "--check", check=False).stderr
    keys = error.partition("the keys here are ")[2].strip().split(", ")
    assert set(keys) == set(schema["properties"])
    manual = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in keys if f"`{key}`" not in manual] == []


def test_the_manual_lists_every_drop_reason(daemon):
    manual = (ROOT / "docs/dhcp.md").read_text()
    assert [c for c in daemon.json("leases")["dropped"] if f"`{c['name']}`" not in manual] == []


def test_the_manual_names_only_tests_that_exist():
    faults = (ROOT / "docs/reliability.md").read_text().split("| Elsewhere |")[1]
    names = [n for row in faults.splitlines()[2:] for n in re.findall("`(.*?)`", row.split("|")[3])]
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*/*test*.[cp]*"))
    assert len(names) > 30
    assert [n for n in names if f"def test_{n}" not in tests and f'"{n}"' not in tests] == []


@needs_root
def test_a_look_up_of_a_user_that_hangs_stalls_no_one_else(cabled):
    pod, daemon = cabled()
    passwd = pod.folder / "passwd"
    os.mkfifo(passwd)
    bind = f'mount --bind {passwd} /etc/passwd; exec "$@"'
    daemon.wrapper = ["unshare", "--mount", "sh", "-ec", bind, "sh"]
    daemon.start()
    with socket.socket(socket.AF_UNIX) as guest:
        os.seteuid(1234)
        try:
            guest.connect(str(daemon.socket))
        finally:
            os.seteuid(0)
        guest.sendall(b'{"method": "io.gcipu.Network.Discover"}\0')
        try:
            pod.boot()
            until(lambda: pod.machines[1].bmc.address)
            daemon.gcctl("forward", "enable")
        finally:
            # Opening a FIFO waits for its other end, as a look-up waits for a stalled server.
            os.close(os.open(passwd, os.O_WRONLY))
        assert b"error" in guest.recv(4096)
