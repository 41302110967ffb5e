#pragma once

#include "daemon/control/method_table.hpp"

// What Varlink's messages mean, apart from the socket that carries them.
namespace gcipu::varlink {

enum class Continues { no, yes };

Json success(Json parameters, Continues continues = Continues::no);
Json failure(const Error& error);
/// The bytes that carry a message.
std::string framed(const Json& message);

/// Returns the method that a request calls with good parameters. If there is none it returns the
/// whole reply, which is an error or what introspection has to say.
std::variant<const api::Method*, Json> resolve(const MethodTable& table, const Json& request);

}  // namespace gcipu::varlink
