#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/text/json_fwd.hpp"

// How a BMC's answers are parsed, and where their links lead. Nothing here trusts their shape.
namespace gcipu {

/// Whether the text is printable and has no space.
bool is_token(std::string_view text);

/// The path of a URL or path from a BMC, or empty if it is unsafe to put in a request. A host in
/// it is dropped, so that a BMC cannot send us, and our password, anywhere else. A relative
/// reference needs the path of the page that gave it.
std::string local_path(std::string_view reference, std::string_view base = {});

/// The path behind a Redfish link object, or empty.
std::string link_path(const Json& link);

/// The name at the end of a path, before any slash or query that follows it.
std::string last_segment(std::string_view path);

/// Parses the page at `path`, and makes its links absolute. It gives null if that is malformed.
Json parse_reply(std::string_view text, std::string_view path);

/// Where a session may be that a POST to `collection` has opened. The likeliest comes first.
std::vector<std::string> session_paths(const std::string& collection, const std::string& location,
                                       const Json& body);

/// The values of If-Match to try for a resource that came with this ETag header, in order.
std::vector<std::string> entity_tags(const std::string& header, const Json& resource);

}  // namespace gcipu
