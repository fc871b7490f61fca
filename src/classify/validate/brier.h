/* How well held-out scores foretell the truth: the Brier score of their softmax at the best temperature. It
 * is as bounded as a count of errors, but less noisy. */
#pragma once

#include <stddef.h>

/* Fills a loss for each of `count` samples, and returns their sum. A sure class should lead by about 0.1 to
 * 10. `room` holds count x (2 classes + 1) floats. */
double cbl_brier_loss(float *losses, const float *scores, const int *truth, size_t count, size_t classes,
                      float *room);
