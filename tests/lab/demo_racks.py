"""The demo of a switched pod: the package on a booted server, from a CSV to a partition."""

import json
import shlex
import subprocess
import sys
from contextlib import closing

from lab import shell
from lab.bmc import PASSWORD
from lab.container import Container
from lab.controller import HostController
from lab.paths import BIN
from lab.pod import MANAGEMENT, as_truth
from lab.product import LOGINS
from lab.racks import RDMA, SwitchedPod

HELP = f"""{shell.HANDS}
The settings are in /etc/gc-ipu-network. The BMCs take root and {PASSWORD}.
N is a unit's number. `exit` removes it all.
"""

COMMANDS = (
    f"direct-attach-setup import labels.csv --mgmt {MANAGEMENT} --rnic {RDMA}",
    "direct-attach-setup install --non-interactive --credentials passwords.json",
    "gcctl status",
    "vipu-admin list partitions",
)


def _show(host: Container, line: str) -> bool:
    print(f"\n$ {line}", flush=True)
    return subprocess.call(host.command(f"cd /root; {line}", "root")) == 0


def _matches_truth(host: Container, pod: SwitchedPod) -> bool:
    status = json.loads(host.out("gcctl status --json"))
    matches = as_truth(status) == pod.truth() and pod.has_factory_addresses()
    print(f"\nEvery serial, slot and address matches the lab's truth: {'yes' if matches else 'NO'}")
    return matches


def run(pod: SwitchedPod) -> bool:
    """Returns whether the pod came up."""
    with closing(Container(pod, "server")) as host:
        host.boot()
        [package] = BIN.parent.glob("*.deb")
        host.write("/debs/ours.deb", package.read_bytes())
        host.run("dpkg --install /debs/*.deb")
        host.write("/root/labels.csv", pod.labels_csv())
        host.write("/root/passwords.json", json.dumps(LOGINS))
        controller = HostController(host)
        controller.add_program("lab", lambda words: (0, shell.perform(pod, words[1:], {}, HELP)))
        pod.fit_ssh()
        pod.boot()
        came_up = all(_show(host, line) for line in COMMANDS) and _matches_truth(host, pod)
        if sys.stdin.isatty() and sys.stdout.isatty():
            print("\n" + HELP, flush=True)
            bash = "cd /root; HOME=/root TERM=xterm PS1='pod-host# ' exec bash --norc"
            # With a terminal of the container's own, job control works there.
            on_terminal = shlex.join(["script", "--quiet", "-c", bash, "/dev/null"])
            subprocess.call(host.command(on_terminal, "root"))
    return came_up
