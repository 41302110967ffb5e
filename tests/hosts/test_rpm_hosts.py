"""Real dnf, with a repository that holds one made-up package."""

import subprocess

import pytest

from installed import needs_root

pytestmark = needs_root

SPEC = """Name: openssh-clients\nVersion: 1\nRelease: 1\nSummary: Brings back the host's ssh
License: Apache-2.0\nBuildArch: noarch\n%description\n%install\nmkdir -p %{buildroot}/usr/bin
ln -s ssh1 %{buildroot}/usr/bin/ssh\n%files\n/usr/bin/ssh\n"""


@pytest.mark.parametrize("manager", ["dnf", "yum"])
def test_a_missing_program_is_installed_by_the_hosts_own_manager(debian, manager, tmp_path):
    host = debian()
    host.install_portable()
    host.pod.boot()
    (tmp_path / "spec").write_text(SPEC)
    folders = ["--define", f"_topdir {tmp_path}", "--define", f"_rpmdir {host.root}/repository"]
    subprocess.run(["rpmbuild", "--quiet", "-bb", *folders, tmp_path / "spec"], check=True)
    subprocess.run(["createrepo_c", "--quiet", host.root / "repository"], check=True)
    host.write("/etc/yum.repos.d/lab.repo", "[lab]\nbaseurl=file:///repository\ngpgcheck=0\n")
    host.write("/etc/dnf/vars/releasever", "7\n")
    # As on Fedora, yum is dnf under the older name.
    host.run(
        "rm /usr/bin/{ssh,apt-get}; program=$(readlink -f /usr/bin/dnf)\n"
        f"cp $program /root/dnf; rm -f /usr/bin/{{dnf,yum}}; mv /root/dnf /usr/bin/{manager}"
    )

    assert f"sudo {manager} install openssh-clients" in host.setup(check=False)[2]
    changes = host.setup("--install-packages", host.passwords())[1]["changes"]
    assert "install openssh-clients" in changes
    assert "OpenSSH" in host.run("ssh -V").stderr
