#pragma once

#include <optional>

namespace gcipu {

inline constexpr const char* connect_flag = "--connect-for-ssh";
/// Starts what the helper prints when it has no connection for ssh.
inline constexpr const char* cannot_connect = "cannot connect: ";
/// Names the file in memory that holds the password.
inline constexpr const char* password_variable = "GCIPU_SSH_PASSWORD_FILE";

/// ssh runs the calling tool again, to fetch the password and to make a connection that is bound to
/// the pod's link. Every tool that uses Remote calls this first, and exits if it gives a status.
std::optional<int> serve_ssh(int argc, char** argv);

}  // namespace gcipu
