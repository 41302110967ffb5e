#pragma once

#include "common/json.hpp"
#include "daemon/service/report.hpp"
#include "daemon/store/state.hpp"

namespace gcipu {

Json unit_json(const UnitStatus& unit);
Json forwarding_json(const ForwardingReport& forwarding);
Json status_json(const Report& report, const State& state);

}  // namespace gcipu
