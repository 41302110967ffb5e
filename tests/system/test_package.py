import os
from pathlib import Path

import pytest

from lab.netns import run_program
from lab.paths import BIN

pytestmark = pytest.mark.integration


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def package():
    [found] = BIN.parent.glob("*.deb")
    return found


@pytest.fixture
def unpacked(package, tmp_path):
    run_program("dpkg-deb", "--extract", package, tmp_path / "deb")
    return tmp_path / "deb"


@pytest.mark.slow
def test_lintian_finds_no_error(package):
    run_program("lintian", "--fail-on", "error", package, timeout=900)


def test_cmake_installs_the_files_of_the_package(unpacked, tmp_path):
    run_program(
        "cmake", "--install", BIN.parent, env=os.environ | {"DESTDIR": str(tmp_path / "cmake")}
    )
    assert files_in(tmp_path / "cmake") == files_in(unpacked)
    assert Path("usr/share/man/man1/gcctl.1.gz") in files_in(unpacked)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("st", "status"),
        ("--socket x unit re", "replace"),
        ("unit assign 2 --b", "--bmc-mac"),
        ("--json forward e", "enable"),
    ],
)
def test_bash_and_zsh_complete_verbs_and_options(unpacked, typed, offered):
    share, count = unpacked / "usr/share", len(typed.split())
    bash = f". {share}/bash-completion/completions/gcctl; COMP_WORDS=(gcctl {typed})"
    assert (
        offered
        in run_program(
            "bash", "-c", f"{bash}; COMP_CWORD={count}; _gcctl; echo ${{COMPREPLY[*]}}"
        ).stdout.split()
    )
    zsh = f"fpath=({share}/zsh/vendor-completions); autoload _gcctl; words=(gcctl {typed})"
    zsh += f"; CURRENT={count + 1}; _describe() {{ print -l -- ${{(P)2}} }}; _gcctl"
    assert f"{offered}:" in run_program("zsh", "-fc", zsh).stdout
