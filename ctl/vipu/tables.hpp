#pragma once

#include "ctl/machines/rack.hpp"

// Reads the tables that vipu-admin prints. The order of their columns varies, so a cell is found by
// its heading.
namespace gcipu {

/// A row's cells, keyed by their headings in lower case.
using Row = std::map<std::string, std::string>;

/// The rows under the first line that has all of `headings`. Nothing if there is no such line, or
/// if a row does not fit it.
std::optional<std::vector<Row>> read_table(std::string_view text, const Words& headings);

// A record's members are the headings of its columns. Only an optional one may be missing.

struct Agent {
  std::string name;
  std::string host;
};
BOOST_DESCRIBE_STRUCT(Agent, (), (name, host))

struct ClusterRow {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(ClusterRow, (), (name))

struct AllocationRow {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(AllocationRow, (), (name))

struct PartitionRow {
  std::string name;
  std::string cluster;
  int size = 0;
  std::string state;
  std::optional<int> gcds;

  bool is_active() const { return lower_case(state) == "active"; }
  bool is_broken() const {
    const std::string word = lower_case(state);
    return word.find("err") != std::string::npos || word.find("fail") != std::string::npos;
  }
};
BOOST_DESCRIBE_STRUCT(PartitionRow, (), (name, cluster, size, state, gcds))

/// Reads a list of one `kind` of thing, such as "agent", and gives each row a "name". Throws Error
/// if the list is not understood.
std::vector<Row> read_named_rows(const Printout& printout, const std::string& kind,
                                 const Words& headings);

template <typename Record>
std::vector<Record> read_list(const Printout& printout, const std::string& kind) {
  Words headings;
  boost::mp11::mp_for_each<Members<Record>>([&](auto field) {
    using Column = std::decay_t<decltype(Record().*field.pointer)>;
    if (!Optional<Column> && field.name != std::string("name")) headings.emplace_back(field.name);
  });
  return transformed(read_named_rows(printout, kind, headings), [](const Row& row) {
    Record record;
    boost::mp11::mp_for_each<Members<Record>>([&](auto field) {
      const std::string cell = value_or_empty(row, field.name);
      // Whichever of the two suits the member is taken.
      decode(Json(cell), record.*field.pointer);
      decode(encode(parse_integer(cell)), record.*field.pointer);
    });
    return record;
  });
}

/// Reads lines of the form "key | value".
Row read_pairs(std::string_view text);

}  // namespace gcipu
