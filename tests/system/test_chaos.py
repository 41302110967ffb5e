"""Faults in a seeded order, with the same promises checked during and after each."""

import functools
import os
import random
import signal
import socket
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager

import pytest

from lab.dhcp_clients import KINDS
from lab.pod import MANAGEMENT, Pod, as_truth
from lab.product import Bus, watch_addresses
from lab.racks import RDMA, SwitchedPod
from lab.waiting import until
from streams import Stream

# By default, there is one step for each fault.
STEPS = int(os.environ.get("CHAOS_STEPS", 0))
FIRST_SEED = int(os.environ.get("CHAOS_SEED", 1))
# A long run is shared among several pods.
PODS = min(5, 1 + STEPS // 50)


class Chaos:
    def __init__(self, pod, daemon, seed):
        self.pod, self.daemon, self.rng = pod, daemon, random.Random(seed)
        self.truth = pod.truth()
        self.ports = self.forwarded(daemon.status())
        self.events = watch_addresses(pod)
        self.removed = Counter()
        self.streams = {}
        self.mend_streams()

    @staticmethod
    def forwarded(status):
        return [(p["port"], p["unit"], p["target"]) for p in status["forwarding"]["ports"]]

    def mend_streams(self):
        for position in self.pod.machines.keys() - self.streams.keys():
            self.streams[position] = Stream(self.pod, self.pod.machines[position])

    def pick_machine(self):
        position = self.rng.choice(list(self.pod.machines))
        if position in self.streams:
            self.streams.pop(position).close()
        return position

    def pick_link(self):
        """Its name, and its machine's position, which is None for the management link."""
        position = self.pick_machine() if self.rng.random() < 0.6 else None
        return self.pod.cables.get(position, MANAGEMENT), position

    def wait_for_link(self, name, state):
        until(
            lambda: (
                (name, state) in [(i["name"], i["state"]) for i in self.daemon.status()["links"]]
            )
        )

    def change_the_state(self):
        """Harmlessly, so that the disk has something to do."""
        verb = self.rng.choice([("assign", 1, "--link", self.pod.cables[1]), ("unassign", 1)])
        return self.daemon.gcctl("unit", *verb, check=False)

    # Things that happen in a moment.

    def kill(self):
        self.daemon.restart(signal.SIGKILL)

    def restart(self):
        assert self.daemon.stop() == 0
        self.daemon.start()

    def reload(self):
        self.daemon.process.popen.send_signal(signal.SIGHUP)

    def reboot_machine(self):
        machine = self.pod.machines[self.pick_machine()]
        machine.unplug()
        machine.plug_in()

    def restart_bus(self):
        self.daemon.bus.process.stop()
        self.daemon.bus.start()

    # Faults that last.

    @contextmanager
    def calm(self):
        yield

    @contextmanager
    def flap(self):
        link, position = self.pick_link()
        plug = self.pod.set_rdma_cable if position else self.pod.set_management_cable
        plug(position or len(self.pod.machines), False)
        self.wait_for_link(link, "no-carrier")
        yield
        plug(position or len(self.pod.machines), True)

    @contextmanager
    def delete_link(self):
        link, position = self.pick_link()
        self.removed[link] += 1
        self.pod.remove_rdma_link(position) if position else self.pod.host.ip(f"link del {link}")
        # Half of the time it is back before the daemon has looked.
        if self.rng.random() < 0.5:
            self.wait_for_link(link, "missing")
        yield
        self.pod.restore_rdma_link(position) if position else self.pod.lay_management_cable()

    @contextmanager
    def remove_address(self):
        link, _ = self.pick_link()
        self.removed[link] += 1
        # Not `flush`, which looks again and would remove the daemon's repair too.
        [address] = self.pod.host.prefixes(link)
        self.pod.host.ip(f"address del {address} dev {link}")
        yield

    @contextmanager
    def lose_packets(self):
        self.pod.cabling.nft(
            "table bridge loss { chain lossy { type filter hook forward priority 0;"
            " numgen random mod 100 < 40 counter drop; }; }"
        )
        yield
        listed = ["nft", "list", "table", "bridge", "loss"]
        until(lambda: int(self.pod.cabling.run(*listed).stdout.split("packets")[1].split()[0]) > 8)
        self.pod.cabling.nft("delete table bridge loss")

    @contextmanager
    def slow_disk(self):
        delay = ["-e", "trace=fsync", "-e", "inject=fsync:delay_enter=300000"]
        command = ["strace", "-f", *delay, "-p", str(self.daemon.process.popen.pid)]
        log = self.pod.folder / "strace.log"
        log.unlink(missing_ok=True)
        tracer = self.pod.host.start(command, log)
        until(lambda: "attached" in tracer.output())
        change = threading.Thread(target=self.change_the_state)
        change.start()
        until(lambda: "fsync" in tracer.output() or not change.is_alive())
        yield
        change.join()
        tracer.stop(signal.SIGINT)

    @contextmanager
    def full_disk(self):
        filler = self.daemon.state_dir / "filler"
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2 << 20))
        self.change_the_state()
        yield
        filler.unlink()

    @contextmanager
    def read_only_disk(self):
        def remount(mode):
            command = ["mount", "-o", f"remount,{mode}", str(self.daemon.state_dir)]
            until(lambda: self.pod.host.run(*command, check=False).returncode == 0)

        remount("ro")
        self.change_the_state()
        yield
        remount("rw")

    @contextmanager
    def damage_state(self):
        self.daemon.stop(self.rng.choice([signal.SIGTERM, signal.SIGKILL]))
        state = self.daemon.state_dir / "state.json"
        text = state.read_bytes()
        state.write_bytes(text[: self.rng.randrange(len(text) - 2)] + bytes(self.rng.randrange(99)))
        self.daemon.start()
        assert "state-damaged" in self.daemon.warnings()
        for damaged in self.daemon.state_dir.glob("*.damaged"):
            damaged.unlink()
        yield

    MOMENTS = (kill, restart, reload, reboot_machine, restart_bus)
    FAULTS = (
        calm,
        flap,
        delete_link,
        remove_address,
        lose_packets,
        slow_disk,
        full_disk,
        read_only_disk,
        damage_state,
    )

    def step(self, fault, moment):
        with getattr(self, fault.__name__)():
            moment(self)
            self.check_bindings()
        until(self.is_whole, 120)
        self.check_bindings()
        removals = Counter(line.split()[2] for line in self.events() if line.startswith("Deleted"))
        assert removals == self.removed
        assert [position for position, s in self.streams.items() if not s.is_flowing()] == []
        self.mend_streams()

    def check_bindings(self):
        leases = self.daemon.json("leases")["leases"]
        parts = [unit[part] for unit in self.truth for part in ("bmc", "gateway", "rnic")]
        assert sorted((lease["mac"], lease["address"]) for lease in leases) == sorted(parts)
        assert as_truth(self.daemon.status()) == self.truth

    def is_whole(self):
        status = self.daemon.status()
        return (
            status["state"] == "ready"
            and not {w["code"] for w in status["warnings"]} - {"address-removed", "state-damaged"}
            and self.forwarded(status) == self.ports
            and all(self.pod.host.prefixes(i["name"]) == [i["address"]] for i in status["links"])
            and self.pod.truth() == self.truth
            and self.daemon.gcctl("--bus", "status", check=False).returncode == 0
        )


class SwitchedChaos(Chaos):
    """Every machine shares each of the host's two links."""

    def pick_link(self):
        link = self.rng.choice([MANAGEMENT, RDMA])
        if link == RDMA:
            self.end_streams()
        return link, None

    def change_the_state(self):
        serial = self.pod.machines[1].serial
        verb = self.rng.choice([("assign", 1, "--serial", serial), ("unassign", 1)])
        return self.daemon.gcctl("unit", *verb, check=False)

    @contextmanager
    def flap(self):
        link, _ = self.pick_link()
        self.pod.set_host_cable(link, False)
        self.wait_for_link(link, "no-carrier")
        yield
        self.pod.set_host_cable(link, True)

    @contextmanager
    def delete_link(self):
        link, _ = self.pick_link()
        self.removed[link] += 1
        self.pod.host.ip(f"link del {link}")
        yield
        self.pod.lay_host_cable(link)

    def end_streams(self):
        while self.streams:
            self.streams.popitem()[1].close()

    @contextmanager
    def reboot_switch(self):
        link, _ = self.pick_link()
        self.pod.set_switch(link, False)
        self.wait_for_link(link, "no-carrier")
        yield
        self.pod.set_switch(link, True)

    @contextmanager
    def cut_rack_power(self):
        self.end_streams()
        for machine in self.pod.machines.values():
            machine.unplug()
        until(lambda: "rack 1" in self.daemon.warnings().get("part-down", {}).get("message", ""))
        yield
        for machine in self.pod.machines.values():
            machine.unplug()
            machine.plug_in()

    @contextmanager
    def duplicate_address(self):
        address = self.rng.choice(self.truth)["bmc"][1]
        neighbour = self.neighbour
        neighbour.ip(f"address add {address}/22 dev eth0")

        def is_noticed():
            with neighbour.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
                sender.sendto(b"", ("10.1.3.250", 9))
            return "address-conflict" in self.daemon.warnings()

        until(is_noticed)
        yield
        neighbour.ip("address flush dev eth0")

    @contextmanager
    def second_dhcp_server(self):
        self.neighbour.ip("address add 10.1.3.240/22 dev eth0")
        flags = """--no-daemon --conf-file=/dev/null --port=0 --no-ping --leasefile-ro --user=root
          --dhcp-range=10.1.3.241,10.1.3.249 --dhcp-host=70:69:79:*:*:*,ignore --interface=eth0"""
        server = self.neighbour.start(["dnsmasq", *flags.split()], self.pod.folder / "dnsmasq.log")
        until(lambda: ":67 " in self.neighbour.run("ss", "-Hlun").stdout)
        # The daemon looks for other servers when it starts.
        self.restart()
        self.daemon.wait_for_warning("other-dhcp-server")
        yield
        server.stop()
        self.neighbour.ip("address flush dev eth0")

    @contextmanager
    def stall_bmcs(self):
        ends = threading.Event()
        stalled = set()
        for position, machine in self.pod.machines.items():
            machine.serve(443, lambda _, position=position: (stalled.add(position), ends.wait(120)))
        self.daemon.gcctl("discover")
        until(lambda: stalled == set(self.pod.machines))
        yield
        ends.set()
        for machine in self.pod.machines.values():
            machine.start_web()

    @functools.cached_property
    def neighbour(self):
        return self.pod.add_guest("02:00:00:00:00:99")

    FAULTS = (
        *Chaos.FAULTS,
        reboot_switch,
        cut_rack_power,
        duplicate_address,
        second_dhcp_server,
        stall_bmcs,
    )


@pytest.mark.slow
@pytest.mark.parametrize("fabric", ["direct", "switched"])
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + PODS))
def test_the_pod_survives(cabled, seed, fabric):
    kind, make_chaos = (Pod, Chaos) if fabric == "direct" else (SwitchedPod, SwitchedChaos)
    pod, daemon = cabled(4, seed, KINDS, kind=kind, allow_port_forwarding=True)
    if fabric == "switched":
        daemon.configure(units=pod.labels(["bmc_mac", "gateway_mac"]))
    daemon.state_dir.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "x", daemon.state_dir], check=True)
    try:
        daemon.bus = Bus(pod)
        daemon.start()
        pod.boot()
        until(lambda: as_truth(daemon.wait_ready()) == pod.truth())
        # The reply comes once all is saved, so the chaos starts from a pod that is on disk.
        daemon.gcctl("forward", "enable")
        chaos = make_chaos(pod, daemon, seed)
        faults = chaos.rng.sample(chaos.FAULTS, len(chaos.FAULTS))
        moments = chaos.rng.sample(Chaos.MOMENTS, len(Chaos.MOMENTS))
        # The two counts share no factor, so every pair comes up before any is repeated.
        for step in range(STEPS // PODS or len(faults)):
            fault, moment = faults[step % len(faults)], moments[step % len(moments)]
            print(f"step {step}: {fault.__name__} and {moment.__name__}")
            chaos.step(fault, moment)
    finally:
        subprocess.run(["umount", "--lazy", daemon.state_dir], check=True)
