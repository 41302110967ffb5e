#pragma once

#include <map>
#include <string>

#include "common/base/names.hpp"

namespace gcipu {

/// If this file exists, the controller is secure, and these are vipu-admin's settings for it.
inline constexpr const char* admin_key_path = "/etc/gc-ipu-network/vipu-admin.hcl";

using Blanks = std::map<std::string, std::string>;

/// An entry of the machine profile, with each {name} filled in and quoted for the shell.
std::string from_profile(const std::string& key, const Blanks& blanks = {});

}  // namespace gcipu
