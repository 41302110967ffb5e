"""The tools' folders depend on one another in one direction only."""

import re
from pathlib import Path

CTL = Path(__file__).parents[2] / "ctl"
LAYERS = ["base", "host", "machines", "vipu", "sched", "ops", "cmd"]


def test_each_folder_uses_only_those_before_it():
    assert {path.name for path in CTL.iterdir() if path.is_dir()} == set(LAYERS)
    upward = [
        f"{source.relative_to(CTL)} uses {used}"
        for place, layer in enumerate(LAYERS)
        for source in (CTL / layer).rglob("*.?pp")
        for used in re.findall(r'#include "(?:ctl/)?(\w+)/', source.read_text())
        if used not in ["common", *LAYERS[: place + 1]]
    ]
    assert upward == []
