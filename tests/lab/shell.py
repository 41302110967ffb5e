"""The demo's shell on the pod's host, and its `lab` command, which plays the part of hands."""

import json
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lab.bmc import PASSWORD
from lab.pod import HOST_ON_LAN, Pod
from lab.product import Daemon
from lab.release import make_release, pack

INTRODUCTION = "This shell is on the pod's host. Try gcctl, rack_tool and these:\n\n"
HANDS = """\
  lab off N, lab on N             power a machine off or on; its BMC stays up
  lab unplug N, lab plug N        take its mains power away, or give it back
  lab pull rdma|mgmt N            pull a cable; `lab push rdma|mgmt N` puts it back
  lab break fan|psu|cooling N     stop a fan, cut a power supply, or overheat an IPU;
                                  `lab mend fan|psu|cooling N` ends that
  lab break ipuof N               stop the service that jobs use; `lab mend ipuof N` starts it
  lab break controller            stop V-IPU's controller; `lab mend controller` starts it
  lab replace N                   put a new machine in its place
  lab truth                       what is really in the rack
"""

HELP = f"""{INTRODUCTION}{HANDS}  lab swap N M                    swap two RDMA cables
  lab restart, lab log            restart the daemon; show its log
  lab outside COMMAND             run a command on the outside LAN, such as
    lab outside curl -k https://{HOST_ON_LAN}:7800/redfish/v1

Sensors are read every 25 s. Watch with `gcctl watch`, `sensors`, `check` and `history`.
To try an upgrade, start with `rack_tool release add ~/IPU_M_SW-2.6.0.tar.gz`.
The settings are in $SETTINGS. The BMCs take root and {PASSWORD}.
N is a position in the rack. `exit` removes it all.
"""

STARTUP = """PS1='pod-host\\$ '
lab() {{
  if [[ $1 == outside ]]; then nsenter --net={outside} "${{@:2}}"
  else {python} -m lab.shell {socket} "$@"; fi
}}
unset HISTFILE
export SETTINGS={settings} no_proxy='*'
"""


Actions = dict[str, Callable[..., str | None]]


def perform(pod: Pod, words: list[str], more: Actions, help_text: str) -> str:
    actions: Actions = {
        "off N": lambda n: pod.machines[n].power_off(),
        "on N": lambda n: pod.machines[n].power_on(),
        "unplug N": lambda n: pod.machines[n].unplug(),
        "plug N": lambda n: pod.machines[n].plug_in(),
        "pull rdma N": lambda n: pod.set_rdma_cable(n, False),
        "push rdma N": lambda n: pod.set_rdma_cable(n, True),
        "pull mgmt N": lambda n: pod.set_management_cable(n, False),
        "push mgmt N": lambda n: pod.set_management_cable(n, True),
        "break fan N": lambda n: pod.machines[n].web.health.set_fan(False),
        "mend fan N": lambda n: pod.machines[n].web.health.set_fan(True),
        "break psu N": lambda n: pod.machines[n].web.health.set_supply(False),
        "mend psu N": lambda n: pod.machines[n].web.health.set_supply(True),
        "break cooling N": lambda n: pod.machines[n].web.health.set_hot(True),
        "mend cooling N": lambda n: pod.machines[n].web.health.set_hot(False),
        "break ipuof N": lambda n: pod.machines[n].set_ipuof(False),
        "mend ipuof N": lambda n: pod.machines[n].set_ipuof(True),
        "break controller": lambda: pod.machines[1].set_controller(False),
        "mend controller": lambda: pod.machines[1].set_controller(True),
        "replace N": lambda n: pod.replace(n).plug_in(),
        "truth": lambda: "".join(json.dumps(unit) + "\n" for unit in reversed(pod.truth())),
        **more,
    }
    action = actions.get(" ".join("N" if word.isdecimal() else word for word in words))
    positions = [int(word) for word in words if word.isdecimal()]
    if action is None or "N" in words:
        return help_text
    if not set(positions) <= set(pod.machines) or len(set(positions)) < len(positions):
        return f"Give different positions from 1 to {len(pod.machines)}.\n"
    return action(*positions) or ""


def listen(path: Path, answer: Callable[[list[str]], str]) -> None:
    path.unlink(missing_ok=True)
    listener = socket.create_server(str(path), family=socket.AF_UNIX)

    def serve() -> None:
        while True:
            # The caller may have given up on a slow action, and the next must still be served.
            with listener.accept()[0] as connection, suppress(OSError):
                try:
                    reply = answer(json.loads(connection.recv(4096)))
                except (OSError, RuntimeError, ValueError) as error:
                    reply = f"{error}\n"
                connection.sendall(reply.encode())

    threading.Thread(target=serve, daemon=True).start()


def prepare(daemon: Daemon) -> Path:
    """Starts to serve `lab`, and returns the file that a shell reads to have that command."""
    pod, folder = daemon.pod, daemon.pod.folder
    pack(make_release(folder, "2.6.0"))
    more: Actions = {"swap N N": pod.swap_rdma_cables, "restart": daemon.restart, "log": daemon.log}
    listen(folder / "lab", lambda words: perform(pod, words, more, HELP))
    (folder / "bashrc").write_text(
        STARTUP.format(
            outside=daemon.pod.outside.path,
            python=sys.executable,
            socket=folder / "lab",
            settings=daemon.settings_file,
        )
    )
    return folder / "bashrc"


def run(daemon: Daemon) -> None:
    shell = f"bash --rcfile {prepare(daemon)}"
    print("\n" + HELP, flush=True)
    with daemon.pod.host.entered():
        # With a terminal of its own, job control works inside the PID namespace.
        subprocess.call(["script", "--quiet", "-c", shell, "/dev/null"], env=daemon.environment())


def _ask(path: Path, words: list[str]) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(str(path)) != 0:
            sys.exit("No demo of yours is running. Start one with `./dev demo --web`.")
        connection.sendall(json.dumps(words).encode())
        sys.stdout.write(connection.makefile().read())


if __name__ == "__main__":
    _ask(Path(sys.argv[1]), sys.argv[2:])
