"""direct-attach-setup on a switched pod's server, under real systemd."""

import json
from contextlib import ExitStack

import pytest

from installed import SETTINGS, Terminal, booted, boots_systemd
from lab.bmc import PASSWORD
from lab.controller import HostController
from lab.machine import PARTS
from lab.pod import MANAGEMENT, as_truth
from lab.product import LOGINS, watch_addresses
from lab.racks import RDMA, SwitchedPod
from lab.waiting import until
from streams import Stream

pytestmark = boots_systemd

LINKS = f"--mgmt {MANAGEMENT} --rnic {RDMA}"
DHCPD = """authoritative;
default-lease-time 20; max-lease-time 20; min-lease-time 20;
subnet 10.1.0.0 netmask 255.255.252.0 { range 10.1.0.100 10.1.0.199; option domain-name "pod"; }
subnet 10.1.5.0 netmask 255.255.255.0 { }
include "/etc/dhcp/rack1.conf";
"""
OFFICE = "subnet 192.0.2.0 netmask 255.255.255.0 { range 192.0.2.200 192.0.2.210; }\n"
DNSMASQ = """port=0
leasefile-ro
except-interface=eno2
dhcp-range=10.1.0.100,10.1.0.199,255.255.252.0,2m
dhcp-range=10.1.5.0,static,255.255.255.0,2m
"""
DNSMASQ_UNIT = "[Service]\nExecStart=dnsmasq -k\n[Install]\nWantedBy=multi-user.target\n"


@pytest.fixture
def server():
    with ExitStack() as stack:

        def make(count):
            options = {"kind": SwitchedPod, "clients": ("dhclient",)}
            host = stack.enter_context(booted(count, "server", **options))
            host.install()
            host.add_sudoer()
            return host

        yield make


def run_as_a_site_does(host, service):
    """The site has addressed the server, and keeps a file of fixed leases."""
    pod = host.pod
    for link, address in ((MANAGEMENT, "10.1.3.101/22"), (RDMA, "10.1.5.77/24")):
        pod.host.ip(f"address add {address} dev {link}", f"link set {link} up")
    leases = [
        (f"ipum{position}{part}", getattr(machine, part).mac, address)
        for position, machine in pod.machines.items()
        for part, address in zip(PARTS, pod.factory_addresses(position), strict=True)
    ]
    if service == "dnsmasq":
        lines = "".join(f"dhcp-host={mac},{name},{address}\n" for name, mac, address in leases)
        host.write("/etc/dnsmasq.conf", DNSMASQ + lines)
        host.write("/etc/systemd/system/dnsmasq.service", DNSMASQ_UNIT)
    else:
        block = "host {} {{\n  hardware ethernet {};\n  fixed-address {};\n}}\n"
        host.write("/etc/dhcp/rack1.conf", "".join(block.format(*lease) for lease in leases))
        host.write("/etc/dhcp/dhcpd.conf", DHCPD)
        host.write("/etc/default/isc-dhcp-server", f'INTERFACESv4="{MANAGEMENT} {RDMA}"\n')
    host.run(f"systemctl daemon-reload; systemctl enable {service}; systemctl start {service}")
    pod.boot()
    until(pod.has_factory_addresses)


def state_of(host, service):
    return host.out(
        f"systemctl is-active {service} || :; systemctl is-enabled {service} || :"
    ).split()


def test_a_pod64_is_taken_over_from_dhcpd_and_handed_back_while_jobs_run(server):
    host, service = server(16), "isc-dhcp-server"
    pod = host.pod
    run_as_a_site_does(host, service)
    controller = HostController(host).vipu
    host.run("systemctl start vipu")
    controller.agents = {f"ag{n}": m.gateway.address for n, m in pod.machines.items()}
    controller.clusters["theirs"] = list(controller.agents.values())
    controller.partitions["job7"] = ("theirs", 16, [])
    streams = [Stream(pod, machine) for machine in pod.machines.values()]
    events, before = watch_addresses(pod), host.snapshot()

    host.write("/etc/dhcp/dhcpd.conf", DHCPD + OFFICE)
    status, _, said = host.unattended("install --fabric switched", check=False)
    assert (status, "also serves another network: /etc/dhcp/dhcpd.conf:6" in said) == (1, True)
    host.write("/etc/dhcp/dhcpd.conf", DHCPD)
    assert host.snapshot() == before

    host.unattended("install --fabric switched", host.passwords())
    assert state_of(host, service) == ["inactive", "disabled"]
    kept = json.loads(host.out(f"cat {SETTINGS}"))["dhcp_options"]
    assert kept == [{"for": kind, "domain_name": "pod"} for kind in ("bmc", "gateway", "newcomers")]
    until(lambda: as_truth(host.wait_ready()) == pod.truth())

    def all_have_renewed_with_us():
        leases = json.loads(host.out("gcctl leases --json"))["leases"]
        return [lease["state"] for lease in leases] == ["bound"] * 48

    until(all_have_renewed_with_us)
    assert pod.has_factory_addresses()
    assert controller.changes() == []
    assert host.unattended("install")[1]["changes"] == []

    host.unattended("uninstall")
    assert state_of(host, service) == ["active", "enabled"]
    assert host.snapshot() == before
    assert (events(), [stream.is_flowing() for stream in streams]) == ([], [True] * 16)


def test_an_observer_leaves_dnsmasq_in_charge_and_can_later_take_over(server):
    host = server(2)
    run_as_a_site_does(host, "dnsmasq")
    events = watch_addresses(host.pod)
    assert host.unattended("install --role observer")[1]["status"]["state"] == "ready"
    assert state_of(host, "dnsmasq") == ["active", "enabled"]

    result = host.unattended("install --role manager --skip-vipu", host.passwords())[1]
    assert (result["status"]["role"], result["status"]["state"]) == ("manager", "ready")
    assert state_of(host, "dnsmasq") == ["inactive", "disabled"]
    host.unattended("uninstall")
    assert (state_of(host, "dnsmasq"), events()) == (["active", "enabled"], [])


def test_an_observers_install_waits_for_an_rnic_that_comes_last(server):
    host = server(2)
    run_as_a_site_does(host, "dnsmasq")
    host.pod.cabling.ip("link set rnic2 down")
    install = host.start("direct-attach-setup install --non-interactive --role observer")
    until(lambda: "waiting for" in install.output() or install.popen.poll() is not None)
    host.pod.cabling.ip("link set rnic2 up")
    assert install.popen.wait(120) == 0, install.output()
    assert "Done: 2 of 2 machines ready" in install.output()


def place_the_lit_machine(terminal, pod, first_try=None):
    terminal.wait_for("Which slot is it in?")
    [slot] = [n for n, machine in pod.machines.items() if machine.web.locator_is_lit]
    if first_try:
        terminal.child.sendline(first_try)
        terminal.wait_for("no such slot")
    terminal.child.sendline(str(slot))


def test_with_no_inventory_the_rack_is_walked_and_the_walk_resumes(server):
    host = server(2)
    pod = host.pod
    pod.boot()
    terminal = Terminal(host, "sudo direct-attach-setup install --fabric switched --skip-vipu")
    terminal.answer("manager or an observer? [manager]: ")
    terminal.answer("does the pod have? [16]: ", "2")
    terminal.answer("Link to the management switch", MANAGEMENT)
    terminal.answer("Link to the RDMA switch", RDMA)
    terminal.answer("Forward them? (y/n) [n]: ")
    terminal.answer("root password (Enter skips it): ", PASSWORD)
    terminal.answer("itadmin password (Enter skips it): ")
    terminal.answer("Go on? (y/n) [y]: ")
    terminal.wait_for("Which are IPU-Machines?")
    assert [machine.web.passwords_seen for machine in pod.machines.values()] == [0, 0]
    terminal.child.sendline("all")
    place_the_lit_machine(terminal, pod, first_try="17")
    terminal.wait_for("The locator is lit")
    terminal.answer("Which slot is it in?", "stop")
    assert terminal.finish() == 1

    terminal = Terminal(host, "sudo direct-attach-setup install --skip-vipu")
    terminal.answer("Keep these answers? (y/n) [y]: ")
    terminal.answer("itadmin password (Enter skips it): ")
    place_the_lit_machine(terminal, pod)
    assert terminal.finish() == 0
    assert pod.has_factory_addresses()
    assert as_truth(host.wait_ready()) == pod.truth()
    assert not any(machine.web.locator_is_lit for machine in pod.machines.values())


def test_a_dead_machine_is_named_and_the_rest_get_a_cluster(server):
    host = server(4)
    pod = host.pod
    controller = HostController(host).vipu
    controller.clusters_dead_agents = False
    pod.fit_ssh()
    for position in (1, 3, 4):
        pod.machines[position].plug_in()
    host.write("/root/labels.csv", pod.labels_csv())
    host.unattended("import /root/labels.csv", LINKS)
    assert json.loads(host.out(f"cat {SETTINGS}"))["units"] == pod.labels()

    # The first run only starts the service, so that the second does not race the living machines.
    host.unattended("install --timeout 0 --skip-vipu", host.passwords(LOGINS), check=False)
    until(lambda: host.show("StatusText").startswith("3 of 4 machines ready"))
    status, result, said = host.unattended("install --timeout 0", check=False)
    assert (status, result["partition"]["size"]) == (1, 8)
    assert "Check its power and its cables, in rack 1, slot 2" in said
    assert controller.clusters == {"units-1-1": ["10.1.2.1"], "units-3-4": ["10.1.2.3", "10.1.2.4"]}

    pod.machines[2].plug_in()
    assert "--rebuild-vipu" in host.unattended("install")[2]
    assert host.unattended("install --rebuild-vipu", check=False)[0] == 1
    assert list(controller.clusters) == ["units-1-1", "units-3-4"]
    assert (
        host.unattended("install --rebuild-vipu --allow-disruption")[1]["partition"]["size"] == 16
    )
    assert controller.clusters == {"pod": [f"10.1.2.{slot}" for slot in (1, 2, 3, 4)]}
    assert controller.shapes["pod"] == "--topology mesh"

    host.unattended("install --no-partition --allow-disruption")
    assert "alice 8 active 1-2 root" in " ".join(
        host.out("rack_tool partition create alice --size 8").split()
    )
    assert "IPUOF_VIPU_API_HOST=10.1.3.101\n" in host.out(
        "rack_tool partition env alice", "ipuuser"
    )
