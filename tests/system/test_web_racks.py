"""The page of a switched pod that was imported. The tests share one pod, and leave it healthy."""

import csv
import json
from contextlib import contextmanager

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from browser import LOGIN_PASSWORD, browsing
from installed import UNIT, booted, boots_systemd
from lab import shell
from lab.cockpit import add_login, start_cockpit
from lab.controller import HostController, controller_actions
from lab.pod import HOST_ON_LAN, MANAGEMENT
from lab.product import LOGINS
from lab.racks import RDMA, SwitchedPod
from lab.waiting import until

pytestmark = [*boots_systemd, pytest.mark.slow, pytest.mark.xdist_group("web-racks")]

DIALOG = "//*[@role='dialog']"
REPAIR = "//*[@aria-label='Repair']"
PROBLEMS = "//*[@aria-label='What is wrong']"
LONG_NAME = "a" * 63
# A new connection ends the old one, and with it any call that a user has just made.
WATCH_RECONNECTIONS = """const connect = cockpit.dbus;
cockpit.dbus = (...options) => {
  window.hasCutLiveConnection ||= !document.body.innerText.includes("go on when it is back");
  return connect(...options);
};"""


@pytest.fixture(scope="module")
def site():
    with booted(4, "server", kind=SwitchedPod, clients=("dhclient",)) as host:
        host.install()
        host.write("/root/labels.csv", host.pod.labels_csv())
        HostController(host)
        host.pod.fit_ssh()
        host.pod.boot()
        host.unattended("import", f"/root/labels.csv --mgmt {MANAGEMENT} --rnic {RDMA}")
        host.unattended("install", "--no-partition", host.passwords(LOGINS))
        host.run("echo 'admin ALL=NOPASSWD: ALL' > /etc/sudoers.d/admin")
        add_login(host, "admin", LOGIN_PASSWORD)
        start_cockpit(host)
        with browsing(host) as page:
            page.log_in("admin")
            page.wait_for("You may look")
            page.driver.switch_to.default_content()
            page.click("Limited access")
            page.wait_for("You now have administrative access")
            page.confirm("Close")
            page.enter_frame()
            until(lambda: "You may look" not in page.text())
            yield host, page


@pytest.fixture
def host(site):
    return site[0]


@pytest.fixture
def page(site, request):
    page = site[1]
    page.resize(1400)
    page.driver.execute_script("location.hash = '#/'")
    page.wait_for("Rack")
    yield page
    page.keep_picture(request.node.name[:40])
    print(page.text())


def lab(host, line):
    assert shell.perform(host.pod, line.split(), controller_actions(host), "unknown") == ""


@contextmanager
def partition(host, name, size):
    host.run(f"rack_tool partition create {name} --size {size}")
    [made] = json.loads(host.out("gcctl status --json"))["partitions"]
    yield made["units"][0]
    host.run(f"rack_tool partition remove {name} --yes", check=False)


def test_the_rack_shows_each_ipu_and_power_off_can_wait_for_its_job(host, page):
    with partition(host, LONG_NAME, 1) as unit:
        cluster = json.loads(host.out("gcctl status --json"))["partitions"][0]["cluster"]
        host.run(
            f"vipu-admin create partition by-hand --cluster {cluster} --size=8 --reconfigurable"
        )
        until(lambda: "active" in host.out("rack_tool partition list | grep by-hand"))
        page.wait_for("7 free, and the largest partition that fits has 4")
        until(lambda: len(page.driver.find_elements("css selector", ".slot .ipu.in-use")) == 9)
        page.check_looks("shared")
        host.run("rack_tool partition remove by-hand --yes")

        page.click(f"Unit {unit}")
        page.wait_for(f"in use by root, in the partition {LONG_NAME}")
        page.click("Power cycle")
        page.wait_for(f"It breaks the partition {LONG_NAME}")
        page.find("//*[@id='wait-for-jobs']").send_keys(Keys.SPACE)
        page.confirm("Wait, then power cycle")
        page.wait_for(f"waiting for these to end: the partition {LONG_NAME}")
        page.wait_for("admin holds it, to power cycle")
        page.click("Stop waiting")
        until(lambda: "holds it" not in page.text_of("//main/section[2]/div/section[1]"))
        assert host.pod.machines[unit].web.power_requests == []


def test_a_dialog_keeps_its_text_through_a_restart_and_closes_on_back(host, page):
    page.click("Unit 2")
    page.click("Disable")
    page.find("//*[@id='reason']").send_keys("RMA 4471")
    host.run(f"systemctl stop {UNIT}")
    page.wait_for("You can go on when it is back")
    page.driver.execute_script(WATCH_RECONNECTIONS)
    host.run(f"systemctl start {UNIT}")
    page.confirm("Disable")
    page.wait_for("RMA 4471. Choose Enable")
    # Timers fire in order, so any retry that was still due has run by then.
    page.driver.execute_async_script("setTimeout(arguments[0], 1000)")
    assert not page.driver.execute_script("return window.hasCutLiveConnection")
    page.wait_for("Unit 2 is disabled: RMA 4471 (asked by admin)")
    page.click("Enable")
    page.click("Repair")
    page.find(DIALOG)
    page.driver.execute_script("location.hash = '#/'")
    until(lambda: "Repair unit 2?" not in page.text())


def test_history_has_pages_on_a_phone(page):
    page.resize(390)
    page.click("History")
    page.wait_for("1 to 25 of")
    page.click("Next")
    page.wait_for("26 to ")
    page.click("Previous")
    page.find("//*[@aria-label='Text to find']").send_keys("unit 2")
    until(lambda: "Unit 3" not in page.text_of("//*[@aria-label='Events']"))
    assert "Z" not in page.text_of("//*[@aria-label='Events']") and not page.overflows()


def test_a_bmc_is_reached_through_its_link_and_a_taken_port_says_why(host, page):
    with host.pod.host.socket() as rival:
        rival.bind(("", 7801))
        rival.listen()
        page.click("Network")
        page.click("Forward the ports")
        page.confirm("Forward the ports")
        page.wait_for("not every port is open")
        page.wait_for("not listening: ")
        page.check_looks("network")
    page.click("Unit 3")
    cockpit = page.driver.current_window_handle
    page.control(f"https://{HOST_ON_LAN}:7802").send_keys(Keys.ENTER)
    page.driver.switch_to.window(until(lambda: set(page.driver.window_handles) - {cockpit}).pop())
    host.pod.machines[3].web.root_extras = {"Name": "The third machine"}
    page.wait_for("Unauthorized")
    page.driver.get(f"{page.driver.current_url}redfish/v1")
    page.wait_for("The third machine")
    page.driver.close()
    page.driver.switch_to.window(cockpit)
    page.enter_frame()
    host.run("gcctl forward disable")


def test_a_dead_controller_stops_every_job_and_a_dead_ipuof_one_machine(host, page):
    def look_again():
        host.run("gcctl discover")
        return page.text()

    host.pod.machines[1].web.health.set_fan(False)
    lab(host, "break controller")
    until(lambda: "No job can start" in look_again())
    page.wait_for("Fan stopped")
    assert page.text().index("Controller down") < page.text().index("Fan stopped")
    page.click("List again")
    until(lambda: "direct-attach-setup install" in page.text_of("//*[@aria-label='Partitions']"))
    page.check_looks("no-controller")
    host.pod.machines[1].web.health.set_fan(True)
    page.click("Start the controller")
    page.confirm("Start the controller")
    page.wait_for("Jobs can run on")
    assert "Fix" not in page.text_of("//*[@aria-label='Partitions']")

    lab(host, "break ipuof 4")
    until(lambda: "Jobs can run on 12 of 16 IPUs" in look_again())
    page.wait_for("IPUoF down")
    until(lambda: len(page.driver.find_elements("css selector", ".slot.bad .ipu.out")) == 4)
    page.click("Power cycle", PROBLEMS)
    page.confirm("Power cycle")
    page.wait_for("Unit 4 is on again")
    page.click("Unit 4")
    page.wait_for("IPUoF does not answer on unit 4's RNIC")
    assert "Last failed" in page.text()


def test_a_machine_is_swapped_and_a_slip_is_undone(host, page):
    pod = host.pod
    pod.machines[3].unplug()
    newcomer = pod.replace(3)
    page.wait_for("No answer from unit 3")
    newcomer.plug_in()
    page.wait_for(f"a new BMC, {newcomer.bmc.mac}, has come")
    page.click("Repair", PROBLEMS)
    page.confirm("Repair")
    page.wait_for("Find the BMC's MAC")
    page.click("Trust and light locator", REPAIR)
    page.check_looks("trust")
    page.confirm("Trust and light locator")
    page.wait_for("Its locator is lit")
    assert newcomer.web.locator_is_lit
    page.check_looks("repair")

    for is_a_slip in (True, False):
        page.click("Use this machine")
        page.confirm("Use this machine")
        page.wait_for(f"The new machine is {newcomer.serial}")
        until(lambda: newcomer.addresses() == ("10.1.2.3", "10.1.5.3"))
        if is_a_slip:
            page.click("It is the wrong machine")
            page.confirm("It is the wrong machine")
            page.wait_for("Find the BMC's MAC")
            page.reload()
    page.click("Put out locator", REPAIR)
    until(lambda: not newcomer.web.locator_is_lit)
    page.click("Finish the repair")
    page.confirm("Finish the repair")
    page.reload()
    until(lambda: f"{newcomer.serial}" in page.text() and "Finish the repair" not in page.text())
    until(lambda: "repair" not in host.out("gcctl status"))
    assert host.out("gcctl unit show 3 --json").count('"out_of_service": null') == 1


def test_usage_plots_the_report_and_saves_it(host, page):
    page.click("Usage")
    Select(page.find("//*[@aria-label='Period']")).select_by_visible_text("Last 24 hours")
    page.wait_for(host.pod.machines[1].serial)
    assert "%" in page.find("//figure[1]//*[@role='img']").get_attribute("aria-label")
    page.check_looks("usage")
    page.click("Save as CSV", "//*[@aria-label='Machines, worst first']")
    saved = host.pod.folder / "saved/ipu-pod-by-unit.csv"
    until(saved.exists)
    rows = list(csv.reader(saved.read_text().splitlines()))
    assert host.pod.machines[1].serial in {cell for row in rows for cell in row}
