import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from lab.dhcp_clients import KINDS, PROMPT_KINDS
from lab.netns import run_program
from lab.pod import as_truth
from lab.waiting import until


@pytest.mark.parametrize("count", [1, 2, 4, 16])
def test_status_matches_the_truth(ready, count):
    pod, daemon = ready(count, seed=count, clients=KINDS)
    status = daemon.status()
    assert as_truth(status) == pod.truth()
    assert (status["state"], status["expected"]) == ("ready", count)
    assert status["warnings"] == status["unassigned"] == []
    assert [unit["unit"] for unit in status["units"] if unit["master"]] == [1]
    assert all(len(line) <= 80 for line in daemon.gcctl("status").stdout.splitlines())


def test_the_demo_comes_up_and_exits_without_a_terminal():
    command = [sys.executable, "-m", "lab.demo", "--seed", "7"]
    done = run_program(*command, stdin=subprocess.DEVNULL)
    assert len(re.findall(r":780[0-3] is the BMC of 8204721", done.stdout)) == 4


def test_machines_that_were_on_first_are_found(cabled):
    pod, daemon = cabled(3, master_unit=2)
    pod.boot()
    daemon.start()
    assert as_truth(daemon.wait_ready()) == pod.truth()

    def published():
        config = json.loads((daemon.state_dir / "config.json").read_text())
        return config if all(unit["bmc_ip"] for unit in config["units"]) else None

    config = until(published)
    assert config["master_gw_ip"] == pod.machines[2].gateway.address
    assert (config["count"], config["mgmt"], config["rnic"]) == (3, "eno1", pod.rdma_links)


def test_wait_says_what_is_missing(cabled):
    pod, daemon = cabled(2)
    daemon.start()
    pod.machines[1].plug_in()
    until(lambda: daemon.unit(1)["state"] == "ready")
    done = daemon.gcctl("wait", "--timeout", "0.2", check=False)
    assert done.returncode == 1
    assert "unit 2: no BMC yet, no gateway yet, no RNIC yet" in done.stderr
    assert daemon.status()["state"] == "waiting"


def test_status_shows_the_top_unit_first_and_colours_only_a_terminal(ready):
    pod, daemon = ready(2)

    def on_terminal(**more):
        ours, theirs = pty.openpty()
        environment = {**daemon.environment(), "TERM": "xterm", "NO_COLOR": "", **more}
        subprocess.run(["gcctl", "status"], stdout=theirs, env=environment, check=True)
        os.close(theirs)
        printed = b""
        # A terminal passes its text on in pieces, and ends it with an error.
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                printed += piece
        os.close(ours)
        return printed.decode()

    piped = daemon.gcctl("status").stdout
    assert piped.index(pod.machines[2].serial) < piped.index(pod.machines[1].serial)
    assert "\x1b" not in piped
    assert "\x1b[32mready" in on_terminal()
    assert "\x1b" not in on_terminal(NO_COLOR="1")


@pytest.mark.slow
@pytest.mark.integration
def test_a_consented_change_of_subnet_strands_no_machine(cabled):
    pod, daemon = cabled(4, seed=4, clients=PROMPT_KINDS, allow_port_forwarding=True)
    ports = [port for m in pod.machines.values() for port in (m.bmc, m.gateway, m.rnic)]
    stubborn = pod.machines[2].rnic
    stubborn.client = "udhcpc"
    assert {port.client for port in ports} == set(KINDS)
    daemon.start()
    pod.boot()
    daemon.wait_ready()
    before = pod.truth()

    daemon.configure(subnet="10.55.55.0/24")
    refused = daemon.gcctl("reload", check=False)
    assert refused.returncode == 1
    assert "eno1 moves from 10.44.44.1/25 to 10.55.55.1/25" in refused.stderr
    daemon.restart()
    assert "change-pending" in daemon.warnings()
    assert pod.host.prefixes("eno1") == ["10.44.44.1/25"]

    daemon.gcctl("reload", "--allow-disruption")
    until(lambda: sorted(pod.host.prefixes("eno1")) == ["10.44.44.1/25", "10.55.55.1/25"])
    daemon.restart()
    # Real clients renew at T1, which is two minutes. udhcpc ignores it, and stays within reach.
    until(lambda: all("10.55" in (p.address or "") for p in ports if p != stubborn), 200)
    until(lambda: as_truth(daemon.wait_ready()) == pod.truth())
    until(lambda: daemon.warnings()["machines-moving"]["message"].endswith(f": {stubborn.address}"))
    stubborn.down()
    stubborn.up()
    until(lambda: "10.44.44" not in json.dumps(daemon.status()))
    moved = json.dumps(before).replace("10.44.44", "10.55.55")
    until(lambda: json.dumps(pod.truth()) == moved)
    until(lambda: as_truth(daemon.wait_ready()) == pod.truth())
    until(lambda: "10.44.44" not in pod.host.run("ip", "address").stdout)
    until(lambda: daemon.warnings() == {})
