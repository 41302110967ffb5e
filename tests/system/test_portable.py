"""What is in the portable packages, and that it needs no more than the oldest host has."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from installed import UNIT, booted, needs_root, package_in
from lab import old_kernel
from lab.paths import BIN, OLD_GLIBC, PORTABLE
from lab.pod import as_truth
from lab.product import watch_addresses
from lab.release import make_release, pack
from lab.waiting import until

pytestmark = [pytest.mark.integration, pytest.mark.portable]

# The version of systemd that brought each key or word, from its NEWS. 219 stands for any before.
SYSTEMD_SINCE = {
    219: "After CapabilityBoundingSet Description DevicePolicy Documentation ExecReload ExecStart "
    "ExecStartPre Group LimitCORE LimitNOFILE NoNewPrivileges PermissionsStartOnly PrivateDevices "
    "PrivateTmp ProtectHome ProtectSystem RemainAfterExit Restart RestartPreventExitStatus "
    "RestartSec RestrictAddressFamilies RuntimeDirectory StartLimitInterval "
    "SystemCallErrorNumber SystemCallFilter TimeoutStartSec TimeoutStopSec Type UMask User "
    "SystemCallArchitectures PathExists WantedBy Wants WatchdogSec "
    "AccuracySec DirectoryNotEmpty OnActiveSec OnUnitActiveSec PartOf Requisite SyslogLevel "
    "ReadWriteDirectories",
    229: "AmbientCapabilities",
    230: "StartLimitIntervalSec",
    231: "MemoryDenyWriteExecute ReadWritePaths RestrictRealtime @privileged",
    232: "DynamicUser ProtectControlGroups ProtectKernelModules ProtectKernelTunables RemoveIPC "
    "strict",
    233: "RestrictNamespaces @resources",
    235: "LockPersonality RuntimeDirectoryPreserve StateDirectory !",
    236: "LogLevelMax",
    239: "@system-service",
    242: "ProtectHostname RestrictSUIDSGID",
    244: "ProtectKernelLogs",
    245: "ProtectClock",
    247: "ProcSubset ProtectProc",
}


def output_of(*command):
    return subprocess.check_output(command, text=True)


@pytest.fixture
def root(tmp_path):
    output_of("dpkg-deb", "--extract", package_in(PORTABLE), tmp_path / "root")
    return tmp_path / "root"


def files_in(folder):
    return {f"/{path.relative_to(folder)}" for path in folder.rglob("*") if path.is_file()}


def test_a_unit_has_only_what_its_version_of_systemd_knows(root, tmp_path):
    since = {word: version for version, words in SYSTEMD_SINCE.items() for word in words.split()}
    writer, templates = root / f"usr/libexec/{UNIT}/write-units", root / f"usr/share/{UNIT}"
    for version in range(219, 259):
        output_of(writer, str(version), templates / "unit-templates", tmp_path)
        for unit in tmp_path.glob(f"{UNIT}*"):
            lines = re.findall(r"^[^#\[\n].*", unit.read_text(), re.M)
            used = {line.split("=")[0] for line in lines}
            used |= set(re.findall(r"@[\w-]+|(?<==)!|(?<==)strict", "\n".join(lines)))
            assert {word for word in used if since[word] > version} == set(), version
            runs_as_user = used & {"User", "DynamicUser"} or "--user" in unit.read_text()
            assert runs_as_user or re.search(r"inhibit|tend|\.path$", unit.name)
    newest = (tmp_path / f"{UNIT}.service").read_text().splitlines()[1:]
    assert newest == (BIN.parent / f"systemd/units/{UNIT}.service").read_text().splitlines()[1:]


def test_every_bundled_library_is_listed_with_its_version_and_licence(root):
    notices = root / f"usr/share/doc/{UNIT}/bundled"
    table = (notices / "README").read_text().split("LICENCE\n")[1]
    listed = dict(re.findall(r"^(\S+) +(\d\S*) ", table, re.M))
    assert all(list((notices / name).iterdir()) for name in listed)
    owners = {"libsdbus-c++.so.0": "sdbus-c++"}
    for path in (PORTABLE / "toolchain/runtime/conda-meta").glob("*.json"):
        record = json.loads(path.read_text())
        owners |= {file.removeprefix("lib/"): record["name"] for file in record["files"]}
    libraries = [path.name for path in (root / f"usr/lib/{UNIT}").iterdir()]
    assert {owners[name] for name in libraries} <= set(listed)
    assert "libssl.so.3" in libraries
    assert [name for name in libraries if re.match(r"libc\.|libicu|libxml", name)] == []


def test_no_file_names_the_folder_that_it_was_built_in(root):
    """OpenSSL, for one, would load modules from there."""
    checkout = bytes(Path(__file__).parents[2]) + b"/"
    assert [name for name in files_in(root) if checkout in (root / name[1:]).read_bytes()] == []


def test_both_packages_hold_the_same_files_in_forms_that_old_tools_read(root):
    rpm = package_in(PORTABLE, "rpm")
    listing = output_of("rpm", "-qp", "--qf", "[%{FILEMODES:perms} %{FILENAMES}\n]", rpm)
    entries = [line.split(" ", 1) for line in listing.splitlines()]
    assert {path for mode, path in entries if mode[0] == "-"} == files_in(root)
    assert [path for mode, path in entries if mode[0] == "d" and UNIT not in path] == []
    needs = output_of("rpm", "-qp", "--requires", rpm)
    assert {line.split()[0] for line in needs.splitlines()} == {
        *("/bin/sh", "/usr/sbin/useradd", "rpmlib(CompressedFileNames)", "rpmlib(FileDigests)"),
        *("rpmlib(PayloadFilesHavePrefix)", "rpmlib(PayloadIsXz)"),
    }
    assert ".so" not in output_of("rpm", "-qp", "--provides", rpm)
    assert ".zst" not in output_of("ar", "t", package_in(PORTABLE))


@needs_root
def test_a_pod_comes_up_from_a_root_that_has_only_glibc_2_17(cabled, root):
    pod, daemon = cabled(2)
    (root / "lib64").mkdir()
    for name in ("ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "librt", "libnss_files"):
        [library] = OLD_GLIBC.glob(f"{name}.so.[0-9]")
        shutil.copy(library, root / "lib64")
    (root / "etc").mkdir()
    (root / "etc/passwd").write_text(f"root:x:0:0::{pod.folder}:/bin/sh\n")
    mounts = (
        'for f in dev proc; do mkdir -p $0/$f; mount --rbind /$f $0/$f; done; exec chroot $0 "$@"'
    )
    private = ["unshare", "--mount", "sh", "-ec", mounts]
    inside = [*old_kernel.wrapper(), *private, str(root)]

    def run(*words, **options):
        return pod.host.run(*inside, *words, env=daemon.environment(), **options)

    command = [*inside, "/usr/sbin/gc-ipu-networkd", *daemon.command()[1:]]
    daemon.process = pod.host.start(command, daemon.log_file)
    until(daemon.answers)
    pod.boot()
    status = json.loads(run("/usr/bin/gcctl", "wait", "--json", "--timeout", "90").stdout)
    assert as_truth(status) == pod.truth()
    assert "pass passwords" in run("/usr/bin/gcctl", "doctor", check=False).stdout
    answers = "--count 1 --subnet 10.1.1.0/24 --mgmt eno2 --rnic enp9s0f0 --non-interactive"
    setup = run(
        "/usr/sbin/direct-attach-setup", "install", "--dry-run", *answers.split(), check=False
    )
    assert "it carries a default route" in setup.stderr
    tarball = pack(make_release(pod.folder, "2.6.0"), "xztar")
    added = run("/usr/bin/rack_tool", "release", "add", str(tarball), check=False)
    assert "needs Python 3" in added.stderr
    assert "2.6.0" in run("/usr/bin/rack_tool", "release", "list").stdout


@needs_root
def test_the_native_and_the_portable_package_replace_each_other():
    with booted(1, "server") as host:
        host.install()
        host.pod.boot()
        host.setup("--forward", host.passwords())
        before, events = host.wait_ready(), watch_addresses(host.pod)
        for install, is_portable in ((host.install_portable, True), (host.install, False)):
            install()
            libraries = host.out(f"cat /proc/{host.show('MainPID')}/maps")
            assert (f"/usr/lib/{UNIT}/libssl" in libraries) == is_portable
            assert host.wait_ready() == before
            assert host.out(f"systemctl is-enabled {UNIT}") == "enabled"
            assert f"{UNIT}.service: 2.0 " in host.out(f"systemd-analyze security {UNIT}")
        assert events() == []
        assert "00-gc-ipu-network.network" in host.out(f"dpkg --purge {UNIT}")
