#pragma once

#include "common/settings/settings.hpp"
#include "daemon/model/machines/unit.hpp"

namespace gcipu {

/// Whether this is a BMC that has been read, and whose serial or maker is not an IPU-Machine's.
bool is_other_hardware(const Device& device);

/// Whether this is a BMC that has had its chance to show a serial, and has shown none.
bool is_unproven_bmc(const Device& device);

/// Works out from the evidence which BMC, gateway and cable belong to each unit of a Direct Attach
/// pod. `links` are the RDMA links in natural order. Earlier pins beat later ones.
Units number_by_cables(const Units& previous, const std::vector<std::string>& links,
                       const std::vector<Pin>& pins, const Devices& devices);

}  // namespace gcipu
