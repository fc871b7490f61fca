#include "upscale/methods/eigen/features.h"

#include <math.h>

const cbl_filter *cbl_eigen_local_mean(void)
{
    static const cbl_filter mean = {1, 1, -2, 5, {1 / 9.0F, 2 / 9.0F, 3 / 9.0F, 2 / 9.0F, 1 / 9.0F}};
    return &mean;
}

cbl_status cbl_eigen_high_pass(const cbl_job *job, const cbl_tile *x, cbl_tile *detail, cbl_error *err)
{
    cbl_window to = detail->window;
    CBL_TRY(cbl_resample(job, cbl_eigen_local_mean(), x, detail, err));
    for (int row = to.row; row < to.row + to.rows; row++) {
        const float *from = cbl_tile_pixel(x, row, to.col);
        float *line = cbl_tile_pixel(detail, row, to.col);
        for (size_t i = 0; i < (size_t)to.cols * x->bands; i++) line[i] = from[i] - line[i];
    }
    return CBL_OK;
}

/* In cycles for each small pixel. Sampling folds the second frequency onto the first. */
static const double detail_frequency = 0.35, alias_frequency = 0.65;
/* These keep the terms within the range of the blurs in training, and at most about 1. */
static const double min_response = 0.28, max_aliasing = 0.62, aliasing_gain = 3;

static double response(const cbl_filter *blur, double frequency)
{
    double sum = 0;
    for (int t = 0; t < blur->taps; t++)
        sum += blur->weights[t] * cos(2 * M_PI * frequency * ((blur->first + t + 0.5) / blur->down - 0.5));
    return sum;
}

static double detail_of(const cbl_filter *blur)
{
    return fmax(min_response, response(blur, detail_frequency));
}

static double aliasing_of(const cbl_filter *blur)
{
    return fmin(max_aliasing, fabs(response(blur, alias_frequency)) / detail_of(blur));
}

void cbl_eigen_blur_terms(float terms[CBL_EIGEN_BLUR_TERMS], const cbl_filter *blur,
                          const cbl_filter *learned)
{
    terms[0] = (float)(aliasing_gain * (aliasing_of(blur) - aliasing_of(learned)));
    terms[1] = (float)log(detail_of(learned) / detail_of(blur));
}
