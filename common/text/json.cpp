#include "common/text/json.hpp"

#include "common/text/json_scan.hpp"

namespace gcipu {

namespace {

/// The library's own builder copies all of an object's values whenever the object outgrows its
/// room. This one gathers the values first, and makes each object once.
class JsonBuilder : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return take(nullptr); }
  bool boolean(bool value) override { return take(value); }
  bool number_integer(int64_t value) override { return take(value); }
  bool number_unsigned(uint64_t value) override { return take(value); }
  bool number_float(double value, const std::string& /*text*/) override { return take(value); }
  bool string(std::string& value) override { return take(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return open(); }
  bool start_object(size_t /*size*/) override { return open(); }
  bool key(std::string& name) override {
    keys_.push_back(name);
    return values_.size() - starts_.back() < max_json_members;
  }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

  bool end_array() override {
    return close(
        Json::array_t(std::move_iterator(first_value()), std::move_iterator(values_.end())));
  }

  bool end_object() override {
    const auto count = static_cast<size_t>(values_.end() - first_value());
    Json::object_t object;
    object.reserve(count);
    for (size_t back = count; back > 0; --back)
      object[keys_[keys_.size() - back]] = std::move(values_[values_.size() - back]);
    keys_.resize(keys_.size() - count);
    return close(std::move(object));
  }

  Json result() { return std::move(values_.front()); }

 private:
  template <typename Value>
  bool take(Value&& value) {
    values_.emplace_back(std::forward<Value>(value));
    return true;
  }
  bool open() {
    starts_.push_back(values_.size());
    return starts_.size() <= max_json_depth;
  }
  bool close(Json container) {
    values_.erase(first_value(), values_.end());
    starts_.pop_back();
    return take(std::move(container));
  }
  std::vector<Json>::iterator first_value() {
    return values_.begin() + static_cast<ptrdiff_t>(starts_.back());
  }

  std::vector<Json> values_;
  std::vector<std::string> keys_;
  /// Where the values of each open array or object begin.
  std::vector<size_t> starts_;
};

}  // namespace

std::optional<Json> parse_json(std::string_view text) {
  JsonBuilder builder;
  return Json::sax_parse(text, &builder) ? std::optional(builder.result()) : std::nullopt;
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

const Json& member(const Json& value, std::string_view key) {
  static const Json null;
  const auto found = value.find(key);
  return found == value.end() ? null : *found;
}

const Json::object_t& entries_of(const Json& value) {
  static const Json::object_t none;
  return value.is_object() ? value.get_ref<const Json::object_t&>() : none;
}

std::string string_member(const Json& value, std::string_view key) {
  const Json& found = member(value, key);
  return found.is_string() ? found.get<std::string>() : std::string();
}

Json error_json(const Error& error) { return {{"message", error.what()}, {"fix", error.fix()}}; }

}  // namespace gcipu
