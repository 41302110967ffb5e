#include "common/names.hpp"

namespace gcipu {

std::vector<std::string> history_file_names() {
  const std::string older = older_history_suffix;
  return {history_file, history_file + older, bmc_log_file, bmc_log_file + older,
          copied_entries_file};
}

const char* product_version() { return GCIPU_VERSION; }

}  // namespace gcipu
