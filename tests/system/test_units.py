import pytest

from lab.demo import serial_through
from lab.pod import as_truth
from lab.waiting import until


def states(daemon):
    return [unit["state"] for unit in daemon.status()["units"]]


def test_a_machine_that_is_off_or_gone_is_shown_and_can_be_left_out(ready):
    pod, daemon = ready(2)
    pod.machines[2].power_off()
    until(lambda: states(daemon) == ["ready", "off"])
    assert daemon.status()["state"] == "degraded"

    pod.machines[2].unplug()
    until(lambda: states(daemon) == ["ready", "degraded"])
    assert "BMC, gateway, RNIC" in daemon.warnings()["part-down"]["message"]
    daemon.gcctl("unit", "disable", 2)
    daemon.restart()
    assert daemon.wait_ready()["warnings"] == []

    daemon.gcctl("unit", "enable", 2)
    pod.machines[2].plug_in()
    assert as_truth(daemon.wait_ready()) == pod.truth()


def test_a_pulled_chain_cable_takes_the_machines_below_it(ready):
    pod, daemon = ready(3)
    pod.set_management_cable(2, False)
    until(lambda: states(daemon) == ["degraded", "degraded", "ready"])
    pod.set_management_cable(2, True)
    assert as_truth(daemon.wait_ready()) == pod.truth()


def test_a_bmc_whose_service_stops_is_booting(ready):
    pod, daemon = ready()
    pod.machines[1].serve(443, None)
    until(lambda: daemon.unit(1)["bmc"]["state"] == "booting")
    pod.machines[1].web.firmware = "2.9.0"
    pod.machines[1].start_web()
    daemon.wait_ready()
    assert daemon.json("unit", "show", 1)["firmware"] == "2.9.0"


@pytest.mark.parametrize("mend", ["move back", "accept"])
def test_swapped_cables_are_reported(ready, mend):
    pod, daemon = ready(3)
    pod.swap_rdma_cables(1, 3)
    until(lambda: [w["code"] for w in daemon.status()["warnings"]] == ["cables-swapped"] * 2)
    assert states(daemon) == ["degraded", "ready", "degraded"]
    if mend == "move back":
        pod.swap_rdma_cables(1, 3)
    else:
        for warning in daemon.status()["warnings"]:
            daemon.gcctl(*warning["fix"].split("`")[1].split()[1:])
    until(lambda: as_truth(daemon.wait_ready()) == pod.truth() and daemon.warnings() == {})


@pytest.mark.slow
@pytest.mark.parametrize("told_first", [True, False])
def test_a_replacement_takes_the_number_the_addresses_and_the_port(ready, told_first):
    pod, daemon = ready(2, clients=("networkd",), allow_port_forwarding=True)

    def addresses():
        return [pod.truth()[0][part][1] for part in ("bmc", "gateway", "rnic")]

    before = addresses()
    assert "still answers" in daemon.gcctl("unit", "replace", 1, check=False).stderr
    new = pod.replace(1)
    if not told_first:
        new.plug_in()
        assert "gcctl unit replace 1" in daemon.wait_for_warning("new-machine")["fix"]
        assert new.web.passwords_seen == 0
    until(lambda: daemon.gcctl("unit", "replace", 1, check=False).returncode == 0)
    if told_first:
        new.plug_in()
    until(lambda: addresses() == before, timeout=90)
    until(lambda: as_truth(daemon.wait_ready()) == pod.truth() and daemon.warnings() == {})
    assert serial_through(pod, 7800) == new.serial


def test_what_has_no_evidence_is_unassigned_until_it_is_pinned(cabled):
    pod, daemon = cabled(3)
    for machine in pod.machines.values():
        machine.metrics_name_serial = False
    daemon.start()
    pod.boot()
    until(lambda: [w["code"] for w in daemon.status()["warnings"]] == ["unassigned"] * 3)
    assert [unit["bmc"] for unit in daemon.status()["units"]] == [None] * 3

    wrong_role = daemon.gcctl(
        "unit", "assign", 1, "--bmc-mac", pod.machines[1].gateway.mac, check=False
    )
    assert wrong_role.returncode == 2
    daemon.gcctl("unit", "assign", 1, "--serial", pod.machines[1].serial)
    daemon.gcctl("unit", "assign", 3, "--bmc-mac", pod.machines[3].bmc.mac.upper())
    daemon.restart()
    assert as_truth(daemon.wait_ready()) == pod.truth()
    assert "the last BMC left" in daemon.gcctl("unit", "show", 2).stdout


def test_gateways_that_ignore_the_probe_are_joined_by_their_labels(cabled):
    pod, daemon = cabled(2)
    for machine in pod.machines.values():
        machine.gateway.netns.sysctl("conf/all/arp_ignore", 1)
    daemon.start()
    pod.boot()
    until(lambda: [d["state"] for d in daemon.status()["unassigned"]] == ["up"] * 4)
    daemon.configure(units=[{"unit": 2, "serial": pod.machines[2].serial}])
    daemon.gcctl("reload")
    assert as_truth(daemon.wait_ready()) == pod.truth()
    clash = daemon.gcctl("unit", "assign", 1, "--serial", pod.machines[2].serial, check=False)
    assert "settings.json pins unit 2" in clash.stderr


def test_renumbering_moves_the_port_and_no_address(ready):
    pod, daemon = ready(2, allow_port_forwarding=True)
    before = pod.truth()
    daemon.gcctl("unit", "assign", 1, "--serial", pod.machines[2].serial)
    assert serial_through(pod, 7800) == pod.machines[2].serial
    assert daemon.wait_ready()["warnings"] == []
    assert pod.truth() == before


def test_no_unit_is_replaced_while_the_hosts_own_cable_is_out(ready):
    pod, daemon = ready()
    pod.set_management_cable(1, False)
    daemon.wait_for_warning("part-down")
    assert "management link is down" in daemon.gcctl("unit", "replace", 1, check=False).stderr
