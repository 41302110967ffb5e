"""No member of gc-ipu can have root, or another member, run code or read a file for them."""

import json

import pytest

from installed import UNIT, boots_systemd, powered
from lab.product import LOGINS
from lab.release import make_release, pack
from lab.waiting import until

pytestmark = boots_systemd

BUS = "busctl call io.gcipu.Network1 /io/gcipu/Network1 io.gcipu.Network1"
NAME = "IPU_M_SW-2.6.0"


@pytest.fixture
def host():
    with powered(1) as host:
        host.setup("--skip-vipu", host.passwords(LOGINS))
        host.wait_for_bus()
        host.add_sudoer()
        host.run("useradd -m -G gc-ipu member; usermod -aG gc-ipu ipuuser")
        host.write("/srv/release.tar.gz", pack(make_release(host.pod.folder, "2.6.0")).read_bytes())
        yield host


def test_root_runs_no_release_that_another_user_could_change(host):
    host.run(f"tar -C /srv -xf /srv/release.tar.gz --no-same-owner; cp -a /srv/{NAME} /root")
    tool, updater = f"/srv/{NAME}/maintenance_tools", host.pod.machines[1].updater
    host.run(f"ln -s /srv/{NAME} ~member/{NAME}; ln -s /usr/bin/python3 ~member/python", "member")
    for folder, weakness in [
        (f"/home/member/{NAME}", ":"),
        (f"/srv/{NAME}", f"chmod o+w {tool}"),
        (f"/srv/{NAME}", f"touch {tool}/helper.py; chown member {tool}/helper.py"),
        (
            f"/srv/{NAME}",
            f"cd /srv/{NAME}; mkdir -p gc-ipu-venv/bin; ln -s ~member/python $_/python3",
        ),
        (f"/srv/{NAME}", "chown member /srv"),
    ]:
        host.run(f"rm -r /srv/{NAME}; cp -a /root/{NAME} /srv; {weakness}")
        host.run(f"{BUS} SetRelease ss 2.6.0 {folder}", "member")
        refused = host.run("rack_tool hostname", check=False)
        assert (refused.returncode != 0, updater.orders) == (True, []), weakness
        assert "could change" in " ".join(refused.stderr.split())
    host.run("chown root /srv; rack_tool hostname")
    assert len(updater.orders) == 1


def test_root_shows_no_file_that_a_member_calls_a_writers_log(host):
    host.run(
        "rack_tool release add /srv/release.tar.gz --upgrades-from 2.5.x; rack_tool release use 2.6"
    )
    host.run(
        f"{BUS} BeginMaintenance s 'upgrade to 2.6.0'; {BUS} BeginWrite xs 1 /root/secret", "member"
    )
    host.run("echo private words > /root/secret; systemd-run flock /root/secret sleep 100")
    said = host.run("rack_tool upgrade --yes --write-timeout 1", check=False)
    assert "private words" not in said.stdout + said.stderr
    assert "not a writer's log" in " ".join(said.stderr.split())
    host.run("rack_tool upgrade --unlock --force")


def test_every_member_can_use_a_shared_release_and_a_write_blocks_shutdown(host):
    add = "rack_tool release add --shared /srv/release.tar.gz --upgrades-from 2.5.x"
    assert host.run(add, "member", check=False).returncode == 4
    host.run(f"sudo {add}", "ipuuser")
    host.run("rack_tool release use 2.6.0; rack_tool hostname", "member")
    host.run("rack_tool hostname")
    updater = host.pod.machines[1].updater
    assert [order["uid"] for order in updater.orders] == [int(host.out("id -u member")), 65534]

    def blocks_shutdown():
        return "firmware is being written" in host.out("systemd-inhibit --list")

    assert not blocks_shutdown()
    updater.may_finish.clear()
    host.start("echo $$ > /tmp/pid; exec rack_tool upgrade --yes", "member")
    until(lambda: len(updater.orders) == 3)
    host.run(f"kill -9 $(cat /tmp/pid); systemctl restart {UNIT}")
    until(blocks_shutdown)
    updater.may_finish.set()
    [unit] = json.loads(host.out("rack_tool upgrade --yes --json", "ipuuser"))["units"]
    assert unit["outcome"] == "verified"
    until(lambda: not blocks_shutdown())
