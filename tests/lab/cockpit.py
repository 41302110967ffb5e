"""Debian's own Cockpit on a booted host."""

from lab.host import BootedHost

PORT = 9090
PAGE = "/gc-ipu-network"


def start_cockpit(host: BootedHost) -> None:
    """It takes plain HTTP from the host's own loopback address."""
    host.run("systemctl start cockpit.socket")


def add_login(host: BootedHost, name: str, password: str, group: str = "users") -> None:
    host.run(f"useradd --create-home --shell /bin/bash --groups {group} {name}")
    host.run("chpasswd", input=f"{name}:{password}\n")
