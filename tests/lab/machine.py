"""One IPU-Machine: a BMC and a gateway, each a namespace with a real DHCP client."""

import random
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lab.bmc import PASSWORD, Bmc
from lab.dhcp_clients import start_client
from lab.netns import Netns, Process
from lab.release import Updater
from lab.services import Handler, Request, Response, Service, http
from lab.sshd import PROGRAM_PORT, Dropbear, Sshd, stand_ins
from lab.vipu import CONTROLLER, GATEWAY_PASSWORD, Vipu

PARTS = ("bmc", "gateway", "rnic")


def random_mac(rng: random.Random) -> str:
    return ":".join(f"{byte:02x}" for byte in b"\x70\x69\x79" + rng.randbytes(3))


class Port:
    """A network port of a machine."""

    def __init__(self, netns: Netns, link: str, mac: str, client: str, folder: Path) -> None:
        self.netns = netns
        self.link = link
        self.mac = mac
        self.client = client
        # More flags for that client.
        self.flags: list[str] = []
        # Deleting the host's end of a veth pair takes this end too.
        self.is_fitted = True
        self.process: Process | None = None
        self._folder = folder

    @property
    def address(self) -> str | None:
        return self.netns.address(self.link)

    def up(self) -> None:
        if not self.is_fitted:
            return
        self.netns.ip(f"link set {self.link} up")
        if self.process is None:
            self.process = start_client(
                self.client, self.netns, self.link, self._folder, self.flags
            )

    def stop_client(self) -> None:
        if self.process:
            self.process.stop()
        self.process = None

    def down(self) -> None:
        self.stop_client()
        if self.is_fitted:
            self.netns.ip(f"link set {self.link} down", f"address flush dev {self.link}")


class Machine:
    def __init__(
        self, serial: str, rng: random.Random, clients: tuple[str, ...], folder: Path
    ) -> None:
        folder.mkdir()
        self.serial = serial
        gateway = Netns()
        self.bmc, self.gateway, self.rnic = (
            Port(netns, link, random_mac(rng), rng.choice(clients), folder / part)
            for part, netns, link in zip(
                PARTS, (Netns(), gateway, gateway), ("eth0", "eth0", "rnic0"), strict=True
            )
        )
        gateway.sysctl("conf/all/rp_filter", 1)
        self.is_on = False
        self.metrics_name_serial = True
        model, _, number = serial.partition("-")
        self.board_serial = f"{number}.0002.{model}"
        self.web = Bmc(serial, folder, lambda: self.is_on, self._set_power, self._take_order)
        self.updater = Updater(self._restart_with_new_keys)
        self.vipu = Vipu(random.Random(serial), self._follow_vipu)
        self.sshd: dict[str, Sshd] = {}
        self._folder = folder
        # What a gateway's port gets at power-on, in place of the usual. None leaves it closed.
        self.overrides: dict[int, Handler | None] = {}
        self._services: dict[int, Service] = {}

    def fit_ssh(self, on_bmc: type[Sshd] = Dropbear) -> None:
        """Before it boots. Most tests have no use for it."""
        (self._folder / "boot_id").touch()
        servers: dict[str, tuple[type[Sshd], str, str]] = {
            "bmc": (on_bmc, "root", PASSWORD),
            "gateway": (Sshd, "itadmin", GATEWAY_PASSWORD),
        }
        for part, (server, user, password) in servers.items():
            netns, folder = getattr(self, part).netns, self._folder / f"{part}-ssh"
            self.sshd[part] = server(netns, folder, user, password, self._folder)
        self.web.on_new_password = self.sshd["bmc"].set_password

    def set_gateway_password(self, password: str) -> None:
        self.vipu.password = password
        self.sshd["gateway"].set_password(password)

    def _run_on_gateway(self, words: list[str]) -> tuple[int, str]:
        if words[0] != "chpasswd":
            return self.vipu(words)
        user, _, password = words[1].partition(":")
        if user != "itadmin":
            return 1, f"chpasswd: line 1: user '{user}' does not exist\n"
        self.set_gateway_password(password)
        return 0, ""

    def _take_order(self, order: dict[str, Any]) -> Response:
        if order.pop("gateway") != [self.gateway.address, "itadmin", self.vipu.password]:
            return Response(403, "cannot log in to the gateway")
        if order["command"] == "status":
            return Response(200, self.updater.running() if self.is_on else "unreachable")
        return self.updater(order)

    def _restart_with_new_keys(self, gateway_too: bool, while_off: Callable[[], None]) -> None:
        self.web.renew_certificate()
        self.sshd["bmc"].renew_key()
        self.stop_bmc()
        if gateway_too:
            self.power_off()
            while_off()
            self.sshd["gateway"].renew_key()
            # A new image starts with the factory's services.
            self.vipu.running.add(CONTROLLER)
            self.power_on()
        self.start_bmc()

    def release(self) -> str:
        return self.updater.version

    def addresses(self) -> tuple[str | None, str | None]:
        return self.gateway.address, self.rnic.address

    def _set_power(self, on: bool) -> None:
        if on != self.is_on:
            self.power_on() if on else self.power_off()

    def _follow_vipu(self) -> None:
        self.serve(8090, self._banner("controller") if CONTROLLER in self.vipu.running else None)

    def set_controller(self, runs: bool) -> None:
        (self.vipu.running.add if runs else self.vipu.running.discard)(CONTROLLER)
        if self.is_on:
            self._follow_vipu()

    def set_ipuof(self, runs: bool) -> None:
        self.serve(50052, self._banner("IPUoF") if runs and self.is_on else None)

    def close(self) -> None:
        self.updater.restarting.acquire()
        for port in list(self._services):
            self.serve(port, None)
        self.bmc.netns.close()
        self.gateway.netns.close()

    def serve(self, port: int, handler: Handler | None) -> None:
        """Port 443 is the BMC's, and all others are the gateway's."""
        if port in self._services:
            self._services.pop(port).stop()
        if handler:
            netns = (self.bmc if port == 443 else self.gateway).netns
            self._services[port] = Service(netns, port, handler)

    def start_web(self) -> None:
        self.serve(443, http(self.web, self.web.tls_context))

    def start_bmc(self) -> None:
        self.start_web()
        if self.sshd:
            self.sshd["bmc"].start()
        self.bmc.up()

    def stop_bmc(self) -> None:
        self.bmc.down()
        self.serve(443, None)

    def power_on(self) -> None:
        self.is_on = True
        (self._folder / "boot_id").write_text(f"{uuid.uuid4()}\n")
        self.serve(2112, http(self._metrics))
        for port, name in ((8080, "agent"), (8092, "web"), (9900, "envoy"), (50052, "IPUoF")):
            self.serve(port, self._banner(name))
        for port, handler in self.overrides.items():
            self.serve(port, handler)
        self._follow_vipu()
        if self.sshd:
            self.serve(PROGRAM_PORT, stand_ins(self._run_on_gateway))
            self.sshd["gateway"].start()
        self.gateway.up()
        self.rnic.up()

    def power_off(self) -> None:
        """As through the BMC, which stays up."""
        self.is_on = False
        self.gateway.down()
        self.rnic.down()
        for port in set(self._services) - {443}:
            self.serve(port, None)

    def plug_in(self) -> None:
        self.start_bmc()
        self.power_on()

    def unplug(self) -> None:
        self.power_off()
        self.stop_bmc()

    def _banner(self, name: str) -> Handler:
        return http(lambda _: Response(200, f"{name} of {self.serial}\n"))

    def _metrics(self, request: Request) -> Response:
        if request.path != "/metrics":
            return Response(404)
        board = f'board="{self.board_serial}",' if self.metrics_name_serial else ""
        lines = [
            "# HELP ipu_temperature_celsius Die temperature.",
            "# TYPE ipu_temperature_celsius gauge",
        ]
        lines += [f'ipu_temperature_celsius{{{board}ipu="{ipu}"}} {40 + ipu}' for ipu in range(4)]
        return Response(200, "\n".join(lines) + "\n")
