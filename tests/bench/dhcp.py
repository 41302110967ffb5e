"""DHCP, beside Kea and dnsmasq. Each serves the same switched pod in turn, from the same disk."""

import json
import re
import shutil
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

from bench.common import (
    cabled,
    cache_files_of,
    command_times,
    medians,
    report,
    start_peer,
    unpacked,
)
from bench.load import Load, mac_of
from lab.machine import PARTS
from lab.netns import Process
from lab.pod import MANAGEMENT
from lab.product import Daemon, resident_kib
from lab.racks import RDMA, SwitchedPod, rack_and_slot
from lab.scripted_dhcp import ScriptedClient
from lab.waiting import until

SERVERS = ("ours", "Kea", "dnsmasq")
# The second byte of the addresses of each kind of part.
NETWORKS = dict(zip(PARTS, (1, 2, 5), strict=True))


class Contest:
    """Every server is given the same fixed address for each scripted part."""

    def __init__(self, daemon: Daemon, machines: int) -> None:
        self.daemon, self.pod = daemon, daemon.pod
        units = range(1, machines + 1)
        self._numbers = {
            (unit, part): 3 * unit + PARTS.index(part) for unit in units for part in PARTS
        }
        rnic = self.pod.machines[1].rnic
        rnic.netns.ip(f"link set {rnic.link} up")
        self._management = ScriptedClient(self.pod)
        self._rdma = ScriptedClient(self.pod, netns=rnic.netns, link=rnic.link)
        self.known = self.load(range(1, 2), ("bmc",))
        self.everyone = self.load(units)
        daemon.configure(
            count=machines,
            units=[
                {"unit": n} | {f"{part}_mac": mac_of(self._numbers[n, part]) for part in PARTS}
                for n in units
            ],
            addresses={
                part: f"10.{network}.{{rack}}.{{slot}}" for part, network in NETWORKS.items()
            }
            | {"newcomers": "10.1.248.1-10.1.248.254"},
            slices={MANAGEMENT: ["10.1.1.150/16", "10.2.1.150/16"], RDMA: ["10.5.1.150/16"]},
        )
        # It leaves its addresses on the links, for the peers too.
        daemon.start()
        self.load(range(1, 2)).lease(0.05)
        daemon.stop()

    def load(self, units: range, parts: tuple[str, ...] = PARTS) -> Load:
        return Load(
            (self._rdma if part == "rnic" else self._management, self._numbers[unit, part])
            for unit in units
            for part in parts
        )

    def _fixed(self, part: str) -> list[tuple[str, str]]:
        return [
            (mac_of(number), "10.{}.{}.{}".format(NETWORKS[part], *rack_and_slot(unit)))
            for (unit, kind), number in self._numbers.items()
            if kind == part
        ]

    def _write(self, name: str, text: str) -> Path:
        (self.pod.folder / name).write_text(text)
        return self.pod.folder / name

    def _dnsmasq(self) -> list[str]:
        lines = [f"dhcp-range=10.{network}.0.0,static,255.255.0.0" for network in NETWORKS.values()]
        lines += [
            f"dhcp-host={mac},{address}" for part in PARTS for mac, address in self._fixed(part)
        ]
        config = self._write("dnsmasq.conf", "\n".join(lines) + "\n")
        flags = f"""--keep-in-foreground --conf-file={config} --port=0 --no-ping --pid-file
          --interface={MANAGEMENT},{RDMA} --dhcp-authoritative --user=root --group= --log-facility=-
          --dhcp-lease-max=4096 --dhcp-leasefile={self.daemon.state_dir}/dnsmasq.leases"""
        return ["dnsmasq", *flags.split()]

    def _kea(self) -> list[str]:
        bmcs, gateways, rnics = (
            {
                "id": network,
                "subnet": f"10.{network}.0.0/16",
                "reservations": [
                    {"hw-address": mac, "ip-address": address} for mac, address in self._fixed(part)
                ],
            }
            for part, network in NETWORKS.items()
        )
        leases = f"{self.daemon.state_dir}/kea.csv"
        kea = {
            # It would otherwise answer once for each address of the link.
            "interfaces-config": {"interfaces": [f"{MANAGEMENT}/10.1.1.150", RDMA]},
            "lease-database": {"type": "memfile", "name": leases, "lfc-interval": 0},
            "shared-networks": [{"name": "management", "subnet4": [bmcs, gateways]}],
            "subnet4": [rnics],
        }
        return [
            unpacked("kea-dhcp4"),
            "-c",
            str(self._write("kea.json", json.dumps({"Dhcp4": kea}))),
        ]

    @cached_property
    def _peers(self) -> dict[str, list[str]]:
        return {"dnsmasq": self._dnsmasq(), "Kea": self._kea()}

    def _launch(self, name: str) -> Process:
        if name == "ours":
            return self.daemon.launch()
        return start_peer(self.pod.host, self.pod.folder, self._peers[name])

    @contextmanager
    def serving(self, name: str) -> Iterator[Process]:
        """With no state but the known client's, and with all that it does at its start done."""
        shutil.rmtree(self.daemon.state_dir)
        self.daemon.state_dir.mkdir()
        process = self._launch(name)
        self.known.lease(0.01)
        time.sleep(0.5)
        yield process
        process.stop(signal.SIGTERM)

    def exchange(self, name: str) -> float:
        with self.serving(name):
            self.everyone.lease()
            time.sleep(2)
            return statistics.median(self.known.lease() for _ in range(300))

    def burst(self, name: str, at_once: int) -> float:
        with self.serving(name):
            return self.everyone.lease(at_once=at_once)

    def restarts(self, name: str) -> float:
        with self.serving(name):
            self.everyone.lease()
        times = []
        for _ in range(5):
            start = time.perf_counter()
            process = self._launch(name)
            self.known.lease(0.001)
            times.append(time.perf_counter() - start)
            process.stop(signal.SIGTERM)
        return statistics.median(times) * 1000

    def syncs_first(self, name: str) -> bool:
        """Whether a sync has ended by the time that it sends a new client's ACK."""
        with self.serving(name) as process:
            calls = "trace=fsync,fdatasync,sendto,sendmsg"
            command = ["strace", "-f", "-s0", "-e", calls, "-p", str(process.popen.pid)]
            tracer = self.pod.host.start(command, self.pod.folder / f"{name}.trace")
            until(lambda: "attached" in tracer.output())
            self.load(range(2, 3), ("bmc",)).lease()
            tracer.stop(signal.SIGINT)
        # A DHCP reply is the only message of some hundred bytes to a link or to port 68.
        reply = r"send.*(AF_PACKET|htons\(68\)).* = [2-5]\d\d$"
        return bool(re.search(rf"sync.* = 0$[\s\S]*{reply}", tracer.output(), re.MULTILINE))


@contextmanager
def contest_for(machines: int) -> Iterator[Contest]:
    with cabled(1, SwitchedPod) as daemon:
        yield Contest(daemon, machines)


def compare(rounds: int, trial: Callable[[str], float]) -> dict[str, float]:
    return medians(rounds, {name: partial(trial, name) for name in SERVERS})


def kea_resident_kib(machines: int) -> int:
    with contest_for(machines) as contest:
        with contest.serving("Kea") as kea:
            cache_files_of(kea)
        with contest.serving("Kea") as kea:
            contest.everyone.lease()
            return resident_kib(kea)


def run() -> None:
    with contest_for(4) as contest:
        syncs = (f"{name} {'yes' if contest.syncs_first(name) else 'no'}" for name in SERVERS)
        print(f"Syncs a new lease before its ACK\n    {', '.join(syncs)}")
        report(
            "Restart with 12 leases, until the first ACK",
            "ms",
            compare(3, contest.restarts),
            "dnsmasq",
            "1x",
        )
    with contest_for(256) as contest:
        # The peers' sockets overflow with them all at once, and not with 32.
        for at_once in (768, 32):
            bursts = compare(5, partial(contest.burst, at_once=at_once))
            report(f"768 new clients, {at_once} at a time", "ms", bursts, "dnsmasq", "0.2x")
            report("The same", "ms", bursts, "Kea", "0.4x")
        report(
            "Restart with 768 leases, until the first ACK",
            "ms",
            compare(3, contest.restarts),
            "dnsmasq",
            "1x",
        )
    with contest_for(1024) as contest:
        report(
            "A known client, among 3,072 leases", "ms", compare(3, contest.exchange), "Kea", "0.3x"
        )
        with contest.serving("ours") as process:
            start = time.process_time()
            for _ in range(1000):
                contest.known.lease()
            report("Of which the client's own CPU", "ms", {"each": time.process_time() - start})
            contest.everyone.lease()
            time.sleep(8)
            status = command_times(contest.daemon, {"ours": "gcctl status"}, 40)
            report("1,024 scripted machines: gcctl status", "ms", status, goal="50 ms")
            memory = {"ours": resident_kib(process) / 1024}
            report("1,024 scripted machines: resident memory", "MiB", memory, goal="64 MiB")
