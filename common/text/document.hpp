#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/net/address.hpp"
#include "common/text/json_fwd.hpp"

namespace gcipu {

class Document;

/// One value of a document. Each reader takes the forms that people type, and otherwise throws
/// an Error that gives the file, the line, the key and the cause.
class Value {
 public:
  Value(const Document& document, const Json& json, std::string path)
      : document_(&document), json_(&json), path_(std::move(path)) {}

  bool is_object() const;
  /// A key matches in any case and with stray spaces. A null counts as absent.
  std::optional<Value> find(std::string_view key) const;
  Value at(std::string_view key) const;
  /// Refuses any other key, naming the nearest of these.
  void allow_keys(const std::vector<std::string>& known) const;
  std::vector<std::pair<std::string, Value>> members() const;
  /// A lone value reads as a list of one.
  std::vector<Value> items() const;
  /// The items under `key`, or none if it is absent.
  std::vector<Value> items(std::string_view key) const;

  /// Unlike text(), this keeps the spaces at either end, which a password may have.
  std::string exact_text() const;
  std::string text() const;
  int integer(int lowest, int highest) const;
  bool boolean() const;
  Ipv4 address() const;
  Prefix prefix() const;
  Mac mac() const;
  Endpoint endpoint() const;
  std::string link_name() const;

  [[noreturn]] void fail(const std::string& cause, const std::string& fix = {}) const;

 private:
  [[noreturn]] void expected(std::string_view what) const;
  Value child(std::string_view key, const Json& json) const;
  template <typename T>
  T parsed(std::string_view what) const;

  const Document* document_;
  const Json* json_;
  std::string path_;
};

/// A JSON file as people save it: in UTF-8 or UTF-16, with comments and trailing commas.
class Document {
 public:
  /// Errors about a secret document never quote its content.
  enum class Content { plain, secret };

  Document(std::string name, std::string_view bytes, Content content = Content::plain);

  Value root() const;
  /// The content, with its keys as they are matched and without its nulls, for a program to edit.
  Json tidied() const;

 private:
  friend class Value;
  std::string place(size_t offset) const;
  std::string place_of(const std::string& path) const;

  std::string name_;
  std::string text_;
  bool secret_;
  std::shared_ptr<const Json> json_;
};

/// Reads a file that people edit. If it is there but cannot be read, the Error carries `fix`.
std::optional<std::string> read_typed_file(const std::string& path, const std::string& fix);

}  // namespace gcipu
