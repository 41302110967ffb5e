"""What a flood of readers costs DHCP, an admin and the daemon's memory."""

import json
import multiprocessing
import os
import selectors
import socket
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from bench.common import bring_up, cabled, report
from bench.dhcp import Contest, contest_for
from bench.load import Load
from lab.product import Daemon, resident_kib
from lab.services import Response, http

CLIENTS = 60
NEW_LEASES = 8
PAUSE = 0.15
METRICS = ("127.0.0.1", 9744)
OBJECT = "io.gcipu.Network1 /io/gcipu/Network1"

Flood = Callable[[Daemon], None]


def varlink(daemon: Daemon, method: str, times: int = 1) -> socket.socket:
    # Each flood is another user's. Without real root there is only one user to be.
    with suppress(OSError):
        os.seteuid(5000 + os.getpid())
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(daemon.socket))
    call = json.dumps({"method": f"io.gcipu.Network.{method}"}) + "\0"
    connection.sendall(call.encode() * times)
    return connection


def scrape(daemon: Daemon, path: str) -> socket.socket:
    connection = daemon.pod.host.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    connection.connect(METRICS)
    connection.sendall(f"GET {path} HTTP/1.1\r\n\r\n".encode())
    return connection


def keep_asking(connect: Callable[[Daemon], socket.socket], daemon: Daemon) -> None:
    waiting = selectors.DefaultSelector()
    while True:
        while len(waiting.get_map()) < CLIENTS:
            waiting.register(connection := connect(daemon), selectors.EVENT_READ, connection)
        for key, _ in waiting.select():
            with suppress(ConnectionError):
                if key.data.recv(1 << 20):
                    continue
            waiting.unregister(key.data)
            key.data.close()


def never_read(connect: Callable[[Daemon], socket.socket], daemon: Daemon) -> None:
    with ExitStack() as stack:
        for _ in range(CLIENTS):
            stack.enter_context(connect(daemon))
        time.sleep(600)


def call_the_bus(words: str, daemon: Daemon) -> None:
    def call() -> None:
        command = f"busctl --quiet call {OBJECT} {words}".split()
        while True:
            subprocess.run(command, env=daemon.environment(), capture_output=True, check=False)

    for _ in range(4):
        threading.Thread(target=call).start()


FLOODS: dict[str, Flood] = {
    "no reader": lambda _: None,
    **{
        f"{method}, {name}": partial(how, partial(varlink, method=method, times=500))
        for method in ("GetStatus", "ListLeases", "GetHistory")
        for name, how in (("without end", keep_asking), ("never read", never_read))
    },
    "/metrics, without end": partial(keep_asking, partial(scrape, path="/metrics")),
    "/metrics, never read": partial(never_read, partial(scrape, path="/metrics")),
    "D-Bus, GetStatus": partial(call_the_bus, "io.gcipu.Network1 GetStatus"),
    "D-Bus, every property": partial(
        call_the_bus, "org.freedesktop.DBus.Properties GetAll s io.gcipu.Network1"
    ),
}


@contextmanager
def flooding(daemon: Daemon, name: str, flood: Flood) -> Iterator[None]:
    """Reports the most that the daemon's memory has grown meanwhile."""
    assert daemon.process
    folder = Path(f"/proc/{daemon.process.popen.pid}")
    (folder / "clear_refs").write_text("5")
    before = resident_kib(daemon.process)
    flooder = multiprocessing.get_context("fork").Process(target=flood, args=(daemon,))
    flooder.start()
    try:
        yield
        assert not flooder.exitcode, f"the flood {name} has failed"
    finally:
        flooder.kill()
        flooder.join()
    peak = int((folder / "status").read_text().split("VmHWM:")[1].split()[0])
    report(f"{name}: more memory", "MiB", {"ours": (peak - before) / 1024}, goal="64 MiB")


def time_leases(work: str, loads: list[Load]) -> None:
    times = []
    for load in loads:
        time.sleep(PAUSE)
        times.append(load.lease(repeat_after=10))
    report(work, "ms", {"median": statistics.median(times), "worst": max(times)}, goal="10 ms")


def measure(contest: Contest, name: str, units: range) -> None:
    time_leases(f"{name}: a known client's lease", [contest.known] * 20)
    time_leases(f"{name}: a new lease", [contest.load(range(n, n + 1), ("bmc",)) for n in units])
    start = time.perf_counter()
    contest.daemon.ask("SetUnitEnabled", unit=1, enabled=True)
    report(f"{name}: an admin's change", "ms", {"ours": (time.perf_counter() - start) * 1000})


def measure_pod(machines: int, listen: str) -> None:
    with contest_for(machines) as contest:
        contest.daemon.configure(metrics_listen=listen)
        contest.daemon.pod.folder.chmod(0o755)
        with contest.serving("ours"):
            # The rest of the machines come one by one, under the floods.
            each = min(NEW_LEASES, (machines - 1) // len(FLOODS))
            first = machines + 1 - each * len(FLOODS)
            for start in range(1, first, 128):
                contest.load(range(start, min(start + 128, first))).lease(5, at_once=384)
            for way, flood in FLOODS.items():
                name = f"{machines} machines, {way}"
                # Parts that do not answer are found to be down in this time.
                time.sleep(8)
                with flooding(contest.daemon, name, flood):
                    measure(contest, name, range(first, first + each))
                first += each


def run() -> None:
    listen = "{}:{}".format(*METRICS)
    for machines in (64, 1024):
        measure_pod(machines, listen)
    with cabled(1, metrics_listen=listen) as daemon:
        bring_up(daemon)
        daemon.pod.machines[1].serve(2112, http(lambda _: Response(200, "#" * (4 << 20))))
        flood = partial(never_read, partial(scrape, path="/units/1/metrics"))
        with flooding(daemon, "A gateway's 4 MiB of metrics, never read", flood):
            time.sleep(12)
