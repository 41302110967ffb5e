"""What the benchmarks share: a pod whose files are on a real disk, and the rows of the result."""

import json
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lab.netns import Netns, Process
from lab.paths import BIN, UNPACKED
from lab.pod import Pod
from lab.product import Bus, Daemon
from lab.racks import SwitchedPod


@contextmanager
def cabled(count: int, kind: type[Pod] = Pod, **settings: Any) -> Iterator[Daemon]:
    # The lab's usual folder is in memory, where a sync costs nothing.
    with (
        tempfile.TemporaryDirectory(dir=BIN.parent, prefix="bench-") as folder,
        closing(kind(Path(folder), count)) as pod,
    ):
        daemon = Daemon(pod, **settings)
        daemon.bus = Bus(pod)
        yield daemon


def bring_up(daemon: Daemon) -> None:
    if isinstance(daemon.pod, SwitchedPod):
        daemon.configure(units=daemon.pod.labels())
    daemon.start()
    daemon.pod.boot()
    daemon.wait_ready()


def cache_files_of(process: Process) -> None:
    """A fault also maps its neighbours if they are cached, which counts as resident memory."""
    maps = Path(f"/proc/{process.popen.pid}/maps").read_text().splitlines()
    for name in {line.split(maxsplit=5)[-1] for line in maps if " r-xp " in line}:
        if name.startswith("/"):
            Path(name).read_bytes()


def peer_environment(folder: Path) -> dict[str, str]:
    libraries = ":".join(map(str, UNPACKED.glob("usr/lib/*-linux-*")))
    places = {"KEA_PIDFILE_DIR": str(folder), "KEA_LOCKFILE_DIR": str(folder)}
    return os.environ | places | {"LD_LIBRARY_PATH": libraries}


def unpacked(program: str) -> str:
    return str(next(UNPACKED.glob(f"usr/*bin/{program}")))


def start_peer(netns: Netns, folder: Path, command: list[str]) -> Process:
    log = folder / f"{Path(command[0]).name}.log"
    return netns.start(command, log, env=peer_environment(folder))


def command_times(daemon: Daemon, commands: Mapping[str, str], runs: int = 200) -> dict[str, float]:
    """The median of each, in milliseconds."""
    result = daemon.pod.folder / "times.json"
    # With a /sys of the pod's host, where networkctl looks its links up.
    private = ["unshare", "--mount", "sh", "-ec", 'mount -t sysfs sysfs /sys; exec "$@"', "sh"]
    flags = f"--shell=none --warmup={runs // 10} --runs={runs} --export-json={result}".split()
    command = [*private, "hyperfine", *flags, *commands.values()]
    daemon.pod.host.run(*command, env=daemon.environment(), timeout=600)
    timed = json.loads(result.read_text())["results"]
    return {name: one["median"] * 1000 for name, one in zip(commands, timed, strict=True)}


def medians(rounds: int, trials: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """The contenders take turns, so that a change in the machine's load falls on them all."""
    results = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in trials}


def report(
    work: str, unit: str, figures: Mapping[str, float], peer: str = "", goal: str = ""
) -> None:
    shown = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
    ratio = f"; {figures['ours'] / figures[peer]:.2f}x {peer}" if peer else ""
    print(f"{work}\n    {shown} {unit}{ratio}{f' (goal: {goal})' if goal else ''}", flush=True)
