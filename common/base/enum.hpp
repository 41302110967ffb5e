#pragma once

#include <algorithm>
#include <array>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <optional>
#include <string_view>

// Names for an enum that is declared with BOOST_DEFINE_ENUM_CLASS. The name of an enumerator is
// its identifier with dashes for underscores: `no_carrier` is "no-carrier".
namespace gcipu {

template <typename E>
concept NamedEnum = boost::describe::has_describe_enumerators<E>::value;

template <typename Enumerator>
inline constexpr auto dashed_name = [] {
  constexpr std::string_view identifier = Enumerator::name;
  std::array<char, identifier.size() + 1> name{};
  std::replace_copy(identifier.begin(), identifier.end(), name.begin(), '_', '-');
  return name;
}();

/// Each enumerator with its name, in the order of declaration.
template <NamedEnum E>
inline constexpr auto enumerators =
    []<template <typename...> typename List, typename... Enumerator>(List<Enumerator...>) {
      return std::array{std::pair{Enumerator::value, dashed_name<Enumerator>.data()}...};
    }(boost::describe::describe_enumerators<E>());

/// Returns "unknown" for a value that is not an enumerator.
template <NamedEnum E>
constexpr const char* name_of(E value) {
  for (const auto& [enumerator, name] : enumerators<E>) {
    if (enumerator == value) return name;
  }
  return "unknown";
}

template <NamedEnum E>
constexpr std::optional<E> parse_enum(std::string_view text) {
  for (const auto& [enumerator, name] : enumerators<E>) {
    if (text == name) return enumerator;
  }
  return std::nullopt;
}

}  // namespace gcipu
