"""What stands for a running job."""

import socket
import threading
from contextlib import suppress

from lab.waiting import LIMIT, until

ECHO_PORT = 7


def echo(connection):
    while data := connection.recv(4096):
        connection.sendall(data)


class Stream:
    """Stands for a job: bytes going to and fro on one RDMA link."""

    def __init__(self, pod, machine):
        machine.serve(ECHO_PORT, echo)
        self.rounds = 0
        # A DHCP client may give its address up for a while after a carrier comes back.
        address = until(lambda: machine.rnic.address)
        self.socket = pod.host.socket()
        self.socket.settimeout(LIMIT / 2)
        self.socket.connect((address, ECHO_PORT))
        self.closing = threading.Event()
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def run(self):
        with self.socket, suppress(OSError):
            while not self.closing.wait(0.02) and self.socket.send(b"x") and self.socket.recv(1):
                self.rounds += 1

    def is_flowing(self):
        before = self.rounds
        until(lambda: self.rounds > before or not self.thread.is_alive())
        return self.thread.is_alive()

    def close(self):
        self.closing.set()
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
