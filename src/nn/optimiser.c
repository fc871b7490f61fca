/* Sources: Kingma and Ba, "Adam", ICLR 2015; Loshchilov and Hutter, "Decoupled weight decay
 * regularization", ICLR 2019. */
#include "nn/optimiser.h"

#include <math.h>

#include "kernels/denormals.h"
#include "nn/cpu/team.h"

static const float beta2 = 0.999F, epsilon = 1e-8F;

double cbl_optimiser_rate(const cbl_optimiser *optimiser, double fraction)
{
    double rate = optimiser->rate;
    /* The warm-up starts a little above zero, so that the first step counts. */
    if (fraction < optimiser->warmup) rate *= 0.01 + 0.99 * fraction / optimiser->warmup;
    if (optimiser->schedule == CBL_COSINE) return rate * (1 + cos(M_PI * fraction)) / 2;
    if (optimiser->schedule == CBL_QUARTERS) return rate * pow(0.1, fmin(3, floor(4 * fraction)));
    return rate;
}

static double gradient_norm(const cbl_kernels *kernels, const cbl_moving_param *group, int count)
{
    double total = 0;
    cbl_float_mode mode = cbl_flush_denormals();
    for (int i = 0; i < count; i++)
        total += kernels->sum_of_squares(group[i].param->gradient, group[i].param->count);
    cbl_restore_float_mode(mode);
    return sqrt(total);
}

bool cbl_optimiser_update(const cbl_optimiser *optimiser, const cbl_moving_param *group, int count, int step,
                          double fraction, int threads)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    double norm = gradient_norm(kernels, group, count);
    if (!isfinite(norm)) return false;
    const cbl_descent shared = {
        .rate = (float)cbl_optimiser_rate(optimiser, fraction),
        .gradient_scale = optimiser->clip > 0 && norm > optimiser->clip ? (float)(optimiser->clip / norm) : 1,
        .momentum = (float)optimiser->momentum,
        .square_momentum = beta2,
        /* These undo the bias of Adam's means towards their start at zero. */
        .mean_scale = (float)(1 / (1 - pow(optimiser->momentum, step))),
        .square_scale = (float)(1 / (1 - pow(beta2, step))),
        .epsilon = epsilon,
    };
#pragma omp parallel num_threads(threads)
    {
        cbl_float_mode mode = cbl_flush_denormals();
        for (const cbl_moving_param *moving = group; moving < group + count; moving++) {
            cbl_range mine = cbl_my_share(moving->param->count, CBL_CACHE_LINE);
            cbl_descent own = shared;
            own.count = mine.end - mine.first;
            own.gradient = moving->param->gradient + mine.first;
            own.value = moving->param->value + mine.first;
            own.mean = moving->mean + mine.first;
            own.square = optimiser->rule == CBL_ADAM ? moving->square + mine.first : NULL;
            own.decay = moving->param->kind == CBL_PARAM_WEIGHT ? (float)optimiser->decay : 0;
            kernels->descend(&own);
        }
        cbl_restore_float_mode(mode);
    }
    return true;
}
