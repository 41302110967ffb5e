"""The demos that boot a server, install the package on it, and run the installer."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing

from lab import shell
from lab.bmc import PASSWORD
from lab.container import Container
from lab.controller import HostController, controller_actions
from lab.paths import BIN
from lab.pod import MANAGEMENT, Pod, as_truth
from lab.product import LOGINS
from lab.racks import RDMA, SwitchedPod

HELP = f"""{shell.INTRODUCTION}{shell.HANDS}
The settings are in /etc/gc-ipu-network. The BMCs take root and {PASSWORD}.
N is a unit's number. `exit` removes it all.
"""

INSTALL = "direct-attach-setup install --non-interactive --credentials passwords.json"


def _prepare(host: Container) -> list[str]:
    """Returns what the admin has to type."""
    pod = host.pod
    [package] = BIN.parent.glob("*.deb")
    host.write("/debs/ours.deb", package.read_bytes())
    host.run("dpkg --install /debs/*.deb")
    host.write("/root/passwords.json", json.dumps(LOGINS))
    if not isinstance(pod, SwitchedPod):
        rnics = " ".join(f"--rnic {link}" for link in pod.rdma_links)
        answers = f"--count {len(pod.machines)} --subnet 10.44.44.0/23 --mgmt {MANAGEMENT} {rnics}"
        return [f"{INSTALL} {answers}"]
    host.write("/root/labels.csv", pod.labels_csv())
    controller = HostController(host)
    controller.add_program(
        "lab", lambda words: (0, shell.perform(pod, words[1:], controller_actions(host), HELP))
    )
    return [f"direct-attach-setup import labels.csv --mgmt {MANAGEMENT} --rnic {RDMA}", INSTALL]


def _show(host: Container, line: str) -> bool:
    print(f"\n$ {line}", flush=True)
    return subprocess.call(host.command(f"cd /root; {line}", "root")) == 0


def _matches_truth(host: Container) -> bool:
    pod = host.pod
    matches = as_truth(json.loads(host.out("gcctl status --json"))) == pod.truth()
    if isinstance(pod, SwitchedPod):
        matches = matches and pod.has_factory_addresses()
    print(f"\nEvery serial, slot and address matches the lab's truth: {'yes' if matches else 'NO'}")
    return matches


def open_shell(host: Container) -> None:
    if sys.stdin.isatty() and sys.stdout.isatty():
        print("\n" + HELP, flush=True)
        bash = "cd /root; HOME=/root TERM=xterm PS1='pod-host# ' exec bash --norc"
        # With a terminal of the container's own, job control works there.
        on_terminal = shlex.join(["script", "--quiet", "-c", bash, "/dev/null"])
        subprocess.call(host.command(on_terminal, "root"))


def run(pod: Pod, then: Callable[[Container], None]) -> bool:
    """Returns whether the pod came up."""
    with closing(Container(pod, "server")) as host:
        host.boot()
        commands = [*_prepare(host), "gcctl status", "rack_tool partition list"]
        pod.fit_ssh()
        pod.boot()
        came_up = all(_show(host, line) for line in commands) and _matches_truth(host)
        then(host)
    return came_up
