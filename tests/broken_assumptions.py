"""A lab in which every assumption that the survey tries holds, and a way to break each."""

import json
import shutil

from lab.bmc import ROOT
from lab.bmc_health import LOG_SERVICES, OLDER
from lab.services import Response, http
from lab.sshd import Sshd
from lab.sysfs import Sysfs
from lab.waiting import until

INVENTORY = "#!/bin/sh\necho 'board ipu index: 0'\n"


class Rig:
    """The flaws of a machine go into the second, so that the master is left to run V-IPU."""

    def __init__(self, pod, daemon):
        self.pod, self.daemon = pod, daemon
        self.master, self.machine = pod.machines[1], pod.machines[2]
        self.web, self.health = self.machine.web, self.machine.web.health
        self.bmc_ssh = None
        self.health.record("The lid was opened")
        self.sysfs = Sysfs(pod.folder / "sys")
        self.sysfs.fit_card(0)
        self.sysfs.set_rdma_errors(pod.rdma_links[0], 0)
        self.sysfs.set_speed(pod.rdma_links[0], 100000)
        self.sysfs.set_speed("eno1", 1000)
        daemon.wrapper = self.sysfs.wrapper()
        self.put_program(pod.folder / "bin/gc-inventory", INVENTORY)
        self.canned = {}
        self.master.vipu.intercept = lambda line: next(
            (answer for words, answer in self.canned.items() if words in line), None
        )

    @staticmethod
    def put_program(path, text):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def boot(self):
        self.master.fit_ssh()
        self.machine.fit_ssh(*filter(None, [self.bmc_ssh]))
        self.daemon.start()
        self.pod.boot()
        until(lambda: all(self.master.addresses() + self.machine.addresses()))
        vipu = self.master.vipu
        vipu.agents = {f"ag{n}": m.gateway.address for n, m in self.pod.machines.items()}
        vipu.clusters = {"da-cluster": list(vipu.agents.values())}
        vipu.partitions = {
            "job": ("da-cluster", 4, [(self.master.rnic.address, n) for n in range(4)])
        }

    def doctor(self, *words):
        environment = self.daemon.environment()
        environment["PATH"] += f":{self.pod.folder}/bin"
        command = [*self.sysfs.wrapper(), "gcctl", "doctor", "--assumptions", *map(str, words)]
        return self.pod.host.run(*command, env=environment, check=False)

    def survey(self, *words):
        return {
            one["id"]: one
            for one in json.loads(self.doctor("--json", *words).stdout)["assumptions"]
        }

    def failures(self, *words):
        return {name for name, one in self.survey(*words).items() if one["result"] == "fails"}

    def edit_page(self, path, **changes):
        self.web.pages[path] = self.web.page(path) | changes

    def says(self, words, output, status=0):
        self.canned[words] = (status, output)

    def on_gateway(self, name, script):
        self.put_program(
            self.machine.sshd["gateway"].home.parent / "bin" / name, f"#!/bin/sh\n{script}\n"
        )


def put(thing, name, value):
    setattr(thing, name, value)


def hide_sensors(rig):
    rig.health.shape = ""
    rig.web.pages[f"{OLDER}/sensors/enumerate"] = None


def hide_power(rig):
    rig.edit_page(f"{ROOT}/Systems/system", PowerState=None)
    rig.web.pages[f"{OLDER}/state/chassis0/attr/CurrentPowerState"] = None


def hide_serial(rig):
    rig.web.serial_in = ""
    rig.web.pages[f"{OLDER}/inventory/enumerate"] = None


def hide_logs(rig):
    rig.web.pages |= {LOG_SERVICES: {"Members": []}, f"{OLDER}/logging/enumerate": None}
    rig.daemon.restart()


def reword_log(rig):
    path = f"{LOG_SERVICES}/EventLog/Entries"
    rig.edit_page(path, Members=[rig.web.page(path)["Members"][0] | {"Message": "Intrusion"}])


def refuse_older_api(rig):
    rig.web.intercept = lambda request: (
        Response(403, {}) if request.path.startswith("/xyz") else None
    )


def stop_controller(rig):
    until(lambda: rig.daemon.unit(1)["state"] == "ready")
    rig.daemon.ask("SetVipuUnits", units=[1])
    rig.master.set_controller(False)


def refit_card(rig, **flaw):
    rig.sysfs.fit_card(0, **flaw)
    rig.daemon.ask("Discover")


def agent_facts(rig, **changes):
    facts = {"Status": "Up", "Board serial number": rig.master.board_serial, "Version": "1.18.1"}
    facts |= {key.replace("_", " "): value for key, value in changes.items()}
    rig.says("get agent ag", "".join(f"{key} | {value}\n" for key, value in facts.items() if value))


def ipu_rows(rig, numbers, state):
    rows = "".join(f"ag1 | {number} | ipu error state | {state}\n" for number in numbers)
    rig.says("ipu-attrs", "Agent | IPU | Attribute | Value\n" + rows)


def rdma_device(rig):
    return rig.sysfs.folder / f"class/net/{rig.pod.rdma_links[0]}/device"


# A machine has these from the factory.
INBORN = {
    "bmc-own-certificate": lambda rig: rig.web.share_certificate(rig.master.web),
    "bmc-resumes": lambda rig: put(rig.web, "resumes_tls", False),
    "bmc-ntp": lambda rig: put(rig.machine.bmc, "flags", ["-o", "-Osubnet"]),
    "bmc-dropbear": lambda rig: put(rig, "bmc_ssh", Sshd),
    "bmc-maker": lambda rig: put(rig.web, "root_extras", {"Vendor": "Contoso"}),
    "bmc-root": lambda rig: put(rig.web, "intercept", lambda _: Response(401, {})),
    "bmc-login": lambda rig: put(rig.web, "password", "not-the-one-on-file"),
    "bmc-older-login": refuse_older_api,
    "bmc-serial": hide_serial,
    "serial-form": lambda rig: put(rig.web, "serial", "GC7Q-41776"),
    "gateway-ntp": lambda rig: put(rig.machine.gateway, "flags", ["-o", "-Osubnet"]),
    "gateway-probe": lambda rig: rig.machine.gateway.netns.sysctl("conf/all/arp_ignore", 1),
    "gateway-metrics": lambda rig: put(rig.machine, "metrics_name_serial", False),
}

# These are done to a pod that is running.
LATER = {
    "bmc-port": lambda rig: rig.machine.serve(443, None),
    "bmc-tls": lambda rig: rig.machine.serve(443, http(rig.web)),
    "bmc-power": hide_power,
    "bmc-clock": lambda rig: rig.edit_page(f"{ROOT}/Managers/bmc", DateTime=None),
    "bmc-ssh": lambda rig: rig.machine.sshd["bmc"].set_password("another"),
    "sensor-pages": hide_sensors,
    "sensor-names": lambda rig: [rig.health.sensors.pop(f"ps{n}_input_power") for n in (0, 1)],
    "sensor-activity": lambda rig: put(rig.health.sensors["fan4"], "value", 0),
    "sensor-range": lambda rig: put(rig.health.sensors["inlet"], "value", 6553.5),
    "log-pages": hide_logs,
    "log-twins": reword_log,
    "gateway-ports": lambda rig: rig.machine.serve(8080, None),
    "gateway-http": lambda rig: rig.machine.serve(8092, http(rig.web, rig.web.tls_context)),
    "gateway-ssh": lambda rig: rig.machine.sshd["gateway"].stop(),
    "gateway-vipu-admin": lambda rig: rig.on_gateway("vipu-admin", "exit 127"),
    "gateway-services": lambda rig: rig.on_gateway("systemctl", "echo Id=cron.service"),
    "gateway-sudo": lambda rig: rig.on_gateway("sudo", "exit 1"),
    "gateway-date": lambda rig: rig.on_gateway("date", "echo %s"),
    "rnic-mac": lambda rig: rig.on_gateway(
        "cat", 'case $1 in /sys*) ;; *) exec /bin/cat "$@" ;; esac'
    ),
    "rnic-ping": lambda rig: rig.machine.gateway.netns.sysctl("icmp_echo_ignore_all", 1),
    "ipuof-port": lambda rig: rig.machine.set_ipuof(False),
    "vipu-port": stop_controller,
    "vipu-agents": lambda rig: rig.says("list agents", "Agent  Address\nag1    10.44.44.2\n"),
    "vipu-clusters": lambda rig: rig.says("list clusters", '["da-cluster"]\n'),
    "vipu-partitions": lambda rig: rig.says("list partitions", "Partition | IPUs\njob | 4\n"),
    "vipu-allocations": lambda rig: put(rig.master.vipu, "has_allocations", False),
    "vipu-agent": lambda rig: agent_facts(rig, Board_serial_number=""),
    "board-serial": lambda rig: agent_facts(rig, Board_serial_number="9999.0002.8200000"),
    "vipu-agent-version": lambda rig: agent_facts(rig, Version=""),
    "vipu-server-version": lambda rig: rig.says("--server-version", "unknown flag\n", 1),
    "vipu-verb": lambda rig: put(rig.master.vipu, "verb_to_remove", "destroy"),
    "vipu-failure": lambda rig: rig.says("get agent gcipu_none", "Error: no such agent\n"),
    "vipu-partition-file": lambda rig: rig.says("--ipuof-configs", '{"ipus": []}\n'),
    "ipu-table": lambda rig: rig.says("ipu-attrs", "ag1/0: no errors\n"),
    "ipu-state": lambda rig: ipu_rows(rig, range(4), "healthy"),
    "ipu-index": lambda rig: ipu_rows(rig, range(0, 16, 4), "no errors"),
    "ipu-inventory": lambda rig: rig.put_program(
        rig.pod.folder / "bin/gc-inventory", "#!/bin/sh\necho {}\n"
    ),
    "host-rnic": lambda rig: shutil.rmtree(rdma_device(rig)),
    "host-counters": lambda rig: next(rdma_device(rig).rglob("symbol_error")).unlink(),
    "rdma-speed": lambda rig: rig.sysfs.set_speed(rig.pod.rdma_links[0], 25000),
    "management-speed": lambda rig: rig.sysfs.set_speed("eno1", 100),
    "card-lanes": lambda rig: refit_card(rig, lanes=4),
    "card-driver": lambda rig: refit_card(rig, has_driver=False),
    "card-node": lambda rig: refit_card(rig, has_node=False),
}

# These two have tests of their own.
OTHERS = {"gateway-t1", "site-addresses"}


def broken(cabled, flaws):
    rig = Rig(*cabled(2))
    for name in flaws & INBORN.keys():
        INBORN[name](rig)
    rig.boot()
    if not flaws & INBORN.keys():
        rig.daemon.wait_ready()
    for name in sorted(flaws & LATER.keys()):
        LATER[name](rig)
    return rig
