#pragma once

#include "daemon/control/method_table.hpp"

// What Varlink's messages mean, apart from the socket that carries them. Each reply is given as
// the bytes to send.
namespace gcipu::varlink {

std::string success(Json parameters, bool continues = false);
std::string failure(const Error& error);

/// Returns the method that a request calls with good parameters. If there is none it returns the
/// whole reply, which is an error or what introspection has to say.
std::variant<const api::Method*, std::string> resolve(const MethodTable& table,
                                                      const Json& request);

}  // namespace gcipu::varlink
