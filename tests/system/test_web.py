"""The page, in real Chromium, through real Cockpit."""

import pytest
from selenium.webdriver import ActionChains, Keys

from browser import LOGIN_PASSWORD, Page, browsing
from installed import UNIT, booted, boots_systemd
from lab.cockpit import add_login, start_cockpit
from slurm import fit_cards
from web_tour import find_the_stopped_fan

pytestmark = boots_systemd

MARKUP = "<img src=x onerror=document.body.remove()>"


@pytest.mark.slow
def test_a_stopped_fan_is_found_and_its_machine_is_located_and_powered_off():
    with booted(4, "server") as host:
        host.install()
        find_the_stopped_fan(host, Page.check_looks)


@pytest.mark.slow
def test_the_page_follows_the_daemon_and_a_guest_may_only_look():
    with booted(2, "server") as host, browsing(host) as page:
        host.install()
        fit_cards(host, 1)
        add_login(host, "guest", LOGIN_PASSWORD)
        start_cockpit(host)
        page.log_in("guest")
        page.wait_for("This host is not set up yet")
        page.check_looks("not-set-up")
        host.pod.boot()
        host.setup(host.passwords())
        page.wait_for("2 of 2 machines ready")
        page.wait_for("0000:1a:00.0 C2 ok 8")
        page.wait_for("add you to the group gc-ipu")

        host.run(f"gcctl unit disable 2 --reason '{MARKUP}'")
        page.wait_for("1 disabled")
        page.control("Unit 2").send_keys(Keys.ENTER)
        page.wait_for(f"Disabled for {MARKUP}")
        ActionChains(page.driver).send_keys(Keys.TAB, Keys.ENTER).perform()
        focused = page.driver.switch_to.active_element
        assert (focused.text, focused.get_attribute("aria-disabled")) == ("Light locator", "true")
        assert not host.pod.machines[2].web.locator_is_lit
        page.wait_for("You may only look.")

        for fault, said, mend in (
            (f"systemctl stop {UNIT}", "The daemon is not running", f"systemctl start {UNIT}"),
            (
                f"systemctl kill -s STOP {UNIT}",
                "The daemon does not answer",
                f"systemctl kill -s CONT {UNIT}",
            ),
        ):
            host.run(fault)
            page.wait_for(said)
            assert "Unit" not in page.text()
            host.run(mend)
            page.wait_for("Disabled for")

        loaded = page.driver.execute_script("return performance.getEntriesByType('resource')")
        assert {entry["name"].split("/")[2] for entry in loaded} == {"localhost:9090"}
        assert [e["name"] for e in loaded if e["responseStatus"] not in (200, 304)] == []
