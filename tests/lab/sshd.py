"""A real SSH server for one part of a machine, with an account and a few stand-in programs."""

import functools
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

from lab.netns import Netns, Process
from lab.paths import UNPACKED
from lab.services import Handler
from lab.waiting import until

PROGRAM_PORT = 7001

# As an ordinary user sshd changes no ids, so it also runs where the lab has only one.
SSHD_START = """
for name in passwd shadow group; do mount --bind "$PWD/$name" "/etc/$name"; done
mount --bind "$1/boot_id" /proc/sys/kernel/random/boot_id
shift
mount -t sysfs -o ro sysfs /sys
exec unshare --user --map-user=1000 --map-group=1000 "$@"
"""

# The default key exchange is post-quantum, and would take a third of the tests' CPU.
SSHD_CONFIG = """HostKey {folder}/host_key
KexAlgorithms curve25519-sha256
PidFile none
UsePAM no
StrictModes no
PasswordAuthentication yes
KbdInteractiveAuthentication no
PrintMotd no
PrintLastLog no
SetEnv PATH={folder}/bin:/usr/bin:/bin
"""

# Hands its name and arguments to the lab, and gets back a status and the output.
STAND_IN = f"""#!/bin/bash
exec 3<>/dev/tcp/127.0.0.1/{PROGRAM_PORT}
if [[ ${{0##*/}} =~ ^(sudo|chpasswd)$ ]]; then read -r typed; set -- "$typed" "$@"; fi
printf '%s\\0' "${{0##*/}}" "$@" $'\\n' >&3
read -r status <&3
if [[ $status == 0 && ${{0##*/}} == sudo && $5 == sh ]]; then exec "${{@:5}}"; fi
if [[ $status == 0 ]]; then cat <&3; else cat <&3 >&2; fi
exit "${{status:-1}}"
"""

Program = Callable[[list[str]], tuple[int, str]]


def stand_ins(program: Program) -> Handler:
    def handle(connection: socket.socket) -> None:
        status, output = program(connection.makefile().readline().split("\0")[:-1])
        connection.sendall(f"{status}\n{output}".encode())

    return handle


@functools.cache
def _hash_of(password: str) -> str:
    command = ["openssl", "passwd", "-5", "-stdin"]
    return subprocess.check_output(command, input=password, text=True).strip()


class Sshd:
    """OpenSSH. `identity` is a folder with the machine's boot_id."""

    _SAYS_WHEN_LISTENING = "Server listening on 0.0.0.0"

    def __init__(
        self, netns: Netns, folder: Path, user: str, password: str, identity: Path
    ) -> None:
        self.home = folder / "home"
        self._netns, self._folder, self._identity = netns, folder, identity
        self._process: Process | None = None
        netns.sysctl("ip_unprivileged_port_start", 0)
        self.home.mkdir(parents=True)
        (folder / "bin").mkdir()
        (folder / "passwd").write_text(f"{user}:x:1000:1000::{self.home}:/bin/sh\n")
        (folder / "group").write_text(f"{user}:x:1000:\n")
        self._user = user
        self.set_password(password)
        (folder / "sshd_config").write_text(SSHD_CONFIG.format(folder=folder))
        for name in ("chpasswd", "sudo", "systemctl", "vipu", "vipu-admin"):
            self._add_stand_in(name)
        self.renew_key()

    def _add_stand_in(self, name: str) -> None:
        (self._folder / "bin" / name).write_text(STAND_IN)
        (self._folder / "bin" / name).chmod(0o755)

    def force_stand_in(self, name: str) -> None:
        """Every command then goes to the lab as this program's argument, and none is run."""
        self._add_stand_in(name)
        with (self._folder / "sshd_config").open("a") as config:
            config.write(f'ForceCommand {name} "$SSH_ORIGINAL_COMMAND"\n')

    def set_password(self, password: str) -> None:
        (self._folder / "shadow").write_text(f"{self._user}:{_hash_of(password)}:19000::::::\n")

    def renew_key(self) -> None:
        """It takes effect at the next start."""
        key = self._folder / "host_key"
        key.unlink(missing_ok=True)
        subprocess.run(self._key_command(key), check=True, capture_output=True)

    def _key_command(self, key: Path) -> list[str]:
        return ["ssh-keygen", "-t", "ed25519", "-N", "", "-f", str(key)]

    def _server_command(self) -> list[str]:
        return [str(UNPACKED / "usr/sbin/sshd"), "-D", "-e", "-f", f"{self._folder}/sshd_config"]

    def log(self) -> str:
        return (self._folder / "log").read_text()

    def start(self) -> None:
        self.stop()
        private = ["unshare", "--mount", "sh", "-ec", SSHD_START, "sh", str(self._identity)]
        command = private + self._server_command()
        (self._folder / "log").touch()
        earlier = len(self.log())
        self._process = self._netns.start(command, self._folder / "log", cwd=self._folder)
        # The daemon calls a part up without trying SSH, so a tool may come at once.
        until(lambda: self._SAYS_WHEN_LISTENING in self.log()[earlier:])

    def stop(self) -> None:
        if self._process:
            self._process.stop()


class Dropbear(Sshd):
    """What OpenBMC runs."""

    _SAYS_WHEN_LISTENING = "Not backgrounding"

    def _key_command(self, key: Path) -> list[str]:
        return ["dropbearkey", "-t", "ecdsa", "-f", str(key)]

    def _server_command(self) -> list[str]:
        return ["dropbear", "-F", "-E", "-P", "/dev/null", "-r", f"{self._folder}/host_key"]


class OldDropbear(Sshd):
    """Dropbear before 2020.79 cannot be had, so this is OpenSSH with only its algorithms."""

    def _key_command(self, key: Path) -> list[str]:
        return ["ssh-keygen", "-t", "rsa", "-b", "2048", "-N", "", "-f", str(key)]

    def _server_command(self) -> list[str]:
        # OpenSSH tells clients of its newer RSA signatures whatever is set, so it must take them.
        only = ["-oHostKeyAlgorithms=ssh-rsa", "-oPubkeyAcceptedAlgorithms=ssh-rsa,rsa-sha2-*"]
        only += [
            "-oKexAlgorithms=curve25519-sha256",
            "-oCiphers=aes128-ctr",
            "-oMACs=hmac-sha2-256",
        ]
        return super()._server_command() + only
