// How an install adds to the credentials file.

#include "common/files/files.hpp"
#include "ctl/base/system/credentials_file.hpp"
#include "ctl/host/receipt/stored_files.hpp"
#include "ctl/ops/install/answers.hpp"

namespace gcipu {

std::string credentials_on_file() {
  // Only a dry run gets here without root.
  if (geteuid() != 0 && access(default_credentials_path, R_OK) < 0) return {};
  return read_file(default_credentials_path, max_typed_file_bytes).value_or("");
}

void Answers::add_logins(const Json& logins) {
  const Json before = editable_credentials(default_credentials_path,
                                           credentials ? *credentials : credentials_on_file());
  Json file = before;
  merge_credentials(file, editable_credentials("the given passwords", to_text(logins)),
                    /*given_is_newer=*/true);
  if (file != before) credentials = format_credentials(default_credentials_path, file);
}

Change Answers::write_credentials() const {
  return {fmt::format("write the passwords to {}", default_credentials_path),
          [text = credentials.value()](Receipt& receipt) {
            // The copy is not in the receipt, so neither a failure nor `uninstall` removes it.
            if (const std::string old = credentials_on_file(); may_lose_password(old, text))
              fmt::print(stderr, "The earlier passwords are kept in {}.\n",
                         keep_old_credentials(default_credentials_path, old));
            receipt.write_file(default_credentials_path, text, 0640, admin_gid());
          }};
}

}  // namespace gcipu
