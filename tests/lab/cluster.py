"""A site with Debian's own Slurm: a controller, a login node, a GPU node, and switched pods."""

import json
import os
import random
import re
import shlex
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from lab.netns import Netns, Process
from lab.node import USERS, Node
from lab.paths import scratch_folder
from lab.pod import MANAGEMENT
from lab.product import LOGINS
from lab.racks import RDMA, SwitchedPod
from lab.services import Service
from lab.sshd import PROGRAM_PORT, STAND_IN, Program, stand_ins
from lab.vipu import CONTROLLER, Vipu
from lab.waiting import LIMIT, until

CONTROLLER_ADDRESS = "10.1.3.101"
HOOKS = "/usr/share/gc-ipu-network/slurm"

# It runs until it is cancelled.
JOB = "env | grep -E 'IPUOF|VIPU'; exec sleep 3600"

# The site's own settings, before it has heard of IPUs. Only the two timers are shorter than usual.
SITE = """ClusterName=lab
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=2
AuthInfo=cred_expire=5
ReturnToService=2
RebootProgram=/bin/true
GresTypes=gpu
Licenses=matlab:2
NodeName=gpu1 CPUs=4 Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES
"""
ACCOUNTING = """AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageTRES=gres/gpu
"""
SLURMDBD = "DbdHost=head\nSlurmUser=root\nStorageType=accounting_storage/mysql\nStorageHost=head\n"


def merged(settings: str, lines: str) -> str:
    """As the export says: a line replaces the one that has its key, and a node's gains keys."""
    for line in lines.splitlines():
        first, _, rest = line.partition(" ")
        if not line or line.startswith("#"):
            continue
        if first.startswith("NodeName="):
            pattern, new = rf"(?m)^({re.escape(first)} CPUs=\d+).*", rf"\1 {rest}"
        else:
            pattern, new = rf"(?m)^{line.partition('=')[0]}=.*", line
        settings, found = re.subn(pattern, new, settings)
        settings += "" if found else line + "\n"
    return settings


class ServedPod:
    """A switched pod that is set up, and its servers. The first manages it, and has V-IPU."""

    def __init__(self, pod: SwitchedPod, shared: Path, prefix: str, count: int) -> None:
        self.pod, self.machines = pod, pod.machines
        self.node_list = f"{prefix}[1-{count}]" if count > 1 else f"{prefix}1"
        self.vipu = Vipu(random.Random(1), lambda: None)
        self.vipu.peers = lambda: [m for m in pod.machines.values() if m.is_on]
        self.vipu.polls_while_pending = 0
        for machine in pod.machines.values():
            machine.vipu.running.discard(CONTROLLER)
        networks = [pod.host, *(self._cable(number) for number in range(2, count + 1))]
        self.servers = [
            Node(pod, netns, shared / f"{prefix}{number}")
            for number, netns in enumerate(networks, start=1)
        ]
        self.manager = self.servers[0]
        self.programs: dict[str, Program] = {"vipu-admin": self.vipu, "systemctl": self.vipu}
        self.daemons: dict[str, Process] = {}
        self._listener: Service | None = None
        self.set_controller(True)
        for server in self.servers:
            self._install(server)
        self.start_daemon(self.manager)
        pod.boot()
        self.manager.run("gcctl wait --timeout 100")
        for position, machine in pod.machines.items():
            self._administer(
                f"create agent m{position} --host {machine.gateway.address} --port 8080"
            )
        self._administer(f"create cluster da-cluster --agents {','.join(self.vipu.agents)}")
        self._tell_manager("SetVipuUnits", units=list(pod.machines))
        for server in self.servers[1:]:
            self.start_daemon(server)
        for server in self.servers[1:]:
            server.run("gcctl wait --timeout 100")

    def _cable(self, number: int) -> Netns:
        netns = self.pod.add_guest(f"02:00:00:00:00:{number:02x}")
        netns.ip(
            "link set eth0 down",
            f"link set eth0 name {MANAGEMENT} up",
            f"address add 10.1.3.{100 + number}/22 dev {MANAGEMENT}",
            f"link add {RDMA} up type veth peer name server{number} netns {self.pod.cabling.path}",
            f"address add 10.1.5.{100 + number}/24 dev {RDMA}",
        )
        self.pod.cabling.ip(f"link set server{number} master rdma up")
        return netns

    def _install(self, server: Node) -> None:
        server.set_package(True)
        is_manager = server is self.manager
        role = {"role": "manager" if is_manager else "observer", "units": self.pod.labels()}
        server.write("/etc/gc-ipu-network/settings.json", json.dumps(self.pod.settings() | role))
        server.write(
            "/etc/gc-ipu-network/credentials.json", json.dumps(LOGINS if is_manager else {})
        )
        server.write("/etc/vipu/vipu-cli.hcl", f'api-host="{CONTROLLER_ADDRESS}"\n')
        for name in self.programs:
            server.write(f"/usr/bin/{name}", STAND_IN)
        server.run("chmod 600 /etc/gc-ipu-network/credentials.json; chmod +x /usr/bin/vipu-admin")
        server.run("mkdir /run/gc-ipu-network /var/lib/gc-ipu-network")
        Service(server.netns, PROGRAM_PORT, stand_ins(lambda words: self.programs[words[0]](words)))

    def _administer(self, line: str) -> None:
        status, said = self.vipu(["vipu-admin", *line.split()])
        if status != 0:
            raise RuntimeError(said)

    def _tell_manager(self, method: str, **parameters: object) -> None:
        request = {"method": f"io.gcipu.Network.{method}", "parameters": parameters}
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.manager.root / "run/gc-ipu-network/control"))
            connection.sendall(json.dumps(request).encode() + b"\0")
            if b'"error"' in (reply := connection.recv(4096)):
                raise RuntimeError(reply)

    def start_daemon(self, server: Node) -> None:
        self.daemons[server.name] = server.start("exec gc-ipu-networkd --no-dbus")
        until(lambda: server.run("gcctl status", check=False).stdout)

    def set_controller(self, is_running: bool) -> None:
        (self.vipu.running.add if is_running else self.vipu.running.discard)(CONTROLLER)
        if self._listener:
            self._listener.stop()
        self._listener = Service(self.pod.host, 8090, lambda _: None) if is_running else None

    def set_rdma_cable(self, number: int, plugged: bool) -> None:
        """That of a server other than the first."""
        self.pod.cabling.ip(f"link set server{number} {'up' if plugged else 'down'}")

    def units_of(self, partition: str) -> set[int]:
        rnics = {rnic for rnic, _ in self.vipu.partitions[partition][2]}
        return {n for n in self.machines if self.pod.factory_addresses(n)[2] in rnics}

    def tend(self) -> None:
        """What each server's timer does every 30 s."""
        for server in self.servers:
            server.run("rack_tool tend", check=False)

    def tend_until(self, condition: Callable[[], object], timeout: float = LIMIT) -> None:
        def is_met() -> bool:
            self.tend()
            time.sleep(0.5)
            return bool(condition())

        until(is_met, timeout)

    def start_timers(self, interval: int = 30) -> None:
        for number, server in enumerate(self.servers):
            offset = interval * number / len(self.servers)
            server.start(f"sleep {offset}; while sleep {interval}; do rack_tool tend || :; done")


class Cluster:
    """Only the pods' servers have our package. All the nodes share /home and /etc/slurm."""

    def __init__(self, folder: Path, pods: list[SwitchedPod], servers: int) -> None:
        self._folder = folder
        for name in ("munge", "slurm", "home"):
            (folder / name).mkdir()
        self.pods = [
            ServedPod(pod, folder, prefix, servers)
            for pod, prefix in zip(pods, ("server", "other"), strict=False)
        ]
        self.networks = [Netns() for _ in range(3)]
        self.head, self.login, self.gpu = (
            Node(pods[0], netns, folder / name)
            for netns, name in zip(self.networks, ("head", "login", "gpu1"), strict=True)
        )
        self.compute = [self.gpu, *(server for pod in self.pods for server in pod.servers)]
        self.daemons: dict[str, Process] = {}
        for node in (self.head, self.login, self.gpu):
            node.set_package(False)
        self._lay_network([self.head, self.login, *self.compute])
        for user in USERS:
            self.head.run(f"install -d -o {user} -g {user} /home/{user}")
        self.head.run("mungekey --keyfile /root/key")
        self.head.start("munged --foreground --force --key-file /root/key --seed-file /root/seed")
        until((folder / "munge/munge.socket.2").exists)
        self.site = SITE + "".join(f"NodeName={pod.node_list} CPUs=64\n" for pod in self.pods)
        self.site_gres = "NodeName=gpu1 Name=gpu File=/dev/null\n"
        self.settings, self.gres = self.site, self.site_gres
        # No job is confined here. The plugin for cgroup v2 would refuse a kernel that has v1 too.
        self.head.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")

    def _lay_network(self, nodes: list[Node]) -> None:
        switch = self.pods[0].pod.cabling
        switch.ip("link add site up type bridge")
        addresses = {node: f"198.51.100.{n}" for n, node in enumerate(nodes, start=1)}
        hosts = "".join(f"{address} {node.name}\n" for node, address in addresses.items())
        for node, address in addresses.items():
            node.netns.ip(
                f"link add site up type veth peer name on-{node.name} netns {switch.path}",
                f"address add {address}/24 dev site",
            )
            switch.ip(f"link set on-{node.name} master site up")
            node.write("/etc/hosts", "127.0.0.1 localhost\n" + hosts)

    def start_accounting(self) -> None:
        self.head.write("/etc/slurm/slurmdbd.conf", SLURMDBD)
        self.head.run("chmod 600 /etc/slurm/slurmdbd.conf; mkdir /var/lib/mysql /run/mysqld")
        database = self.head.start("mariadbd --no-defaults --user=root --skip-grant-tables")
        until(lambda: "ready for connections" in database.output())
        self.daemons["slurmdbd"] = self.head.start("slurmdbd -D")
        self.settings = self.site = self.site + ACCOUNTING + "AccountingStorageHost=head\n"
        self.head.write("/etc/slurm/slurm.conf", self.settings)
        until(lambda: self.head.run("sacctmgr list cluster", check=False).returncode == 0)

    def start_slurm(self) -> None:
        """Starts it afresh, with `settings` and `gres`."""
        for node in (self.head, *self.compute):
            if node.name in self.daemons:
                self.daemons[node.name].stop()
        self.head.write("/etc/slurm/slurm.conf", self.settings)
        self.head.write("/etc/slurm/gres.conf", self.gres)
        self.daemons["head"] = self.head.start("exec slurmctld -D -c")
        until(lambda: "Running as primary" in self.daemons["head"].output())
        for node in self.compute:
            self.daemons[node.name] = node.start("exec slurmd -D -c")
        until(lambda: {state for state, _ in self.nodes().values()} == {"idle"})

    def adopt(self, pod: ServedPod) -> str:
        """Does as docs/slurm.md says, and returns the export."""
        pod.manager.run(f"cp -rT {HOOKS} /etc/slurm/gc-ipu")
        pod.manager.run("cd /etc/slurm; [ -e job_submit.lua ] || ln -s gc-ipu/job_submit.lua")
        export = pod.manager.out(f"gcctl export slurm --nodes '{pod.node_list}'")
        lines, gres = export.split("# Add these to gres.conf.\n")
        self.settings, self.gres = merged(self.settings, lines), f"{self.gres}{gres}\n"
        self.start_slurm()
        return export

    def nodes(self) -> dict[str, tuple[str, ...]]:
        """Each one's state and reason."""
        rows = [line.split("|") for line in self.head.out("sinfo -hN -o '%N|%T|%E'").splitlines()]
        return {name: tuple(rest) for name, *rest in rows}

    def submit(self, flags: str, script: str = JOB, user: str = "alice") -> str:
        return self.login.out(f"sbatch --parsable {flags} --wrap {shlex.quote(script)}", user)

    def wait_for_start(self, job: str, user: str = "alice") -> str:
        until(lambda: f"IPUOF_VIPU_API_PARTITION_ID=slurm_{job}\n" in self.output(job, user))
        return job

    def run_job(self, flags: str) -> str:
        return self.wait_for_start(self.submit(flags))

    def end(self, *jobs: str) -> None:
        self.head.run(f"scancel {' '.join(jobs)}")

    def restarts(self, job: str) -> int:
        return int(self.head.out(f"squeue -h -t all -j {job} -O RestartCnt"))

    def job(self, job: str, fields: str = "%T") -> str:
        return self.head.out(f"squeue -h -t all -j {job} -o '{fields}'")

    def output(self, job: str, user: str = "alice") -> str:
        file = self._folder / f"home/{user}/slurm-{job}.out"
        return file.read_text() if file.exists() else ""

    def logs(self) -> str:
        hooks = {n.name: n.root / "var/log/syslog" for n in self.compute}
        return "".join(
            f"--- {name}\n{text[-5000:]}"
            for name, text in [
                *((name, daemon.output()) for name, daemon in self.daemons.items()),
                *((name, file.read_text()) for name, file in hooks.items() if file.exists()),
            ]
        )


@contextmanager
def cluster(
    machines: int = 16, servers: int = 4, pods: int = 1, has_ssh: bool = False
) -> Iterator[Cluster]:
    """Slurm has yet to start."""
    os.umask(0o022)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(scratch_folder()))
        folder.chmod(0o755)
        made = []
        for seed in range(1, pods + 1):
            (folder / f"pod{seed}").mkdir()
            pod = SwitchedPod(folder / f"pod{seed}", machines, seed)
            made.append(stack.enter_context(closing(pod)))
            if has_ssh:
                pod.fit_ssh()
        site = Cluster(folder, made, servers)
        for netns in site.networks:
            stack.callback(netns.close)
        yield site
