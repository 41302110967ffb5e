#include "common/bus/marshal.hpp"

#include "common/base/containers.hpp"
#include "common/bus/sdbus.hpp"
#include "common/text/json.hpp"

namespace gcipu::bus {
namespace {

using Kind = api::Type::Kind;

void write_record(sdbus::Message& message, api::Fields fields, const Json& record) {
  message.openContainer("{sv}");
  for (const api::Field& field : fields) {
    const Json& value = member(record, field.name);
    if (value.is_null()) continue;
    message.openDictEntry("sv") << field.name;
    message.openVariant(signature_of(*field.type).data());
    write_value(message, *field.type, value);
    message.closeVariant().closeDictEntry();
  }
  message.closeContainer();
}

template <typename T>
Json read_plain(sdbus::Message& message) {
  T value{};
  message >> value;
  return value;
}

Json read_value(sdbus::Message& message, const api::Type& type);

Json read_record(sdbus::Message& message, api::Fields fields) {
  Json record;
  if (!message.enterContainer("{sv}")) return record;
  for (const api::Field& field : fields) record[field.name] = nullptr;
  while (message.enterDictEntry("sv")) {
    std::string key;
    message >> key;
    const api::Field* field = find_by(fields, &api::Field::name, key);
    if (field == nullptr) {
      sdbus::Variant from_a_later_release;
      message >> from_a_later_release;
    } else {
      message.enterVariant(signature_of(*field->type).data());
      record[key] = read_value(message, *field->type);
      message.exitVariant();
    }
    message.exitDictEntry();
  }
  message.clearFlags();
  message.exitContainer();
  return record;
}

Json read_list(sdbus::Message& message, const api::Type& item_type) {
  Json list = Json::array();
  message.enterContainer(signature_of(item_type).data());
  // A read past the end of the list makes the message false.
  for (Json item = read_value(message, item_type); message; item = read_value(message, item_type))
    list.push_back(std::move(item));
  message.clearFlags();
  message.exitContainer();
  return list;
}

Json read_value(sdbus::Message& message, const api::Type& type) {
  if (type.kind == Kind::string) return read_plain<std::string>(message);
  if (type.kind == Kind::integer) return read_plain<int64_t>(message);
  if (type.kind == Kind::real) return read_plain<double>(message);
  if (type.kind == Kind::boolean) return read_plain<bool>(message);
  return type.kind == Kind::list ? read_list(message, *type.item)
                                 : read_record(message, type.fields);
}

bool has_bare_reply(const api::Method& method) { return method.reply->fields.size() == 1; }

}  // namespace

std::string signature_of(const api::Type& type) {
  if (type.kind == Kind::string) return "s";
  if (type.kind == Kind::integer) return "x";
  if (type.kind == Kind::real) return "d";
  if (type.kind == Kind::boolean) return "b";
  return type.kind == Kind::list ? "a" + signature_of(*type.item) : "a{sv}";
}

void write_value(sdbus::Message& message, const api::Type& type, const Json& value) {
  if (type.kind == Kind::string) {
    // The bus refuses text that is not UTF-8, and the round trip mends it.
    message << (value.is_null() ? "" : Json::parse(to_text(value)).get<std::string>());
  } else if (type.kind == Kind::integer) {
    message << (value.is_null() ? 0 : value.get<int64_t>());
  } else if (type.kind == Kind::real) {
    message << (value.is_null() ? 0 : value.get<double>());
  } else if (type.kind == Kind::boolean) {
    message << (value == true);
  } else if (type.kind == Kind::list) {
    message.openContainer(signature_of(*type.item).data());
    for (const Json& item : value) write_value(message, *type.item, item);
    message.closeContainer();
  } else {
    write_record(message, type.fields, value);
  }
}

void write_arguments(sdbus::Message& message, const api::Method& method, const Json& parameters) {
  for (const api::Field& field : method.parameters)
    write_value(message, *field.type, member(parameters, field.name));
}

Json read_arguments(sdbus::Message& message, const api::Method& method) {
  Json parameters = Json::object();
  for (const api::Field& field : method.parameters) {
    Json value = read_value(message, *field.type);
    const bool is_left_out = field.type->is_optional && (value == "" || value == 0);
    if (!is_left_out) parameters[field.name] = std::move(value);
  }
  return parameters;
}

api::Field reply_field(const api::Method& method) {
  return has_bare_reply(method) ? method.reply->fields.front() : api::Field{"reply", method.reply};
}

void write_reply(sdbus::Message& message, const api::Method& method, const Json& reply) {
  const api::Field field = reply_field(method);
  write_value(message, *field.type, has_bare_reply(method) ? member(reply, field.name) : reply);
}

Json read_reply(sdbus::Message& message, const api::Method& method) {
  const api::Field field = reply_field(method);
  Json value = read_value(message, *field.type);
  return has_bare_reply(method) ? Json{{field.name, std::move(value)}} : value;
}

}  // namespace gcipu::bus
