/* An optimiser's update of a group of parameters, on the CPU. */
#pragma once

#include "nn/optimiser.h"

/* Makes update number `step`, from 1. Returns false, and changes nothing, if a gradient is not finite. */
bool cbl_cpu_update(const cbl_optimiser *optimiser, const cbl_optimiser_state *group, int count, int step,
                    double fraction, int threads);
