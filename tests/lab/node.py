"""A server that costs next to nothing: this host's own files under overlays, and no systemd."""

from pathlib import Path

from lab.host import BootedHost, as_user
from lab.netns import Netns
from lab.paths import BIN
from lab.pod import Pod
from lab.waiting import until

SLURM = BIN.parent / "slurm"
CONF = Path(__file__).parents[2] / "conf"
USERS = ("alice", "bob")

START = """
cd "$1"
hostname "$2"
mkdir usr usr.work etc etc.work
mount -t overlay -o "lowerdir=$3/usr:/usr,upperdir=usr,workdir=usr.work" overlay /usr
mount -t overlay -o lowerdir=/etc,upperdir=etc,workdir=etc.work overlay /etc
mkdir -p /usr/libexec/gc-ipu-network /usr/share/gc-ipu-network /etc/slurm
# The checkout may be in a home folder, which is about to be hidden.
mount --bind "$4" /usr/libexec/gc-ipu-network
cp -r "$5"/. /usr/share/gc-ipu-network
for folder in /run /tmp /var/{lib,log,spool} /opt /root; do mount -t tmpfs tmpfs $folder; done
mkdir /run/munge dev
# With a /dev of its own, the node's syslog is its own too.
for name in null zero urandom tty; do touch dev/$name; mount --bind /dev/$name dev/$name; done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
mount --bind /dev/shm dev/shm
ln -s pts/ptmx /proc/self/fd dev
mount --rbind dev /dev
busybox syslogd -O /var/log/syslog
for name in home:/home munge:/run/munge slurm:/etc/slurm; do
  mount --bind "../${name%:*}" "${name#*:}"
done
for name in slurmctld slurmd slurmstepd; do ln -sf $name-wlm /usr/sbin/$name; done
touch started
# Process 1 must reap orphans.
sleep infinity & wait
"""


class Node(BootedHost):
    """It has Slurm's programs. `folder`'s parent has what all the nodes share."""

    def __init__(self, pod: Pod, netns: Netns, folder: Path) -> None:
        super().__init__(pod, netns)
        self.name, self.netns = folder.name, netns
        folder.mkdir()
        private = ["unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        places = map(str, (folder, self.name, SLURM, BIN, CONF))
        first = netns.start([*private, "bash", "-ec", START, "bash", *places], folder / "log")
        until(lambda: (folder / "started").exists() or first.popen.poll() is not None)
        if first.popen.returncode is not None:
            raise RuntimeError(first.output())
        self._pid = first.popen.pid
        self.root = Path(f"/proc/{self._pid}/root")
        accounts = {name: 2001 + n for n, name in enumerate((*USERS, "gc-ipu-network", "gc-ipu"))}
        self.write(
            "/etc/passwd",
            "root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"
            + "".join(
                f"{name}:x:{n}:{n}::/home/{name}:/bin/bash\n" for name, n in accounts.items()
            ),
        )
        self.write(
            "/etc/group",
            "root:x:0:\n" + "".join(f"{name}:x:{n}:\n" for name, n in accounts.items()),
        )

    def command(self, line: str, user: str) -> list[str]:
        enter = ["nsenter", f"--target={self._pid}", "--mount", "--uts", "--net"]
        processes = f"--pid=/proc/{self._pid}/ns/pid_for_children"
        home = "/root" if user == "root" else f"/home/{user}"
        return [*enter, processes, *as_user(user, f"export HOME={home}; cd; {line}")]

    def write(self, path: str, content: str | bytes) -> None:
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def set_package(self, is_installed: bool) -> None:
        self.run(
            "for name in gcctl rack_tool gc-ipu-networkd; do"
            " ln -sf /usr/libexec/gc-ipu-network/$name /usr/bin; done"
            if is_installed
            else "umount /usr/libexec/gc-ipu-network; rm -r /usr/share/gc-ipu-network"
        )
