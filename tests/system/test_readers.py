"""Whoever may only read cannot hold up DHCP, keep others out, or see an admin's commands."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from functools import partial

import pytest

from installed import needs_root
from lab import old_kernel
from lab.paths import BIN
from lab.pod import HOST_ON_LAN
from lab.product import Bus
from lab.racks import SwitchedPod
from lab.scripted_dhcp import ScriptedClient
from lab.services import Response, http
from lab.waiting import until

ADMIN, GUEST, ADMINS_GROUP = 4001, 4002, 4242
OPEN_BUS = """<busconfig><listen>unix:path={}</listen><policy context="default">
<allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"""


class BusForAll(Bus):
    def __init__(self, pod, wrapper):
        self._wrapper = wrapper
        super().__init__(pod)

    def start(self):
        path, config = self._pod.folder / "bus", self._pod.folder / "bus.conf"
        config.write_text(OPEN_BUS.format(path))
        command = [*self._wrapper, "dbus-daemon", "--nofork", f"--config-file={config}"]
        self.process = self._pod.host.start(command, self._pod.folder / "bus.log")
        until(path.exists)


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def connect(stack, daemon, uid=0):
    connection = stack.enter_context(socket.socket(socket.AF_UNIX))
    connection.settimeout(60)
    os.seteuid(uid)
    try:
        connection.connect(str(daemon.socket))
    finally:
        os.seteuid(0)
    return connection


def ask(connection, method, times=1):
    connection.sendall(b'{"method": "io.gcipu.Network.%s"}\0' % method.encode() * times)
    return connection


def receive(connection):
    """The first reply, or None if the daemon hangs up before its end."""
    received = b""
    with suppress(ConnectionResetError):
        while b"\0" not in received and (chunk := connection.recv(1 << 20)):
            received += chunk
    return json.loads(received.partition(b"\0")[0]) if b"\0" in received else None


def hung_up_on(connections):
    poller = select.poll()
    for connection in connections:
        poller.register(connection, select.POLLRDHUP)
    return len(poller.poll(0))


def is_on_the_bus(daemon):
    return daemon.gcctl("--bus", "leases", check=False).returncode == 0


@needs_root
@pytest.mark.parametrize("kernel", [[], old_kernel.wrapper()], ids=["new kernel", "old kernel"])
def test_only_admins_see_the_commands_that_were_run(cabled, kernel):
    pod, daemon = cabled()
    (pod.folder / "group").write_text(f"root:x:0:\ngc-ipu:x:{ADMINS_GROUP}:ann\n")
    users = {"root": 0, "ann": ADMIN, "guest": GUEST}
    (pod.folder / "passwd").write_text("".join(f"{u}:x:{n}:{n}::/:\n" for u, n in users.items()))
    bind = f'for f in group passwd; do mount --bind {pod.folder}/$f /etc/$f; done; exec "$@"'
    with_accounts = ["unshare", "--mount", "sh", "-ec", bind, "sh"]
    daemon.bus = BusForAll(pod, with_accounts)
    daemon.wrapper = with_accounts + kernel
    daemon.start()
    until(lambda: is_on_the_bus(daemon))
    shutil.copy(BIN / "gcctl-doctor", pod.folder)
    tool = shutil.copy(BIN / "gcctl", pod.folder)

    def as_user(uid):
        groups = [ADMINS_GROUP] if uid == ADMIN else []
        return {"user": uid, "group": uid, "extra_groups": groups, "env": daemon.environment()}

    def watch(uid, *flags):
        log = pod.folder / f"watch{uid}{flags}"
        watcher = pod.host.start([tool, *flags, "watch"], log, **as_user(uid))
        until(lambda: "watching" in watcher.output())
        return watcher.output

    def history(uid, *flags):
        return subprocess.check_output([tool, *flags, "history"], text=True, **as_user(uid))

    admins_watch, others = watch(ADMIN), [watch(GUEST), watch(GUEST, "--bus"), daemon.log]
    # Users are looked up in order, so after this the daemon knows who is watching.
    history(ADMIN)
    daemon.ask("RecordAccess", unit=1, part="bmc", command="echo token: hush")
    until(lambda: "a command on unit 1's BMC: echo token: hush (asked by root)" in admins_watch())
    assert "hush" in history(ADMIN)
    assert "hush" in history(ADMIN, "--bus")
    for seen in (*others, partial(history, GUEST), partial(history, GUEST, "--bus")):
        until(lambda seen=seen: "a command on unit 1's BMC (asked by root)" in seen())
        assert "hush" not in seen()


@needs_root
def test_users_who_take_every_connection_keep_no_one_out(cabled, stack):
    _, daemon = cabled()
    daemon.start()
    held = [connect(stack, daemon, 5000 + n // 64) for n in range(256)]
    for uid in (0, GUEST):
        assert "parameters" in receive(ask(connect(stack, daemon, uid), "GetVersion"))
    assert hung_up_on(held) == 1
    assert "too many" in receive(connect(stack, daemon, 5001))["parameters"]["message"]


def test_a_full_queue_of_connections_is_waited_for(cabled, stack):
    pod, daemon = cabled()
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(daemon.socket))
    listener.listen(0)
    listener.settimeout(30)
    stack.enter_context(socket.socket(socket.AF_UNIX)).connect(str(daemon.socket))
    trace = pod.folder / "trace"
    command = ["strace", "-e", "trace=connect", "-o", str(trace), "gcctl", "leases"]
    pod.host.start(command, pod.folder / "tool.log", env=daemon.environment())
    until(lambda: trace.exists() and "connect(" in trace.read_text())
    listener.accept()[0].close()
    with listener.accept()[0] as tool:
        assert receive(tool)["method"].endswith("ListLeases")


@needs_root
def test_a_flood_of_calls_delays_only_its_own_user(cabled, stack):
    _, daemon = cabled()
    daemon.start()
    flood = [connect(stack, daemon, 5000) for _ in range(60)]
    others = [connect(stack, daemon, uid) for uid in (GUEST, 0)]
    until(daemon.answers)
    # All the calls are there at once, the flood's first, and each refusal is logged as it is made.
    daemon.process.popen.send_signal(signal.SIGSTOP)
    for connection in flood + others:
        ask(connection, "Discover")
    daemon.process.popen.send_signal(signal.SIGCONT)
    assert all(receive(connection) for connection in flood + others)
    order = [line for line in daemon.log().splitlines() if "Discover" in line or "probed" in line]
    assert len(order) == 62
    assert all("uid 5000" in line for line in order[30:])


def test_a_large_status_is_kept_once_for_all_who_are_slow_to_read_it(cabled, stack):
    _, daemon = cabled(kind=SwitchedPod)
    addresses = {"bmc": 1, "gateway": 2, "rnic": 5}
    daemon.configure(
        count=1024,
        addresses={part: f"10.{n}.{{rack}}.{{slot}}" for part, n in addresses.items()}
        | {"newcomers": "10.1.248.1-10.1.248.254"},
        slices={"eno1": ["10.1.1.150/16", "10.2.1.150/16"], "enp9s0f0": ["10.5.1.150/16"]},
    )
    daemon.start()
    slow = [ask(connect(stack, daemon), "GetStatus", times=100) for _ in range(60)]
    until(lambda: len(select.select(slow, [], [], 0)[0]) == len(slow))
    assert len(daemon.status()["units"]) == 1024
    assert hung_up_on(slow) == 0


def test_replies_that_are_not_read_are_not_all_kept(cabled, stack):
    _, daemon = cabled()
    daemon.state_dir.mkdir()
    event = {"time": "2026-03-01T22:00:00Z", "code": "test", "message": "x" * 1000000}
    line = json.dumps({"id": 1} | event, separators=(",", ":"))
    (daemon.state_dir / "history.jsonl").write_text(line + "\n")
    daemon.start()
    slow = [ask(connect(stack, daemon), "GetHistory") for _ in range(16)]
    # Twelve fit into the limit, and the newest may be counted a turn late.
    until(lambda: hung_up_on(slow) in (3, 4))
    assert receive(slow[-1])["parameters"]["events"][0]["message"] == event["message"]


def test_a_bus_that_does_not_read_holds_up_neither_dhcp_nor_a_stop(cabled):
    pod, daemon = cabled()
    daemon.bus = Bus(pod)
    daemon.start()
    until(lambda: is_on_the_bus(daemon))
    daemon.bus.process.popen.send_signal(signal.SIGSTOP)
    # Their signals are more than the bus's socket holds.
    for n in range(2):
        names = [f"{n}-{'p' * 100}{i}" for i in range(256)]
        listed = [{"name": p, "size": 1, "state": "", "cluster": "", "units": []} for p in names]
        daemon.ask("RecordPartitions", partitions=listed)
    for _ in range(200):
        daemon.ask("DisableUnit", unit=1, reason="r" * 256)
    assert ScriptedClient(pod).lease().address
    # The log leaves some of these out, and the history must not.
    assert daemon.gcctl("history").stdout.count("has made the partition") == 512
    assert daemon.stop() == 0
    daemon.bus.process.popen.send_signal(signal.SIGCONT)


def test_scrapers_that_do_not_read_give_way_to_one_that_does(ready, stack):
    pod, _ = ready(metrics_listen=f"{HOST_ON_LAN}:9744")
    pod.machines[1].serve(2112, http(lambda _: Response(200, "#" * (4 << 20))))

    def scraper(netns, path=None):
        connection = stack.enter_context(netns.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        connection.settimeout(60)
        connection.connect((HOST_ON_LAN, 9744))
        if path:
            connection.sendall(f"GET {path} HTTP/1.1\r\n\r\n".encode())
        return connection

    def read_all(connection):
        return b"".join(iter(lambda: connection.recv(1 << 20), b""))

    pod.host.sysctl("tcp_wmem", "4096 65536 65536")
    slow = [scraper(pod.outside, "/units/1/metrics") for _ in range(6)]
    until(lambda: len(select.select(slow, [], [], 0)[0]) == len(slow))
    assert read_all(scraper(pod.host, "/units/1/metrics")).count(b"#") == 4 << 20
    assert 1 <= [read_all(one).count(b"#") for one in slow].count(4 << 20) <= 3

    for _ in range(64):
        scraper(pod.outside)
    assert b"gcipu_build_info" in read_all(scraper(pod.host, "/metrics"))
