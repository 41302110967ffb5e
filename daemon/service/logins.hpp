#pragma once

#include "common/credentials.hpp"
#include "daemon/store/state.hpp"

// Which entry under "units" in the credentials is each part's. An entry goes to the part that has
// its number when it is written, and stays with that part until it is edited.
namespace gcipu {

void assign_logins(State& state, const Credentials& credentials, const std::vector<Pin>& pins);

/// Its own, or else the shared one.
std::optional<Login> login_of(const Device& device, const Credentials& credentials);

}  // namespace gcipu
