#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/json.hpp"

namespace gcipu {

class Client;

/// One run of a verb.
struct Invocation {
  Client& client;
  /// By each argument's key. One that was not given is absent.
  Json arguments;
  bool as_json = false;
  /// Empty with --bus.
  std::string socket;
};

struct Argument {
  enum class Type { text, texts, unit_number, seconds, flag };

  /// "--serial" for an option, or "UNIT" for a required positional.
  std::string name;
  std::string key;
  Type type;
  std::string help;
  std::string value_name;
};

struct Verb {
  /// Such as "unit show". A verb with no `run` only holds others.
  std::string path;
  std::string help;
  std::string example;
  std::vector<Argument> arguments;
  /// Returns the exit status.
  std::function<int(const Invocation&)> run;

  std::string name() const { return path.substr(path.rfind(' ') + 1); }
  std::string parent() const { return path.substr(0, path == name() ? 0 : path.rfind(' ')); }
};

const std::vector<Verb>& verbs();

}  // namespace gcipu
