"""Software that cannot be had: the vendor's service, and old versions of common programs."""

import json

from installed import UNIT
from lab.demo import serial_through
from lab.waiting import until

VENDORS_SCRIPT = """#!/bin/sh
trap 'ip address flush dev eno1' TERM
for slice in eno1:10.44.44.1/26 eno1:10.44.44.65/26 \\
  enp9s0f0:10.44.44.201/29 enp9s0f1:10.44.44.241/28
do ip link set ${{slice%:*}} up; ip address replace ${{slice#*:}} dev ${{slice%:*}}; done
echo 1 > /proc/sys/net/ipv4/ip_forward
dnsmasq --no-daemon --port=0 --no-ping --leasefile-ro --except-interface=eno2 \\
  --dhcp-range=10.44.44.20,10.44.44.40,12h --dhcp-range=10.44.44.80,10.44.44.90,12h \\
  --dhcp-range=10.44.44.205,10.44.44.205,12h --dhcp-range=10.44.44.250,10.44.44.250,12h {hosts} &
wait
"""


def set_up_as_the_vendor(host):
    """A stand-in: the real service is not public."""
    pod = host.pod
    hosts = [f"--dhcp-host={m.bmc.mac},10.44.44.{20 + n}" for n, m in pod.machines.items()]
    hosts += [f"--dhcp-host={m.gateway.mac},10.44.44.{80 + n}" for n, m in pod.machines.items()]
    host.write("/usr/local/bin/vendors", VENDORS_SCRIPT.format(hosts=" ".join(hosts)))
    host.write(
        f"/etc/systemd/system/{UNIT}.service",
        "[Service]\nExecStart=sh /usr/local/bin/vendors\nExecStop=ip address flush dev enp9s0f0\n"
        "[Install]\nWantedBy=multi-user.target\n",
    )
    config = {"count": 2, "mgmt": "eno1", "rnic": pod.rdma_links, "allow_port_forwarding": True}
    config |= {"ext_net_if": "eno2", "master_gw_ip": "10.44.44.81"}
    host.write("/var/lib/gc-ipu-network/config.json", json.dumps(config))
    host.run("mount -o remount,rw /proc/sys || umount /proc/sys")
    host.run(f"systemctl daemon-reload; systemctl reenable {UNIT}; systemctl start {UNIT}")
    host.run(
        "iptables -t nat -A PREROUTING -i eno2 -p tcp --dport 7800 -m comment --comment 'BMC one'"
        " -j DNAT --to-destination 10.44.44.21:443\n"
        "iptables -t nat -A PREROUTING -p tcp --dport 8080 -j DNAT --to-destination 172.17.0.2\n"
        "iptables -t nat -A POSTROUTING -o eno1 -j MASQUERADE"
    )
    pod.host.nft(
        "table ip theirs { chain in { type nat hook prerouting priority -100;"
        " tcp dport 7801 counter dnat to 10.44.44.22:443; }; }"
    )
    pod.boot()
    until(lambda: "null" not in json.dumps(pod.truth()))
    assert serial_through(pod, 7801) == pod.machines[2].serial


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
