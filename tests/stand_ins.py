"""Old programs that cannot be had, made by taking features away from new ones."""


def pose_as_systemd(host, version):
    host.wrap(
        "systemctl",
        f'[ "$1" != --version ] || exec echo "systemd {version}"\n'
        'case "$*" in *--now*) echo "unrecognized option" >&2; exit 1 ;; esac',
    )
    host.wrap(
        "networkctl",
        'case "$*" in *reload*|*--full*|*--json*) echo "Unknown operation" >&2; exit 1 ;; esac',
    )


def pose_as_centos_7(host):
    """Its kernel is taken away when the host boots. OpenSSH 7.5 is the real one."""
    pose_as_systemd(host, 219)
    host.wrap("uname", '[ "$1" != -r ] || exec echo 3.10.0-957.el7.x86_64')
    host.wrap("nmcli", 'case "$*" in *general*reload*) echo "not valid" >&2; exit 2 ;; esac')
    host.wrap("ip", 'case "$*" in *-j*|*-br*) echo "Option is unknown" >&2; exit 255 ;; esac')
    host.run("ln -sf ssh1 /usr/bin/ssh; rm $(command -v nft systemd-sysusers)")
    host.run("update-alternatives --set iptables /usr/sbin/iptables-legacy")
    # As a module, whether or not this kernel has it built in.
    host.run("mount -t tmpfs tmpfs /sys/module; mkdir /sys/module/iptable_filter")
    # D-Bus 1.6 has no such method.
    host.write(
        "/etc/dbus-1/system.d/old.conf",
        '<busconfig><policy context="mandatory">'
        '<deny send_interface="org.freedesktop.DBus" send_member="GetConnectionCredentials"/>'
        "</policy></busconfig>",
    )
    host.run("systemctl reload dbus")
