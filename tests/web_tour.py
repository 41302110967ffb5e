"""What an admin does in the browser when a fan has stopped. It is run on each Cockpit."""

from selenium.webdriver import ActionChains, Keys

from browser import LOGIN_PASSWORD, browsing
from lab.cockpit import add_login, start_cockpit
from lab.product import LOGINS
from lab.waiting import until


def find_the_stopped_fan(host, look=lambda page, name: None):
    pod, machine = host.pod, host.pod.machines[3]
    machine.web.health.set_fan(False)
    pod.fit_ssh()
    pod.boot()
    host.setup(host.passwords(LOGINS))
    add_login(host, "keeper", LOGIN_PASSWORD, "gc-ipu")
    start_cockpit(host)
    with browsing(host) as page:
        page.log_in("keeper")
        page.wait_for("has stopped", timeout=120)
        assert page.text().index("What is wrong") < page.text().index("Rack")
        page.wait_for("Jobs can run on all 16 IPUs")
        look(page, "overview")
        page.click("Light locator")
        until(lambda: machine.web.locator_is_lit)
        page.wait_for("Put out locator")
        page.click("fan stopped", "//*[@aria-label='Rack']")
        page.wait_for(machine.serial)
        page.wait_for("0 RPM critical")
        page.wait_for("Critical at 1000 RPM")
        look(page, "machine")

        page.click("Power off")
        page.wait_for("It breaks the partition p, of 16 IPUs")
        page.wait_for("This list is up to date")
        look(page, "dialog")
        ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
        until(lambda: "It breaks" not in page.text())
        assert machine.web.power_requests == []
        page.click("Power off")
        page.wait_for("This list is up to date")
        page.confirm("Power off")
        until(lambda: not machine.is_on)
        page.wait_for("Unit 3 is off")
        page.wait_for("Unit 3 is powered off")
        page.wait_for("No job can start on the pod: the partition p needs unit 3")
        page.find("//*[@aria-label='Text to find']").send_keys("KEEPER")
        page.wait_for("Unit 3 is told to power off (asked by keeper)")

        page.click("Power on", "//*[@aria-label='What is wrong']")
        until(lambda: machine.is_on)
        page.click("Pod")
        page.click("History")
        # It is older than the first page of events.
        page.wait_for("Every unit")
        page.find("//*[@aria-label='Text to find']").send_keys("partition")
        page.wait_for("has made the partition p")
        look(page, "history")
