"""The rack_tool.py of a made-up release. It takes the documented flags, and no others.

How it reaches a machine is the lab's invention, which the product never sees. It runs on
Python 3.6 too.
"""

import argparse
import base64
import http.client
import json
import os
import ssl
import sys
from pathlib import Path

RELEASE = next(folder for folder in Path(__file__).resolve().parents if (folder / "bmc").is_dir())
FLAGS: "dict[str, list[str]]" = {
    "status": [],
    "bist": [],
    "hostname": [],
    "bmc-factory-reset": [],
    "logging-server": ["--address", "--port", "--device"],
    "update-root-overlay": ["--overlay"],
    "upgrade": ["--component", "--gw-root-overlay"],
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    commands = parser.add_subparsers(dest="command")
    commands.required = True
    for name, flags in FLAGS.items():
        command = commands.add_parser(name, allow_abbrev=False)
        for flag in (*flags, "--config-file", "--log-dir"):
            command.add_argument(flag)
        command.add_argument("--ipum", nargs=7)
        command.add_argument("--global-credentials", nargs=4)
        if name == "status":
            command.add_argument("--show-running-version", action="store_true")
            command.add_argument("--show-json", action="store_true")
        if name == "upgrade":
            command.add_argument("--golden", action="store_true")
            command.add_argument("--sftp", action="store_true")
    return parser.parse_args()


def main() -> int:
    given = parse()
    # As careless with passwords as the real one may be.
    print(json.dumps(sys.argv[1:]))
    if given.config_file or (given.command == "status" and not given.show_json):
        return 7
    name, bmc, gateway, user, password, *gateway_login = given.ipum
    order = {
        **{key: value for key, value in vars(given).items() if value and key != "ipum"},
        "name": name,
        "gateway": [gateway, *gateway_login],
        "version": (RELEASE / "bmc/bmc_software/version").read_text(),
        "uid": os.getuid(),
    }
    login = base64.b64encode(f"{user}:{password}".encode()).decode()
    connection = http.client.HTTPSConnection(bmc, context=ssl._create_unverified_context())
    connection.request("POST", "/lab/order", json.dumps(order), {"Authorization": f"Basic {login}"})
    response = connection.getresponse()
    said = response.read().decode()
    if given.command == "status":
        # Only the first of these keys is documented.
        versions = {"expectedVersions": order["version"], "runningVersions": said}
        said = json.dumps([{key: {"ipumSoftware": text} for key, text in versions.items()}])
    print(said)
    return 0 if response.status == 200 else 1


if __name__ == "__main__":
    sys.exit(main())
