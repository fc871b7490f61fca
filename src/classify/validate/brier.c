#include "classify/validate/brier.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/samples/patches.h"
#include "kernels/kernels.h"

double cbl_brier_loss(float *losses, const float *scores, const int *truth, size_t count, size_t classes,
                      float *room)
{
    static const float sharpnesses[] = {0.5f, 1, 2, 3, 4.5f, 7, 10, 15, 25};
    const size_t size = count * classes;
    float *behind = room, *odds = behind + size, *own = odds + size;
    for (size_t i = 0; i < size; i += classes) {
        const float best = scores[i + cbl_best_class(scores + i, (int)classes)];
        for (size_t k = 0; k < classes; k++) behind[i + k] = scores[i + k] - best;
    }
    double least = INFINITY;
    for (int s = 0; s < CBL_COUNT(sharpnesses); s++) {
        memcpy(odds, behind, size * sizeof *odds);
        cbl_kernels_select()->decay(odds, (int)size, 0, sharpnesses[s]);
        double sum = 0;
        for (size_t i = 0; i < count; i++) {
            const float *x = odds + i * classes;
            float total = 0, squares = 0;
#pragma omp simd reduction(+ : total, squares)
            for (size_t k = 0; k < classes; k++) {
                total += x[k];
                squares += x[k] * x[k];
            }
            own[i] = total > 0 ? (1 + (squares / total - 2 * x[truth[i]]) / total) / 2 : 1;
            sum += own[i];
        }
        if (sum >= least) break;
        least = sum;
        memcpy(losses, own, count * sizeof *losses);
    }
    return least;
}
