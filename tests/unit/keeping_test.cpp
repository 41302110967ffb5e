// What the tools must not lose: passwords, and the files of a backup.
#include "common/files/peek.hpp"
#include "common/settings/credentials.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/credentials_file.hpp"
#include "ctl/host/backup/backup.hpp"
#include "tests/unit/helpers.hpp"
#include "tests/unit/scratch_folder.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

/// The entry of `parts` for mac(number), which was rotated on that day of January, if on any.
Json part_login(size_t number, const char* password, int day = 0, const char* pending = nullptr) {
  Json entry{{"mac", mac(number)}, {"username", "root"}, {"password", password}};
  if (day > 0) entry["rotated"] = fmt::format("2026-01-{:02}T00:00:00Z", day);
  if (pending != nullptr) entry["new_password"] = pending;
  return entry;
}

std::string with_parts(const std::vector<Json>& parts) { return to_text({{"parts", parts}}); }

std::string passwords_in(const std::string& text) {
  return join(parse_credentials("file", text).passwords(), " ");
}

std::string merged_logins(const std::string& on_file, const std::string& given,
                          bool given_is_newer = true) {
  Json file = editable_credentials("file", on_file);
  merge_credentials(file, editable_credentials("given", given), given_is_newer);
  return passwords_in(format_credentials("file", file));
}

}  // namespace

TEST_CASE("given passwords are added to those on file, however either is spelt") {
  const std::string on_file = R"({
    "BMC": {"password": "b"}, "units": {"02": {"bmc": {"password": "u"}}},
    "parts": {"MAC": "02-00-00-00-00-01", "Username": "root", "Password": "p"}})";
  const auto [given, expected] = GENERATE(table<std::string, std::string>({
      {"{}", "b u p"},
      {R"({"bmc": {"password": ""}, "units": {"2": {"bmc": {"password": ""}}}})", "b u p"},
      {R"({"bmc": null, "units": {}, "parts": []})", "b u p"},
      {R"({"parts": [{"username": "root", "password": ""}]})", "b u p"},
      {R"({"bmc": {"password": "B"}, "gateway": {"password": "G"}})", "B G u p"},
      {R"({"units": {"2": {"gateway": {"password": "G"}}}})", "b u G p"},
      {R"({"units": {"2": {"bmc": {"password": "U"}}, "3": {"bmc": {"password": "V"}}}})",
       "b U V p"},
      {with_parts({part_login(2, "Q")}), "b u p Q"},
      {with_parts({part_login(1, "P")}), "b u P"},
      {with_parts({part_login(1, "")}), "b u p"},
  }));
  CAPTURE(given);
  CHECK(merged_logins(on_file, given) == expected);
}

TEST_CASE("of two entries for one part the later stays, whichever is on file") {
  const auto [earlier, later, expected] = GENERATE(table<Json, Json, std::string>({
      {part_login(1, "a", 1), part_login(1, "b", 2), "b"},
      {part_login(1, "a", 1), part_login(1, "b", 2, "c"), "b c"},
      {part_login(1, "a", 1, "x"), part_login(1, "b", 2), "b"},
      {part_login(1, "a"), part_login(1, "a", 0, "b"), "a b"},
      {part_login(1, "a", 0, "b"), part_login(1, "b"), "b"},
      {part_login(1, "a", 0, "b"), part_login(1, "b", 0, "c"), "b c"},
  }));
  const bool given_is_newer = GENERATE(false, true);
  CHECK(merged_logins(with_parts({earlier}), with_parts({later}), given_is_newer) == expected);
  CHECK(merged_logins(with_parts({later}), with_parts({earlier}), given_is_newer) == expected);
}

TEST_CASE("a restore keeps the passwords of both the host and the backup, and the newer count") {
  constexpr std::time_t made = 1767225600;
  const Json saved{{"bmc", {{"password", "saved"}}}, {"parts", {part_login(1, "s1")}}};
  const Bundle backup{{credentials_in_backup, "// A note.\n" + to_text(saved)},
                      {manifest_in_backup, to_text({{"made_at", timestamp(made)}})}};
  const std::string own = to_text(
      {{"bmc", {{"password", "own"}}}, {"parts", {part_login(1, "o1"), part_login(2, "o2")}}});
  CHECK(restored_credentials(backup, own, made) == own);
  CHECK(passwords_in(restored_credentials(backup, own, made - 1)) == "saved s1 o2");
  CHECK(passwords_in(restored_credentials(backup, with_parts({part_login(2, "o2")}), made)) ==
        "saved s1 o2");
  for (const char* useless : {"", R"({"bmc": {"password": ""}})", "{damaged"})
    CHECK(restored_credentials(backup, useless, made) == backup.at(credentials_in_backup));
}

TEST_CASE_METHOD(ScratchFolder, "a file that may have a password which would go is kept") {
  const std::string pending = with_parts({part_login(1, "a", 0, "b")});
  const std::string more = with_parts({part_login(1, "a", 0, "b"), part_login(2, "c")});
  CHECK(!may_lose_password("", pending));
  CHECK(!may_lose_password(pending, more));
  for (const std::string& before : {more, "// Or try d.\n" + pending, std::string("{damaged")})
    CHECK(may_lose_password(before, pending));

  for (const char* text : {"one", "two", "two"}) keep_old_credentials(path + "/file", text);
  CHECK(names_in(path) == Words{"file.bak", "file.bak.earlier"});
  CHECK(read("file.bak.earlier") + read("file.bak") == "onetwo");
}

TEST_CASE("the largest pod's passwords fit in the file while a round of them is rotated") {
  Json file;
  for (size_t number = 0; number < 2 * size_t{max_units}; ++number) {
    constexpr const char* password = "aaaa-bbbb-cccc-dddd";
    file["parts"].push_back(part_login(number + 1, password, 1, number < 64 ? password : nullptr));
    file["parts"].back()["username"] = default_gateway_user;
  }
  CHECK_NOTHROW(format_credentials("file", file));
}

TEST_CASE_METHOD(ScratchFolder, "a lock is private, is held by one at a time, and leaves no file") {
  const std::string file = path + "/credentials.json";
  std::filesystem::create_symlink(file, path + "/link");
  put("credentials.json", "{}");
  {
    const LockFile held = try_lock_credentials(file);
    CHECK(held);
    CHECK(std::filesystem::status(file + ".lock").permissions() == std::filesystem::perms{0600});
    CHECK(!try_lock_credentials(path + "/link"));
    CHECK(!try_lock_credentials(file));
  }
  CHECK(names_in(path) == Words{"credentials.json", "link"});
}

TEST_CASE_METHOD(ScratchFolder, "a backup has every file of the history, and none fails it") {
  put("state.json", R"({"version": 2, "bindings": []})");
  for (const char* name : {"history-7.jsonl.3", "history-large", "history-huge", "history.new"})
    put(name, "x");
  std::filesystem::resize_file(path + "/history-large", size_t{18} << 20);
  std::filesystem::resize_file(path + "/history-huge", max_bundle_bytes);
  std::filesystem::create_directory(path + "/history-folder");
  Words omissions;
  Bundle files = gather_state(path, omissions);
  CHECK(omissions.size() == 2);
  CHECK(has(join(omissions), "history-huge"));
  CHECK(files.size() == 3);
  files[settings_in_backup] = "{}";
  write_backup(path + "/backup", files);
  Bundle restored = read_backup(path + "/backup");
  restored.erase(manifest_in_backup);
  CHECK((restored == files));
  for (const char* name : {"state/history/../x", "state/config.json", "state/", "history"})
    CHECK(place_of(name).empty());
}

TEST_CASE_METHOD(ScratchFolder, "a backup that has a journal opens with its leases in the state") {
  const auto sample = [](const std::string& name) {
    return read_file(SOURCE_DIR "/tests/samples/0.2.0/stored/" + name, size_t{1} << 20).value();
  };
  write_backup(path + "/backup", {{settings_in_backup, "{}"},
                                  {state_in_backup, sample("switched-state.json")},
                                  {"state/state.journal", sample("state.journal")}});
  const Bundle files = read_backup(path + "/backup");
  CHECK(has(files.at(state_in_backup), "02:00:00:00:00:08"));
  CHECK(!files.contains("state/state.journal"));
}
