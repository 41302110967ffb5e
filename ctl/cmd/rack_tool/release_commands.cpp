#include <sys/stat.h>

#include <filesystem>

#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/terminal/table.hpp"
#include "ctl/cmd/rack_tool/rack_run.hpp"
#include "ctl/machines/release/tool.hpp"

namespace gcipu {
namespace {

namespace fs = std::filesystem;

struct ReleaseOptions {
  /// A version, or for `release add` a path.
  std::string release;
  Words upgrades_from;
  std::optional<std::string> sha256;
  bool is_shared = false;
  bool make_venv = false;
  Words python_packages;
  bool as_json = false;
};

/// One item of `rack_tool release list --json`.
struct ListedRelease {
  Version version;
  std::string folder;
  std::optional<bool> in_use;
  std::optional<Words> upgrades_from;
};
BOOST_DESCRIBE_STRUCT(ListedRelease, (), (version, folder, in_use, upgrades_from))

Words read_patterns(const Words& given) {
  Words patterns = words_in(join(given, " "));
  for (const std::string& pattern : patterns) {
    if (Version::is_pattern(pattern)) continue;
    throw Error(ErrorKind::invalid_argument,
                fmt::format("\"{}\" is not a version", printable(pattern)),
                "write --upgrades-from like 2.4.4,2.5.x");
  }
  return patterns;
}

/// `given` may also be a whole line that sha256sum has printed.
std::string read_checksum(const std::string& given) {
  const Words words = words_in(lower_case(given));
  if (!words.empty() && words[0].size() == 64 &&
      words[0].find_first_not_of("0123456789abcdef") == std::string::npos)
    return words[0];
  throw Error(ErrorKind::invalid_argument, "that is not a SHA-256", "give its 64 hex digits");
}

/// Does `work` with the account's rights, and gives a failure of the file system a fix.
template <typename Work>
auto with_files_as(const Account& account, Work work) try {
  const FilesAs files(account);
  return work();
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("{}: {}", printable(error.path1().string(), 400), error.code().message()),
              fmt::format("check that path, and that {} may use it", account.name));
}

/// A shared release comes only from a tarball, since root would copy whatever a folder linked to.
Release store_shared_release(const fs::path& source) {
  if (geteuid() != 0)
    throw Error(ErrorKind::not_permitted, "only root may change a shared release", "use sudo");
  umask(022);
  if (source.parent_path() == shared_shelf && fs::is_directory(source))
    return Release::open(source);
  if (!fs::is_regular_file(source))
    throw Error(ErrorKind::invalid_argument, "--shared takes only a tarball",
                "give the one that you downloaded");
  Release release = unpack_release(source, shared_shelf);
  const auto let_all_read = [](const fs::path& path) {
    const fs::file_status status = fs::symlink_status(path);
    const bool is_entered = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
    if (!fs::is_symlink(status))
      fs::permissions(path, static_cast<fs::perms>(is_entered ? 0755 : 0644));
  };
  let_all_read(release.folder);
  for (const auto& entry : fs::recursive_directory_iterator(release.folder)) let_all_read(entry);
  release.log_folder();
  return release;
}

Release store_release(const ReleaseOptions& options) {
  const std::string checksum = options.sha256 ? read_checksum(*options.sha256) : "";
  const std::string shelf = own_shelf();
  const bool is_shared = options.is_shared || options.release.starts_with(shared_shelf);
  return with_files_as(is_shared ? account_of(geteuid()) : calling_account(), [&] {
    const fs::path source = fs::canonical(options.release);
    if (!checksum.empty()) verify_checksum(source, checksum);
    if (is_shared) return store_shared_release(source);
    const bool is_there = source.parent_path() == shelf && fs::is_directory(source);
    return is_there ? Release::open(source) : unpack_release(source, shelf);
  });
}

void make_tool_start(const Release& release, const ReleaseOptions& options, Console& console) {
  const auto install = [&](const Words& pip_arguments) {
    console.say(fmt::format("Running `pip install {}` in the release's own environment.",
                            command_line(pip_arguments)));
    install_packages(release, pip_arguments);
  };
  if (!options.python_packages.empty()) install(options.python_packages);
  try {
    return check_tool_starts(release);
  } catch (const LacksModule& lack) {
    const auto list = requirements_of(release);
    if (!(options.make_venv && list)) {
      if (!console.can_ask()) throw;
      console.say(fmt::format("Its tool lacks the Python module {}.", lack.module));
      if (!console.confirm("Download packages for it, into a virtual environment?", true)) throw;
    }
    Words packages;
    // We never guess the package from the module's name, since anyone may have taken that name.
    if (!list) {
      console.ask("The packages that its install.sh names", "", [&](const std::string& answer) {
        packages = words_in(answer);
        if (packages.empty()) throw Error("name at least one");
      });
    }
    install(list ? Words{"--requirement", *list} : packages);
  }
  check_tool_starts(release);
}

int add_release(const ReleaseOptions& options) {
  catch_interrupts();
  Console console(stdout);
  const Words patterns = read_patterns(options.upgrades_from);
  Release release = store_release(options);
  if (!patterns.empty()) release.store_upgrades_from(patterns);
  console.show(fmt::format("Release {} is in {}", release.version.str(), release.folder));
  make_tool_start(release, options, console);
  console.say("Its tool starts.", Tone::good);
  if (release.upgrades_from.empty()) {
    console.warn(
        fmt::format("Upgrades to it are unchecked until you give the starting versions in its "
                    "release notes: `rack_tool release add {} --upgrades-from VERSION,...`",
                    shell_word(release.folder)));
  }
  // A release may be added before the daemon is installed.
  if (!is_in_use(release, status_from(*socket_client()).value_or(api::Status{})))
    console.say(
        fmt::format("`rack_tool release use {}` makes it the pod's.", release.version.str()));
  return 0;
}

int list_releases(const ReleaseOptions& options) {
  const auto status = status_from(*socket_client());
  std::vector<ListedRelease> list;
  Table table({"VERSION", "IN USE", "UPGRADES FROM"});
  Words shelves;
  for (const Release& release : releases_at_hand(status.value_or(api::Status{}))) {
    const bool has_path = !release.upgrades_from.empty();
    ListedRelease& item = list.emplace_back(ListedRelease{release.version, release.folder});
    if (status) item.in_use = is_in_use(release, *status);
    if (has_path) item.upgrades_from = release.upgrades_from;
    const char* in_use = item.in_use == true ? "yes" : "";
    table.add({release.version.str(),
               {status ? in_use : "unknown", Tone::good},
               has_path ? join(release.upgrades_from) : "unchecked"});
    const std::string shelf = printable(fs::path(release.folder).parent_path().string(), 400);
    if (!contains(shelves, shelf)) shelves.push_back(shelf);
  }
  Console console(stdout);
  if (options.as_json) {
    console.show(to_text(encode(list), 2));
  } else if (list.empty()) {
    console.say(
        fmt::format("There is no release in {}. To add one, {}.", own_shelf(), add_release_fix));
  } else {
    console.show(table.str() + "In " + join(shelves, " and "));
  }
  return 0;
}

int use_release(const ReleaseOptions& options) {
  const Release release = find_release(options.release, Site().status());
  put_in_use(release, *socket_client());
  Console(stdout).say(
      fmt::format("The release in use is {}. No machine changes until `rack_tool upgrade`.",
                  release.version.str()));
  return 0;
}

int remove_release(const ReleaseOptions& options) {
  // Only the daemon knows which release is in use, so it must answer if it was ever set up.
  const api::Status status =
      exists(default_settings_path) || exists(default_socket()) ? Site().status() : api::Status{};
  const Release release = find_release(options.release, status);
  if (is_in_use(release, status)) {
    throw Error(fmt::format("release {} is in use", release.version.str()),
                "choose another first, with `rack_tool release use VERSION`");
  }
  with_files_as(release.owner(), [&] { delete_release(release); });
  Console(stdout).show("Removed " + release.folder);
  return 0;
}

}  // namespace

std::vector<Verb> release_commands() {
  static ReleaseOptions given;
  const Option version{"VERSION", &given.release, "As the list shows it"};
  // clang-format off
  return {
      {.path = "release", .help = "Keep releases of the machines' software", .example = "list",
       .shown_by = "release list"},
      {"release add", "Unpack one into ~/IPU-M_releases",
       "IPU_M_SW-2.6.0.tar.gz --upgrades-from 2.5.x",
       {{"SOURCE", &given.release, "A tarball, or a folder"},
        {"--upgrades-from V", &given.upgrades_from, "The starting versions in its release notes",
         {.splits_at_commas = true, .words_each = 1}},
        {"--sha256 SUM", &given.sha256, "Refuse a tarball with another checksum"},
        {"--shared", &given.is_shared, "For every member of gc-ipu; needs sudo"},
        {"--venv", &given.make_venv, "Install its requirements.txt, if need be"},
        {"--python-package P", &given.python_packages, "Install this for its tool",
         {.words_each = 1}}},
       [] { return add_release(given); }},
      {"release list", "List those at hand", "--json",
       {{"--json", &given.as_json, "Print an array"}}, [] { return list_releases(given); }},
      {"release use", "Choose the one that the pod is to run", "2.6.0", {version},
       [] { return use_release(given); }},
      {"release remove", "Delete one, with its logs", "2.5.0", {version},
       [] { return remove_release(given); }}};
  // clang-format on
}

}  // namespace gcipu
