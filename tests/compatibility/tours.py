"""Each tour takes a build through its commands, and keeps what it prints and stores.

The same tours record a release and test later builds. So a step may be added but not removed,
and a tour must wait for each state that it keeps: a state that is caught by chance may not recur.
"""

import json
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from compatibility import promises
from compatibility.samples import Samples
from compatibility.sick_tour import sick_pod
from compatibility.tour import METRICS, OBJECT, Tour, touring
from installed import booted
from lab.paths import BIN
from lab.pod import HOST_ON_LAN, MANAGEMENT
from lab.product import LOGINS, Bus
from lab.racks import SwitchedPod
from lab.release import make_release, pack
from lab.scripted_dhcp import DISCOVER, RELEASE, ScriptedClient
from lab.sysfs import Sysfs
from lab.waiting import until
from stand_ins import set_up_as_the_vendor

SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA=="


def help_pages(samples: Samples) -> None:
    def visit(program: str, *path: str) -> None:
        page = subprocess.check_output([BIN / program, *path, "--help"], text=True)
        samples.add(" ".join([program, *path]) + ".txt", page)
        for name in promises.subcommands_in(page):
            visit(program, *path, name)

    for program in ("gcctl", "rack_tool", "direct-attach-setup", "gc-ipu-networkd"):
        visit(program)


def healthy_pod(samples: Samples) -> None:
    with touring(samples, 2, metrics_listen=METRICS, rdma_mtu=4200) as tour:
        pod, daemon = tour.pod, tour.daemon
        tour.gcctl("version")
        tour.gcctl("status")
        tour.check_settings()
        daemon.bus = Bus(pod)
        daemon.start()
        events = pod.folder / "events"
        watch = pod.host.start(["gcctl", "watch", "--json"], events, env=daemon.environment())
        until(watch.output)
        tour.look()
        tour.gcctl("wait", "--timeout", 0)
        pod.boot()
        tour.gcctl("wait", "--timeout", 90)
        daemon.wait_for_sensors()
        pod.set_rdma_cable(1, False)
        daemon.wait_for_warning("no-carrier")
        # A warning is an event only once it has lasted.
        until(lambda: '"no-carrier"' in watch.output())
        pod.set_rdma_cable(1, True)
        tour.wait_until_calm()
        _use_every_verb(tour)
        _call_every_method(tour)
        _read_the_bus(tour)
        _read_the_files_and_metrics(tour)

        daemon.configure(rdma_mtu=9000, allow_port_forwarding=False)
        tour.check_settings()
        tour.gcctl("reload")
        tour.call("Reload", allow_disruption=False)
        tour.gcctl("forward enable")
        tour.call("SetForwarding", enabled=True)
        daemon.configure(subnet="none")
        tour.check_settings()
        tour.gcctl("reload")
        tour.call("Reload")
        until(lambda: "settings-refused" in daemon.warnings())
        watch.stop()
        for line in watch.output().splitlines():
            samples.add_json("gcctl watch", json.loads(line))


def _use_every_verb(tour: Tour) -> None:
    first = tour.pod.machines[1]
    for command in ("version", "forward disable", "forward enable", "forward list", "discover"):
        tour.gcctl(command)
    tour.look()
    tour.gcctl("reload", "--allow-disruption")
    macs = ("--bmc-mac", first.bmc.mac, "--gateway-mac", first.gateway.mac)
    tour.gcctl("unit assign", 1, "--serial", first.serial, *macs, "--link", tour.pod.cables[1])
    for verb in ("unassign", "trust", "replace", "disable", "enable", "show"):
        tour.gcctl(f"unit {verb}", 1)
        tour.gcctl(f"unit {verb}", 9)
    tour.gcctl("unit replace", "one")
    tour.gcctl("power off", 2, "--hard", "--yes")
    until(lambda: tour.daemon.unit(2)["state"] == "off")
    tour.look()
    tour.gcctl("power on", "--all")
    tour.gcctl("power cycle", 2, "--yes")
    tour.wait_until_calm()
    tour.gcctl("doctor", "--config", tour.daemon.settings_file)


def _call_every_method(tour: Tour) -> None:
    first = tour.pod.machines[1]
    for method in ("GetInfo", "GetInterfaceDescription"):
        parameters = {} if method == "GetInfo" else {"interface": "io.gcipu.Network"}
        reply = tour.daemon.send(
            {"method": f"org.varlink.service.{method}", "parameters": parameters}
        )
        tour.samples.add_json(f"varlink {method}", reply)
    tour.samples.add("io.gcipu.Network.varlink", reply["parameters"]["description"])
    watching = tour.daemon.send({"method": "io.gcipu.Network.Watch", "more": True})
    tour.samples.add_json("varlink Watch", watching)

    macs = {"bmc_mac": first.bmc.mac, "gateway_mac": first.gateway.mac}
    tour.call("AssignUnit", unit=1, serial=first.serial, link=tour.pod.cables[1], **macs)
    tour.call("UnassignUnit", unit=1)
    tour.call("SetUnitEnabled", unit=1, enabled=True)
    tour.call("SetForwarding", enabled=True)
    tour.call("SetPower", target="1", on=True, hard=False)
    tour.call("Trust", target=first.serial)
    tour.call("OfferHostKey", mac=first.gateway.mac, key=SSH_KEY)
    tour.call("AllowRepin", target="1")
    tour.call("SetRelease", version="2.6.0", folder="/srv/IPU_M_SW-2.6.0")
    tour.call("BeginMaintenance", task="upgrade to 2.6.0")
    tour.call("BeginWrite", unit=1, log="/srv/unit1.log")
    tour.look()
    tour.call("EndWrite", unit=1, verified=False)
    tour.look()
    tour.call("EndWrite", unit=1, verified=True)
    for method in ("EndMaintenance", "GetVersion", "GetForwarding", "ListHostKeys", "Discover"):
        tour.call(method)
    tour.call("Reload", allow_disruption=True)

    tour.call("GetUnit", unit="9")
    tour.call("GetUnit")
    tour.call("ForgetLease", mac="none")
    tour.call("ReplaceUnit", unit=1)
    tour.call("Watch")


def _read_the_bus(tour: Tour) -> None:
    until(lambda: tour.daemon.gcctl("--bus", "status", check=False).returncode == 0)
    tour.samples.add("io.gcipu.Network1.xml", tour.busctl("introspect", "--xml-interface", *OBJECT))
    for method in ("GetStatus", "GetVersion", "GetForwarding", "ListHostKeys", "Reload b false"):
        tour.call_on_bus(*method.split())
    tour.call_on_bus("GetUnit", "s", "1")
    tour.call_on_bus("ListLeases")
    tour.call_on_bus("AssignUnit", "xssss", "1", "", "", "", tour.pod.cables[1])
    everything = ("org.freedesktop.DBus.Properties", "GetAll", "s", OBJECT[0])
    properties = tour.busctl("--json=short", "call", *OBJECT, *everything)
    tour.samples.add_json("dbus properties", json.loads(properties))


def _read_the_files_and_metrics(tour: Tour) -> None:
    config = tour.daemon.state_dir / "config.json"
    until(lambda: config.read_text().count("https://") >= len(tour.pod.machines))
    tour.samples.add("config.json", config.read_text())
    tour.samples.add("targets.json", tour.get("/targets"))
    tour.get("/", f"{HOST_ON_LAN}:8092")
    tour.pod.host.sysctl("ip_forward", 1)
    tour.daemon.wait_for_warning("pod-exposed")
    tour.samples.add("metrics.prom", tour.get("/metrics"))


def upgrade(samples: Samples) -> None:
    with touring(samples, 2) as tour:
        pod, daemon = tour.pod, tour.daemon
        pod.fit_ssh()
        daemon.start()
        pod.boot()
        daemon.wait_ready()
        tour.rack_tool("upgrade", "--json", "--dry-run")
        tarball = pack(make_release(pod.folder, "2.6.0"))
        daemon.rack_tool("release", "add", tarball, "--upgrades-from", "2.4.4,2.5.x")
        [record] = pod.folder.glob("IPU-M_releases/*/gc-ipu-network.json")
        samples.store(record.name, record.read_text())
        daemon.rack_tool("release", "use", "2.6.0")
        tour.rack_tool("release list", "--json")
        tour.rack_tool("status", "--show-json")
        tour.rack_tool("upgrade", "--json", "--dry-run")
        pod.machines[2].updater.fault = "fail"
        tour.rack_tool("upgrade", "--json", "--yes")
        pod.machines[2].updater.fault = ""
        pod.machines[1].updater.install("2.6.0")
        tour.rack_tool("upgrade", "--json", "--yes")
        tour.rack_tool("upgrade", "--json", "--yes", "--component", "bmc", "--unit", 1)
        tour.rack_tool("upgrade", "--json", "--unlock")


def troubled_pod(samples: Samples) -> None:
    """Reaches the states that a healthy pod lacks, and leaves a state file that has every key."""
    with touring(samples, 4, rdma_mtu=4200, allow_port_forwarding=True) as tour:
        pod, daemon = tour.pod, tour.daemon
        first, refusing, factory_new, _ = pod.machines.values()
        daemon.start()
        pod.boot()
        daemon.wait_ready()
        daemon.wait_for_sensors()
        _lease_to_guests(tour)
        refusing.web.password = "another"
        factory_new.web.must_change_password = True
        daemon.gcctl("discover")
        for code in ("password-refused", "password-change-required"):
            daemon.wait_for_warning(code)
        pod.machines[4].stop_bmc()
        pod.machines[4].power_off()
        until(lambda: {daemon.unit(4)[part]["state"] for part in ("bmc", "gateway")} == {"down"})
        tour.look()
        until(lambda: daemon.gcctl("lease", "forget", "02:00:00:00:00:02", check=False).stdout)
        tour.gcctl("lease forget", "02:00:00:00:00:03")
        tour.call("ForgetLease", mac="02:00:00:00:00:04")
        tour.gcctl("unit replace", 4)
        tour.call("ReplaceUnit", unit=4)
        daemon.gcctl("unit", "disable", 4)

        macs = {"bmc_mac": first.bmc.mac, "gateway_mac": first.gateway.mac}
        daemon.call("AssignUnit", unit=1, serial=first.serial, link=pod.cables[1], **macs)
        daemon.call("OfferHostKey", mac=first.gateway.mac, key=SSH_KEY)
        daemon.gcctl("forward", "enable")
        daemon.configure(subnet="10.55.55.0/24")
        daemon.gcctl("reload", "--allow-disruption")
        daemon.wait_for_warning("machines-moving")
        daemon.call("SetRelease", version="2.6.0", folder="/home/jörg/IPU_M_SW-2.6.0")
        daemon.call("BeginMaintenance", task="upgrade to 2.6.0")
        daemon.call("BeginWrite", unit=1, log="/home/jörg/unit1.log")
        tour.look()
        daemon.stop()
        samples.store("state.json", (daemon.state_dir / "state.json").read_text())
        samples.store("settings.json", daemon.settings_file.read_text())


def _lease_to_guests(tour: Tour) -> None:
    guest = ScriptedClient(tour.pod)
    address = guest.lease().address
    guest.send(RELEASE, ciaddr=address, options={54: "10.44.44.1"})
    for last in (2, 3, 4):
        guest.lease(f"02:00:00:00:00:0{last}")
    guest.ask(DISCOVER, mac="02:00:00:00:00:05", broadcast=True)
    tour.look()


def faulty_host(samples: Samples) -> None:
    """Links that cannot be served, and parts that cannot be joined into a unit."""
    with touring(samples, 3) as tour:
        pod, daemon = tour.pod, tour.daemon
        pod.remove_rdma_link(1)
        pod.host.ip(f"address add 172.16.0.1/24 dev {pod.cables[2]}")
        daemon.start()
        pod.machines[1].plug_in()
        pod.machines[2].bmc.up()
        expected = [("None", "booting"), ("bmc", "up"), ("gateway", "up")]

        def unassigned() -> Any:
            return daemon.status()["unassigned"]

        until(lambda: sorted((str(d["role"]), d["state"]) for d in unassigned()) == expected)
        until(lambda: any(device["serial"] for device in unassigned()))
        tour.look()
        pod.host.ip(f"link del {MANAGEMENT}")
        until(lambda: daemon.status()["links"][0]["state"] == "missing")
        tour.gcctl("doctor", "--config", daemon.settings_file)


def switched_pod(samples: Samples) -> None:
    """Also takes in what any pod has for its health, and for sharing it."""
    with touring(samples, 2, SwitchedPod, metrics_listen=METRICS) as tour:
        pod, daemon = tour.pod, tour.daemon
        first = pod.machines[1]
        sysfs = Sysfs(pod.folder / "sys")
        card = sysfs.fit_card(0)
        sysfs.fit_card(1, lanes=4)
        daemon.wrapper = sysfs.wrapper()
        guest = {"name": "pdu", "mac": "02:00:00:00:00:09", "address": "10.1.3.200"}
        daemon.configure(units=pod.labels(), hosts=[guest])
        first.web.health.set_fan(False)
        daemon.start()
        pod.boot()
        daemon.wait_ready()
        daemon.wait_for_sensors()
        until(lambda: {"bmc-log", "card-narrow-link", "fan-stopped"} <= daemon.history_codes())
        ScriptedClient(pod).lease(guest["mac"])
        _use_the_methods_of_health(tour)

        partition = {"name": "p", "size": 4, "state": "active", "cluster": "rack-1", "units": [1]}
        tour.call("RecordPartitions", partitions=[partition | {"made_by": "alice"}])
        tour.call("SetVipuUnits", units=[1, 2])
        tour.call("DisableUnit", unit=2, reason="RMA 4471")
        tour.look()
        tour.call("RecordPartitions", partitions=[partition | {"size": 8, "units": [1, 2]}])
        tour.look()
        tour.gcctl("export ansible")
        sysfs.pull_card(0)
        until(lambda: daemon.ask("Discover") and "card-missing" in daemon.warnings())
        samples.add("metrics.prom", tour.get("/metrics"))
        tour.call("ForgetCard", address=card)

        login = {"mac": first.bmc.mac, "username": "root", **LOGINS["bmc"]}
        login["new_password"] = "Changed-on-tour-1"
        daemon.set_credentials(LOGINS | {"parts": [login]})
        daemon.gcctl("reload")
        tour.call("ChangeBmcPassword", target="1")
        _store_a_state_with_its_journal(tour)
        samples.store("history.jsonl", (daemon.state_dir / "history.jsonl").read_text())
        _fill_a_page_of_the_history(tour)


def _store_a_state_with_its_journal(tour: Tour) -> None:
    """Any other change folds the journal into the state, so it may take several leases."""
    client, folder = ScriptedClient(tour.pod), tour.daemon.state_dir
    macs = (f"02:00:00:00:01:{number:02x}" for number in range(256))

    def lease_and_read() -> list[str]:
        client.lease(next(macs))
        with suppress(FileNotFoundError):
            return [(folder / name).read_text() for name in ("state.json", "state.journal")]
        return []

    state, journal = until(lease_and_read)
    tour.samples.store("switched-state.json", state)
    tour.samples.store("state.journal", journal)


def _use_the_methods_of_health(tour: Tour) -> None:
    tour.call("Locate", target="1", on=True)
    tour.call("RecordAccess", unit=1, part="gateway", command="uptime")
    for method in ("ReadBmcs", "ListSensors", "CheckPod", "ListVitals"):
        tour.call(method)
    tour.call("GetTrend", unit="1")
    tour.call("GetHistory", unit="1")
    for command in ("sensors", "check", "history"):
        tour.gcctl(command)


def _fill_a_page_of_the_history(tour: Tour) -> None:
    for _ in range(1001):
        tour.daemon.ask("RecordAccess", unit=1, part="bmc")
    page = tour.daemon.ask("GetHistory")
    tour.samples.add_json("varlink GetHistory", {"parameters": page | {"events": []}})


def renumbered_pod(samples: Samples) -> None:
    """A machine's own login stays with it under its new number."""
    with touring(samples, 2) as tour:
        tour.daemon.set_credentials(LOGINS | {"units": {"1": LOGINS}})
        tour.daemon.start()
        tour.pod.boot()
        tour.daemon.wait_ready()
        tour.gcctl("unit assign", 1, "--serial", tour.pod.machines[2].serial)
        tour.call("ListHostKeys")
        tour.call("ReassignUnit", unit=1, serial=tour.pod.machines[1].serial)
        tour.call("VacateUnit", unit=1)


def installer(samples: Samples) -> None:
    """Takes over from the vendor's service, so that the receipt has something of every kind."""
    with booted(2, "server") as host:

        def setup(verb: str, flags: str) -> None:
            line = f"sudo direct-attach-setup {verb} --non-interactive --json {flags}"
            samples.add_output(
                f"direct-attach-setup {verb}", host.run(line, "ipuuser", check=False)
            )

        host.install()
        host.add_sudoer()
        host.fit_rnics()
        host.pod.fit_ssh()
        set_up_as_the_vendor(host)
        host.run("mkdir -p /etc/ipuof.conf.d; ln -s /srv/old.conf /etc/ipuof.conf.d")
        host.write("/srv/release.tar.gz", pack(make_release(host.pod.folder, "2.6.0")).read_bytes())
        host.run("sudo rack_tool release add /srv/release.tar.gz --upgrades-from 2.5.x", "ipuuser")
        setup("install", "--dry-run")
        setup("install", "--count 0")
        setup("install", f"{host.passwords(LOGINS)} --release 2.6.0 --allow-disruption")
        samples.store("receipt.json", host.out("cat /var/lib/gc-ipu-network-setup/receipt.json"))
        samples.add_output("gcctl doctor", host.run("gcctl doctor --json", check=False))
        samples.add_output("rack_tool partition list", host.run("rack_tool partition list --json"))
        host.run("direct-attach-setup backup /root/backup.tar.gz")
        samples.store("backup.tar.gz", (host.root / "root/backup.tar.gz").read_bytes())
        setup("uninstall", "")
        setup("uninstall", "--allow-disruption")


TOURS: dict[str, Callable[[Samples], None]] = {
    tour.__name__.replace("_", "-"): tour
    for tour in (
        help_pages,
        healthy_pod,
        upgrade,
        troubled_pod,
        faulty_host,
        switched_pod,
        sick_pod,
        renumbered_pod,
        installer,
    )
}


def take(name: str) -> Samples:
    samples = Samples()
    TOURS[name](samples)
    return samples
