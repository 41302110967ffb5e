#include "common/text/json.hpp"

#include "common/text/json_scan.hpp"

namespace gcipu {

std::optional<Json> parse_json(std::string_view text) {
  if (check_json_limits(text)) return std::nullopt;
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded()) return std::nullopt;
  return value;
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

const Json& member(const Json& value, std::string_view key) {
  static const Json null;
  const auto found = value.find(key);
  return found == value.end() ? null : *found;
}

const Json::object_t& entries_of(const Json& value) {
  static const Json::object_t none;
  return value.is_object() ? value.get_ref<const Json::object_t&>() : none;
}

std::string string_member(const Json& value, std::string_view key) {
  const Json& found = member(value, key);
  return found.is_string() ? found.get<std::string>() : std::string();
}

Json error_json(const Error& error) { return {{"message", error.what()}, {"fix", error.fix()}}; }

}  // namespace gcipu
