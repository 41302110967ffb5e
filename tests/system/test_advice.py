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


def test_a_dead_machine_has_no_power_or_login_and_its_dark_link_is_not_cleared(ready):
    pod, daemon = ready()

    def told():
        """A slow boot has warnings of its own, which come and go before this."""
        return daemon.log().partition("the pod is degraded")[2]

    pod.set_rdma_cable(1, False)
    until(lambda: "RDMA link, has no carrier" in told())
    pod.machines[1].unplug()
    # The warning is logged once, and names only the parts that were missed by then.
    until(lambda: "no answer from unit 1's" in told())
    until(lambda: re.search(r"unit 1's BMC at \S+ is down", told()))
    assert "cleared" not in told()
    details = daemon.details(1)
    assert (details["power"], details["login"]) == (None, None)
    assert re.search(f"BMC down since +{TIME}", daemon.gcctl("unit", "show", 1).stdout)
    pod.machines[1].plug_in()
    assert daemon.wait_ready()["units"][0]["bmc"]["down_since"] is None
    until(lambda: re.search("cleared: .* has no carrier", told()))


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
