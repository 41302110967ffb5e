// Each way in which a network manager's files can lay claim to a link that is down.

#include <filesystem>
#include <fstream>

#include "common/text/text.hpp"
#include "ctl/host/survey/manager_parts.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

struct ManagerFolder {
  ManagerFolder() {
    REQUIRE(mkdtemp(folder.data()) != nullptr);
    kernel.links = {{.index = 9001, .name = "enp1", .mac = mac(1), .hardware = {mac(1), "mlx5"}},
                    {.index = 9002, .name = "enp12", .mac = mac(2), .hardware = {mac(2), "igb"}}};
  }
  ManagerFolder(const ManagerFolder&) = delete;
  ManagerFolder& operator=(const ManagerFolder&) = delete;
  ~ManagerFolder() { std::filesystem::remove_all(folder); }

  std::string write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = folder + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
    return path;
  }

  /// The links that have a use, with a ! after one that cannot even be shared.
  std::string in_use() const {
    std::vector<std::string> links;
    for (const auto& [link, all] : claims) {
      if (find_where(all, [](const Claim& claim) { return !claim.use.empty(); }) != nullptr)
        links.push_back(link + (find_by(all, &Claim::is_exclusive, true) != nullptr ? "!" : ""));
    }
    return join(links, " ");
  }

  std::string folder = std::filesystem::temp_directory_path() / "claims-XXXXXX";
  KernelView kernel;
  Claims claims;
};

}  // namespace

TEST_CASE_METHOD(ManagerFolder, "claims in the files of ifupdown") {
  const std::string master = "iface br0 inet dhcp\n  ";
  const std::string backup = "\niface backup inet dhcp";
  const auto [text, expected] = GENERATE_COPY(table<std::string, std::string>({
      {"auto enp1\niface enp1 inet manual\n mtu 9000\n# iface enp12 inet dhcp", ""},
      {master + "bridge_ports none\n post-up iptables -A INPUT -i enp1 -j ACCEPT", ""},
      {"auto /enp*=spare\niface spare inet manual", ""},
      {"# a comment \\\niface enp1 inet dhcp", "enp1"},
      {"iface enp1\n address 172.16.9.1/24", "enp1"},
      {"iface enp1 inherits backup" + backup, "enp1"},
      {"iface enp1 inet manual\n up ip address add 172.16.9.1/24 dev $IFACE", "enp1"},
      {"iface enp1 inet manual\n bond-master bond0", "enp1!"},
      {"allow-br0 enp1\niface enp1 inet manual\n ovs_bridge br0", "enp1!"},
      {"iface enp1.7 inet manual\niface enp12:0 inet static", "enp1 enp12"},
      {"iface enp[2-12]", "enp12"},
      {"iface enp${i}", "enp1 enp12"},
      {master + "bridge_ports enp1", "enp1!"},
      {master + "bridge-ports eth7 \\\r\n  enp12\r\n", "enp12!"},
      {master + "bridge_ports enp1.7", "enp1"},
      {master + "bridge_ports all", "enp1! enp12!"},
      {master + "bridge_ports regex enp\\d2 noregex eth.*", "enp12!"},
      {master + "bridge-ports glob enp9-12", "enp12!"},
      {master + "bond-slaves \"enp1 eth7\"", "enp1!"},
      {master + "slaves enp1\n ovs_bonds enp12", "enp1! enp12!"},
      {master + "vlan_raw_device enp1", "enp1"},
      {master + "pre-up /sbin/ip link add link enp12 name br0 type macvlan", "enp12"},
      {"auto /enp*=backup" + backup, "enp1 enp12"},
      {"allow-hotplug lo /enp*/2=backup" + backup, "enp12"},
      {"auto mac/02:*:01=backup" + backup, "enp1"},
      {"auto enp12=backup" + backup, "enp12"},
      {"mapping enp1?\n script /bin/choose", "enp12"},
      {"rename enp1=storage mac/*:02=enp12", "enp1!"},
      {"source none interfaces d/*.cfg", "enp12"},
      {"source-directory d", "enp1"},
  }));
  CAPTURE(text);
  write("d/plain", "iface enp1 inet dhcp");
  write("d/a.cfg", "iface enp12 inet dhcp");
  ifupdown::add_claims(claims, kernel, write("interfaces", text));
  CHECK(in_use() == expected);
}

TEST_CASE_METHOD(ManagerFolder, "claims in ifcfg files") {
  const auto [name, text, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"enp1", "BOOTPROTO=dhcp # it's IPADDR=1\nIPADDR=\"\"", ""},
      {"enp1", "ONBOOT=yes; IPADDR=\\\n172.16.9.1", "enp1"},
      {"enp1", ". ./common", "enp1!"},
      {"enp1-range0", "IPADDR_START=172.16.9.1", "enp1"},
      {"port", "DEVICE=enp1 BRIDGE_UUID=17", "enp1!"},
      {"bond0", "TYPE=OVSBond\nBOND_IFACES=\"eth7\n enp12\"", "enp12!"},
      {"vlan7", "PHYSDEV=12-12", "enp12"},
      {"storage.7", "VLAN=yes", "enp12"},
  }));
  CAPTURE(text);
  write("common", "MASTER=bond0\n. ./common");
  write("ifcfg-storage", "DEVICE=storage\nHWADDR=02:00:00:00:00:02\nUUID=12-12");
  write("ifcfg-" + name, text);
  ifcfg::add_claims(claims, kernel, folder + "/");
  CHECK(in_use() == expected);
}

TEST_CASE_METHOD(ManagerFolder, "claims in a file of systemd-networkd") {
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {"DHCP=yes\nDHCPServer=no\n[Route]\nGateway=_dhcp4", ""},
      {"Address=172.16.9.1/24\nBridge=br0", "enp1!"},
      {"KeepMaster=yes", "enp1!"},
      {"IPVLAN=\\\n  a", "enp1"},
      {"[Route]\nDestination=172.16.0.0/12", "enp1"},
  }));
  claims["enp1"] = {networkd::claim_in(write("claims.network", "[Network]\n" + text))};
  CHECK(in_use() == expected);
}

TEST_CASE_METHOD(ManagerFolder, "claims in NetworkManager's profiles") {
  using network_manager::Profile;
  const Profile::value_type address{"ipv4.addresses", "172.16.9.1/24"};
  const Profile::value_type own{"connection.interface-name", "enp1"};
  auto [profile, expected] = GENERATE_COPY(table<Profile, std::string>({
      {Profile{own}, ""},
      {Profile{own, address, {"connection.autoconnect", "no"}}, ""},
      {Profile{address, {"GENERAL.DEVICES", "eno2"}}, ""},
      {Profile{address}, "enp1 enp12"},
      {Profile{own, {"ipv4.method", "shared"}}, "enp1"},
      {Profile{own, {"connection.controller", "bond0"}, {"connection.autoconnect", "no"}}, "enp1!"},
      {Profile{address, {"match.interface-name", "enp*,!enp1"}}, "enp12"},
      {Profile{{"connection.master", "br0"}, {"match.driver", "mlx*"}}, "enp1!"},
      {Profile{{"connection.type", "macvlan"}, {"macvlan.parent", "enp1"}}, "enp1"},
      {Profile{{"connection.type", "vlan"}, {"vlan.parent", "12-12"}}, "enp12"},
      {Profile{{"connection.type", "vlan"}, {"802-3-ethernet.mac-address", mac(1).str()}}, "enp1"},
  }));
  profile.insert({{"connection.type", "802-3-ethernet"}, {"connection.autoconnect", "yes"}});
  const Profile parent{{"connection.uuid", "12-12"}, {"connection.interface-name", "enp12"}};
  for (const KernelLink& link : kernel.links)
    claims[link.name] = {network_manager::claim_in({parent, profile}, link, true)};
  CHECK(in_use() == expected);
}
