"""A Pod16 under Debian's slurmctld, slurmd and munge. tests/slurm has the larger sites."""

import json

import pytest

from installed import CREDENTIALS, boots_systemd, powered
from lab.product import LOGINS
from lab.waiting import until
from slurm import HOOKS, node, output, start_slurm, submit, wait_for_partition_of

pytestmark = boots_systemd


@pytest.fixture
def host():
    with powered(4) as host:
        host.setup(host.passwords(LOGINS), "--no-partition")
        host.controller = host.pod.machines[1].vipu
        start_slurm(host)
        yield host


def queue(host):
    return host.out("squeue -h -S i -o %T").split()


def test_two_jobs_run_while_a_third_waits_and_no_partition_is_left(host):
    address = host.pod.machines[1].gateway.address
    assert host.out("cat /etc/vipu/vipu-cli.hcl") == f'api-host="{address}"'
    hostile = "--job-name=$(touch /tmp/owned)\n9|RUNNING|1|server1|root|gres:ipu:16"
    first, second = submit(host, 8, hostile), submit(host, 8)
    for job in (first, second):
        wait_for_partition_of(host, job)
    third = submit(host, 8)
    assert queue(host) == ["RUNNING", "RUNNING", "PENDING"]
    assert len({ipu for _, _, ipus in host.controller.partitions.values() for ipu in ipus}) == 16
    assert f"IPUOF_VIPU_API_HOST={address}" in output(host, first)
    assert host.out("rack_tool partition list", "alice").count("Slurm, for alice") == 2
    assert host.run("rack_tool partition remove slurm_1", "alice", check=False).returncode == 4
    assert not any(login["password"] in output(host, first) for login in LOGINS.values())
    assert not (host.root / "tmp/owned").exists()
    assert not host.unattended("install")[1]["changed"]
    checks = json.loads(host.run("gcctl doctor --json", check=False).stdout)["checks"]
    assert [c["result"] for c in checks if "partition" in c["name"]] == ["skip", "pass"]
    assert [c["result"] for c in checks if c["name"] == "slurm"] == ["pass"]

    folder = output(host, first).partition("IPU_APP_EVENT_RECORD_PATH=")[2].split()[0]
    event = {"description": "link lost", "specific ipu hosts": [host.pod.machines[2].rnic.address]}
    host.run(f"cd {folder}; echo '{json.dumps(event)}' >event.json; mkfifo pipe", "alice")
    host.run(f"touch /home/alice/end-{first}")
    wait_for_partition_of(host, third)
    until(lambda: 'names unit 2: "link lost"' in host.out("gcctl history 2"))
    assert host.out(f"gcctl check; ls -d {folder} 2>/dev/null || echo gone").endswith("gone")
    host.run(f"scancel {second}; scancel --signal=KILL --batch {third}")
    until(lambda: (queue(host), host.controller.partitions) == ([], {}))

    assert "power of two" in host.run("srun --gres=ipu:3 true", "alice", check=False).stderr
    assert "IPUOF" not in host.out("srun env", "alice")
    # srun returns before its job's epilog has ended.
    until(lambda: queue(host) == [])
    assert node(host) == ("idle", "none")


def test_a_pulled_cable_costs_one_job_and_drains_no_node(host):
    job = submit(host, 16)
    wait_for_partition_of(host, job)
    host.pod.set_rdma_cable(3, False)
    until(lambda: "unit 3" in host.out(f"squeue -h -j {job} -o %k"))
    small = submit(host, 8)
    wait_for_partition_of(host, small)
    assert (host.out(f"squeue -h -j {job} -o %T"), node(host)[1]) == ("PENDING", "none")

    # A crash has left a partition behind.
    host.run(f"scancel {job} {small}")
    until(lambda: queue(host) == [])
    line = "vipu-admin create partition slurm_999 --cluster da-cluster --size=4 --reconfigurable"
    assert host.controller(line.split())[0] == 0
    until(lambda: "slurm_999" not in host.controller.partitions)


def test_maintenance_drains_first_and_waits_and_a_wrong_password_is_tried_once(host):
    job = submit(host, 4)
    wait_for_partition_of(host, job)
    assert "Slurm starts no more" not in host.unattended("install --wait-for-jobs")[2]
    cycle = host.start("gcctl power cycle 1 --wait-for-jobs")
    until(lambda: f"waiting for these jobs to end: {job}" in cycle.output())
    host.run(f"{HOOKS}/health-check")
    assert node(host) == ("draining", "power cycle unit 1, by root [gc-ipu-network maintenance]")
    assert host.pod.machines[1].web.power_requests == []
    host.run(f"touch /home/alice/end-{job}")
    assert cycle.popen.wait(90) == 0
    until(lambda: node(host) == ("idle", "none"))

    job = submit(host, 4)
    wait_for_partition_of(host, job)
    killed = host.start("echo $$ > /tmp/pid; exec rack_tool power-off --wait-for-jobs")
    until(lambda: "waiting for these jobs" in killed.output())
    host.run("kill -KILL $(cat /tmp/pid)")
    until(lambda: node(host)[1] == "none")

    sshd = host.pod.machines[1].sshd["gateway"]
    host.run(f"cp -p {CREDENTIALS} /root/good; sed -i s/lab-gw/wrong/ {CREDENTIALS}")
    until(lambda: "Failed password" in sshd.log())
    waiting = submit(host, 16)
    until(lambda: "refused the password" in host.out(f"squeue -h -j {waiting} -o %k"))
    host.run(f"{HOOKS}/health-check; {HOOKS}/health-check")
    assert sshd.log().count("Failed password") == 1
    host.run(f"cat /root/good > {CREDENTIALS}")
    until(lambda: "other jobs end" in host.out(f"squeue -h -j {waiting} -o %k"))
