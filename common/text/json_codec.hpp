#pragma once

#include <boost/mp11/algorithm.hpp>
#include <limits>

#include "common/base/enum.hpp"
#include "common/base/members.hpp"
#include "common/text/json.hpp"

// JSON for any struct that is listed with BOOST_DESCRIBE_STRUCT. A member may be a string, a
// number, a bool, a named enum, another such struct, a class with str() and parse() such as Mac, or
// an optional, pair, vector, set or map of those. A map is a list of pairs. An Error can be encoded
// too, and is read back as an api::Failure.
namespace gcipu {

template <typename T>
concept Pair = requires {
  typename T::second_type;
};
template <typename T>
concept SetOrMap = requires {
  typename T::key_compare;
};

template <typename T>
Json encode(const T& value) {
  if constexpr (Optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (Pair<T>) {
    return Json::array({encode(value.first), encode(value.second)});
  } else if constexpr (Vector<T> || SetOrMap<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else if constexpr (Described<T>) {
    Json object = Json::object();
    // The library copies every value whenever an object outgrows its room.
    object.get_ref<Json::object_t&>().reserve(boost::mp11::mp_size<Members<T>>::value);
    boost::mp11::mp_for_each<Members<T>>(
        [&](auto field) { object[field.name] = encode(value.*field.pointer); });
    return object;
  } else if constexpr (NamedEnum<T>) {
    return name_of(value);
  } else if constexpr (std::same_as<T, Error>) {
    return error_json(value);
  } else {
    return value;
  }
}

/// Reads what another release of ours may have written, and so never fails. An unknown key is
/// skipped. A value that is missing or of the wrong type leaves `value` as it is. An enum with an
/// unknown name becomes a value that equals no enumerator.
template <typename T>
void decode(const Json& json, T& value) {
  if (json.is_null()) return;
  if constexpr (Optional<T>) {
    decode(json, value.emplace(typename T::value_type()));
  } else if constexpr (Vector<T>) {
    if (!json.is_array()) return;
    value.clear();
    for (const Json& item : json) decode(item, value.emplace_back());
  } else if constexpr (Pair<T>) {
    if (!json.is_array() || json.size() != 2) return;
    decode(json[0], value.first);
    decode(json[1], value.second);
  } else if constexpr (requires { typename T::mapped_type; }) {
    std::vector<std::pair<typename T::key_type, typename T::mapped_type>> entries;
    decode(json, entries);
    value = T(entries.begin(), entries.end());
  } else if constexpr (SetOrMap<T>) {
    std::vector<typename T::key_type> keys;
    decode(json, keys);
    value = T(keys.begin(), keys.end());
  } else if constexpr (Described<T>) {
    boost::mp11::mp_for_each<Members<T>>(
        [&](auto field) { decode(member(json, field.name), value.*field.pointer); });
  } else if constexpr (std::same_as<T, bool>) {
    if (json.is_boolean()) value = json.get<bool>();
  } else if constexpr (std::same_as<T, int>) {
    // D-Bus carries 64 bits, and a number that wrapped round could name another unit.
    constexpr double limit = std::numeric_limits<int>::max();
    if (json.is_number())
      value = static_cast<int>(std::clamp(json.get<double>(), -limit - 1, limit));
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (json.is_number()) value = json.get<T>();
  } else if (const auto* text = json.get_ptr<const std::string*>()) {
    if constexpr (NamedEnum<T>) {
      value = parse_enum<T>(*text).value_or(static_cast<T>(-1));
    } else if constexpr (std::same_as<T, std::string>) {
      value = *text;
    } else {
      value = T::parse(*text).value_or(value);
    }
  }
}

template <typename T>
T decode(const Json& json) {
  T value{};
  decode(json, value);
  return value;
}

}  // namespace gcipu
