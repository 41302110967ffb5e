"""A real Prometheus, and a way to ask it or the daemon for a page."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lab.netns import Netns
from lab.paths import UNPACKED

ROOT = Path(__file__).parents[2]
PROMTOOL = UNPACKED / "usr/bin/promtool"


def get(netns: Netns, server: str, path: str) -> tuple[int, str]:
    """Returns the status and the body."""
    curl = ["curl", "-s", "--noproxy", "*", "-m", "30", "-w", "%{http_code}"]
    text = netns.run(*curl, f"http://{server}{path}", check=False).stdout
    return int(text[-3:]), text[:-3]


def start_prometheus(
    netns: Netns, folder: Path, job: dict[str, Any], rules: Sequence[Path] = ()
) -> str:
    """Returns where it listens."""
    server, config = "127.0.0.1:9090", folder / "prometheus.yml"
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "scrape_configs": [job],
        "rule_files": [str(path) for path in rules],
    }
    config.write_text(json.dumps(settings))
    command = [str(UNPACKED / "usr/bin/prometheus"), f"--config.file={config}"]
    command += [f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={server}"]
    netns.start(command, folder / "prometheus.log")
    return server
