#include "common/bus/marshal.hpp"

#include "common/bus/sdbus.hpp"
#include "common/containers.hpp"
#include "common/json.hpp"

namespace gcipu::bus {
namespace {

std::string required(const std::string& type) { return type.substr(type.starts_with('?') ? 1 : 0); }

/// A method's name stands for the record of its reply.
const api::Fields& fields_of(const std::string& record) {
  const api::Record* found = api::find_record(record);
  return found != nullptr ? found->fields : api::find_method(record)->out;
}

void write_record(sdbus::Message& message, const api::Fields& fields, const Json& record) {
  message.openContainer("{sv}");
  for (const api::Field& field : fields) {
    const Json& value = member(record, field.name);
    if (value.is_null()) continue;
    const std::string signature = signature_of(field.type);
    message.openDictEntry("sv") << field.name;
    message.openVariant(signature.data());
    write_value(message, field.type, value);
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

Json read_value(sdbus::Message& message, const std::string& type);

Json read_record(sdbus::Message& message, const api::Fields& fields) {
  Json record;
  if (!message.enterContainer("{sv}")) return record;
  for (const api::Field& field : fields) record[field.name] = nullptr;
  while (message.enterDictEntry("sv")) {
    std::string key;
    message >> key;
    const api::Field* field =
        find_where(fields, [&](const api::Field& f) { return f.name == key; });
    if (field == nullptr) {
      sdbus::Variant from_a_later_release;
      message >> from_a_later_release;
    } else {
      const std::string signature = signature_of(field->type);
      message.enterVariant(signature.data());
      record[key] = read_value(message, field->type);
      message.exitVariant();
    }
    message.exitDictEntry();
  }
  message.clearFlags();
  message.exitContainer();
  return record;
}

/// At the end of a list, `message` becomes false.
Json read_value(sdbus::Message& message, const std::string& type) {
  const std::string name = required(type);
  if (name == "string") return read_plain<std::string>(message);
  if (name == "int") return read_plain<int64_t>(message);
  if (name == "bool") return read_plain<bool>(message);
  if (!name.starts_with("[]")) return read_record(message, fields_of(name));

  Json list = Json::array();
  const std::string signature = signature_of(name.substr(2));
  message.enterContainer(signature.data());
  while (true) {
    Json item = read_value(message, name.substr(2));
    if (!message) break;
    list.push_back(std::move(item));
  }
  message.clearFlags();
  message.exitContainer();
  return list;
}

}  // namespace

std::string signature_of(const std::string& type) {
  const std::string name = required(type);
  if (name == "string") return "s";
  if (name == "int") return "x";
  if (name == "bool") return "b";
  return name.starts_with("[]") ? "a" + signature_of(name.substr(2)) : "a{sv}";
}

void write_value(sdbus::Message& message, const std::string& type, const Json& value) {
  const std::string name = required(type);
  if (name == "string") {
    // The bus refuses text that is not UTF-8, and the round trip mends it.
    message << (value.is_null() ? "" : Json::parse(to_text(value)).get<std::string>());
  } else if (name == "int") {
    message << value.get<int64_t>();
  } else if (name == "bool") {
    message << (value == true);
  } else if (name.starts_with("[]")) {
    const std::string signature = signature_of(name.substr(2));
    message.openContainer(signature.data());
    for (const Json& item : value) write_value(message, name.substr(2), item);
    message.closeContainer();
  } else {
    write_record(message, fields_of(name), value);
  }
}

void write_arguments(sdbus::Message& message, const api::Method& method, const Json& parameters) {
  for (const api::Field& field : method.in) {
    write_value(message, field.type, member(parameters, field.name));
  }
}

Json read_arguments(sdbus::Message& message, const api::Method& method) {
  Json parameters = Json::object();
  for (const api::Field& field : method.in) {
    Json value = read_value(message, field.type);
    if (!field.is_optional() || value != "") parameters[field.name] = std::move(value);
  }
  return parameters;
}

api::Field reply_field(const api::Method& method) {
  return method.out.size() == 1 ? method.out.front() : api::Field{"reply", method.name};
}

void write_reply(sdbus::Message& message, const api::Method& method, const Json& reply) {
  const api::Field field = reply_field(method);
  write_value(message, field.type, method.out.size() == 1 ? member(reply, field.name) : reply);
}

Json read_reply(sdbus::Message& message, const api::Method& method) {
  const api::Field field = reply_field(method);
  Json value = read_value(message, field.type);
  return method.out.size() == 1 ? Json{{field.name, std::move(value)}} : value;
}

}  // namespace gcipu::bus
