#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "common/files/fd.hpp"

namespace gcipu {

/// Makes a non-blocking connection, or returns an empty Fd with errno set. It waits for a while if
/// the listener's queue is full.
Fd connect_unix(const std::string& path, int type = SOCK_STREAM);

/// Makes a socket at `path`. It replaces a dead socket there, but no other kind of file.
Fd bind_unix(const std::string& path, int type, mode_t mode);
/// Does the same, and listens for all users.
Fd listen_unix(const std::string& path);

/// Sends `text`, which must not be empty, with up to two descriptors. It waits if the queue is
/// full.
bool send_descriptors(int socket, std::string text, const std::vector<int>& descriptors);

struct Received {
  std::string text;
  std::vector<Fd> descriptors;
};

/// Takes one message without waiting.
Received receive_descriptors(int socket, size_t max_text_bytes);

}  // namespace gcipu
