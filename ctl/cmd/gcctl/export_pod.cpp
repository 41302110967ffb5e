#include "common/files/peek.hpp"
#include "ctl/cmd/gcctl/verbs.hpp"
#include "ctl/machines/rack.hpp"
#include "ctl/sched/exports.hpp"
#include "ctl/sched/slurm_settings.hpp"

namespace gcipu {

int export_pod(Client& client, ExportFormat format, const ExportOptions& options, bool as_json) {
  const api::Status status = client.call(api::GetStatus{});
  if (format == ExportFormat::ansible) {
    const std::string name = short_host_name();
    const std::string via = options.is_local            ? ""
                            : options.jump_host.empty() ? name
                                                        : options.jump_host;
    fmt::print("{}\n",
               to_text(ansible_inventory(status, name, via, readable_credentials().shared), 2));
    return 0;
  }
  const auto write = options.features ? node_features : operator_values;
  const std::string text = format == ExportFormat::slurm
                               ? slurm_settings(status, survey_slurm(options.nodes))
                               : write(status, export_context(status));
  fmt::print("{}", as_json ? to_text({{"text", text}}, 2) + "\n" : text);
  return 0;
}

}  // namespace gcipu
