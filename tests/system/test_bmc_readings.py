"""Every sensor and every log of a BMC is read, wherever it is and whatever ails the others."""

import threading

import pytest

from lab.bmc import ROOT
from lab.bmc_health import LOG_SERVICES, OLDER, Sensor, link
from lab.services import Response
from lab.waiting import until

CHASSIS = f"{ROOT}/Chassis/chassis"
EVENTS = f"{LOG_SERVICES}/EventLog/Entries"
OLDER_LOG = f"{OLDER}/logging/enumerate"


def read_until(daemon, condition):
    def look():
        daemon.ask("ReadBmcs")
        return condition()

    until(look, 120)


def values(daemon):
    return {one["name"]: one["value"] for one in daemon.ask("ListSensors")["sensors"]}


def copies(daemon, text):
    return daemon.gcctl("history").stdout.count(text)


def entry(number, message):
    return {"Id": str(number), "Created": "2024-01-01T00:00:00Z", "Message": message}


def add_logs(bmc, **logs):
    services = [f"{LOG_SERVICES}/{name}" for name in logs]
    bmc.pages[LOG_SERVICES] = {"Members": [link(f"{path}/") for path in services]}
    for path, page in zip(services, logs.values(), strict=True):
        bmc.pages |= {path: {"Entries": link(f"{path}/Entries")}, f"{path}/Entries": page}


def test_sensors_are_found_on_every_page_and_the_faulty_are_kept_past_the_limit(ready):
    pod, daemon = ready()
    bmc = pod.machines[1].web
    sensors, fans = f"{CHASSIS}/Sensors", f"{CHASSIS}/ThermalSubsystem/Fans"
    bmc.pages = {
        CHASSIS: {
            "SerialNumber": bmc.serial,
            "Sensors": link(sensors),
            "ThermalSubsystem": link(f"{CHASSIS}/ThermalSubsystem"),
        },
        sensors: {
            "Members": [link(f"{sensors}/riser_inlet")],
            "Members@odata.nextLink": "Sensors?$skip=1",
        },
        f"{sensors}?$skip=1": {
            "Members": [{"Id": "feed", "Reading": 3, "ReadingUnits": "Amperes"}]
        },
        f"{sensors}/riser_inlet": {"Id": "riser_inlet", "Reading": 31, "ReadingUnits": "Cel"},
        f"{CHASSIS}/ThermalSubsystem": {"Fans": link(fans)},
        fans: {"Members": [link(f"{fans}/rear")]},
        f"{fans}/rear": {"Id": "rear", "SpeedPercent": {"SpeedRPM": 7000}},
    }
    bmc.health.sensors["only_older"] = Sensor("temperature", 44)
    expected = {"riser_inlet": 31, "feed": 3, "rear": 7000, "only_older": 44}
    read_until(daemon, lambda: expected.items() <= values(daemon).items())

    bmc.intercept = lambda r: Response(500) if r.path.endswith("riser_inlet") else None
    read_until(daemon, lambda: "sensors-unreadable" in daemon.warnings())
    assert "riser_inlet" in daemon.warnings()["sensors-unreadable"]["message"]
    assert values(daemon)["rear"] == 7000

    bmc.intercept, bmc.pages = lambda _: None, {}
    bmc.health.sensors |= {f"dimm{n}": Sensor("temperature", 40) for n in range(300)}
    bmc.health.sensors["last"] = Sensor("temperature", 120, critical=(None, 99))
    read_until(daemon, lambda: "last is at 120 C" in str(daemon.warnings()))
    read_until(daemon, lambda: "256 sensors" in str(daemon.warnings()))


def test_every_log_is_copied_once_beside_one_that_fails(ready):
    pod, daemon = ready()
    bmc = pod.machines[1].web
    bmc.health.record("in both APIs")
    read_until(daemon, lambda: copies(daemon, "in both APIs"))

    padded = {"Resolution": "x" * 1000}
    older = {f"{OLDER}/logging/entry/{n}/callout": padded for n in range(1200)}
    bmc.pages[OLDER_LOG] = {"data": older | {"last": {"Id": 9, "Message": "in the older API"}}}
    add_logs(
        bmc,
        Broken={"Members": [entry(1, "in the broken log")]},
        EventLog={"Members": [], "Members@odata.nextLink": "?$skip=0"},
        Faults={"Members": [link(f"{LOG_SERVICES}/Faults/Entries/1")]},
        Journal={"Members": [entry(1, "in the journal")]},
    )
    bmc.pages[f"{EVENTS}?$skip=0"] = {"Members": [entry(2, "on a second page")]}
    bmc.pages[f"{LOG_SERVICES}/Faults/Entries/1"] = entry(1, "behind a link")
    found = ["in both APIs", "in the older API", "on a second page", "behind a link"]
    for broken, awaited in (("Broken", found), ("Faults", [*found, "in the broken log"])):
        bmc.intercept = lambda r, name=broken: Response(500) if f"{name}/E" in r.path else None
        read_until(daemon, lambda texts=awaited: all(copies(daemon, text) for text in texts))
    for _ in range(3):
        daemon.ask("ReadBmcs")
    bmc.intercept = lambda _: None
    bmc.pages[f"{EVENTS}?$skip=0"]["Members"].append(entry(3, "the last"))
    read_until(daemon, lambda: copies(daemon, "the last"))
    assert [copies(daemon, text) for text in [*found, "in the journal"]] == [1, 1, 1, 1, 0]


@pytest.mark.slow
def test_a_log_that_takes_longer_than_any_other_page_may_is_copied(cabled):
    pod, daemon = cabled()
    bmc, ended = pod.machines[1].web, threading.Event()
    add_logs(bmc, EventLog={"Members": [entry(1, "worth the wait")]})

    def answer_slowly(request):
        if request.path == EVENTS:
            ended.wait(12)

    bmc.intercept = answer_slowly
    daemon.start()
    pod.boot()
    until(lambda: "worth the wait" in daemon.log() and values(daemon), 120)
    ended.set()
