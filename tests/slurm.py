"""Debian's own Slurm on a booted host, with the lines that `gcctl export slurm` prints."""

import shlex

from lab.sysfs import Sysfs
from lab.waiting import until

HOOKS = "/usr/share/gc-ipu-network/slurm"
# The health check does the timer's work, ten times as often.
SITE = f"""ClusterName=lab
SlurmctldHost=server1
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
HealthCheckProgram={HOOKS}/health-check
HealthCheckInterval=3
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
AuthInfo=cred_expire=5
PartitionName=main Nodes=ALL Default=YES
"""
# The job ends when a file named for it appears.
JOB = "env; until [ -e ~/end-$SLURM_JOB_ID ]; do sleep 0.2; done"


def start_slurm(host):
    host.run(f"cp -rT {HOOKS} /etc/slurm/gc-ipu; ln -s gc-ipu/job_submit.lua /etc/slurm")
    run_slurm(host, host.out("gcctl export slurm"))


def run_slurm(host, export):
    lines, gres = export.split("# Add these to gres.conf.\n")
    lines = lines.replace("NodeName=server1", "NodeName=server1 CPUs=8")
    host.write("/etc/slurm/slurm.conf", SITE + lines)
    host.write("/etc/slurm/gres.conf", gres + "\n")
    # No job is confined here. Slurm's plugin for cgroup v2 would refuse a kernel that has v1 too.
    host.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
    host.run("useradd -m alice; systemctl start munge; systemctl start slurmctld slurmd")
    until(lambda: host.run("sinfo -h -o %T", check=False).stdout.strip() in ("idle", "drained"))


def submit(host, ipus, *flags):
    words = ["sbatch", "--parsable", f"--gres=ipu:{ipus}", *flags, "--wrap", JOB]
    return host.out(f"export HOME=/home/alice; cd; {shlex.join(words)}", "alice")


def output(host, job):
    return host.out(f"cat /home/alice/slurm-{job}.out 2>/dev/null || :")


def wait_for_partition_of(host, job):
    until(lambda: f"IPUOF_VIPU_API_PARTITION_ID=slurm_{job}\n" in output(host, job) + "\n")


def node(host):
    """Its state and its reason."""
    return tuple(host.out("sinfo -h -o '%T|%E'").split("|", 1))


def fit_cards(host, count):
    sysfs = Sysfs(host.root / "cards")
    for number in range(count):
        sysfs.fit_card(number)
        for minor, suffix in enumerate(("", "_ex", "_mailbox", "_mem")):
            host.run(f"mknod /dev/ipu{number}{suffix} c {240 + minor} {number}")
    host.run("mount --bind /cards/bus /sys/bus; mount --bind /cards/dev /sys/dev")
