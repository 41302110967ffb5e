#include "common/settings/racks.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "common/text/text.hpp"

namespace gcipu {

std::string as_ranges(const std::vector<int>& numbers) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(numbers[first])
                                 : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(runs, ",");
}

std::string name_units(const std::vector<int>& numbers) {
  return (numbers.size() == 1 ? "unit " : "units ") + as_ranges(numbers);
}

std::string units_are(const std::vector<int>& numbers, std::string_view what) {
  return fmt::format("{} {} {}", name_units(numbers), numbers.size() == 1 ? "is" : "are", what);
}

std::optional<Ipv4> fill_pattern(const std::string& pattern, int unit) {
  std::string text = lower_case(pattern);
  boost::replace_all(text, "{rack}", std::to_string(rack_of(unit)));
  boost::replace_all(text, "{slot}", std::to_string(slot_of(unit)));
  return Ipv4::parse(text);
}

const FactoryScheme& factory_scheme(bool has_several_racks) {
  static const FactoryScheme one{{"10.1.1.{slot}", "10.1.2.{slot}", "10.1.5.{slot}"},
                                 "10.1.0.10-10.1.0.250",
                                 {"10.1.3.101/22"},
                                 "10.1.5.101/24"};
  static const FactoryScheme several{
      {"10.1.{rack}.{slot}", "10.2.{rack}.{slot}", "10.5.{rack}.{slot}"},
      "10.3.248.1-10.3.255.254",
      {"10.1.1.150/16", "10.2.1.150/16", "10.3.1.150/16"},
      "10.5.1.150/16"};
  return has_several_racks ? several : one;
}

}  // namespace gcipu
