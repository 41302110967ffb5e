#include "common/text/text.hpp"
#include "ctl/base/views/views.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

TEST_CASE("wrapping keeps a command on one line") {
  const std::string text =
      wrap("  Fix: ", std::string(60, 'x') + " run `gcctl unit replace 2` now");
  CHECK(text.ends_with(" run\n       `gcctl unit replace 2` now\n"));
}

TEST_CASE("a row that is added on top stays below the headings") {
  Table rack({"UNIT", "SERIAL"});
  rack.add_on_top({Cell("1"), Cell("low")});
  rack.add_on_top({Cell("2"), Cell("high")});
  CHECK(rack.str().ends_with("\n2     high\n1     low\n"));
}

TEST_CASE("status fits 80 columns with the widest values, and passes on no escape code") {
  const api::Part part{Ipv4::parse("192.168.100.200"), Mac::broadcast(), api::PartState::booting};
  const api::Unit unit{
      256, "\x1b[2J" + std::string(60, '8'), api::UnitState::incomplete, true, part, part, {part}};
  const std::string view = status_view({.units = {unit}});
  for (const std::string& line : split(view, '\n')) {
    // On a terminal the colours take no room.
    CHECK(line.size() <=
          line_width + 9 * static_cast<size_t>(std::ranges::count(line, '\x1b') / 2));
  }
  CHECK(has(view, "192.168.100.200 192.168.100.200 192.168.100.200"));
  CHECK(!has(view, "\x1b[2J"));
}

TEST_CASE("a table counts and cuts whole characters, and text from people keeps its letters") {
  Table table;
  table.add({Cell("Lüfter"), Cell("a")});
  table.add({Cell("Lufter"), Cell("b")});
  CHECK(table.str() == "Lüfter  a\nLufter  b\n");
  CHECK(first_characters("Lüfter", 2) == "Lü");
  CHECK(shown(std::string("Lüfter \x1b[2J \xfc \xc2\x9b")) == R"(Lüfter \x1b[2J \xfc \xc2\x9b)");
  CHECK((is_plain_text("üü", 2) && !is_plain_text("üüü", 2)));
}
