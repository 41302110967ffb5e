#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

struct archive;
struct archive_entry;

namespace gcipu {

inline constexpr const char* damaged_archive_fix = "download it again";

struct ArchiveEntry {
  /// The path is relative, and has no . or .. in it.
  std::string path;
  /// If the entry is another name for an earlier one, this is that one's path.
  std::string hard_link;
  uint64_t size = 0;
};

/// Reads a tarball, compressed or not, or a folder as if it were one. Every call throws Error if
/// the source is damaged or cut short, or holds anything but files, folders and links.
class ArchiveReader {
 public:
  explicit ArchiveReader(std::string source);

  std::optional<ArchiveEntry> next();
  /// The bytes of the entry that next() has just returned.
  std::string content(const ArchiveEntry& entry);
  /// These two are 0 for a folder.
  uint64_t packed_size() const { return packed_size_; }
  uint64_t packed_position() const;

  /// Reads a compressed file again to its very end, where its checksum is.
  void verify_compression() const;

  /// Writes nothing outside `folder`, even through a link. The path of `folder` must have no link.
  void extract_all(const std::string& folder, const std::function<void(uint64_t)>& on_progress);

 private:
  [[noreturn]] void fail(const std::string& cause) const;
  void check_read(int64_t result) const;
  std::string tidy(const char* path) const;

  std::string source_;
  bool is_folder_;
  uint64_t packed_size_ = 0;
  std::shared_ptr<archive> reader_;
  archive_entry* entry_ = nullptr;
};

}  // namespace gcipu
