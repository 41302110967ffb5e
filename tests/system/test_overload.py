"""Under each load, known machines are served, gcctl answers, and memory stays bounded."""

import json
import random
import resource
import socket
import threading
from contextlib import ExitStack, suppress

import pytest

from lab.pod import HOST_ON_LAN, as_truth
from lab.product import resident_kib
from lab.scripted_dhcp import ACK, DISCOVER, REQUEST, ScriptedClient
from lab.waiting import until

# Well below what any of these loads would take, if it were kept.
GROWTH_KIB = 8 << 10


def assert_serving(pod, daemon, memory_before):
    gateway = pod.machines[1].gateway
    client = ScriptedClient(pod, gateway.mac, gateway.netns)
    client.socket.settimeout(1)

    def renews():
        with suppress(TimeoutError):
            return client.ask(REQUEST, ciaddr=gateway.address).kind == ACK

    until(renews)
    assert as_truth(daemon.status())[0]["gateway"] == (gateway.mac, gateway.address)
    assert resident_kib(daemon.process) - memory_before < GROWTH_KIB


def test_a_flood_of_strangers_keeps_out_no_machine_of_the_pod(cabled):
    pod, daemon = cabled(2)
    daemon.start()
    pod.machines[1].plug_in()
    until(lambda: daemon.unit(1)["state"] == "ready")
    memory = resident_kib(daemon.process)
    flooder, rng, ended = ScriptedClient(pod), random.Random(1), threading.Event()

    def flood():
        for _ in range(6000):
            for _ in range(10):
                mac = f"02:{rng.randbytes(5).hex(':')}"
                flooder.send(DISCOVER, mac=mac)
                flooder.send(REQUEST, mac=mac, options={50: f"10.44.44.{rng.randrange(128)}"})
            if ended.wait(0.01):
                return

    flooding = threading.Thread(target=flood)
    flooding.start()
    try:
        daemon.wait_for_warning("pool-exhausted")
        pod.machines[2].plug_in()
        assert as_truth(daemon.wait_ready()) == pod.truth()
        assert_serving(pod, daemon, memory)
        assert flooding.is_alive()
    finally:
        ended.set()
        flooding.join()


@pytest.mark.parametrize(
    "reply",
    [b"", b"Transfer-Encoding: chunked\r\n\r\n", b"Connection: close\r\n\r\n", b"X: "],
    ids=["stalled", "endless chunks", "endless body", "endless header"],
)
def test_a_bmc_whose_reply_never_ends_is_hung_up_on(ready, reply):
    pod, daemon = ready(2)
    memory, hung_up = resident_kib(daemon.process), threading.Event()
    machine = pod.machines[2]

    def never_end(connection):
        with machine.web.tls.wrap_socket(connection, server_side=True) as stream, suppress(OSError):
            stream.recv(4096)
            stream.sendall(b"HTTP/1.1 200 OK\r\n" + reply)
            chunk = b"x" * 0x8000 if reply == b"X: " else b"8000\r\n" + b"x" * 0x8000 + b"\r\n"
            for _ in range(4096 if reply else 0):
                stream.sendall(chunk)
            stream.recv(1)
        hung_up.set()

    machine.serve(443, never_end)
    daemon.gcctl("discover")
    assert_serving(pod, daemon, memory)
    assert hung_up.wait(60)
    assert_serving(pod, daemon, memory)
    machine.start_web()
    daemon.wait_ready()


def test_control_clients_that_never_read_are_not_buffered_for(ready):
    pod, daemon = ready()
    memory = resident_kib(daemon.process)

    def connect(method, count=1, **fields):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(daemon.socket))
        call = json.dumps({"method": f"io.gcipu.Network.{method}", **fields}) + "\0"
        connection.settimeout(2)
        with suppress(TimeoutError):
            connection.sendall(call.encode() * count)
        return connection

    with connect("Watch", more=True) as watcher, connect("GetStatus", 100_000):
        with connect("SetUnitEnabled", 1) as changer:
            call = {
                "method": "io.gcipu.Network.SetUnitEnabled",
                "parameters": {"unit": 1, "enabled": True},
            }
            changer.settimeout(60)
            for _ in range(3000):
                changer.sendall(json.dumps(call).encode() + b"\0")
                changer.recv(4096)
        assert_serving(pod, daemon, memory)
        watcher.settimeout(30)
        events = b"".join(iter(lambda: watcher.recv(1 << 16), b""))
        # It is cut off once it has fallen behind, and not before.
        assert 100 < events.count(b"unit-enabled") < 3000


@pytest.mark.parametrize(("descriptors", "flows"), [(256, 32), (16384, 2048)])
def test_forwarded_connections_cannot_use_up_the_descriptors(cabled, descriptors, flows):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    pod, daemon = cabled(allow_port_forwarding=True)
    daemon.wrapper = ["prlimit", f"--nofile={descriptors}"]
    daemon.start()
    pod.boot()
    daemon.wait_ready()
    memory = resident_kib(daemon.process)
    pod.machines[1].serve(9900, None)
    sources = ["192.0.2.97", "192.0.2.98", "192.0.2.99"]
    pod.outside.ip(*(f"address add {source}/24 dev lan" for source in sources[:2]))

    with ExitStack() as stack:
        machine = stack.enter_context(pod.machines[1].gateway.netns.socket())
        machine.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        machine.bind(("", 9900))
        machine.listen(4096)
        machine.settimeout(30)

        def connect(source):
            client = stack.enter_context(pod.outside.socket())
            client.settimeout(30)
            client.bind((source, 0))
            client.connect((HOST_ON_LAN, 9900))
            return client

        for source in sources[:2]:
            for _ in range(flows // 2):
                connect(source)
                stack.enter_context(machine.accept()[0])
            with pytest.raises(ConnectionResetError):
                connect(source).recv(1)
        # A third source takes places from the other two, until the three are level.
        for _ in range(flows // 3):
            connect(sources[2])
            stack.enter_context(machine.accept()[0])
        with pytest.raises(ConnectionResetError):
            connect(sources[2]).recv(1)
        assert_serving(pod, daemon, memory)
        daemon.gcctl("unit", "disable", 1)


def test_route_changes_that_do_not_concern_the_pod_cause_no_dump(cabled):
    pod, daemon = cabled()
    routes = [f"route add 172.16.{n // 250}.{n % 250} dev eno2" for n in range(50_000)]
    pod.host.ip(*routes)
    trace = pod.folder / "trace"
    daemon.wrapper = ["strace", "-f", "-D", "-e", "trace=sendto,sendmsg", "-o", str(trace)]
    daemon.start()
    pod.boot()
    daemon.wait_ready()

    def dumps():
        return trace.read_text().count("RTM_GETROUTE")

    before = dumps()
    for route in routes[:100]:
        pod.host.ip(route.replace("add", "del"))
        daemon.status()
    # The links' last events, and the look that is taken each minute, may still cause one each.
    assert 0 < before <= dumps() <= before + 3
    pod.host.ip("route add 10.44.44.64/26 dev eno2")
    daemon.wait_for_warning("route-overlap")
