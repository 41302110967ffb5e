"""A switched pod with real DHCP clients, a second server and a PDU, and the tools on it."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from installed import needs_root
from lab.dhcp_clients import KINDS
from lab.netns import run_program
from lab.paths import BIN
from lab.pod import MANAGEMENT, as_truth
from lab.product import Daemon, watch_addresses
from lab.racks import RDMA, SwitchedPod
from lab.scripted_dhcp import ScriptedClient
from lab.sshd import Sshd
from lab.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def racks(cabled):
    """Makes a switched pod that has come up from its labels."""

    def make(count=2, **options):
        pod, daemon = cabled(count, kind=SwitchedPod, **options)
        daemon.configure(units=pod.labels())
        daemon.start()
        pod.boot()
        daemon.wait_ready()
        return pod, daemon

    return make


def test_a_pod_comes_up_from_its_labels_and_a_pdu_gets_no_password(racks):
    pod, daemon = racks(4, clients=KINDS)
    until(lambda: pod.has_factory_addresses() and as_truth(daemon.wait_ready()) == pod.truth())
    assert "from the RNIC's MAC" in " ".join(daemon.gcctl("unit", "show", 3).stdout.split())

    pdu, its_web = pod.add_pdu()
    daemon.configure(hosts=[{"name": "pdu", "mac": pdu.mac, "address": "10.1.3.200"}])
    daemon.gcctl("reload")
    pdu.up()
    assert until(lambda: pdu.address) == "10.1.3.200"
    assert (daemon.leases()[pdu.mac]["host"], its_web.requests) == ("pdu", 0)

    daemon.configure(hosts=[])
    daemon.gcctl("reload")
    until(lambda: [d["role"] for d in daemon.status()["unassigned"]] == ["bmc"])
    assert (its_web.passwords_seen, daemon.status()["state"]) == (0, "ready")


def test_a_lease_in_the_journal_outlives_a_kill_and_then_a_damaged_state(cabled):
    pod, daemon = cabled(2, kind=SwitchedPod)
    state, journal = daemon.state_dir / "state.json", daemon.state_dir / "state.journal"
    daemon.start()
    client = ScriptedClient(pod)
    until(lambda: pod.host.prefixes(MANAGEMENT) and pod.host.prefixes(RDMA))
    # The end of each link's first sweep writes the whole state, which would fold the journal in.
    until(lambda: state.exists() and state.read_text().count('"swept": true') == 2)
    daemon.wait_until_all_is_saved()
    address = client.lease("02:00:00:00:00:08").address
    daemon.stop(signal.SIGKILL)
    assert [f'"{address}"' in file.read_text() for file in (state, journal)] == [False, True]
    daemon.start()
    assert daemon.leases()["02:00:00:00:00:08"]["address"] == address

    later = client.lease("02:00:00:00:00:09").address
    daemon.stop()
    assert not journal.exists()
    state.write_bytes(bytes(300))
    daemon.start()
    assert {lease["address"] for lease in daemon.leases().values()} == {address, later}


def test_a_second_server_observes_and_changes_nothing(racks):
    pod, _ = racks()
    server = pod.add_server()
    events = watch_addresses(server)
    observer = Daemon(server, role="observer", units=pod.labels(), metrics_listen="127.0.0.1:9744")
    observer.start()
    assert observer.wait_ready()["role"] == "observer"
    until(lambda: as_truth(observer.status()) == pod.truth())
    metrics = server.host.run("curl", "-s", "--noproxy", "*", "127.0.0.1:9744/metrics").stdout
    assert metrics.count("gcipu_part_up{") == 6
    assert "only observes" in observer.gcctl("locate", 1, check=False).stderr

    pod.machines[2].unplug()
    assert "unit 2" in observer.wait_for_warning("part-down")["message"]
    assert server.host.run("ss", "-Hlun", "sport", "67").stdout == ""
    assert (events(), pod.machines[1].web.sessions) == ([], {})
    assert observer.stop() == 0


def test_another_dhcp_server_is_reported_and_not_fought(racks):
    pod, daemon = racks(1)
    server = pod.add_server()
    flags = ["--no-daemon", "--port=0", "--no-ping", "--leasefile-ro", "--conf-file=/dev/null"]
    rival = server.host.start(
        ["dnsmasq", *flags, "--dhcp-range=10.1.3.10,10.1.3.20"], server.folder / "dnsmasq"
    )
    until(lambda: "DHCP, IP range" in rival.output() and pod.switches_forward())
    daemon.restart()
    assert "10.1.3.102" in daemon.wait_for_warning("other-dhcp-server")["message"]
    pdu, _ = pod.add_pdu()
    pdu.up()
    assert until(lambda: pdu.address).startswith("10.1.3.")
    assert daemon.counter("sent", "nak") == 0
    assert daemon.wait_ready()["state"] == "ready"


def test_the_tools_take_ranges_and_racks_and_end_with_one_summary(racks):
    pod, daemon = racks(3, ssh=True)
    machines = pod.machines
    machines[2].web.locator_property, machines[3].web.locator_property = "IndicatorLED", ""
    daemon.gcctl("locate", "--rack", 1)
    daemon.gcctl("locate", machines[1].bmc.mac, "--off")
    assert [machine.web.locator_is_lit for machine in machines.values()] == [False, True, True]
    assert [unit["unit"] for unit in daemon.json("status", "2-3")["units"]] == [2, 3]
    assert "no rack" in daemon.gcctl("status", "--rack", 2, check=False).stderr
    assert machines[3].serial in daemon.gcctl("status", "--all").stdout

    machines[2].sshd["gateway"].stop()
    done = daemon.rack_tool("run-command", "-d", "gw", "-c", "true", "--fan-out", 2, check=False)
    assert done.stderr.splitlines()[-1] == "Done on 2 of 3 machines. Failed: 2."

    daemon.gcctl("power", "off", "2-3", "--yes")
    asked = []
    for machine in machines.values():
        machine.web.intercept = lambda r: (
            asked.append(time.monotonic()) if b"On" in r.body else None
        )
    assert "Done on 3 of 3" in daemon.gcctl("power", "on", "--rack", 1, "--stagger", 1).stdout
    assert len(asked) == 2
    assert asked[1] - asked[0] >= 1


def test_doctor_finds_a_switch_that_drops_large_frames(racks):
    pod, daemon = racks(rdma_mtu=4200)

    def verdicts():
        done = daemon.gcctl("doctor", "--json", "--config", daemon.settings_file, check=False)
        return {check["name"]: check for check in json.loads(done.stdout)["checks"]}

    pod.cabling.ip(*(f"link set {port} mtu 9000" for port in (f"to-{RDMA}", "rnic1")))
    # A client takes its address before its MTU.
    until(lambda: all(m.rnic.netns.link("rnic0")["mtu"] == 4200 for m in pod.machines.values()))
    found = verdicts()
    assert "RNICs of the units 2," in found["mtu"]["faults"][0]["message"]
    assert (found["bond"]["result"], found["parts"]["result"]) == ("skip", "pass")
    pod.cabling.ip("link set rnic2 mtu 9000")
    assert verdicts()["mtu"]["result"] == "pass"


def test_gcctl_runs_a_verb_on_another_host_over_the_users_ssh(racks):
    pod, daemon = racks(1)
    server = pod.add_server()
    sshd = Sshd(pod.host, pod.folder / "host-ssh", "admin", "unused", pod.folder)
    (pod.folder / "boot_id").touch()
    key, ssh = pod.folder / "key", server.folder / "ssh"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (sshd.home / ".ssh").mkdir()
    (sshd.home / ".ssh/authorized_keys").write_text(key.with_suffix(".pub").read_text())
    (sshd.home.parent / "bin/gcctl").write_text(
        f'#!/bin/sh\nexec {BIN}/gcctl --socket {daemon.socket} "$@"\n'
    )
    (sshd.home.parent / "bin/gcctl").chmod(0o755)
    options = "-oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null -oBatchMode=yes"
    ssh.write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F none -i {key} {options} "$@"\n')
    ssh.chmod(0o755)
    environment = os.environ | {"PATH": f"{server.folder}:{BIN}:{os.environ['PATH']}"}

    def from_afar(*words):
        return server.host.run(
            "gcctl", "-H", "admin@10.1.3.101", *words, env=environment, check=False
        )

    assert from_afar("status").returncode == 3
    sshd.start()
    until(lambda: from_afar("status").returncode == 0)
    assert json.loads(from_afar("status", "--json").stdout)["state"] == "ready"
    odd = from_afar("unit", "show", "a b; echo $HOME")
    assert (odd.returncode, "a b; echo $HOME" in odd.stderr) == (1, True)


def test_a_dry_run_of_import_prints_the_settings_and_the_lines_that_it_left(cabled):
    pod, daemon = cabled(2, kind=SwitchedPod)
    labels = pod.folder / "labels.csv"
    labels.write_text("Our pod\n" + pod.labels_csv().lstrip("\ufeff"), encoding="utf-16")
    command = [str(BIN / "direct-attach-setup"), "import", str(labels), "--dry-run", "--json"]
    result = json.loads(pod.host.run(*command, "--mgmt", MANAGEMENT, "--rnic", RDMA).stdout)
    assert result["settings"] == pod.settings() | {"units": pod.labels()}
    assert [(line["line"], line["text"]) for line in result["unused"]] == [(1, "Our pod")]
    assert json.loads(pod.host.run(*command).stdout)["settings"]["units"] == pod.labels()
    daemon.configure(**result["settings"])
    assert "BMCs from 10.1.1.1" in pod.host.run(*daemon.command(), "--check").stdout


@needs_root
@pytest.mark.integration
@pytest.mark.heavy
@pytest.mark.parametrize("ipus", [64, 256])
def test_the_demo_goes_from_labels_to_a_partition(ipus):
    command = [sys.executable, "-m", "lab.demo", "--pod", str(ipus), "--seed", "7"]
    done = run_program(*command, stdin=subprocess.DEVNULL, timeout=1800)
    assert "Poplar's file, for 64 IPUs" in done.stdout
    assert f"{ipus // 4} of {ipus // 4} machines ready" in done.stdout
