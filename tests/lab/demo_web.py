"""Serves a booted host's Cockpit on a loopback port of the machine that the lab runs on.

The lab has no route out. So the port is opened first, by running this module, and the lab is
started with the open socket.
"""

import argparse
import os
import secrets
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from lab import cockpit, shell
from lab.container import Container
from lab.controller import controller_actions
from lab.netns import Netns
from lab.paths import BIN

HANDS_SOCKET = BIN.parent / "demo.socket"
HELP = f"""To cause a fault, type ./dev and one of these in another terminal:

{shell.HANDS}  lab stop daemon, lab start daemon
  lab exit                        remove it all, as Ctrl-C does

N is a unit's number. A stopped fan takes up to 30 s to show.
"""


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _relay(browser: socket.socket, host: Netns) -> None:
    with browser, host.socket() as server, suppress(OSError):
        server.connect(("127.0.0.1", cockpit.PORT))
        replies = threading.Thread(target=_copy, args=(server, browser), daemon=True)
        replies.start()
        _copy(browser, server)
        replies.join()


def _accept(listener: socket.socket, host: Netns) -> None:
    while True:
        threading.Thread(target=_relay, args=(listener.accept()[0], host), daemon=True).start()


def serve(listener: socket.socket, host: Container) -> None:
    password = secrets.token_urlsafe(9)
    cockpit.add_login(host, "keeper", password, "gc-ipu")
    cockpit.start_cockpit(host)
    threading.Thread(target=_accept, args=(listener, host.pod.host), daemon=True).start()
    has_ended = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: has_ended.set())
    more: shell.Actions = {
        "stop daemon": lambda: host.out("systemctl stop gc-ipu-network"),
        "start daemon": lambda: host.out("systemctl start gc-ipu-network"),
        "exit": has_ended.set,
        **controller_actions(host),
    }
    shell.listen(HANDS_SOCKET, lambda words: shell.perform(host.pod, words, more, HELP))
    os.chown(HANDS_SOCKET, int(os.environ.get("SUDO_UID", 0)), -1)
    print(f"\nOpen http://127.0.0.1:{listener.getsockname()[1]}{cockpit.PAGE}")
    print(f"Log in as keeper, with the password {password}\n\n{HELP}", flush=True)
    has_ended.wait()
    HANDS_SOCKET.unlink()


def _start_lab() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", add_help=False, allow_abbrev=False)
    parser.add_argument("--port", type=int, default=0)
    try:
        listener = socket.create_server(("127.0.0.1", parser.parse_known_args()[0].port))
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot listen on that port: {error}. Choose another with --port.")
    listener.set_inheritable(True)
    sandbox = str(Path(__file__).with_name("sandbox"))
    demo = [sys.executable, "-m", "lab.demo", f"--listener={listener.fileno()}", *sys.argv[1:]]
    os.execv(sandbox, [sandbox, *demo])


if __name__ == "__main__":
    _start_lab()
