#include "classify/validate/brier.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/samples/patches.h"
#include "kernels/kernels.h"

double cbl_brier_loss(float *losses, const float *scores, const int *truth, size_t count, size_t classes,
                      float *scratch)
{
    static const float inverse_temperatures[] = {0.5f, 1, 2, 3, 4.5f, 7, 10, 15, 25};
    const size_t size = count * classes;
    float *shifted = scratch, *exponentials = shifted + size, *trial_losses = exponentials + size;
    for (size_t i = 0; i < size; i += classes) {
        const float best = scores[i + cbl_best_class(scores + i, (int)classes)];
        for (size_t k = 0; k < classes; k++) shifted[i + k] = scores[i + k] - best;
    }
    double min_sum = INFINITY;
    for (int s = 0; s < CBL_COUNT(inverse_temperatures); s++) {
        memcpy(exponentials, shifted, size * sizeof *exponentials);
        cbl_kernels_select()->decay(exponentials, (int)size, 0, inverse_temperatures[s]);
        double sum = 0;
        for (size_t i = 0; i < count; i++) {
            const float *x = exponentials + i * classes;
            float total = 0, squares = 0;
#pragma omp simd reduction(+ : total, squares)
            for (size_t k = 0; k < classes; k++) {
                total += x[k];
                squares += x[k] * x[k];
            }
            trial_losses[i] = total > 0 ? (1 + (squares / total - 2 * x[truth[i]]) / total) / 2 : 1;
            sum += trial_losses[i];
        }
        if (sum >= min_sum) break;
        min_sum = sum;
        memcpy(losses, trial_losses, count * sizeof *losses);
    }
    return min_sum;
}
