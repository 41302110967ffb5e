"""Real kernels under QEMU: a pod's host with PCI network cards, and one machine's RDMA side."""

import base64
import shlex

from lab.host import BootedHost, as_user
from lab.netns import Process
from lab.paths import ROOTS
from lab.pod import CLIENT_ON_LAN, HOST_ON_LAN, MANAGEMENT, UPLINK, Pod
from lab.waiting import until

BOOT_LIMIT = 600


def _qemu(suite: str, kernel_options: str, cards: dict[str, str]) -> list[str]:
    """`cards` gives the MAC for each tap device. The image itself is never written."""
    image = ROOTS / f"vm-{suite}"
    if not image.exists():
        raise RuntimeError(f"{image} is missing: `./dev vm` makes it")
    command = ["qemu-system-x86_64", "-accel", "tcg", "-m", "768", "-nodefaults"]
    command += ["-display", "none", "-serial", "stdio", "-device", "virtio-rng-pci"]
    command += ["-kernel", f"{image}/kernel", "-initrd", f"{image}/initrd"]
    command += ["-drive", f"file={image}/disk,format=raw,if=virtio,snapshot=on"]
    command += ["-append", f"root=/dev/vda rw console=ttyS0 quiet mitigations=off {kernel_options}"]
    for tap, mac in cards.items():
        command += ["-netdev", f"tap,id={tap},ifname={tap},script=no,downscript=no"]
        command += ["-device", f"virtio-net-pci,netdev={tap},mac={mac},speed=100000,romfile="]
    return command


def _add_tap(pod: Pod, tap: str, hub: str) -> None:
    pod.host.ip(f"tuntap add {tap} mode tap", f"link set {tap} master {hub} up")


class VirtualHost(BootedHost):
    """It takes the cables of the lab's host, and is reached only by SSH over its uplink."""

    def __init__(self, pod: Pod, suite: str, kernel_options: str = "") -> None:
        super().__init__(pod, pod.outside)
        self._suite = suite
        links = [UPLINK, MANAGEMENT, *pod.rdma_links]
        # The image knows its uplink by the first of these.
        self.macs = {link: f"52:54:00:00:00:{index:02x}" for index, link in enumerate(links)}
        pod.host.ip(f"address flush dev {UPLINK}")
        for link in links:
            hub = f"hub-{link}"
            pod.host.ip(f"link add {hub} up type bridge ageing_time 0", f"link set {link} up")
            pod.host.ip(f"link set {link} master {hub}")
            _add_tap(pod, f"vm-{link}", hub)
        cards = {f"vm-{link}": mac for link, mac in self.macs.items()}
        self._key = pod.folder / "key"
        self._key.touch(mode=0o600)
        self._key.write_bytes((ROOTS / f"vm-{suite}/key").read_bytes())
        self.console = pod.host.start(_qemu(suite, kernel_options, cards), pod.folder / "console")

    def command(self, line: str, user: str) -> list[str]:
        options = ["BatchMode=yes", "ConnectTimeout=20", "StrictHostKeyChecking=no"]
        options += ["UserKnownHostsFile=/dev/null", "LogLevel=ERROR", "ServerAliveInterval=10"]
        options += ["ControlMaster=auto", f"ControlPath={self.pod.folder}/ssh", "ControlPersist=60"]
        ssh = ["ssh", "-F", "none", "-i", str(self._key), "-b", CLIENT_ON_LAN]
        ssh += [f"-o{option}" for option in options]
        return [*ssh, f"root@{HOST_ON_LAN}", shlex.join(as_user(user, line))]

    def write(self, path: str, content: str | bytes) -> None:
        data = base64.b64encode(content.encode() if isinstance(content, str) else content)
        self.run(f"mkdir -p $(dirname {path}); base64 --decode > {path}", input=data.decode())

    def wait_for_boot(self) -> None:
        until(self.has_booted, BOOT_LIMIT)

    def reboot(self) -> None:
        def boot_id() -> str:
            return self.run("cat /proc/sys/kernel/random/boot_id", check=False).stdout

        before = boot_id()
        self.run("systemctl reboot", check=False)
        until(lambda: boot_id() not in ("", before), BOOT_LIMIT)
        self.wait_for_boot()

    def name_links(self, names: dict[str, str]) -> None:
        """From the next boot, the card on each of the lab's links has the name given for it."""
        for link, name in names.items():
            rule = f"[Match]\nPermanentMACAddress={self.macs[link]}\n[Link]\nName={name}\n"
            self.write(f"/etc/systemd/network/10-{link}.link", rule)

    def start_rdma_peer(self, position: int) -> Process:
        """The lab's machines have no RDMA, so a second kernel serves it at this RNIC's address."""
        pod, rnic = self.pod, self.pod.machines[position].rnic
        _add_tap(pod, "peer", f"hub-{pod.cables[position]}")
        # Everything but RoCE is still the machine's to answer.
        pod.host.nft(
            'table netdev peer { chain in { type filter hook ingress device "peer" priority 0;'
            " policy drop; udp dport 4791 accept; arp operation request accept; }; }"
        )
        rnic.netns.nft(
            "table ip rdma { chain in { type filter hook input priority 0;"
            " udp dport 4791 drop; }; }"
        )
        [prefix] = rnic.netns.prefixes(rnic.link)
        options = f"init=/usr/local/sbin/rdma-peer net.ifnames=0 selinux=0 PREFIX={prefix}"
        peer = pod.host.start(_qemu(self._suite, options, {"peer": rnic.mac}), pod.folder / "peer")
        until(lambda: "the peer is listening" in peer.output(), BOOT_LIMIT)
        return peer
