"""What a whole pod costs, with 4 machines and with 40."""

import json
import statistics
import time
from pathlib import Path

from bench.common import bring_up, cabled, cache_files_of, report
from bench.dhcp import kea_resident_kib
from lab.product import Daemon, resident_kib
from lab.waiting import until

IDLE_SECONDS = 130


def command_times(daemon: Daemon, verb: str) -> dict[str, float]:
    result = daemon.pod.folder / "times.json"
    commands = {"ours": f"gcctl {verb}", "networkctl": "networkctl list"}
    # With a /sys of the pod's host, where networkctl looks its links up.
    private = ["unshare", "--mount", "sh", "-ec", 'mount -t sysfs sysfs /sys; exec "$@"', "sh"]
    hyperfine = f"hyperfine --shell=none --warmup=20 --runs=300 --export-json={result}".split()
    daemon.pod.host.run(*private, *hyperfine, *commands.values(), env=daemon.environment())
    runs = json.loads(result.read_text())["results"]
    return {name: run["median"] * 1000 for name, run in zip(commands, runs, strict=True)}


def idle_percent(daemon: Daemon) -> float:
    assert daemon.process
    tasks = Path(f"/proc/{daemon.process.popen.pid}/task")

    def nanoseconds() -> int:
        return sum(int(path.read_text().split()[0]) for path in tasks.glob("*/schedstat"))

    before = nanoseconds()
    time.sleep(IDLE_SECONDS)
    return (nanoseconds() - before) / 1e7 / IDLE_SECONDS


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


def run() -> None:
    for count, subnet in ((4, "10.44.44.0/24"), (40, "10.44.44.0/23")):
        with cabled(count, subnet=subnet, allow_port_forwarding=True) as daemon:
            daemon.start()
            assert daemon.process
            cache_files_of(daemon.process)
            daemon.stop()
            bring_up(daemon)
            size = f"{count} machines"
            web = daemon.pod.machines[1].web
            wait_for_sensors(daemon)
            requests = web.requests
            report(
                f"{size}: CPU when idle",
                "% of a core",
                {"ours": idle_percent(daemon)},
                goal="0.1% for 4",
            )
            rate = (web.requests - requests) * 60 / IDLE_SECONDS
            report(f"{size}: requests to one BMC", "a minute", {"ours": rate})
            memory = {"ours": resident_kib(daemon.process) / 1024, "Kea": kea_resident_kib() / 1024}
            report(f"{size}: resident memory", "MiB", memory, "Kea", "0.75x for 4")
            for verb in ("status", "check"):
                report(
                    f"{size}: gcctl {verb}", "ms", command_times(daemon, verb), "networkctl", "1x"
                )
            times = [last_machine_until_ready(daemon, turn) for turn in range(5)]
            spread = {"median": statistics.median(times), "worst": max(times)}
            report(f"{size}: last machine answers, until ready", "s", spread, goal="1 s")
            restart = statistics.median(restart_until_ready(daemon) for _ in range(5))
            report(f"{size}: restart, until ready", "s", {"ours": restart})
