"""A DHCP client that says just what a test tells it to."""

import itertools
import socket
import struct
from dataclasses import dataclass
from typing import Any

from lab.netns import Netns
from lab.pod import Pod

DISCOVER, OFFER, REQUEST, DECLINE, ACK, NAK, RELEASE, INFORM = range(1, 9)
XIDS = itertools.count(1)
Options = dict[int, str | bytes]


def checksum(data: bytes) -> int:
    data += b"\0" * (len(data) % 2)
    return int(-sum(struct.unpack(f"!{len(data) // 2}H", data)) % 0xFFFF)


def mac_bytes(mac: str) -> bytes:
    return bytes.fromhex(mac.replace(":", ""))


@dataclass
class Reply:
    kind: int
    address: str
    options: dict[int, bytes]
    to_mac: bytes
    to_address: str
    next_server: str
    boot_file: bytes


class ScriptedClient:
    def __init__(
        self,
        pod: Pod,
        mac: str = "02:00:00:00:00:01",
        netns: Netns | None = None,
        link: str = "eth0",
    ) -> None:
        self.mac = mac
        # The kernel leaves the checksum unfinished, for a server that uses its UDP on a veth.
        self.checks_udp = True
        self.netns = netns or pod.add_guest(mac)
        self.socket = self.netns.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.socket.bind((link, 0x0800))
        self.socket.settimeout(30)

    def frame(self, payload: bytes) -> bytes:
        udp = struct.pack("!4H", 68, 67, 8 + len(payload), 0) + payload
        header = struct.pack("!2H4x2B2x4x", 0x4500, 20 + len(udp), 64, 17) + b"\xff" * 4
        header = header[:10] + struct.pack("!H", checksum(header)) + header[12:]
        return b"\xff" * 6 + mac_bytes(self.mac) + b"\x08\x00" + header + udp

    def send_payload(self, payload: bytes) -> None:
        self.socket.send(self.frame(payload))

    def payload(
        self,
        kind: int,
        xid: int = 0,
        mac: str | None = None,
        ciaddr: str = "0.0.0.0",
        broadcast: bool = False,
        options: Options | None = None,
    ) -> bytes:
        fixed = struct.pack("!4BI2H", 1, 1, 6, 0, xid, 0, broadcast << 15)
        fixed += socket.inet_aton(ciaddr) + bytes(12) + mac_bytes(mac or self.mac)
        encoded = b""
        typed: Options = {53: bytes([kind])}
        for code, value in (typed | (options or {})).items():
            raw = socket.inet_aton(value) if isinstance(value, str) else value
            encoded += bytes([code, len(raw)]) + raw
        return fixed.ljust(236, b"\0") + b"\x63\x82\x53\x63" + encoded + b"\xff"

    def send(self, kind: int, **fields: Any) -> int:
        xid = next(XIDS)
        self.send_payload(self.payload(kind, xid, **fields))
        return xid

    def receive(self, xid: int) -> Reply:
        while True:
            frame = self.socket.recv(2000)
            ip, udp, bootp = frame[14:34], frame[34:], frame[42:]
            if udp[:4] == b"\0\x43\0\x44" and bootp[4:8] == struct.pack("!I", xid):
                break
        assert checksum(ip) == 0
        assert udp[6:8] != b"\0\0"
        assert (
            not self.checks_udp or checksum(ip[12:] + struct.pack("!2H", 17, len(udp)) + udp) == 0
        )
        options, rest = {}, bootp[240:]
        while rest[0] != 255:
            options[rest[0]], rest = rest[2 : 2 + rest[1]], rest[2 + rest[1] :]
        address, to_address = socket.inet_ntoa(bootp[16:20]), socket.inet_ntoa(ip[16:])
        boot = socket.inet_ntoa(bootp[20:24]), bootp[108:236].rstrip(b"\0")
        return Reply(options[53][0], address, options, frame[:6], to_address, *boot)

    def ask(self, kind: int, **fields: Any) -> Reply:
        return self.receive(self.send(kind, **fields))

    def lease(self, mac: str | None = None, options: Options | None = None) -> Reply:
        offer = self.ask(DISCOVER, mac=mac, broadcast=True, options=options)
        chosen: Options = {50: offer.address, 54: offer.options[54], **(options or {})}
        ack = self.ask(REQUEST, mac=mac, broadcast=True, options=chosen)
        assert ack.kind == ACK
        return ack
