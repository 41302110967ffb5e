"""A gateway's V-IPU services and its vipu-admin. Both are made up, from the vendor's guides."""

import json
import random
import threading
from collections import Counter
from collections.abc import Callable
from typing import Protocol

GATEWAY_PASSWORD = "lab-gw-s3cret"
CONTROLLER, AGENT = "ipu-control.service", "ipu-node.service"
PROGRAMS = {
    "cron.service": "/usr/sbin/cron",
    CONTROLLER: "/usr/bin/vipu-server",
    AGENT: "/usr/bin/virm",
}
CHANGING = (
    "sudo",
    "vipu-admin create",
    "vipu-admin delete",
    "vipu-admin remove",
    "vipu-admin reset",
    "vipu-admin test",
)
# Its content is made up. Real output has one, under the first.
SECOND_TABLE = f"{'-' * 30}\nStatus | Attached\n{'-' * 30}\n"

# An RNIC's address, and a number from 0 to 3.
Ipu = tuple[str | None, int]


class Refused(Exception):
    pass


class Peer(Protocol):
    vipu: "Vipu"
    board_serial: str

    def addresses(self) -> tuple[str | None, str | None]:
        """Its gateway's, and its RNIC's."""


class Vipu:
    """Tests set the attributes to get the behaviour that they want."""

    def __init__(self, rng: random.Random, services_changed: Callable[[], None]) -> None:
        self.peers: Callable[[], list[Peer]] = list
        self.password = GATEWAY_PASSWORD
        # As it leaves the factory, every machine runs a controller.
        self.running = {CONTROLLER, AGENT}
        self.agents: dict[str, str] = {}
        self.clusters: dict[str, list[str]] = {}
        # The options that each cluster was made with.
        self.shapes: dict[str, str] = {}
        # Each has its cluster, its size and its IPUs.
        self.partitions: dict[str, tuple[str, int, list[Ipu]]] = {}
        self.polls_while_pending = 2
        self.can_discover = True
        self.verb_to_remove = "delete"
        self.bad_links = 0
        # Asked first about each command line. None lets it through.
        self.intercept: Callable[[str], tuple[int, str] | None] = lambda _: None
        self.history: list[str] = []
        self._pending: Counter[str] = Counter()
        self._rng = rng
        self._services_changed = services_changed
        self._lock = threading.Lock()

    def changes(self) -> list[str]:
        return [line for line in self.history if line.startswith(CHANGING)]

    def __call__(self, words: list[str]) -> tuple[int, str]:
        if words[0] == "sudo" and words.pop(1) != self.password:
            return 1, "sudo: 1 incorrect password attempt\n"
        if words[0] == "sudo" and "sh" in words:
            return 0, ""
        self.history.append(" ".join(words))
        if intercepted := self.intercept(self.history[-1]):
            return intercepted
        try:
            with self._lock:
                return 0, self._run(words)
        except (Refused, KeyError) as refusal:
            return 1, f"Error: {refusal}\n"

    def _run(self, words: list[str]) -> str:
        match words:
            case ["systemctl", "list-unit-files", *_]:
                return "getty@.service static\n" + "".join(f"{s} enabled\n" for s in PROGRAMS)
            case ["systemctl", "show", *asked]:
                return "\n".join(self._show(name) for name in asked if name in PROGRAMS)
            case ["sudo", "-S", "-p", "", "systemctl", verb, *_, name] if name in PROGRAMS:
                (self.running.discard if verb == "disable" else self.running.add)(name)
                self._services_changed()
                return ""
            case ["vipu-admin", "--version"]:
                return "vipu-admin version 1.18.1\n"
            case ["vipu-admin", "--help"]:
                verbs = ("create", self.verb_to_remove, "get", "list", "test")
                return "Available Commands:\n" + "".join(f"  {v}  See --help\n" for v in verbs)
            case ["vipu-admin", *rest] if CONTROLLER in self.running:
                return self._admin(rest)
        raise Refused("no such command, or no controller to connect to")

    def _show(self, name: str) -> str:
        state = "active" if name in self.running else "inactive"
        start = f"{{ path={PROGRAMS[name]} ; argv[]={PROGRAMS[name]} --for virm ; }}"
        return f"ExecStart={start}\nId={name}\nActiveState={state}\n"

    def _table(self, headings: str, rows: list[list[object]]) -> str:
        rows = [[*headings.split("|")], *rows]
        order = self._rng.sample(range(len(rows[0])), len(rows[0]))
        lines = [" | ".join(f"{row[i]!s:9}" for i in order) for row in rows]
        return "\n".join(["-" * 60, lines[0], "-" * 60, *lines[1:], "-" * 60, ""])

    def _reachable(self) -> dict[str | None, Peer]:
        return {p.addresses()[0]: p for p in self.peers() if AGENT in p.vipu.running}

    def _admin(self, words: list[str]) -> str:
        match words:
            case ["discover", "agent"] if self.can_discover:
                seen: list[list[object]] = [[host, 8081, "eth0"] for host in self._reachable()]
                return self._table("Host|Port|Network Interface", seen)
            case ["list", "agents"]:
                return self._table("Agent|Host|Port", [[*a, 8080] for a in self.agents.items()])
            case ["list", "clusters"]:
                return self._table(
                    "Cluster|Agents", [[c, len(a)] for c, a in self.clusters.items()]
                )
            case ["list", "partitions"]:
                self._pending -= Counter(self.partitions.keys())
                rows: list[list[object]] = [
                    [
                        name,
                        cluster,
                        1,
                        "N/A",
                        "DNC",
                        size,
                        1,
                        "PENDING" if self._pending[name] else "ACTIVE",
                    ]
                    for name, (cluster, size, _) in self.partitions.items()
                ]
                headings = "Partition|Cluster|ILDs|GW Routing|ILD Routing|Size|GCDs|State"
                return self._table(headings, rows)
            case ["get", "agent", name]:
                peer = self._reachable().get(self.agents[name])
                board = f"Board serial number | {peer.board_serial}\n" if peer else ""
                return (
                    f"Agent | {name}\nStatus | {'Up' if peer else 'Down'}\n{board}" + SECOND_TABLE
                )
            case ["get", "partition", name, "--gcd", "0", "--ipuof-configs"] if not self._pending[
                name
            ]:
                _, size, ipus = self.partitions[name]
                devices = [{"ip": rnic, "device_id": number} for rnic, number in ipus[:size]]
                return json.dumps({"devices": devices, "attributes": {"partition": name}}) + "\n"
            case ["test", "cluster", name] if name in self.clusters:
                links = 19 * len(self.clusters[name])
                verdict = "Link 1B of unit 2 is down" if self.bad_links else "Every link is up"
                results: list[list[object]] = [
                    ["Cabling", "0.79s", "12/12", "As expected"],
                    ["IPU-Link", "139.99s", f"{links - self.bad_links}/{links}", verdict],
                ]
                return f"Results for {name}\n" + self._table(
                    "Type|Duration|Passed|Summary", results
                )
            case ["reset", "partition", name] if name in self.partitions:
                self._pending[name] = self.polls_while_pending + 1
                return f"reset partition ({name}): success.\n"
            case [verb, kind, name, *options] if verb in ("create", self.verb_to_remove):
                (self._create if verb == "create" else self._remove)(kind, name, options)
                return f"{verb} {kind} ({name}): success.\n"
        raise Refused(f"cannot {' '.join(words)}")

    def _create(self, kind: str, name: str, options: list[str]) -> None:
        match [kind, *options]:
            case ["agent", "--host", host, "--port", "8080"] if name not in self.agents:
                self.agents[name] = host
            case ["cluster", "--agents", names, *shape] if name not in self.clusters:
                hosts = [self.agents[agent] for agent in names.split(",")]
                others = [peer.vipu for peer in self.peers() if peer.vipu is not self]
                if any(CONTROLLER in other.running for other in others):
                    raise Refused("another controller holds the agents")
                if any(set(hosts) & set(taken) for taken in self.clusters.values()):
                    raise Refused("an agent is in another cluster")
                self.clusters[name], self.shapes[name] = hosts, " ".join(shape)
            case ["partition", "--cluster", cluster, given, "--reconfigurable"] if (
                name not in self.partitions
            ):
                size = int(given.removeprefix("--size="))
                self.partitions[name] = (cluster, size, self._find_room(cluster, size))
                self._pending[name] = self.polls_while_pending + 1
            case _:
                raise Refused(f"cannot create that {kind}")

    def _find_room(self, cluster: str, size: int) -> list[Ipu]:
        """A partition starts at a multiple of its size, which the product does not assume."""
        peers = self._reachable()
        rnics = [
            peers[host].addresses()[1] if host in peers else None for host in self.clusters[cluster]
        ]
        ipus = [(rnic, number) for rnic in rnics for number in range(4)]
        taken = {ipu for _, _, held in self.partitions.values() for ipu in held}
        for start in range(0, len(ipus) - size + 1, size) if size.bit_count() == 1 else ():
            if all(ipu[0] and ipu not in taken for ipu in ipus[start : start + size]):
                return ipus[start : start + size]
        raise Refused("no room for that partition")

    def _remove(self, kind: str, name: str, _: list[str]) -> None:
        if kind == "partition":
            del self.partitions[name]
        elif kind == "cluster" and not self.partitions:
            del self.clusters[name]
        elif kind == "agent" and not self.clusters:
            del self.agents[name]
        else:
            raise Refused(f"the {kind} is in use")
