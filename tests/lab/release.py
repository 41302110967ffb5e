"""Small made-up releases, and the side of a machine that their tool talks to."""

import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lab.services import Response

FACTORY_RELEASE = "2.5.0"


def make_release(parent: Path, version: str, spelling: str = "IPU_M_SW-", needs: str = "") -> Path:
    """`needs` is a module without which its tool does not start."""
    folder = parent / f"{spelling}{version}"
    for name in ("maintenance_tools/logs", "bmc/bmc_software"):
        (folder / name).mkdir(parents=True)
    (folder / "bmc/bmc_software/version").write_text(version)
    source = Path(__file__).with_name("release_tool.py").read_text()
    tool = folder / "maintenance_tools/rack_tool.py"
    tool.write_text(f"import {needs}\n{source}" if needs else source)
    tool.chmod(0o755)
    return folder


def pack(folder: Path, kind: str = "gztar") -> Path:
    """The tarball takes the folder's place."""
    tarball = shutil.make_archive(str(folder), kind, folder.parent, folder.name)
    shutil.rmtree(folder)
    return Path(tarball)


class Updater:
    """Tests set `fault` to "fail" or "lie", and clear `may_finish` to make a write hang."""

    def __init__(self, restart: Callable[[bool, Callable[[], None]], None]) -> None:
        self.fault = ""
        self.report = "done"
        self.may_finish = threading.Event()
        self.may_finish.set()
        self.orders: list[dict[str, Any]] = []
        self.restarting = threading.Lock()
        self._restart = restart
        self.install(FACTORY_RELEASE)

    def install(self, version: str) -> None:
        self.version = version
        self.tells_version = True

    def running(self) -> str:
        return self.version if self.tells_version else "n/a"

    def __call__(self, order: dict[str, Any]) -> Response:
        self.orders.append(order)
        self.may_finish.wait()
        if self.fault == "fail":
            return Response(500, "the ICU refused its image")
        if self.fault != "lie" and order["command"] in ("upgrade", "bmc-factory-reset"):
            self.restarting.acquire()
            threading.Thread(target=self._finish, args=(order,), daemon=True).start()
        return Response(200, self.report)

    def _finish(self, order: dict[str, Any]) -> None:
        is_whole = order["command"] == "upgrade" and "component" not in order
        try:
            self._restart(is_whole, lambda: self.install(order["version"]))
        finally:
            self.restarting.release()
