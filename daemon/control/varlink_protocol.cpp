#include "daemon/control/varlink_protocol.hpp"

#include <algorithm>
#include <limits>

#include "common/base/containers.hpp"
#include "common/base/names.hpp"

namespace gcipu::varlink {
namespace {

constexpr std::string_view service_interface = "org.varlink.service";
constexpr const char* service_description = R"(interface org.varlink.service

method GetInfo() -> (
  vendor: string, product: string, version: string, url: string, interfaces: []string
)

method GetInterfaceDescription(interface: string) -> (description: string)

error InterfaceNotFound (interface: string)
error MethodNotFound (method: string)
error InvalidParameter (parameter: string)
error ExpectedMore ()
)";

std::string framed(Json message, Json parameters) {
  // They are added last, because an object copies its values when it grows.
  message["parameters"] = std::move(parameters);
  return to_text(message) + '\0';
}

std::string named_failure(std::string_view interface, std::string_view name, Json parameters) {
  return framed({{"error", fmt::format("{}.{}", interface, name)}}, std::move(parameters));
}

std::string protocol_failure(std::string_view name, const char* key, const std::string& value) {
  return named_failure(service_interface, name, {{key, value}});
}

std::optional<std::string> find_invalid_field(api::Fields fields, const Json& object);

bool has_type(const Json& value, const api::Type& type) {
  using Limits = std::numeric_limits<int>;
  if (value.is_null()) return type.is_optional;
  switch (type.kind) {
    case api::Type::Kind::string:
      return value.is_string();
    case api::Type::Kind::integer:
      return value.is_number_integer() && value.get<double>() >= Limits::min() &&
             value.get<double>() <= Limits::max();
    case api::Type::Kind::real:
      return value.is_number();
    case api::Type::Kind::boolean:
      return value.is_boolean();
    case api::Type::Kind::list:
      return value.is_array() && std::all_of(value.begin(), value.end(), [&](const Json& item) {
               return has_type(item, *type.item);
             });
    case api::Type::Kind::record:
      break;
  }
  return !find_invalid_field(type.fields, value);
}

/// The name of a field that is missing, unknown or of the wrong type.
std::optional<std::string> find_invalid_field(api::Fields fields, const Json& object) {
  if (!object.is_null() && !object.is_object()) return "parameters";
  for (const auto& [key, value] : entries_of(object)) {
    if (find_by(fields, &api::Field::name, key) == nullptr) return key;
  }
  for (const api::Field& field : fields) {
    if (!has_type(member(object, field.name), *field.type)) return field.name;
  }
  return std::nullopt;
}

std::string introspect(const MethodTable& table, const std::string& method,
                       const Json& parameters) {
  if (method.ends_with(".GetInfo")) {
    return success({{"vendor", "The gc-ipu-network project"},
                    {"product", "gc-ipu-networkd"},
                    {"version", product_version()},
                    {"url", "man:gc-ipu-networkd(8)"},
                    {"interfaces", Json::array({varlink_interface, service_interface})}});
  }
  if (!method.ends_with(".GetInterfaceDescription"))
    return protocol_failure("MethodNotFound", "method", method);
  const std::string interface = string_member(parameters, "interface");
  if (interface == varlink_interface)
    return success({{"description", api::varlink_description(table.methods())}});
  if (interface == service_interface) return success({{"description", service_description}});
  if (interface.empty()) return protocol_failure("InvalidParameter", "parameter", "interface");
  return protocol_failure("InterfaceNotFound", "interface", interface);
}

}  // namespace

std::string success(Json parameters, bool continues) {
  return framed(continues ? Json{{"continues", true}} : Json::object(), std::move(parameters));
}

std::string failure(const Error& error) {
  return named_failure(varlink_interface, api::error_name(error.kind()), error_json(error));
}

std::variant<const api::Method*, std::string> resolve(const MethodTable& table,
                                                      const Json& request) {
  const std::string name = string_member(request, "method");
  const Json& parameters = member(request, "parameters");
  const size_t dot = name.rfind('.');
  const std::string interface = name.substr(0, dot);
  if (interface == service_interface) return introspect(table, name, parameters);
  if (interface != varlink_interface)
    return protocol_failure("InterfaceNotFound", "interface", interface);
  const api::Method* method = table.find(name.substr(dot + 1));
  if (method == nullptr) return protocol_failure("MethodNotFound", "method", name);
  if (const auto invalid = find_invalid_field(method->parameters, parameters))
    return protocol_failure("InvalidParameter", "parameter", *invalid);
  if (method->access == api::Access::stream &&
      (member(request, "oneway") == true || member(request, "more") != true))
    return named_failure(service_interface, "ExpectedMore", Json::object());
  return method;
}

}  // namespace gcipu::varlink
