#pragma once

namespace gcipu::simulation {

/// Prints what each kind of event costs the daemon in switched pods of 64 and 1,024 machines.
void measure_scale();

}  // namespace gcipu::simulation
