"""phosphor-rest, the web server that OpenBMC had before bmcweb, as a front for the lab's BMC."""

import secrets

from lab.bmc import ROOT, Bmc
from lab.bmc_health import OLDER, link
from lab.services import Request, Response


def _failure(status: int, description: str) -> Response:
    return Response(status, {"data": {"description": description}, "status": "error"})


class OlderServer:
    """It has no Basic authentication and no token. `root` is its status for the Redfish root."""

    def __init__(self, bmc: Bmc, root: int) -> None:
        self.cookies: set[str] = set()
        self._bmc, self._root = bmc, root

    def __call__(self, request: Request) -> Response:
        path, cookie = request.path.rstrip("/"), request.headers.get("Cookie", "")
        if path == ROOT and self._root != 401:
            bare = link(ROOT) | {"RedfishVersion": "1.0.0", "Chassis": link(f"{ROOT}/Chassis")}
            return Response(200, bare) if self._root == 200 else _failure(404, "Not found")
        if (request.method, path) == ("POST", "/login"):
            return self._log_in(request.json().get("data"))
        if cookie not in self.cookies:
            return _failure(401, "Login required")
        if path == "/logout":
            self.cookies.remove(cookie)
            return Response(200, {"status": "ok"})
        return self._bmc.serve_resource(request) if path.startswith(OLDER) else _failure(404, "")

    def _log_in(self, given: object) -> Response:
        if not isinstance(given, list) or len(given) != 2:
            return _failure(400, "Expecting a list of a user and a password")
        if given != ["root", self._bmc.password]:
            return _failure(401, "Invalid username or password")
        cookie = f'sid="!{secrets.token_hex(8)}=="'
        self.cookies.add(cookie)
        return Response(200, {"status": "ok"}, {"Set-Cookie": f"{cookie}; HttpOnly; secure"})
