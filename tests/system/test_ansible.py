"""Debian's ansible-playbook, over SSH from the site's LAN."""

import json
import os
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from installed import Host, booted, boots_systemd, package_in
from lab.controller import HostController
from lab.paths import BIN
from lab.pod import HOST_ON_LAN, MANAGEMENT, as_truth
from lab.product import LOGINS
from lab.racks import RDMA, SwitchedPod
from lab.sshd import Dropbear, OldDropbear

pytestmark = boots_systemd

SHIPPED = Path(__file__).parents[2] / "conf/ansible"
SECOND_ON_LAN = "198.51.100.10"
SSH_CONFIG = """IdentityFile {0}/key\nUserKnownHostsFile {0}/known_hosts
StrictHostKeyChecking accept-new\nKexAlgorithms curve25519-sha256\n"""


class ControlNode:
    def __init__(self, pod, hosts):
        self.pod, folder = pod, pod.folder
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "rsa", "-N", "", "-f", folder / "key"], check=True
        )
        for host in hosts:
            host.write("/root/.ssh/authorized_keys", (folder / "key.pub").read_text())
            host.run("dpkg --install /debs/*.deb; systemctl start ssh")
        (folder / "ssh_config").write_text(SSH_CONFIG.format(folder))
        (folder / "ssh").write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {folder}/ssh_config "$@"\n')
        (folder / "ssh").chmod(0o755)
        self.environment = os.environ | {
            "PATH": f"{folder}:{os.environ['PATH']}",
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_ROLES_PATH": str(SHIPPED / "roles"),
            "ANSIBLE_PIPELINING": "1",
            "GC_IPU_HOST": f"root@{HOST_ON_LAN}",
        }

    def run(self, *command):
        options = {"env": self.environment, "cwd": self.pod.folder, "check": False, "timeout": 400}
        done = self.pod.outside.run(*command, input="", **options)
        said = done.stdout + done.stderr
        print(*re.findall(r"^fatal: .*?^}", said, re.M | re.S), said[-6000:], sep="\n")
        assert [login for login in LOGINS.values() if login["password"] in said] == []
        return said

    def play(self, *flags):
        """Returns what became of each server."""
        said = self.run("ansible-playbook", "-vvv", "--diff", "-i", "hosts.yml", "play.yml", *flags)
        recap = re.findall(
            r"^server\d +: ok=\d+ +changed=(\d+) +unreachable=0 +failed=(\d+)", said, re.M
        )
        return [
            "failed" if int(failed) else "changed" if int(changed) else "ok"
            for changed, failed in recap
        ]


def write_play(pod, manager_settings):
    settings = {"count": len(pod.machines), "mgmt": MANAGEMENT, "rnic": RDMA}
    manager = {
        "ansible_host": HOST_ON_LAN,
        "gc_ipu_network_settings": settings | {"units": pod.labels()} | manager_settings,
        "gc_ipu_network_bmc_password": LOGINS["bmc"]["password"],
        "gc_ipu_network_gateway_password": LOGINS["gateway"]["password"],
    }
    observer = {
        "ansible_host": SECOND_ON_LAN,
        "gc_ipu_network_role": "observer",
        "gc_ipu_network_settings": settings,
        "gc_ipu_network_flags": ["--controller", "10.1.3.101"],
    }
    shared = {
        "gc_ipu_network_fabric": "switched",
        "gc_ipu_network_package": str(package_in(BIN.parent)),
    }
    inventory = {"all": {"hosts": {"server1": manager, "server2": observer}, "vars": shared}}
    (pod.folder / "hosts.yml").write_text(json.dumps(inventory))
    play = {
        "hosts": "all",
        "remote_user": "root",
        "gather_facts": False,
        "roles": ["gc_ipu_network"],
    }
    (pod.folder / "play.yml").write_text(json.dumps([play]))


@pytest.mark.slow
@pytest.mark.heavy
def test_one_play_sets_up_both_servers_of_a_pod64():
    with booted(16, "server", kind=SwitchedPod) as first:
        pod, other = first.pod, first.pod.add_server()
        other.host.ip(
            f"link add eno2 up type veth peer name lan2 netns {pod.outside.path}",
            f"address add {SECOND_ON_LAN}/24 dev eno2",
        )
        pod.outside.ip("address add 198.51.100.99/24 dev lan2", "link set lan2 up")
        with closing(Host(other, "server", name="server2")) as second:
            second.boot()
            controller = HostController(first).vipu
            for position, machine in pod.machines.items():
                machine.fit_ssh(OldDropbear if position == 2 else Dropbear)
            pod.boot()
            node = ControlNode(pod, (first, second))
            write_play(pod, {})
            before = first.snapshot()
            assert node.play("--check") == ["changed", "changed"]
            assert first.snapshot() == before

            assert node.play() == ["changed", "changed"]
            assert as_truth(first.wait_ready()) == pod.truth()
            assert (second.wait_ready()["role"], list(controller.partitions)) == ("observer", ["p"])
            assert node.play() == node.play("--check") == ["ok", "ok"]
            assert first.out("ls -d /run/*ansible* 2>/dev/null || :") == ""

            write_play(pod, {"rdma_mtu": 1400})
            only_manager = ("--limit", "server1")
            assert node.play(*only_manager) == ["failed"]
            consent = (*only_manager, "-e", "gc_ipu_network_allow_disruption=true")
            assert node.play(*consent, "--check") == ["changed"]
            assert pod.host.link(RDMA)["mtu"] == 1500
            assert node.play(*consent) == ["changed"]
            assert pod.host.link(RDMA)["mtu"] == 1400

            first.run("rack_tool install-key --unit 2 --key /root/.ssh/authorized_keys")
            reach = ("-m", "raw", "-a", "echo {{ ipu_serial }} $(id -un)", "server1-unit2-*")
            said = node.run("ansible", "-i", str(SHIPPED / "inventory"), *reach)
            assert sorted(re.findall(rf"^{pod.machines[2].serial} (\w+)", said, re.M)) == [
                "itadmin",
                "root",
            ]
