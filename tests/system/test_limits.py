"""The limits that need a running program. tests/unit/limits_test.cpp has the rest."""

import json
import socket
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest

from lab.services import Response, http
from lab.waiting import until


@pytest.mark.parametrize("file", ["settings_file", "credentials_file"])
def test_a_typed_file_may_have_256_kib(cabled, file):
    pod, daemon = cabled()
    path = getattr(daemon, file)
    path.write_text(path.read_text().ljust(256 << 10))
    pod.host.run(*daemon.command(), "--check")
    path.write_text(path.read_text() + " ")
    assert "256 KiB" in pod.host.run(*daemon.command(), "--check", check=False).stderr


def test_a_state_file_past_8_mib_is_left_as_it_is(cabled):
    pod, daemon = cabled()
    daemon.start()
    daemon.stop()
    state = daemon.state_dir / "state.json"
    (daemon.state_dir / "state.json.bak").unlink()
    state.write_text(state.read_text().ljust((8 << 20) + 1))
    assert "8192 KiB" in pod.host.run(*daemon.command(), check=False).stderr
    state.write_text(state.read_text()[:-1])
    daemon.start()
    assert "state-damaged" not in daemon.warnings()


def test_an_admins_request_may_have_2_mib(cabled):
    _, daemon = cabled()
    daemon.start()
    for size, key in ((2 << 20, "parameters"), ((2 << 20) + 1, "error")):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(daemon.socket))
            connection.sendall(b'{"method": "io.gcipu.Network.GetVersion"}'.ljust(size) + b"\0")
            assert next(iter(json.loads(connection.recv(4096)[:-1]))) == key


def test_a_bmcs_reply_may_have_1_mib(ready):
    pod, daemon = ready()
    bmc = pod.machines[1].web

    def answer_with(pages, size):
        body = json.dumps({"FirmwareVersion": "inside"}).ljust(size).encode()
        bmc.intercept = lambda r: Response(200, body) if r.path.endswith(pages) else None
        daemon.gcctl("discover")

    answer_with("Managers/bmc", 1 << 20)
    until(lambda: daemon.details(1)["firmware"] == "inside")
    answer_with(("Chassis", "Systems", "enumerate"), (1 << 20) + 1)
    daemon.wait_for_warning("bmc-unreadable")


def test_a_gateways_metrics_may_have_4_mib_and_64_clients_may_ask(ready):
    pod, _ = ready(metrics_listen="127.0.0.1:9744")

    def scrape(size):
        pod.machines[1].serve(2112, http(lambda _: Response(200, "#" * size)))
        with pod.host.entered():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return opener.open("http://127.0.0.1:9744/units/1/metrics", timeout=30).read()

    assert len(scrape(4 << 20)) == 4 << 20
    with pytest.raises(urllib.error.HTTPError):
        scrape((4 << 20) + 1)
    with ExitStack() as stack:
        for _ in range(64):
            stack.enter_context(pod.host.socket()).connect(("127.0.0.1", 9744))
        with pytest.raises(OSError, match="reset|closed"):
            scrape(1)
