// Prints the API's structs as TypeScript, in the form that they have on D-Bus. `./dev lint` checks
// the page against the result. The page's build needs none of it.
#include <boost/mp11/algorithm.hpp>
#include <map>

#include "common/api/methods.hpp"
#include "common/base/members.hpp"

namespace gcipu::api {
namespace {

using PageMethods =
    boost::mp11::mp_list<AssignUnit, BeginRepair, CheckPod, DisableUnit, Discover, ForgetCard,
                         GetHistory, GetImpact, GetReport, GetSensorTrend, GetStatus, GetTrend,
                         GetUnit, ListIpus, ListLeases, ListVitals, Locate, ReplaceUnit,
                         SetForwarding, SetPower, SetUnitEnabled, Trust, UnassignUnit, VacateUnit>;

template <typename T, typename Member>
using TypeOf = std::remove_cvref_t<decltype(std::declval<T>().*Member::pointer)>;

template <typename T>
constexpr const char* api_name = declaration_of(static_cast<const T*>(nullptr)).name;

/// The definition of each named record that has been met.
std::map<std::string, std::string> records;

template <typename T>
std::string typescript();

/// A record leaves out a key whose value is null. Parameters are positional, and so cannot.
template <typename T>
std::string members(bool may_be_left_out) {
  std::string text;
  boost::mp11::mp_for_each<Members<T>>([&]<typename Member>(Member /*member*/) {
    using Type = TypeOf<T, Member>;
    text += fmt::format("{}{}: {}, ", Member::name, may_be_left_out && Optional<Type> ? "?" : "",
                        typescript<Type>());
  });
  return text;
}

template <typename T>
std::string typescript() {
  if constexpr (Optional<T>) {
    return typescript<typename T::value_type>();
  } else if constexpr (Vector<T>) {
    return fmt::format("({})[]", typescript<typename T::value_type>());
  } else if constexpr (Described<T>) {
    std::string record = "{ " + members<T>(/*may_be_left_out=*/true) + "}";
    if (api_name<T> == nullptr) return record;
    return records.emplace(api_name<T>, record).first->first;
  } else if constexpr (NamedEnum<T>) {
    std::string names;
    for (const auto& [value, name] : enumerators<T>) names += fmt::format("| \"{}\" ", name);
    return names;
  } else {
    return std::same_as<T, bool> ? "boolean" : std::is_arithmetic_v<T> ? "number" : "string";
  }
}

/// A reply of one value is sent bare.
template <typename Reply>
std::string reply() {
  if constexpr (boost::mp11::mp_size<Members<Reply>>::value == 1) {
    return typescript<TypeOf<Reply, boost::mp11::mp_front<Members<Reply>>>>();
  } else {
    return typescript<Reply>();
  }
}

void print_types() {
  fmt::print("// Made by web/page_types.cpp.\nexport interface Methods {{\n");
  boost::mp11::mp_for_each<PageMethods>([]<typename Method>(const Method& /*method*/) {
    fmt::print("  {}: {{ parameters: [{}]; reply: {} }};\n", api_name<Method>,
               members<Method>(/*may_be_left_out=*/false), reply<typename Method::Reply>());
  });
  fmt::print("}}\n");
  for (const auto& [name, record] : records) fmt::print("export interface {} {}\n", name, record);
}

}  // namespace
}  // namespace gcipu::api

int main() { gcipu::api::print_types(); }
