"""What every tour has: a pod, its daemon, and a place for what they print."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from compatibility.samples import Samples
from lab.paths import scratch_folder
from lab.pod import HOST_ON_LAN, Pod
from lab.product import Daemon
from lab.waiting import until

OBJECT = ("io.gcipu.Network1", "/io/gcipu/Network1")
METRICS = f"{HOST_ON_LAN}:9744"


class Tour:
    """A pod and its daemon. Each method runs something there, and keeps its output."""

    def __init__(self, samples: Samples, daemon: Daemon) -> None:
        self.samples, self.daemon, self.pod = samples, daemon, daemon.pod

    def gcctl(self, command: str, *arguments: object) -> Any:
        done = self.daemon.gcctl(*command.split(), *arguments, "--json", check=False)
        return self.samples.add_output(f"gcctl {command}", done)

    def rack_tool(self, command: str, *arguments: object) -> Any:
        done = self.daemon.rack_tool(*command.split(), *arguments, check=False)
        return self.samples.add_output(f"rack_tool {command}", done)

    def check_settings(self) -> None:
        done = self.pod.host.run(*self.daemon.command(), "--check", "--json", check=False)
        self.samples.add_output("gc-ipu-networkd --check", done)

    def call(self, method: str, **parameters: Any) -> None:
        self.samples.add_json(f"varlink {method}", self.daemon.call(method, **parameters))

    def busctl(self, *words: str) -> str:
        return self.pod.host.run("busctl", *words, env=self.daemon.environment()).stdout

    def call_on_bus(self, method: str, *arguments: str) -> None:
        reply = self.busctl("--json=short", "call", *OBJECT, OBJECT[0], method, *arguments)
        self.samples.add_json(f"dbus {method}", json.loads(reply))

    def get(self, path: str, server: str = METRICS) -> str:
        curl = ("curl", "--silent", "--fail", "--noproxy", "*")
        return self.pod.outside.run(*curl, f"http://{server}{path}").stdout

    def look(self) -> None:
        """Everything that shows the pod."""
        self.gcctl("status")
        self.gcctl("leases")
        self.call("GetStatus")
        self.call("ListLeases")
        for number in self.pod.machines:
            self.gcctl("unit show", number)
            self.call("GetUnit", unit=str(number))

    def wait_until_calm(self) -> None:
        until(lambda: self.daemon.wait_ready()["warnings"] == [])


@contextmanager
def touring(samples: Samples, count: int, kind: type[Pod] = Pod, **settings: Any) -> Iterator[Tour]:
    with scratch_folder() as folder, closing(kind(Path(folder), count)) as pod:
        daemon = Daemon(pod, **settings)
        try:
            yield Tour(samples, daemon)
        except Exception:
            print(daemon.log())
            raise
