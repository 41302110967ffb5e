import signal

import pytest

from lab.pod import HOST_ON_LAN, MANAGEMENT, UPLINK, as_truth
from lab.product import watch_addresses
from lab.waiting import until


def link_states(daemon):
    return {link["name"]: link["state"] for link in daemon.status()["links"]}


def test_the_daemon_runs_with_no_carrier_and_no_machines(cabled):
    pod, daemon = cabled()
    pod.set_management_cable(1, False)
    daemon.start()
    until(lambda: pod.host.prefixes(MANAGEMENT) == ["10.44.44.1/25"])
    assert set(link_states(daemon).values()) == {"no-carrier"}


def test_the_admins_own_uplink_is_refused(cabled):
    pod, daemon = cabled(mgmt=UPLINK)
    daemon.start()
    assert link_states(daemon)[UPLINK] == "refused"
    assert "default route" in daemon.warnings()["link-refused"]["message"]
    assert pod.host.prefixes(UPLINK) == [f"{HOST_ON_LAN}/24"]


@pytest.mark.parametrize(
    ("uses", "reason"),
    [
        (["address add 172.16.0.5/24 dev eno1"], "172.16.0.5/24"),
        (["link add br0 type bridge", "link set eno1 master br0"], "br0"),
        (["link add top link eno1 type macvlan"], "top"),
    ],
)
def test_a_link_in_other_use_is_left_alone_until_the_fix_is_run(cabled, uses, reason):
    pod, daemon = cabled()
    pod.host.ip(*uses)
    daemon.start()
    warning = daemon.warnings()["link-refused"]
    assert reason in warning["message"]
    assert "UP" not in pod.host.link(MANAGEMENT)["flags"]
    pod.host.run(*warning["fix"].split("`")[-2].split())
    until(lambda: link_states(daemon)[MANAGEMENT] == "up")


def test_a_route_in_any_table_is_an_overlap_but_a_vpns_default_is_not(cabled):
    pod, daemon = cabled()
    pod.host.ip("route add 0.0.0.0/1 dev eno2", "route add 10.44.0.0/16 dev eno2 table 52")
    daemon.start()
    assert "table 52" in daemon.warnings()["route-overlap"]["message"]
    assert pod.host.prefixes(MANAGEMENT) == []
    pod.host.ip("route del 10.44.0.0/16 table 52")
    until(lambda: pod.host.prefixes(MANAGEMENT))

    daemon.configure(subnet="192.0.2.0/24")
    assert "overlaps" in daemon.gcctl("reload", "--allow-disruption", check=False).stderr
    assert pod.host.prefixes(MANAGEMENT) == ["10.44.44.1/25"]


def test_a_removed_address_is_restored_with_a_warning(ready):
    pod, daemon = ready()
    for _ in range(3):
        pod.host.ip(f"address del 10.44.44.1/25 dev {MANAGEMENT}")
        until(lambda: pod.host.prefixes(MANAGEMENT) == ["10.44.44.1/25"])
    assert "unmanaged" in daemon.wait_for_warning("address-removed")["fix"]


def test_a_change_among_lost_netlink_events_is_seen(ready):
    pod, daemon = ready()
    daemon.process.popen.send_signal(signal.SIGSTOP)
    pod.host.ip(*(f"route add 172.20.{n // 250}.{n % 250} dev {UPLINK}" for n in range(5000)))
    pod.host.ip(f"address flush dev {MANAGEMENT}")
    drops = [
        line.split()[8] for line in pod.host.run("cat", "/proc/net/netlink").stdout.splitlines()
    ]
    daemon.process.popen.send_signal(signal.SIGCONT)
    assert set(drops[1:]) != {"0"}
    until(lambda: pod.host.prefixes(MANAGEMENT))


def test_renamed_links_are_followed_and_keep_their_units(ready):
    pod, daemon = ready(2)
    daemon.stop()
    names = {MANAGEMENT: "mgmt0", pod.rdma_links[0]: "zz1", pod.rdma_links[1]: "aa2"}
    for old, new in names.items():
        pod.host.ip(
            f"link set {old} down", f"address flush dev {old}", f"link set {old} name {new}"
        )
    pod.cables = {1: "zz1", 2: "aa2"}
    daemon.start()
    assert as_truth(daemon.wait_ready()) == pod.truth()
    assert "link-renamed" in daemon.warnings()

    daemon.configure(mgmt="mgmt0", rnic=["aa2", "zz1"])
    daemon.gcctl("reload")
    assert as_truth(daemon.wait_ready()) == pod.truth()
    until(lambda: daemon.warnings() == {})


def test_a_bad_reload_keeps_the_last_good_settings(ready):
    pod, daemon = ready()
    daemon.configure(subnet="10.44.44.0/42")
    refused = daemon.gcctl("reload", check=False)
    assert refused.returncode == 1
    assert "settings.json:6:3: subnet" in refused.stderr
    assert "settings-refused" in daemon.warnings()
    pod.machines[1].unplug()
    pod.machines[1].plug_in()
    until(lambda: pod.machines[1].bmc.address)

    daemon.configure(subnet=None)
    daemon.process.popen.send_signal(signal.SIGHUP)
    until(lambda: daemon.warnings() == {})


def test_no_restart_reload_or_lost_carrier_touches_an_address(ready):
    pod, daemon = ready(2)
    events = watch_addresses(pod)
    daemon.restart()
    daemon.restart(signal.SIGKILL)
    daemon.gcctl("reload")
    daemon.wait_ready()
    pod.set_rdma_cable(1, False)
    assert "unit 1" in daemon.wait_for_warning("no-carrier")["message"]
    pod.set_rdma_cable(1, True)
    daemon.wait_ready()
    daemon.configure(rdma_mtu=9000)
    assert daemon.gcctl("reload", check=False).returncode == 1
    daemon.stop()
    assert events() == []
    assert pod.host.link(pod.rdma_links[0])["mtu"] == 1500
    until(lambda: pod.host.link(pod.rdma_links[0])["operstate"] == "UP")


def test_the_uplink_is_not_taken_even_when_its_address_is_given_as_a_slice(cabled):
    pod, daemon = cabled(mgmt=UPLINK, slices={UPLINK: [f"{HOST_ON_LAN}/24"]})
    daemon.start()
    assert link_states(daemon)[UPLINK] == "refused"
    daemon.configure(mgmt=MANAGEMENT, slices=None)
    daemon.gcctl("reload")
    until(lambda: link_states(daemon)[MANAGEMENT] == "up")
    assert pod.host.prefixes(UPLINK) == [f"{HOST_ON_LAN}/24"]


def test_a_second_slice_cannot_take_the_sites_traffic(ready):
    pod, daemon = ready()
    daemon.configure(slices={MANAGEMENT: ["10.44.44.1/25", "192.0.2.65/26"]})
    assert "overlaps" in daemon.gcctl("reload", check=False).stderr
    daemon.restart()
    assert pod.host.prefixes(MANAGEMENT) == ["10.44.44.1/25"]


def test_units_keep_their_numbers_when_a_lower_one_leaves(ready):
    pod, daemon = ready(3)
    daemon.configure(rnic=pod.rdma_links[1:], master_unit=4)
    assert "from 1 to 3" in daemon.gcctl("reload", "--allow-disruption", check=False).stderr
    daemon.configure(master_unit=3)
    assert daemon.gcctl("reload", "--allow-disruption=no", check=False).returncode == 2
    daemon.gcctl("reload", "--allow-disruption")
    assert [(u["unit"], u["master"]) for u in daemon.wait_ready()["units"]] == [
        (2, False),
        (3, True),
    ]
    until(lambda: pod.host.prefixes(pod.rdma_links[0]) == [])


def test_a_second_uplink_is_seen_though_its_route_has_the_same_metric(cabled):
    pod, daemon = cabled()
    pod.host.ip("link set eno1 up", "route append default dev eno1")
    daemon.start()
    assert "default route" in daemon.warnings()["link-refused"]["message"]
