"""The demo of a Pod64 under Slurm."""

import shlex
import subprocess
import sys

from lab import shell
from lab.cluster import cluster
from lab.sshd import STAND_IN

HELP = f"""This shell is root's on server1. Try sinfo, squeue, gcctl, rack_tool and these:

  srun --gres=ipu:4 env           run a job, and see the variables of its partition
  squeue -o '%i %T %b %N %r %k'   see why each job waits, or was stopped
{shell.HANDS}
Unplug a machine that has a job, and watch what becomes of it. Each server looks every 30 s.
N is a unit's number. `exit` removes it all.
"""


def run() -> int:
    print("Cabling 16 simulated machines, four servers, a GPU node and a login node.", flush=True)
    with cluster() as site:
        [pod] = site.pods
        site.start_slurm()
        print(f"\n$ gcctl export slurm --nodes '{pod.node_list}'\n{site.adopt(pod)}", flush=True)
        pod.tend()
        pod.start_timers()
        for size, server in ((16, 1), (8, 2), (4, 3), (16, 4)):
            site.run_job(f"--gres=ipu:{size} -w server{server}")
        large = site.submit("--gres=ipu:32", user="bob")
        pod.tend_until(lambda: "waits" in site.job(large, "%k"))
        for line in ("sinfo", "squeue -o '%i %u %T %b %N %r %k'", "rack_tool partition list"):
            print(f"\n$ {line}\n{pod.manager.out(line)}", flush=True)
        if sys.stdin.isatty() and sys.stdout.isatty():
            pod.programs["lab"] = lambda words: (0, shell.perform(pod.pod, words[1:], {}, HELP))
            pod.manager.write("/usr/bin/lab", STAND_IN)
            pod.manager.run("chmod +x /usr/bin/lab")
            print("\n" + HELP, flush=True)
            bash = "cd /home; TERM=xterm PS1='server1# ' exec bash --norc"
            # With a terminal of the node's own, job control works there.
            on_terminal = shlex.join(["script", "--quiet", "-c", bash, "/dev/null"])
            subprocess.call(pod.manager.command(on_terminal, "root"))
    return 0
