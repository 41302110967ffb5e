import pytest

from lab.demo import serial_through
from lab.pod import as_truth
from lab.waiting import until


def states(daemon):
    return [unit["state"] for unit in daemon.status()["units"]]


def test_swapped_cables_are_reported_until_the_fix_is_followed(ready):
    pod, daemon = ready(3)
    pod.swap_rdma_cables(1, 3)

    def only_the_swap():
        warnings = daemon.status()["warnings"]
        return [w["code"] for w in warnings] == ["cables-swapped"] * 2 and warnings

    warnings = until(only_the_swap)
    assert states(daemon) == ["degraded", "ready", "degraded"]
    for warning in warnings:
        daemon.gcctl(*warning["fix"].split("`")[1].split()[1:])
    until(lambda: as_truth(daemon.wait_ready()) == pod.truth() and daemon.warnings() == {})


@pytest.mark.slow
def test_a_replacement_takes_the_number_the_addresses_and_the_port(ready):
    pod, daemon = ready(2, clients=("networkd",), allow_port_forwarding=True)

    def addresses():
        return [pod.truth()[0][part][1] for part in ("bmc", "gateway", "rnic")]

    before = addresses()
    assert "still answers" in daemon.gcctl("unit", "replace", 1, check=False).stderr
    new = pod.replace(1)
    until(lambda: daemon.gcctl("unit", "replace", 1, check=False).returncode == 0)
    new.plug_in()
    until(lambda: addresses() == before, timeout=90)
    until(lambda: as_truth(daemon.wait_ready()) == pod.truth() and daemon.warnings() == {})
    assert serial_through(pod, 7800) == new.serial


def test_renumbering_moves_the_port_and_no_address(ready):
    pod, daemon = ready(2, allow_port_forwarding=True)
    before = pod.truth()
    daemon.gcctl("unit", "disable", 2)
    assert states(daemon) == ["ready", "disabled"]
    daemon.gcctl("unit", "enable", 2)
    daemon.gcctl("unit", "assign", 1, "--serial", pod.machines[2].serial)
    assert serial_through(pod, 7800) == pod.machines[2].serial
    assert daemon.wait_ready()["warnings"] == []
    assert pod.truth() == before
