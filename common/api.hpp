#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"

// The control API as data. Introspection and the checking of arguments both come from it.
namespace gcipu::api {

struct Field {
  std::string name;
  /// In Varlink's notation: string, int, bool or a record's name, after any of "?" and "[]".
  std::string type;

  bool is_optional() const { return type.starts_with('?'); }
};

using Fields = std::vector<Field>;

struct Record {
  std::string name;
  std::string summary;
  Fields fields;
};

enum class Access { read, change, stream };

struct Method {
  std::string name;
  std::string summary;
  Access access;
  Fields in;
  Fields out;
};

const std::vector<Record>& records();
const std::vector<Method>& methods();
const Record* find_record(std::string_view name);
const Method* find_method(std::string_view name);

/// The last part of an error's name on the wire, such as "NotPermitted".
std::string_view error_name(ErrorKind kind);
ErrorKind error_kind(std::string_view name);

/// The interface in Varlink's description language.
std::string varlink_description();

}  // namespace gcipu::api
