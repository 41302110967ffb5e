// The only source in ctl/ that includes CLI11, which is slow to compile.

#include "ctl/base/terminal/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "common/base/containers.hpp"
#include "common/base/names.hpp"
#include "common/text/text.hpp"
#include "ctl/base/client/client.hpp"
#include "ctl/base/terminal/style.hpp"

namespace gcipu {
namespace {

/// Adds an option to CLI11 in the form that its target calls for.
struct OptionAdder {
  CLI::App& command;
  const Option& option;

  /// A flag's value must be plain, since it may be consent.
  CLI::Option* operator()(bool* flag) const {
    return command.add_flag(option.name(), *flag)
        ->each([&named = option](const std::string& value) {
          if (!contains(Words{"true", "false"}, value))
            throw CLI::ConversionError(fmt::format("{} must be true or false, not \"{}\"",
                                                   named.name(), printable(value)));
        });
  }
  CLI::Option* operator()(const std::function<void()>& set) const {
    return command.add_flag_callback(option.name(), set);
  }
  CLI::Option* operator()(const std::function<void(const std::string&)>& set) const {
    return command.add_option_function<std::string>(option.name(), set);
  }
  template <typename Value>
  CLI::Option* operator()(Value* variable) const {
    return command.add_option(option.name(), *variable);
  }
};

void add_option(CLI::App& command, const Option& option) {
  CLI::Option& added = *std::visit(OptionAdder{command, option}, option.target);
  added.description(option.help)->type_name(option.value_name())->required(option.is_required());
  if (option.help.empty()) added.group("");

  const OptionRules& rules = option.rules;
  if (!rules.excludes.empty()) added.excludes(command.get_option(rules.excludes));
  if (rules.splits_at_commas) added.delimiter(',');
  if (rules.words_each > 0) added.type_size(rules.words_each)->allow_extra_args(false);
  if (rules.words_in_all > 0) added.expected(rules.words_in_all);
  // The option's own help says what it takes, so CLI11's descriptions of its checks are left out.
  if (!rules.choices.empty()) added.check(CLI::IsMember(rules.choices).description(""));
  if (rules.maximum > 0) added.check(CLI::Range(1, rules.maximum).description(""));
  if (rules.is_folder) added.check(CLI::Validator(CLI::ExistingDirectory).description(""));
  if (rules.check.accepts == nullptr) return;
  added.each([&option](const std::string& value) {
    if (option.rules.check.accepts(value)) return;
    throw CLI::ConversionError(fmt::format("{} must be {}, not \"{}\"", option.name(),
                                           option.rules.check.expected, printable(value)));
  });
}

class Parser {
 public:
  Parser(const Tool& tool, Words arguments)
      : tool_(tool), app_(tool.verbs.front().help, tool.name), arguments_(std::move(arguments)) {
    app_.get_formatter()->column_width(tool.help_column);
    app_.fallthrough(!tool.verbs.front().options.empty());
    for (const Verb& verb : tool.verbs) {
      if (is_named(verb.parent())) add(verb);
    }
    app_.set_version_flag("--version", product_version());
  }

  /// Runs the verb that the arguments name, or prints the help or the version.
  int run() {
    // `TOOL help VERB` means `TOOL VERB --help`.
    if (!arguments_.empty() && arguments_.front() == "help") {
      arguments_.erase(arguments_.begin());
      arguments_.emplace_back("--help");
    }
    try {
      // CLI11 takes the words last first.
      app_.parse(Words(arguments_.rbegin(), arguments_.rend()));
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() != 0) refuse(error);
      return app_.exit(error);
    }
    return chosen().run();
  }

 private:
  /// Setting up every verb's options would take longer than most commands do.
  bool is_named(const std::string& path) const {
    return path.empty() || std::ranges::all_of(split(path, ' '), [&](const std::string& word) {
             return contains(arguments_, word);
           });
  }

  void add(const Verb& verb) {
    CLI::App* command = verb.path.empty()
                            ? &app_
                            : commands_.at(verb.parent())->add_subcommand(verb.name(), verb.help);
    commands_[verb.path] = command;
    if (!is_named(verb.path)) return;
    if (!verb.run) command->require_subcommand(1);
    command->footer(fmt::format("{}{}Example:\n  {}", verb.note, verb.note.empty() ? "" : "\n\n",
                                tool_.example_of(verb)));
    for (const Option& option : verb.options) add_option(*command, option);
  }

  /// The deepest verb on the command line.
  const Verb& chosen() const {
    const Verb* found = &tool_.verbs.front();
    for (const Verb& verb : tool_.verbs) {
      if (is_named(verb.path) && commands_.at(verb.path)->parsed()) found = &verb;
    }
    return *found;
  }

  /// The tool's name and that verb, such as "gcctl unit".
  std::string chosen_command() const { return std::string(trim(tool_.name + " " + chosen().path)); }

  [[noreturn]] void bad_usage(const std::string& cause) const {
    throw Error(ErrorKind::invalid_argument, cause,
                fmt::format("see `{} --help`", chosen_command()));
  }

  [[noreturn]] void refuse(const CLI::ParseError& error) const {
    const bool lacks_verb = !chosen().run && error.get_name() == "RequiredError";
    const bool hides_word =
        tool_.hides_stray_words && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
    if (!lacks_verb && !hides_word) bad_usage(printable(error.what(), 200));

    const Words stray = app_.remaining(/*recurse=*/true);
    if (!stray.empty() && stray.front().starts_with(lacks_verb ? "-" : "--"))
      bad_usage("unknown option " + printable(split(stray.front(), '=').front()));
    if (!lacks_verb) bad_usage("there are words too many");
    const Words choices = transformed(tool_.verbs_in(chosen().path), &Verb::name);
    if (stray.empty()) bad_usage("give one of: " + join(choices));
    refuse_verb(stray.front(), choices);
  }

  [[noreturn]] void refuse_verb(const std::string& word, const Words& choices) const {
    const std::string cause = fmt::format(R"(unknown verb "{}"; )", printable(word));
    if (const std::string meant = mistyped_word(word, choices); !meant.empty())
      bad_usage(fmt::format(R"({}the nearest is "{}")", cause, meant));
    if (chosen().shown_by.empty()) bad_usage(cause + "give one of: " + join(choices));
    // Whoever typed `power status` or `lease list` wants to look, not to change anything.
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{}`{}` has {}", cause, chosen_command(), join(choices)),
                fmt::format("to look, run `{} {}`; or see `{} --help`", tool_.name,
                            chosen().shown_by, chosen_command()));
  }

  const Tool& tool_;
  CLI::App app_;
  Words arguments_;
  std::map<std::string, CLI::App*> commands_;
};

}  // namespace

std::vector<const Verb*> Tool::verbs_in(const std::string& path) const {
  std::vector<const Verb*> found;
  for (const Verb& verb : verbs) {
    if (!verb.path.empty() && verb.parent() == path) found.push_back(&verb);
  }
  return found;
}

std::string Tool::example_of(const Verb& verb) const {
  Words words{needs_sudo ? "sudo" : "", name, verb.path, verb.example};
  std::erase(words, "");
  return join(words, " ");
}

int run_tool(const Tool& tool, int argc, char** argv) try {
  int status = 0;
  try {
    // The words are copied first, because `intercept` may blank out passwords.
    const Words arguments(argv + 1, argv + argc);
    const auto intercepted = tool.intercept ? tool.intercept(argc, argv) : std::nullopt;
    status = intercepted ? *intercepted : Parser(tool, arguments).run();
  } catch (const Error& error) {
    print_error(tool.name, error);
    if (tool.on_error) tool.on_error(error);
    status = exit_status_for(error);
  }
  // Output that was lost, as on a full disk, is a failure.
  return std::fflush(stdout) == 0 ? status : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", tool.name.c_str(), error.what());
  return 1;
}

}  // namespace gcipu
