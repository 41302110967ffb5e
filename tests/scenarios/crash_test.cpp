#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {

TEST_CASE_METHOD(Racks<1>, "an address whose lease a crash has lost is not given twice") {
  boot_with_labels();
  REQUIRE(becomes_right(3min));
  Port& first = pod.add_guest();
  first.start();
  REQUIRE(until([&] { return first.address.has_value(); }));
  daemon.kill();
  std::string& journal = daemon.disk.journal;
  REQUIRE(has(journal, first.mac.str()));
  SECTION("in zeros") { journal.assign(journal.size(), '\0'); }
  SECTION("with the journal's last line") { journal.resize(journal.rfind('{')); }
  daemon.start();
  Port& second = pod.add_guest();
  second.start();
  REQUIRE(until([&] { return second.address.has_value(); }));
  CHECK(second.address != first.address);
  CHECK(warning("state-damaged") != nullptr);
}

}  // namespace gcipu::simulation
