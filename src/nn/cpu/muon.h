/* Muon's update of a layer's weights, taken as a matrix with a column for each map.
 *
 * With U S V' the singular value decomposition of the gradient's Nesterov momentum, the step is about U V'.
 * So every direction learns at the same pace, however small its gradient. The step is scaled to a typical
 * step of Adam, so that the two take similar rates.
 *
 * Sources: Jordan et al., "Muon: an optimizer for hidden layers in neural networks", 2024; Liu et al., "Muon
 * is scalable for LLM training", 2025. */
#pragma once

#include "kernels/kernels.h"

/* The floats of scratch that an update needs. */
size_t cbl_muon_scratch_size(size_t count, int cols);
/* Takes the arrays, rate, gradient scale, decay and momentum from `d`. */
void cbl_muon_update(const cbl_descent *d, int cols, float *scratch);
