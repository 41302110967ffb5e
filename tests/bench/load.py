"""DHCP clients whose frames are made beforehand, so that the time is the server's."""

import selectors
import socket
import time
from collections.abc import Iterable

from lab.scripted_dhcp import DISCOVER, REQUEST, Options, ScriptedClient

SO_RCVBUFFORCE = 33
BLANK = b"????"


def mac_of(number: int) -> str:
    return f"02:00:00:01:{number >> 8:02x}:{number & 255:02x}"


def _frame(link: ScriptedClient, kind: int, number: int, options: Options) -> bytes:
    """A client with its link's own MAC is answered by unicast, as most real ones are."""
    mac = mac_of(number)
    payload = link.payload(kind, number, mac, broadcast=mac != link.mac, options=options)
    return link.frame(payload.ljust(300, b"\0"))


class Load:
    def __init__(self, clients: Iterable[tuple[ScriptedClient, int]]) -> None:
        """Each client is a number, with the link that it is on."""
        self._clients = {
            number: (
                link.socket,
                _frame(link, DISCOVER, number, {}),
                _frame(link, REQUEST, number, {50: BLANK, 54: BLANK}).split(BLANK),
            )
            for link, number in clients
        }
        # With epoll, the server would also pay for each other Load that has the same socket.
        self._sockets = selectors.PollSelector()
        for link_socket in {link for link, _, _ in self._clients.values()}:
            self._sockets.register(link_socket, selectors.EVENT_READ, link_socket)
            link_socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 23)

    def _discover(self, number: int) -> None:
        link, discover, _ = self._clients[number]
        link.send(discover)

    def _receive(self, timeout: float) -> bytes:
        ready = self._sockets.select(timeout)
        return bytes(ready[0][0].data.recv(2000)) if ready else b""

    def lease(self, repeat_after: float = 0.02, at_once: int = 32) -> float:
        """The milliseconds until every client is acknowledged.

        Those that have been left out ask again once the server has been silent for `repeat_after`.
        """
        while self._receive(0):
            pass
        addresses: dict[int, bytes] = {}
        numbers = list(self._clients)
        asking, waiting = set(numbers[:at_once]), numbers[at_once:]
        requesting = set()
        start = time.perf_counter()
        while time.perf_counter() - start < 30:
            for number in asking:
                self._discover(number)
            while reply := self._receive(repeat_after):
                number, address = int.from_bytes(reply[46:50], "big"), reply[58:62]
                if reply[34:38] != b"\0\x43\0\x44" or number not in self._clients:
                    continue
                options = reply[282:]
                if b"\x35\x01\x02" in options:
                    link, _, (head, middle, tail) = self._clients[number]
                    server = options.partition(b"\x36\x04")[2][:4]
                    link.send(head + address + middle + server + tail)
                    requesting.add(number)
                    repeat_after = max(repeat_after, 0.02)
                elif b"\x35\x01\x05" in options and number in asking and number in requesting:
                    addresses[number] = address
                    asking.remove(number)
                    if waiting:
                        asking.add(waiting[-1])
                        self._discover(waiting.pop())
                if len(addresses) == len(numbers):
                    elapsed = time.perf_counter() - start
                    if len(set(addresses.values())) != len(addresses):
                        raise RuntimeError("an address was given twice")
                    return elapsed * 1000
        raise TimeoutError(f"only {len(addresses)} clients were acknowledged")
