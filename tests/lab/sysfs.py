"""A made-up sysfs, for the hardware that the lab's kernel cannot have."""

import shutil
from pathlib import Path


class Sysfs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "dev/char").mkdir(parents=True)
        self._write("bus/pci/devices/0000:00:00.0/vendor", "0x8086")

    def wrapper(self) -> list[str]:
        """Runs a program that finds this at /sys."""
        return [
            "unshare",
            "--mount",
            "sh",
            "-ec",
            'mount --bind "$0" /sys; exec "$@"',
            str(self.folder),
        ]

    def _write(self, path: str, value: object) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(f"{value}\n")

    def fit_card(
        self, number: int, lanes: int = 8, has_driver: bool = True, has_node: bool = True
    ) -> str:
        """Returns its address."""
        address = self.pull_card(number)
        device = f"bus/pci/devices/{address}"
        facts = {
            "vendor": "0x1d95",
            "device": "0x0001",
            "max_link_width": 8,
            "current_link_width": lanes,
        }
        for name, value in facts.items():
            self._write(f"{device}/{name}", value)
        if has_driver:
            (self.folder / device / "driver").symlink_to("../../drivers/ipu_driver")
        for minor, suffix in enumerate(
            ("", "_ex", "_mailbox", "_mem") if has_driver and has_node else ()
        ):
            target = f"../../devices/pci0000:00/{address}/ipu/ipu{number}{suffix}"
            (self.folder / f"dev/char/{240 + minor}:{number}").symlink_to(target)
        return address

    def pull_card(self, number: int) -> str:
        address = f"0000:{0x1A + number:02x}:00.0"
        shutil.rmtree(self.folder / f"bus/pci/devices/{address}", ignore_errors=True)
        for node in self.folder.glob(f"dev/char/*:{number}"):
            node.unlink()
        return address

    def set_rdma_errors(self, link: str, count: int) -> None:
        self._write(
            f"class/net/{link}/device/infiniband/mlx5_0/ports/1/counters/symbol_error", count
        )

    def set_speed(self, link: str, megabits: int) -> None:
        self._write(f"class/net/{link}/speed", megabits)
