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

    def release(self) -> str:
        """The release that it runs."""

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
        self.allocations: dict[str, list[str]] = {}
        self.failed: set[str] = set()
        # These four are what is unknown of the real controller.
        self.has_allocations = True
        self.passes_over_dead_agents = True
        self.takes_new_boards = True
        self.clusters_dead_agents = True
        # The V-IPU of the controller, and that of this machine's agent.
        self.version = "1.18.1"
        self.polls_while_pending = 2
        self.can_discover = True
        self.verb_to_remove = "delete"
        self.bad_links = 0
        # The error state of each of this machine's IPUs that has one.
        self.ipu_errors: dict[int, str] = {}
        # Asked first about each command line. None lets it through.
        self.intercept: Callable[[str], tuple[int, str] | None] = lambda _: None
        self.history: list[str] = []
        # The board that each agent's host first had.
        self._boards: dict[str, str] = {}
        self._rnics: dict[str | None, str | None] = {}
        self._pending: Counter[str] = Counter()
        self._rng = rng
        self._services_changed = services_changed
        self._lock = threading.Lock()

    def changes(self) -> list[str]:
        return [line for line in self.history if line.startswith(CHANGING)]

    def __call__(self, words: list[str]) -> tuple[int, str]:
        if words[0] == "sudo" and words.pop(1) != self.password:
            return 1, "sudo: 1 incorrect password attempt\n"
        if words[0] == "sudo" and ("sh" in words or words[-1] == "-l"):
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
                return f"vipu-admin version {self.version}\n"
            case ["vipu-admin", "--help"]:
                verbs = ("create", self.verb_to_remove, "get", "list", "test")
                return "Available Commands:\n" + "".join(f"  {v}  See --help\n" for v in verbs)
            case ["vipu", "list", "ipu-attrs"] if CONTROLLER in self.running:
                return self._ipu_attributes()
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

    def _usable(self) -> dict[str | None, Peer]:
        return {
            host: peer
            for host, peer in self._reachable().items()
            if host
            and peer.vipu.version == self.version
            and (
                self._boards.setdefault(host, peer.board_serial) == peer.board_serial
                or self.takes_new_boards
            )
        }

    def _ipu_attributes(self) -> str:
        peers = self._reachable()
        rows: list[list[object]] = []
        for name, host in self.agents.items():
            for index in range(4) if host in peers else ():
                state = peers[host].vipu.ipu_errors.get(index, "no errors")
                rows += [
                    [name, index, "ipu error state", state],
                    ["", "", "average die temp", f"{41 + index}.5 C"],
                    ["", "", "ipu utilisation", "0.00%"],
                ]
        return self._table("Agent|IPU|Attribute|Value", rows)

    def _state(self, partition: str) -> str:
        return (
            "ERROR"
            if partition in self.failed
            else "PENDING"
            if self._pending[partition]
            else "ACTIVE"
        )

    def _admin(self, words: list[str]) -> str:
        match words:
            case ["--server-version"]:
                return f"version: {self.version}\nhost: localhost:8090\n"
            case ["list", "allocations"] if self.has_allocations:
                return self._table(
                    "Allocation ID|Agents",
                    [[a, " ".join(hosts)] for a, hosts in self.allocations.items()],
                )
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
                    [name, cluster, 1, "N/A", "DNC", size, 1, self._state(name)]
                    for name, (cluster, size, _) in self.partitions.items()
                ]
                headings = "Partition|Cluster|ILDs|GW Routing|ILD Routing|Size|GCDs|State"
                return self._table(headings, rows)
            case ["get", "agent", name]:
                peer = self._reachable().get(self.agents[name])
                rows = [["Agent", name], ["Status", "Up" if peer else "Down"]]
                if peer:
                    rows += [
                        ["Board serial number", peer.board_serial],
                        ["Version", peer.vipu.version],
                    ]
                    rows += [["IPUoF version", f"v{peer.release()}"]]
                return "".join(f"{key} | {value}\n" for key, value in rows) + SECOND_TABLE
            case ["get", "partition", name, "--gcd", "0", "--ipuof-configs"] if (
                self._state(name) == "ACTIVE"
            ):
                _, size, ipus = self.partitions[name]
                devices = [{"ip": rnic, "device_id": number} for rnic, number in ipus[:size]]
                return json.dumps({"devices": devices, "attributes": {"partition": name}}) + "\n"
            case ["test", "cluster", name] if name in self.clusters:
                links = 19 * len(self.clusters[name])
                bad = self.bad_links + len(set(self.clusters[name]) - set(self._usable()))
                verdict = "Link 1B of unit 2 is down" if bad else "Every link is up"
                results: list[list[object]] = [
                    ["Cabling", "0.79s", "12/12", "As expected"],
                    ["IPU-Link", "139.99s", f"{links - bad}/{links}", verdict],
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
                if not self.clusters_dead_agents and set(hosts) - set(self._usable()):
                    raise Refused("an agent is down")
                self.clusters[name], self.shapes[name] = hosts, " ".join(shape)
            case ["allocation", "--agents", names] if self.has_allocations:
                hosts = [self.agents[agent] for agent in names.split(",")]
                if name in self.allocations or any(
                    set(hosts) & set(taken) for taken in self.allocations.values()
                ):
                    raise Refused("an agent is in another allocation")
                self.allocations[name] = hosts
            case [
                "partition",
                "--cluster" | "--allocation" as flag,
                within,
                given,
                "--reconfigurable",
            ] if name not in self.partitions:
                hosts = (self.clusters if flag == "--cluster" else self.allocations)[within]
                self._place(name, int(given.removeprefix("--size=")), hosts)
            case _:
                raise Refused(f"cannot create that {kind}")

    def _place(self, name: str, size: int, hosts: list[str]) -> None:
        """A partition starts at a multiple of its size, which the product does not assume."""
        cluster = next(
            (c for c, members in self.clusters.items() if set(hosts) <= set(members)), ""
        )
        usable = self._usable()
        self._rnics |= {host: peer.addresses()[1] for host, peer in usable.items()}
        places = [(host, number) for host in self.clusters[cluster] for number in range(4)]
        taken = {ipu for _, _, held in self.partitions.values() for ipu in held}
        for start in range(0, len(places) - size + 1, size) if size.bit_count() == 1 else ():
            on = {host for host, _ in places[start : start + size]}
            ipus = [
                (self._rnics.get(host) or host, number)
                for host, number in places[start : start + size]
            ]
            has_dead = not on <= set(usable)
            if (
                on <= set(hosts)
                and not taken & set(ipus)
                and not (has_dead and self.passes_over_dead_agents)
            ):
                self.partitions[name] = (cluster, size, list(ipus))
                self._pending[name] = self.polls_while_pending + 1
                (self.failed.add if has_dead else self.failed.discard)(name)
                return
        raise Refused("no room for that partition")

    def _remove(self, kind: str, name: str, _: list[str]) -> None:
        if kind == "partition":
            del self.partitions[name]
        elif kind == "allocation":
            del self.allocations[name]
        elif kind == "cluster" and not self.partitions and not self.allocations:
            del self.clusters[name]
        elif kind == "agent" and not self.clusters:
            self._boards.pop(self.agents.pop(name), None)
        else:
            raise Refused(f"the {kind} is in use")
