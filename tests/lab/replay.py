"""Serves an owner's report from the lab, and runs the real daemon and the survey against it.

It exits with 1 if an assumption fails, and with 2 if the file is refused.
"""

import argparse
import json
import re
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from lab.pod import Pod
from lab.product import LOGINS, Daemon
from lab.recording import BadRecording, Record, load
from lab.replayed_machine import RecordedShell, ReplayedMachine
from lab.vipu import CONTROLLER
from lab.waiting import until

# These are about the owner's server, or take minutes to show.
NOT_REPLAYED = re.compile("(host|card)-.*|.*-speed|site-addresses|ipu-inventory|gateway-t1")


def machines_in(recording: Record) -> list[dict[str, Record]]:
    """The master comes first. A part that had no unit goes where one of its kind is lacking."""
    units: dict[int, dict[str, Record]] = {}
    for part in recording["parts"]:
        if part["unit"]:
            units.setdefault(part["unit"], {})[part["role"]] = part
    master = recording["controller"]["unit"]
    machines = [units[number] for number in sorted(units, key=lambda n: (n != master, n))]
    for part in recording["parts"]:
        if not part["unit"]:
            if all(part["role"] in machine for machine in machines):
                machines.append({})
            next(one for one in machines if part["role"] not in one)[part["role"]] = part
    return machines


def serve(pod: Pod, recording: Record) -> Daemon:
    replayed = [
        ReplayedMachine(machine, parts)
        for machine, parts in zip(pod.machines.values(), machines_in(recording), strict=True)
    ]

    def translate(text: str) -> str:
        """The lab's parts have addresses and MACs of their own."""
        ours = {
            part[key]: getattr(getattr(one.machine, role), key)
            for one in replayed
            for role, part in one.parts.items()
            for key in ("address", "mac")
        }
        # The lab's own addresses must not stand for other machines of the owner's.
        taken = set(ours.values())

        def swap(found: re.Match[str]) -> str:
            return ours.get(found[0]) or ("0.0.0.0" if found[0] in taken else found[0])

        return re.sub(r"\b(\d{1,3}(\.\d{1,3}){3}|(\w\w:){5}\w\w)\b", swap, text)

    controller = recording["controller"]
    # The host's own inventory is recorded there too, and needs no controller.
    has_controller = controller["ports"] or any(
        one["entry"] != "list_host_ipus" for one in controller["commands"]
    )
    certificates: dict[str, ReplayedMachine] = {}
    for one in replayed:
        commands = one.parts.get("gateway", {}).get("commands", [])
        if one is replayed[0]:
            commands = commands + controller["commands"]
        one.machine.vipu.intercept = RecordedShell(commands, translate)
        if one is not replayed[0] or not has_controller:
            one.machine.vipu.running.discard(CONTROLLER)
        if certificate := one.parts.get("bmc", {}).get("read", {}).get("certificate"):
            one.machine.web.share_certificate(certificates.setdefault(certificate, one).machine.web)

    daemon = Daemon(pod)
    # A login that the owner's host did not try has left nothing to replay.
    parts = recording["parts"]
    tried = {
        "bmc": not any(one["read"]["login"] in ("no-password", "stranger") for one in parts),
        "gateway": any(
            one["role"] == "gateway" and one["ssh_trouble"] is not None for one in parts
        ),
    }
    if not all(tried.values()):
        daemon.set_credentials({role: LOGINS[role] for role in tried if tried[role]})
    daemon.start()
    for one in replayed:
        one.start()
    return daemon


def results_of(assumptions: list[Record]) -> dict[str, str]:
    return {
        one["id"]: one["result"] for one in assumptions if not NOT_REPLAYED.fullmatch(one["id"])
    }


def survey(daemon: Daemon, recorded: dict[str, str]) -> list[Record]:
    """Surveys again while the machines come up, until all is as it was recorded."""
    latest: list[Record] = []

    def is_as_recorded() -> bool:
        if recorded.get("vipu-port") == "fails":
            daemon.call("SetVipuUnits", units=[1])
        latest[:] = json.loads(
            daemon.gcctl("doctor", "--assumptions", "--json", check=False).stdout
        )["assumptions"]
        return not differences(recorded, results_of(latest))

    with suppress(TimeoutError):
        until(is_as_recorded, 40)
    return latest


def differences(recorded: dict[str, str], replayed: dict[str, str]) -> list[str]:
    """The lab may be able to try what the owner's pod could not."""
    return [
        f"{name} was recorded as {result}, and is now {replayed[name]}"
        for name, result in recorded.items()
        if name in replayed
        and result != replayed[name]
        and (result, replayed[name]) != ("untried", "holds")
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev replay", description=__doc__)
    parser.add_argument("file", type=Path)
    path = parser.parse_args().file
    try:
        recording = load(path)
        if not 0 < len(machines_in(recording)) <= 16:
            raise BadRecording("it must have from 1 to 16 machines")
    except BadRecording as cause:
        print(f"{path} is refused: {cause}", file=sys.stderr)
        return 2
    recorded = results_of(recording["assumptions"])
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Pod(Path(folder), len(machines_in(recording)))) as pod,
    ):
        daemon = serve(pod, recording)
        assumptions = survey(daemon, recorded)
        for verb in ("status", "sensors"):
            print(f"$ gcctl {verb}\n{daemon.gcctl(verb).stdout}")
    replayed = results_of(assumptions)
    failures = [one for one in assumptions if replayed.get(one["id"]) == "fails"]
    for one in failures:
        print(f"fails {one['id']}: {ascii(one['saw'])}")
    print(
        "\n".join(differences(recorded, replayed))
        or "The replay has the results that were recorded."
    )
    skipped = [
        one["id"]
        for one in recording["assumptions"]
        if one["result"] == "fails" and one["id"] not in recorded
    ]
    if skipped:
        print(f"These failed too, and cannot be replayed: {', '.join(skipped)}.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
