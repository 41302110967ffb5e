#pragma once

#include <string>

#include "common/api/schema.hpp"
#include "common/text/json_fwd.hpp"

namespace sdbus {
class Message;
}

// The API's values on the bus. A record is an a{sv} without its nulls, so that it can gain keys
// and keep its signature. An optional argument is "", 0 or false when it is not given.
namespace gcipu::bus {

std::string signature_of(const api::Type& type);

void write_value(sdbus::Message& message, const api::Type& type, const Json& value);

void write_arguments(sdbus::Message& message, const api::Method& method, const Json& parameters);
Json read_arguments(sdbus::Message& message, const api::Method& method);

/// A reply of one field is that field's value, and any other is one record.
api::Field reply_field(const api::Method& method);
void write_reply(sdbus::Message& message, const api::Method& method, const Json& reply);
Json read_reply(sdbus::Message& message, const api::Method& method);

}  // namespace gcipu::bus
