"""DHCP, beside Kea and dnsmasq. Each serves the same link in turn, with state on the same disk."""

import json
import re
import select
import shutil
import signal
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from bench.common import (
    cabled,
    cache_files_of,
    medians,
    peer_environment,
    report,
    start_peer,
    unpacked,
)
from lab.netns import Process
from lab.product import Daemon, resident_kib
from lab.scripted_dhcp import DISCOVER, REQUEST, Options, ScriptedClient
from lab.waiting import until

HOST, FIRST, LAST = "10.44.44.1", "10.44.44.2", "10.44.44.126"
SERVERS = ("ours", "Kea", "dnsmasq")
SO_RCVBUFFORCE = 33


class Load:
    """Clients whose frames are made beforehand, so that the time is the server's."""

    def __init__(self, client: ScriptedClient, numbers: range) -> None:
        self._socket = client.socket

        def frame(kind: int, n: int, options: Options) -> bytes:
            mac = f"02:00:00:01:{n >> 8:02x}:{n & 255:02x}"
            payload = client.payload(kind, n, mac, broadcast=True, options=options)
            return client.frame(payload.ljust(300, b"\0"))

        self._discovers = {n: frame(DISCOVER, n, {}) for n in numbers}
        blank = b"????"
        self._requests = {n: frame(REQUEST, n, {50: blank, 54: HOST}).split(blank) for n in numbers}

    def lease(self, repeat_after: float = 30) -> float:
        """The milliseconds until every client is acknowledged."""
        while select.select([self._socket], [], [], 0)[0]:
            self._socket.recv(2000)
        addresses: dict[int, bytes] = {}
        start = time.perf_counter()
        while time.perf_counter() - start < 30:
            for frame in self._discovers.values():
                self._socket.send(frame)
            while select.select([self._socket], [], [], repeat_after)[0]:
                reply = self._socket.recv(2000)
                xid, address = int.from_bytes(reply[46:50], "big"), reply[58:62]
                if reply[34:38] != b"\0\x43\0\x44" or xid not in self._requests:
                    continue
                if b"\x35\x01\x02" in reply[282:]:
                    self._socket.send(address.join(self._requests[xid]))
                    repeat_after = 30
                elif b"\x35\x01\x05" in reply[282:]:
                    addresses[xid] = address
                else:
                    # dnsmasq may offer one address to two clients, and refuse the second.
                    self._socket.send(self._discovers[xid])
                if len(addresses) == len(self._requests):
                    elapsed = time.perf_counter() - start
                    if len(set(addresses.values())) != len(addresses):
                        raise RuntimeError("an address was given twice")
                    return elapsed * 1000
        raise TimeoutError(f"only {len(addresses)} clients were acknowledged")


class Contest:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon, self.pod = daemon, daemon.pod
        self.client = ScriptedClient(self.pod)
        self.client.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 22)
        self.known = Load(self.client, range(1, 2))
        # It leaves its addresses on the links, for the peers too.
        daemon.start()
        self.known.lease(0.01)
        daemon.stop()

    def _launch(self, name: str) -> Process:
        state = self.daemon.state_dir
        if name == "ours":
            return self.daemon.launch()
        if name == "dnsmasq":
            flags = "--keep-in-foreground --conf-file=/dev/null --port=0 --no-ping --pid-file"
            flags += " --interface=eno1 --dhcp-authoritative --user=root --group= --log-facility=-"
            flags += f" --dhcp-range={FIRST},{LAST} --dhcp-leasefile={state}/dnsmasq.leases"
            return start_peer(self.pod.host, self.pod.folder, ["dnsmasq", *flags.split()])
        kea = {
            "interfaces-config": {"interfaces": ["eno1"]},
            "lease-database": {"type": "memfile", "name": f"{state}/kea.csv", "lfc-interval": 0},
            "subnet4": [
                {"id": 1, "subnet": "10.44.44.0/25", "pools": [{"pool": f"{FIRST}-{LAST}"}]}
            ],
        }
        config = self.pod.folder / "kea.json"
        if not config.exists():
            config.write_text(json.dumps({"Dhcp4": kea}))
        return start_peer(
            self.pod.host, self.pod.folder, [unpacked("kea-dhcp4"), "-c", str(config)]
        )

    @contextmanager
    def serving(self, name: str) -> Iterator[Process]:
        """With no state but the known client's, and with all that it does at its start done."""
        shutil.rmtree(self.daemon.state_dir)
        self.daemon.state_dir.mkdir()
        process = self._launch(name)
        self.known.lease(0.01)
        time.sleep(0.3)
        yield process
        process.stop(signal.SIGTERM)

    def exchange(self, name: str) -> float:
        with self.serving(name):
            return statistics.median(self.known.lease() for _ in range(200))

    def burst(self, name: str) -> float:
        newcomers = Load(self.client, range(100, 196))
        with self.serving(name):
            return newcomers.lease()

    def restart(self, name: str) -> float:
        with self.serving(name):
            Load(self.client, range(100, 111)).lease()
        start = time.perf_counter()
        process = self._launch(name)
        self.known.lease(0.001)
        elapsed = time.perf_counter() - start
        process.stop(signal.SIGTERM)
        return elapsed * 1000

    def syncs_first(self, name: str) -> bool:
        """Whether a sync has ended by the time that it sends a newcomer's ACK."""
        with self.serving(name) as process:
            calls = "trace=fsync,fdatasync,sendto,sendmsg"
            command = ["strace", "-f", "-s0", "-e", calls, "-p", str(process.popen.pid)]
            tracer = self.pod.host.start(command, self.pod.folder / f"{name}.trace")
            until(lambda: "attached" in tracer.output())
            Load(self.client, range(50, 51)).lease()
            tracer.stop(signal.SIGINT)
        # A DHCP reply is the only message of some hundred bytes to a link or to port 68.
        reply = r"send.*(AF_PACKET|htons\(68\)).* = [2-5]\d\d$"
        return bool(re.search(rf"sync.* = 0$[\s\S]*{reply}", tracer.output(), re.MULTILINE))

    def perfdhcp(self) -> str:
        guest = self.client.netns
        with self.serving("ours"):
            guest.ip(f"address add {LAST}/25 dev eth0")
            flags = "-4 -l eth0 -R 96 -r 2000 -n 20000 -W 1000000"
            command = [unpacked("perfdhcp"), *flags.split(), HOST]
            said = guest.run(*command, env=peer_environment(self.pod.folder), check=False).stdout
            leases = [lease["address"] for lease in self.daemon.leases().values()]
        sent, drops = (
            sum(map(int, re.findall(rf"^{key}: (\d+)", said, re.M)))
            for key in ("sent packets", "drops")
        )
        given = f"{len(leases)} clients have {len(set(leases))} addresses"
        return f"{sent} packets, {drops} drops; {given}"


def kea_resident_kib() -> int:
    with cabled(4) as daemon:
        contest = Contest(daemon)
        with contest.serving("Kea") as kea:
            cache_files_of(kea)
        with contest.serving("Kea") as kea:
            Load(contest.client, range(100, 111)).lease()
            return resident_kib(kea)


def run() -> None:
    with cabled(4) as daemon:
        contest = Contest(daemon)

        def compare(rounds: int, trial: Callable[[str], float]) -> dict[str, float]:
            return medians(rounds, {name: partial(trial, name) for name in SERVERS})

        syncs = ", ".join(
            f"{name} {'yes' if contest.syncs_first(name) else 'no'}" for name in SERVERS
        )
        print(f"Syncs a new lease before its ACK\n    {syncs}")
        report("One exchange for a known client", "ms", compare(5, contest.exchange), "Kea", "0.8x")
        report("96 new clients at once", "ms", compare(9, contest.burst), "dnsmasq", "0.5x")
        report("Restart, until the first ACK", "ms", compare(15, contest.restart), "Kea", "0.5x")
        print(f"perfdhcp\n    {contest.perfdhcp()}")
