"""A pod's host in a container, with the package on it."""

import json
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from lab.bmc import PASSWORD
from lab.container import Container
from lab.paths import BIN
from lab.pod import Pod
from lab.product import LOGINS, is_real_root
from lab.waiting import until

UNIT = "gc-ipu-network"
SETTINGS = "/etc/gc-ipu-network/settings.json"
CREDENTIALS = "/etc/gc-ipu-network/credentials.json"

needs_root = pytest.mark.skipif(not is_real_root(), reason="booting systemd needs root")


class Host(Container):
    def install(self):
        [package] = BIN.parent.glob("*.deb")
        self.write("/debs/ours.deb", package.read_bytes())
        return self.out("dpkg --install /debs/*.deb")

    def configure(self, **settings):
        self.write(SETTINGS, json.dumps(self.pod.settings() | settings))
        self.write(CREDENTIALS, json.dumps({"bmc": {"password": PASSWORD}}))

    def wait_ready(self):
        return json.loads(self.out("gcctl wait --json --timeout 90"))

    def wait_for_bus(self):
        until(lambda: self.run("gcctl --bus status", check=False).returncode == 0)

    def show(self, name, unit=UNIT):
        return self.out(f"systemctl show --value -p {name} {unit}")

    def journal(self, matches=""):
        lines = self.out(f"journalctl --sync; journalctl -o json -t gc-ipu-networkd {matches}")
        return [json.loads(line) for line in lines.splitlines()]

    def setup(self, *flags, links=None, check=True, user="root"):
        """An unattended install. Returns its exit status, its JSON and its messages."""
        rnics = " ".join(f"--rnic {link}" for link in links or self.pod.rdma_links)
        count = len(links or self.pod.rdma_links)
        answers = f"--count {count} --subnet 10.44.44.0/24 --mgmt eno1 {rnics}"
        return self.unattended("install", answers, *flags, check=check, user=user)

    def unattended(self, verb, *flags, check=True, user="root"):
        line = f"direct-attach-setup {verb} --non-interactive --json {' '.join(flags)}"
        done = self.run(line, user, check=check)
        return done.returncode, json.loads(done.stdout), " ".join(done.stderr.split())

    def passwords(self, parts=("bmc",)):
        """Without the gateway's, an install ends before V-IPU."""
        self.write("/root/passwords.json", json.dumps({part: LOGINS[part] for part in parts}))
        return "--credentials /root/passwords.json"

    def fit_rnics(self):
        """The kernel has no RDMA devices, so this is sysfs as a host with real RNICs has it."""
        self.run("mount -t tmpfs tmpfs /sys/class/net; mkdir /sys/class/net/eno1")
        self.run("echo 1000 > /sys/class/net/eno1/speed")
        for index, link in enumerate(self.pod.rdma_links):
            port = f"device/infiniband/mlx5_{index}/ports/1"
            gid = f"{'0000:' * 5}ffff:0a2c:2c{129 + 32 * index:02x}"
            self.run(
                f"mkdir -p /sys/class/net/{link}/{port}/{{gids,gid_attrs/types}}\n"
                f"cd /sys/class/net/{link}; echo 100000 > speed; cd {port}\n"
                f"echo {gid} | tee gids/2 gids/3; echo 'IB/RoCE v1' > gid_attrs/types/2\n"
                "echo 'RoCE v2' > gid_attrs/types/3"
            )

    def snapshot(self):
        """Links, routes, sysctls, rules and files, less what changes by itself."""
        links = (
            json.loads(self.out("ip -json -4 address; :")),
            json.loads(self.out("ip -json link")),
        )
        files = self.out(
            "find /etc /usr/local /var/lib/gc-ipu* ! -name '*-' ! -name .pwd.lock"
            r" -printf '%p %m %u %g %l\n' -type f -exec md5sum {} + 2>/dev/null | sort; :"
        )
        return {
            "addresses": {(i["ifname"], a["local"]) for i in links[0] for a in i["addr_info"]},
            "links": {(i["ifname"], i["mtu"], "UP" in i["flags"]) for i in links[1]},
            "routes": self.out("ip -4 route show table all"),
            "sysctls": set(self.out("grep -r . /proc/sys/net/ipv4/{conf,ip_forward}").splitlines()),
            "rules": sorted(self.out("nft --stateless list ruleset 2>/dev/null").splitlines()),
            "files": set(files.splitlines()),
        }


@contextmanager
def booted(count=2, root="minimal"):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Pod(Path(folder), count)) as pod,
        closing(Host(pod, root)) as host,
    ):
        host.boot()
        yield host
        journal = host.run(
            "journalctl --no-pager; cat /var/log/gc-ipu-network/*", check=False
        ).stdout
        print(journal)
        assert [login for login in LOGINS.values() if login["password"] in journal] == []
