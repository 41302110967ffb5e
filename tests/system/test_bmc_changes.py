"""Sessions, and changes of the power, the locator and the password, on BMCs that are particular."""

import threading

from lab.bmc import ACCOUNTS, RESET, ROOT, SESSIONS, link
from lab.bmc_health import OLDER
from lab.services import Response
from lab.waiting import until

SYSTEM = f"{ROOT}/Systems/system"


def ready_with(cabled, **quirks):
    pod, daemon = cabled()
    bmc = pod.machines[1].web
    vars(bmc).update(quirks)
    daemon.start()
    pod.boot()
    until(lambda: daemon.unit(1)["serial"] == bmc.serial and daemon.unit(1)["state"] == "ready")
    return pod, daemon, bmc


def visit(daemon, bmc):
    seen = bmc.passwords_seen
    daemon.ask("ReadBmcs")
    until(lambda: bmc.passwords_seen > seen)


def test_every_session_is_closed_however_it_is_named_and_whatever_happens(cabled):
    _, daemon, bmc = ready_with(cabled, allows_basic=False)

    def naming(location):
        def intercept(request):
            if request.path == "/logout":
                return Response(404)
            if (request.method, request.path) != ("POST", SESSIONS):
                return None
            opened = bmc.log_in(SESSIONS, request.json())
            name = opened.headers.pop("Location").rpartition("/")[2]
            headers = {"Location": location + name} if location else {}
            return Response(201, {} if location else {"Id": name}, opened.headers | headers)

        return intercept

    for location in ("SessionService/Sessions/", "./", "https://bmc" + SESSIONS + "/", ""):
        bmc.intercept = naming(location)
        visit(daemon, bmc)
        until(lambda: bmc.sessions == {})

    refusals = [Response(503)] * 2
    bmc.intercept = lambda r: refusals.pop() if r.method == "DELETE" and refusals else None
    visit(daemon, bmc)
    until(lambda: refusals == [])
    visit(daemon, bmc)
    until(lambda: bmc.sessions == {})

    is_reading, may_answer = threading.Event(), threading.Event()

    def hang(request):
        if request.path.endswith("/Thermal"):
            is_reading.set()
            may_answer.wait(60)

    bmc.intercept = hang
    daemon.ask("Discover")
    assert is_reading.wait(60)
    assert daemon.stop() == 0
    until(lambda: bmc.sessions == {})
    may_answer.set()


def test_an_older_api_that_refuses_the_password_is_not_asked_again(cabled):
    refused = []

    def refuse(request):
        if request.path.startswith(OLDER) or request.path == "/login":
            refused.append(request.path)
            return Response(401)
        return None

    _, daemon, bmc = ready_with(cabled, intercept=refuse)
    until(lambda: daemon.ask("ListSensors")["sensors"])
    for _ in range(3):
        visit(daemon, bmc)
    assert (len(refused), daemon.details(1)["login"]) == (2, "ok")


def test_the_power_the_locator_and_the_serial_are_the_real_systems(cabled):
    board, card = f"{ROOT}/Systems/board", f"{ROOT}/Systems/card"
    part = {"PowerState": "On", "SerialNumber": "B123456", "LocationIndicatorActive": False}
    pages = {
        f"{ROOT}/Systems": {
            "Members": [link(board), link("Systems/card")],
            "Members@odata.nextLink": "?$skip=2",
        },
        f"{ROOT}/Systems?$skip=2": {"Members": [link(f"https://bmc{SYSTEM}")]},
        board: {"Id": "board"} | part,
        card: {"Id": "card", "Actions": {"#ComputerSystem.Reset": {"target": card}}} | part,
    }
    changed = []

    def note(request):
        if request.method != "GET":
            changed.append(request.path)

    _, daemon, bmc = ready_with(cabled, pages=pages, serial_in="system", intercept=note)
    daemon.ask("Locate", target="1", on=True)
    daemon.gcctl("power", "off", 1, "--yes")
    assert (changed, bmc.locator_is_lit) == ([SYSTEM, RESET], True)


def test_a_change_has_the_etag_if_the_bmc_wants_it(cabled):
    pod, daemon, bmc = ready_with(cabled)
    account = f"{ACCOUNTS}/2"
    bmc.pages = {
        ACCOUNTS: {"Members": [link(f"{ACCOUNTS}/1")], "Members@odata.count": 2},
        f"{ACCOUNTS}?$skip=1": {"Members": [link(account)], "Members@odata.count": 2},
        f"{ACCOUNTS}/1": {"UserName": "operator"},
        account: {"UserName": "root"},
        f"{ACCOUNTS}/root": None,
    }

    def want_tags(request):
        tag = 'W/"account"' if request.path == account else '"system"'
        if request.method == "GET" and request.path in (account, SYSTEM):
            return Response(200, bmc.serve_resource(request).body, {"ETag": tag})
        if request.method == "PATCH" or request.path == RESET:
            if request.headers["If-Match"] != tag:
                return Response(412 if "If-Match" in request.headers else 428)
            request.path = request.path.replace(account, f"{ACCOUNTS}/root")
        return None

    bmc.intercept = want_tags
    daemon.ask("Locate", target="1", on=True)
    daemon.rack_tool("password", "rotate", "-d", "bmc")
    assert bmc.password in daemon.credentials_file.read_text()
    daemon.gcctl("power", "off", 1, "--yes")
    assert (bmc.locator_is_lit, bmc.power_requests) == (True, ["GracefulShutdown"])
    assert (pod.machines[1].is_on, bmc.failed_logins) == (False, 0)
