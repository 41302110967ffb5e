"""A pod's host in a container or a virtual machine, with the package on it."""

import json
import os
from contextlib import closing, contextmanager
from pathlib import Path

import pexpect
import pytest

from lab.bmc import PASSWORD
from lab.container import Container
from lab.paths import BIN, PORTABLE, scratch_folder
from lab.pod import CLIENT_ON_LAN, HOST_ON_LAN, Pod
from lab.product import LOGINS, is_real_root
from lab.waiting import until
from terminals import spawn

UNIT = "gc-ipu-network"
SETTINGS = "/etc/gc-ipu-network/settings.json"
CREDENTIALS = "/etc/gc-ipu-network/credentials.json"

NM, NETWORKD = "NetworkManager", "systemd-networkd"
NM_UPLINK = f"""[connection]\nid=uplink\ntype=ethernet\ninterface-name=eno2
[ipv4]\nmethod=manual\naddress1={HOST_ON_LAN}/24,{CLIENT_ON_LAN}\n[ipv6]\nmethod=ignore\n"""
NETWORKD_UPLINK = (
    f"[Match]\nName=eno2\n[Network]\nAddress={HOST_ON_LAN}/24\nGateway={CLIENT_ON_LAN}\n"
)
# As many server images have it.
NETWORKD_ALL = "[Match]\nName=en*\n[Network]\nDHCP=ipv4\n"

needs_root = pytest.mark.skipif(not is_real_root(), reason="this test needs root")
boots_systemd = [pytest.mark.integration, needs_root]


# The Debian releases that the portable package is tried on.
SUITES = os.environ.get("LAB_SUITES", "bullseye").split()


def package_in(folder, kind="deb"):
    [found] = folder.glob(f"*.{kind}")
    return found


class Admin:
    """What an admin does on any booted host."""

    def install(self, folder=BIN.parent):
        self.write("/debs/ours.deb", package_in(folder).read_bytes())
        return self.out("dpkg --install /debs/*.deb")

    def install_portable(self):
        return self.install(PORTABLE)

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

    def wrap(self, program, script):
        """Puts a shell script before a program, which is then PROGRAM.real."""
        path = self.out(f"command -v {program}")
        self.run(f"mv {path} {path}.real")
        self.write("/wrapper", f'#!/bin/sh\n{script}\nexec {path}.real "$@"\n')
        self.run(f"install /wrapper {path}")

    def add_sudoer(self):
        self.run("useradd -m ipuuser; echo 'ipuuser ALL=NOPASSWD: ALL' > /etc/sudoers.d/admin")
        self.run("echo 127.0.1.1 $(uname -n) >> /etc/hosts")

    def managed_by(self, manager):
        if manager == NM:
            table = self.out("nmcli -t -f DEVICE,STATE device")
            rows = [line.split(":") for line in table.splitlines()]
        else:
            rows = [line.split()[1::3] for line in self.out("networkctl --no-legend").splitlines()]
        undecided = ("pending", "initialized")
        return {name for name, state in rows if state not in ("unmanaged", *undecided)} - {"lo"}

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

    def differences_from(self, before):
        """What has gone and what has come since a snapshot, for each part of it that differs."""
        return {
            part: (before[part] - now, now - before[part])
            if isinstance(now, set)
            else (before[part], now)
            for part, now in self.snapshot().items()
            if now != before[part]
        }

    def wait_until_it_is_as(self, before):
        """A manager or a service that gets its links back sets them up in its own time."""
        until(lambda: not self.differences_from(before))


class Host(Admin, Container):
    def start_manager(self, manager):
        """It finds the uplink configured, and tries DHCP on the other links."""
        if manager == NETWORKD:
            self.write("/etc/systemd/network/10-uplink.network", NETWORKD_UPLINK)
            self.write("/etc/systemd/network/99-all.network", NETWORKD_ALL)
        else:
            self.write_nm_profile("uplink", NM_UPLINK)
            lab_settings = "[main]\nno-auto-default=*\ndns=none\n"
            self.write("/etc/NetworkManager/conf.d/10-lab.conf", lab_settings)
        self.run(f"systemctl start {manager}")
        links = {"eno1", "eno2", *self.pod.rdma_links}
        until(lambda: self.managed_by(manager) >= links)
        # It names a link as its own before it has set it up.
        until(lambda: all("UP" in self.pod.host.link(link)["flags"] for link in links))
        if manager == NM:
            until(lambda: "eno2:connected" in self.out("nmcli -t -f DEVICE,STATE device"))

    def write_nm_profile(self, name, text):
        self.write(f"/etc/NetworkManager/system-connections/{name}", text)
        self.run(f"chmod 600 /etc/NetworkManager/system-connections/{name}")


class Terminal:
    def __init__(self, host, line):
        program, *arguments = host.command(line, "ipuuser")
        self.child = spawn(program, arguments, encoding="utf-8")
        self.seen = ""

    def wait_for(self, text):
        self.child.expect_exact(text)
        self.seen += self.child.before + (text if isinstance(text, str) else "")

    def answer(self, question, reply=""):
        self.wait_for(question)
        self.child.sendline(reply)

    def finish(self):
        self.wait_for(pexpect.EOF)
        self.child.close()
        print(self.seen)
        return self.child.exitstatus


def connection_over_uplink(pod):
    """Returns a check that it still carries data."""
    with pod.host.socket() as listener:
        listener.bind((HOST_ON_LAN, 0))
        listener.listen()
        near = pod.outside.socket()
        near.connect(listener.getsockname())
        far, _ = listener.accept()
    far.settimeout(30)
    return lambda: near.send(b"x") and far.recv(1) == b"x"


@contextmanager
def booted(count=2, root="minimal", has_old_kernel=False, kind=Pod, **options):
    with (
        scratch_folder() as folder,
        closing(kind(Path(folder), count, **options)) as pod,
        closing(Host(pod, root, has_old_kernel)) as host,
    ):
        host.boot()
        try:
            yield host
        finally:
            journal = host.run(
                "journalctl --no-pager; cat /var/log/gc-ipu-network/*", check=False
            ).stdout
            print(journal)
        assert [login for login in LOGINS.values() if login["password"] in journal] == []


@contextmanager
def powered(count, **options):
    """A server that has the package, and machines that are on and have SSH. Nothing is set up."""
    with booted(count, "server", **options) as host:
        host.install()
        host.pod.fit_ssh()
        host.pod.boot()
        yield host
