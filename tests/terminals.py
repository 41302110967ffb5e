"""Programs on a terminal."""

import pexpect


def spawn(command, arguments=(), **options):
    """A wait on it that times out shows the last of what it printed."""
    child = pexpect.spawn(command, list(arguments), timeout=90, use_poll=True, **options)
    child.str_last_chars = 2000
    return child


def exit_status(child):
    """A program that waits for its output to be read would never end, so that is read first."""
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus
