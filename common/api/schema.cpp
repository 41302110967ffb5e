#include "common/api/schema.hpp"

#include <fmt/format.h>

#include <map>

#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/text/text.hpp"

namespace gcipu::api {
namespace {

/// These are in the order of ErrorKind. Its last value, `unreachable`, is never sent.
constexpr std::array<std::string_view, 6> error_names{
    "Failed", "InvalidArgument", "NotFound", "NotPermitted", "BadSettings", "NotSaved"};

/// The definition of each named record that has been met, by its line and name.
using Definitions = std::map<std::pair<int, std::string>, std::string>;

std::string describe(Fields fields, Definitions& records);

std::string describe(const Type& type, Definitions& records) {
  const std::string mark = type.is_optional ? "?" : "";
  if (type.kind == Type::Kind::string) return mark + "string";
  if (type.kind == Type::Kind::integer) return mark + "int";
  if (type.kind == Type::Kind::real) return mark + "float";
  if (type.kind == Type::Kind::boolean) return mark + "bool";
  if (type.kind == Type::Kind::list) return mark + "[]" + describe(*type.item, records);
  const Declaration& record = type.declaration;
  const std::string fields = describe(type.fields, records);
  if (record.name == nullptr) return mark + fields;
  records[{record.line, record.name}] =
      fmt::format("\n# {}\ntype {} {}\n", record.doc, record.name, fields);
  return mark + record.name;
}

std::string describe(Fields fields, Definitions& records) {
  if (fields.empty()) return "()";
  const auto lines = transformed(fields, [&](const Field& field) {
    return fmt::format("  {}: {}", field.name, describe(*field.type, records));
  });
  return fmt::format("(\n{}\n)", join(lines, ",\n"));
}

}  // namespace

std::string_view error_name(ErrorKind kind) {
  return error_names.at(kind == ErrorKind::unreachable ? 0 : static_cast<size_t>(kind));
}

ErrorKind error_kind(std::string_view name) {
  const auto* found = std::ranges::find(error_names, name.substr(name.rfind('.') + 1));
  return found == error_names.end() ? ErrorKind::failed : ErrorKind(found - error_names.begin());
}

std::string varlink_description(const std::vector<const Method*>& methods) {
  Definitions records;
  std::string calls;
  for (const Method* method : methods) {
    calls += fmt::format("\n# {}\nmethod {}{} -> {}\n", method->doc, method->name,
                         describe(method->parameters, records),
                         describe(method->reply->fields, records));
  }
  std::string text = fmt::format(
      "# The network of an IPU-POD. Readers must allow for new keys and values.\n"
      "interface {}\n",
      varlink_interface);
  for (const auto& record : records) text += record.second;
  text += calls;
  for (const std::string_view name : error_names)
    text += fmt::format("\nerror {} (message: string, fix: string)\n", name);
  return text;
}

}  // namespace gcipu::api
