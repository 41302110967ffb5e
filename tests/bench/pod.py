"""What a whole pod costs, with 4 machines in Direct Attach and with 64 in racks."""

import http.client
import random
import resource
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.common import bring_up, cabled, cache_files_of, command_times, report
from bench.dhcp import kea_resident_kib
from lab.pod import Pod
from lab.product import Daemon, resident_kib
from lab.racks import SwitchedPod
from lab.services import Service
from lab.sshd import PROGRAM_PORT, STAND_IN, stand_ins
from lab.vipu import Vipu
from lab.waiting import until

IDLE_SECONDS = 120
METRICS = "127.0.0.1:9744"


def scrape_time(daemon: Daemon) -> float:
    with daemon.pod.host.entered():
        start = time.perf_counter()
        connection = http.client.HTTPConnection(METRICS)
        connection.request("GET", "/metrics")
        body = connection.getresponse().read()
        elapsed = time.perf_counter() - start
    connection.close()
    if body.count(b"\ngcipu_unit_power_watts") != len(daemon.pod.machines):
        raise RuntimeError("the scrape lacks a machine's sensors")
    return elapsed * 1000


def fit_controller(daemon: Daemon) -> Callable[[], object]:
    """Gives a switched pod a cluster, and returns what the timer does."""
    pod, vipu = daemon.pod, Vipu(random.Random(1), lambda: None)
    vipu.peers = lambda: list(pod.machines.values())
    vipu.agents = {f"ag{n}": str(machine.gateway.address) for n, machine in pod.machines.items()}
    vipu.clusters = {"da-cluster": list(vipu.agents.values())}
    Service(pod.host, PROGRAM_PORT, stand_ins(vipu))
    Service(pod.host, 8090, lambda _: None)
    for name in ("vipu", "vipu-admin"):
        (pod.folder / name).write_text(STAND_IN)
        (pod.folder / name).chmod(0o755)
    daemon.ask("SetVipuUnits", units=list(pod.machines))
    environment = daemon.environment()
    environment["PATH"] += f":{pod.folder}"
    daemon.rack_tool("tend", env=environment)
    if {one["state"] for one in daemon.ask("ListIpus")["ipus"]} != {"ok"}:
        raise RuntimeError("the timer has not read the IPUs")
    return partial(daemon.rack_tool, "tend", env=environment)


def idle_percent(daemon: Daemon, tend: Callable[[], object]) -> dict[str, float]:
    assert daemon.process
    tasks = Path(f"/proc/{daemon.process.popen.pid}/task")

    def seconds() -> tuple[float, float]:
        own = sum(int(path.read_text().split()[0]) for path in tasks.glob("*/schedstat"))
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return own / 1e9, children.ru_utime + children.ru_stime

    before = seconds()
    for _ in range(IDLE_SECONDS // 30):
        tend()
        time.sleep(30)
    own, timer = (
        (now - then) * 100 / IDLE_SECONDS for now, then in zip(seconds(), before, strict=True)
    )
    return {"ours": own + timer, "of which the timer": timer}


def wait_for_sensors(daemon: Daemon) -> None:
    until(lambda: int(daemon.ask("ListSensors")["machines_measured"]) == len(daemon.pod.machines))


def time_to_ready(daemon: Daemon) -> float:
    start = time.perf_counter()
    daemon.wait_ready()
    return time.perf_counter() - start


def last_machine_until_ready(daemon: Daemon, turn: int) -> float:
    """The machine has its addresses first, and its services at a moment that we cannot foresee."""
    machine = daemon.pod.machines[1]
    machine.unplug()
    until(lambda: str(daemon.unit(1)["bmc"]["state"]) == "down")
    for port in (machine.bmc, machine.gateway, machine.rnic):
        port.up()
    until(lambda: machine.bmc.address and all(machine.addresses()))
    time.sleep(1 + turn / 11)
    machine.plug_in()
    return time_to_ready(daemon)


def restart_until_ready(daemon: Daemon) -> float:
    daemon.stop()
    daemon.launch()
    return time_to_ready(daemon)


def measure(daemon: Daemon) -> None:
    count = len(daemon.pod.machines)
    size = f"{count} machines"
    assert daemon.process
    web = daemon.pod.machines[1].web
    wait_for_sensors(daemon)
    tend = fit_controller(daemon) if isinstance(daemon.pod, SwitchedPod) else lambda: None
    # The first reads look for the sensors' pages, which later ones do not.
    time.sleep(20)
    requests = web.requests
    report(
        f"{size}: CPU when idle",
        "% of a core",
        idle_percent(daemon, tend),
        goal="0.1% for 4, 1% for 64",
    )
    rate = (web.requests - requests) * 60 / IDLE_SECONDS
    report(f"{size}: requests to one BMC", "a minute", {"ours": rate})
    memory = {"ours": resident_kib(daemon.process) / 1024, "Kea": kea_resident_kib(count) / 1024}
    report(f"{size}: resident memory", "MiB", memory, "Kea", "16 MiB for 4, 24 for 64")
    for verb in ("status", "check"):
        commands = {"ours": f"gcctl {verb}", "networkctl": "networkctl list"}
        times = command_times(daemon, commands)
        report(f"{size}: gcctl {verb}", "ms", times, "networkctl", "0.5x")
    scrape = statistics.median(scrape_time(daemon) for _ in range(50))
    report(f"{size}: a scrape of the metrics", "ms", {"ours": scrape}, goal="20 ms")
    # In a cluster, a machine that comes back would wait minutes for its trial.
    daemon.ask("SetVipuUnits", units=[])
    waits = [last_machine_until_ready(daemon, turn) for turn in range(3)]
    spread = {"median": statistics.median(waits), "worst": max(waits)}
    report(f"{size}: last machine answers, until ready", "s", spread, goal="1 s")
    restart = statistics.median(restart_until_ready(daemon) for _ in range(3))
    report(f"{size}: restart, until ready", "s", {"ours": restart})


def run() -> None:
    for count, kind in ((4, Pod), (64, SwitchedPod)):
        with cabled(count, kind, allow_port_forwarding=True, metrics_listen=METRICS) as daemon:
            daemon.start()
            assert daemon.process
            cache_files_of(daemon.process)
            daemon.stop()
            bring_up(daemon)
            measure(daemon)
