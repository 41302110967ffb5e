#include <fcntl.h>
#include <openssl/evp.h>

#include <filesystem>
#include <fstream>

#include "common/files/lock_file.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/archive/archive.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/terminal/progress_bar.hpp"
#include "ctl/machines/release/release.hpp"

namespace gcipu {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t mebibyte = 1 << 20;

/// A locked, hidden folder on the shelf. It is deleted afterwards, or by the next run after a kill.
class StagingFolder {
 public:
  explicit StagingFolder(const std::string& shelf)
      : path(shelf + "/.unfinished"), lock_(shelf + "/.lock") {
    if (!lock_) throw Error("another rack_tool is changing " + shelf, "wait for it");
    fs::remove_all(path);
    fs::create_directory(path);
  }
  ~StagingFolder() {
    std::error_code left_for_next_time;
    fs::remove_all(path, left_for_next_time);
  }

  void sync() const { check_syscall(syncfs(lock_.descriptor()), "write to " + path); }

  const std::string path;

 private:
  LockFile lock_;
};

struct Contents {
  std::string top;
  uint64_t bytes = 0;
  /// This is rounded up to the file system's blocks.
  uint64_t disk_bytes = 0;
};

[[noreturn]] void not_a_release(const std::string& source, const std::string& why) {
  throw Error(
      fmt::format("{} is not a release: {}", source, why),
      fmt::format("give the IPU-M software, which has IPU_M_SW-VERSION/{}", tool_places.front()));
}

/// Reads the whole source, so that most faults are found before anything is written.
Contents inspect(const std::string& source) {
  constexpr uint64_t block = 4096;
  ArchiveReader reader(source);
  ProgressBar bar("Checking", reader.packed_size());
  Contents contents;
  bool found_tool = false;
  while (const auto entry = reader.next()) {
    check_interrupt();
    bar.advance_to(reader.packed_position());
    const std::string top = split(entry->path, '/').front();
    if (contents.top.empty()) contents.top = top;
    if (!version_in_name(contents.top)) not_a_release(source, "it starts with " + printable(top));
    for (const std::string& path : {entry->path, entry->hard_link}) {
      if (path.empty() || split(path, '/').front() == contents.top) continue;
      throw Error(fmt::format("{} has {}, which is outside its folder", source, printable(path)),
                  damaged_archive_fix);
    }
    for (const char* place : tool_places)
      found_tool = found_tool || entry->path == contents.top + "/" + place;
    contents.bytes += entry->size;
    contents.disk_bytes += (entry->size / block + 1) * block;
  }
  if (!found_tool) not_a_release(source, "it has no rack_tool.py");
  reader.verify_compression();
  bar.advance_to(reader.packed_size());
  return contents;
}

void require_room(const std::string& shelf, uint64_t bytes) {
  const uint64_t available = fs::space(shelf).available;
  if (bytes <= available) return;
  throw Error(fmt::format("the release needs {} MiB, and {} has {} MiB free", bytes / mebibyte + 1,
                          shelf, available / mebibyte),
              "make room, as with `rack_tool release remove VERSION`");
}

void require_absent(const std::string& shelf, const Version& version) {
  for (const std::string& name : names_in(shelf)) {
    if (const auto there = version_in_name(name); !there || there->str() != version.str()) continue;
    const std::string folder = fmt::format("{}/{}", shelf, name);
    throw Error(fmt::format("release {} is there already, and is left as it is", version.str()),
                fmt::format("to check it or set its upgrade path, run `rack_tool release add {}`; "
                            "to unpack it anew, remove it first",
                            shell_word(folder)));
  }
}

}  // namespace

void verify_checksum(const std::string& path, const std::string& expected) {
  std::ifstream file(path, std::ios::binary);
  if (!file || !fs::is_regular_file(path))
    throw Error(path + " is not a file that can be read", "give --sha256 only with a tarball");
  const std::shared_ptr<EVP_MD_CTX> digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(digest.get(), EVP_sha256());
  ProgressBar bar("Summing", fs::file_size(path));
  std::vector<char> chunk(mebibyte);
  for (uint64_t done = 0; file; bar.advance_to(done)) {
    check_interrupt();
    const auto count = static_cast<size_t>(file.read(chunk.data(), mebibyte).gcount());
    EVP_DigestUpdate(digest.get(), chunk.data(), count);
    done += count;
  }
  std::array<uint8_t, 32> sum{};
  EVP_DigestFinal(digest.get(), sum.data(), nullptr);
  if (to_hex(sum) != expected)
    throw Error(fmt::format("{} has the SHA-256 {}, not the one given", path, to_hex(sum)),
                damaged_archive_fix);
}

Release unpack_release(const std::string& source, const std::string& shelf) {
  const Contents contents = inspect(source);
  fs::create_directories(shelf);
  const StagingFolder staging(shelf);
  require_absent(shelf, version_in_name(contents.top).value());
  require_room(shelf, contents.disk_bytes);
  ArchiveReader reader(source);
  ProgressBar bar("Unpacking", contents.bytes);
  reader.extract_all(staging.path, [&](uint64_t done) {
    check_interrupt();
    bar.advance_to(done);
  });
  const std::string unpacked = staging.path + "/" + contents.top;
  if (fs::is_symlink(unpacked) || !has_tool(unpacked))
    not_a_release(source, "its rack_tool.py is not a file");
  staging.sync();
  const std::string folder = shelf + "/" + contents.top;
  fs::rename(unpacked, folder);
  return Release::open(folder);
}

void delete_release(const Release& release) {
  const StagingFolder staging(fs::path(release.folder).parent_path());
  fs::rename(release.folder, staging.path + "/release");
  fs::remove_all(staging.path);
}

}  // namespace gcipu
