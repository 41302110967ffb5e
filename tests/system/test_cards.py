"""PCIe IPUs, in a made-up sysfs."""

import pytest

from installed import booted, needs_root
from lab.prometheus import get
from lab.sysfs import Sysfs
from lab.waiting import until
from slurm import fit_cards, start_slurm


def states(daemon):
    daemon.ask("Discover")
    return [card["state"] for card in daemon.status()["cards"]]


def test_without_a_pod_each_card_and_each_fault_shows_everywhere(cabled):
    pod, daemon = cabled()
    sysfs = Sysfs(pod.folder / "sys")
    addresses = [sysfs.fit_card(number) for number in range(6)]
    daemon.settings, daemon.wrapper = {}, sysfs.wrapper()
    daemon.configure(fabric="none", metrics_listen="127.0.0.1:9100")
    daemon.start()
    first = daemon.wait_ready()["cards"][0]
    assert list(first.values()) == [addresses[0], "C2", "ipu_driver", 8, "ok", "/dev/ipu0"]
    assert daemon.gcctl("check").stdout == "OK: 6 of 6 PCIe IPUs ready\n"
    assert pod.host.prefixes("eno1") == []

    sysfs.fit_card(1, lanes=4)
    until(lambda: "narrow-link" in states(daemon))
    assert daemon.gcctl("check", check=False).returncode == 1
    sysfs.fit_card(2, has_driver=False)
    sysfs.fit_card(3, has_node=False)
    sysfs.fit_card(4, lanes=63)
    sysfs.pull_card(5)
    daemon.restart()
    until(
        lambda: (
            states(daemon)
            == ["ok", "narrow-link", "no-driver", "no-device-node", "missing", "missing"]
        )
    )
    assert daemon.gcctl("check", check=False).returncode == 1
    doctor = daemon.gcctl("doctor", "--config", daemon.settings_file, check=False).stdout
    metrics = get(pod.host, "127.0.0.1:9100", "/metrics")[1]
    exports = [daemon.gcctl("export", kind).stdout for kind in ("slurm", "kubernetes", "ansible")]
    for text in (daemon.gcctl("status").stdout, doctor, metrics, *exports):
        assert [address for address in addresses[1:] if address not in text] == []
    assert f'gcipu_card_link_lanes{{card="{addresses[1]}"}} 4' in metrics

    daemon.gcctl("card", "forget", addresses[5])
    assert len(states(daemon)) == 5
    for words in (("partition", "list"), ("status",), ("power-off",)):
        assert "terminate" not in daemon.rack_tool(*words, check=False).stderr


@pytest.mark.slow
@pytest.mark.integration
@needs_root
def test_the_installer_says_what_it_found_and_slurm_takes_the_export():
    with booted(1, "server") as host:
        host.install()
        fit_cards(host, 2)
        host.run("""echo '{"fabric": "none", "rdma_mtu": 9000}' >/tmp/keys.json""")
        said = host.unattended("install --settings /tmp/keys.json", check=False)[2]
        assert "direct-attach-setup: rdma_mtu: a host without a pod" in said
        before = host.snapshot()
        _, result, said = host.unattended("install --kubernetes")
        assert ("This host has 2 PCIe IPUs" in said, result["status"]["fabric"]) == (True, "none")
        assert host.unattended("install")[1]["changes"] == []
        assert "graphcore-pcie-ipus=2" in host.out(
            "cat /etc/kubernetes/*/features.d/gc-ipu-network"
        )
        assert "0 failed" in host.out("gcctl doctor")
        host.run("rm /dev/ipu1")
        assert "should have /dev/ipu1" in host.run("gcctl doctor", check=False).stdout
        host.unattended("uninstall")
        assert host.snapshot() == before

        host.run("mknod /dev/ipu1 c 240 1")
        host.unattended("install")
        start_slurm(host)
        assert host.out("srun --gres=ipu:2 echo ran", "alice") == "ran"
        assert host.run("srun --gres=ipu:3 true", "alice", check=False).returncode == 1
