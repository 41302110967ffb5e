#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/error.hpp"
#include "common/net/address.hpp"
#include "common/text/json_fwd.hpp"

namespace gcipu {

/// Parses a program's JSON within the limits of json_scan.hpp. Returns nothing if it is malformed.
std::optional<Json> parse_json(std::string_view text);

/// Serialises a value. It never throws, since bytes that are not UTF-8 are replaced.
std::string to_text(const Json& value, int indent = -1);

/// The member of an object, or null when `value` is anything else or lacks the key.
const Json& member(const Json& value, std::string_view key);

/// The keys and values of an object. Anything else has none.
const Json::object_t& entries_of(const Json& value);

/// The member if it is a string, or else an empty string.
std::string string_member(const Json& value, std::string_view key);

/// An error as an object with its message and its fix.
Json error_json(const Error& error);

void to_json(Json& json, const Textual auto& value) { json = value.str(); }

}  // namespace gcipu
