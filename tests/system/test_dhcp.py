import random
import re
import signal
import socket
import struct
import subprocess

import pytest

from lab.dhcp_clients import KINDS
from lab.pod import MANAGEMENT, as_truth
from lab.scripted_dhcp import (
    ACK,
    DISCOVER,
    INFORM,
    NAK,
    RELEASE,
    REQUEST,
    ScriptedClient,
    mac_bytes,
)
from lab.waiting import until

HOST = "10.44.44.1"


@pytest.fixture
def served(cabled):
    pod, daemon = cabled(ntp_servers=[HOST])
    daemon.start()
    until(lambda: daemon.status()["links"][0]["state"] == "up")
    return pod, daemon, ScriptedClient(pod)


def start_dnsmasq(netns, folder, link, network, *more):
    command = ["dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-ping"]
    command += ["--leasefile-ro", f"--interface={link}", f"--dhcp-range={network}.50,{network}.60"]
    process = netns.start([*command, *more], folder / "dnsmasq.log")
    until(lambda: "IP range" in process.output() or process.popen.poll() is not None)
    assert process.popen.poll() is None, process.output()
    return process


@pytest.mark.parametrize("kind", KINDS)
def test_each_real_client_keeps_its_address_across_reboots(ready, kind):
    pod, daemon = ready(clients=(kind,), rdma_mtu=4200)
    machine, before = pod.machines[1], pod.truth()
    # dhcpcd puts the MTU on its route, and the others on the link.
    shown = ["ip", "route" if kind == "dhcpcd" else "link", "show", "dev", "rnic0"]
    until(lambda: "mtu 4200" in machine.rnic.netns.run(*shown).stdout)
    assert pod.host.link(pod.rdma_links[0])["mtu"] == 4200
    machine.unplug()
    machine.power_on()
    machine.start_bmc()
    until(lambda: pod.truth() == before)


def test_one_mac_has_one_address_whatever_its_client_id(served):
    _, _, client = served
    first = client.lease(options={61: b"\x01firmware"})
    assert first.options[61] == b"\x01firmware"
    assert client.lease(options={61: b"\x01kernel"}).address == first.address
    assert client.lease("02:00:00:00:00:02", {61: b"\x01kernel"}).address != first.address


def test_no_router_dns_or_name_is_sent_even_when_asked_for(served):
    ack = served[2].lease(options={55: bytes([1, 3, 6, 12, 15, 42]), 12: b"bmc"})
    assert not {3, 6, 12, 15} & set(ack.options)
    assert ack.options[42] == socket.inet_aton(HOST)


def test_an_offer_goes_where_the_client_listens(served):
    client = served[2]
    direct = client.ask(DISCOVER)
    assert (direct.to_mac, direct.to_address) == (mac_bytes(client.mac), direct.address)
    broadcast = client.ask(DISCOVER, broadcast=True)
    assert (broadcast.to_mac, broadcast.to_address) == (b"\xff" * 6, "255.255.255.255")


def test_release_gives_no_address_away(served):
    _, daemon, client = served
    address = client.lease().address
    client.send(RELEASE, ciaddr=address, options={54: HOST})
    assert client.lease("02:00:00:00:00:02").address != address
    assert daemon.leases()[client.mac]["state"] == "released"
    assert client.ask(INFORM, ciaddr=address).kind == ACK


def test_a_stale_address_is_refused_unless_another_server_was_chosen(served):
    _, daemon, client = served
    client.send(REQUEST, options={50: "192.168.1.7", 54: "192.168.1.1"})
    assert client.ask(REQUEST, options={50: "192.168.1.7"}).kind == NAK
    assert daemon.counter("dropped", "chose-other-server") == 1
    assert daemon.counter("sent", "nak") == 1


def test_a_binding_is_on_disk_before_its_ack_and_a_renewal_writes_nothing(served):
    _, daemon, client = served
    address = client.lease().address
    daemon.stop(signal.SIGKILL)
    daemon.start()
    assert [lease["address"] for lease in daemon.leases().values()] == [address]

    def last_writes():
        daemon.gcctl("discover")  # It returns once all is saved.
        return {file: file.stat().st_mtime_ns for file in daemon.state_dir.glob("state.j*")}

    # A kill makes the daemon sweep the link again, and the end of that is written too.
    daemon.wait_until_all_is_saved()
    until(lambda: "swept" in (daemon.state_dir / "state.json").read_text())
    written = last_writes()
    assert client.ask(REQUEST, ciaddr=address).kind == ACK
    assert last_writes() == written


def test_the_state_and_its_folder_are_synced_before_an_ack(served):
    pod, daemon, client = served
    client.ask(DISCOVER, broadcast=True)
    calls = "trace=fsync,rename,renameat,renameat2,sendto"
    command = ["strace", "-f", "-y", "-s0", "-e", calls, "-p", str(daemon.process.popen.pid)]
    tracer = pod.host.start(command, pod.folder / "trace")
    until(lambda: "attached" in tracer.output())
    assert client.ask(REQUEST, broadcast=True, options={50: "10.44.44.2"}).kind == ACK
    tracer.stop(signal.SIGINT)
    before_ack = tracer.output().split("ETH_P_IP")[0]
    assert re.search(
        r"(?s)fsync\(\d+<\S*state.(json|journal).new>.*rename.*fsync\(\d+<\S*/state>", before_ack
    )


def test_with_a_full_disk_known_clients_are_served_and_new_ones_wait(cabled):
    pod, daemon = cabled()
    daemon.state_dir.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "x", daemon.state_dir], check=True)
    try:
        daemon.start()
        until(lambda: daemon.status()["links"][0]["state"] == "up")
        client = ScriptedClient(pod)
        known = client.lease().address
        # This ends the journal, whose last block would have room for another lease.
        daemon.gcctl("forward", "disable")
        with pytest.raises(OSError, match="No space"):
            (daemon.state_dir / "filler").write_bytes(bytes(65536))

        held = client.send(
            REQUEST, mac="02:00:00:00:00:02", broadcast=True, options={50: "10.44.44.9"}
        )
        assert "No space" in daemon.wait_for_warning("state-not-saved")["message"]
        assert daemon.counter("sent", "ack") == 1
        assert "a restart would lose it" in daemon.gcctl("forward", "enable", check=False).stderr
        assert client.ask(REQUEST, ciaddr=known).kind == ACK

        (daemon.state_dir / "filler").unlink()
        assert client.receive(held).kind == ACK
        until(lambda: "state-not-saved" not in daemon.warnings())
    finally:
        subprocess.run(["umount", "--lazy", daemon.state_dir], check=True)


@pytest.mark.parametrize("lost", [["state.json"], ["state.json", "state.json.bak"]])
def test_damaged_state_is_set_aside_and_no_address_in_use_is_handed_out(ready, lost):
    pod, daemon = ready(2)
    before = pod.truth()
    daemon.stop()
    for name in lost:
        (daemon.state_dir / name).write_bytes(bytes(300))
    client = ScriptedClient(pod)
    daemon.start()
    assert client.lease().address == "10.44.44.6"
    assert as_truth(daemon.wait_ready()) == before
    assert "state.json.damaged" in daemon.warnings()["state-damaged"]["message"]
    assert (daemon.state_dir / "state.json.damaged").read_bytes() == bytes(300)


@pytest.mark.parametrize("dnsmasq_first", [True, False])
@pytest.mark.parametrize("binding", ["--bind-dynamic", "--bind-interfaces"])
def test_port_67_is_shared_with_libvirts_dnsmasq(cabled, dnsmasq_first, binding):
    pod, daemon = cabled()
    pod.host.ip("link add virbr0 up type bridge", "address add 192.168.122.1/24 dev virbr0")
    steps = [
        lambda: start_dnsmasq(pod.host, pod.folder, "virbr0", "192.168.122", binding),
        daemon.start,
    ]
    for step in steps if dnsmasq_first else reversed(steps):
        step()
    pod.boot()
    assert as_truth(daemon.wait_ready()) == pod.truth()


def test_a_link_is_served_when_it_appears_and_when_it_is_made_anew(cabled):
    pod, daemon = cabled()
    pod.host.ip(f"link del {MANAGEMENT}")
    daemon.start()
    assert daemon.status()["links"][0]["state"] == "missing"
    pod.lay_management_cable()
    pod.boot()
    daemon.wait_ready()
    pod.host.ip(f"link del {MANAGEMENT}")
    daemon.wait_for_warning("link-missing")
    pod.lay_management_cable()
    assert as_truth(daemon.wait_ready()) == pod.truth()


def test_a_firewall_that_drops_dhcp_costs_no_lease(cabled):
    pod, daemon = cabled()
    pod.host.nft(
        """table inet strict {
          chain in { type filter hook input priority 0; policy drop; ct state established accept; }
          chain out { type filter hook output priority 0; udp sport 67 drop; }
        }"""
    )
    daemon.start()
    pod.boot()
    assert as_truth(daemon.wait_ready()) == pod.truth()


def test_nothing_is_offered_on_the_uplink(served):
    pod, daemon, client = served
    ScriptedClient(pod, netns=pod.outside, link="lan").send(DISCOVER)
    client.ask(DISCOVER)
    assert daemon.counter("received", "discover") == daemon.counter("sent", "offer") == 1


def test_beside_another_server_only_known_parts_are_served(ready):
    pod, daemon = ready()
    before = pod.truth()
    campus = pod.add_guest("02:00:00:00:00:53")
    campus.ip("address add 172.16.0.1/24 dev eth0")
    start_dnsmasq(campus, pod.folder, "eth0", "172.16.0")
    daemon.restart()
    assert "172.16.0.1" in daemon.wait_for_warning("other-dhcp-server")["message"]

    client = ScriptedClient(pod)
    client.send(DISCOVER)
    until(lambda: daemon.counter("dropped", "other-server-present") == 1)
    assert client.mac not in daemon.leases()
    mac, address = before[0]["bmc"]
    client.send(REQUEST, mac=mac, ciaddr=address)
    until(lambda: daemon.counter("sent", "ack") == 1)


def test_an_address_that_is_set_by_hand_is_kept_or_reported(ready):
    pod, daemon = ready()
    guest = pod.add_guest("02:00:00:00:00:77")

    def take(address):
        guest.ip("address flush dev eth0", f"address add {address}/25 dev eth0")
        with guest.socket(socket.AF_INET, socket.SOCK_DGRAM) as chatter:
            chatter.sendto(b"", ("10.44.44.100", 9))

    take("10.44.44.4")
    until(lambda: "02:00:00:00:00:77" in daemon.leases())
    assert ScriptedClient(pod).lease().address == "10.44.44.5"
    assert "still using" in daemon.gcctl("lease", "forget", "02-00-00-00-00-77", check=False).stderr

    guest.ip("neighbour flush all")
    take("10.44.44.2")
    assert "10.44.44.2" in daemon.wait_for_warning("address-conflict")["message"]
    guest.ip("link set eth0 down")
    until(lambda: daemon.gcctl("lease", "forget", "02:00:00:00:00:77", check=False).returncode == 0)
    assert "02:00:00:00:00:77" not in daemon.leases()


def test_malformed_packets_are_counted_and_stop_nothing(served):
    _, daemon, client = served
    good = client.payload(DISCOVER)
    for bad in (
        good[:100],
        good[:236] + b"XXXX" + good[240:],
        good[:-1] + struct.pack("2B", 61, 200),
    ):
        client.send_payload(bad)
    client.ask(DISCOVER)
    dropped = {c["name"]: c["value"] for c in daemon.json("leases")["dropped"] if c["value"]}
    assert dropped == {"too-short": 1, "bad-cookie": 1, "bad-options": 1}

    rng = random.Random(1)
    for _ in range(20):
        for _ in range(100):
            mangled = bytearray(good + rng.randbytes(rng.randrange(40)))
            for _ in range(3):
                mangled[rng.choice([rng.randrange(44), rng.randrange(236, len(mangled))])] = (
                    rng.randrange(256)
                )
            client.send_payload(bytes(mangled))
        assert client.lease().kind == ACK


def test_the_last_good_state_is_used_when_the_file_has_gone(ready):
    _, daemon = ready()
    daemon.gcctl("forward", "enable")
    daemon.gcctl("unit", "disable", 1)
    daemon.stop()
    (daemon.state_dir / "state.json").unlink()
    daemon.start()
    assert daemon.status()["forwarding"]["enabled"]
    assert "state-damaged" in daemon.warnings()


def test_an_option_that_is_sent_twice_is_read_once_if_its_copies_agree(cabled):
    pod, daemon = cabled()
    daemon.start()
    client = ScriptedClient(pod)
    client.socket.settimeout(10)
    address = client.lease().address
    for xid, second in enumerate(("10.44.44.99", address), start=900_000):
        payload = client.payload(REQUEST, xid, broadcast=True, options={50: address})
        client.send_payload(payload[:-1] + b"\x32\x04" + socket.inet_aton(second) + b"\xff")
    assert client.receive(900_001).kind == ACK
    assert daemon.counter("dropped", "bad-options") == 1
