"""What a fault of a machine, a server or the controller costs."""

from lab.waiting import until


def test_a_dead_machine_costs_its_own_jobs_and_their_owners_are_told(site):
    [pod] = site.pods
    batch = site.run_job("--gres=ipu:2 -w server2 --comment=mine")
    once = site.run_job("--gres=ipu:1 -w server3 --no-requeue")
    interactive = site.login.start("srun --gres=ipu:1 sh -c 'echo began; sleep 3600'", "bob")
    until(lambda: "began" in interactive.output())
    [unit] = {unit for name in list(pod.vipu.partitions) for unit in pod.units_of(name)}
    others = [site.run_job(f"--gres=ipu:{size}") for size in (32, 8)]

    pod.machines[unit].unplug()
    pod.tend_until(lambda: (site.restarts(batch), site.job(once)) == (1, "CANCELLED"))
    pod.tend_until(lambda: interactive.popen.poll())
    until(lambda: "this is a new start" in site.output(batch))
    for text in (
        site.output(batch),
        site.job(batch, "%k"),
        site.output(once),
        interactive.output(),
    ):
        assert f"unit {unit}" in text
    assert site.job(batch, "%k").startswith("mine [")
    assert unit not in pod.units_of(f"slurm_{batch}")
    assert [(site.job(job), site.restarts(job)) for job in others] == [("RUNNING", 0)] * 2
    assert {reason for _, reason in site.nodes().values()} == {"none"}

    # All 60 can be had, and a job that needs 64 waits for the repair without holding others up.
    site.end(batch)
    whole = site.submit("--gres=ipu:64")
    pod.tend_until(lambda: f"unit {unit} is out of service" in site.job(whole, "%k"))
    others += [site.run_job(f"--gres=ipu:{size}") for size in (16, 4)]
    site.end(*others)
    pod.machines[unit].plug_in()
    pod.tend_until(lambda: "IPUOF" in site.output(whole), timeout=200)
    assert site.restarts(whole) == 0


def test_a_unit_that_the_manager_disables_is_used_by_no_server(site):
    [pod] = site.pods
    # It is full, so the controller cannot be told, and the manager's timer does not run again.
    first = site.run_job("--gres=ipu:4 -w server4")
    [unit] = pod.units_of(f"slurm_{first}")
    pod.manager.run(f"gcctl unit disable {unit}; rack_tool tend")
    site.end(first)
    until(lambda: not pod.vipu.partitions)
    jobs = [site.run_job(f"--gres=ipu:{size} -w server4") for size in (4, 8, 16, 32)]
    used = set().union(*(pod.units_of(f"slurm_{job}") for job in jobs))
    assert used == set(pod.machines) - {unit}
    last = site.submit("--gres=ipu:1 -w server4")
    until(lambda: site.job(last, "%r") == "Licenses")
    pod.manager.run(f"gcctl unit enable {unit}")
    pod.tend_until(lambda: "IPUOF" in site.output(last), timeout=200)


def test_with_no_controller_jobs_with_ipus_wait_and_the_others_run(site):
    [pod] = site.pods
    pod.set_controller(False)
    pod.tend()
    job = site.submit("--gres=ipu:4")
    pod.tend_until(lambda: "waits for the pod" in site.job(job, "%k"))
    assert len(site.login.out("srun -N5 hostname", "bob").split()) == 5
    pod.set_controller(True)
    pod.tend_until(lambda: "IPUOF" in site.output(job))
    assert site.restarts(job) == 0


def test_a_server_is_drained_for_its_own_cable_and_a_reboot_stays_pending(site):
    [pod] = site.pods
    elsewhere = site.run_job("--gres=ipu:32 -w server3")
    plain = site.submit("-w server2")
    until(lambda: site.job(plain) == "RUNNING")
    pod.set_rdma_cable(2, False)
    pod.tend_until(lambda: site.nodes()["server2"][0] == "draining")
    assert "gc-ipu" not in site.head.out("sinfo -hR")
    assert "has no carrier" in site.nodes()["server2"][1]
    assert [name for name, (_, why) in site.nodes().items() if why != "none"] == ["server2"]
    site.run_job("--gres=ipu:32")
    assert (site.job(elsewhere), site.restarts(elsewhere)) == ("RUNNING", 0)

    site.head.run("scontrol reboot server2")
    pod.set_rdma_cable(2, True)
    until(lambda: pod.servers[1].run("gcctl check", check=False).returncode < 2)
    pod.tend()
    assert site.nodes()["server2"][0] == "draining@"
    site.head.run("scontrol cancel_reboot server2")
    pod.tend_until(lambda: site.nodes()["server2"][1] == "none")


def test_no_observer_opens_a_pod_that_the_manager_has_closed(site):
    [pod] = site.pods
    # The manager alone finds fault, as it does under the lock of an upgrade that has failed.
    pod.manager.run("chmod -x /usr/bin/vipu-admin")
    pod.tend()
    job = site.submit("--gres=ipu:4 -w server2")
    until(lambda: site.job(job, "%r") == "Licenses")
    pod.tend()
    assert "Reserved=64" in site.head.out("scontrol show licenses ipu-pod-server1")
    assert site.job(job) == "PENDING"
    pod.manager.run("chmod +x /usr/bin/vipu-admin")
    pod.tend_until(lambda: "IPUOF" in site.output(job))
