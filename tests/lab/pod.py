"""A host, its cables, a rack of machines, and an outside LAN with one client on it."""

import json
import random
from pathlib import Path
from typing import Any

from lab.machine import PARTS, Machine
from lab.netns import Netns
from lab.waiting import until

MANAGEMENT = "eno1"
UPLINK = "eno2"
HOST_ON_LAN = "192.0.2.10"
CLIENT_ON_LAN = "192.0.2.99"


class Pod:
    """Positions count from 1 at the bottom of the rack. Machines start without power."""

    def __init__(
        self, folder: Path, count: int, seed: int = 1, clients: tuple[str, ...] = ("udhcpc",)
    ) -> None:
        self.folder = folder
        self.host, self.outside, self.cabling = Netns(), Netns(), Netns()
        self._rng = random.Random(seed)
        self._clients = clients
        self._serials = [f"8204721-{n:04}" for n in self._rng.sample(range(1, 9999), count + 16)]
        self._guests: list[Netns] = []
        self._has_ssh = False
        self.machines: dict[int, Machine] = {}
        self._lay_uplink()
        self._cable(count)

    def _cable(self, count: int) -> None:
        # Listed in natural order, which from enp10 on is not the alphabet's.
        self.rdma_links = [f"enp{9 + n // 2}s0f{n % 2}" for n in range(count)]
        self.cables = dict(enumerate(self.rdma_links, start=1))
        self.cabling.ip(*(f"link add switch{n} up type bridge" for n in self.cables))
        for position in range(1, count):
            self.cabling.ip(
                f"link add up{position} type veth peer name down{position + 1}",
                f"link set up{position} master switch{position} up",
                f"link set down{position + 1} master switch{position + 1} up",
            )
        self.lay_management_cable()
        for position, link in self.cables.items():
            self._lay_loose_cable(link)
            self._install(position)

    def close(self) -> None:
        for machine in self.machines.values():
            machine.close()
        for netns in (self.host, self.outside, self.cabling, *self._guests):
            netns.close()

    def _lay_uplink(self) -> None:
        self.host.ip(
            f"link add {UPLINK} up type veth peer name lan netns {self.outside.path}",
            f"address add {HOST_ON_LAN}/24 dev {UPLINK}",
            f"route add default via {CLIENT_ON_LAN}",
        )
        self.outside.ip(f"address add {CLIENT_ON_LAN}/24 dev lan", "link set lan up")

    def lay_management_cable(self, link: str = MANAGEMENT) -> None:
        top = len(self.cables)
        self.host.ip(f"link add {link} type veth peer name up{top} netns {self.cabling.path}")
        self.cabling.ip(f"link set up{top} master switch{top} up")

    def _lay_loose_cable(self, link: str) -> None:
        self.host.ip(f"link add {link} type veth peer name loose netns {self.cabling.path}")

    def remove_rdma_link(self, position: int) -> None:
        self.machines[position].rnic.stop_client()
        self.machines[position].rnic.is_fitted = False
        self.host.ip(f"link del {self.cables[position]}")

    def restore_rdma_link(self, position: int) -> None:
        self._lay_loose_cable(self.cables[position])
        self._attach_rdma("loose", self.machines[position])

    def _join_switch(self, position: int, port: str, netns: Netns, mac: str) -> None:
        self.cabling.ip(
            f"link add {port} type veth peer name eth0 address {mac} netns {netns.path}",
            f"link set {port} master {self._switch_at(position)} up",
        )

    def _switch_at(self, position: int) -> str:
        return f"switch{position}"

    def _install(self, position: int) -> Machine:
        serial = self._serials.pop()
        machine = Machine(serial, self._rng, self._clients, self.folder / serial)
        self.machines[position] = machine
        machine.vipu.peers = lambda: [m for m in self.machines.values() if m.is_on]
        if self._has_ssh:
            machine.fit_ssh()
        self._join_switch(position, f"bmc{position}", machine.bmc.netns, machine.bmc.mac)
        self._join_switch(position, f"gw{position}", machine.gateway.netns, machine.gateway.mac)
        self._attach_rdma("loose", machine)
        return machine

    def _attach_rdma(self, end: str, machine: Machine) -> None:
        rnic = machine.rnic
        self.cabling.ip(f"link set {end} netns {rnic.netns.path} name rnic0 address {rnic.mac}")
        rnic.is_fitted = True
        if machine.is_on:
            rnic.up()

    def _detach_rdma(self, machine: Machine, end: str) -> None:
        machine.rnic.down()
        machine.rnic.netns.ip(f"link set rnic0 netns {self.cabling.path} name {end}")

    def fit_ssh(self) -> None:
        self._has_ssh = True
        for machine in self.machines.values():
            machine.fit_ssh()

    def settings(self) -> dict[str, Any]:
        return {"mgmt": MANAGEMENT, "rnic": self._rng.sample(self.rdma_links, len(self.cables))}

    def boot(self) -> None:
        """Starts every BMC and gateway, in an order that gives no pairing away."""
        machines = self.machines.values()
        # A BMC that was read before its gateway's turn would report a machine that is off.
        for machine in machines:
            machine.is_on = True
        steps = [m.start_bmc for m in machines] + [m.power_on for m in machines]
        for step in self._rng.sample(steps, len(steps)):
            step()

    def drop_forwarded_packets(self) -> None:
        """As Docker does."""
        self.host.nft(
            "table inet docker { chain forward { type filter hook forward priority 0;"
            " policy drop; }; }"
        )

    def set_management_cable(self, position: int, plugged: bool) -> None:
        """The cable that enters this machine. Those below it hang on it too."""
        self.cabling.ip(f"link set up{position} {'up' if plugged else 'down'}")

    def set_rdma_cable(self, position: int, plugged: bool) -> None:
        self.machines[position].rnic.netns.ip(f"link set rnic0 {'up' if plugged else 'down'}")

    def swap_rdma_cables(self, first: int, second: int) -> None:
        self._detach_rdma(self.machines[first], "first")
        self._detach_rdma(self.machines[second], "second")
        self._attach_rdma("second", self.machines[first])
        self._attach_rdma("first", self.machines[second])
        self.cables[first], self.cables[second] = self.cables[second], self.cables[first]

    def replace(self, position: int) -> Machine:
        """Returns the new machine, cabled but without power."""
        old = self.machines[position]
        self._detach_rdma(old, "loose")
        self.cabling.ip(f"link del bmc{position}", f"link del gw{position}")
        old.close()
        return self._install(position)

    def add_guest(self, mac: str) -> Netns:
        """Some other device on the management cable. Its link is eth0, and works at once."""
        guest = Netns()
        self._guests.append(guest)
        self._join_switch(len(self.cables), f"guest{len(self._guests)}", guest, mac)
        guest.ip("link set eth0 up")
        until(self.switches_forward)
        return guest

    def switches_forward(self) -> bool:
        """A bridge hears of a port's carrier late, and until then drops its frames."""
        ports = json.loads(self.cabling.run("bridge", "-json", "link").stdout)
        return all(port["state"] == "forwarding" for port in ports if "LOWER_UP" in port["flags"])

    def truth(self) -> list[dict[str, Any]]:
        """Each machine as it sees itself, from the bottom up."""
        return [
            {"unit": position, "serial": machine.serial, "link": self.cables[position]}
            | {part: (getattr(machine, part).mac, getattr(machine, part).address) for part in PARTS}
            for position, machine in sorted(self.machines.items())
        ]


def as_truth(status: dict[str, Any]) -> list[dict[str, Any]]:
    """A reply of `gcctl status --json` in the form of Pod.truth()."""
    return [
        {"unit": unit["unit"], "serial": unit["serial"], "link": unit["rnic"]["link"]}
        | {part: unit[part] and (unit[part]["mac"], unit[part]["address"]) for part in PARTS}
        for unit in status["units"]
    ]
