"""Sharing a pod by hand, with the controller on a gateway."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from streams import echo


@pytest.fixture
def shared(ready):
    def make(count):
        pod, daemon = ready(count, ssh=True)
        master = pod.machines[1].vipu
        master.agents = {f"ag{n}": m.gateway.address for n, m in pod.machines.items()}
        master.clusters["da-cluster"] = list(master.agents.values())
        return daemon, master

    return make


def partition(daemon, *words, check=True):
    done = daemon.rack_tool("partition", *words, check=check)
    return " ".join((done.stdout if check else f"{done.returncode} {done.stderr}").split())


def make_as_poprun(master, name, size):
    line = f"vipu-admin create partition {name} --cluster da-cluster --size={size} --reconfigurable"
    master.polls_while_pending = 0
    assert master(line.split())[0] == 0


def test_the_list_shows_units_makers_and_room_and_others_partitions_need_consent(shared):
    daemon, master = shared(4)
    make_as_poprun(master, "theirs", 4)
    assert "mine 8 active 3-4 root" in partition(daemon, "create", "mine", "--size", 8)
    listed = partition(daemon, "list")
    assert "mine 8 active 3-4 root theirs 4 active 1 another tool" in listed
    assert "Free: 4 IPUs, on unit 2. The largest partition that fits has 4." in listed
    assert (
        json.loads(partition(daemon, "list", "--json"))["partitions"]
        == daemon.status()["partitions"]
    )
    address = master.agents["ag1"]
    assert partition(daemon, "env", "mine") == (
        f"export IPUOF_VIPU_API_HOST={address} export IPUOF_VIPU_API_PORT=8090"
        " export IPUOF_VIPU_API_PARTITION_ID=mine"
    )

    sent = master.changes()
    for words, status, said in (
        ("create $(id) --size 1", 2, "cannot name a partition"),
        ("create slurm_7 --size 1", 2, "for a job of Slurm's"),
        ("remove theirs", 1, "give --yes"),
        ("env nobody", 1, "there is no partition"),
    ):
        refusal = partition(daemon, *words.split(), check=False)
        assert (int(refusal[0]), said in refusal) == (status, True), refusal
    assert master.changes() == sent

    partition(daemon, "reset", "mine")
    partition(daemon, "remove", "mine")
    partition(daemon, "remove", "theirs", "--yes")
    assert "vipu-admin reset partition mine" in master.changes()
    assert (master.partitions, daemon.status()["partitions"]) == ({}, [])
    assert "root has made the partition mine, of 8 IPUs" in daemon.gcctl("history").stdout


def test_callers_at_once_take_turns_and_never_get_the_same_ipus(shared):
    daemon, master = shared(2)

    def create(name):
        return daemon.rack_tool("partition", "create", name, "--size", 4, check=False)

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(create, "abc"))
    assert sorted(done.returncode for done in results) == [0, 0, 1]
    assert len({ipu for _, _, ipus in master.partitions.values() for ipu in ipus}) == 8
    # The third saw the other two in its own list, and so never asked the controller.
    assert len([line for line in master.changes() if "create partition" in line]) == 2
    assert "no IPU is free" in "".join(done.stderr for done in results)


def test_a_script_powers_off_past_the_installers_partition_unless_this_host_uses_it(shared):
    daemon, master = shared(2)
    make_as_poprun(master, "p", 8)
    machine = daemon.pod.machines[2]
    dry = json.loads(daemon.rack_tool("power-off", "--unit", 2, "--dry-run", "--json").stdout)
    assert dry["impact"] == {"units": [2], "partitions": ["p"], "stops_controller": False}
    machine.serve(50052, echo)
    with daemon.pod.host.socket() as job:
        job.connect((machine.rnic.address, 50052))
        refused = daemon.rack_tool("power-off", "--unit", 2, check=False)
        assert (refused.returncode, "is using unit 2" in refused.stdout) == (1, True)
    daemon.rack_tool("power-off", "--unit", 2)
    assert not machine.is_on
