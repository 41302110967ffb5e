#include "ctl/base/archive/bundle.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <ctime>
#include <filesystem>

#include "common/base/error.hpp"
#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/archive/archive.hpp"

namespace gcipu {
namespace {

std::string pack(const std::string& folder, const Bundle& files) {
  std::string packed;
  const std::shared_ptr<archive> out(archive_write_new(), archive_write_free);
  const auto check = [&](auto result) {
    if (result < 0)
      throw Error(fmt::format("cannot pack the archive: {}", archive_error_string(out.get())));
  };
  const auto take = [](archive*, void* into, const void* bytes, size_t size) {
    static_cast<std::string*>(into)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  check(archive_write_add_filter_gzip(out.get()));
  check(archive_write_set_format_pax_restricted(out.get()));
  check(archive_write_set_bytes_in_last_block(out.get(), 1));
  check(archive_write_open(out.get(), &packed, nullptr, take, nullptr));
  for (const auto& [name, content] : files) {
    const std::shared_ptr<archive_entry> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), fmt::format("{}/{}", folder, name).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0600);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    check(archive_write_header(out.get(), entry.get()));
    check(archive_write_data(out.get(), content.data(), content.size()));
  }
  check(archive_write_close(out.get()));
  return packed;
}

}  // namespace

void write_bundle(const std::string& path, const std::string& folder, const Bundle& files) {
  if (exists(path)) throw Error(path + " exists", "give another name, or remove it");
  write_file_durably(path, pack(folder, files), 0600);
}

Bundle read_bundle(const std::string& path, const std::string& folder) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    throw Error(ErrorKind::invalid_argument, path + " is not a file");
  ArchiveReader reader(path);
  Bundle files;
  uint64_t bytes = 0;
  size_t entries = 0;
  while (const auto entry = reader.next()) {
    bytes += entry->size;
    if (bytes > max_bundle_bytes || ++entries > max_bundle_files)
      throw Error(fmt::format("{} holds more than {} MiB or {} files", path, max_bundle_bytes >> 20,
                              max_bundle_files));
    if (entry->path.starts_with(folder + "/"))
      files[entry->path.substr(folder.size() + 1)] = reader.content(*entry);
  }
  reader.verify_compression();
  return files;
}

}  // namespace gcipu
