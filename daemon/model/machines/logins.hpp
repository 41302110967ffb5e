#pragma once

#include "common/credentials.hpp"
#include "daemon/model/state.hpp"

namespace gcipu {

/// Works out which entry under "units" in the credentials belongs to each part. An entry goes to
/// the part that has its number when it is written, and stays with that part until it is edited.
void assign_logins(State& state, const Credentials& credentials, const std::vector<Pin>& pins);

/// Returns a salted hash that shows whether a login has changed, without giving it away.
std::string login_tag(const Login& login, const std::string& salt);

}  // namespace gcipu
