"""Sites that are set up in other ways."""

import json
from contextlib import contextmanager

from lab.cluster import HOOKS, cluster, merged
from lab.release import make_release, pack
from lab.secure_vipu import SecureVipu
from lab.waiting import until

# What release 0.2.0 printed on each of two servers, with the IPUs divided between them.
OLD_EXPORT = f"""GresTypes=gpu,ipu
PropagateResourceLimitsExcept=MEMLOCK
HealthCheckProgram={HOOKS}/health-check
HealthCheckInterval=30
Prolog={HOOKS}/prolog
TaskProlog={HOOKS}/task-prolog
Epilog={HOOKS}/epilog
PrologFlags=Alloc
NodeName=server[1-2] Gres=ipu:8 Features=ipu-pod-10.1.3.101
"""
THEIR_PARTITION = (
    "vipu-admin create partition slurm_7 --cluster da-cluster --size=4 --reconfigurable"
)
SITES_FILTER = """function slurm_job_submit(job) job.name = "seen" return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
dofile("/etc/slurm/gc-ipu/job_submit.lua")
"""


@contextmanager
def small_site(**options):
    with cluster(machines=4, servers=2, **options) as site:
        try:
            yield site
        finally:
            print(site.logs())


def slurm_faults(server):
    checks = json.loads(server.run("gcctl doctor --json", check=False).stdout)["checks"]
    [check] = [check for check in checks if check["name"] == "slurm"]
    assert check["result"] != "skip"
    return " ".join(" ".join(fault.values()) for fault in check["faults"])


def test_the_settings_of_0_2_0_work_and_doctor_leads_to_the_new_ones():
    with small_site() as site:
        [pod] = site.pods
        site.settings = merged(site.settings, OLD_EXPORT)
        site.gres += "NodeName=server[1-2] Name=ipu Count=8 Flags=CountOnly\n"
        site.start_slurm()
        jobs = [site.run_job("--gres=ipu:8") for _ in range(2)]
        site.end(*jobs)
        until(lambda: not pod.vipu.partitions)
        assert "lack of our scripts" in slurm_faults(pod.manager)
        pod.manager.run(f"cp -rT {HOOKS} /etc/slurm/gc-ipu")
        assert "ipu-pod-server1_by16:16" in slurm_faults(pod.manager)

        # With no filter, a job gets its licences when it first starts.
        export = pod.manager.out("gcctl export slurm").split("# Add these to gres.conf.\n")
        site.settings, site.gres = merged(site.settings, export[0]), site.site_gres + export[1]
        site.start_slurm()
        assert "job_submit.lua" in slurm_faults(pod.manager)
        first, second = site.run_job("--gres=ipu:16"), site.submit("--gres=ipu:16")
        until(lambda: site.job(second, "%r") == "Licenses")
        site.end(first)
        assert site.restarts(site.wait_for_start(second)) == 1

        site.adopt(pod)
        assert [slurm_faults(server) for server in pod.servers] == ["", ""]


def test_two_pods_share_a_slurm_that_has_scripts_of_its_own_and_lies_in_opt():
    with small_site(pods=2) as site:
        first, second = site.pods
        first.manager.run(f"cp -rT {HOOKS} /etc/slurm/gc-ipu")
        site.head.write("/etc/slurm/job_submit.lua", SITES_FILTER)
        site.head.write("/etc/slurm/own", "#!/bin/sh\ntouch /tmp/prolog-ran\n")
        site.head.run("chmod +x /etc/slurm/own")
        site.settings += "Prolog=/etc/slurm/own\nJobSubmitPlugins=lua\nPrologEpilogTimeout=5\n"
        site.start_slurm()
        advice = site.adopt(first).split("/etc/slurm/own run: ")[1].splitlines()[0]
        assert "Keep your Prolog" in slurm_faults(first.manager)
        site.head.run(f"echo '{advice}' >> /etc/slurm/own")
        site.adopt(second)
        assert slurm_faults(first.manager) == ""

        server = second.servers[1]
        site.daemons[server.name].stop()
        server.run(
            "mkdir -p /opt/slurm/{bin,sbin}; cp /usr/sbin/slurmd /opt/slurm/sbin\n"
            "mv /usr/bin/s{queue,info,control,cancel} /opt/slurm/bin\n"
            "cp -a /etc/slurm /opt/slurm/etc; umount /etc/slurm\n"
            "cp -a /opt/slurm/etc/{gc-ipu,own} /etc/slurm"
        )
        site.daemons[server.name] = server.start(
            "exec /opt/slurm/sbin/slurmd -D -f /opt/slurm/etc/slurm.conf"
        )
        refusal = site.login.run("srun --gres=ipu:4 true", "alice", check=False).stderr
        assert "--constraint: ipu-pod-other1 or ipu-pod-server1" in refusal
        here = site.run_job("--gres=ipu:16 -C ipu-pod-server1 -L matlab")
        there = site.run_job("--gres=ipu:16 -C ipu-pod-other1 -w other2")
        assert site.job(here, "%j %W").startswith("seen matlab,ipu-pod-server1:16,")
        assert (server.root / "tmp/prolog-ran").exists()
        for pod, job in ((first, here), (second, there)):
            pod.tend()
            assert list(pod.vipu.partitions) == [f"slurm_{job}"]
        assert site.login.out("srun -w gpu1 hostname", "bob") == "gpu1"

        # The timer has none of a hook's variables.
        second.set_rdma_cable(2, False)
        second.tend_until(lambda: site.nodes()["other2"][1] != "none")
        assert [name for name, (_, why) in site.nodes().items() if why != "none"] == ["other2"]


def test_a_secure_controller_gives_a_job_a_key_to_its_own_allocation_while_it_runs():
    with small_site() as site:
        [pod] = site.pods
        controller = SecureVipu(pod)
        assert "not authenticated" in pod.manager.run("rack_tool tend", check=False).stderr
        controller.give_servers_the_key()
        site.start_slurm()
        site.adopt(pod)
        pod.manager.run("rack_tool tend; rack_tool partition create a --size 1")
        pod.manager.run("rack_tool partition reset a --yes; rack_tool partition remove a --yes")

        wide, other = site.run_job("--gres=ipu:4 -N2"), site.run_job("--gres=ipu:8 -w server2")
        path = f"/run/gc-ipu-network-slurm/{other}.hcl"
        assert f"GCIPU_VIPU_CONFIG={path}\n" in site.output(other)
        key = pod.servers[1].out(f"cat {path}", "alice").split('"')[-2]
        assert pod.servers[1].run(f"cat {path}", "bob", check=False).returncode == 1
        assert controller.partitions_for(key) == [f"slurm_{other}"]
        until(lambda: len(controller.users) == 3)
        assert key not in site.logs() + site.output(other)
        assert f"slurm_{other}" in pod.servers[1].out("rack_tool partition list", "bob")

        site.end(wide, other)
        until(lambda: (controller.users, pod.vipu.partitions) == ({}, {}))


def test_short_jobs_run_until_a_booked_upgrade(tmp_path):
    with small_site(has_ssh=True) as site:
        [pod] = site.pods
        site.start_slurm()
        site.adopt(pod)
        pod.tend()
        pod.manager.run(f"rack_tool release add {pack(make_release(tmp_path, '2.6.0'))}")
        line = "exec rack_tool upgrade --allow-unchecked-path --order parallel --at"
        assert pod.manager.run(f"{line} 2020-01-01T00:00:00Z", check=False).returncode == 2

        upgrade = pod.manager.start(f"{line} now+85")
        until(lambda: "The pod is booked" in upgrade.output())
        assert pod.manager.run(f"{line} teatim3", check=False).returncode == 1
        short, long = site.run_job("--gres=ipu:4 -t 1"), site.submit("--gres=ipu:16 -t 10")
        site.end(short)
        until(lambda: site.job(long, "%r").startswith("ReqNodeNotAvail"))
        assert {machine.release() for machine in pod.machines.values()} != {"2.6.0"}
        assert upgrade.wait(240) == 0, upgrade.output()
        assert {machine.release() for machine in pod.machines.values()} == {"2.6.0"}
        pod.tend_until(lambda: "IPUOF" in site.output(long))
        assert "_upgrade" not in site.head.out("scontrol show reservation")


def test_the_label_for_kubernetes_follows_the_ipus_in_service():
    path = "/etc/kubernetes/node-feature-discovery/features.d/gc-ipu-network"
    with small_site() as site:
        [pod] = site.pods
        observer = pod.servers[1]
        observer.write(path, observer.out("gcctl export kubernetes --features"))
        assert "pod-ipus=16" in observer.out(f"cat {path}")
        pod.manager.run("gcctl unit disable 2")
        pod.tend_until(lambda: "pod-ipus=12" in observer.out(f"cat {path}"))


def test_a_site_with_a_resource_named_ipu_of_its_own_is_left_alone():
    with small_site() as site:
        [pod] = site.pods
        site.settings = merged(site.settings, "GresTypes=gpu,ipu\nNodeName=server[1-2] Gres=ipu:8")
        site.gres += "NodeName=server[1-2] Name=ipu Count=8 Flags=CountOnly\n"
        site.start_slurm()
        assert pod.vipu(THEIR_PARTITION.split())[0] == 0
        pod.tend()
        assert list(pod.vipu.partitions) == ["slurm_7"]
        pod.set_controller(False)
        pod.tend()
        assert set(site.nodes().values()) == {("idle", "none")}
