"""The page, in real Chromium, through real Cockpit."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from browser import LOGIN_PASSWORD, browsing
from installed import UNIT, booted, boots_systemd
from lab.cockpit import add_login, start_cockpit
from lab.product import LOGINS
from lab.racks import SwitchedPod
from lab.waiting import until
from slurm import fit_cards
from web_tour import find_the_stopped_fan

pytestmark = boots_systemd

MARKUP = "<img src=x onerror=document.body.remove()>"


def check_looks(page, name):
    for width, theme in ((1400, "light"), (360, "dark")):
        page.resize(width)
        page.set_theme(theme)
        page.keep_picture(f"{name}-{width}")
        assert (page.accessibility_faults(), page.overflows()) == ([], False)
    page.resize(1400)
    page.set_theme("light")


@pytest.mark.slow
def test_a_stopped_fan_is_found_and_its_machine_is_located_and_powered_off():
    with booted(4, "server") as host:
        host.install()
        find_the_stopped_fan(host, check_looks)


@pytest.mark.slow
def test_the_page_follows_the_daemon_and_a_guest_may_only_look():
    with booted(2, "server") as host, browsing(host) as page:
        host.install()
        fit_cards(host, 1)
        add_login(host, "guest", LOGIN_PASSWORD)
        start_cockpit(host)
        page.log_in("guest")
        page.wait_for("This host is not set up yet")
        check_looks(page, "not-set-up")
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


@pytest.mark.slow
def test_root_assigns_trusts_disables_replaces_and_forwards():
    with booted(2, "server", kind=SwitchedPod) as host, browsing(host) as page:
        pod, machine = host.pod, host.pod.machines[2]
        host.install()
        host.configure(count=40, units=pod.labels()[:1], ext_net_if="eno2")
        host.run(f"systemctl start {UNIT}; echo 'admin ALL=NOPASSWD: ALL' > /etc/sudoers.d/admin")
        pod.boot()
        add_login(host, "admin", LOGIN_PASSWORD)
        start_cockpit(host)
        page.log_in("admin")
        page.wait_for("You may look")
        page.driver.switch_to.default_content()
        page.click("Limited access")
        page.wait_for("You now have administrative access")
        page.confirm("Close")
        page.enter_frame()
        until(lambda: "You may look" not in page.text())
        page.wait_for(machine.bmc.mac)
        check_looks(page, "racks")

        page.click("Assign to a slot", f"//tr[contains(., '{machine.bmc.mac}')]")
        Select(page.find("//*[@id='slot']")).select_by_visible_text("Rack 2, slot 5 (unit 21)")
        assert page.accessibility_faults() == []
        page.confirm("Assign to a slot")
        page.click("Network")
        page.click("Forward the ports")
        page.confirm("Forward the ports")
        page.wait_for(machine.gateway.mac)
        check_looks(page, "network")
        page.click("Unit 21")
        page.wait_for(machine.serial)
        assert page.control("https://192.0.2.10:7820")

        machine.web.renew_certificate()
        host.run("gcctl discover")
        page.click("Trust", "//*[@aria-label='What is wrong']")
        page.confirm("Trust")
        until(lambda: "certificate-changed" not in host.out("gcctl status --all"))

        machine.unplug()
        page.click("Disable")
        page.find("//*[@id='reason']").send_keys("RMA 4471", Keys.ENTER)
        page.wait_for("Disabled for RMA 4471")
        page.click("Replace")
        page.confirm("Replace")
        page.wait_for("Serial not known")
        assert LOGINS["bmc"]["password"] not in page.text()
