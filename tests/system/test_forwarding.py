import hashlib
import queue
import random
import select
import socket
import struct
import threading
from contextlib import suppress

import pytest

from lab.bmc import PASSWORD
from lab.demo import serial_through
from lab.pod import CLIENT_ON_LAN, HOST_ON_LAN
from lab.waiting import until


def connect(netns, port, address=HOST_ON_LAN):
    connection = netns.socket()
    connection.settimeout(30)
    try:
        connection.connect((address, port))
    except OSError:
        connection.close()
        raise
    return connection


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def banner(netns, port, address=HOST_ON_LAN):
    with suppress(ConnectionError), connect(netns, port, address) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return read_all(connection).decode().splitlines()[-1]
    return None


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("2i", 1, 0))
    connection.close()


@pytest.fixture
def relayed(ready):
    """A pod, and a function that gives both ends of a new connection through port 9900."""
    pod, daemon = ready(allow_port_forwarding=True)
    accepted = queue.Queue()
    pod.machines[1].serve(9900, lambda connection: accepted.put(connection.dup()))

    def pair():
        client, server = connect(pod.outside, 9900), accepted.get(timeout=30)
        server.settimeout(30)
        return client, server

    return pod, daemon, pair


def test_each_port_leads_to_its_own_bmc_under_forward_drop_until_disabled(ready):
    pod, daemon = ready(4, master_unit=3)
    pod.drop_forwarded_packets()
    assert serial_through(pod, 7800) is None

    daemon.gcctl("forward", "enable")
    daemon.restart()
    serials = [machine.serial for machine in pod.machines.values()]
    assert [serial_through(pod, port) for port in range(7800, 7804)] == serials
    assert banner(pod.outside, 8092) == f"web of {serials[2]}"
    assert banner(pod.outside, 9900) == f"envoy of {serials[2]}"
    pod.host.nft("flush ruleset")
    assert serial_through(pod, 7803) == serials[3]
    assert pod.host.run("cat", "/proc/sys/net/ipv4/ip_forward").stdout == "0\n"

    daemon.gcctl("forward", "disable")
    assert [serial_through(pod, port) for port in range(7800, 7804)] == [None] * 4


def test_redfishtool_reads_a_bmc_through_its_port(ready):
    pod, _ = ready(allow_port_forwarding=True)
    login = pod.folder / "redfishtool.json"
    login.touch(mode=0o600)
    login.write_text(f'{{"user": "root", "password": "{PASSWORD}"}}')
    command = ["redfishtool", "-r", f"{HOST_ON_LAN}:7800", "-c", str(login), "-S", "Always"]
    done = pod.outside.run(*command, "Chassis", "-I", "chassis", env={"PATH": "/usr/bin"})
    assert f'"SerialNumber": "{pod.machines[1].serial}"' in done.stdout


def test_ports_open_on_one_link_to_listed_sources_and_to_the_host(ready):
    pod, daemon = ready(allow_port_forwarding=True, forward_from=["198.51.100.0/24"])
    assert banner(pod.outside, 8092) is None
    assert f"http://{HOST_ON_LAN}:8092" in daemon.gcctl("forward", "list").stdout
    assert banner(pod.host, 8092)

    daemon.configure(forward_from=CLIENT_ON_LAN)
    daemon.gcctl("reload")
    assert banner(pod.outside, 8092)
    daemon.configure(forward_from=None)
    daemon.gcctl("reload")
    assert banner(pod.machines[1].bmc.netns, 8092, "10.44.44.1") is None

    pod.host.nft(
        "table inet ufw { chain in { type filter hook input priority 0; tcp dport 8092 reject; }; }"
    )
    assert banner(pod.outside, 8092) is None


def test_the_settings_can_forbid_forwarding(ready):
    pod, daemon = ready()
    daemon.gcctl("forward", "enable")
    daemon.configure(allow_port_forwarding=False)
    daemon.gcctl("reload")
    assert banner(pod.outside, 8092) is None
    assert daemon.gcctl("forward", "enable", check=False).returncode == 4


def test_a_host_that_routes_into_the_pod_is_reported(ready):
    pod, daemon = ready()
    pod.host.sysctl("ip_forward", 1)
    assert "eno2" in daemon.wait_for_warning("pod-exposed")["message"]
    pod.drop_forwarded_packets()
    daemon.gcctl("reload")
    assert daemon.warnings() == {}


def test_a_port_in_use_is_reported_and_taken_when_it_is_free(ready):
    pod, daemon = ready()
    with pod.host.socket() as other:
        other.bind(("", 8092))
        other.listen()
        daemon.gcctl("forward", "enable")
        assert "8092" in daemon.warnings()["port-in-use"]["message"]
        assert serial_through(pod, 7800)
    until(lambda: banner(pod.outside, 8092))


def test_megabytes_pass_both_ways_at_once_unchanged(relayed):
    ends = relayed[2]()
    sent = [random.Random(seed).randbytes(24 << 20) for seed in (1, 2)]

    def send(end, data):
        end.sendall(data)
        end.shutdown(socket.SHUT_WR)

    for end, data in zip(ends, sent, strict=True):
        threading.Thread(target=send, args=(end, data), daemon=True).start()
    for end, data in zip(reversed(ends), sent, strict=True):
        assert hashlib.sha256(read_all(end)).digest() == hashlib.sha256(data).digest()


@pytest.mark.parametrize("order", [1, -1], ids=["from the client", "from the machine"])
def test_half_close_reset_and_urgent_data_pass_through(relayed, order):
    near, far = relayed[2]()[::order]
    near.shutdown(socket.SHUT_WR)
    assert read_all(far) == b""
    far.sendall(b"still open")
    far.close()
    assert read_all(near) == b"still open"

    near, far = relayed[2]()[::order]
    near.sendall(b"last words")
    reset(near)
    assert far.recv(100) == b"last words"
    with pytest.raises(ConnectionResetError):
        far.recv(100)

    near, far = relayed[2]()[::order]
    near.sendall(b"before")
    near.send(b"!", socket.MSG_OOB)
    near.sendall(b"after")
    near.shutdown(socket.SHUT_WR)
    assert select.select([], [], [far], 30)[2]
    assert far.recv(1, socket.MSG_OOB) == b"!"
    assert read_all(far) == b"beforeafter"


def test_a_flow_that_is_blocked_both_ways_ends_when_its_client_resets(relayed):
    pod, _, pair = relayed
    client, server = pair()
    for end in (client, server):
        end.settimeout(0.5)
        with pytest.raises(TimeoutError):
            end.sendall(bytes(128 << 20))
    reset(client)
    until(lambda: not pod.host.run("ss", "-Htn", "dport = 9900").stdout)
    server.close()


def test_both_sides_have_keepalive_and_a_reload_cuts_nothing(relayed):
    pod, daemon, pair = relayed
    client, server = pair()
    sockets = ["ss", "-Htno", "state", "established", "( sport = 9900 or dport = 9900 )"]
    until(lambda: pod.host.run(*sockets).stdout.count("keepalive") == 2)
    daemon.gcctl("reload")
    client.sendall(b"hello")
    assert server.recv(10) == b"hello"


@pytest.mark.parametrize("change", ["disable", "retarget"])
def test_flows_end_with_their_rule(ready, change):
    pod, daemon = ready(2, allow_port_forwarding=True)
    with connect(pod.outside, 9900) as client:
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert client.recv(1)
        if change == "disable":
            daemon.gcctl("forward", "disable")
        else:
            daemon.configure(master_unit=2)
            daemon.gcctl("reload")
            assert banner(pod.outside, 9900) == f"envoy of {pod.machines[2].serial}"
        with pytest.raises(ConnectionResetError):
            read_all(client)


def test_a_closed_port_on_the_machine_is_a_reset_not_an_empty_reply(ready):
    pod, _ = ready(allow_port_forwarding=True)
    pod.machines[1].serve(9900, None)
    with pytest.raises(ConnectionResetError), connect(pod.outside, 9900) as client:
        client.recv(1)
