#pragma once

#include "ctl/host/receipt/receipt.hpp"

// The files that the installer shares with the daemon and the other tools.
namespace gcipu {

/// It is empty if there is no such file.
std::string credentials_on_file();

/// Notes the daemon's folder and all that the daemon may write there.
void note_daemons_files(Receipt& receipt);
/// If the host had no history, this adds each file of the present one as having been absent.
void add_history(Snapshot& snapshot);

}  // namespace gcipu
