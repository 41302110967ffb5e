#include "ctl/cmd/doctor/assumptions/table.hpp"

#include "common/files/peek.hpp"
#include "ctl/vipu/tables.hpp"

namespace gcipu {
namespace {

constexpr const char* hardware_page =
#include "hardware_page.inc"
    ;

/// Turns "[text](link)" into its text.
std::string without_links(std::string text) {
  for (size_t end = 0; (end = text.find("](")) != std::string::npos;) {
    text.erase(end, text.find(')', end) + 1 - end);
    text.erase(text.rfind('[', end), 1);
  }
  return text;
}

/// The rows of all the page's tables that have this heading.
std::vector<Row> rows_under(const char* heading) {
  std::vector<Row> rows;
  for (const std::string& section : split(without_links(hardware_page), '#'))
    append(rows, read_table(section, {heading}).value_or(std::vector<Row>()));
  return rows;
}

}  // namespace

std::vector<Assumption> assumption_table() {
  const std::vector<Row> tests = rows_under("risk");
  return transformed(rows_under("id"), [&](const Row& row) {
    const std::string& how = row.at("tried by");
    Assumption one{row.at("id"), row.at("assumption"), value_or_empty(row, "if it is wrong"),
                   how == "survey"};
    if (const Row* test = find_where(tests, [&](const Row& it) { return it.at("test") == how; })) {
      one.command = test->at("command");
      one.risk = test->at("risk");
    }
    return one;
  });
}

}  // namespace gcipu
