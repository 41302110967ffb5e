"""TCP services that run as threads of the lab, inside a machine's namespace."""

import json
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from typing import Any

from lab.netns import Netns

Handler = Callable[[socket.socket], None]


class Service:
    def __init__(self, netns: Netns, port: int, handler: Handler) -> None:
        self._handler = handler
        self._listener = netns.socket()
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._listener.bind(("", port))
        self._listener.listen(512)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._handler(connection)

    def stop(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    def json(self) -> dict[str, Any]:
        with suppress(ValueError):
            if isinstance(value := json.loads(self.body), dict):
                return value
        return {}


@dataclass
class Response:
    status: int
    # Bytes go as they are, text as plain text, and anything else as JSON.
    body: Any = ""
    headers: dict[str, str] = field(default_factory=dict)


# Bytes in place of a Response are written raw, and the connection is then closed.
Application = Callable[[Request], Response | bytes]


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, connection: socket.socket, application: Application) -> None:
        self.application = application
        no_server: Any = None
        super().__init__(connection, ("", 0), no_server)

    def answer(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.application(Request(self.command, self.path, self.headers, sent))
        if isinstance(response, bytes):
            self.wfile.write(response)
            self.close_connection = True
            return
        body, kind = response.body, "text/plain; version=0.0.4"
        if not isinstance(body, str | bytes):
            body, kind = json.dumps(body), "application/json"
        content = body.encode() if isinstance(body, str) else body
        self.send_response(response.status)
        headers = {"Content-Type": kind, "Content-Length": str(len(content))} | response.headers
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_: Any) -> None:
        """The lab's output is kept for the product."""


def http(application: Application, tls: Callable[[], ssl.SSLContext] | None = None) -> Handler:
    def handle(connection: socket.socket) -> None:
        with tls().wrap_socket(connection, server_side=True) if tls else connection as stream:
            _Exchange(stream, application)

    return handle
