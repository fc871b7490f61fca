/* Sources: Kingma and Ba, "Adam", ICLR 2015; Loshchilov and Hutter, "Decoupled weight decay
 * regularization", ICLR 2019. */
#include "nn/optimiser.h"

#include <math.h>

#include "kernels/denormals.h"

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

static double gradient_norm(const cbl_moving_param *group, int count)
{
    double total = 0;
    for (int i = 0; i < count; i++) {
        const float *gradient = group[i].param->gradient;
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t k = 0; k < group[i].param->count; k++) sum += gradient[k] * gradient[k];
        total += sum;
    }
    return sqrt(total);
}

typedef struct {
    float rate, momentum, decay;
    float gradient_scale;           /* from clipping */
    float mean_scale, square_scale; /* undo the bias of Adam's means towards their start at zero */
} factors;

static void update_sgd(cbl_moving_param moving, factors f)
{
    float *value = moving.param->value;
    const float *gradient = moving.param->gradient;
#pragma omp simd
    for (size_t k = 0; k < moving.param->count; k++) {
        moving.mean[k] = f.momentum * moving.mean[k] + f.gradient_scale * gradient[k] + f.decay * value[k];
        value[k] -= f.rate * moving.mean[k];
    }
}

static void update_adam(cbl_moving_param moving, factors f)
{
    float *value = moving.param->value;
    const float *gradient = moving.param->gradient;
#pragma omp simd
    for (size_t k = 0; k < moving.param->count; k++) {
        float g = f.gradient_scale * gradient[k];
        moving.mean[k] += (1 - f.momentum) * (g - moving.mean[k]);
        moving.square[k] += (1 - beta2) * (g * g - moving.square[k]);
        float direction =
            f.mean_scale * moving.mean[k] / (sqrtf(f.square_scale * moving.square[k]) + epsilon);
        value[k] -= f.rate * (direction + f.decay * value[k]);
    }
}

bool cbl_optimiser_update(const cbl_optimiser *optimiser, const cbl_moving_param *group, int count, int step,
                          double fraction, int threads)
{
    double norm = gradient_norm(group, count);
    if (!isfinite(norm)) return false;
    factors shared = {
        .rate = (float)cbl_optimiser_rate(optimiser, fraction),
        .momentum = (float)optimiser->momentum,
        .gradient_scale = optimiser->clip > 0 && norm > optimiser->clip ? (float)(optimiser->clip / norm) : 1,
        .mean_scale = (float)(1 / (1 - pow(optimiser->momentum, step))),
        .square_scale = (float)(1 / (1 - pow(beta2, step))),
    };
#pragma omp parallel num_threads(threads)
    {
        cbl_float_mode mode = cbl_flush_denormals();
#pragma omp for schedule(dynamic)
        for (int i = 0; i < count; i++) {
            factors own = shared;
            own.decay = group[i].param->kind == CBL_PARAM_WEIGHT ? (float)optimiser->decay : 0;
            (optimiser->rule == CBL_ADAM ? update_adam : update_sgd)(group[i], own);
        }
        cbl_restore_float_mode(mode);
    }
    return true;
}
