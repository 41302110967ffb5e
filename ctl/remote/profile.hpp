#pragma once

#include <map>
#include <string>

namespace gcipu {

inline constexpr const char* site_profile_path = "/etc/gc-ipu-network/machine-profile.json";

using Blanks = std::map<std::string, std::string>;

/// An entry of the machine profile, with each {name} filled in and quoted for the shell.
std::string from_profile(const std::string& key, const Blanks& blanks = {});

}  // namespace gcipu
