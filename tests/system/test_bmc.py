import threading

import pytest

from lab.pod import as_truth
from lab.services import Response
from lab.waiting import until


def start(cabled, count=1, **quirks):
    pod, daemon = cabled(count)
    for machine in pod.machines.values():
        vars(machine.web).update(quirks)
    daemon.start()
    pod.boot()
    return pod, daemon, pod.machines[1].web


def login_state(daemon, unit=1):
    return daemon.details(unit)["login"]


@pytest.mark.parametrize(
    ("quirks", "source"),
    [
        ({"member_id": "IPU_M2000-1"}, "Redfish chassis"),
        ({"serial_in": "system"}, "Redfish system"),
        ({"serial_in": "older"}, "older REST"),
        ({"has_redfish": False}, "older REST"),
        ({"allows_basic": False}, "Redfish chassis"),
        ({"allows_basic": False, "has_redfish": False}, "older REST"),
    ],
    ids=str,
)
def test_the_serial_is_found_and_no_session_is_left(cabled, quirks, source):
    pod, daemon, bmc = start(cabled, 2, **quirks)
    assert as_truth(daemon.wait_ready()) == pod.truth()
    assert source in daemon.gcctl("unit", "show", bmc.serial).stdout
    for _ in range(3):
        seen = bmc.passwords_seen
        daemon.gcctl("discover")
        until(lambda seen=seen: bmc.passwords_seen > seen)
    until(lambda: bmc.sessions == {})
    assert bmc.failed_logins <= 1


def test_redirects_and_pages_are_followed(cabled):
    def intercept(request):
        if request.path == "/redfish/v1/":
            return Response(308, "", {"Location": "https://bmc.example/redfish/v1"})
        if request.path == "/redfish/v1/Chassis":
            return Response(200, {"Members": [], "Members@odata.nextLink": f"{request.path}/"})
        return None

    pod, daemon, _ = start(cabled, intercept=intercept)
    assert as_truth(daemon.wait_ready()) == pod.truth()
    assert "Redfish chassis" in daemon.gcctl("unit", "show", 1).stdout


def test_a_first_login_password_has_its_own_state_and_no_retries(cabled):
    _, daemon, bmc = start(cabled, must_change_password=True)
    daemon.wait_for_warning("password-change-required")
    daemon.restart()
    daemon.wait_for_warning("password-change-required")
    assert bmc.passwords_seen == 1
    bmc.must_change_password = False
    daemon.gcctl("discover")
    until(lambda: daemon.unit(1)["serial"] == bmc.serial)


def test_a_booting_bmc_is_shown_as_such_and_delays_no_other(cabled):
    pod, daemon = cabled(2)
    slow = pod.machines[1]
    daemon.start()
    slow.bmc.up()
    until(lambda: [d["state"] for d in daemon.status()["unassigned"]] == ["booting"])

    stalled, release = threading.Event(), threading.Event()
    slow.serve(443, lambda _: (stalled.set(), release.wait(60)))
    assert stalled.wait(30)
    pod.machines[2].plug_in()
    until(lambda: daemon.unit(2)["state"] == "ready")

    slow.web.intercept = lambda _: Response(503)
    slow.start_web()
    release.set()
    until(lambda: slow.web.requests >= 2)
    assert [d["state"] for d in daemon.status()["unassigned"]] == ["booting"]
    assert slow.web.passwords_seen == 0
    slow.web.intercept = lambda _: None
    slow.power_on()
    assert as_truth(daemon.wait_ready()) == pod.truth()


def test_a_changed_certificate_gets_no_password_until_it_is_trusted(ready):
    pod, daemon = ready()
    bmc = pod.machines[1].web
    daemon.stop()
    bmc.renew_certificate()
    bmc.passwords_seen = 0
    daemon.start()
    warning = daemon.wait_for_warning("certificate-changed")
    daemon.wait_ready()
    assert bmc.passwords_seen == 0
    daemon.gcctl(*warning["fix"].split("`")[1].split()[1:])
    until(lambda: login_state(daemon) == "ok" and daemon.warnings() == {})


OK = b"HTTP/1.1 200 OK\r\n"
BAD_REPLIES = {
    "not HTTP": b"\x1b[2J\x00garbage\r\n\r\n",
    "cut short": OK + b"Content-Length: 500\r\n\r\n{",
    "huge header": OK + b"X: " + b"x" * 100_000 + b"\r\n\r\n",
    "huge body": Response(200, {"Members": ["x" * 2_000_000]}),
    "deep": Response(200, b"[" * 100_000),
    "not an object": Response(200, [1, 2]),
    "a loop": Response(302, "", {"Location": "/redfish/v1/Chassis"}),
}


@pytest.mark.parametrize("name", BAD_REPLIES)
def test_a_malformed_reply_is_reported_and_stops_nothing(cabled, name):
    def intercept(request):
        return BAD_REPLIES[name] if request.path.endswith(("/Chassis", "enumerate")) else None

    _, daemon, bmc = start(cabled, intercept=intercept)
    assert daemon.wait_for_warning("bmc-unreadable")["message"].isprintable()
    bmc.intercept = lambda _: None
    until(lambda: daemon.unit(1)["serial"] == bmc.serial and daemon.warnings() == {})


def test_text_from_a_machine_is_escaped(cabled):
    _, daemon, _ = start(cabled, firmware="2.8\x1b]0;owned\x07\nfake line")
    daemon.wait_ready()
    assert "2.8\\x1b]0;owned\\x07\\x0afake line" in daemon.gcctl("unit", "show", 1).stdout


def test_with_its_route_gone_no_probe_follows_the_default_route(ready):
    pod, daemon = ready()
    pod.outside.nft(
        "table ip spy { chain in { type filter hook prerouting priority 0;"
        " ip daddr 10.44.44.0/24 counter; }; }"
    )
    pod.host.ip("route del 10.44.44.0/25")
    seen = pod.machines[1].web.requests
    daemon.gcctl("discover")
    until(lambda: pod.machines[1].web.requests > seen)
    assert "packets 0 " in pod.outside.run("nft", "list", "ruleset").stdout


@pytest.mark.parametrize(
    ("refusal", "state"),
    [
        (Response(401), "refused"),
        (Response(403), "refused"),
        (Response(400), "refused"),
        (Response(302, "", {"Location": "/sign-in"}), "refused"),
        (b"", "unanswered"),
    ],
    ids=["401", "403", "400", "a login form", "no answer"],
)
def test_any_kind_of_refusal_counts_as_a_failed_login(cabled, refusal, state):
    attempts = []

    def intercept(request):
        if request.method == "GET" and "Authorization" not in request.headers:
            return None
        attempts.append(request.path)
        return refusal

    _, daemon, _ = start(cabled, intercept=intercept, root_extras={"Links": {}})
    until(lambda: login_state(daemon) == state)
    assert (len(attempts), "password-refused" in daemon.warnings()) == (2, state == "refused")
