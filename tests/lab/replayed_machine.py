"""Makes a machine of the lab answer as a recorded one did. Nothing that was recorded is run."""

import json
import re
import secrets
from collections.abc import Callable
from pathlib import Path

from lab.bmc import MUST_CHANGE
from lab.machine import Machine, Port
from lab.recording import Record
from lab.services import Request, Response, http
from lab.sshd import Dropbear, Sshd

PROFILE = Path(__file__).parents[2] / "conf/machine-profile.json"
GATEWAY_PORTS = (2112, 8080, 8092, 9900)


def _profile_patterns() -> dict[str, re.Pattern[str]]:
    profile = json.loads(re.sub(r"(?m)^\s*//.*", "", PROFILE.read_text()))
    return {
        entry: re.compile(re.sub(r"\\\{[a-z]+\\\}", r"(\\S+)", re.escape(command)))
        for entry, command in profile.items()
    }


class RecordedShell:
    """The owner may have changed a command in their profile, so its output is found by its key."""

    def __init__(self, commands: list[Record], translate: Callable[[str], str]) -> None:
        self._commands, self._translate = commands, translate
        self._patterns = _profile_patterns()

    def __call__(self, line: str) -> tuple[int, str]:
        for command in self._commands:
            pattern = self._patterns.get(command["entry"])
            match = pattern.fullmatch(line.removeprefix("recorded ")) if pattern else None
            if match and set(match.groups()) <= set(command["command"].split()):
                output = command["out"] + (command["err"] if command["status"] else "")
                return command["status"], self._translate(output)
        return 127, "The report has nothing for this command.\n"


class RecordedWeb:
    def __init__(self, read: Record) -> None:
        self._read = read
        self._replies = {
            (one["method"], one["path"], one["login"]): one for one in read["exchanges"]
        }
        self._logins = {login for _, _, login in self._replies}

    def __call__(self, request: Request) -> Response | bytes:
        headers, state = request.headers, self._read["login"]
        has_session = "X-Auth-Token" in headers or "Cookie" in headers
        login = "session" if has_session else "basic" if "Authorization" in headers else None
        is_login = request.method == "POST" and not login
        # A daemon that has been refused sends no more logins, so the report may have none.
        if (login or is_login) and state == "must-change-password":
            return Response(403, {"error": MUST_CHANGE})
        if (
            (login or is_login)
            and state != "ok"
            or (login == "basic" and login not in self._logins)
        ):
            return Response(401, {})
        if self._read["older_api_refuses"] and request.path.startswith(("/xyz/", "/login")):
            return Response(401, {})
        key = (request.method, request.path)
        reply = next(
            filter(
                None, (self._replies.get((*key, how)) for how in (login, "session", "basic", None))
            ),
            None,
        )
        if reply is None:
            return Response(404 if request.method != "DELETE" else 200, {})
        if reply["status"] < 200:
            return b""
        extra = {"Content-Type": reply["content_type"], "Location": reply["location"]}
        if is_login:
            token = secrets.token_hex(10)
            extra |= {"X-Auth-Token": token, "Set-Cookie": f"SESSION={token}"}
        safe = {name: re.sub("[^ -~]", "", value) for name, value in extra.items() if value}
        return Response(reply["status"], reply["body"].encode(), safe)


def _ask_as_recorded(port: Port, part: Record) -> None:
    """A real client sends the recorded options. Those about the lease itself are the client's."""
    options = {
        one["code"]: one["hex"] for one in (part["read"]["dhcp"] or {"options": []})["options"]
    }
    if options:
        port.flags = [
            "-o",
            *(f"-O{code}" for code in bytes.fromhex(options.get(55, ""))[:64] if 0 < code < 255),
        ]
        port.flags += [f"-x{code}:{options[code][:128]}" for code in (12, 60) if options.get(code)]


class ReplayedMachine:
    """`parts` has the record of each part that the machine has, by its role."""

    def __init__(self, machine: Machine, parts: dict[str, Record]) -> None:
        self.machine, self.parts = machine, parts
        greeting = dict(parts["bmc"]["ports"]).get(22, "") if "bmc" in parts else ""
        machine.fit_ssh(Dropbear if "dropbear" in greeting else Sshd)
        machine.sshd["gateway"].force_stand_in("recorded")
        for role, part in parts.items():
            _ask_as_recorded(getattr(machine, role), part)
            if part["ssh_trouble"] and role in machine.sshd:
                machine.sshd[role].set_password(secrets.token_hex(8))

    def start(self) -> None:
        self.machine.is_on = True
        if "bmc" in self.parts:
            self._start_bmc(self.parts["bmc"])
        if "gateway" in self.parts:
            self._start_gateway(self.parts["gateway"])
        for role, server in self.machine.sshd.items():
            if role in self.parts and 22 not in dict(self.parts[role]["ports"]):
                server.stop()
        if rnic := self.parts.get("rnic"):
            self.machine.gateway.netns.sysctl(
                "icmp_echo_ignore_all", int(rnic["answers_ping"] is False)
            )
            if not rnic["ports"]:
                self.machine.serve(50052, None)

    def _start_bmc(self, part: Record) -> None:
        web, read = self.machine.web, part["read"]
        web.intercept = RecordedWeb(read)
        web.resumes_tls = read["resumes_tls"] is not False
        self.machine.start_bmc()
        if 443 not in dict(part["ports"]):
            self.machine.serve(443, None)

    def _start_gateway(self, part: Record) -> None:
        machine, ports = self.machine, dict(part["ports"])
        machine.gateway.netns.sysctl(
            "conf/all/arp_ignore", int(part["read"]["answers_on_rdma"] is False)
        )
        metrics = RecordedWeb(part["read"])
        machine.overrides = {port: None for port in GATEWAY_PORTS if port not in ports}
        for port in ports.keys() & {8092, 9900}:
            if not ports[port].startswith("HTTP/"):
                machine.overrides[port] = lambda _: None
        machine.overrides.setdefault(2112, http(metrics))
        machine.power_on()
