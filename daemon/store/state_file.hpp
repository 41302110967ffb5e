#pragma once

#include "common/base/error.hpp"
#include "common/base/names.hpp"
#include "common/text/document.hpp"
#include "daemon/model/effects.hpp"
#include "daemon/model/state.hpp"

namespace gcipu {

inline constexpr size_t max_state_bytes = size_t{8} << 20;

/// The file is from a later release. It is not damaged, and must not be replaced.
class StateTooNew : public Error {
 public:
  using Error::Error;
};

Json encode_state(const State& state);
std::string format_state(const State& state);
/// A hash of all that is stored, apart from the bindings.
size_t fingerprint_of(const State& state);
/// Throws Error, which names the place, if the text is damaged. Leases run from `now`.
State parse_state(const std::string& file_name, std::string_view text, Time now);

/// One binding, on one line. If it is null, the record only says which one has gone.
std::string format_binding(LeaseKey key, const dhcp::Binding* binding);
dhcp::Binding read_binding(const Value& record, Time now);

/// This key marks a config.json as ours.
inline constexpr const char* written_by_key = "written_by";

/// Returns the text of config.json. It holds no liveness, so it changes only with the pod's layout.
std::string published_config(const api::Status& status);

}  // namespace gcipu
