"""The real dhcpd and dnsmasq are asked for leases, and then the daemon that has their files."""

import json

from lab.paths import BIN, UNPACKED
from lab.pod import MANAGEMENT
from lab.racks import RDMA, SwitchedPod
from lab.scripted_dhcp import ScriptedClient
from lab.waiting import until

ASKED = bytes([1, 2, 3, 6, 7, 9, 12, 15, 26, 28, 42, 43, 66, 67, 119, 121, 224, 225])
# The times, the two identifiers, and the broadcast address, which dhcpd leaves out.
OUR_OWN = {51, 58, 59, 54, 61, 28}
RNIC = 3
NAMES = "10.1.3.204 pdu4.site pdu4\n10.1.3.205 pdu5\n10.1.3.53 ns.site\n10.1.3.209 pdu9\n"

DHCPD = r"""
authoritative; ping-check false;
option domain-name "site"; option domain-name-servers ns.site, 192.0.2.53;
option lpr-servers gone.site;
option x code 225 = { boolean, text };
option routes code 121 = array of unsigned integer 8;
shared-network pod {
  option time-offset -3600;
  subnet 10.1.0.0 netmask 255.255.252.0 {
    option routers 10.1.3.1; option ntp-servers 10.1.3.101;
    include "/etc/common.conf";
    pool { range 10.1.0.100 10.1.0.199; option domain-name "guests"; }
    host bmc1 { hardware ethernet 2:0:0:0:0:1; fixed-address 10.1.1.1; }
  }
}
subnet 10.1.5.0 netmask 255.255.255.0 { option interface-mtu 4200; include "/etc/common.conf"; }
option routers 192.0.2.1;
group {
  host gw1 { hardware ethernet 2:0:0:0:0:2; fixed-address 10.1.2.1; }
  host rnic1 { hardware ethernet 2:0:0:0:0:3; fixed-address 10.1.5.1; }
  use-host-decl-names on; option routers 10.1.3.2, 10.1.3.3;
}
host pdu4 {
  hardware ethernet 2:0:0:0:0:4; fixed-address pdu4.site;
  option x true "a;b\x41"; option routes 24, 192, 0, 2, 10, 1, 3, 1;
  option domain-search "a.one", "b.two"; option vendor-encapsulated-options 1:4:31:41:50:43;
  option subnet-mask 255.255.255.0; option ntp-servers 192.0.2.123; option interface-mtu 1400;
}
host pdu5 {
  option dhcp-client-identifier 1:2:0:0:0:0:5; fixed-address 192.0.2.5, 10.1.3.205, 10.1.3.215;
  filename "ztp.cfg"; next-server 10.1.3.69;
}
host roamer { hardware ethernet 2:0:0:0:0:a; option routers 10.1.3.10; }
host retired { hardware ethernet 2:0:0:0:0:b; fixed-address 10.1.3.211; }
"""
LEASES = """
group "racks" { dynamic; supersede domain-name = "racks"; }
host pdu6 { dynamic; hardware ethernet 2:0:0:0:0:c; fixed-address 10.1.3.212; }
host pdu6 { dynamic; deleted; }
host retired { dynamic; deleted; }
host pdu6 {
  dynamic; hardware ethernet 2:0:0:0:0:6; fixed-address 10.1.3.206; group "racks";
  supersede host-name = "six"; supersede routers = 0a:01:03:06; supersede server.filename = "six";
}
lease 10.1.0.199 {
  starts 4 2020/01/02 00:00:00; ends never; binding state active; reserved;
  hardware ethernet 02:00:00:00:00:07;
}
"""

DNSMASQ = f"""
except-interface=eno2
no-resolv
domain=site
domain=rdma,10.1.5.0/24
dhcp-range=set:lan,10.1.0.100,10.1.0.199,12h
dhcp-range=10.1.5.0,static,255.255.255.0
dhcp-option=tag:pdu,option:router,10.1.3.2,10.1.3.3
dhcp-option=tag:lan,3,10.1.3.1
dhcp-option=3,192.0.2.1
dhcp-option={RDMA},3
dhcp-option=tag:{RDMA},option:mtu,4200
dhcp-option=tag:!known,6,192.0.2.53
dhcp-option=tag:lan,42,0.0.0.0
dhcp-option=tag:pdu,121,192.0.2.0/24,10.1.3.1
dhcp-option=tag:pdu,option:domain-search,a.one,b.two
dhcp-option=tag:pdu,option:time-offset,-3600
dhcp-option=tag:odd,225,"a,b # c"
dhcp-option=tag:odd,224,300
dhcp-option-force=tag:odd,226,01:02
tag-if=set:odd,tag:pdu,tag:five
dhcp-boot=tag:five,ztp.cfg,,10.1.3.69
dhcp-host=02:00:00:00:00:01,bmc1,10.1.1.1,infinite
dhcp-host=02:00:00:00:00:04,set:pdu,pdu4
dhcp-host=id:01:02:00:00:00:00:05,set:pdu,set:five,10.1.3.205
dhcp-host=02:00:00:00:00:0a,set:pdu,roamer
dhcp-host=02:00:00:00:00:06,set:pdu
dhcp-host=02:00:00:00:00:08,pdu8
addn-hosts=/etc/more-names
dhcp-optsfile=/etc/options
conf-dir=/etc/more,*.conf
"""


def mac(number):
    return f"02:00:00:00:00:{number:02x}"


def compare(cabled, command, files, ready, fixed):
    """`fixed` numbers the clients that have an address of their own."""
    pod, daemon = cabled(kind=SwitchedPod)
    for link, address in ((MANAGEMENT, "10.1.3.101/22"), (RDMA, "10.1.5.101/24")):
        pod.host.ip(f"address add {address} dev {link}", f"link set {link} up")
    pod.host.ip(f"link set {RDMA} mtu 4200")
    etc = pod.folder / "etc"
    usual = {"hosts": NAMES, "nsswitch.conf": "hosts: files\n", "passwd": "root:x:0:0::/:\n"}
    for name, text in (usual | files).items():
        (etc / name).parent.mkdir(parents=True, exist_ok=True)
        (etc / name).write_text(text)
    in_site = ["unshare", "--mount", "sh", "-ec", f'mount --bind {etc} /etc; exec "$@"', "sh"]
    rnic = pod.machines[1].rnic
    rnic.netns.ip(f"link set {rnic.link} up")
    clients = {
        False: ScriptedClient(pod),
        True: ScriptedClient(pod, mac(RNIC), rnic.netns, rnic.link),
    }

    def answers(checks_udp):
        found = {}
        for number in range(1, 14):
            options = {55: ASKED, 61: b"\1" + bytes([2, 0, 0, 0, 0, number])}
            client = clients[number == RNIC]
            client.checks_udp = checks_udp
            ack = client.lease(mac(number), options)
            if boot_file := ack.options.pop(67, ack.boot_file).rstrip(b"\0"):
                found[number, "boot"] = (boot_file, ack.next_server)
            found[number, "address"] = ack.address if number in fixed else ack.address[:-2]
            found |= {(number, c): value for c, value in ack.options.items() if c not in OUR_OWN}
        return found

    old = pod.host.start([*in_site, *command], pod.folder / "old.log")
    until(lambda: ready in old.output() or old.popen.poll() is not None)
    assert old.popen.poll() is None, old.output()
    setup = [str(BIN / "direct-attach-setup"), "import", "/etc/site.conf", "--dry-run", "--json"]
    daemon.settings = json.loads(pod.host.run(*in_site, *setup).stdout)["settings"]
    theirs = answers(checks_udp=False)
    old.stop()

    daemon.configure()
    daemon.start()
    until(lambda: {link["state"] for link in daemon.status()["links"]} == {"up"})
    assert answers(checks_udp=True) == theirs


def test_the_daemon_answers_as_dhcpd_did(cabled):
    command = [str(UNPACKED / "usr/sbin/dhcpd"), "-d", "--no-pid", "-cf", "/etc/site.conf"]
    command += ["-lf", "/etc/site leases", MANAGEMENT, RDMA]
    files = {
        "site.conf": DHCPD,
        "site leases": LEASES,
        "common.conf": "option log-servers 10.1.3.14;\n",
    }
    compare(cabled, command, files, "Server starting service", fixed=range(1, 8))


def test_the_daemon_answers_as_dnsmasq_did(cabled):
    command = [
        "dnsmasq",
        "-dZ5",
        "-uroot",
        "-C",
        "/etc/site.conf",
        "--dhcp-hostsfile",
        "/etc/rnics",
    ]
    command += ["-l/etc/leases", f"-G{mac(2)},10.1.2.1"]
    files = {
        "site.conf": DNSMASQ,
        "rnics": f"# Rack 1\n{mac(RNIC)},10.1.5.1\n",
        "ethers": f"{mac(6)} 10.1.3.206\n{mac(9)} pdu9\n",
        "more-names": "10.1.3.208 pdu8\n",
        "options": "option:log-server,10.1.3.14\n",
        "more/a.conf": "dhcp-option=7,10.1.3.15\n",
        "more/a.conf.old": f"dhcp-host={mac(11)},10.1.3.211\n",
        "leases": f"0 {mac(7)} 10.1.0.199 * *\n",
    }
    compare(cabled, command, files, "read /etc/options", fixed=range(1, 10))
