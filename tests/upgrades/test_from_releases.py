"""A pod that an earlier release has set up, and that runs while our package replaces that one."""

import json
from contextlib import contextmanager

import pytest

from installed import UNIT, booted, boots_systemd
from lab.paths import BIN
from lab.pod import as_truth
from lab.product import LOGINS, watch_addresses
from lab.waiting import until
from slurm import node, output, run_slurm, submit, wait_for_partition_of

pytestmark = boots_systemd


@contextmanager
def set_up_by(release, *flags):
    with booted(4, "server") as host:
        host.install(BIN.parent / "releases" / release / "build")
        host.fit_rnics()
        host.pod.fit_ssh()
        host.pod.boot()
        # Release 0.1.0 takes an agent's status from the wrong one of its two tables.
        controller = host.pod.machines[1].vipu
        controller.intercept = lambda line: (
            (0, "Status | Up\n") if release == "0.1.0" and "get agent" in line else None
        )
        host.setup(host.passwords(LOGINS), *flags)
        controller.intercept = lambda _: None
        assert json.loads(host.out("gcctl version --json"))["daemon"] == release
        yield host


def upgrade(host):
    """Checks that no address, unit or partition has changed."""
    controller = host.pod.machines[1].vipu
    partitions, events = dict(controller.partitions), watch_addresses(host.pod)
    host.install()
    versions = json.loads(host.out("gcctl version --json"))
    assert versions["daemon"] == versions["version"]
    assert host.show("ActiveState", f"{UNIT}-tend.timer") == "active"
    assert as_truth(host.wait_ready()) == host.pod.truth()
    host.run(f"systemctl start {UNIT}-tend.service")
    status = host.wait_ready()
    assert (status["capacity"]["usable"], status["warnings"]) == (16, [])
    assert [one["name"] for one in status["partitions"]] == list(partitions) != []
    assert (controller.partitions, events()) == (partitions, [])


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_pod_goes_on_and_the_old_install_can_be_undone(release):
    with set_up_by(release, "--forward") as host:
        upgrade(host)
        assert host.wait_ready()["forwarding"]["enabled"]
        assert host.unattended("install")[1]["status"]["state"] == "ready"
        host.unattended("uninstall", "--allow-disruption")
        assert "10.44.44." not in host.out("ip -4 address")


def test_a_slurm_job_of_0_2_0_runs_on_and_the_next_starts():
    with set_up_by("0.2.0", "--no-partition") as host:
        run_slurm(host, host.out("gcctl export slurm"))
        running = submit(host, 16)
        wait_for_partition_of(host, running)
        waiting = submit(host, 8)
        upgrade(host)
        assert host.out(f"squeue -h -j {running} -O State,RestartCnt").split() == ["RUNNING", "0"]

        host.run(f"touch /home/alice/end-{running}")
        wait_for_partition_of(host, waiting)
        host.run(f"touch /home/alice/end-{waiting}")
        until(lambda: not host.pod.machines[1].vipu.partitions)
        until(lambda: node(host) == ("idle", "none"))
        assert "gc-ipu-network:" not in output(host, running) + output(host, waiting)
