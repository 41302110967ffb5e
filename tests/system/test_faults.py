"""One machine fails, and is replaced, while the others' partitions stay as they are."""

import json
import time

import pytest

from installed import booted, boots_systemd
from lab.controller import HostController
from lab.pod import MANAGEMENT
from lab.product import LOGINS
from lab.racks import RDMA, SwitchedPod
from lab.release import make_release, pack
from lab.vipu import CONTROLLER
from lab.waiting import until


@pytest.mark.slow
@pytest.mark.parametrize(
    "manners",
    [
        {},
        {"has_allocations": False, "passes_over_dead_agents": False, "takes_new_boards": False},
    ],
    ids=["obliging", "awkward"],
)
def test_a_shared_pod16_works_round_a_dead_machine_and_has_it_repaired(ready, manners):
    pod, daemon = ready(3, ssh=True)
    master = pod.machines[1].vipu
    vars(master).update(manners, polls_while_pending=0)
    master.agents = {f"ag{n}": m.gateway.address for n, m in pod.machines.items()}
    master.clusters["da-cluster"] = list(master.agents.values())
    daemon.ask("SetVipuUnits", units=[1, 2, 3])

    def create(name):
        made = daemon.rack_tool("partition", "create", name, "--size", 4, "--json", check=False)
        return made.returncode or json.loads(made.stdout)["units"]

    [first] = create("first")
    sick = 2
    pod.machines[sick].unplug()
    until(lambda: daemon.status()["capacity"]["usable"] == 8)
    assert daemon.gcctl("check", check=False).returncode == 1
    daemon.gcctl("wait", "--usable", "--timeout", 0)
    assert (create("second"), create("third")) == (list({1, 3} - {first}), 1)
    assert "Out of service: unit 2 (" in daemon.rack_tool("partition", "list").stdout

    pod.replace(sick).plug_in()
    repair = daemon.rack_tool("repair", sick, check=False)
    said = " ".join((repair.stdout + repair.stderr).split())
    assert (repair.returncode, create("third")) == ((1, 1) if manners else (0, [sick])), said
    assert ("not-in-vipu" in daemon.warnings()) == bool(manners)
    assert not [line for line in master.changes() if line.endswith(("first", "second"))]


def status_of(host):
    return json.loads(host.out("gcctl status --json"))


def take_all(host):
    """Returns how many IPUs it got."""
    got = 0
    while size := status_of(host)["capacity"]["largest"]:
        host.run(f"rack_tool partition create from{got} --size {size}")
        got += size
    return got


class TestUnderSystemd:
    pytestmark = [*boots_systemd, pytest.mark.slow]

    @pytest.mark.parametrize(
        ("count", "sick", "fault"),
        [
            (3, 2, "dies"),
            pytest.param(16, 9, "dies", marks=pytest.mark.heavy),
            pytest.param(16, 9, "overheats", marks=pytest.mark.heavy),
            pytest.param(64, 23, "dies", marks=pytest.mark.heavy),
        ],
    )
    def test_an_imported_pod_loses_one_machine_and_one_command_replaces_it(
        self, count, sick, fault
    ):
        with booted(count, "server", kind=SwitchedPod) as host:
            pod = host.pod
            host.install()
            host.add_sudoer()
            controller = HostController(host).vipu
            controller.polls_while_pending = 0
            pod.fit_ssh()
            pod.boot()
            host.write("/root/labels.csv", pod.labels_csv())
            host.unattended("import /root/labels.csv", f"--mgmt {MANAGEMENT} --rnic {RDMA}")
            host.unattended("install --no-partition --admin ipuuser", host.passwords(LOGINS))
            host.write("/srv/release.tar.gz", pack(make_release(pod.folder, "2.5.0")).read_bytes())
            host.run("rack_tool release add /srv/release.tar.gz --upgrades-from 2.4.0", "ipuuser")
            host.run("rack_tool release use 2.5.0", "ipuuser")
            host.run("rack_tool partition create running --size 4")

            began = time.monotonic()
            machine = pod.machines[sick]
            machine.unplug() if fault == "dies" else machine.web.health.set_hot(True)
            until(lambda: status_of(host)["capacity"]["usable"] == 4 * count - 4)
            print(f"out of service after {time.monotonic() - began:.0f} s")
            assert 4 + take_all(host) == 4 * count - 4
            jobs = {
                name: held for name, held in controller.partitions.items() if "gcipu" not in name
            }

            repair = host.start(f"HOME=/home/ipuuser rack_tool repair {sick}", "ipuuser")
            until(lambda: "Swap the machine" in repair.output())
            new = pod.replace(sick)
            new.updater.install("2.4.0")
            new.plug_in()
            assert repair.popen.wait(120) == 0, repair.output()
            print(repair.output())
            assert (new.updater.version, CONTROLLER in new.vipu.running) == ("2.5.0", False)
            assert controller.partitions == jobs
            assert host.out("gcctl check").startswith("OK")
            host.run("gcctl export inventory >/root/inventory.csv")
            said = host.unattended("import /root/inventory.csv", "--dry-run")[2]
            assert f"; {count} pinned" in said

            # Only the timer can tell the daemon of this.
            assert controller(["vipu-admin", "delete", "partition", "running"])[0] == 0
            until(lambda: status_of(host)["capacity"]["free"] == 8)
