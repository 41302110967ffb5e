"""Links are taken from old network managers as safely as from new ones."""

import pytest

from installed import NETWORKD, NETWORKD_UPLINK, NM, connection_over_uplink, needs_root
from lab.product import watch_addresses
from lab.waiting import until
from stand_ins import pose_as_systemd

pytestmark = needs_root

IFCFG = "/etc/sysconfig/network-scripts/ifcfg-"


@pytest.fixture
def host(debian):
    host = debian(2)
    host.install_portable()
    host.pod.boot()
    return host


def refusal(host):
    status, result, said = host.setup(check=False)
    assert (status, result["changed"]) == (1, False)
    return said


@pytest.mark.parametrize("manager", [NM, NETWORKD])
def test_a_manager_lets_go_of_the_pod_and_keeps_the_uplink(host, manager):
    host.start_manager(manager)
    # A later file that replaces NetworkManager's list of unmanaged devices.
    host.write("/etc/NetworkManager/conf.d/99-site.conf", "[keyfile]\nunmanaged-devices=mac:0\n")
    uplink_is_alive, before = connection_over_uplink(host.pod), host.snapshot()
    host.setup(host.passwords())
    events = watch_addresses(host.pod)
    host.run(f"systemctl restart {manager}")
    until(lambda: host.managed_by(manager) == {"eno2"})
    assert (host.setup()[1]["changes"], events()) == ([], [])
    host.unattended("uninstall", "--allow-disruption")
    assert uplink_is_alive()
    assert host.snapshot()["files"] == before["files"]


def test_an_old_networkd_is_restarted_only_with_consent(host):
    host.start_manager(NETWORKD)
    pose_as_systemd(host, 237)
    pid, before = host.show("MainPID", NETWORKD), host.snapshot()
    assert "--restart-networkd" in refusal(host)
    assert (host.show("MainPID", NETWORKD), host.snapshot()) == (pid, before)

    host.setup("--restart-networkd", host.passwords())
    assert host.managed_by(NETWORKD) == {"eno2"}
    pid = host.show("MainPID", NETWORKD)
    assert host.setup()[1]["changes"] == []

    # After an upgrade of the host, one file takes the place of the three.
    host.run("for p in systemctl networkctl; do cp $(command -v $p){.real,}; done")
    host.setup()
    assert host.out("cd /etc/systemd/network; echo 00-*") == "00-gc-ipu-network.network"
    host.unattended("uninstall", "--allow-disruption")
    assert (host.show("MainPID", NETWORKD), host.snapshot()["files"] - before["files"]) == (
        pid,
        set(),
    )


def test_an_old_networkd_that_holds_only_the_uplink_is_left_running(host):
    host.write("/etc/systemd/network/10-uplink.network", NETWORKD_UPLINK)
    host.run(f"systemctl start {NETWORKD}")
    until(lambda: host.managed_by(NETWORKD) == {"eno2"})
    pose_as_systemd(host, 237)
    pid = host.show("MainPID", NETWORKD)
    host.setup(host.passwords())
    assert host.show("MainPID", NETWORKD) == pid


def test_a_link_that_has_another_use_is_refused_with_its_cable_out(host):
    link = host.pod.rdma_links[1]
    host.pod.set_rdma_cable(2, False)

    host.write("/etc/network/interfaces", "source site/*.cfg\n")
    for name in ("site/storage.cfg", "interfaces.d/unread"):
        host.write(f"/etc/network/{name}", f"iface {link} inet static\n address 172.16.9.1/24\n")
    assert "it is configured in /etc/network/site/storage.cfg" in refusal(host)
    host.run("rm /etc/network/site/*")

    host.write("/etc/systemd/network/10-store.network", f"[Match]\nName={link}\n")
    site = "/etc/systemd/network/10-store.network.d/site.conf"
    host.write(site, "[Network]\nAddress = 172.16.9.1/24\n")
    host.start_manager(NETWORKD)
    assert f"it is given Address = 172.16.9.1/24 by {site}" in refusal(host)
    host.run(f"rm {site}; systemctl restart {NETWORKD}")

    profile = f"[connection]\nid=store\ntype=ethernet\ninterface-name={link}\n"
    host.write_nm_profile("store", profile + "[ipv4]\nmethod=manual\naddress1=172.16.9.1/24\n")
    host.start_manager(NM)
    assert 'it has NetworkManager\'s connection "store"' in refusal(host)
    host.run("nmcli connection delete store")
    assert host.setup("--dry-run")[1]["changed"]


def test_an_ifcfg_file_that_gives_a_link_another_use_keeps_it(host):
    link = host.pod.rdma_links[1]
    mac = host.pod.host.link(link)["address"].upper()
    for name, text, reason in [
        (link, "IPADDR=172.16.9.1\r\nPREFIX=24\r\n", "IPADDR=172.16.9.1 by"),
        ("storage", f"DEVICE='{link}' # ours\n  export IPADDR2=\"172.16.9.2\"", "IPADDR2=172"),
        ("port", f'HWADDR="{mac}"\nMASTER=bond0\nSLAVE=yes\nONBOOT=no\n', "MASTER=bond0"),
        (f"{link}.7", "VLAN=yes\n", "has a VLAN or an alias"),
        ("vlan7", f"DEVICE=vlan7\nPHYSDEV={link}\n", "has a VLAN or an alias"),
    ]:
        host.write(IFCFG + name, text)
        assert reason in refusal(host)
        host.run(f"mv {IFCFG}{name}{{,.rpmsave}}")
    host.write(IFCFG + link, '#IPADDR=172.16.9.1\nIPADDR=""\nBOOTPROTO=dhcp\n')
    assert host.setup("--dry-run")[1]["changed"]


def test_ifcfg_files_that_only_try_dhcp_are_put_out_of_use_and_back(host):
    named, plain = host.pod.rdma_links
    mac = host.pod.host.link(named)["address"]
    uplink = "DEVICE=eno2\nONBOOT=yes\nIPADDR=192.0.2.10\n"
    host.write(IFCFG + "eno2", uplink)
    host.write(IFCFG + plain, f"DEVICE={plain}\nBOOTPROTO=dhcp\nONBOOT=yes\n")
    host.write(IFCFG + named, f"DEVICE={named}\nHWADDR={mac}\nBOOTPROTO=dhcp\nONBOOT=yes")
    before = host.snapshot()
    host.setup(host.passwords())
    assert host.out(f". {IFCFG}{named}; echo $DEVICE $ONBOOT $NM_CONTROLLED") == f"{named} no no"
    assert host.out(f"ls {IFCFG}{plain}*") == f"{IFCFG}{plain}.gc-ipu-network.orig"
    assert host.out(f"cat {IFCFG}eno2") == uplink.strip()
    assert host.setup()[1]["changes"] == []
    assert "pass network-manager" in host.run("gcctl doctor", check=False).stdout
    host.unattended("uninstall", "--allow-disruption")
    assert host.snapshot() == before
