"""BMCs as Redfish and both of OpenBMC's servers allow them to be, and things that are no BMC."""

import random
import threading
import time

import pytest

from lab.bmc import PASSWORD, ROOT, link
from lab.machine import Machine
from lab.older_server import OlderServer
from lab.pod import as_truth
from lab.services import Response
from lab.waiting import until


def booted(cabled, count=1, **settings):
    pod, daemon = cabled(count, **settings)
    daemon.start()
    return pod, daemon, pod.machines[1].web


def has_its_serial(daemon, bmc):
    return until(lambda: daemon.unit(1)["serial"] == bmc.serial, 90)


def is_login(request):
    return request.method == "POST" or "Authorization" in request.headers


def add_guest_bmc(pod, serial, mac=None):
    guest = Machine(serial, random.Random(9), ("udhcpc",), pod.folder / "guest")
    guest.bmc.netns.close()
    guest.bmc.mac = mac or guest.bmc.mac
    guest.bmc.netns = pod.add_guest(guest.bmc.mac)
    return guest


@pytest.mark.parametrize(
    ("page", "firmware"),
    [
        ("Managers/bmc", None),
        ("Chassis", "2.8.0"),
        ("Systems", "2.8.0"),
        ("Systems/system", "2.8.0"),
    ],
)
def test_a_page_that_fails_spoils_only_what_it_holds(cabled, page, firmware):
    pod, daemon, bmc = booted(cabled)
    bmc.intercept = lambda request: Response(500) if request.path == f"{ROOT}/{page}" else None
    pod.boot()
    has_its_serial(daemon, bmc)
    assert daemon.details(1)["firmware"] == firmware
    daemon.gcctl("power", "off", 1, "--yes")
    assert not pod.machines[1].is_on


def test_the_serial_is_found_beyond_the_32nd_member(cabled):
    pod, daemon, bmc = booted(cabled)
    members = [link(f"{ROOT}/Chassis/{name}") for name in ["powersupply0"] * 40 + ["chassis"]]
    bmc.intercept = lambda r: (
        Response(200, {"Members": members}) if r.path.endswith("/Chassis") else None
    )
    pod.boot()
    has_its_serial(daemon, bmc)
    assert "Redfish chassis" in daemon.gcctl("unit", "show", 1).stdout


@pytest.mark.parametrize("root", [401, 404, 200])
def test_the_server_before_bmcweb_is_read_and_switched(cabled, root):
    pod, daemon, bmc = booted(cabled)
    server = bmc.intercept = OlderServer(bmc, root)
    pod.boot()
    has_its_serial(daemon, bmc)
    daemon.gcctl("power", "off", 1, "--yes")
    assert not pod.machines[1].is_on
    until(lambda: server.cookies == set())


@pytest.mark.slow
def test_slow_logins_are_waited_for(cabled):
    pod, daemon, bmc = booted(cabled)
    delays = [12, 12]
    bmc.intercept = lambda r: time.sleep(delays.pop()) if is_login(r) and delays else None
    pod.boot()
    has_its_serial(daemon, bmc)
    assert "did not accept" not in daemon.log()


def test_one_refused_read_heals_by_itself(ready):
    pod, daemon = ready()
    bmc, refusals = pod.machines[1].web, [Response(401)]
    bmc.intercept = lambda r: refusals.pop() if refusals and r.path.endswith("Managers") else None
    bmc.firmware = "2.9.0"
    daemon.gcctl("discover")
    until(lambda: daemon.details(1)["firmware"] == "2.9.0")
    assert (refusals, daemon.warnings()) == ([], {})


@pytest.mark.slow
def test_a_bmc_that_accepts_connections_and_never_answers_is_not_up(ready):
    pod, daemon = ready()
    ended = threading.Event()
    pod.machines[1].serve(443, lambda _: ended.wait(90))
    assert "did not answer in time" in daemon.wait_for_warning("bmc-unreadable")["message"]
    assert daemon.unit(1)["state"] == "degraded"
    ended.set()


@pytest.mark.parametrize(
    ("root", "serial", "gets_password"),
    [
        ({"Vendor": "Raritan"}, "1JK0400123", False),
        ({"Oem": {"Dell": {}}}, "7XK2J13", False),
        ({"PowerEquipment": {}}, "1JK0400123", False),
        ({}, "S4471X02", True),
    ],
    ids=["a PDU", "a server's BMC", "a nameless PDU", "another OpenBMC"],
)
def test_another_redfish_device_never_becomes_the_last_bmc(cabled, root, serial, gets_password):
    pod, daemon, _ = booted(cabled, 2)
    pod.machines[1].plug_in()
    pod.machines[2].power_on()
    until(lambda: daemon.unit(1)["state"] == "ready" and daemon.unit(2)["gateway"])
    other = add_guest_bmc(pod, serial)
    other.web.root_extras = root
    other.start_bmc()
    until(lambda: {"stranger", "unassigned"} & set(daemon.warnings()), 30)
    assert daemon.gcctl("power", "off", 2, "--yes", check=False).returncode == 1
    assert (bool(other.web.passwords_seen), other.web.power_requests) == (gets_password, [])
    pod.machines[2].start_bmc()
    assert as_truth(daemon.wait_ready()) == pod.truth()


def test_a_bmc_of_an_unexpected_maker_is_taken_once_it_is_pinned(cabled):
    pod, daemon, bmc = booted(cabled)
    bmc.root_extras = {"Vendor": "Some Factory"}
    pod.boot()
    fix = daemon.wait_for_warning("stranger")["fix"].split("`")[1]
    daemon.gcctl(*fix.replace(" N ", " 1 ").split()[1:])
    assert has_its_serial(daemon, bmc)


def test_a_units_own_password_follows_its_machine(cabled):
    pod, daemon = cabled(2)
    pod.machines[1].fit_ssh()
    for machine in pod.machines.values():
        machine.web.password = PASSWORD if machine is pod.machines[1] else "its own"
    own = {"units": {"2": {"bmc": {"password": "its own"}}}}
    daemon.set_credentials({"bmc": {"password": PASSWORD}} | own)
    daemon.start()
    daemon.gcctl("unit", "assign", 2, "--bmc-mac", pod.machines[2].bmc.mac)
    pod.boot()
    until(lambda: as_truth(daemon.wait_ready()) == pod.truth())

    daemon.gcctl("unit", "assign", 1, "--bmc-mac", pod.machines[2].bmc.mac)
    daemon.restart()
    until(lambda: {daemon.details(n)["login"] for n in (1, 2)} == {"ok"}, 30)
    assert daemon.unit(2)["serial"] == pod.machines[1].serial
    assert [machine.web.failed_logins for machine in pod.machines.values()] == [0, 0]
    daemon.rack_tool("run-command", "--unit", 2, "-d", "bmc", "-c", "true")
