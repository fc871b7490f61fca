/* The loss by which tuning compares settings: the Brier score of the softmax of held-out scores, at the
 * best temperature. It is bounded like a count of errors, but less noisy. */
#pragma once

#include <stddef.h>

/* Fills a loss for each of `count` samples, and returns their sum. The scores should be on a scale where a
 * confident class leads by about 0.1 to 10. `scratch` holds count x (2 classes + 1) floats. */
double cbl_brier_loss(float *losses, const float *scores, const int *truth, size_t count, size_t classes,
                      float *scratch);
