"""What status, the journal and the tools say is true, and following it does no harm."""

import re

import pytest

from lab.pod import as_truth
from lab.product import watch_addresses
from lab.waiting import until

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"


def test_a_mistyped_link_is_named_and_no_consent_applies_it(ready):
    pod, daemon = ready()
    events = watch_addresses(pod)
    daemon.configure(mgmt="en01")
    for flags in ([], ["--allow-disruption"]):
        said = daemon.gcctl("reload", *flags, check=False).stderr
        assert ("no link named en01" in said, "meant eno1" in said) == (True, True)
        assert "allow-disruption" not in said
    daemon.restart()
    assert [warning["code"] for warning in daemon.wait_ready()["warnings"]] == ["settings-refused"]
    daemon.configure(mgmt="eno1")
    daemon.gcctl("reload")
    assert events() == []


def test_the_way_back_from_the_wrong_link_needs_no_consent(ready):
    pod, daemon = ready()
    pod.host.ip("link add eno3 type veth peer name unplugged")
    daemon.configure(mgmt="eno3")
    daemon.gcctl("reload", "--allow-disruption")
    daemon.configure(mgmt="eno1")
    daemon.gcctl("reload")
    assert as_truth(daemon.wait_ready()) == pod.truth()


def test_a_pulled_chain_cable_is_one_warning_that_names_it(ready):
    pod, daemon = ready(4)
    pod.set_management_cable(3, False)
    parts = [(number, part) for number in (1, 2, 3) for part in ("bmc", "gateway")]
    until(lambda: all(daemon.unit(n)[part]["state"] == "down" for n, part in parts))
    [warning] = daemon.status()["warnings"]
    assert warning["fix"] == "check the management cable from unit 4 into unit 3"
    assert re.search(f"unit 3 or below since {TIME}", warning["message"])


def test_a_dead_machine_has_no_power_or_login_and_its_dark_link_is_not_cleared(ready):
    pod, daemon = ready()
    pod.set_rdma_cable(1, False)
    until(lambda: "RDMA link, has no carrier" in daemon.log())
    pod.machines[1].unplug()
    until(lambda: "no answer from unit 1's BMC" in daemon.log())
    assert "cleared" not in daemon.log()
    details = daemon.json("unit", "show", 1)
    assert (details["power"], details["login"]) == (None, None)
    assert re.search(f"BMC down since +{TIME}", daemon.gcctl("unit", "show", 1).stdout)
    pod.machines[1].plug_in()
    assert daemon.wait_ready()["units"][0]["bmc"]["down_since"] is None
    until(lambda: re.search("cleared: .* has no carrier", daemon.log()))


def test_a_pin_that_matches_nothing_is_shown(ready):
    _, daemon = ready(2)
    daemon.gcctl("unit", "assign", 2, "--serial", "8204721-99999")
    warning = until(lambda: daemon.warnings().get("pin-unmatched"), 10)
    assert "8204721-99999" in warning["message"]
    daemon.gcctl(*warning["fix"].split("`")[1].split()[1:])
    assert daemon.wait_ready()["warnings"] == []


def test_unassign_heals_a_swap_that_was_accepted_and_then_undone(ready):
    pod, daemon = ready(3)

    def swap():
        pod.swap_rdma_cables(1, 3)
        until(lambda: [w["code"] for w in daemon.status()["warnings"]] == ["cables-swapped"] * 2)

    swap()
    for warning in daemon.status()["warnings"]:
        daemon.gcctl(*warning["fix"].split("`")[1].split()[1:])
    daemon.wait_ready()
    swap()
    for unit in (1, 3):
        daemon.gcctl("unit", "unassign", unit)
    assert as_truth(daemon.json("wait", "--timeout", 30)) == pod.truth()


def test_a_wrong_gateway_password_fails_the_status(ready):
    _, daemon = ready(ssh=True)
    daemon.set_credentials({"gateway": {"password": "wrong"}})
    done = daemon.rack_tool("status", check=False)
    assert (done.returncode, "refused the password" in done.stderr) == (1, True)


@pytest.mark.parametrize(("words", "look"), [("power status", "status"), ("lease list", "leases")])
def test_a_wish_to_look_is_not_answered_with_a_change(cabled, words, look):
    said = cabled()[1].gcctl(*words.split(), check=False).stderr
    assert ("nearest" in said, f"`gcctl {look}`" in said) == (False, True)


def test_help_and_json_work_as_people_type_them(ready):
    _, daemon = ready(ssh=True)
    assert (
        daemon.rack_tool("status", "--json").stdout
        == daemon.rack_tool("status", "--show-json").stdout
    )
    assert "--hard" in daemon.rack_tool("help", "power-off").stdout
    assert "--hard" in daemon.gcctl("help", "power", "off").stdout
    assert "upgrade" in daemon.rack_tool("help").stdout
