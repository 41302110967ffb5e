"""Each query of the dashboard, on a real Prometheus that scrapes the lab."""

import itertools
import json
import re
from urllib.parse import urlencode

import pytest

from lab.prometheus import ROOT, get, start_prometheus
from lab.sysfs import Sysfs
from lab.waiting import until

DASHBOARD = json.loads((ROOT / "conf/grafana/ipu-pods.json").read_text())
METRICS = "127.0.0.1:9100"


def queries_in(panels):
    for panel in panels:
        yield from ((panel["title"], target["expr"]) for target in panel.get("targets", []))
        yield from queries_in(panel.get("panels", []))


@pytest.mark.slow
def test_every_panel_has_an_answer_for_the_fleet_and_for_one_machine(cabled):
    pod, daemon = cabled(2, metrics_listen=METRICS)
    sysfs = Sysfs(pod.folder / "sys")
    sysfs.fit_card(0)
    sysfs.set_rdma_errors(pod.rdma_links[0], 3)
    pod.machines[2].web.health.set_fan(False)
    daemon.wrapper = sysfs.wrapper()
    daemon.start()
    pod.boot()
    daemon.wait_ready()
    job = {"job_name": "gc-ipu-network", "static_configs": [{"targets": [METRICS]}]}
    server = start_prometheus(pod.host, pod.folder, job)

    def answer(query, instance=".+", unit=".+"):
        filled = (
            query.replace("$pod", instance).replace("$unit", unit).replace("$__rate_interval", "1m")
        )
        status, body = get(pod.host, server, "/api/v1/query?" + urlencode({"query": filled}))
        return json.loads(body)["data"]["result"] if status == 200 else []

    queries = dict(queries_in(DASHBOARD["panels"]))
    until(lambda: answer(queries["Sensors with a fault"]), timeout=120)
    # The counter must have been scraped before it rises.
    until(lambda: answer(queries["RDMA errors a second"]))
    sysfs.set_rdma_errors(pod.rdma_links[0], 9)
    daemon.ask("Discover")
    until(
        lambda: any(float(one["value"][1]) > 0 for one in answer(queries["RDMA errors a second"]))
    )
    assert len(queries) == 23
    # One scrape that takes over its second empties every panel until the next.
    for chosen, query in itertools.product(((), (METRICS, "2")), queries.values()):
        until(lambda query=query, chosen=chosen: answer(query, *chosen))
    assert answer(queries["Sensors with a fault"], METRICS, "1") == []
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert label in until(lambda series=series: answer(series))[0]["metric"]
