"""The tools beside the SSH and the Python that pods really have."""

import os

import pytest

from lab.paths import BIN, UNPACKED
from lab.release import make_release
from lab.sshd import OldDropbear
from lab.waiting import until
from terminals import exit_status, spawn


@pytest.fixture(params=["this host's ssh", "OpenSSH 7.5"])
def ssh(request, tmp_path, monkeypatch):
    if request.param == "OpenSSH 7.5":
        (tmp_path / "ssh").symlink_to(UNPACKED / "usr/bin/ssh1")
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


def test_each_refusal_of_ssh_is_told_apart(ssh, ready):
    pod, daemon = ready(ssh=True)
    servers = pod.machines[1].sshd

    def complaint(device, command="true"):
        done = daemon.rack_tool("run-command", "-d", device, "-c", command, check=False)
        return " ".join(done.stderr.split())

    assert (complaint("gw"), complaint("bmc")) == ("", "")
    assert "exit status 255" in complaint("gw", "exit 255")
    daemon.set_credentials({part: {"password": "wrong"} for part in servers})
    assert "refused the password for itadmin" in complaint("gw")
    assert "refused the password for root" in complaint("bmc")

    servers["bmc"].renew_key()
    servers["bmc"].start()
    assert "new SSH key" in complaint("bmc")
    assert servers["bmc"].log().count("Bad password") == 1

    config = servers["gateway"].home.parent / "sshd_config"
    config.write_text("KexAlgorithms diffie-hellman-group1-sha1\n" + config.read_text())
    servers["gateway"].start()
    assert "no matching key exchange method" in complaint("gw")
    servers["gateway"].stop()
    assert "cannot connect: Connection refused" in complaint("gw")
    pod.machines[1].serve(22, lambda connection: connection.recv(100))
    assert "closed by" in complaint("gw")


def test_a_shell_needs_no_typed_password_and_follows_the_window(ssh, ready):
    pod, daemon = ready(ssh=True)
    with pod.host.entered():
        shell = spawn("rack_tool ssh 1 gw", env=daemon.environment())
    shell.expect_exact("$ ")
    shell.setwinsize(31, 97)
    shell.sendline("until [ \"$(stty size)\" = '31 97' ]; do sleep 0.1; done; exit 3")
    assert exit_status(shell) == 3

    home = pod.machines[1].sshd["gateway"].home
    with pod.host.entered():
        waiting = spawn("rack_tool ssh 1 gw -- 'touch in; cat'", env=daemon.environment())
    until((home / "in").exists)
    waiting.sendintr()
    assert exit_status(waiting) != 0


def test_a_bmc_that_has_only_ssh_rsa_is_reached_and_a_key_that_it_cannot_use_fails(ssh, cabled):
    pod, daemon = cabled()
    pod.machines[1].fit_ssh(on_bmc=OldDropbear)
    daemon.start()
    pod.boot()
    daemon.wait_ready()
    assert daemon.rack_tool("run-command", "-d", "bmc", "-c", "echo in").stdout == "unit 1: in\n"
    for kind, status in (("ed25519", 1), ("rsa", 0)):
        pod.host.run("ssh-keygen", "-q", "-t", kind, "-N", "", "-f", f"{pod.folder}/{kind}")
        done = daemon.rack_tool("install-key", "--key", f"{pod.folder}/{kind}.pub", check=False)
        assert (done.returncode, done.stdout.count("installed")) == (status, 2 - status)
        assert ("BMC has stored the key, but does not accept it" in done.stderr) == bool(status)


@pytest.mark.integration
def test_a_release_is_written_under_python_3_6(ready, monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN.parent}/python3.6/bin:{os.environ['PATH']}")
    pod, daemon = ready(ssh=True)
    tool = make_release(pod.folder / "IPU-M_releases", "2.6.0") / "maintenance_tools/rack_tool.py"
    tool.write_text(f"import sys\nprint('\N{CHECK MARK}', sys.version)\n{tool.read_text()}")
    assert "\N{CHECK MARK} 3.6." in daemon.rack_tool("hostname").stdout
    daemon.rack_tool("upgrade", "--yes")
    assert pod.machines[1].updater.version == "2.6.0"
    assert "\N{CHECK MARK} 3.6." in next(tool.parent.glob("logs/*")).read_text()
