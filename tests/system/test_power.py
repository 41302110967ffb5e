"""A power request is carried out while it is wanted and allowed, or not at all."""

import threading
import time

import pytest

from lab.bmc import RESET, ROOT
from lab.services import Response
from lab.waiting import until


def hold_up_the_request(daemon, bmc):
    """Starts a request, and stalls the BMC before it. Returns the tool and what lets it go on."""
    stalled, may_answer = threading.Event(), threading.Event()

    def stall(request):
        if request.path == f"{ROOT}/Systems/system":
            stalled.set()
            may_answer.wait(60)

    bmc.intercept = stall
    command = ["gcctl", "power", "off", "1", "--hard", "--yes"]
    tool = daemon.pod.host.start(command, daemon.pod.folder / "tool", env=daemon.environment())
    assert stalled.wait(30)
    return tool, may_answer.set


def assert_nothing_was_sent(daemon, bmc):
    """A later visit to the BMC shows that the earlier one has ended."""
    bmc.intercept, bmc.firmware = lambda _: None, "later"
    daemon.gcctl("discover")
    until(lambda: daemon.details(1)["firmware"] == "later")
    assert bmc.power_requests == []


@pytest.mark.parametrize("meanwhile", ["lock", "renumbering", "caller killed"])
def test_a_request_is_judged_again_when_it_is_sent(ready, meanwhile):
    pod, daemon = ready(2)
    bmc = pod.machines[1].web
    tool, go_on = hold_up_the_request(daemon, bmc)
    if meanwhile == "lock":
        daemon.call("BeginMaintenance", task="upgrade to 2.6.0")
    elif meanwhile == "renumbering":
        daemon.gcctl("unit", "assign", 1, "--serial", pod.machines[2].serial)
    else:
        tool.stop()
    go_on()
    assert tool.popen.wait(30) != 0
    daemon.gcctl("unit", "assign", 1, "--serial", bmc.serial, check=False)
    assert_nothing_was_sent(daemon, bmc)


@pytest.mark.slow
def test_a_request_that_has_been_reported_as_failed_is_never_sent(ready):
    pod, daemon = ready()
    bmc = pod.machines[1].web
    bmc.intercept = lambda _: time.sleep(8.5)
    failed = daemon.gcctl("power", "cycle", 1, "--hard", "--yes", check=False)
    assert (failed.returncode, "power was not changed" in failed.stderr) == (1, True)
    assert_nothing_was_sent(daemon, bmc)


def test_a_refusal_of_the_state_that_it_is_in_is_a_success(ready):
    pod, daemon = ready()
    machine = pod.machines[1]

    def refuse_if_there(request):
        is_there = (
            request.json().get("ResetType") == "On" if machine.is_on else "Off" in str(request.body)
        )
        return Response(409) if request.path == RESET and is_there else None

    machine.web.intercept = refuse_if_there
    machine.power_off()
    daemon.gcctl("power", "cycle", 1, "--hard", "--yes")
    assert (machine.is_on, machine.web.power_requests) == (True, ["On"])


def test_a_serial_of_twelve_digits_is_not_taken_for_a_mac(cabled):
    pod, daemon = cabled()
    pod.machines[1].web.serial = "82047210-0071"
    daemon.start()
    pod.boot()
    until(lambda: daemon.unit(1)["serial"])
    daemon.gcctl("unit", "trust", "82047210-0071")
    assert "error" not in daemon.call("SetPower", target="82047210-0071", on=False)


@pytest.mark.slow
@pytest.mark.heavy
def test_more_machines_than_a_user_has_connections_are_all_switched(ready):
    pod, daemon = ready(66, subnet="10.44.44.0/22")
    waiting = threading.Semaphore(0)

    def answer_slowly(request):
        if request.path == RESET:
            waiting.acquire(timeout=1)

    for machine in pod.machines.values():
        machine.web.intercept = answer_slowly
    daemon.gcctl("power", "off", "--all", "--yes")
    assert [number for number, machine in pod.machines.items() if machine.is_on] == []
