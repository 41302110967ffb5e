"""The relay, beside HAProxy and DNAT. All three lead from the LAN to one port of a gateway."""

import json
import re
import statistics
import time
from functools import partial

from bench.common import bring_up, cabled, medians, peer_environment, report, start_peer, unpacked
from bench.load import Load, mac_of
from lab.netns import Netns
from lab.pod import HOST_ON_LAN, Pod
from lab.scripted_dhcp import ScriptedClient
from lab.waiting import until

STREAM, WEB = 9900, 8092
# The top one is the master, since the management cable enters it.
MACHINES = 64
# What each contender adds to the gateway's port.
OFFSETS = {"ours": 0, "HAProxy": 10000}
TIMEOUTS = "timeout connect 5s\ntimeout client 1m\ntimeout server 1m\n"


def start_haproxy(netns: Netns, pod: Pod, name: str, config: str) -> None:
    path = pod.folder / f"{name}.cfg"
    path.write_text(f"global\nmaxconn 2048\n{config}")
    start_peer(netns, pod.folder, [unpacked("haproxy"), "-db", "-f", str(path)])


def start_servers(pod: Pod) -> None:
    machine = pod.machines[MACHINES]
    gateway, target = machine.gateway.netns, machine.gateway.address
    for port in (STREAM, WEB):
        machine.serve(port, None)
    start_peer(gateway, pod.folder, [unpacked("iperf3"), "--server", "--port", str(STREAM)])
    site = f"nbthread 1\nfrontend web\nmode http\ntimeout client 1m\nbind :{WEB}\n"
    start_haproxy(gateway, pod, "site", f"{site}http-request return status 200\n")

    relay = f"defaults\nmode tcp\noption splice-request\noption splice-response\n{TIMEOUTS}"
    for port in (STREAM, WEB):
        relay += f"listen p{port}\nbind :{port + OFFSETS['HAProxy']}\nserver s {target}:{port}\n"
    start_haproxy(pod.host, pod, "relay", relay)
    for netns in (pod.host, pod.outside, gateway):
        # Or the rate would be that at which ports leave TIME-WAIT.
        netns.sysctl("tcp_max_tw_buckets", 1000)
    for netns, port in ((gateway, STREAM), (gateway, WEB), (pod.host, WEB + OFFSETS["HAProxy"])):
        until(partial(is_listening, netns, port))


def is_listening(netns: Netns, port: int) -> bool:
    return bool(netns.run("ss", "-Hltn", f"sport = {port}").stdout)


def stream_by_dnat(pod: Pod) -> float:
    """The rules exist only meanwhile, so that the others pay for no connection tracking."""
    rule = f"tcp dport {STREAM} dnat to {pod.machines[MACHINES].gateway.address}"
    pod.host.sysctl("ip_forward", 1)
    pod.host.nft(
        f"table ip nat {{ chain pre {{ type nat hook prerouting priority -100; {rule}; }};"
        " chain post { type nat hook postrouting priority 100; ct status dnat masquerade; }; }"
    )
    speed = stream(pod, 0)
    pod.host.nft("delete table ip nat")
    pod.host.sysctl("ip_forward", 0)
    return speed


def iperf(port: int, seconds: int) -> list[str]:
    return [unpacked("iperf3"), "--json", "-c", HOST_ON_LAN, "-p", str(port), "-t", str(seconds)]


def stream(pod: Pod, offset: int) -> float:
    # The server takes a moment to listen again.
    time.sleep(0.3)
    said = pod.outside.run(*iperf(STREAM + offset, 2), env=peer_environment(pod.folder)).stdout
    return float(json.loads(said)["end"]["sum_received"]["bits_per_second"]) / 1e9


def connection_rate(pod: Pod, offset: int) -> float:
    url = f"http://{HOST_ON_LAN}:{WEB + offset}/"
    said = pod.outside.run("wrk", "-t1", "-c16", "-d2s", "-H", "Connection: close", url).stdout
    if "Socket errors" in said or "Non-2xx" in said:
        raise RuntimeError(said)
    return float(re.findall(r"Requests/sec: +(\S+)", said)[0]) / 1000


def lease_times_under_load(pod: Pod, known: Load) -> dict[str, float]:
    known.lease()
    sender = start_peer(pod.outside, pod.folder, iperf(STREAM, 6))
    time.sleep(1)
    times = []
    for _ in range(200):
        times.append(known.lease())
        time.sleep(0.01)
    if sender.popen.poll() is not None or sender.popen.wait(30) != 0:
        raise RuntimeError(f"the stream did not last: {sender.output()}")
    return {"median": statistics.median(times), "worst": max(times)}


def run() -> None:
    with cabled(
        MACHINES, subnet="10.44.44.0/22", master_unit=MACHINES, allow_port_forwarding=True
    ) as daemon:
        bring_up(daemon)
        pod = daemon.pod
        start_servers(pod)
        streams = {name: partial(stream, pod, offset) for name, offset in OFFSETS.items()}
        # A stream's speed varies twofold with where the scheduler puts its three processes.
        speeds = medians(21, streams | {"DNAT": partial(stream_by_dnat, pod)})
        report("One forwarded TCP stream", "Gbit/s", speeds, "HAProxy", "at least 1x")
        rates = medians(11, {name: partial(connection_rate, pod, o) for name, o in OFFSETS.items()})
        report("New forwarded connections", "thousand/s", rates, "HAProxy", "at least 1x")
        # A broadcast reply wakes the 128 DHCP clients of the lab, on this machine's own cores.
        client = ScriptedClient(pod, mac_of(1))
        for way, number in (("unicast", 1), ("broadcast", 2)):
            times = lease_times_under_load(pod, Load([(client, number)]))
            report(f"An exchange under a saturated forward, by {way}", "ms", times, goal="10 ms")
