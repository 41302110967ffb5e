"""The manual's links lead somewhere, its commands exist, and the tutorial's print what it shows."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from compatibility.promises import subcommands_in
from lab import shell
from lab.paths import BIN
from lab.waiting import until

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# A reader types these again until a fault shows.
ONLY_LOOK = ("gcctl status", "gcctl check", "gcctl sensors", "gcctl history", "rack_tool run-")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_heading_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in readme] == []


@cache
def help_of(program, *verbs):
    return subprocess.check_output([BIN / program, *verbs, "--help"], text=True)


def unknown_words(command):
    path, words = command.split()[:1], command.split()[1:]
    while words and words[0] in subcommands_in(help_of(*path)):
        path.append(words.pop(0))
    known = re.findall(r"-[-\w]+", " ".join(help_of(*path[: n + 1]) for n in range(len(path))))
    unknown = [flag for flag in re.findall(r"(?<= )--[-\w]+", command) if flag not in known]
    wants_verb = subcommands_in(help_of(*path)) and words and words[0].islower()
    return unknown + ([words[0]] if wants_verb and words[0][0] != "-" else [])


def test_every_command_in_the_manual_has_such_a_verb_and_such_flags():
    start = r"(?:^|`|\$ |\$\(|sudo )((?:gcctl|rack_tool|direct-attach-setup) [^`#|)\n]*)"
    texts = (page.read_text().replace("\\\n", " ") for page in PAGES)
    commands = {command for text in texts for command in re.findall(start, text, re.M)}
    assert len(commands) > 100
    assert unknown_words("gcctl unit shwo --jsno") == ["--jsno", "shwo"]
    assert {command: unknown_words(command) for command in commands if unknown_words(command)} == {}


def without_chance(text):
    """Hides what differs from one pod or run to the next."""
    for pattern in (r"(\w\w:){5}\w\w", r"8204721-\d+", r"10\.44\.44\.\d\b", r"20\d\d-\S+ \S+ \S+"):
        text = re.sub(pattern, "?", text)
    return re.sub(r" *\d+:\d\d | +", " ", text)


def shows(expected, printed):
    pieces = without_chance(expected).split("...\n")
    # Machines answer in any order, so lines may also come before the first piece of several.
    pattern = ".*".join(map(re.escape, ["", *pieces] if len(pieces) > 1 else pieces))
    return re.fullmatch(pattern, without_chance(printed), re.S)


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows(ready):
    pod, daemon = ready(4, ssh=True, allow_port_forwarding=True)
    daemon.wait_for_sensors()
    startup = shell.prepare(daemon)
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)
    assert len(steps) > 15

    def run(command):
        words = ("bash", "-c", f". {startup}; {command} 2>&1")
        done = pod.host.run(*words, env=daemon.environment(), stdin=subprocess.DEVNULL, check=False)
        print(f"$ {command}\n{done.stdout}")
        return done.stdout

    for command, expected in steps:
        if command.startswith(ONLY_LOOK):
            until(lambda command=command, expected=expected: shows(expected, run(command)))
        else:
            assert shows(expected, run(command)), command
