"""Records the build's samples in tests/samples/VERSION/. A tour that is there already is kept."""

import subprocess
from concurrent.futures import ProcessPoolExecutor

from compatibility import samples, tours
from lab.paths import DAEMON

VERSION = subprocess.check_output([DAEMON, "--version"], text=True).split()[-1]


def record(tour: str) -> str:
    release = samples.FOLDER / VERSION
    if (release / tour).exists():
        return f"Kept {release / tour}. Delete it to record it again."
    tours.take(tour).write(release, tour)
    return f"Recorded {release / tour}."


if __name__ == "__main__":
    with ProcessPoolExecutor(len(tours.TOURS)) as pool:
        print(*pool.map(record, tours.TOURS), sep="\n")
