#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>

#include "common/names.hpp"
#include "common/settings.hpp"
#include "common/text.hpp"
#include "ctl/client/client.hpp"
#include "ctl/gcctl/verbs.hpp"
#include "ctl/terminal/command_line.hpp"
#include "ctl/terminal/style.hpp"

namespace gcipu {
namespace {

constexpr const char* shared_options = "--json, --socket and --bus go on either side of a verb.";

[[noreturn]] void bad_usage(const std::string& cause, const std::string& path) {
  throw Error(ErrorKind::invalid_argument, cause,
              fmt::format("see `gcctl {}--help`", path.empty() ? "" : path + " "));
}

Json read_value(const Argument& argument, const std::string& text, const std::string& path) {
  const auto refuse = [&](const char* what) {
    bad_usage(fmt::format("{} must be {}, not \"{}\"", argument.name, what, printable(text)), path);
  };
  if (argument.type == Argument::Type::unit_number) {
    const int64_t number = parse_integer(text).value_or(0);
    if (number < 1 || number > max_units) refuse("a unit's number");
    return number;
  }
  if (argument.type == Argument::Type::seconds) {
    char* end = nullptr;
    const double seconds = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0' || !std::isfinite(seconds) || seconds < 0) {
      refuse("a number of seconds");
    }
    return seconds;
  }
  if (trim(text).empty() || printable(text, 256) != text) refuse("plain text");
  if (argument.type != Argument::Type::flag) return text;
  if (text != "true" && text != "false") refuse("true or false");
  return text == "true";
}

class CommandLine {
 public:
  CommandLine() : app_("Shows and changes the network of a Direct Attach IPU-POD.", "gcctl") {
    app_.get_formatter()->column_width(24);
    app_.fallthrough()->require_subcommand(0, 1);
    auto* socket = app_.add_option("--socket", socket_, "The daemon's socket; also $GCCTL_SOCKET");
    socket->type_name("PATH");
    app_.add_flag("--bus", use_bus_, "Use the system bus, not the socket")->excludes(socket);
    app_.add_flag("--json", as_json_, "Print JSON, for scripts");
    app_.set_version_flag("--version", product_version());
    for (const Verb& verb : verbs()) add(verb);
    app_.footer(
        "Exit status: 0 done, 1 failed or not ready, 2 bad usage, 3 daemon unreachable,\n"
        "4 not permitted.\n\nExample:\n  gcctl status");
  }

  int run(int argc, char** argv) {
    try {
      return parse_and_run(argc, argv);
    } catch (const Error& error) {
      print_error("gcctl", error);
      if (as_json_) fmt::print("{}\n", to_text({{"error", error_json(error)}}, 2));
      return exit_status_for(error);
    }
  }

 private:
  void add(const Verb& verb) {
    const std::string parent = verb.parent();
    CLI::App* command =
        (parent.empty() ? &app_ : commands_.at(parent))->add_subcommand(verb.name(), verb.help);
    command->footer(fmt::format("{}\n\nExample:\n  gcctl {}", shared_options, verb.example));
    for (const Argument& argument : verb.arguments) {
      CLI::Option* option = argument.type == Argument::Type::flag
                                ? command->add_flag(argument.name)->description(argument.help)
                                : command->add_option(argument.name)
                                      ->description(argument.help)
                                      ->type_name(argument.value_name);
      if (argument.type == Argument::Type::texts) {
        option->expected(1, max_units)->allow_extra_args();
      } else {
        option->required(!argument.name.starts_with('-'));
      }
    }
    commands_[verb.path] = command;
  }

  /// The deepest verb on the command line, or null.
  const Verb* chosen() const {
    const Verb* found = nullptr;
    for (const Verb& verb : verbs()) {
      if (commands_.at(verb.path)->parsed()) found = &verb;
    }
    return found;
  }

  [[noreturn]] void need_verb(const std::string& path) const {
    std::vector<std::string> choices;
    for (const Verb& verb : verbs()) {
      if (verb.parent() == path) choices.push_back(verb.name());
    }
    const auto rest = app_.remaining(/*recurse=*/true);
    if (rest.empty()) bad_usage("give one of: " + join(choices), path);
    if (rest.front().starts_with('-')) bad_usage("unknown option " + printable(rest.front()), path);
    const std::string cause = fmt::format(R"(unknown verb "{}"; )", printable(rest.front()));
    if (const std::string meant = mistyped_word(rest.front(), choices); !meant.empty())
      bad_usage(fmt::format(R"({}the nearest is "{}")", cause, meant), path);
    if (path.empty()) bad_usage(cause + "give one of: " + join(choices), path);
    // Whoever typed `power status` or `lease list` wants to look, not to change anything.
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{}`gcctl {}` has {}", cause, path, join(choices)),
                fmt::format("to look, run `gcctl {}`; or see `gcctl {} --help`",
                            path == "lease" ? "leases" : "status", path));
  }

  int parse_and_run(int argc, char** argv) {
    std::string complaint;
    try {
      parse_with_help_verb(app_, argc, argv);
    } catch (const CLI::ExtrasError& error) {
      if (chosen() != nullptr && chosen()->run) complaint = error.what();
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      complaint = error.what();
    }
    const Verb* verb = chosen();
    const std::string path = verb != nullptr ? verb->path : "";
    if (!complaint.empty()) bad_usage(printable(complaint, 200), path);
    if (verb == nullptr || !verb->run) need_verb(path);

    Json arguments = Json::object();
    for (const Argument& argument : verb->arguments) {
      const auto& given = commands_.at(path)->get_option(argument.name)->results();
      for (const std::string& text : given) {
        Json& value = arguments[argument.key];
        (argument.type == Argument::Type::texts ? value.emplace_back() : value) =
            read_value(argument, text, path);
      }
    }
    const std::string socket = use_bus_ ? "" : socket_;
    return verb->run({*client_for(socket), arguments, as_json_, socket});
  }

  CLI::App app_;
  std::map<std::string, CLI::App*> commands_;
  std::string socket_ = default_socket();
  bool use_bus_ = false;
  bool as_json_ = false;
};

}  // namespace
}  // namespace gcipu

int main(int argc, char** argv) try {
  const int status = gcipu::CommandLine().run(argc, argv);
  // Output that was lost, as on a full disk, is a failure.
  return std::fflush(stdout) == 0 ? status : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gcctl: %s\n", error.what());
  return 1;
}
