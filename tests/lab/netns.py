"""Network namespaces that have no name, and so cannot be left behind."""

import ctypes
import errno
import fcntl
import json
import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lab.waiting import LIMIT, abridged

CLONE_NEWNET = 0x40000000
SIOCGIFADDR = 0x8915
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _open_current() -> int:
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


@contextmanager
def _returning() -> Iterator[None]:
    home = _open_current()
    try:
        yield
    finally:
        _check(_libc.setns(home, CLONE_NEWNET))
        os.close(home)


def run_program(
    *command: str, check: bool = True, timeout: float = 2 * LIMIT, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Its limit is longer than a wait's, so that a program that waits can say why it gave up."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, check=False, **options
        )
    except subprocess.TimeoutExpired as late:
        printed = ((late.stdout or b"") + (late.stderr or b"")).decode(errors="replace")
        raise TimeoutError(
            f"{command} still runs after {timeout} s, and has printed: {abridged(printed, 6000)}"
        ) from None
    if check and done.returncode != 0:
        raise RuntimeError(f"{command} gave {done.returncode}: {done.stdout}{done.stderr}")
    return done


class Process:
    """A program and its children, with their output in a file."""

    def __init__(self, command: list[str], log: Path, **options: Any) -> None:
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **options,
            )

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait(self, timeout: float = 2 * LIMIT) -> int:
        try:
            return self.popen.wait(timeout)
        except subprocess.TimeoutExpired as late:
            printed = abridged(self.output(), 6000)
            raise TimeoutError(
                f"{late.cmd} still runs after {timeout} s, and has printed: {printed}"
            ) from None

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        if self.popen.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, how)
        return self.wait()


class Netns:
    def __init__(self) -> None:
        if not os.environ.get("LAB_SANDBOX"):
            raise RuntimeError("the lab runs only under tests/lab/sandbox; use ./dev test")
        with _returning():
            _check(_libc.unshare(CLONE_NEWNET))
            self._fd = _open_current()
        self.path = f"/proc/{os.getpid()}/fd/{self._fd}"
        self._processes: list[Process] = []
        # A new namespace copies these from the real host.
        for name in ("ip_forward", "conf/all/rp_filter", "conf/all/arp_ignore"):
            self.sysctl(name, 0)
        self.ip("link set lo up")

    def close(self) -> None:
        for process in self._processes:
            process.stop()
        os.close(self._fd)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets and programs that this thread makes meanwhile belong to the namespace."""
        with _returning():
            _check(_libc.setns(self._fd, CLONE_NEWNET))
            yield

    def socket(self, *kind: int) -> socket.socket:
        with self.entered():
            return socket.socket(*kind)

    def run(self, *command: str, **options: Any) -> subprocess.CompletedProcess[str]:
        with self.entered():
            return run_program(*command, **options)

    def start(self, command: list[str], log: Path, **options: Any) -> Process:
        with self.entered():
            self._processes.append(Process(command, log, **options))
        return self._processes[-1]

    def ip(self, *commands: str) -> None:
        self.run("ip", "-batch", "-", input="\n".join(commands) + "\n")

    def nft(self, rules: str) -> None:
        self.run("nft", "-f", "-", input=rules + "\n")

    def sysctl(self, ipv4_name: str, value: int) -> None:
        with self.entered():
            Path("/proc/sys/net/ipv4", ipv4_name).write_text(str(value))

    def link(self, name: str) -> dict[str, Any]:
        [link] = json.loads(self.run("ip", "-json", "address", "show", "dev", name).stdout)
        return dict(link)

    def prefixes(self, link: str) -> list[str]:
        entries = self.link(link)["addr_info"]
        return [f"{e['local']}/{e['prefixlen']}" for e in entries if e["family"] == "inet"]

    def address(self, link: str) -> str | None:
        """The link's first. Large pods ask this too often to start `ip` each time."""
        with self.socket(socket.AF_INET, socket.SOCK_DGRAM) as asker:
            try:
                reply = fcntl.ioctl(asker, SIOCGIFADDR, link.encode().ljust(40, b"\0"))
            except OSError as error:
                if error.errno != errno.EADDRNOTAVAIL:
                    raise
                return None
        return socket.inet_ntoa(reply[20:24])
