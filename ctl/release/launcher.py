#!/usr/bin/env python3
"""Runs a release's rack_tool.py with arguments that ps cannot see.

Descriptor 3 holds the tool's path and its arguments, each ended by a NUL byte. With --logged, the
tool's output is copied with its passwords blotted out, between two lines that writer.cpp reads.
With --blotted it keeps its terminal, so only what it prints through Python can be blotted.

It runs on Python 3.6, which CentOS 7 and Ubuntu 18.04 have.
"""

import contextlib
import io
import os
import runpy
import signal
import sys
import threading
from typing import List

MARK = b"gc-ipu-network: "


def run_tool(arguments: List[bytes]) -> None:
    sys.argv = [os.fsdecode(word) for word in arguments]
    sys.path[0] = os.path.dirname(sys.argv[0])
    runpy.run_path(sys.argv[0], run_name="__main__")


def blot(text: bytes, arguments: List[bytes]) -> bytes:
    machine = arguments[arguments.index(b"--ipum") :]
    for password in sorted(filter(None, (machine[5], machine[7])), key=len, reverse=True):
        text = text.replace(password, b"[password]")
    return text


def run_blotted(arguments: List[bytes]) -> None:
    class Output(io.TextIOWrapper):
        def write(self, text: str) -> int:
            super().write(os.fsdecode(blot(os.fsencode(text), arguments)))
            return len(text)

    sys.stdout, sys.stderr = (
        Output(stream.buffer, errors="backslashreplace", write_through=True)
        for stream in (sys.stdout, sys.stderr)
    )
    run_tool(arguments)


def log(text: bytes, descriptor: int = 1) -> None:
    # A full disk must not stop a write of firmware.
    with contextlib.suppress(OSError):
        os.write(descriptor, text)


def copy_output(pipe: int, descriptor: int, arguments: List[bytes]) -> None:
    with open(pipe, "rb", buffering=0) as lines:
        for line in lines:
            log(blot(line, arguments), descriptor)


def copy_once_orphaned(parent: int, pipe: int, descriptor: int, arguments: List[bytes]) -> None:
    """A pipe that no one reads would fill, and stall the tool in the middle of a write."""
    os.read(parent, 1)
    copy_output(pipe, descriptor, arguments)


def run_logged(arguments: List[bytes]) -> None:
    ours, theirs = os.pipe()
    # Nothing is written to this one. It ends when the parent does.
    parent, held_by_parent = os.pipe()
    tool = os.fork()
    if tool == 0:
        # The log's lock shows that the tool lives, so it keeps a descriptor of it.
        locked_log = os.dup(1)
        os.dup2(theirs, 1)
        os.dup2(theirs, 2)
        os.close(held_by_parent)
        standby = (parent, ours, locked_log, arguments)
        threading.Thread(target=copy_once_orphaned, args=standby, daemon=True).start()
        run_tool(arguments)
        return
    os.close(theirs)
    for name in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.SIG_IGN)
    log(MARK + b"process %d\n" % tool)
    copier = threading.Thread(target=copy_output, args=(ours, 1, arguments), daemon=True)
    copier.start()
    _, status = os.waitpid(tool, 0)
    # After a crash, a child that holds the pipe open may still be writing. After a success it is
    # only a leftover, such as an SSH master.
    copier.join(2 if status == 0 else None)
    code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
    log(b"\n" + MARK + b"status %d\n" % code)


def main() -> None:
    with open(3, "rb") as given:
        arguments = given.read().split(b"\0")[:-1]
    {"--logged": run_logged, "--blotted": run_blotted}.get(sys.argv[-1], run_tool)(arguments)


if __name__ == "__main__":
    main()
