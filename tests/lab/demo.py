"""Brings up a simulated pod, checks it against the lab's truth, and opens a shell beside it."""

import argparse
import json
import random
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from lab import demo_booted, demo_slurm, demo_web, shell
from lab.bmc import PASSWORD
from lab.dhcp_clients import PROMPT_KINDS
from lab.pod import HOST_ON_LAN, Pod, as_truth
from lab.product import Daemon
from lab.racks import SwitchedPod


def serial_through(pod: Pod, port: int) -> str | None:
    """Asks a forwarded BMC for its serial, with curl on the outside LAN."""
    url = f"https://{HOST_ON_LAN}:{port}/redfish/v1/Chassis/chassis"
    curl = ["curl", "--silent", "--insecure", "--noproxy", "*", "--max-time", "10", "--config", "-"]
    done = pod.outside.run(*curl, url, input=f'user = "root:{PASSWORD}"', check=False)
    return str(json.loads(done.stdout)["SerialNumber"]) if done.returncode == 0 else None


def show(daemon: Daemon, *words: str) -> bool:
    print(f"\n$ {' '.join(words)}", flush=True)
    with daemon.pod.host.entered():
        return subprocess.call(words, env=daemon.environment()) == 0


def bring_up(daemon: Daemon) -> bool:
    pod = daemon.pod
    pod.fit_ssh()
    pod.drop_forwarded_packets()
    daemon.start()
    pod.boot()
    if not (
        show(daemon, "gcctl", "wait", "--timeout", "120")
        and show(daemon, "gcctl", "status")
        and show(daemon, "rack_tool", "status")
    ):
        print(daemon.log(), file=sys.stderr)
        return False
    matches = as_truth(daemon.status()) == pod.truth()
    print(
        f"\nEvery serial, address and cable matches the lab's truth: {'yes' if matches else 'NO'}"
    )
    print("curl from the outside LAN, while the host's FORWARD policy is DROP:")
    for position, machine in pod.machines.items():
        serial = serial_through(pod, 7799 + position)
        print(f"  {HOST_ON_LAN}:{7799 + position} is the BMC of {serial}")
        matches = matches and serial == machine.serial
    return matches


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__, allow_abbrev=False)
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--pod", type=int, default=16, choices=(16, 64, 256), help="its IPUs")
    size.add_argument("--machines", type=int, choices=range(1, 33), metavar="1..32")
    parser.add_argument("--seed", type=int, default=random.randrange(10000))
    parser.add_argument("--web", action="store_true", help="serve the web page, not a shell")
    parser.add_argument("--slurm", action="store_true", help="a Pod64 with four servers and Slurm")
    parser.add_argument("--port", type=int, help="for --web; by default, any free one")
    parser.add_argument("--listener", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.slurm:
        return demo_slurm.run()
    count = options.machines or options.pod // 4
    print(f"Cabling {count} simulated machines (--seed {options.seed}).", flush=True)
    kind = SwitchedPod if options.pod > 16 else Pod
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(kind(Path(folder), count, options.seed, PROMPT_KINDS)) as pod,
    ):
        if options.web:
            listener = socket.socket(fileno=options.listener)
            came_up = demo_booted.run(pod, partial(demo_web.serve, listener))
        elif kind is SwitchedPod:
            came_up = demo_booted.run(pod, demo_booted.open_shell)
        else:
            daemon = Daemon(pod, allow_port_forwarding=True)
            came_up = bring_up(daemon)
            if sys.stdin.isatty() and sys.stdout.isatty():
                shell.run(daemon)
    return 0 if came_up else 1


if __name__ == "__main__":
    sys.exit(main())
