"""The V-IPU controller on a switched pod's server: a real service, with the lab behind it."""

import random

from lab.host import BootedHost
from lab.racks import SwitchedPod
from lab.services import Service
from lab.shell import Actions
from lab.sshd import PROGRAM_PORT, STAND_IN, Program, stand_ins
from lab.vipu import Vipu

SERVER = "#!/bin/sh\nexec systemd-socket-activate --listen 8090 --accept /bin/true\n"
UNIT = """[Service]
ExecStart=/usr/local/bin/vipu-server
[Install]
WantedBy=multi-user.target
"""


class HostController:
    """It is installed, and not started."""

    def __init__(self, host: BootedHost) -> None:
        self._host = host
        self.vipu = Vipu(random.Random(1), lambda: None)
        self.vipu.peers = lambda: [m for m in host.pod.machines.values() if m.is_on]
        self._programs: dict[str, Program] = {}
        host.write("/etc/systemd/system/vipu.service", UNIT)
        host.write("/usr/local/bin/vipu-server", SERVER)
        host.run("chmod +x /usr/local/bin/vipu-server; systemctl daemon-reload")
        for name in ("vipu", "vipu-admin"):
            self.add_program(name, self._administer)
        Service(host.pod.host, PROGRAM_PORT, stand_ins(self._run))

    def add_program(self, name: str, program: Program) -> None:
        self._programs[name] = program
        self._host.write(f"/usr/bin/{name}", STAND_IN)
        self._host.run(f"chmod +x /usr/bin/{name}")

    def _run(self, words: list[str]) -> tuple[int, str]:
        return self._programs[words[0]](words)

    def _administer(self, words: list[str]) -> tuple[int, str]:
        with self._host.pod.host.socket() as client:
            if client.connect_ex(("127.0.0.1", 8090)) != 0:
                return 1, "Error: no controller to connect to\n"
        return self.vipu(words)


def controller_actions(host: BootedHost) -> Actions:
    """For `lab`. In Direct Attach the controller is the master's, which `lab` knows already."""
    if not isinstance(host.pod, SwitchedPod):
        return {}
    return {
        "break controller": lambda: host.out("systemctl stop vipu"),
        "mend controller": lambda: host.out("systemctl start vipu"),
    }
