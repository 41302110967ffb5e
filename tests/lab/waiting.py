import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def until(condition: Callable[[], T], timeout: float = 60) -> T:
    """The condition's first true value. The limit only keeps a failure from hanging."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        if waited > timeout:
            raise TimeoutError(f"still false after {timeout} s: {condition}")
        time.sleep(min(0.03 + waited / 5, 0.4))
    return value
