#pragma once

#include "daemon/model/model.hpp"

namespace gcipu {

/// Takes a unit's number or serial. Throws Error if there is no such unit.
api::UnitDetails unit_details(const Model& model, const std::string& name);
api::ListLeases::Reply list_leases(const Model& model, Time now);
api::ListHostKeys::Reply list_host_keys(const Model& model);

}  // namespace gcipu
