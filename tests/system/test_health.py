"""Sensors, the history and the verdict."""

import json
import signal
import threading

import pytest

from lab.older_server import OlderServer
from lab.prometheus import ROOT, get, start_prometheus
from lab.services import Response
from lab.waiting import until

LISTEN = "127.0.0.1:9744"


def readings(daemon, unit=1):
    all_of_them = daemon.ask("ListSensors")["sensors"]
    return {one["name"]: (one["value"], one["state"]) for one in all_of_them if one["unit"] == unit}


def told(daemon, *words):
    return daemon.json("history", *words)["events"]


def read_now(daemon):
    """In place of waiting for the next reading."""
    daemon.ask("ReadBmcs")


@pytest.mark.parametrize("shape", ["thermal", "sensors", "expanded sensors", "", "older server"])
def test_each_kind_of_bmc_gives_the_same_readings_and_log_and_keeps_no_session(cabled, shape):
    pod, daemon = cabled()
    web = pod.machines[1].web
    web.allows_basic = False
    if shape == "older server":
        web.intercept = OlderServer(web, 404)
    else:
        web.health.shape = shape
    web.health.set_hot(True)
    web.health.record("the lid was opened")
    daemon.start()
    pod.boot()
    assert "ipu1 is at 100 C" in daemon.wait_for_warning("sensor-critical")["message"]
    expected = {name: (sensor.value, "ok") for name, sensor in web.health.sensors.items()}
    assert readings(daemon) == expected | {"ipu1": (100, "critical")}
    assert daemon.ask("ListSensors")["total_power"] == 800
    until(lambda: "the lid was opened" in str(told(daemon, 1)))
    until(lambda: not web.sessions and not getattr(web.intercept, "cookies", None))


def test_sensors_come_worst_first_and_check_gives_nagios_its_statuses(ready):
    pod, daemon = ready(2)

    def check():
        done = daemon.gcctl("check", check=False)
        assert len(done.stdout.splitlines()) == 1
        return done.returncode, done.stdout.strip()

    until(lambda: readings(daemon, 1) and readings(daemon, 2))
    assert check() == (0, "OK: 2 of 2 machines ready")
    pod.machines[2].web.health.set_supply(False)
    read_now(daemon)
    daemon.wait_for_warning("power-supply-failed")
    lines = daemon.gcctl("sensors").stdout.splitlines()
    assert lines[1].split() == ["2", "ps1_input_power", "power", "0", "W", "critical"]
    assert lines[-1] == "The pod draws 1600 W, measured on 2 machines."
    assert {sensor["unit"] for sensor in daemon.json("sensors", 1)["sensors"]} == {1}
    assert "ps1_input_power" in daemon.gcctl("unit", "show", 2).stdout
    assert daemon.status()["state"] == "ready"
    assert check() == (1, "WARNING: unit 2's power supply ps1 is at 0 W, while another works")

    daemon.gcctl("unit", "disable", 1, "--reason", "RMA 4471")
    assert "Unit 1 is disabled: RMA 4471" in daemon.gcctl("status").stdout
    assert check()[0] == 2
    daemon.stop()
    assert check()[0] == 3
    assert json.loads(daemon.gcctl("check", "--json", check=False).stdout)["level"] == "unknown"


def test_a_hold_shows_at_once_in_the_status_and_the_check(ready):
    _, daemon = ready(2)
    impact = daemon.ask("GetImpact", units=[2, 1])["impact"]
    assert impact == {"units": [1, 2], "partitions": [], "stops_controller": True}
    daemon.ask("HoldUnits", holder="test", units=[2], task="repair")
    assert daemon.unit(2)["out_of_service"]["reason"] == "root holds it, to repair"
    assert daemon.ask("CheckPod")["level"] == "warning"
    daemon.ask("HoldUnits", holder="test", units=[], task="")
    assert daemon.status()["state"] == "ready"


def test_a_fan_stops_the_machine_dies_and_after_a_restart_the_history_tells_it(ready):
    pod, daemon = ready(2, ssh=True)
    machine = pod.machines[2]
    until(lambda: readings(daemon, 2))
    daemon.rack_tool("run-command", "--unit", 2, "-d", "gw", "-c", "uptime -s || :")
    machine.web.health.set_fan(False)
    read_now(daemon)
    daemon.wait_for_warning("fan-stopped")
    machine.unplug()
    daemon.wait_for_warning("part-down")
    until(lambda: {"last-readings", "part-down"} <= {event["code"] for event in told(daemon, 2)})
    daemon.restart(signal.SIGKILL)

    events = told(daemon, machine.serial, "--since", "2h")
    by_number = told(daemon, 2, "--since", "yesterday")
    assert [event for event in events if event not in by_number] == []
    story = iter(f"{event['code']}: {event['message']}" for event in events)
    for words in (
        "runs firmware 2.8.0",
        "a command on unit 2's gateway: uptime -s || : (asked by root)",
        "BMC logged: fan2 has crossed",
        "fan2 has stopped",
        "fan2 0 RPM",
        "part-down",
    ):
        assert any(words in line for line in story), (words, events)
    assert "fan2" not in daemon.gcctl("history", 1).stdout
    assert "Nothing is recorded" in daemon.gcctl("history", "--since", "2999-01-01").stdout
    assert daemon.gcctl("history", "--since", "last night", check=False).returncode == 2


def test_a_bmcs_log_is_copied_once_across_restarts_a_clearing_and_a_wrong_clock(ready):
    pod, daemon = ready()
    health = pod.machines[1].web.health

    def copy(message):
        health.record(message)
        until(lambda: read_now(daemon) or message in str(told(daemon)))

    copy("entry one")
    daemon.restart(signal.SIGKILL)
    health.clock_error = -90 * 86400
    copy("entry two")
    health.log.clear()
    daemon.restart()
    copy("entry three")
    history = str(told(daemon))
    for message in ("entry one", "entry two", "entry three"):
        assert (history.count(message), daemon.log().count(message)) == (1, 1)


def test_a_page_of_sensors_that_hangs_does_not_hold_up_a_power_command(ready):
    pod, daemon = ready()
    web = pod.machines[1].web
    is_hanging, may_answer = threading.Event(), threading.Event()

    def hang(request):
        if not request.path.endswith("/Thermal"):
            return None
        is_hanging.set()
        may_answer.wait(60)
        return Response(500)

    until(lambda: readings(daemon))
    web.intercept = hang
    daemon.ask("Discover")
    assert is_hanging.wait(60)
    # A poll that had waited out its time limit would have lost its readings. So would a machine
    # that went off, which is why this one is told to stay on.
    daemon.ask("SetPower", target="1", on=True)
    assert web.power_requests == ["On"]
    assert readings(daemon)["inlet"] == (23.5, "ok")
    may_answer.set()


def test_a_real_prometheus_fires_the_alert_for_a_stopped_fan(ready):
    pod, daemon = ready(metrics_listen=LISTEN)
    job = {"job_name": "gc-ipu-network", "static_configs": [{"targets": [LISTEN]}]}
    server = start_prometheus(pod.host, pod.folder, job, [ROOT / "conf/alerts.yml"])

    def firing():
        status, body = get(pod.host, server, "/api/v1/alerts")
        alerts = json.loads(body)["data"]["alerts"] if status == 200 else []
        return [alert["annotations"]["summary"] for alert in alerts if alert["state"] == "firing"]

    until(lambda: readings(daemon))
    assert (
        'gcipu_sensor_fan_rpm{unit="1",sensor="fan2"} 9120' in get(pod.host, LISTEN, "/metrics")[1]
    )
    pod.machines[1].web.health.set_fan(False)
    read_now(daemon)
    assert until(firing) == ["Unit 1's fan2 has stopped. Reseat or replace it."]
    pod.machines[1].unplug()
    until(lambda: "gcipu_sensor_fan_rpm{" not in get(pod.host, LISTEN, "/metrics")[1])
