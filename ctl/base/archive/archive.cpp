#include "ctl/base/archive/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <clocale>
#include <filesystem>

#include "common/base/error.hpp"
#include "common/text/text.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/locale.hpp"

namespace gcipu {
namespace {

constexpr int64_t tar_block = 512;

std::string complaint(archive* handle) {
  const char* text = archive_error_string(handle);
  return printable(text != nullptr ? text : "it ends too soon", 300);
}

/// Opens a file with any kind of compression, and returns libarchive's result.
int open_packed(archive* reader, const std::string& path, int (*support_format)(archive*)) {
  for (const auto support :
       {archive_read_support_filter_bzip2, archive_read_support_filter_compress,
        archive_read_support_filter_gzip, archive_read_support_filter_lz4,
        archive_read_support_filter_lzip, archive_read_support_filter_lzma,
        archive_read_support_filter_xz, archive_read_support_filter_zstd, support_format})
    support(reader);
  return archive_read_open_filename(reader, path.c_str(), 1 << 16);
}

/// libarchive does not check gzip's CRC, and zlib does.
bool is_sound_gzip(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  std::vector<char> chunk(size_t{1} << 20);
  while (gzread(file.get(), chunk.data(), static_cast<unsigned>(chunk.size())) > 0)
    check_interrupt();
  int error = Z_ERRNO;
  gzerror(file.get(), &error);
  return error == Z_OK;
}

bool is_sound_stream(const std::string& path) {
  const std::shared_ptr<archive> stream(archive_read_new(), archive_read_free);
  archive_entry* entry = nullptr;
  if (open_packed(stream.get(), path, archive_read_support_format_raw) != ARCHIVE_OK ||
      archive_read_next_header(stream.get(), &entry) != ARCHIVE_OK)
    return false;
  std::vector<char> chunk(size_t{1} << 20);
  la_ssize_t count = 0;
  while ((count = archive_read_data(stream.get(), chunk.data(), chunk.size())) > 0)
    check_interrupt();
  return count == 0;
}

}  // namespace

ArchiveReader::ArchiveReader(std::string source)
    : source_(std::move(source)),
      is_folder_(std::filesystem::is_directory(source_)),
      reader_(is_folder_ ? archive_read_disk_new() : archive_read_new(), archive_read_free) {
  // In the C locale, libarchive cannot pass on a name that is not ASCII.
  std::setlocale(LC_CTYPE, utf8_locale());
  if (is_folder_) {
    archive_read_disk_set_symlink_physical(reader_.get());
    check_read(archive_read_disk_open(reader_.get(), source_.c_str()));
    return;
  }
  packed_size_ = std::filesystem::file_size(source_);
  check_read(open_packed(reader_.get(), source_, archive_read_support_format_tar));
}

void ArchiveReader::fail(const std::string& cause) const {
  throw Error(source_ + " " + cause, is_folder_ ? "check that folder" : damaged_archive_fix);
}

void ArchiveReader::check_read(int64_t result) const {
  if (result >= ARCHIVE_OK || result == ARCHIVE_WARN) return;
  fail((is_folder_ ? "cannot be read: " : "is cut short, damaged or not a tarball: ") +
       complaint(reader_.get()));
}

std::string ArchiveReader::tidy(const char* path) const {
  std::string_view text = path != nullptr ? path : "";
  if (is_folder_ && !text.empty()) text.remove_prefix(source_.rfind('/') + 1);
  std::vector<std::string> parts = split(text, '/');
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  if (text.starts_with('/') || std::ranges::count(parts, "..") > 0)
    fail(fmt::format("has {}, which is outside its folder", printable(text)));
  return join(parts, "/");
}

std::optional<ArchiveEntry> ArchiveReader::next() {
  archive* reader = reader_.get();
  int result = 0;
  while ((result = archive_read_next_header(reader, &entry_)) != ARCHIVE_EOF) {
    check_read(result == ARCHIVE_RETRY ? ARCHIVE_FATAL : result);
    if (is_folder_) archive_read_disk_descend(reader);
    ArchiveEntry entry{tidy(archive_entry_pathname(entry_)), tidy(archive_entry_hardlink(entry_)),
                       static_cast<uint64_t>(archive_entry_size(entry_))};
    const auto type = archive_entry_filetype(entry_);
    if (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK && entry.hard_link.empty())
      fail(fmt::format("has {}, which is not a file, a folder or a link", printable(entry.path)));
    if (type != AE_IFREG) entry.size = 0;
    if (!entry.path.empty()) return entry;
  }
  // libarchive takes a tarball that stops between two entries for whole.
  if (!is_folder_ &&
      archive_filter_bytes(reader, 0) - archive_read_header_position(reader) < tar_block)
    fail("is cut short");
  return std::nullopt;
}

std::string ArchiveReader::content(const ArchiveEntry& entry) {
  std::string bytes(entry.size, '\0');
  const la_ssize_t count = archive_read_data(reader_.get(), bytes.data(), bytes.size());
  check_read(count);
  if (count != std::ssize(bytes)) fail("is cut short");
  return bytes;
}

void ArchiveReader::verify_compression() const {
  const int filter = is_folder_ ? ARCHIVE_FILTER_NONE : archive_filter_code(reader_.get(), 0);
  if (filter == ARCHIVE_FILTER_NONE) return;
  if (!(filter == ARCHIVE_FILTER_GZIP ? is_sound_gzip(source_) : is_sound_stream(source_)))
    fail("is damaged: it does not match its own checksum");
}

uint64_t ArchiveReader::packed_position() const {
  return is_folder_ ? 0 : static_cast<uint64_t>(archive_filter_bytes(reader_.get(), -1));
}

void ArchiveReader::extract_all(const std::string& folder,
                                const std::function<void(uint64_t)>& on_progress) {
  const std::shared_ptr<archive> writer(archive_write_disk_new(), archive_write_free);
  archive_write_disk_set_options(writer.get(),
                                 ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_SYMLINKS);
  uint64_t done = 0;
  while (const auto entry = next()) {
    const auto check_write = [&](int64_t result) {
      if (result >= ARCHIVE_OK) return;
      const int code = archive_errno(writer.get());
      throw Error(
          fmt::format("cannot unpack {}: {}", printable(entry->path), complaint(writer.get())),
          code == ENOSPC || code == EDQUOT ? "make room on that disk" : damaged_archive_fix);
    };
    // The entry is copied, since the reader goes on using its own.
    const std::shared_ptr<archive_entry> copy(archive_entry_clone(entry_), archive_entry_free);
    archive_entry_copy_pathname(copy.get(), (folder + "/" + entry->path).c_str());
    if (!entry->hard_link.empty())
      archive_entry_copy_hardlink(copy.get(), (folder + "/" + entry->hard_link).c_str());
    // Only the owner may change a file, and the owner can always delete it.
    const mode_t least = archive_entry_filetype(entry_) == AE_IFDIR ? 0700 : 0400;
    archive_entry_set_perm(copy.get(), (archive_entry_perm(entry_) & 0755) | least);
    check_write(archive_write_header(writer.get(), copy.get()));
    const void* bytes = nullptr;
    size_t count = 0;
    la_int64_t offset = 0;
    while (entry->size > 0) {
      const int result = archive_read_data_block(reader_.get(), &bytes, &count, &offset);
      if (result == ARCHIVE_EOF) break;
      check_read(result);
      check_write(archive_write_data_block(writer.get(), bytes, count, offset));
      on_progress(done += count);
    }
    check_write(archive_write_finish_entry(writer.get()));
  }
}

}  // namespace gcipu
