#pragma once

#include <boost/container_hash/hash.hpp>
#include <climits>

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"
#include "common/text/document.hpp"
#include "common/text/json_codec.hpp"
#include "common/text/text.hpp"

// Writes and reads the records of the state. Both go by a type's keys(), so the two cannot differ.
// Unlike decode(), the reader refuses what it cannot read, and says where that is.
namespace gcipu::stored {

/// A described struct is stored under its members' names. Other types overload this.
template <Described T>
void keys(auto& key, T& record) {
  boost::mp11::mp_for_each<Members<T>>([&](auto field) { key(field.name, record.*field.pointer); });
}

/// A map is stored as a list of records, each of which holds its key too.
template <SetOrMap Map>
using Entries = std::vector<std::pair<typename Map::key_type, typename Map::mapped_type>>;

/// These are left out when they are unknown or off, so that the file stays short enough to read.
template <typename T>
concept MayBeBlank = std::same_as<T, std::string> || std::same_as<T, bool>;

template <typename T>
concept Scalar = MayBeBlank<T> || std::integral<T> || NamedEnum<T> || Textual<T>;

class Writer {
 public:
  template <typename T>
  static Json write(T& value) {
    if constexpr (Scalar<T>) {
      return encode(value);
    } else if constexpr (Vector<T>) {
      return transformed(value, write<typename T::value_type>);
    } else if constexpr (SetOrMap<T>) {
      Entries<T> entries(value.begin(), value.end());
      return write(entries);
    } else {
      Writer writer;
      keys(writer, value);
      return std::move(writer.record_);
    }
  }

  template <typename T>
  void operator()(const char* key, T& value) {
    if constexpr (Optional<T>) {
      if (value) put(key, write(*value));
    } else if constexpr (MayBeBlank<T>) {
      unless_default(key, value);
    } else {
      put(key, write(value));
    }
  }

  template <typename T>
  void unless_default(const char* key, T& value) {
    if (value != T()) put(key, write(value));
  }

 private:
  Writer() {
    // The library copies every value whenever an object outgrows its room.
    record_.get_ref<Json::object_t&>().reserve(most_keys);
  }
  void put(const char* key, Json value) {
    record_.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
  }

  static constexpr size_t most_keys = 24;
  Json record_ = Json::object();
};

/// Sums up all that would be written, far faster than writing it. It may empty the values.
struct Hasher {
  template <typename T>
  void operator()(const char* key, T& value) {
    if constexpr (Optional<T>) {
      boost::hash_combine(sum, value.has_value());
      if (value) (*this)(key, *value);
    } else if constexpr (std::is_scalar_v<T> || std::same_as<T, std::string>) {
      boost::hash_combine(sum, value);
    } else if constexpr (Textual<T>) {
      boost::hash_combine(sum, value.str());
    } else if constexpr (Vector<T>) {
      boost::hash_combine(sum, value.size());
      for (auto& item : value) (*this)(key, item);
    } else if constexpr (requires { typename T::mapped_type; }) {
      Entries<T> entries(std::move_iterator(value.begin()), std::move_iterator(value.end()));
      (*this)(key, entries);
    } else if constexpr (SetOrMap<T>) {
      std::vector items(value.begin(), value.end());
      (*this)(key, items);
    } else if constexpr (requires { keys(*this, value); }) {
      keys(*this, value);
    } else {
      (*this)(key, value.first);
      (*this)(key, value.second);
    }
  }

  void unless_default(const char* key, auto& value) { (*this)(key, value); }

  size_t sum = 0;
};

/// Refuses a record whose values have the right types, and yet cannot be. Types overload this.
void check(const auto& /*reader*/, const auto& /*record*/) {}

struct Reader {
  template <typename T>
  static T read(const Value& json, std::string_view key = {}) {
    if constexpr (std::same_as<T, bool>) {
      return json.boolean();
    } else if constexpr (std::same_as<T, int>) {
      const bool is_unit = key == "unit" || key == "units" || key == "credentials_key";
      return is_unit ? json.integer(1, max_units) : json.integer(0, INT_MAX);
    } else if constexpr (std::same_as<T, std::string>) {
      constexpr size_t longest = 4096;
      const bool is_path = key == "folder" || key == "write_log";
      std::string text = json.exact_text();
      if (!is_path && !is_plain_text(text, longest)) json.fail("expected printable text");
      return text;
    } else if constexpr (std::same_as<T, Mac>) {
      return json.mac();
    } else if constexpr (Textual<T>) {
      return known(json, T::parse(json.text()));
    } else if constexpr (NamedEnum<T>) {
      return known(json, parse_enum<T>(json.text()));
    } else if constexpr (Vector<T>) {
      return transformed(
          json.items(), [&](const Value& item) { return read<typename T::value_type>(item, key); });
    } else if constexpr (SetOrMap<T>) {
      const auto entries = read<Entries<T>>(json);
      return T(entries.begin(), entries.end());
    } else {
      T record{};
      const Reader reader{json};
      keys(reader, record);
      check(reader, record);
      return record;
    }
  }

  template <typename T>
  void operator()(const char* key, T& value) const {
    if constexpr (Optional<T>) {
      if (const auto found = json.find(key)) value = read<typename T::value_type>(*found, key);
    } else if constexpr (MayBeBlank<T>) {
      unless_default(key, value);
    } else {
      value = read<T>(json.at(key), key);
    }
  }

  template <typename T>
  void unless_default(const char* key, T& value) const {
    if (const auto found = json.find(key)) value = read<T>(*found, key);
  }

  const Value& json;

 private:
  template <typename T>
  static T known(const Value& text, const std::optional<T>& parsed) {
    if (!parsed) text.fail("unknown value");
    return *parsed;
  }
};

}  // namespace gcipu::stored
