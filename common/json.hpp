#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "common/address.hpp"
#include "common/error.hpp"
#include "common/json_fwd.hpp"

namespace gcipu {

/// Parses JSON from a program, within the limits of json_scan.hpp. Nothing if it is malformed.
std::optional<Json> parse_json(std::string_view text);

/// Never throws: bytes that are not UTF-8 are replaced.
std::string to_text(const Json& value, int indent = -1);

/// The member of an object, or null when `value` is anything else or lacks the key.
const Json& member(const Json& value, std::string_view key);

/// The member if it is a string, else empty.
std::string string_member(const Json& value, std::string_view key);

/// The cause and the fix.
Json error_json(const Error& error);

void to_json(Json& json, const Ipv4& address);
void to_json(Json& json, const Prefix& prefix);
void to_json(Json& json, const Mac& mac);
void to_json(Json& json, const Endpoint& endpoint);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json(nullptr);
}

/// An empty string stands for "unknown".
inline Json or_null(const std::string& text) { return text.empty() ? Json(nullptr) : Json(text); }

}  // namespace gcipu
