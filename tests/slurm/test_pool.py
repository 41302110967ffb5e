"""One pool of IPUs for four servers, with jobs from a login node that lacks the package."""

import threading

import pytest

from lab.cluster import CONTROLLER_ADDRESS, HOOKS
from lab.waiting import until

SHOW = "printenv IPUOF_VIPU_API_PARTITION_ID"


def waits(site, job):
    return site.job(job, "%T %r") == "PENDING Licenses"


def test_a_job_may_have_the_whole_pod_on_any_server_or_span_them(site):
    [pod] = site.pods
    whole = site.run_job("--gres=ipu:64 -w server3")
    assert len(pod.units_of(f"slurm_{whole}")) == 16
    assert f"IPUOF_VIPU_API_HOST={CONTROLLER_ADDRESS}" in site.output(whole)
    wide = site.submit("--gres=ipu:8 -N4", f"srun {SHOW}; sleep 3600")
    until(lambda: waits(site, wide))
    assert site.login.out("srun -w gpu1 --gres=gpu:1 hostname", "bob") == "gpu1"

    site.end(whole)
    until(lambda: site.output(wide).split() == [f"slurm_{wide}"] * 4)
    assert (pod.vipu.partitions[f"slurm_{wide}"][1], site.restarts(wide)) == (32, 0)


def test_jobs_that_start_together_share_the_pod_out_between_servers(site):
    [pod] = site.pods
    # Servers that choose at once may pack badly, but these fit wherever the others lie.
    sizes = (1, 8, 2, 8, 4, 1, 4)
    jobs = [site.submit(f"-H --gres=ipu:{s} -w server{n % 4 + 1}") for n, s in enumerate(sizes)]
    site.head.run(f"scontrol release {','.join(jobs)}")
    for job in jobs:
        site.wait_for_start(job)
    assert len({ipu for _, _, ipus in pod.vipu.partitions.values() for ipu in ipus}) == 28
    assert [site.restarts(job) for job in jobs] == [0] * len(jobs)


@pytest.mark.parametrize(
    "line",
    [
        f"srun --gres=ipu:4 {SHOW}",
        f"srun --gres=ipu:4 -n 65 --ntasks-per-node=64 sh -c '[ $SLURM_PROCID != 64 ] || {SHOW}'",
        f"salloc --gres=ipu:4 srun {SHOW}",
    ],
)
def test_interactive_jobs_get_a_partition(site, line):
    name = site.login.out(line, "alice")
    assert any(f"create partition {name} " in line for line in site.pods[0].vipu.history)


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("salloc --gres=ipu:3 true", "power of two, and 3 is not"),
        ("sbatch --gres=ipu:4 -N3 --wrap true", "power of two, and 12 is not"),
        ("srun --gres=ipu:64 -N2 true", "the pod has 64 IPUs"),
        ("sbatch --gres=ipu:4 : --gres=ipu:8 --wrap true", "heterogeneous"),
        ("srun -n1 true : --gres=ipu:8 true", "heterogeneous"),
    ],
)
def test_what_could_never_run_is_refused_at_once(site, line, why):
    done = site.login.run(line, "alice", check=False)
    assert (done.returncode, why in done.stderr) == (1, True)


def test_a_large_job_waits_with_its_reason_and_small_ones_do_not_starve_it(site):
    [pod] = site.pods
    jobs = [site.run_job("--gres=ipu:16") for _ in range(4)]
    jobs.sort(key=lambda job: min(pod.units_of(f"slurm_{job}")))
    site.end(jobs[0], jobs[3])
    until(lambda: len(pod.vipu.partitions) == 2)
    pod.tend()
    large = site.submit("--gres=ipu:32 --comment='run 7'")
    until(lambda: waits(site, large))
    interactive = site.login.start(f"srun --gres=ipu:32 {SHOW}", "bob")
    pod.tend()
    assert site.job(large, "%k").startswith("run 7 [gc-ipu-network: waits for 32 IPUs on neighb")

    # Half of the pod is kept for it, and small jobs go on in the other half.
    small = site.run_job("--gres=ipu:16")
    assert pod.units_of(f"slurm_{small}") == {13, 14, 15, 16}
    later = site.submit("--gres=ipu:4")
    until(lambda: waits(site, later))
    site.end(jobs[1])
    site.wait_for_start(large)
    assert (site.restarts(large), site.job(large, "%k")) == (0, "run 7")
    assert waits(site, later)
    site.end(large)
    assert (interactive.wait(), "slurm_" in interactive.output()) == (0, True)


def test_a_job_that_finds_its_room_taken_is_requeued_once_and_alone(site):
    [pod] = site.pods
    array = site.submit("--gres=ipu:32 --array=1-2 -H")
    site.head.run(f"scontrol release {array}_1")
    until(lambda: "IPUOF" in site.output(f"{array}_1"))
    # Slurm has yet to hear of this.
    pod.servers[1].run("rack_tool partition create poprun --size 4")
    site.head.run(f"scontrol release {array}_2")
    until(lambda: site.restarts(f"{array}_2") == 1 and waits(site, f"{array}_2"))
    assert (site.job(f"{array}_1"), site.restarts(f"{array}_1")) == ("RUNNING", 0)

    pod.servers[1].run("rack_tool partition remove poprun --yes")
    pod.tend()
    until(lambda: f"PARTITION_ID=slurm_{array}\n" in site.output(f"{array}_2"))
    assert site.restarts(f"{array}_2") == 1


def test_a_slow_controller_and_a_squeue_that_fails_drain_no_node(site):
    [pod] = site.pods
    server, may_go_on = pod.servers[1], threading.Event()
    pod.vipu.intercept = lambda line: (
        None if "create part" not in line or may_go_on.wait() else None
    )
    server.run(
        "mv /usr/bin/squeue /usr/bin/squeue.real\n"
        "printf '#!/bin/sh\\nmv /usr/bin/squeue.real /usr/bin/squeue; exit 1' >/usr/bin/squeue\n"
        "chmod +x /usr/bin/squeue"
    )
    job = site.submit("--gres=ipu:4 -w server2")
    until(lambda: f"create partition slurm_{job} " in " ".join(pod.vipu.history))
    # The prolog has returned, so no time limit of Slurm's applies.
    until(lambda: site.job(job, "%T %r") == "RUNNING None")
    assert site.output(job) == ""
    may_go_on.set()
    site.wait_for_start(job)
    pod.vipu.intercept = lambda _: None


def test_only_its_owner_gets_a_jobs_variables(site):
    server = site.pods[0].servers[1]
    job = site.run_job("--gres=ipu:4 -w server2")
    for line in (f"SLURM_JOB_ID={job} {HOOKS}/task-prolog", f"rack_tool partition env slurm_{job}"):
        assert f"slurm_{job}\n" in server.run(line, "alice").stdout
        assert server.run(line, "bob", check=False).stdout == ""
    written = server.run(f"echo >> /run/gc-ipu-network-slurm/{job}", "alice", check=False)
    assert "Permission denied" in written.stderr


def test_a_partition_that_cannot_be_removed_costs_only_its_own_ipus(site):
    [pod] = site.pods
    stuck = site.run_job("--gres=ipu:32")
    pod.vipu.intercept = lambda line: (
        (1, "no") if f"delete partition slurm_{stuck}" in line else None
    )
    site.end(stuck)
    pod.tend_until(lambda: site.head.out("squeue -h") == "")
    pod.tend()
    whole = site.submit("--gres=ipu:64")
    until(lambda: waits(site, whole))
    pod.tend()
    site.run_job("--gres=ipu:32")
    pod.vipu.intercept = lambda _: None


def test_accounting_counts_ipus(site):
    job = site.run_job("--gres=ipu:8 -N2")
    until(lambda: "gres/ipu=16" in site.login.out(f"sacct -PX -j {job} -o AllocTRES", "alice"))
    # sreport reads sums that slurmdbd makes once an hour, so only its choice of IPUs can be tried.
    site.head.run("sreport cluster utilization -T gres/ipu")


def test_a_jobs_energy_joins_its_comment_in_the_accounts(site):
    server = site.pods[0].servers[0]
    until(lambda: "kWh" in server.out("gcctl report"))
    job = site.run_job("--gres=ipu:64 -w server1 --comment=mine")
    site.end(job)
    until(lambda: "mine [" in site.login.out(f"sacct -PX -j {job} -o Comment", "alice"))
    assert " kwh]" in site.login.out(f"sacct -PX -j {job} -o Comment", "alice")
