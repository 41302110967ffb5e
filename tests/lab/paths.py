import os
from pathlib import Path

BIN = Path(os.environ.get("GCIPU_BIN") or Path(__file__).parents[2] / "build/bin")
# Servers that ./dev unpacks, because installing them would start them on the real host.
UNPACKED = BIN.parent / "unpacked"
