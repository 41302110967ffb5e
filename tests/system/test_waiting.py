"""A wait of the lab's that times out says what it last saw."""

import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest

from lab.netns import Process, run_program
from lab.waiting import until


def complaint(condition):
    with pytest.raises(TimeoutError) as caught:
        until(condition, timeout=0)
    return str(caught.value)


def state_of(unit):
    return f"unit {unit} is booting"


def test_a_wait_gives_its_place_its_source_and_the_values_of_its_calls_and_names():
    bmc, wanted, tracer = SimpleNamespace(logins=7), "ready", sys.gettrace()
    said = complaint(lambda: any(wanted in state_of(n) for n in (1, 2)) or bmc.logins == 3)
    assert f"{__file__}:" in said
    assert "lambda: any(wanted in state_of(n)" in said
    assert [line.strip() for line in said.splitlines()[2:]] == [
        "it gave False",
        "state_of() gave 'unit 1 is booting'",
        "state_of() gave 'unit 2 is booting'",
        "wanted = 'ready'",
        "n = 2",
        "bmc.logins = 7",
    ]
    assert sys.gettrace() is tracer


def test_a_wait_gives_an_error_that_its_condition_suppressed(tmp_path):
    def has_text():
        with suppress(OSError):
            return (tmp_path / "absent").read_text()

    assert "it caught FileNotFoundError" in complaint(has_text)
    assert str(tmp_path / "absent") in complaint((tmp_path / "absent").exists)


def test_what_a_wait_saw_is_bounded_and_keeps_the_end_of_a_log():
    def log():
        return "chatter\n" * 100_000 + "last words"

    said = complaint(lambda: any("ready" in log() for _ in range(50)))
    assert ("last words" in said, len(said) < 20_000) == (True, True)


def test_a_wait_whose_last_poll_is_true_succeeds():
    assert until(lambda: "up", timeout=0) == "up"


def test_a_program_that_does_not_end_is_shown_with_its_output(tmp_path):
    process = Process(["sh", "-c", "echo $((6 * 7)) left; exec sleep 600"], tmp_path / "log")
    until(process.output)
    with pytest.raises(TimeoutError, match="42 left"):
        process.wait(0)
    process.stop()
    with pytest.raises(TimeoutError, match="(?s)sleep.*has printed"):
        run_program("sleep", "600", timeout=0)
