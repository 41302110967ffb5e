"""Runs one queue through real Slurm while machines fail, with our pool and with fixed servers."""

import argparse
import random
import statistics
import time
from dataclasses import dataclass

from lab.cluster import Cluster, cluster

SIZES = {1: 2, 2: 2, 4: 4, 8: 4, 16: 4, 32: 2}
# Jobs and faults are short, so the timers run this often, and not every 30 s.
TIMER_SECONDS = 5
FAULT_EVERY, FAULT_LASTS = 200, 140
LONGEST_RUN = 1800


@dataclass
class Result:
    share: float
    seconds: float
    hit: int
    lost: int


def time_to_start(site: Cluster, flags: str) -> float:
    def once() -> float:
        began = time.time()
        started = float(site.login.out(f"srun -w server2 {flags} date +%s.%N", "alice"))
        while site.head.out("squeue -h"):
            time.sleep(0.2)
        return started - began

    return statistics.median(once() for _ in range(9))


def play(site: Cluster, seed: int, count: int, has_pool: bool, has_faults: bool) -> Result:
    """With no pool, each server has four machines, and a job takes whole servers."""
    [pod] = site.pods
    rng = random.Random(seed)
    sizes = rng.choices(list(SIZES), list(SIZES.values()), k=count)
    queue = [(size, rng.randint(15, 45)) for size in sizes]
    site.head.run("rm -f /home/alice/*")
    jobs = {}
    for size, seconds in queue:
        wants = f"--gres=ipu:{size}" if has_pool else f"-N{-(-size // 16)} --exclusive -x gpu1"
        script = f"echo began; sleep {seconds}; echo ended"
        jobs[site.submit(f"-H -t 2 --open-mode=append {wants}", script)] = size * seconds

    def fail(unit: int) -> set[str]:
        if has_pool:
            names = [name for name in list(pod.vipu.partitions) if unit in pod.units_of(name)]
            pod.machines[unit].unplug()
            return {name.removeprefix("slurm_") for name in names} & set(jobs)
        # That method is given the benefit of knowing of each fault and each repair at once.
        server = f"server{(unit + 3) // 4}"
        site.head.run(f"scontrol update NodeName={server} State=DRAIN Reason=machine")
        hit = site.head.out(f"squeue -h -t running -w {server} -o %i").split()
        for job in hit:
            site.head.run(f"scontrol requeue {job}")
        return set(hit)

    def mend(unit: int) -> None:
        if has_pool:
            pod.machines[unit].plug_in()
        else:
            site.head.run(f"scontrol update NodeName=server{(unit + 3) // 4} State=RESUME")

    site.head.run(f"scontrol release {','.join(jobs)}")
    began = last = time.monotonic()
    healthy, dead, hit = 0.0, 0, set[str]()
    while site.head.out("squeue -h") and last - began < LONGEST_RUN:
        time.sleep(0.5)
        now = time.monotonic()
        healthy += (now - last) * (60 if dead else 64)
        last = now
        is_due = has_faults and (now - began) % FAULT_EVERY > FAULT_EVERY - FAULT_LASTS
        if is_due and not dead:
            dead = rng.randint(1, 16)
            hit |= fail(dead)
        elif dead and not is_due:
            mend(dead)
            dead = 0
    if dead:
        mend(dead)
    done = sum(work for job, work in jobs.items() if "ended" in site.output(job))
    disturbed = {job for job in jobs if site.output(job).split() != ["began", "ended"]}
    return Result(done / healthy, last - began, len(hit), len(disturbed - hit))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench goodput", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=40)
    options = parser.parse_args()

    def measure(title: str, has_pool: bool, has_faults: bool) -> float:
        result = play(site, options.seed, options.jobs, has_pool, has_faults)
        print(
            f"{title:40} {result.share:5.1%} of the healthy IPU-seconds, in {result.seconds:.0f} s;"
            f" {result.hit} jobs were on a failed machine, and {result.lost} others were disturbed",
            flush=True,
        )
        return result.share

    with cluster() as site:
        [pod] = site.pods
        site.start_slurm()
        plain = time_to_start(site, "")
        fixed = measure("Four machines for each server, faults", False, True)
        site.adopt(pod)
        pod.tend()
        added = time_to_start(site, "--gres=ipu:16") - plain
        pod.start_timers(TIMER_SECONDS)
        calm = measure("One pool, no faults", True, False)
        ours = measure("One pool, faults", True, True)
    print(f"Among faults: {ours / calm:.2f} of our share without, {ours / fixed:.2f} of theirs")
    print(f"A job's start takes {added:.2f} s longer, with the lab's controller")


if __name__ == "__main__":
    main()
