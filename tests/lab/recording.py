"""Reads a report of `gcctl doctor --assumptions`, which is a stranger's file."""

import ipaddress
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT = 1
MOST_BYTES = 64 << 20
MOST_PARTS = 64

Record = dict[str, Any]


class BadRecording(Exception):
    pass


@dataclass
class Maybe:
    shape: Any


def _matches(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value) is not None


def _within(low: int, high: int) -> Callable[[Any], bool]:
    return lambda value: type(value) is int and low <= value <= high


def _is_address(value: Any) -> bool:
    try:
        return isinstance(value, str) and str(ipaddress.IPv4Address(value)) == value
    except ValueError:
        return False


TEXT = _matches("[^\ud800-\udfff]*")
COMMAND = {"entry": TEXT, "command": TEXT, "status": _within(0, 255), "out": TEXT, "err": TEXT}
EXCHANGE = {
    "method": TEXT,
    "path": TEXT,
    "login": Maybe(TEXT),
    "status": _within(0, 999),
    "content_type": TEXT,
    "location": TEXT,
    "body": TEXT,
}
PART = {
    "role": _matches("bmc|gateway|rnic"),
    "unit": Maybe(_within(1, 1024)),
    "mac": _matches("([0-9a-f]{2}:){5}[0-9a-f]{2}"),
    "address": _is_address,
    "ports": [(_within(1, 65535), TEXT)],
    "read": {
        "exchanges": [EXCHANGE],
        "dhcp": Maybe({"options": [{"code": _within(1, 254), "hex": _matches("([0-9a-f]{2})*")}]}),
        "certificate": TEXT,
        "resumes_tls": Maybe(bool),
        "login": TEXT,
        "older_api_refuses": bool,
        "answers_on_rdma": Maybe(bool),
    },
    "ssh_trouble": Maybe(TEXT),
    "answers_ping": Maybe(bool),
    "commands": [COMMAND],
}
RECORDING = {
    "assumptions": [{"id": _matches("[a-z0-9-]{1,40}"), "result": _matches("holds|fails|untried")}],
    "parts": [PART],
    "controller": PART,
}


def _check(value: Any, shape: Any, place: str) -> None:
    if isinstance(shape, Maybe):
        return None if value is None else _check(value, shape.shape, place)
    if isinstance(shape, dict) and isinstance(value, dict):
        for key, inner in shape.items():
            _check(value.setdefault(key, None), inner, f"{place}.{key}")
    elif isinstance(shape, list) and isinstance(value, list):
        for index, item in enumerate(value):
            _check(item, shape[0], f"{place}[{index}]")
    elif isinstance(shape, tuple) and isinstance(value, list) and len(value) == len(shape):
        for item, inner in zip(value, shape, strict=True):
            _check(item, inner, place)
    elif not (isinstance(value, bool) if shape is bool else callable(shape) and shape(value)):
        raise BadRecording(f"it is damaged at {place}")


def load(path: Path) -> Record:
    if not path.is_file():
        raise BadRecording("it is not a file")
    if path.stat().st_size > MOST_BYTES:
        raise BadRecording(f"it has over {MOST_BYTES >> 20} MiB")
    try:
        recording = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise BadRecording(f"it is damaged, or is not JSON: {error}") from None
    if not isinstance(recording, dict) or recording.get("recording") != FORMAT:
        raise BadRecording(
            f"it is not from `gcctl doctor --assumptions --report`, in format {FORMAT}"
        )
    _check(recording, RECORDING, "")
    if len(recording["parts"]) > MOST_PARTS:
        raise BadRecording(f"it has over {MOST_PARTS} parts")
    return recording
