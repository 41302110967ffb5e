#include "common/files/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "common/base/error.hpp"

namespace gcipu {
namespace {

void write_and_sync(const Fd& file, std::string_view content, const std::string& action) {
  while (!content.empty()) {
    const auto written = static_cast<int>(write(file.get(), content.data(), content.size()));
    content.remove_prefix(static_cast<size_t>(check_syscall(written, action)));
  }
  check_syscall(fsync(file.get()), action);
}

void sync_folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  const std::string folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
  const Fd file(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  check_syscall(fsync(check_syscall(file.get(), "open " + folder)), "sync " + folder);
}

/// Writes PATH.new, and renames it. With `like`, it gets that file's owner and group.
void replace_file(const std::string& path, std::string_view content, mode_t mode,
                  const struct stat* like) {
  const std::string fresh = path + ".new";
  const std::string action = "write " + fresh;
  // A file that is there already may be another user's, who could then read what we write.
  unlink(fresh.c_str());
  try {
    const Fd file(
        check_syscall(open(fresh.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), action));
    if (like != nullptr) check_syscall(fchown(file.get(), like->st_uid, like->st_gid), action);
    check_syscall(fchmod(file.get(), mode), action);
    write_and_sync(file, content, action);
  } catch (const Error&) {
    unlink(fresh.c_str());
    throw;
  }
  check_syscall(rename(fresh.c_str(), path.c_str()), "replace " + path);
  sync_folder_of(path);
}

}  // namespace

std::optional<std::string> read_file(const std::string& path, size_t max_bytes) {
  const std::string action = "read " + path;
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  check_syscall(file.get(), action);
  struct stat info {};
  check_syscall(fstat(file.get(), &info), action);
  if (!S_ISREG(info.st_mode)) throw Error("cannot " + action + ": it is not a regular file");

  std::string content;
  std::array<char, 16384> chunk{};
  while (const int count = check_syscall(
             static_cast<int>(read(file.get(), chunk.data(), chunk.size())), action)) {
    content.append(chunk.data(), static_cast<size_t>(count));
    if (content.size() > max_bytes) {
      throw Error(fmt::format("cannot {}: it is larger than the limit of {} KiB", action,
                              max_bytes / 1024));
    }
  }
  return content;
}

void write_file_durably(const std::string& path, std::string_view content, mode_t mode) {
  replace_file(path, content, mode, nullptr);
}

void rewrite_file_durably(const std::string& path, std::string_view content) {
  struct stat info {};
  check_syscall(stat(path.c_str(), &info), "read " + path);
  replace_file(path, content, info.st_mode & 07777, &info);
}

void append_lines_durably(const std::string& path, std::string_view lines, mode_t mode) {
  const std::string action = "write " + path;
  const Fd file(check_syscall(
      open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, mode), action));
  const off_t size = lseek(file.get(), 0, SEEK_END);
  // A power cut or a full disk may have left half a line.
  char last = '\n';
  const bool is_torn = size > 0 && pread(file.get(), &last, 1, size - 1) == 1 && last != '\n';
  write_and_sync(file, (is_torn ? "\n" : "") + std::string(lines), action);
  if (size == 0) sync_folder_of(path);
}

void remove_file_durably(const std::string& path) {
  if (access(path.c_str(), F_OK) < 0) return;
  check_syscall(unlink(path.c_str()), "remove " + path);
  sync_folder_of(path);
}

std::string set_aside(const std::string& path, std::string_view suffix) {
  std::string name = fmt::format("{}.{}", path, suffix);
  for (int number = 2; access(name.c_str(), F_OK) == 0; ++number)
    name = fmt::format("{}.{}.{}", path, suffix, number);
  check_syscall(rename(path.c_str(), name.c_str()), "rename " + path);
  return name;
}

}  // namespace gcipu
