"""The IPUs' readings, the report, the inventory and the notifiers."""

import csv
import json
import time

import pytest

from installed import boots_systemd, powered
from lab.waiting import until


@pytest.mark.slow
def test_the_ipus_are_read_and_a_users_use_is_reported_after_a_restart(ready):
    pod, daemon = ready(2, ssh=True)
    master = pod.machines[1].vipu
    master.polls_while_pending = 0
    master.agents = {f"ag{n}": m.gateway.address for n, m in pod.machines.items()}
    master.clusters["da-cluster"] = list(master.agents.values())
    daemon.ask("SetVipuUnits", units=[1, 2])
    assert "No IPU has been read" in daemon.gcctl("ipus").stdout

    pod.machines[2].vipu.ipu_errors[3] = "memory parity"
    daemon.rack_tool("tend")
    daemon.rack_tool("partition", "create", "mine", "--size", 2)
    ipus = json.loads(daemon.gcctl("ipus", "--json").stdout)["ipus"]
    assert [one["state"] for one in ipus] == ["ok"] * 7 + ["error"]
    assert [one["user"] for one in ipus[:3]] == ["root", "root", None]
    assert daemon.unit(2)["out_of_service"]["code"] == "ipu-error"
    print(daemon.gcctl("ipus").stdout)

    until(lambda: daemon.ask("GetReport")["users"])
    daemon.stop()
    daemon.start()
    report = json.loads(daemon.gcctl("report", "--since", "1h", "--json").stdout)
    assert [(one["unit"], one["outages"]) for one in report["units"]] == [(2, 1), (1, 0)]
    assert report["unobserved_seconds"] > report["observed_seconds"] > 0
    rows = list(csv.DictReader(daemon.gcctl("report", "--by", "user", "--csv").stdout.splitlines()))
    assert [row["user"] for row in rows] == ["root"]
    print(daemon.gcctl("report").stdout)
    assert (
        "ends before"
        in daemon.gcctl("report", "--until", "40d", "--since", "1d", check=False).stderr
    )

    rows = list(csv.DictReader(daemon.gcctl("export", "inventory").stdout.splitlines()))
    assert [row["bmc_mac"] for row in rows] == [m.bmc.mac for m in pod.machines.values()]


class TestUnderSystemd:
    pytestmark = [*boots_systemd, pytest.mark.slow]

    def test_a_fault_is_mailed_even_if_the_service_was_stopped_and_a_bad_notifier_is_told_of(self):
        with powered(2) as host:
            host.setup(host.passwords(), "--skip-vipu")
            folder, mailbox = "/etc/gc-ipu-network/notify.d", "/var/spool/mailbox"
            host.write("/usr/sbin/sendmail", f"#!/bin/sh\n(id -un; cat) >>{mailbox}\n")
            host.write("/root/hangs", "#!/bin/sh\nexec sleep 600\n")
            host.write("/root/fails", "#!/bin/sh\nexit 3\n")
            host.run("chmod 755 /usr/sbin/sendmail /root/hangs /root/fails")
            host.run(f"install -m 666 /dev/null {mailbox}")
            host.run(f"cp /usr/share/gc-ipu-network/notify/mail {folder}")
            assert "mail took the message" in host.out("gcctl notify --test")
            until(lambda: host.out("ls /var/lib/gc-ipu-notify; true").startswith("failures"))

            def mail():
                return host.out(f"cat {mailbox}").replace("=\n", "")

            host.run(f"cp /root/hangs /root/fails {folder}")
            began = time.monotonic()
            host.pod.machines[2].unplug()
            until(lambda: "unit 2" in mail().partition("gc-ipu-notify")[2])
            print(f"told after {time.monotonic() - began:.0f} s", mail())
            until(
                lambda: (
                    host.run("gcctl discover")
                    and "fails ended with status 3" in host.out("gcctl status")
                )
            )

            host.run("systemctl stop gc-ipu-network-notify.path gc-ipu-network-notify.service")
            assert host.show("Result", "gc-ipu-network-notify.service") == "success"
            host.pod.machines[2].plug_in()
            host.run("gcctl wait")
            host.run("systemctl start gc-ipu-network-notify.service")
            until(lambda: "Ended: " in mail())
            assert "gc-ipu-networkd does not answer" not in mail()
