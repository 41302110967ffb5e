"""Nothing that a release printed is lost, and everything that it stored opens whole."""

import json
import re
import shutil
from collections import Counter

import pytest

from compatibility import promises, samples, tours
from installed import boots_systemd
from lab.release import make_release
from lab.waiting import until

each_release = pytest.mark.parametrize("release", samples.RELEASES, ids=lambda path: path.name)
FIRST = samples.RELEASES[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "tour",
    [
        pytest.param(name, marks=boots_systemd if name == "installer" else ())
        for name in tours.TOURS
    ],
)
def test_no_key_type_value_method_or_flag_is_lost(tour):
    present = tours.take(tour).texts
    for release in samples.RELEASES:
        if (release / tour).exists():
            losses = promises.lost(samples.read(release / tour), present)
            assert not losses, "\n".join([f"{release.name} had:", *losses])


@each_release
def test_the_samples_fill_in_every_field_and_call_every_method(release):
    recorded = "".join(path.read_text() for path in release.glob("*/*.json"))
    described = (release / "healthy-pod/io.gcipu.Network.varlink").read_text()
    declared = "\n".join(promises.of_varlink(described))
    fields = set(re.findall(r"^(?:type \w+ has|method \w+ returns) (\w+):", declared, re.M))
    assert len(fields) > 40
    assert fields - set(re.findall(r'"(\w+)": (?!null|\[\])', recorded)) == set()
    answered = {
        path.stem.removeprefix("varlink-")
        for path in release.glob("*/varlink-*.json")
        if any("error" not in reply for reply in json.loads(path.read_text()))
    }
    assert set(re.findall(r"^method (\w+)", declared, re.M)) - answered == set()


@pytest.mark.parametrize(
    ("sample", "old", "new", "loss"),
    [
        ("healthy-pod/gcctl-status.json", '"master"', '"leader"', "master is a key"),
        ("healthy-pod/gcctl-status.json", '"expected": 2', '"expected": "2"', "of type int"),
        ("healthy-pod/gcctl-status.json", '"waiting"', '"starting"', "can be waiting"),
        ("healthy-pod/gcctl-status.json", '"exit_status": 3', '"exit_status": 1', "can be 3"),
        ("healthy-pod/varlink-GetUnit.json", ".NotFound", ".Failed", "NotFound"),
        ("healthy-pod/dbus-GetStatus.json", '"type": "x"', '"type": "i"', "can be x"),
        ("healthy-pod/config.json", '"gw_ip"', '"gateway_ip"', "gw_ip is a key"),
        ("healthy-pod/io.gcipu.Network.varlink", "method Trust", "method Admit", "method Trust"),
        ("healthy-pod/io.gcipu.Network.varlink", "mtu: ?int", "mtu: ?float", "has mtu: ?int"),
        ("healthy-pod/io.gcipu.Network.varlink", "Discover()", "Discover(a: int)", "needs only"),
        ("healthy-pod/io.gcipu.Network1.xml", 'type="x"', 'type="i"', "AssignUnit(in x"),
        ("healthy-pod/io.gcipu.Network1.xml", '"Event"', '"Log"', "signal io.gcipu.Network1.Event"),
        ("healthy-pod/metrics.prom", "gcipu_part_up", "gcipu_up", "gcipu_part_up gauge"),
        ("healthy-pod/metrics.prom", "reason=", "why=", "has the label reason"),
        ("help-pages/gcctl-power-off.txt", "--hard", "--force", "--hard is a flag"),
        ("help-pages/gcctl-wait.txt", "--timeout S", "--timeout  ", "--timeout takes a value"),
        ("help-pages/rack_tool.txt", "  bist", "  self-test", "bist is a command"),
        ("help-pages/rack_tool-ssh.txt", "  DEVICE", "  PART", "argument 2 is DEVICE"),
    ],
)
def test_each_kind_of_loss_is_noticed(sample, old, new, loss):
    text = (FIRST / sample).read_text()
    assert loss in "\n".join(promises.lost({sample: text}, {sample: text.replace(old, new)}))


def values_in(value, path=""):
    """Each value with the keys that lead to it, whatever the order of the lists."""
    if isinstance(value, dict):
        return sum((values_in(item, f"{path}.{key}") for key, item in value.items()), Counter())
    if isinstance(value, list):
        return sum((values_in(item, path) for item in value), Counter())
    return Counter([(path, value)])


@each_release
def test_the_state_opens_whole(cabled, release):
    stored = json.loads((release / "stored/state.json").read_text())
    pod, daemon = cabled(len(stored["units"]))
    pod.host.ip(*(f"link set {card['link']} address {card['mac']}" for card in stored["hardware"]))
    daemon.state_dir.mkdir()
    shutil.copy(release / "stored/state.json", daemon.state_dir)
    shutil.copy(release / "stored/settings.json", daemon.settings_file)
    daemon.start()
    status = daemon.status()
    assert not {"state-damaged", "settings-refused", "change-pending"} & set(daemon.warnings())
    assert status["release"] == stored["release"]
    assert status["maintenance"] == {"units": None} | stored["maintenance"]

    # The file is written anew from what the daemon has read, so what it did not read is missing.
    daemon.gcctl("forward", "disable")
    rewritten = json.loads((daemon.state_dir / "state.json").read_text())
    # The story goes on as the pod changes. A unit test shows that it opens whole.
    del stored["version"]
    stored.pop("story", None)
    assert values_in(stored) - values_in(rewritten) == {(".forwarding", True): 1}


@each_release
def test_a_releases_record_opens_whole(cabled, release):
    pod, daemon = cabled()
    record = release / "stored/gc-ipu-network.json"
    shutil.copy(record, make_release(pod.folder / "IPU-M_releases", "2.6.0"))
    [listed] = json.loads(daemon.rack_tool("release", "list", "--json").stdout)
    assert listed["upgrades_from"] == json.loads(record.read_text())["upgrades_from"] != []


@pytest.mark.parametrize("history", sorted(samples.FOLDER.glob("*/stored/history.jsonl")))
def test_a_history_opens_whole(cabled, history):
    _, daemon = cabled()
    daemon.state_dir.mkdir()
    shutil.copy(history, daemon.state_dir)
    daemon.start()
    stored = [json.loads(line)["message"] for line in history.read_text().splitlines()]
    shown = [event["message"] for event in daemon.ask("GetHistory")["events"]]
    assert shown[: len(stored)] == stored != []


@pytest.mark.parametrize("state", sorted(samples.FOLDER.glob("*/stored/notify-state.json")))
def test_a_notifier_gets_what_an_earlier_release_kept_for_it(cabled, state):
    pod, daemon = cabled()
    daemon.start()
    stored = json.loads(state.read_text())
    # A history that is shorter than the state remembers is taken for another host's.
    until(lambda: daemon.ask("Discover") and daemon.ask("GetHistory")["latest"] >= stored["after"])
    folder, taken = pod.folder / "notify.d", pod.folder / "taken"
    folder.mkdir()
    (folder / "pager").write_text(f"#!/bin/sh\ncat >{taken}.new; mv {taken}.new {taken}\n")
    (folder / "pager").chmod(0o755)
    shutil.copy(state, folder / "state.json")
    command = ["gcctl", "notify", "--folder", str(folder), "--state-dir", str(folder)]
    pod.host.start(command, pod.folder / "notify.log", env=daemon.environment())
    until(taken.exists)
    began = {one["message"] for one in json.loads(taken.read_text())["began"]}
    assert began >= {one["message"] for one in dict(stored["waiting"])["pager"]} != set()
