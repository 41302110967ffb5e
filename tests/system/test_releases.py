"""Keeping releases. None of this needs a machine."""

import hashlib
import io
import json
import random
import shutil
import tarfile
import zipfile

import pytest

from lab.release import make_release, pack
from terminals import exit_status, spawn

TOP = "IPU_M_SW-2.6.0"


@pytest.fixture
def host(cabled):
    pod, daemon = cabled()
    (pod.folder / "downloads").mkdir()
    return daemon, pod.folder / "downloads", pod.folder / "IPU-M_releases"


def listed(daemon):
    releases = json.loads(daemon.rack_tool("release", "list", "--json").stdout)
    return [(r["version"], r["in_use"], r["upgrades_from"]) for r in releases]


def test_releases_stand_side_by_side_and_the_one_in_use_is_the_daemons(host):
    daemon, downloads, shelf = host
    assert "release add" in daemon.rack_tool("release", "list").stdout
    make_release(shelf, "2.10.0", "IPU_M_SW_")
    (shelf / "notes").mkdir()
    source = make_release(downloads, "2.9.1", "IPU-M_SW-")
    (source / "läs mig").write_text("hej")
    (source / "link").symlink_to("läs mig")
    (source / "twin").hardlink_to(source / "läs mig")
    daemon.rack_tool("release", "add", f"{source}/", "--upgrades-from", "2.5.x, 2.6.0")
    assert (shelf / source.name / "link").read_text() == "hej"
    shutil.rmtree(shelf / source.name)
    daemon.rack_tool("release", "add", pack(source), "--upgrades-from", "2.5.x, 2.6.0")
    assert (shelf / source.name / "twin").read_text() == "hej"

    tarball = pack(make_release(downloads, "2.6.0"), "xztar")
    checksum = hashlib.sha256(tarball.read_bytes()).hexdigest()
    daemon.rack_tool("release", "add", tarball, "--sha256", checksum.upper())
    assert "there already" in daemon.rack_tool("release", "add", tarball, check=False).stderr
    daemon.rack_tool("release", "add", shelf / TOP, "--upgrades-from", "2.5.0")
    assert daemon.rack_tool("release", "use", "2.6", check=False).returncode == 3

    daemon.start()
    daemon.rack_tool("release", "use", "2.6")
    daemon.restart()
    assert listed(daemon) == [
        ("2.6.0", True, ["2.5.0"]),
        ("2.9.1", False, ["2.5.x", "2.6.0"]),
        ("2.10.0", False, None),
    ]
    assert "in use" in daemon.rack_tool("release", "remove", "2.6.0", check=False).stderr
    assert "2.6.0, 2.9.1" in daemon.rack_tool("release", "remove", "..", check=False).stderr
    daemon.rack_tool("release", "remove", "2.9.1")
    assert sorted(path.name for path in shelf.iterdir()) == [TOP, "IPU_M_SW_2.10.0", "notes"]

    other_admin = daemon.environment() | {"HOME": str(downloads)}
    assert "2.10.0" in daemon.rack_tool("release", "list", env=other_admin).stdout


def test_a_release_whose_record_is_damaged_is_still_listed(host):
    daemon, _, shelf = host
    (make_release(shelf, "2.6.0") / "gc-ipu-network.json").write_text("{")
    assert listed(daemon) == [("2.6.0", None, None)]


def entry(name, kind=tarfile.REGTYPE, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


def test_a_bad_archive_is_refused_and_leaves_nothing(host):
    daemon, downloads, shelf = host
    release = make_release(downloads, "2.6.0")
    shelf.mkdir()

    def with_entries(*entries, mode="w", top=TOP):
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode=mode) as archive:
            archive.add(release, top)
            for extra in entries:
                archive.addfile(extra)
        return content.getvalue()

    escape = entry(f"{TOP}/out", tarfile.SYMTYPE, str(downloads))
    plain, packed = with_entries(entry(f"{TOP}/last")), with_entries(mode="w:gz")
    cases = [
        (packed[: len(packed) // 2], "cut short"),
        (plain[: plain.index(f"{TOP}/last".encode())], "cut short"),
        (b"<html>Please log in</html>", "not a tarball"),
        (b"", "cut short"),
        (with_entries(top="poplar_sdk-3.3"), "not a release"),
        (with_entries(top=f"{TOP}/deeper"), "no rack_tool.py"),
        (with_entries(entry(f"{TOP}/../../stray")), "outside its folder"),
        (with_entries(entry(f"{downloads}/stray")), "outside its folder"),
        (with_entries(entry("stray")), "outside its folder"),
        (with_entries(entry(f"{TOP}/stray", tarfile.LNKTYPE, "../state")), "outside its folder"),
        (with_entries(escape, entry(f"{TOP}/out/stray")), "through symlink"),
        (with_entries(entry(f"{TOP}/stray", tarfile.CHRTYPE)), "not a file"),
    ]
    tarball = downloads / "download"
    for content, cause in cases:
        tarball.write_bytes(content)
        refused = daemon.rack_tool("release", "add", tarball, check=False)
        assert (refused.returncode, cause in " ".join(refused.stderr.split())) == (1, True), cause
        assert list(shelf.iterdir()) == list(shelf.parent.rglob("stray")) == []

    tarball.write_bytes(packed)
    for flags, status in [
        (["--sha256", "0" * 64], 1),
        (["--sha256", ""], 2),
        (["--upgrades-from", "latest"], 2),
    ]:
        assert daemon.rack_tool("release", "add", tarball, *flags, check=False).returncode == status
    assert "No such file" in daemon.rack_tool("release", "add", "missing", check=False).stderr
    assert list(shelf.iterdir()) == []


def test_a_release_that_does_not_fit_is_refused_before_it_is_unpacked(host):
    daemon, downloads, shelf = host
    release = make_release(downloads, "2.6.0")
    (release / "image").write_bytes(bytes(3 << 20))
    shelf.mkdir()
    daemon.pod.host.run("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", str(shelf))
    refused = daemon.rack_tool("release", "add", pack(release), check=False)
    left = list(shelf.iterdir())
    daemon.pod.host.run("umount", str(shelf))
    assert ("needs 4 MiB" in refused.stderr, left) == (True, [])


@pytest.mark.slow
def test_a_tool_that_lacks_a_module_is_offered_an_environment(host):
    daemon, downloads, shelf = host
    with zipfile.ZipFile(downloads / "lab_extra-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lab_extra.py", "")
        wheel.writestr("lab_extra-1.dist-info/METADATA", "Name: lab_extra\nVersion: 1\n")
        wheel.writestr("lab_extra-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("lab_extra-1.dist-info/RECORD", "")
    release = make_release(downloads, "2.6.0", needs="lab_extra")
    (release / "requirements.txt").write_text("lab_extra\n")
    tarball = pack(release)
    offline = daemon.environment() | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(downloads)}
    with daemon.pod.host.entered():
        tool = spawn(f"rack_tool release add {tarball}", env=offline | {"TERM": "xterm"})
    tool.expect(r"Unpacking +\[#{50}\] 100%")
    tool.expect_exact("virtual environment?")
    tool.sendline("n")
    tool.expect_exact("--venv")
    assert exit_status(tool) == 1
    added = daemon.rack_tool("release", "add", shelf / TOP, "--venv", env=offline)
    assert "Its tool starts" in added.stdout


def test_an_empty_password_is_not_taken_for_the_address_of_a_missing_part(host):
    daemon, _, shelf = host
    make_release(shelf, "2.6.0")
    daemon.start()
    words = ["status", "--ipum", "far", "10.1.1.1", "10.1.2.1", "root", "", "itadmin", ""]
    passed = daemon.rack_tool(*words, check=False)
    assert passed.returncode == 7, passed.stderr
    assert json.loads(passed.stdout) == words


@pytest.mark.parametrize("kind", ["gztar", "bztar", "xztar"])
def test_a_release_with_one_flipped_bit_is_refused(host, kind):
    daemon, downloads, shelf = host
    folder = make_release(downloads, "2.6.0")
    (folder / "bmc/image").write_bytes(random.Random(1).randbytes(200_000))
    tarball = pack(folder, kind)
    content = bytearray(tarball.read_bytes())
    content[100_000] ^= 1
    tarball.write_bytes(content)
    assert daemon.rack_tool("release", "add", tarball, check=False).returncode == 1
    assert list(shelf.glob("*")) == []
