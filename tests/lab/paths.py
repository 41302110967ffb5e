import os
from pathlib import Path

BIN = Path(os.environ.get("GCIPU_BIN") or Path(__file__).parents[2] / "build/bin")
# Servers that ./dev unpacks, because installing them would start them on the real host.
UNPACKED = BIN.parent / "unpacked"
# The tests can run a build with sanitizers in place of the usual one.
DAEMON = Path(os.environ.get("LAB_DAEMON", BIN / "gc-ipu-networkd"))
