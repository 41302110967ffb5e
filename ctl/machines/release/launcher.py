#!/usr/bin/env python3
"""Runs a release's rack_tool.py with arguments that ps cannot see.

Descriptor 3 holds the tool's path and its arguments, each ended by a NUL byte. With --logged, the
tool's output is copied with its passwords blotted out, between two lines that writer.cpp reads.
With --blotted it is copied in the same way to our own streams, and the tool can still ask.

It runs on Python 3.6, which CentOS 7 and Ubuntu 18.04 have.
"""

import base64
import contextlib
import json
import os
import runpy
import shlex
import signal
import sys
import threading
import urllib.parse
from typing import List

MARK = b"gc-ipu-network: "


def run_tool(arguments: List[bytes]) -> None:
    sys.argv = [os.fsdecode(word) for word in arguments]
    sys.path[0] = os.path.dirname(sys.argv[0])
    runpy.run_path(sys.argv[0], run_name="__main__")


def forms_of_passwords(arguments: List[bytes]) -> List[bytes]:
    """Each as it is, and as a program may quote or encode it. The longest comes first."""
    machine = [os.fsdecode(word) for word in arguments[arguments.index(b"--ipum") :]]
    forms = set()
    for user, password in (machine[4:6], machine[6:8]):
        raw = os.fsencode(password)
        quoted = [json.dumps(password)[1:-1], repr(password)[1:-1], urllib.parse.quote(raw, "")]
        quoted += [password, shlex.quote(password)]
        if password:
            forms |= {os.fsencode(text) for text in quoted}
            forms.add(base64.b64encode(os.fsencode(user) + b":" + raw))
    return sorted(forms, key=len, reverse=True)


def run_blotted(arguments: List[bytes]) -> None:
    pipes = {stream: os.pipe() for stream in (1, 2)}
    tool = os.fork()
    if tool == 0:
        for stream, (ours, theirs) in pipes.items():
            os.dup2(theirs, stream)
            os.close(ours)
        run_tool(arguments)
        return
    # The terminal sends Ctrl-C to the tool too, and its last words must still be shown.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    copiers = []
    for stream, (ours, theirs) in pipes.items():
        os.close(theirs)
        copiers.append(start_copier(ours, stream, arguments))
    _, status = os.waitpid(tool, 0)
    for copier in copiers:
        copier.join(2)
    sys.exit(exit_code(status))


def exit_code(status: int) -> int:
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


def log(text: bytes, descriptor: int = 1) -> None:
    # A full disk must not stop a write of firmware.
    with contextlib.suppress(OSError):
        os.write(descriptor, text)


def copy_output(pipe: int, descriptor: int, arguments: List[bytes]) -> None:
    forms = forms_of_passwords(arguments)
    starts = {form[:size] for form in forms for size in range(1, len(form))}
    held = b""
    for chunk in iter(lambda: os.read(pipe, 65536), b""):
        text = held + chunk
        for form in forms:
            text = text.replace(form, b"[password]")
        # A question is shown at once. Only what may be the start of a password waits for more.
        held = max((start for start in starts if text.endswith(start)), key=len, default=b"")
        log(text[: len(text) - len(held)], descriptor)
    log(held, descriptor)


def start_copier(pipe: int, descriptor: int, arguments: List[bytes]) -> threading.Thread:
    copier = threading.Thread(target=copy_output, args=(pipe, descriptor, arguments), daemon=True)
    copier.start()
    return copier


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
    copier = start_copier(ours, 1, arguments)
    _, status = os.waitpid(tool, 0)
    # After a crash, a child that holds the pipe open may still be writing. After a success it is
    # only a leftover, such as an SSH master.
    copier.join(2 if status == 0 else None)
    log(b"\n" + MARK + b"status %d\n" % exit_code(status))


def main() -> None:
    with open(3, "rb") as given:
        arguments = given.read().split(b"\0")[:-1]
    {"--logged": run_logged, "--blotted": run_blotted}.get(sys.argv[-1], run_tool)(arguments)


if __name__ == "__main__":
    main()
