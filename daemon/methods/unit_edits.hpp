#pragma once

#include "common/json_fwd.hpp"
#include "daemon/runtime/event.hpp"
#include "daemon/service/pod_service.hpp"

// Each edits the state and says what it did, or throws Error and leaves the state alone.
namespace gcipu {

Event assign_unit(PodService& service, const Json& in);
Event unassign_unit(PodService& service, const Json& in);
Event replace_unit(PodService& service, const Json& in);
Event set_unit_enabled(PodService& service, const Json& in);
Event trust(PodService& service, const Json& in);
Event offer_host_key(PodService& service, const Json& in);
Event forget_lease(PodService& service, const Json& in);

}  // namespace gcipu
