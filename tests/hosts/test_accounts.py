"""Users and groups that only a real LDAP server knows, through the host's own NSS modules."""

import shutil
import subprocess

import pytest

from installed import UNIT, needs_root
from lab.paths import OLD_GLIBC, ROOTS
from lab.release import make_release, pack
from lab.waiting import until
from stand_ins import pose_as_centos_7

pytestmark = needs_root

SLAPD = """include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
moduleload back_mdb
database mdb
suffix dc=pod
directory /var/lib/ldap
"""
DIRECTORY = """dn: dc=pod\nobjectClass: domain\n
dn: uid=remote,dc=pod\nobjectClass: account\nobjectClass: posixAccount
cn: remote\nuidNumber: 5001\ngidNumber: 5001\nhomeDirectory: /home/remote\n
dn: cn=remote,dc=pod\nobjectClass: posixGroup\ngidNumber: 5001\n
dn: cn=gc-ipu,dc=pod\nobjectClass: posixGroup\ngidNumber: 5000\nmemberUid: remote\n
"""
SSSD = """[sssd]\nservices = nss\ndomains = pod\n[domain/pod]\nid_provider = ldap
ldap_uri = ldap://127.0.0.1\nldap_search_base = dc=pod\nldap_id_use_start_tls = false\n"""


def join_directory(host, module):
    host.write("/root/slapd.conf", SLAPD)
    host.write("/root/directory.ldif", DIRECTORY)
    host.run("rm -f /var/lib/ldap/*; slapadd -f /root/slapd.conf -l /root/directory.ldif")
    host.run("systemd-run -p Type=forking slapd -f /root/slapd.conf -h ldap://127.0.0.1")
    host.write("/etc/nslcd.conf", "uid nslcd\ngid nslcd\nuri ldap://127.0.0.1\nbase dc=pod\n")
    host.write("/etc/sssd/sssd.conf", SSSD)
    host.write("/etc/nsswitch.conf", f"passwd: files {module}\ngroup: files {module}\n")
    service = {"ldap": "nslcd", "sss": "sssd"}[module]
    host.run(f"chmod 600 /etc/sssd/sssd.conf; systemctl restart {service} dbus")
    until(lambda: "gc-ipu" in host.run("id remote", check=False).stdout)
    host.run("install -d -o remote -g remote /home/remote")


def remote_user_changes_the_pod(host):
    host.configure()
    host.run(f"systemctl start {UNIT}; useradd guest")
    host.wait_for_bus()
    for transport in ("", "--bus"):
        assert host.run(f"gcctl {transport} forward enable", "guest", check=False).returncode == 4
        host.run(f"gcctl {transport} forward enable; gcctl forward disable", "remote")
    return len(host.journal("GCIPU_EVENT=forwarding GCIPU_USER=remote")) == 4


@pytest.mark.parametrize("module", ["ldap", "sss"])
def test_a_user_and_the_group_can_come_from_a_directory(debian, module):
    host = debian()
    join_directory(host, module)
    host.install_portable()
    assert host.out("stat -c %g /etc/gc-ipu-network/credentials.json") == "5000"
    assert remote_user_changes_the_pod(host)

    tarball = pack(make_release(host.pod.folder, "2.6.0"))
    host.write(f"/root/{tarball.name}", tarball.read_bytes())
    host.run(f"mv /root/{tarball.name} /tmp; SUDO_UID=5001 rack_tool release add /tmp/*.gz")
    assert host.out("stat -c %U /home/remote/IPU-M_releases/*") == "remote"


def test_they_resolve_under_glibc_2_17_on_an_old_kernel(old_host):
    host = old_host
    pose_as_centos_7(host)
    join_directory(host, "ldap")
    host.install_portable()
    # A module must suit its glibc, and of those that can be had only Debian 11's suits this one.
    shutil.copytree(OLD_GLIBC, host.root / "old", symlinks=True)
    shutil.copy(next(ROOTS.glob("host-bullseye/lib/*/libnss_ldap.so.2")), host.root / "old")
    daemon = host.root / "usr/sbin/gc-ipu-networkd"
    subprocess.run(["patchelf", "--set-interpreter", "/old/ld-2.17.so", daemon], check=True)
    start = "/usr/bin/env LD_LIBRARY_PATH=/old gc-ipu-networkd --user gc-ipu-network"
    override = f"[Service]\nExecStart=\nExecStart={start}\n"
    host.write(f"/etc/systemd/system/{UNIT}.service.d/old.conf", override)
    host.run("systemctl daemon-reload")
    assert remote_user_changes_the_pod(host)
    libraries = host.out(f"cat /proc/{host.show('MainPID')}/maps")
    assert ("/old/libc-2.17.so" in libraries, "/old/libnss_ldap" in libraries) == (True, True)
