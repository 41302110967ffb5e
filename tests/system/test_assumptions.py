"""`gcctl doctor --assumptions`, its report, and `./dev replay`."""

import base64
import gzip
import html
import json
import random
import re
import subprocess
import sys
import urllib.parse
from pathlib import Path

import pytest

from broken_assumptions import INBORN, LATER, OTHERS, Rig, broken
from lab.bmc import PASSWORD, ROOT
from lab.product import Daemon
from lab.racks import SwitchedPod
from lab.recording import MOST_BYTES
from lab.replay import NOT_REPLAYED
from lab.services import Response, http
from lab.sshd import PROGRAM_PORT, stand_ins
from lab.vipu import GATEWAY_PASSWORD
from lab.waiting import until

PAGE = (Path(__file__).parents[2] / "docs/hardware.md").read_text()
ROWS = {
    cells[0]: cells
    for line in PAGE[PAGE.index("## The pod") :].splitlines()
    if len(cells := [cell.strip() for cell in line.split("|")[1:-1]]) == 5
    and cells[0] not in ("Id", "---")
}
SURVEYED = {name for name, cells in ROWS.items() if cells[3] == "survey"}
SAME = "The replay has the results that were recorded."


def replay(path):
    return subprocess.run(
        [sys.executable, "-m", "lab.replay", path], capture_output=True, text=True, timeout=240
    )


def failures_in(replayed):
    return set(re.findall(r"^fails (\S+):", replayed.stdout, re.M))


def check_named_and_replayed(rig, flaws):
    until(lambda: rig.failures() == flaws)
    report = rig.pod.folder / "pod.json"
    until(lambda: report.unlink(missing_ok=True) or rig.failures("--report", report) == flaws)
    rig.daemon.stop()
    if replayable := {name for name in flaws if not NOT_REPLAYED.fullmatch(name)}:
        done = replay(report)
        assert (done.returncode, failures_in(done), SAME in done.stdout) == (1, replayable, True)


def test_each_row_has_an_id_of_its_own_and_a_way_to_try_it_that_exists():
    assert len(ROWS) == len(re.findall(r"\| (?:documented|seen|inferred)[a-z; ]* \|", PAGE))
    tests = set(re.findall(r"^\| (\w+) \|[^|]+\|[^|]+\|$", PAGE, re.M))
    assert {cells[3] for cells in ROWS.values()} == tests - {"Test"} | {"survey", ""}
    assert INBORN.keys() | LATER.keys() | OTHERS == SURVEYED
    assert [name for name in SURVEYED if not ROWS[name][4]] == []


def test_on_a_sound_pod_all_holds_and_nothing_is_changed(cabled):
    rig = broken(cabled, set())
    asked = []
    rig.web.intercept = lambda request: asked.append(request.method)

    def holding():
        return {name for name, one in rig.survey().items() if one["result"] == "holds"}

    until(lambda: holding() == SURVEYED - OTHERS)
    results = rig.survey("--unit", 2)
    assert list(results) == list(ROWS)
    assert results["bmc-serial"]["saw"] == f"unit 2's BMC: it gives {rig.machine.serial}"
    assert "`gcctl power cycle N`" in results["bmc-reset"]["fix"]
    assert "It stops the machine's jobs" in results["bmc-reset"]["fix"]
    assert (set(asked), rig.web.failed_logins, rig.master.vipu.changes()) == ({"GET"}, 0, [])
    done = rig.doctor()
    assert (done.returncode, "That fail: 0." in done.stdout) == (0, True)
    assert rig.doctor("--unit", 9).returncode != 0

    rig.daemon.set_credentials({})
    rig.daemon.gcctl("reload")
    until(lambda: rig.daemon.details(2)["login"] == "no-password")
    seen = rig.web.passwords_seen
    assert {"bmc-root", "gateway-metrics", "bmc-ntp"} <= holding()
    assert not {"bmc-serial", "gateway-ssh"} & holding() and rig.web.passwords_seen == seen


@pytest.mark.slow
def test_several_flaws_are_named_and_their_report_replays_alike(cabled):
    flaws = {
        "bmc-ntp",
        "bmc-serial",
        "sensor-range",
        "gateway-http",
        "gateway-date",
        "ipuof-port",
        "vipu-clusters",
        "ipu-state",
        "rdma-speed",
    }
    rig = broken(cabled, flaws)
    until(lambda: 'Then: Set "clock"' in rig.doctor().stdout)
    check_named_and_replayed(rig, flaws)


@pytest.mark.heavy
@pytest.mark.parametrize("name", [*INBORN, *LATER])
def test_each_flaw_is_named_alone_and_replays(cabled, name):
    check_named_and_replayed(broken(cabled, {name}), {name})


@pytest.mark.heavy
def test_a_gateway_that_lets_t1_pass_is_named(cabled):
    """BusyBox renews at half of its lease, and its second lease is for a week."""
    pod, daemon = cabled(2)
    pod.machines[1].gateway.client = "dhclient"
    rig = Rig(pod, daemon)
    rig.boot()
    until(lambda: rig.failures() == {"gateway-t1"}, 420)
    assert rig.survey("--unit", 1)["gateway-t1"]["result"] == "holds"


def test_an_observer_tries_the_sites_addresses_and_fails_one_login_at_most(cabled):
    pod, manager = cabled(1, kind=SwitchedPod)
    manager.configure(units=pod.labels())
    observer = Daemon(pod.add_server(), role="observer")
    observer.set_credentials({"bmc": {"password": "mistyped"}})
    observer.start()

    def results():
        found = json.loads(observer.gcctl("doctor", "--assumptions", "--json", check=False).stdout)
        return {one["id"]: one["result"] for one in found["assumptions"]}

    assert results()["site-addresses"] == "fails"
    manager.start()
    pod.boot()
    until(lambda: results()["bmc-root"] == "holds")
    assert (results()["bmc-login"], pod.machines[1].web.failed_logins) == ("untried", 0)
    observer.gcctl("unit", "trust", 1)
    until(lambda: results()["bmc-login"] == "fails")
    until(lambda: results()["site-addresses"] == "holds")
    assert (results()["bmc-login"], pod.machines[1].web.failed_logins) == ("fails", 1)
    assert observer.stop() == 0


def spellings(secret):
    data = secret.encode()
    return [
        secret,
        secret.upper(),
        data.hex(),
        data.hex(":"),
        secret.encode("utf-16-le").hex(),
        html.escape(secret),
        urllib.parse.quote_plus(secret),
        "".join(f"%{byte:02X}" for byte in data),
        "".join(f"\\u{byte:04x}" for byte in data),
        "".join(f"&#{byte};" for byte in data),
        *(base64.b64encode(user + data).decode() for user in (b"", b"root:", b"itadmin:", b"x")),
        base64.urlsafe_b64encode(data).decode(),
        base64.b32encode(data).decode(),
        base64.b64encode(base64.b64encode(data)).decode(),
        base64.b64encode(gzip.compress(data, mtime=0)).decode(),
    ]


@pytest.mark.slow
def test_a_report_has_no_secret_and_no_name_that_was_planted(cabled):
    rig = Rig(*cabled(2))
    rng = random.Random(1)
    key = base64.b64encode(rng.randbytes(96)).decode()
    named = {"Password": "tea for two", "SnmpCommunity": "publicly", "ApiKey": "opensesame"}
    people = {"HostName": "eddystone.example.org", "UserName": "wilhelmina"}
    loose = [*spellings(PASSWORD), *spellings(GATEWAY_PASSWORD), rng.randbytes(16).hex(), key[:40]]
    pem = f"-----BEGIN PRIVATE KEY-----\n{key[:64]}\n{key[64:]}\n-----END PRIVATE KEY-----"
    text = "\n".join([*loose, pem, *(f"{k}={v}" for k, v in (named | people).items()), ""])
    text += "relay smtp://postie:letterbox@10.1.1.1/\n"
    tokens = set()

    def plant(request):
        reply = rig.web(request)
        tokens.update(rig.web.sessions)
        if isinstance(reply.body, dict):
            echoes = [form for token in tokens for form in spellings(token)]
            reply.body = reply.body | {
                "Oem2": named | people | {"Notes": [*loose, *echoes, pem, text], PASSWORD: 1}
            }
        return reply

    def plant_in_output(words):
        status, output = rig.master.vipu(words)
        return status, output + text if words[0].startswith("vipu") else output

    rig.web.allows_basic = False
    rig.machine.bmc.flags = [
        "-xhostname:skerryvore",
        f"-V{PASSWORD}",
        f"-x77:{PASSWORD.encode().hex()}",
    ]
    rig.health.record(f"wilhelmina logged in to eddystone with {PASSWORD}")
    rig.boot()
    rig.daemon.wait_ready()
    rig.machine.serve(443, http(plant, rig.web.tls_context))
    metrics = f'up{{board="{rig.machine.board_serial}"}} 1\n{text}'
    rig.machine.serve(2112, http(lambda _: Response(200, metrics)))
    rig.master.serve(PROGRAM_PORT, stand_ins(plant_in_output))
    path = rig.pod.folder / "pod.json"
    done = rig.doctor("--report", path)
    assert "from unit 2's BMC: its last DHCP request" in done.stdout
    assert path.stat().st_mode & 0o077 == 0 and "exists" in rig.doctor("--report", path).stderr

    report = json.loads(path.read_text())
    bmc, gateway = (
        next(p for p in report["parts"] if (p["unit"], p["role"]) == (2, role))
        for role in ("bmc", "gateway")
    )
    pages = {one["path"]: one["body"] for one in bmc["read"]["exchanges"]}
    assert tokens and "Oem2" in pages[f"{ROOT}/Chassis/chassis"]
    serial = json.loads(pages[f"{ROOT}/Chassis/chassis"])["SerialNumber"]
    assert f'board="{serial[-4:]}.0002.8204721"' in gateway["read"]["exchanges"][0]["body"]

    machines = rig.pod.machines.values()
    macs = [getattr(m, part).mac for m in machines for part in ("bmc", "gateway", "rnic")]
    private = [
        *loose,
        *named.values(),
        key[64:96],
        "eddystone",
        "wilhelmina",
        "skerryvore",
        b"skerryvore".hex(),
        "job |",
        "letterbox",
        "da-cluster",
    ]
    private += [form for token in tokens for form in spellings(token)]
    private += [*macs, *(mac.replace(":", "") for mac in macs)]
    private += [serial for m in machines for serial in (m.serial, m.board_serial)]
    whole = path.read_text().replace("\\\\", "\\").replace("\\\\", "\\").lower()
    assert [one for one in private if one.lower() in whole] == []


def test_replay_refuses_a_file_that_is_damaged_or_too_large(tmp_path):
    sample = (Path(__file__).parents[1] / "samples/recording-1.json").read_text()
    files = {
        "cut": (sample[: len(sample) // 2], "damaged"),
        "deep": ("[" * 100000, "damaged"),
        "other": ('{"recording": 2}', "is not from"),
        "typed": (sample.replace('"status": 200', '"status": "$(id)"', 1), "damaged at .parts[0]"),
        "large": ("", "over 64 MiB"),
    }
    for name, (text, cause) in files.items():
        with (tmp_path / name).open("w") as file:
            file.write(text)
            if name == "large":
                file.truncate(MOST_BYTES + 1)
        done = replay(tmp_path / name)
        assert (done.returncode, cause in done.stderr) == (2, True), name


def test_the_sample_replays_and_nothing_in_it_is_run(tmp_path):
    recording = json.loads((Path(__file__).parents[1] / "samples/recording-1.json").read_text())
    for part in (*recording["parts"], recording["controller"]):
        for command in part["commands"]:
            command["command"] += f" ; touch {tmp_path}/ran"
            command["err"] += f"$(touch {tmp_path}/ran)"
    (tmp_path / "pod.json").write_text(json.dumps(recording))
    done = replay(tmp_path / "pod.json")
    assert (done.returncode, SAME in done.stdout, (tmp_path / "ran").exists()) == (0, True, False)
