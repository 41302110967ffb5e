#pragma once

#include "common/json_fwd.hpp"
#include "daemon/runtime/event.hpp"
#include "daemon/service/pod_service.hpp"

// As in unit_edits.hpp.
namespace gcipu {

Event set_release(PodService& service, const Json& in);
Event begin_maintenance(PodService& service, const Json& in, const std::string& user);
Event end_maintenance(PodService& service, const Json& in);
Event begin_write(PodService& service, const Json& in);
Event end_write(PodService& service, const Json& in);
Event allow_repin(PodService& service, const Json& in);

}  // namespace gcipu
