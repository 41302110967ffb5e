"""The distribution's own DHCP clients, each kept away from the real host's files and name."""

from collections.abc import Sequence
from pathlib import Path

from lab.netns import Netns, Process

# udhcpc renews at half of its lease, whatever T1 it is sent.
PROMPT_KINDS = ("dhclient", "dhcpcd", "networkd")
KINDS = ("udhcpc", *PROMPT_KINDS)

# With no other user, the clients keep the one id that a user namespace has.
PASSWD = "root:x:0:0::/:/bin/sh\nsystemd-network:x:0:0::/:/bin/false\n"

PRIVATE = """
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var/lib
mount -t sysfs -o ro sysfs /sys
mount --bind "$PWD/passwd" /etc/passwd
mkdir -p /run/systemd/network /run/systemd/netif /var/lib/dhcpcd
if [ -e dhcp.network ]; then cp dhcp.network /run/systemd/network/00-lab.network; fi
exec "$@"
"""

UDHCPC_SCRIPT = """#!/bin/sh
case $1 in
  deconfig) ip -4 address flush dev "$interface" ;;
  bound | renew)
    ip address replace "$ip/$mask" dev "$interface"
    if [ -n "$mtu" ]; then ip link set "$interface" mtu "$mtu"; fi ;;
esac
"""

DHCLIENT_SCRIPT = """#!/bin/sh
case $reason in
  EXPIRE | FAIL | RELEASE | STOP) ip -4 address flush dev "$interface" ;;
  BOUND | RENEW | REBIND | REBOOT)
    ip address replace "$new_ip_address/$new_subnet_mask" dev "$interface"
    if [ -n "$new_interface_mtu" ]; then ip link set "$interface" mtu "$new_interface_mtu"; fi ;;
esac
"""

DHCLIENT_CONF = """initial-interval 1; backoff-cutoff 2; retry 1; reboot 2;
request subnet-mask, routers, domain-name-servers, host-name, interface-mtu, ntp-servers;
"""

DHCPCD_CONF = "ipv4only\nnodelay\nnoipv4ll\nduid\ntimeout 0\noption interface_mtu\n"

# As phosphor-networkd writes it on OpenBMC.
NETWORKD_CONF = """[Match]
Name={link}
[Network]
DHCP=ipv4
LinkLocalAddressing=no
IPv6AcceptRA=false
[DHCP]
ClientIdentifier=mac
UseDNS=true
UseNTP=true
UseHostname=true
SendHostname=true
UseMTU=true
"""


def _write(path: Path, text: str) -> str:
    path.write_text(text)
    path.chmod(0o755 if text.startswith("#!") else 0o644)
    return str(path)


def _command(kind: str, link: str, folder: Path) -> list[str]:
    if kind == "udhcpc":
        script = _write(folder / "script", UDHCPC_SCRIPT)
        return ["busybox", "udhcpc", "-f", "-T1", "-A1", "-Omtu", "-i", link, "-s", script]
    if kind == "dhclient":
        script = _write(folder / "script", DHCLIENT_SCRIPT)
        conf = _write(folder / "conf", DHCLIENT_CONF)
        leases = str(folder / "leases")
        return ["dhclient", "-d", "--no-pid", "-sf", script, "-cf", conf, "-lf", leases, link]
    if kind == "dhcpcd":
        return ["dhcpcd", "-B", "-c", "/bin/true", "-f", _write(folder / "conf", DHCPCD_CONF), link]
    _write(folder / "dhcp.network", NETWORKD_CONF.format(link=link))
    return ["/lib/systemd/systemd-networkd"]


def start_client(
    kind: str, netns: Netns, link: str, folder: Path, flags: Sequence[str] = ()
) -> Process:
    folder.mkdir(parents=True, exist_ok=True)
    _write(folder / "passwd", PASSWD)
    private = ["unshare", "--mount", "--uts", "sh", "-ec", PRIVATE, "sh"]
    return netns.start(
        [*private, *_command(kind, link, folder), *flags], folder / "log", cwd=folder
    )
