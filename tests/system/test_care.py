"""Backups, and the host's time and log services, under real systemd."""

import io
import json
import socket
import tarfile
from contextlib import ExitStack

import pytest

from installed import CREDENTIALS, SETTINGS, boots_systemd, powered
from lab.pod import MANAGEMENT, as_truth
from lab.product import LOGINS
from lab.racks import RDMA, SwitchedPod
from lab.waiting import until

pytestmark = boots_systemd

BACKUP = "/root/pod.tar.gz"
HOST = "10.44.44.1"


@pytest.fixture
def server():
    with ExitStack() as stack:
        yield lambda count, **options: stack.enter_context(powered(count, **options))


def move_to_a_new_server(host, new_names):
    host.run(f"direct-attach-setup backup {BACKUP}")
    assert host.out(f"stat -c %a {BACKUP}") == "600"
    backup = (host.root / BACKUP.lstrip("/")).read_bytes()
    host.replace(new_names)
    host.install()
    host.write(BACKUP, backup)
    return backup


def edited(backup, name, edit):
    packed = io.BytesIO()
    with (
        tarfile.open(fileobj=io.BytesIO(backup)) as old,
        tarfile.open(fileobj=packed, mode="w:gz") as new,
    ):
        for item in old:
            content = old.extractfile(item).read()
            content = edit(content) if item.name.endswith(name) else content
            item.size = len(content)
            new.addfile(item, io.BytesIO(content))
    return packed.getvalue()


def places(pod):
    return [{key: value for key, value in unit.items() if key != "link"} for unit in pod.truth()]


def test_a_pod_is_restored_on_a_fresh_root_whose_links_have_other_names_and_macs(server):
    host = server(2)
    pod = host.pod
    host.setup(host.passwords(LOGINS))
    host.run("rack_tool password rotate; rack_tool run-command -d gw -c 'echo before the move'")
    before, sent = places(pod), pod.machines[1].vipu.changes()
    partition = host.out("cat /etc/ipuof.conf.d/*")
    # The new names sort the other way round.
    names = {MANAGEMENT: "ens5", pod.rdma_links[0]: "ens9", pod.rdma_links[1]: "ens8"}
    backup = move_to_a_new_server(host, names)

    bare = host.snapshot()
    for damaged, cause in (
        (backup[: len(backup) // 2], "cut short"),
        (backup[:-6] + b"\0\0" + backup[-4:], "checksum"),
        (edited(backup, "state.json", lambda text: text.replace(b"44.130", b"44.131")), "damaged"),
        (edited(backup, "manifest.json", lambda text: text.replace(b'n": 1', b'n": 9')), "later"),
        (b"{}", "not a tarball"),
    ):
        host.write("/root/bad.tar.gz", damaged)
        status, result, _ = host.unattended("restore", "/root/bad.tar.gz", check=False)
        assert (status, result["changed"]) == (1, False)
        assert cause in result["error"]["message"]
    assert host.snapshot() == bare

    # This one has lost its addresses meanwhile, and is known by its request for one.
    pod.machines[2].power_off()
    pod.machines[2].power_on()
    _, _, said = host.unattended("restore", BACKUP)
    assert "ens9 takes the place of enp9s0f0, to unit 1" in said
    assert places(pod) == before
    assert as_truth(host.wait_ready()) == pod.truth()
    assert pod.machines[1].vipu.changes() == sent
    assert host.out("cat /etc/ipuof.conf.d/*") == partition
    assert "before the move" in host.out("gcctl history 1")
    assert host.out("gcctl check", "daemon").startswith("OK")
    assert [machine.web.failed_logins for machine in pod.machines.values()] == [0, 0]
    assert "has a pod already" in host.unattended("restore", BACKUP, check=False)[2]

    # The backup's passwords are now older than the host's.
    host.run("rack_tool password rotate")
    host.unattended("uninstall", "--allow-disruption")
    host.unattended("restore", "--skip-vipu", BACKUP)
    host.run("rack_tool run-command -d gw -c true")
    assert [machine.web.failed_logins for machine in pod.machines.values()] == [0, 0]

    assert "stays" in host.unattended("uninstall", "--allow-disruption")[2]
    assert "stays" in host.out("dpkg --purge gc-ipu-network")
    assert pod.machines[1].web.password in host.out(f"cat {CREDENTIALS}")
    assert host.run("test -e /var/lib/gc-ipu-network", check=False).returncode == 1


@pytest.mark.heavy
def test_a_switched_pod_is_restored(server):
    host = server(3, kind=SwitchedPod, clients=("dhclient",))
    pod = host.pod
    pins = [
        {"unit": position, "bmc_mac": machine.bmc.mac, "gateway_mac": machine.gateway.mac}
        for position, machine in pod.machines.items()
    ]
    host.write(SETTINGS, json.dumps(pod.settings() | {"units": pins}))
    host.unattended("install", "--skip-vipu", host.passwords(LOGINS))
    before = places(pod)
    move_to_a_new_server(host, {MANAGEMENT: "ens5", RDMA: "ens4"})
    host.unattended("restore", "--skip-vipu", BACKUP)
    assert places(pod) == before
    assert [link["name"] for link in host.wait_ready()["links"]] == ["ens5", "ens4"]


def answers_ntp(netns):
    with netns.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
        client.settimeout(1)
        client.connect((HOST, 123))
        client.send(b"\x23" + bytes(39) + b"12345678")
        try:
            return client.recv(100)[24:32] == b"12345678"
        except OSError:
            return False


@pytest.mark.parametrize(
    "chrony_has_drop_ins", [True, pytest.param(False, marks=pytest.mark.heavy)]
)
def test_the_machines_get_the_time_and_a_place_for_their_logs_until_uninstall(
    server, chrony_has_drop_ins
):
    host = server(1)
    gateway = host.pod.machines[1].gateway.netns
    assert "install the package chrony" in host.setup("--serve-time", check=False)[2]
    # The container may not set the clock, which is the real one. So chronyd only serves it.
    host.write("/etc/systemd/system/chrony.service.d/lab.conf", "[Unit]\nConditionCapability=\n")
    host.write("/etc/default/chrony", 'DAEMON_OPTS="-x"\n')
    host.run(
        "apt-get update\n"
        "apt-get install -y -o Dpkg::Options::=--force-confold chrony logrotate rsyslog"
    )
    if not chrony_has_drop_ins:
        host.run("sed -i /^confdir/d /etc/chrony/chrony.conf")
    host.run("systemctl restart chrony rsyslog")
    before = host.snapshot()

    host.setup("--serve-time --collect-logs", host.passwords())
    assert json.loads(host.out(f"cat {SETTINGS}"))["ntp_servers"] == [HOST]
    assert not host.unattended("install")[1]["changed"]
    host.run("rsyslogd -N1; logrotate --debug /etc/logrotate.conf")
    host.reboot()
    host.wait_ready()
    until(lambda: answers_ntp(gateway))
    for protocol in ("--udp", "--tcp"):
        gateway.run("logger", protocol, "--server", HOST, "--port", "514", f"sent {protocol}")
    log = f"cat /var/log/ipu-machines/{host.pod.machines[1].gateway.address}.log"
    until(lambda: host.run(log, check=False).stdout.count("sent --") == 2)
    assert set(host.out("ss -Hlntu sport 514").split()[4::6]) == {f"{HOST}:514"}

    host.unattended("uninstall", "--allow-disruption")
    assert host.out("ss -Hlntu sport 514 or sport 123") == ""
    assert host.snapshot()["files"] == before["files"]
