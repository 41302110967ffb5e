"""Whoever can open a file or a folder can lock it, so no lock of ours may be on one of those."""

import fcntl
import os
import stat
from contextlib import ExitStack

from lab.release import make_release, pack


def test_locks_on_all_that_any_user_can_open_hold_nothing_up(ready):
    pod, daemon = ready(ssh=True)
    downloads = pod.folder / "downloads"
    downloads.mkdir()
    first, second = (pack(make_release(downloads, version)) for version in ("2.6.0", "2.7.0"))
    daemon.rack_tool("release", "add", first)
    daemon.rack_tool("release", "use", "2.6.0")
    daemon.stop()
    with ExitStack() as stack:
        for path in (pod.folder, *pod.folder.rglob("*")):
            mode = path.lstat().st_mode
            if mode & stat.S_IROTH and (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                opened = os.open(path, os.O_RDONLY)
                stack.callback(os.close, opened)
                fcntl.flock(opened, fcntl.LOCK_SH)
        daemon.start()
        daemon.wait_ready()
        assert (daemon.state_dir / "state.lock").stat().st_mode & 0o777 == 0o600
        daemon.rack_tool("password", "rotate", "-d", "bmc")
        daemon.rack_tool("release", "add", second)
        daemon.rack_tool("release", "remove", "2.7.0")
        daemon.rack_tool("hostname")
        daemon.rack_tool("upgrade", "--unlock")
