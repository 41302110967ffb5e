#include "common/api/schema.hpp"

#include <fmt/format.h>

#include <map>

#include "common/containers.hpp"
#include "common/names.hpp"
#include "common/text.hpp"

namespace gcipu::api {
namespace {

constexpr std::array<std::pair<ErrorKind, std::string_view>, 6> error_names{{
    {ErrorKind::failed, "Failed"},
    {ErrorKind::invalid_argument, "InvalidArgument"},
    {ErrorKind::not_found, "NotFound"},
    {ErrorKind::not_permitted, "NotPermitted"},
    {ErrorKind::bad_settings, "BadSettings"},
    {ErrorKind::not_saved, "NotSaved"},
}};

/// The definition of each named record that has been met, by its line and name.
using Definitions = std::map<std::pair<int, std::string>, std::string>;

std::string describe(Fields fields, Definitions& records);

std::string describe(const Type& type, Definitions& records) {
  const std::string mark = type.is_optional ? "?" : "";
  switch (type.kind) {
    case Type::Kind::string:
      return mark + "string";
    case Type::Kind::integer:
      return mark + "int";
    case Type::Kind::real:
      return mark + "float";
    case Type::Kind::boolean:
      return mark + "bool";
    case Type::Kind::list:
      return mark + "[]" + describe(*type.item, records);
    case Type::Kind::record:
      break;
  }
  const Declaration& record = type.declaration;
  const std::string fields = describe(type.fields, records);
  if (record.name == nullptr) return mark + fields;
  records[{record.line, record.name}] =
      fmt::format("\n# {}\ntype {} {}\n", record.doc, record.name, fields);
  return mark + record.name;
}

std::string describe(Fields fields, Definitions& records) {
  if (fields.empty()) return "()";
  std::vector<std::string> lines;
  for (const Field& field : fields) {
    lines.push_back(fmt::format("  {}: {}", field.name, describe(*field.type, records)));
  }
  return fmt::format("(\n{}\n)", join(lines, ",\n"));
}

}  // namespace

const Field* find_field(Fields fields, std::string_view name) {
  return find_where(fields, [&](const Field& field) { return field.name == name; });
}

std::string_view error_name(ErrorKind kind) {
  const auto* entry = find_where(error_names, [&](const auto& e) { return e.first == kind; });
  return entry != nullptr ? entry->second : "Failed";
}

ErrorKind error_kind(std::string_view name) {
  name.remove_prefix(name.rfind('.') + 1);
  const auto* entry = find_where(error_names, [&](const auto& e) { return e.second == name; });
  return entry != nullptr ? entry->first : ErrorKind::failed;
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
      "# The network of a Direct Attach pod. Readers must allow for new keys and values.\n"
      "interface {}\n",
      varlink_interface);
  for (const auto& record : records) text += record.second;
  text += calls;
  for (const auto& entry : error_names) {
    text += fmt::format("\nerror {} (message: string, fix: string)\n", entry.second);
  }
  return text;
}

}  // namespace gcipu::api
