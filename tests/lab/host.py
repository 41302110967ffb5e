"""A booted system that a pod is cabled to, and the way to run commands on it."""

import subprocess
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from lab.netns import Netns, Process
from lab.pod import Pod


def as_user(user: str, line: str) -> list[str]:
    clean = ["env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8"]
    become = ["setpriv", "--reuid", user, "--regid", user, "--init-groups"]
    return [*clean, *become, "bash", "-ec", line]


class BootedHost(ABC):
    def __init__(self, pod: Pod, reached_from: Netns) -> None:
        self.pod = pod
        self._reached_from = reached_from

    @abstractmethod
    def command(self, line: str, user: str) -> list[str]:
        """What runs a line of bash there."""

    @abstractmethod
    def write(self, path: str, content: str | bytes) -> None: ...

    def run(
        self, line: str, user: str = "root", **options: Any
    ) -> subprocess.CompletedProcess[str]:
        return self._reached_from.run(*self.command(line, user), **options)

    def out(self, line: str, user: str = "root") -> str:
        return self.run(line, user).stdout.strip()

    def start(self, line: str, user: str = "root") -> Process:
        log = Path(tempfile.mkdtemp(dir=self.pod.folder), "log")
        return self._reached_from.start(self.command(line, user), log)

    def has_booted(self) -> bool:
        state = self.run("systemctl is-system-running", check=False).stdout.strip()
        return state in ("running", "degraded")
