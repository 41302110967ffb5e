"""The tour of a pod in which a machine fails."""

import json
from contextlib import suppress
from typing import Any

from compatibility.samples import Samples
from compatibility.tour import METRICS, Tour, touring
from lab.racks import SwitchedPod
from lab.waiting import until


def sick_pod(samples: Samples) -> None:
    """One machine carries a job, while the other fails and is repaired."""
    with touring(samples, 2, SwitchedPod, metrics_listen=METRICS) as tour:
        pod, daemon = tour.pod, tour.daemon
        daemon.configure(units=pod.labels())
        daemon.start()
        samples.add_json("an RNIC that has not come", daemon.unit(1)["rnic"])
        pod.boot()
        daemon.wait_ready()
        daemon.wait_for_sensors()
        _store_a_change_in_the_journal(tour)
        _survey_the_first_machine(tour)
        _account_for_a_job(tour)
        tour.call("HoldUnits", holder="tool", units=[1], task="power cycle unit 1")
        tour.call("GetImpact", units=[1])
        tour.gcctl("power off", 1, "--dry-run")
        tour.call("Locate", target="1", on=True)
        until(lambda: daemon.unit(1)["locator_lit"])
        tour.call("GetStatus")
        daemon.ask("HoldUnits", holder="tool", units=[], task="end")

        pod.machines[2].unplug()
        parts = ("bmc", "gateway", "rnic")
        until(lambda: {daemon.unit(2)[part]["state"] for part in parts} == {"down"})
        tour.call("RecordPassedOver", unit=2)
        tour.look()
        tour.gcctl("check")
        samples.add("metrics.prom", tour.get("/metrics"))
        _store_what_a_notifier_has_yet_to_take(tour)
        _begin_a_repair(tour)
        daemon.ask("HoldUnits", holder="tool", units=[1], task="upgrade unit 1")
        tour.call("LockUnits", task="upgrade", units=[1])
        samples.add_json("a lock on one unit", daemon.status()["maintenance"])
        daemon.stop()
        samples.store("sick-state.json", (daemon.state_dir / "state.json").read_text())


def _store_a_change_in_the_journal(tour: Tour) -> None:
    """The daemon may fold the journal at any moment, so it may take several tries."""
    daemon = tour.daemon
    files = [daemon.state_dir / name for name in ("state.json", "state.journal")]

    def disable_and_read() -> list[str]:
        daemon.ask("DisableUnit", unit=2, reason="RMA 4471")
        texts = []
        with suppress(FileNotFoundError):
            texts = [path.read_text() for path in files]
        daemon.ask("SetUnitEnabled", unit=2, enabled=True)
        return texts if texts and "RMA" not in texts[0] and "RMA" in texts[1] else []

    state, journal = until(disable_and_read)
    tour.samples.store("changed-state.json", state)
    tour.samples.store("changes.journal", journal)


def _survey_the_first_machine(tour: Tour) -> None:
    machine = tour.pod.machines[1]
    machine.web.health.sensors["fan4"].value = 0
    machine.web.health.sensors["inlet"].value = 6553.5

    def read(mac: str) -> Any:
        tour.call("BeginSurvey", mac=mac)
        return until(lambda: tour.daemon.ask("EndSurvey", mac=mac)["survey"])

    for part in (machine.bmc, machine.gateway):
        until(lambda mac=part.mac: read(mac)["dhcp"])
        survey = read(part.mac)
        survey |= {"exchanges": survey["exchanges"][:1]}
        tour.samples.add_json("varlink EndSurvey", {"parameters": {"survey": survey}})
    machine.web.health.sensors["fan4"].value = 9000
    machine.web.health.sensors["inlet"].value = 25
    tour.daemon.ask("ReadBmcs")
    tour.wait_until_calm()


def _account_for_a_job(tour: Tour) -> None:
    daemon = tour.daemon
    daemon.ask("SetVipuUnits", units=[1, 2])
    agent = {"cluster": "c", "version": "1.18.1", "software": "2.6.0"}
    checks = [
        {"unit": 1, "agent": agent, "is_trial": True},
        {"unit": 2, "agent": agent, "is_trial": False, "fault": "its agent is down"},
    ]
    tour.samples.add_json("RecordAgents parameters", checks)
    tour.call("RecordAgents", controller_version="1.18.1", checks=checks)
    daemon.ask("RecordAgents", controller_version="1.18.1", checks=[checks[0] | {"unit": 2}])
    job = {"name": "job", "size": 4, "state": "active", "cluster": "c", "made_by": "alice"}
    job |= {"ipus": [4], "ipu_masks": [15]}
    daemon.ask(
        "RecordPartitions", partitions=[job | {"units": [n], "name": f"job{n}"} for n in (1, 2)]
    )
    ipu = {"unit": 1, "index": 0, "state": "ok", "partition": "job1", "user": "alice"}
    ipu |= {"utilisation": 99.5, "temperature": 40.5, "corrected_errors": 2}
    tour.call("RecordIpus", ipus=[ipu, {"index": 0, "state": "error", "error": "parity"}])
    tour.call("ListIpus")
    tour.gcctl("ipus")
    tour.call("RecordIpus", ipus=[{"index": 0, "state": "ok"}])
    for _ in range(5):
        tour.call("RecordJobFault", unit=1, text="link lost")
    until(lambda: daemon.ask("GetReport")["users"])
    tour.call("GetReport")
    tour.call("GetEnergy", partition="job1")
    tour.call("GetSensorTrend", unit="1", sensor="fan0")
    tour.gcctl("report")
    tour.gcctl("export inventory")
    events = daemon.ask("GetHistory", unit="1")["events"]
    tour.samples.add_json("repeated event", [one for one in events if one["code"] == "job-fault"])


def _store_what_a_notifier_has_yet_to_take(tour: Tour) -> None:
    folder, kept = tour.pod.folder / "notify.d", tour.pod.folder / "notified"
    for path in (folder, kept):
        path.mkdir()
    (folder / "pager").write_text("#!/bin/sh\nexit 1\n")
    (folder / "pager").chmod(0o755)
    command = ["gcctl", "notify", "--folder", str(folder), "--state-dir", str(kept)]
    service = tour.pod.host.start(command, kept / "log", env=tour.daemon.environment())
    until((kept / "state.json").exists)
    service.stop()
    tour.samples.store("notify-state.json", (kept / "state.json").read_text())


def _begin_a_repair(tour: Tour) -> None:
    pod, daemon = tour.pod, tour.daemon
    settings = json.loads(daemon.settings_file.read_text()) | {"rdma_mtu": 4200}
    tour.call("PreviewReload", settings=json.dumps(settings))
    tour.call("BeginRepair", unit=2)
    tour.call("GetStatus")
    pod.replace(2).plug_in()
    until(lambda: any(one["role"] for one in daemon.status()["unassigned"]))
    tour.call("BeginRepair", unit=1)
    tour.samples.add_json("repairs", daemon.status()["repairs"])
    with pod.host.socket() as rival:
        rival.bind(("", 7800))
        rival.listen()
        daemon.ask("SetForwarding", enabled=True)
        ports = until(lambda: [p for p in daemon.status()["forwarding"]["ports"] if p["failure"]])
        tour.samples.add_json("a port that is taken", ports)
