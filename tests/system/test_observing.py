"""Metrics, alert rules and the log."""

import json
import re
import subprocess

from lab import prometheus
from lab.pod import HOST_ON_LAN
from lab.prometheus import PROMTOOL, ROOT
from lab.scripted_dhcp import REQUEST, ScriptedClient
from lab.waiting import until

LISTEN = f"{HOST_ON_LAN}:9744"


def get(pod, path, server=LISTEN):
    """From the outside LAN. Returns the status and the body."""
    return prometheus.get(pod.outside, server, path)


def test_metrics_are_off_until_set_and_pass_promtool(ready):
    pod, daemon = ready(2, allow_port_forwarding=True)
    daemon.wait_for_sensors()
    assert get(pod, "/metrics")[0] == 0
    daemon.configure(metrics_listen=LISTEN)
    daemon.gcctl("reload")
    pod.machines[1].web.serial = 'odd"1\\serial'
    daemon.gcctl("unit", "assign", 1, "--bmc-mac", pod.machines[1].bmc.mac)
    daemon.gcctl("discover")
    until(lambda: "odd" in daemon.unit(1)["serial"])
    pod.set_rdma_cable(2, False)
    daemon.wait_for_warning("no-carrier")
    assert get(pod, "/", f"{HOST_ON_LAN}:8092")[0] == 200

    page = get(pod, "/metrics")[1]
    subprocess.run([PROMTOOL, "check", "metrics"], input=page, text=True, check=True)
    assert set(page.splitlines()) >= {
        'gcipu_unit_state{unit="2",state="degraded"} 1',
        'gcipu_part_up{unit="2",part="rnic"} 0',
        'gcipu_link_up{link="enp9s0f1",role="rdma"} 0',
        'gcipu_dhcp_bindings{link="eno1",role="management"} 4',
        'gcipu_forward_connections_total{port="8092",outcome="accepted"} 1',
        'gcipu_warnings{code="no-carrier"} 1',
    }
    served = set(re.findall(r"# TYPE (\w+)", page))
    assert served == set(re.findall(r"`(gcipu_\w+)", (ROOT / "docs/monitoring.md").read_text()))
    assert served >= set(re.findall(r"gcipu_\w+", (ROOT / "conf/alerts.yml").read_text()))


def test_a_real_prometheus_finds_and_scrapes_each_gateway(ready):
    pod, _ = ready(2, metrics_listen=LISTEN)
    job = {"job_name": "gateways", "http_sd_configs": [{"url": f"http://{LISTEN}/targets"}]}
    server = prometheus.start_prometheus(pod.outside, pod.folder, job)

    def scraped():
        status, body = get(pod, "/api/v1/query?query=ipu_temperature_celsius", server)
        series = json.loads(body)["data"]["result"] if status == 200 else []
        return {(s["metric"]["serial"], s["metric"]["board"][:4]) for s in series}

    until(lambda: scraped() == {(m.serial, m.serial[-4:]) for m in pod.machines.values()})


def test_bad_requests_and_silent_gateways_get_errors(ready):
    pod, _ = ready(metrics_listen=LISTEN)
    assert get(pod, "/units/2/metrics")[0] == 404
    for junk in (b"\x00\xff\r\n\r\n", b"GET /" + b"x" * 20000, b"GET ? HTTP/1.1\r\n\r\n"):
        with pod.outside.socket() as connection:
            connection.connect((HOST_ON_LAN, 9744))
            connection.sendall(junk)
    pod.machines[1].serve(2112, None)
    assert get(pod, "/units/1/metrics")[0] == 502


def test_the_alert_rules_fire_as_intended():
    subprocess.run([PROMTOOL, "test", "rules", ROOT / "tests/alerts.yml"], check=True)


def test_a_flood_is_limited_and_summarised(ready):
    pod, daemon = ready()
    client = ScriptedClient(pod)
    for _ in range(1000):
        client.ask(REQUEST, options={50: "172.16.0.1"})

    def accounted():
        log = daemon.log()
        return log.count("give up") + sum(map(int, re.findall(r"left (\d+) more", log)))

    until(lambda: accounted() == 1000)
    assert daemon.log().count("give up") < 200
