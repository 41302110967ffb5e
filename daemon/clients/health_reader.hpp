#pragma once

#include "daemon/clients/bmc_client.hpp"

// Reads the health of a BMC that a client is logged in to. Each updates `found.pages`, and reports
// a page that fails in `found`. They throw only if the login fails.
namespace gcipu {

Task<> read_bmc_sensors(BmcClient& client, input::HealthRead& found);

/// This takes well under a minute, however slow the logs are, so that the sensors stay fresh.
Task<> read_bmc_logs(BmcClient& client, input::HealthRead& found);

}  // namespace gcipu
