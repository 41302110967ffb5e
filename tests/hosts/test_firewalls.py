"""The installer beside real firewalld and ufw."""

import json
import socket

import pytest

from installed import SETTINGS, Terminal, needs_root
from lab.demo import serial_through
from lab.pod import HOST_ON_LAN
from lab.waiting import until

pytestmark = needs_root

START = {
    "firewalld": "systemctl start firewalld; firewall-cmd --add-port=2222/tcp",
    "ufw": "ufw logging off; ufw allow 2222/tcp; ufw --force enable",
}
RULES = {
    "firewalld": "firewall-cmd --list-all; firewall-cmd --permanent --list-all",
    "ufw": "ufw show added",
}


@pytest.fixture(params=START)
def firewall(request):
    return request.param


@pytest.fixture
def host(debian, firewall):
    host = debian(2)
    host.install_portable()
    host.pod.boot()
    host.run(START[firewall])
    return host


def lets_in(pod, port):
    with pod.host.socket() as listener, pod.outside.socket() as client:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((HOST_ON_LAN, port))
        listener.listen()
        client.settimeout(3)
        return client.connect_ex((HOST_ON_LAN, port)) == 0


def check_of(host, name):
    findings = json.loads(host.run("gcctl doctor --json", check=False).stdout)
    return next(check for check in findings["checks"] if check["name"] == name)


def test_just_the_pods_ports_are_opened_when_asked_and_uninstall_closes_them(host, firewall):
    pod, before = host.pod, host.out(RULES[firewall])
    assert "Give --open-firewall" in host.setup("--forward", host.passwords())[2]
    assert host.setup("--open-firewall --dry-run")[1]["changed"]
    assert host.out(RULES[firewall]) == before
    assert serial_through(pod, 7801) is None

    host.run(check_of(host, "firewall-ports")["faults"][0]["fix"].split("`")[1])
    assert check_of(host, "firewall-ports")["result"] == "pass"
    assert serial_through(pod, 7801) == pod.machines[2].serial
    # The admin's own rule, which in firewalld is not permanent, is still in force.
    assert (lets_in(pod, 2222), lets_in(pod, 7802)) == (True, False)
    assert host.setup("--open-firewall")[1]["changes"] == []

    host.setup("--no-forward")
    assert not lets_in(pod, 7801)
    assert "67" in host.out(RULES[firewall])
    host.unattended("uninstall", "--allow-disruption")
    assert host.out(RULES[firewall]) == before


def test_the_offer_keeps_to_forward_from_and_leaves_the_admins_own_rule(host, firewall):
    host.setup("--forward --admin ipuuser", host.passwords())
    host.run(f"""sed -i '1a "forward_from": "192.0.2.96/28",' {SETTINGS}; gcctl reload""")
    [theirs] = [
        line.split("`")[1]
        for line in host.setup("--open-firewall --dry-run")[1]["changes"]
        if "8092" in line and "--permanent" not in line
    ]
    assert "192.0.2.96/28" in theirs
    host.run(theirs)
    before = host.out(RULES[firewall])

    terminal = Terminal(host, "sudo direct-attach-setup install")
    terminal.answer("Keep these answers? (y/n) [y]: ")
    terminal.answer("itadmin password (Enter skips it): ")
    terminal.answer("Add those rules? (y/n) [y]: ")
    assert terminal.finish() == 0
    until(lambda: serial_through(host.pod, 7800))
    host.unattended("uninstall", "--allow-disruption")
    assert host.out(RULES[firewall]) == before


def test_rules_are_taken_back_from_a_firewall_that_has_been_stopped(host, firewall):
    before = host.out(RULES[firewall])
    host.setup("--forward --open-firewall", host.passwords())
    host.run({"firewalld": "systemctl stop firewalld", "ufw": "ufw disable"}[firewall])
    host.unattended("uninstall", "--allow-disruption")
    host.run(START[firewall])
    assert host.out(RULES[firewall]) == before
