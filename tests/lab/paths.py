import os
import tempfile
from pathlib import Path

BIN = Path(os.environ.get("GCIPU_BIN") or Path(__file__).parents[2] / "build/bin")
# Servers that ./dev unpacks, because installing them would start them on the real host.
UNPACKED = BIN.parent / "unpacked"
ROOTS = BIN.parent / "roots"
PORTABLE = BIN.parent / "portable"
# CentOS 7's own, as the portable package is built against it.
OLD_GLIBC = PORTABLE / "toolchain/build/x86_64-conda-linux-gnu/sysroot/lib64"
# The tests can run a build with sanitizers in place of the usual one.
DAEMON = Path(os.environ.get("LAB_DAEMON", BIN / "gc-ipu-networkd"))


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """A browser or a firmware's writer may outlive its test, and write there during the removal."""
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
