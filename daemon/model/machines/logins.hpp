#pragma once

#include <deque>

#include "daemon/model/piece.hpp"

namespace gcipu {

/// Returns a salted hash that shows whether a login has changed, without giving it away. It takes
/// many milliseconds, so the Model never calls it, and asks LoginTags.
std::string login_tag(const Login& login, const std::string& salt);

/// Remembers each login's tag, and has the missing ones worked out, one at a time.
class LoginTags : public Piece {
 public:
  explicit LoginTags(const Piece& piece) : Piece(piece) {}

  /// Returns an empty tag if it is not known yet. The pod is assessed again once it is.
  std::string of(const std::string& username, const std::string& password);
  /// Has the tags of this login's passwords worked out before the others.
  void hurry(const Login& login);
  void take(const input::LoginTagged& tagged);

 private:
  void ask_for_next();

  std::map<Login, std::string> tags_;
  std::deque<Login> waiting_;
  bool is_asking_ = false;
};

/// Works out which entry under "units" in the credentials belongs to each part. An entry goes to
/// the part that has its number when it is written, and stays with that part until it is edited.
void assign_logins(State& state, const Credentials& credentials, const std::vector<Pin>& pins,
                   LoginTags& tags);

}  // namespace gcipu
