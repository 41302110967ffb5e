#include "daemon/clients/bmc_links.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "common/base/containers.hpp"
#include "common/text/json.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

/// This is RFC 3986, but some services write their links from the root or from the service root.
std::string resolve(const std::string& reference, std::string_view base) {
  constexpr std::array services{"AccountService", "Chassis", "Managers", "SessionService",
                                "Systems"};
  const std::string first = reference.substr(0, reference.find_first_of("/?"));
  const std::string page(base.substr(0, base.find('?')));
  if (first.empty()) return page + reference;
  if (first == "redfish") return "/" + reference;
  if (contains(services, first)) return "/redfish/v1/" + reference;
  const size_t query = std::min(reference.find('?'), reference.size());
  const std::filesystem::path joined =
      page.substr(0, page.rfind('/') + 1) + reference.substr(0, query);
  return joined.lexically_normal().string() + reference.substr(query);
}

void resolve_links(Json& value, std::string_view base) {
  if (!value.is_structured()) return;
  for (auto it = value.begin(); it != value.end(); ++it) {
    resolve_links(*it, base);
    if (!value.is_object() || !it->is_string()) continue;
    const std::string& key = it.key();
    const auto& link = it->get_ref<const std::string&>();
    const bool is_link = key == "@odata.id" || key == "target" || key.ends_with("@odata.nextLink");
    if (!is_link || link.starts_with('/')) continue;
    if (std::string path = local_path(link, base); !path.empty()) *it = std::move(path);
  }
}

/// Python's servers write NaN and Infinity, which are not JSON. And an enumeration may have more
/// keys than parse_json() allows, so with `as_list` they and their values become one flat list.
std::string as_strict_json(std::string_view text, bool as_list) {
  constexpr std::array<std::string_view, 4> non_numbers{"NaN", "-NaN", "Infinity", "-Infinity"};
  std::string strict;
  strict.reserve(text.size());
  for (int depth = 0; !text.empty();) {
    const char c = text.front();
    size_t length = 1;
    if (c == '"') {
      while (length < text.size() && text[length] != '"') length += text[length] == '\\' ? 2U : 1U;
      length = std::min(length + 1, text.size());
    }
    if (c == '{' || c == '[') ++depth;
    const auto* word =
        c == 'N' || c == 'I' || c == '-'
            ? find_where(non_numbers, [&](auto one) { return text.starts_with(one); })
            : nullptr;
    if (word != nullptr) {
      length = word->size();
      strict += "null";
    } else if (as_list && depth == 2 && (c == '{' || c == '}' || c == ':')) {
      strict += c == '{' ? '[' : c == '}' ? ']' : ',';
    } else {
      strict += text.substr(0, length);
    }
    if (c == '}' || c == ']') --depth;
    text.remove_prefix(length);
  }
  return strict;
}

/// The keys are appended, since a search for each would take a time that grows with their square.
Json object_from(Json& list) {
  Json::object_t object;
  object.reserve(list.size() / 2);
  for (size_t at = 0; at + 1 < list.size(); at += 2) {
    if (list[at].is_string())
      object.emplace_back(list[at].get<std::string>(), std::move(list[at + 1]));
  }
  return object;
}

void add_once(std::vector<std::string>& list, const std::string& text) {
  if (!text.empty() && !contains(list, text)) list.push_back(text);
}

}  // namespace

bool is_token(std::string_view text) {
  constexpr size_t longest = 1024;
  return !text.empty() && text.size() <= longest &&
         std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

std::string local_path(std::string_view reference, std::string_view base) {
  reference = trim(reference.substr(0, reference.find('#')));
  for (const std::string_view start : {"https://", "http://", "//"}) {
    if (lower_case(reference.substr(0, start.size())) != start) continue;
    reference.remove_prefix(std::min(reference.find('/', start.size()), reference.size()));
    break;
  }
  std::string path;
  for (const char c : reference) {
    const auto byte = static_cast<uint8_t>(c);
    path += c == ' ' || byte > 127 ? fmt::format("%{:02X}", byte) : std::string(1, c);
  }
  if (is_token(path) && !path.starts_with('/') && !base.empty()) path = resolve(path, base);
  return path.starts_with('/') && is_token(path) ? path : std::string();
}

std::string link_path(const Json& link) { return local_path(string_member(link, "@odata.id")); }

std::string last_segment(std::string_view path) {
  path = path.substr(0, path.find('?'));
  path = path.substr(0, path.find_last_not_of('/') + 1);
  return std::string(path.substr(path.rfind('/') + 1));
}

Json parse_reply(std::string_view text, std::string_view path) {
  const bool is_enumeration = last_segment(path) == "enumerate";
  Json reply = parse_json(as_strict_json(text, is_enumeration)).value_or(Json());
  if (!is_enumeration) resolve_links(reply, path);
  if (is_enumeration && reply.is_object()) {
    for (Json& value : reply) {
      if (value.is_array()) value = object_from(value);
    }
  }
  return reply;
}

std::vector<std::string> session_paths(const std::string& collection, const std::string& location,
                                       const Json& body) {
  std::vector<std::string> paths;
  add_once(paths, local_path(location, collection));
  add_once(paths, link_path(body));
  const std::string folder = collection.ends_with('/') ? collection : collection + "/";
  for (const std::string& id : {last_segment(location), string_member(body, "Id")})
    add_once(paths, local_path(folder + id));
  std::erase_if(paths, [&](const std::string& path) {
    return last_segment(path) == last_segment(collection);
  });
  return paths;
}

std::vector<std::string> entity_tags(const std::string& header, const Json& resource) {
  std::vector<std::string> tags;
  for (const std::string& tag : {header, string_member(resource, "@odata.etag")}) {
    if (!is_token(tag)) continue;
    add_once(tags, tag);
    // By RFC 9110 a weak tag matches nothing, and some services hold to that.
    if (tag.starts_with("W/")) add_once(tags, tag.substr(2));
  }
  // Each of our changes sets one property outright, so it is right for any version.
  add_once(tags, "*");
  return tags;
}

}  // namespace gcipu
