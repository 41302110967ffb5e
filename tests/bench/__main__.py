import argparse
import subprocess
from collections.abc import Callable

from bench import dhcp, fan_out, forwarding, pod, readers
from lab.paths import BIN


def run_simulation() -> None:
    subprocess.run([BIN.parent / "tests/simulate", "scale"], check=True)
    subprocess.run([BIN.parent / "tests/unit-tests", "[bench]"], check=True)


PARTS: dict[str, Callable[[], None]] = {
    "dhcp": dhcp.run,
    "forwarding": forwarding.run,
    "pod": pod.run,
    "fan-out": fan_out.run,
    "readers": readers.run,
    "scale": run_simulation,
}

parser = argparse.ArgumentParser(prog="./dev bench")
parser.add_argument("part", nargs="?", choices=PARTS, help="by default, all of them")
chosen = parser.parse_args().part
for name, run in PARTS.items():
    if chosen in (None, name):
        run()
