"""A switched pod: racks of machines, a management switch and an RDMA switch."""

import copy
import json
from collections.abc import Iterable
from typing import Any

from lab.bmc import Bmc
from lab.machine import PARTS, Machine, Port, random_mac
from lab.netns import Netns
from lab.pod import MANAGEMENT, Pod
from lab.services import Response, Service, http

RDMA = "enp9s0f0"
SLOTS = 16
LABEL = ("serial", "bmc_mac", "gateway_mac")


def rack_and_slot(position: int) -> tuple[int, int]:
    return (position - 1) // SLOTS + 1, (position - 1) % SLOTS + 1


class SwitchedPod(Pod):
    """Each switch is one bridge, whatever the number of racks."""

    def _cable(self, count: int) -> None:
        self.rdma_links = [RDMA]
        self.cables = dict.fromkeys(range(1, count + 1), RDMA)
        self.cabling.ip("link add management up type bridge", "link add rdma up type bridge")
        for link in (MANAGEMENT, RDMA):
            self.lay_host_cable(link)
        for position in self.cables:
            self._install(position)

    def _switch_at(self, position: int) -> str:
        return "management"

    def _install(self, position: int) -> Machine:
        self.cabling.ip(
            f"link add rnic{position} type veth peer name loose",
            f"link set rnic{position} master rdma up",
        )
        return super()._install(position)

    def _detach_rdma(self, machine: Machine, end: str) -> None:
        super()._detach_rdma(machine, end)
        self.cabling.ip(f"link del {end}")

    def swap_rdma_cables(self, first: int, second: int) -> None:
        """A switch does not care which of its ports a cable is in."""

    def lay_host_cable(self, link: str, end: str = "to") -> None:
        """Every link but the management link leads to the RDMA switch."""
        switch = "management" if link == MANAGEMENT else "rdma"
        self.host.ip(f"link add {link} type veth peer name {end}-{link} netns {self.cabling.path}")
        self.cabling.ip(f"link set {end}-{link} master {switch} up")

    def set_host_cable(self, link: str, plugged: bool) -> None:
        self.cabling.ip(f"link set to-{link} {'up' if plugged else 'down'}")

    def set_switch(self, link: str, is_on: bool) -> None:
        """Powers the switch that one of the host's links leads to."""
        switch, state = "management" if link == MANAGEMENT else "rdma", "up" if is_on else "down"
        ports = json.loads(self.cabling.run("ip", "-json", "link", "show", "master", switch).stdout)
        self.cabling.ip(*(f"link set {port['ifname']} {state}" for port in ports))

    def set_management_cable(self, position: int, plugged: bool) -> None:
        state = "up" if plugged else "down"
        self.cabling.ip(*(f"link set {port}{position} {state}" for port in ("bmc", "gw")))

    def add_server(self) -> "SwitchedPod":
        """Returns the pod as its second server has it. The site has addressed that server."""
        other = copy.copy(self)
        other.host, other.folder = Netns(), self.folder / "server2"
        other.folder.mkdir()
        self._guests.append(other.host)
        for link, address in ((MANAGEMENT, "10.1.3.102/22"), (RDMA, "10.1.5.102/24")):
            other.lay_host_cable(link, "two")
            other.host.ip(f"address add {address} dev {link}", f"link set {link} up")
        return other

    def add_pdu(self) -> tuple[Port, Bmc]:
        """It has yet to start. Nothing in its Redfish tells it from a machine's BMC."""
        mac, folder = random_mac(self._rng), self.folder / "pdu"
        folder.mkdir()
        port = Port(self.add_guest(mac), "eth0", mac, self._clients[0], folder)
        web = Bmc("PDU-77", folder, lambda: True, lambda _: None, lambda _: Response(404))
        Service(port.netns, 443, http(web, lambda: web.tls))
        return port, web

    def labels(self, keys: Iterable[str] = LABEL) -> list[dict[str, Any]]:
        """The machines' rear labels, as pins."""
        pins = []
        for position, machine in self.machines.items():
            known = {f"{part}_mac": getattr(machine, part).mac for part in PARTS}
            known["serial"] = machine.serial
            pins.append({"unit": position} | {key: known[key] for key in keys})
        return pins

    def labels_csv(self) -> str:
        """As a spreadsheet saves it."""
        rows: list[tuple[object, ...]] = [("Rack", "Slot", "Serial", "BMC MAC", "Gateway MAC")]
        for pin in self.labels():
            rows.append((*rack_and_slot(pin["unit"]), *(pin[key].upper() for key in LABEL)))
        return "\ufeff" + "".join(",".join(map(str, row)) + "\r\n" for row in rows)

    def factory_addresses(self, position: int) -> list[str]:
        """Those that the vendor's guides give a machine's three parts."""
        rack, slot = rack_and_slot(position)
        if len(self.machines) > SLOTS:
            return [f"10.{network}.{rack}.{slot}" for network in (1, 2, 5)]
        return [f"10.1.{network}.{slot}" for network in (1, 2, 5)]

    def has_factory_addresses(self) -> bool:
        return all(
            [getattr(machine, part).address for part in PARTS] == self.factory_addresses(position)
            for position, machine in self.machines.items()
        )

    def settings(self) -> dict[str, Any]:
        return {"fabric": "switched", "count": len(self.cables), "mgmt": MANAGEMENT, "rnic": RDMA}
