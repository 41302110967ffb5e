#pragma once

#include <string>

#include "common/credentials.hpp"

namespace gcipu {

/// The value of an Authorization header (RFC 7617).
std::string basic_authorization(const Login& login);

/// Shows whether a login has changed, without giving it away.
std::string login_tag(const Login& login, const std::string& salt);

}  // namespace gcipu
