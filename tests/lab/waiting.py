"""Waits that say what they last saw when they time out."""

import inspect
import operator
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")

# A limit only keeps a failure from hanging.
LIMIT = 60
MOST_VALUES = 12


def abridged(text: str, most: int = 1500) -> str:
    return text if len(text) <= most else f"{text[: most // 3]} [...] {text[-2 * most // 3 :]}"


class _Witness:
    """Traces one poll, for what the condition's calls gave and what its names held."""

    def __init__(self) -> None:
        self.calls: list[str] = []
        self.names: dict[str, Any] = {}
        self._depths: dict[FrameType | None, int] = {}

    def poll(self, condition: Callable[[], T]) -> T:
        self._depths[sys._getframe()] = -1
        earlier = sys.gettrace()
        sys.settrace(self._enter)
        try:
            return condition()
        finally:
            sys.settrace(earlier)

    def _enter(self, frame: FrameType, *_: object) -> Any:
        above = self._depths.get(frame.f_back, 1)
        # A comprehension has a frame of its own, but is part of the code round it.
        is_inline = above >= 0 and frame.f_code.co_name.startswith("<")
        self._depths[frame] = above if is_inline else above + 1
        return self._note if self._depths[frame] <= 1 else None

    def _note(self, frame: FrameType, event: str, value: Any) -> Any:
        is_condition, name = self._depths[frame] == 0, frame.f_code.co_name
        if is_condition and event == "return":
            self.names |= frame.f_locals
        elif is_condition and event == "exception":
            self.calls.append(f"it caught {value[0].__name__}: {value[1]}")
        elif event == "return" and not name.startswith(("<", "__")):
            self.calls.append(f"{name}() gave {value!r}")
        return self._note

    def values_named_in(self, source: str) -> list[str]:
        values = []
        for path in dict.fromkeys(re.findall(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*", source)):
            name, _, rest = path.partition(".")
            # A value that cannot be had must not hide the timeout.
            with suppress(Exception):
                value = operator.attrgetter(rest)(self.names[name]) if rest else self.names[name]
                if callable(value):
                    path, value = path.rpartition(".")[0], value.__self__
                if " object at 0x" not in repr(value):
                    values.append(f"{path} = {value!r}")
        return list(dict.fromkeys(values))


def _account(condition: Callable[[], object], witness: _Witness, value: object) -> str:
    source = repr(condition)
    if inspect.isfunction(condition):
        with suppress(OSError):
            source = " ".join(inspect.getsource(condition).split())
    seen = [*witness.calls[-MOST_VALUES:], *witness.values_named_in(source)[:MOST_VALUES]]
    return "\n  ".join(map(abridged, [source, f"it gave {value!r}", *seen]))


def until(condition: Callable[[], T], timeout: float = LIMIT) -> T:
    """The condition's first true value."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < timeout:
        if value := condition():
            return value
        time.sleep(min(0.03 + waited / 5, 0.4))
    witness = _Witness()
    if value := witness.poll(condition):
        return value
    caller = sys._getframe(1)
    raise TimeoutError(
        f"still false after {timeout} s, at {caller.f_code.co_filename}:{caller.f_lineno}:\n  "
        + _account(condition, witness, value)
    )
