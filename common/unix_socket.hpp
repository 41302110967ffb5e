#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "common/fd.hpp"

namespace gcipu {

/// A non-blocking connection, or an empty Fd with errno set.
Fd connect_unix(const std::string& path, int type = SOCK_STREAM);

/// Listens at `path`, open to all users. Replaces a dead socket there, and nothing else.
Fd listen_unix(const std::string& path);

/// The same for datagrams, but open only to the file's owner and group.
Fd bind_unix_datagrams(const std::string& path);

/// Sends `text`, which must not be empty, with copies of up to two descriptors. Waits for room.
bool send_descriptors(int socket, std::string text, const std::vector<int>& descriptors);

struct Received {
  std::string text;
  std::vector<Fd> descriptors;
};

/// Takes one message without waiting.
Received receive_descriptors(int socket, size_t max_text_bytes);

}  // namespace gcipu
