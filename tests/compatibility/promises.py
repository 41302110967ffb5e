"""Reduces a sample to what it promises to scripts, so that two builds can be compared."""

import json
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

# Scripts branch on the values of these keys. The value of any other key is only data.
ENUMERATED = {
    *("code", "error", "event", "exit_status", "fact", "level", "login", "name", "outcome"),
    *("plan", "power", "result", "role", "service", "state", "type"),
}


def of_json(value: Any, path: str = "") -> Iterator[str]:
    """Every key, the type of every value that is not null, and every enumerated value."""
    if value is not None:
        yield f"{path or '.'} is of type {type(value).__name__}"
    if isinstance(value, list):
        for item in value:
            yield from of_json(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key} is a key"
            yield from of_json(item, f"{path}.{key}")
    elif value is not None and path.rpartition(".")[2] in ENUMERATED:
        yield f"{path} can be {value}"


def subcommands_in(page: str) -> list[str]:
    return re.findall(r"^  (\S+)", page.partition("Subcommands:")[2].split("\n\n")[0], re.M)


def of_help(page: str) -> Iterator[str]:
    page = page.partition("Example:")[0]
    yield from (f"{name} is a command" for name in subcommands_in(page))
    yield from (f"{flag} is a flag" for flag in re.findall(r"(?<![\w-])--?[a-z][\w-]*", page))
    for flags in re.findall(r"^  (-\S+) (?!REQUIRED)[A-Z]+\b", page, re.M):
        yield f"{flags} takes a value"
    positionals = page.partition("Positionals:")[2].split("\n\n")[0]
    for place, name in enumerate(re.findall(r"^  (\S+)", positionals, re.M), start=1):
        yield f"argument {place} is {name}"


def of_varlink(description: str) -> Iterator[str]:
    text = re.sub(r"#.*", "", description)
    yield from re.findall(r"^interface \S+", text, re.M)
    declaration = r"^((?:type|method|error) \w+) *\(([^)]*)\)(?: *-> *\(([^)]*)\))?"
    for name, first, reply in re.findall(declaration, text, re.M):
        fields = re.findall(r"\w+: [^,\s]+", first)
        yield name
        yield from (f"{name} has {field}" for field in fields)
        yield from (f"{name} returns {field}" for field in re.findall(r"\w+: [^,\s]+", reply))
        if name.startswith("method"):
            # A new parameter breaks older callers unless it is optional.
            yield f"{name} needs only {sorted(field for field in fields if '?' not in field)}"


def of_dbus(xml: str) -> Iterator[str]:
    for interface in ElementTree.fromstring(xml).iter("interface"):
        for member in interface.findall("*[@name]"):
            arguments = [f"{a.get('direction', 'out')} {a.get('type')}" for a in member.iter("arg")]
            signature = ", ".join(arguments) or member.get("type", "")
            yield f"{member.tag} {interface.get('name')}.{member.get('name')}({signature})"


def of_metrics(page: str) -> Iterator[str]:
    yield from re.findall(r"^# TYPE (.*)", page, re.M)
    for metric, labels in re.findall(r"^(\w+)\{(.*)\}", page, re.M):
        for label, value in re.findall(r'(\w+)="([^"]*)"', labels):
            yield f"{metric} has the label {label}"
            if label in ENUMERATED | {"direction", "part", "reason"}:
                yield f"{metric}'s {label} can be {value}"


def of_sample(name: str, text: str) -> set[str]:
    kind = name.rpartition(".")[2]
    if kind == "json":
        return set(of_json(json.loads(text)))
    readers = {"txt": of_help, "varlink": of_varlink, "xml": of_dbus, "prom": of_metrics}
    return set(readers[kind](text))


def lost(released: dict[str, str], present: dict[str, str]) -> list[str]:
    """What the released samples promise and the present ones do not. Both map names to texts."""
    losses = [f"{name}: all of it" for name in sorted(released.keys() - present.keys())]
    for name in sorted(released.keys() & present.keys()):
        missing = of_sample(name, released[name]) - of_sample(name, present[name])
        losses += [f"{name}: {promise}" for promise in sorted(missing)]
    return losses
