"""Real systemd, booted in a throw-away copy of a minimal Debian root, as a pod's host."""

import os
import subprocess
import tempfile
from pathlib import Path

from lab import old_kernel
from lab.host import BootedHost, as_user
from lab.netns import Process
from lab.paths import ROOTS
from lab.pod import MANAGEMENT, Pod
from lab.waiting import until

# A cgroup namespace under a cgroup of its own keeps its systemd out of the real host's tree.
BOOT = """
echo $$ > "$1/cgroup.procs"
shift
exec unshare --cgroup --pid --fork --mount-proc sh -ec '
  mount -t tmpfs tmpfs /run
  mount -t tmpfs tmpfs /sys/fs/cgroup
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  systemd-nspawn --quiet --boot --register=no --keep-unit --console=passive \
    --resolv-conf=off --timezone=off --link-journal=no "$@"
  exit' sh "$@"
"""


def _own_cgroup() -> Path:
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    top = next(fields[1] for fields in mounts if fields[2] == "cgroup2")
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    return Path(top + next(line[3:] for line in lines if line.startswith("0::")))


class Container(BootedHost):
    def __init__(
        self, pod: Pod, root: str, has_old_kernel: bool = False, name: str = "server1"
    ) -> None:
        super().__init__(pod, pod.host)
        self._name = name
        self._has_old_kernel = has_old_kernel
        self._image = ROOTS / root
        if not self._image.exists():
            raise RuntimeError(f"{self._image} is missing: `./dev integration` makes it")
        self.root = pod.folder / "root"
        self.root.mkdir()
        self._mount_fresh_root()
        self._cgroup = Path(tempfile.mkdtemp(prefix="gc-ipu-lab-", dir=_own_cgroup()))
        self._nspawn: Process | None = None
        self._init = ""

    def _mount_fresh_root(self) -> None:
        upper, work = (tempfile.mkdtemp(dir=self.pod.folder) for _ in range(2))
        os.chmod(upper, 0o755)
        layers = f"lowerdir={self._image},upperdir={upper},workdir={work}"
        subprocess.run(["mount", "-t", "overlay", "-o", layers, "overlay", self.root], check=True)
        self.write("/etc/hostname", f"{self._name}\n")
        self.write("/etc/hosts", f"127.0.0.1 localhost\n127.0.1.1 {self._name}\n")

    def boot(self) -> None:
        options = ["-D", str(self.root), "--capability=CAP_NET_ADMIN"]
        command = [*self._kernel("root"), "sh", "-ec", BOOT, "sh", str(self._cgroup), *options]
        nspawn = self._nspawn = self.pod.host.start(command, self.pod.folder / "nspawn.log")

        def has_booted() -> bool:
            if nspawn.popen.poll() is not None:
                raise RuntimeError(f"the container did not boot: {nspawn.output()}")
            members = self._cgroup / "payload/init.scope/cgroup.procs"
            pids = members.read_text().split() if members.exists() else []
            self._init = min(pids, key=int, default="")
            return bool(self._init) and self.has_booted()

        until(has_booted)

    def _power_off(self) -> None:
        """As on a real host, the kernel forgets the pod's addresses."""
        assert self._nspawn
        self.run("systemctl poweroff", check=False)
        self._nspawn.wait()
        self._empty_cgroup()
        for link in (MANAGEMENT, *self.pod.rdma_links):
            self.pod.host.ip(f"address flush dev {link}", f"link set {link} down")

    def reboot(self) -> None:
        self._power_off()
        self.boot()

    def replace(self, new_names: dict[str, str]) -> None:
        """Puts a new server on the same cables. Its links have these names, and other MACs."""
        self._power_off()
        for number, (old, new) in enumerate(new_names.items()):
            self.pod.host.ip(f"link set {old} name {new} address 02:00:00:00:77:{number:02x}")
        self.pod.rdma_links = [new_names[link] for link in self.pod.rdma_links]
        self.pod.cables = {position: new_names[link] for position, link in self.pod.cables.items()}
        subprocess.run(["umount", "--lazy", self.root], check=True)
        self._mount_fresh_root()
        self.boot()

    def _empty_cgroup(self) -> None:
        until(lambda: "populated 0" in (self._cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            if folder != str(self._cgroup):
                os.rmdir(folder)

    def close(self) -> None:
        if self._nspawn and self._nspawn.popen.poll() is None:
            self._nspawn.stop()
        self._empty_cgroup()
        self._cgroup.rmdir()
        subprocess.run(["umount", "--lazy", self.root], check=True)

    def _kernel(self, user: str) -> list[str]:
        return old_kernel.wrapper(user) if self._has_old_kernel else []

    def command(self, line: str, user: str) -> list[str]:
        enter = ["nsenter", "--target", self._init, "--all"]
        return [*self._kernel(user), *enter, *as_user(user, line)]

    def write(self, path: str, content: str | bytes) -> None:
        target = self.root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
