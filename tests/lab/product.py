"""The programs under test, run on a pod's host as an admin would run them."""

import itertools
import json
import os
import re
import signal
import socket
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lab.bmc import PASSWORD
from lab.netns import Process
from lab.paths import BIN, DAEMON
from lab.pod import Pod
from lab.vipu import GATEWAY_PASSWORD
from lab.waiting import LIMIT, until

LOGINS = {"bmc": {"password": PASSWORD}, "gateway": {"password": GATEWAY_PASSWORD}}


def is_real_root() -> bool:
    """Not just the one user of a user namespace."""
    return Path("/proc/self/uid_map").read_text().split()[2] != "1"


def watch_addresses(pod: Pod) -> Callable[[], list[str]]:
    """Returns a function that gives the events on the pod's addresses so far."""
    monitor = pod.host.start(["ip", "-4", "monitor", "address"], pod.folder / "events")
    marks = (f"198.18.{number // 256}.{number % 256}/32" for number in itertools.count(1))

    def catch_up() -> None:
        mark = next(marks)

        def is_marked() -> bool:
            pod.host.ip(f"address add {mark} dev lo", f"address del {mark} dev lo")
            return mark in monitor.output()

        until(is_marked)

    def events() -> list[str]:
        catch_up()
        return re.findall(r".* inet 10\..*", monitor.output())

    catch_up()
    return events


def resident_kib(process: Process) -> int:
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0])


class Bus:
    """A real D-Bus daemon, which the pod's programs take for the system's."""

    def __init__(self, pod: Pod) -> None:
        self._pod = pod
        self.start()

    def start(self) -> None:
        path = self._pod.folder / "bus"
        path.unlink(missing_ok=True)
        command = ["dbus-daemon", "--session", "--nofork", f"--address=unix:path={path}"]
        self.process = self._pod.host.start(command, self._pod.folder / "bus.log")
        until(path.exists)


class Daemon:
    def __init__(self, pod: Pod, **settings: Any) -> None:
        self.pod = pod
        self.settings_file = pod.folder / "settings.json"
        self.credentials_file = pod.folder / "credentials.json"
        self.state_dir = pod.folder / "state"
        self.socket = pod.folder / "control"
        self.log_file = pod.folder / "daemon.log"
        self.process: Process | None = None
        self.bus: Bus | None = None
        # A command that runs the daemon, such as prlimit.
        self.wrapper: list[str] = []
        self.settings = pod.settings()
        self.configure(**settings)
        self.set_credentials(LOGINS)

    def configure(self, **changes: Any) -> None:
        self.settings |= changes
        self.settings_file.write_text(json.dumps(self.settings, indent=2) + "\n")

    def set_credentials(self, credentials: dict[str, Any]) -> None:
        self.credentials_file.touch(mode=0o600)
        self.credentials_file.write_text(json.dumps(credentials))

    def command(self) -> list[str]:
        return [
            *self.wrapper,
            str(DAEMON),
            *("--config", str(self.settings_file)),
            *("--credentials", str(self.credentials_file)),
            *("--state-dir", str(self.state_dir)),
            *("--socket", str(self.socket)),
            *([] if self.bus else ["--no-dbus"]),
        ]

    def launch(self) -> Process:
        self.process = self.pod.host.start(self.command(), self.log_file, env=self.environment())
        return self.process

    def start(self) -> None:
        process = self.launch()
        until(lambda: process.popen.poll() is not None or self.answers())
        if process.popen.returncode is not None:
            raise RuntimeError(f"the daemon exited:\n{self.log()}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        process, self.process = self.process, None
        return process.stop(how) if process else 0

    def restart(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.stop(how)
        self.start()

    def log(self) -> str:
        return self.log_file.read_text() if self.log_file.exists() else ""

    def environment(self) -> dict[str, str]:
        unsudoed = {name: value for name, value in os.environ.items() if name != "SUDO_UID"}
        return unsudoed | {
            "GCCTL_SOCKET": str(self.socket),
            "GCCTL_CREDENTIALS": str(self.credentials_file),
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.pod.folder}/bus",
            "HOME": str(self.pod.folder),
            "PATH": f"{BIN}:{os.environ['PATH']}",
        }

    def gcctl(self, *words: object, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.pod.host.run("gcctl", *map(str, words), env=self.environment(), **options)

    def rack_tool(self, *words: object, **options: Any) -> subprocess.CompletedProcess[str]:
        options = {"env": self.environment(), "stdin": subprocess.DEVNULL, **options}
        return self.pod.host.run("rack_tool", *map(str, words), **options)

    def json(self, *words: object) -> dict[str, Any]:
        return dict(json.loads(self.gcctl("--json", *words).stdout))

    def call(self, method: str, **parameters: Any) -> dict[str, Any]:
        return self.send({"method": f"io.gcipu.Network.{method}", "parameters": parameters})

    def send(self, request: dict[str, Any]) -> dict[str, Any]:
        """Returns the first reply to a Varlink request."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(2 * LIMIT)
            connection.connect(str(self.socket))
            connection.sendall(json.dumps(request).encode() + b"\0")
            received = b""
            while b"\0" not in received and (chunk := connection.recv(1 << 16)):
                received += chunk
        return dict(json.loads(received.partition(b"\0")[0]))

    def ask(self, method: str, **parameters: Any) -> dict[str, Any]:
        """A call that must succeed. Tests poll with these, since starting gcctl costs far more."""
        reply = self.call(method, **parameters)
        if "error" in reply:
            raise RuntimeError(f"{method} gave {reply}")
        return dict(reply["parameters"])

    def answers(self) -> bool:
        with suppress(OSError, ValueError):
            return "error" not in self.call("GetStatus")
        return False

    def status(self) -> dict[str, Any]:
        return self.ask("GetStatus")

    def details(self, number: int) -> dict[str, Any]:
        return self.ask("GetUnit", unit=str(number))

    def unit(self, number: int) -> dict[str, Any]:
        return dict(self.details(number)["unit"])

    def warnings(self) -> dict[str, dict[str, str]]:
        return {warning["code"]: warning for warning in self.status()["warnings"]}

    def wait_for_warning(self, code: str) -> dict[str, str]:
        return until(lambda: self.warnings().get(code, {}))

    def wait_ready(self) -> dict[str, Any]:
        return self.json("wait", "--timeout", 90)

    def wait_for_sensors(self) -> None:
        """A machine's sensors are first read a moment after it is ready."""
        units = {unit["unit"] for unit in self.status()["units"]}
        until(lambda: {sensor["unit"] for sensor in self.ask("ListSensors")["sensors"]} == units)

    def history_codes(self) -> set[str]:
        return {event["code"] for event in self.ask("GetHistory")["events"]}

    def wait_until_all_is_saved(self) -> None:
        """A warning is logged once it has lasted, and that writes the state."""
        until(lambda: all(f"{w['message']}. Fix" in self.log() for w in self.status()["warnings"]))
        # A command is answered only when all before it is on disk.
        self.ask("Reload")

    def leases(self) -> dict[str, dict[str, Any]]:
        return {lease["mac"]: lease for lease in self.ask("ListLeases")["leases"]}

    def counter(self, kind: str, name: str) -> int:
        return next(int(c["value"]) for c in self.ask("ListLeases")[kind] if c["name"] == name)
