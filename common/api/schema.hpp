#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "common/api/declare.hpp"
#include "common/base/error.hpp"
#include "common/base/members.hpp"

// The API's structs as constant data. Introspection, the checking of parameters and D-Bus
// marshalling read this, so none of them is a template.
namespace gcipu::api {

struct Type;

struct Field {
  const char* name;
  const Type* type;
};

using Fields = std::span<const Field>;

struct Type {
  enum class Kind { string, integer, real, boolean, list, record };

  Kind kind;
  bool is_optional = false;
  /// The type of a list's items.
  const Type* item = nullptr;
  /// The fields of a record.
  Fields fields;
  Declaration declaration;
};

struct Method : Declaration {
  Fields parameters;
  const Type* reply;
};

template <typename T>
constexpr Type make_type();

template <typename T>
inline constexpr Type type_of = make_type<T>();

template <typename T>
inline constexpr auto fields_of =
    []<template <typename...> typename List, typename... M>(List<M...>) {
      return std::array<Field, sizeof...(M)>{Field{
          M::name, &type_of<std::remove_cvref_t<decltype(std::declval<T>().*M::pointer)>>}...};
    }(Members<T>());

template <typename T>
constexpr Type make_type() {
  using Kind = Type::Kind;
  if constexpr (Optional<T>) {
    Type type = type_of<typename T::value_type>;
    type.is_optional = true;
    return type;
  } else if constexpr (Vector<T>) {
    return {.kind = Kind::list, .item = &type_of<typename T::value_type>};
  } else if constexpr (Described<T>) {
    return {.kind = Kind::record,
            .fields = fields_of<T>,
            .declaration = declaration_of(static_cast<const T*>(nullptr))};
  } else if constexpr (std::same_as<T, bool>) {
    return {Kind::boolean};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {std::integral<T> ? Kind::integer : Kind::real};
  } else {
    // Enums and addresses travel as text too.
    return {Kind::string};
  }
}

template <typename M>
inline constexpr Method method_of{type_of<M>.declaration, fields_of<M>,
                                  &type_of<typename M::Reply>};

/// The last part of an error's name on the wire, such as "NotPermitted".
std::string_view error_name(ErrorKind kind);
/// The kind of the error with this full name, from either transport.
ErrorKind error_kind(std::string_view name);

/// Describes these methods, and the records that they use, in Varlink's interface language.
std::string varlink_description(const std::vector<const Method*>& methods);

}  // namespace gcipu::api
