#include "daemon/discovery/digest.hpp"

#include <openssl/evp.h>

#include <array>
#include <map>

#include "common/text.hpp"
#include "common/wire.hpp"

namespace gcipu {
namespace {

const uint8_t* bytes_of(const std::string& text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

std::string joined(const Login& login) { return login.username + ":" + login.password; }

}  // namespace

std::string basic_authorization(const Login& login) {
  const std::string plain = joined(login);
  wire::Bytes encoded(plain.size() * 4 / 3 + 5);
  const int size = EVP_EncodeBlock(encoded.data(), bytes_of(plain), static_cast<int>(plain.size()));
  return "Basic " + std::string(encoded.begin(), encoded.begin() + size);
}

std::string login_tag(const Login& login, const std::string& salt) {
  constexpr int rounds = 20000;
  constexpr size_t most_remembered = 2048;
  // The rounds would otherwise be run at every look at a BMC.
  static std::map<std::string, std::string> known;
  if (known.size() > most_remembered) known.clear();
  const std::string secret = joined(login);
  std::string& tag = known[salt + secret];
  if (tag.empty()) {
    std::array<uint8_t, 16> key{};
    PKCS5_PBKDF2_HMAC(secret.data(), static_cast<int>(secret.size()), bytes_of(salt),
                      static_cast<int>(salt.size()), rounds, EVP_sha256(), key.size(), key.data());
    tag = to_hex(key);
  }
  return tag;
}

}  // namespace gcipu
