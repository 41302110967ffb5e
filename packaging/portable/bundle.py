#!/usr/bin/env python3
"""Puts the libraries that the programs need into the package, with a list of them.

Usage: bundle.py TOOLCHAIN STAGED_USR
       bundle.py --keep-licences TOOLCHAIN
"""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

NAME = "gc-ipu-network"
# The host's own glibc loads the host's own modules for LDAP and SSSD, so it is never bundled.
GLIBC = re.compile(r"(ld-linux-x86-64|libc|libdl|libm|libpthread|librt)\.so\.\d+")
OLDEST_GLIBC = (2, 17)
# These are compiled into the programs, so no library names them.
BUILT_IN = ("cli11", "libarchive", "libboost-headers", "nlohmann_json")

HEADING = """This package carries the software below, as its distributor built it, less
debugging symbols.

Each folder here has one part's licence. The shared libraries are in /usr/lib/gc-ipu-network,
and you may replace them. The source of each is that version's, from conda-forge or Debian 11.

"""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    origin: str
    files: tuple[str, ...]
    licence_source: Path


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def packages_in(toolchain: Path) -> list[Package]:
    records = [json.loads(path.read_text()) for path in toolchain.glob("runtime/conda-meta/*.json")]
    packages = [
        Package(
            record["name"],
            record["version"],
            record["license"],
            "conda-forge",
            tuple(Path(file).name for file in record["files"] if Path(file).parent == Path("lib")),
            Path(record["extracted_package_dir"], "info/licenses"),
        )
        for record in records
    ]
    [sdbus] = toolchain.glob("debian/libsdbus-c++0_*.deb")
    version = output_of("dpkg-deb", "--field", sdbus, "Version").strip()
    notices = toolchain / "debian/usr/share/doc/libsdbus-c++0"
    return [
        *packages,
        Package(
            "sdbus-c++", version, "LGPL-2.1-or-later", "Debian 11", ("libsdbus-c++.so.0",), notices
        ),
    ]


def keep_licences(toolchain: Path) -> None:
    kept = toolchain / "licences"
    for package in packages_in(toolchain):
        if package.licence_source.is_dir():
            skipped = shutil.ignore_patterns("changelog*")
            shutil.copytree(package.licence_source, kept / package.name, ignore=skipped)
    # These three come with only a notice, which points to the text.
    texts = Path("/usr/share/common-licenses")
    shutil.copy(texts / "LGPL-2.1", kept / "sdbus-c++")
    for name in ("libgcc", "libstdcxx"):
        shutil.copytree(
            toolchain / "runtime/share/licenses/libstdc++", kept / name, dirs_exist_ok=True
        )
        shutil.copy(texts / "GPL-3", kept / name)


def libraries_needed_by(binary: Path) -> set[str]:
    names = output_of("patchelf", "--print-needed", binary).split()
    return {name for name in names if not GLIBC.fullmatch(name)}


def require_old_glibc(binary: Path) -> None:
    for major, minor in re.findall(r"GLIBC_(\d+)\.(\d+)", output_of("objdump", "-p", binary)):
        if (int(major), int(minor)) > OLDEST_GLIBC:
            sys.exit(f"{binary} needs glibc {major}.{minor}, which CentOS 7 does not have")


def copy_libraries(toolchain: Path, programs: list[Path], folder: Path) -> set[str]:
    folder.mkdir(parents=True, exist_ok=True)
    copied: set[str] = set()
    waiting = list(programs)
    while waiting:
        binary = waiting.pop()
        require_old_glibc(binary)
        for name in libraries_needed_by(binary) - copied:
            output_of(
                "strip", "--strip-debug", "-o", folder / name, toolchain / "runtime/lib" / name
            )
            (folder / name).chmod(0o644)
            copied.add(name)
            waiting.append(folder / name)
    return copied


def write_list(toolchain: Path, libraries: set[str], folder: Path) -> None:
    rows = [("NAME", "VERSION", "FROM", "LICENCE")]
    for package in sorted(packages_in(toolchain), key=lambda package: package.name):
        if package.name in BUILT_IN or libraries.intersection(package.files):
            rows.append((package.name, package.version, package.origin, package.licence))
            licences = toolchain / "licences" / package.name
            shutil.copytree(licences, folder / package.name, dirs_exist_ok=True)
    table = "".join("{:18}{:10}{:13}{}\n".format(*row) for row in rows)
    (folder / "README").write_text(HEADING + table)
    for path in folder.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)


def bundle(toolchain: Path, usr: Path) -> None:
    installed = [*usr.glob("bin/*"), *usr.glob("sbin/*"), *usr.glob(f"libexec/{NAME}/*")]
    programs = [path for path in installed if path.read_bytes().startswith(b"\x7fELF")]
    libraries = copy_libraries(toolchain, programs, usr / "lib" / NAME)
    for program in programs:
        up = "../" * len(program.parent.relative_to(usr).parts)
        # An RPATH comes before a user's LD_LIBRARY_PATH, and no child inherits it.
        output_of("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{up}lib/{NAME}", program)
    write_list(toolchain, libraries, usr / "share/doc" / NAME / "bundled")


if __name__ == "__main__":
    if sys.argv[1] == "--keep-licences":
        keep_licences(Path(sys.argv[2]))
    else:
        bundle(Path(sys.argv[1]), Path(sys.argv[2]))
