"""A BMC's web service, after OpenBMC's bmcweb: Redfish, and the older REST API."""

import base64
import secrets
import ssl
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lab.bmc_health import LOG_SERVICES, OLDER, Health, link
from lab.services import Request, Response

PASSWORD = "lab-bmc-s3cret"
ROOT = "/redfish/v1"
SESSIONS = f"{ROOT}/SessionService/Sessions"
ACCOUNTS = f"{ROOT}/AccountService/Accounts"
OLDER_PASSWORD = f"{OLDER}/user/root/action/SetPassword"
RESET = f"{ROOT}/Systems/system/Actions/ComputerSystem.Reset"
STATE = "xyz.openbmc_project.State"
OLDER_LOCATOR = f"{OLDER}/led/groups/enclosure_identify/attr/Asserted"
POWER_REQUESTS = {
    RESET: ("On", "GracefulShutdown", "ForceOff"),
    f"{OLDER}/state/host0/attr/RequestedHostTransition": (
        f"{STATE}.Host.Transition.On",
        f"{STATE}.Host.Transition.Off",
    ),
    f"{OLDER}/state/chassis0/attr/RequestedPowerTransition": (f"{STATE}.Chassis.Transition.Off",),
}
MUST_CHANGE = {"@Message.ExtendedInfo": [{"MessageId": "Base.1.13.0.PasswordChangeRequired"}]}


class Bmc:
    """Tests set the attributes to get the BMC that they want."""

    def __init__(
        self,
        serial: str,
        folder: Path,
        is_on: Callable[[], bool],
        set_power: Callable[[bool], None],
        take_order: Callable[[dict[str, Any]], Response],
    ) -> None:
        self.serial = serial
        self.password = PASSWORD
        self.firmware = "2.8.0"
        # Where the serial is given: "chassis", "system" or "older".
        self.serial_in = "chassis"
        self.member_id = "chassis"
        self.has_redfish = True
        self.allows_basic = True
        self.resumes_tls = True
        self.has_redfish_power = True
        # The Redfish property of its locator. With "", only the older API has one.
        self.locator_property = "LocationIndicatorActive"
        self.must_change_password = False
        self.health = Health(is_on)
        self.on_new_password: Callable[[str], None] = lambda _: None
        self.root_extras: dict[str, Any] = {}
        # Pages that are served beside the usual ones, or in their place. None is no page.
        self.pages: dict[str, Any] = {}
        # Asked first about each request. None lets it through.
        self.intercept: Callable[[Request], Response | bytes | None] = lambda _: None

        self.sessions: dict[str, str] = {}
        self.passwords_seen = 0
        self.failed_logins = 0
        self.requests = 0
        self.locator_is_lit = False
        self.power_requests: list[str] = []
        self._is_on, self._set_power, self._take_order = is_on, set_power, take_order
        self._pem = folder / "bmc.pem"
        self.renew_certificate()

    def renew_certificate(self) -> None:
        command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        made = subprocess.run(
            [*command.split(), "-subj", "/CN=testhost", "-keyout", "-"],
            capture_output=True,
            check=True,
        )
        self._pem.write_bytes(made.stdout)
        self.tls = self._new_context()

    def share_certificate(self, other: "Bmc") -> None:
        self._pem.write_bytes(other._pem.read_bytes())
        self.tls = self._new_context()

    def _new_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._pem)
        return context

    def tls_context(self) -> ssl.SSLContext:
        """A new context knows no earlier session."""
        return self.tls if self.resumes_tls else self._new_context()

    def page(self, path: str) -> Any:
        return (self._redfish() | self._older() | self.pages).get(path)

    def __call__(self, request: Request) -> Response | bytes:
        self.requests += 1
        if (intercepted := self.intercept(request)) is not None:
            return intercepted
        path = request.path.rstrip("/")
        if path.startswith("/redfish") and not self.has_redfish:
            return Response(404)
        if request.method == "POST" and path in (SESSIONS, "/login"):
            return self.log_in(path, request.json())
        if path not in ("/redfish", ROOT) and not self._is_authorised(request):
            return Response(401, {"error": {"message": "Unauthorized"}})
        if (request.method, path) == ("POST", "/logout") or request.method == "DELETE":
            return self._log_out(path, request.headers.get("X-Auth-Token", ""))
        if self.must_change_password and path not in ("/redfish", ROOT, f"{ACCOUNTS}/root"):
            return Response(403, {"error": MUST_CHANGE})
        if path == "/lab/order":
            return self._take_order(request.json())
        return self.serve_resource(request)

    def serve_resource(self, request: Request) -> Response:
        """To a client that has logged in."""
        path = request.path.rstrip("/")
        if (request.method, path) in (("PATCH", f"{ROOT}/Systems/system"), ("PUT", OLDER_LOCATOR)):
            asked = request.json().get("data" if path == OLDER_LOCATOR else self.locator_property)
            self.locator_is_lit = asked in (True, "Lit", "Blinking")
            return Response(400 if asked is None else 200, {})
        if (request.method, path) == ("PATCH", f"{ACCOUNTS}/root"):
            return self._set_password(request.json().get("Password"))
        if (request.method, path) == ("POST", OLDER_PASSWORD):
            return self._set_password(request.json()["data"][0])
        if request.method in ("POST", "PUT"):
            return self._power(path, request.json())
        resource = self.page(path)
        if resource is None or request.method != "GET":
            return Response(404 if resource is None else 405)
        return Response(200, resource)

    def _set_password(self, password: object) -> Response:
        # OpenBMC's limit is that of IPMI.
        if not isinstance(password, str) or not 8 <= len(password) <= 20:
            return Response(400, {})
        self.password, self.must_change_password = password, False
        self.on_new_password(password)
        return Response(200, {})

    def _power(self, path: str, body: dict[str, Any]) -> Response:
        asked = str(body.get("ResetType", body.get("data")))
        if asked not in POWER_REQUESTS.get(path, ()) or (
            path == RESET and not self.has_redfish_power
        ):
            return Response(400)
        self.power_requests.append(asked.removeprefix(f"{STATE}."))
        self._set_power(asked.endswith("On"))
        return Response(200, {})

    def _accepts(self, username: object, password: object, allowed: bool = True) -> bool:
        self.passwords_seen += 1
        accepted = allowed and (username, password) == ("root", self.password)
        self.failed_logins += not accepted
        return accepted

    def _is_authorised(self, request: Request) -> bool:
        if request.headers.get("X-Auth-Token") in self.sessions:
            return True
        scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Basic":
            return False
        username, _, password = base64.b64decode(encoded).decode().partition(":")
        return self._accepts(username, password, self.allows_basic)

    def log_in(self, path: str, body: dict[str, Any]) -> Response:
        keys = ("username", "password") if path == "/login" else ("UserName", "Password")
        if not self._accepts(body.get(keys[0]), body.get(keys[1])):
            return Response(401, {"error": {"message": "Invalid username or password"}})
        token, session = secrets.token_hex(10), f"{SESSIONS}/{secrets.token_hex(5)}"
        self.sessions[token] = session
        if path == "/login":
            return Response(200, {"token": token})
        notes = MUST_CHANGE if self.must_change_password else {}
        return Response(201, link(session) | notes, {"X-Auth-Token": token, "Location": session})

    def _log_out(self, path: str, token: str) -> Response:
        if path not in ("/logout", self.sessions.get(token)):
            return Response(404)
        self.sessions.pop(token, None)
        return Response(200, {})

    def _serial_for(self, place: str) -> str:
        return self.serial if self.serial_in == place else ""

    def _redfish(self) -> dict[str, Any]:
        power = "On" if self._is_on() else "Off"
        chassis = f"{ROOT}/Chassis/{self.member_id}"
        can_expand = self.health.shape == "expanded sensors"
        locators: dict[str, Any] = {
            "LocationIndicatorActive": self.locator_is_lit,
            "IndicatorLED": "Blinking" if self.locator_is_lit else "Off",
        }
        collections: dict[str, dict[str, dict[str, Any]]] = {
            "Chassis": {
                "powersupply0": {"ChassisType": "Component", "SerialNumber": "PSU7741K2"},
                self.member_id: {
                    "ChassisType": "RackMount",
                    "SerialNumber": self._serial_for("chassis"),
                }
                | self.health.chassis_links(chassis),
            },
            "Systems": {
                "system": {
                    "SerialNumber": self._serial_for("system"),
                    "PowerState": power,
                    "LogServices": link(LOG_SERVICES),
                    "Actions": {"#ComputerSystem.Reset": {"target": RESET}},
                }
                | {key: value for key, value in locators.items() if key == self.locator_property}
            },
            "Managers": {
                "bmc": {"FirmwareVersion": self.firmware, "DateTime": self.health.clock()}
            },
        }
        tree: dict[str, Any] = {
            "/redfish": {"v1": f"{ROOT}/"},
            ROOT: link(ROOT)
            | {
                "Id": "RootService",
                "RedfishVersion": "1.9.0",
                "Links": {"Sessions": link(SESSIONS)},
                "AccountService": link(f"{ROOT}/AccountService"),
                "ProtocolFeaturesSupported": {
                    "ExpandQuery": {"NoLinks": can_expand, "Levels": can_expand}
                },
            }
            | {name: link(f"{ROOT}/{name}") for name in collections}
            | self.root_extras,
            f"{ROOT}/AccountService": {"Accounts": link(ACCOUNTS)},
            ACCOUNTS: {"Members": [link(f"{ACCOUNTS}/root")]},
            f"{ACCOUNTS}/root": {"UserName": "root"},
        } | self.health.redfish(chassis)
        for name, members in collections.items():
            paths = {f"{ROOT}/{name}/{key}": {"Id": key} | value for key, value in members.items()}
            tree[f"{ROOT}/{name}"] = link(f"{ROOT}/{name}") | {
                "Name": f"{name} Collection",
                "Members": [link(path) for path in paths],
                "Members@odata.count": len(paths),
            }
            tree |= {path: link(path) | value for path, value in paths.items()}
        return tree

    def _older(self) -> dict[str, Any]:
        power = "xyz.openbmc_project.State.Chassis.PowerState." + ("On" if self._is_on() else "Off")
        system = f"{OLDER}/inventory/system"
        data = {
            OLDER: [f"{OLDER}/inventory", f"{OLDER}/state"],
            f"{OLDER}/inventory/enumerate": {
                f"{system}/chassis/cPortL1_ipu3NM0B": {"SerialNumber": "CN19 4471 A"},
                f"{system}/chassis": {"SerialNumber": self.serial},
                system: {"SerialNumber": "N/A"},
            },
            f"{OLDER}/state/chassis0/attr/CurrentPowerState": power,
            OLDER_LOCATOR: self.locator_is_lit,
        } | self.health.older()
        return {path: {"data": value, "status": "ok"} for path, value in data.items()}
