/* The window is separable. Moving along the row, each column is summed once, and the last eleven are kept. */
#include "imaging/ssim.h"

#include <math.h>
#include <string.h>

enum { SIDE = 2 * CBL_SSIM_MARGIN + 1 };
enum { MEAN_Z, MEAN_Y, SQUARES, PRODUCT, MOMENTS }; /* each has one double for each band */
_Static_assert(CBL_SSIM_WORK == MOMENTS * (SIDE + 1), "a column for each tap, and their sum");

static void gaussian_weights(double weights[SIDE])
{
    const double deviation = 1.5;
    double sum = 0;
    for (int t = 0; t < SIDE; t++) sum += weights[t] = exp(-0.5 * pow((t - CBL_SSIM_MARGIN) / deviation, 2));
    for (int t = 0; t < SIDE; t++) weights[t] /= sum;
}

static void sum_column(double *restrict moments, const cbl_tile *z, const cbl_tile *y, int top, int col,
                       const double *weights)
{
    int bands = z->bands;
    memset(moments, 0, sizeof(double) * MOMENTS * bands);
    for (int t = 0; t < SIDE; t++) {
        const float *zs = cbl_tile_pixel(z, top + t, col), *ys = cbl_tile_pixel(y, top + t, col);
        for (int b = 0; b < bands; b++) {
            double wz = weights[t] * zs[b], wy = weights[t] * ys[b];
            moments[MEAN_Z * bands + b] += wz;
            moments[MEAN_Y * bands + b] += wy;
            moments[SQUARES * bands + b] += wz * zs[b] + wy * ys[b];
            moments[PRODUCT * bands + b] += wz * ys[b];
        }
    }
}

/* Turns a window's moments into each band's SSIM, which replaces the first `bands` of them. Returns false if
 * any is NaN. */
static bool similarities(double *moments, int bands, double peak)
{
    double c1 = 1e-4 * peak * peak, c2 = 9e-4 * peak * peak, sum = 0;
    for (int b = 0; b < bands; b++) {
        double mz = moments[MEAN_Z * bands + b], my = moments[MEAN_Y * bands + b], means = mz * mz + my * my;
        double variances = moments[SQUARES * bands + b] - means,
               covariance = moments[PRODUCT * bands + b] - mz * my;
        moments[b] = (2 * mz * my + c1) * (2 * covariance + c2) / ((means + c1) * (variances + c2));
        sum += moments[b];
    }
    return !isnan(sum);
}

void cbl_ssim_add_row(cbl_ssim_total *total, const cbl_tile *z, const cbl_tile *y, int row, double peak,
                      double *work)
{
    cbl_window area = z->window;
    int top = row - CBL_SSIM_MARGIN, length = MOMENTS * z->bands;
    if (top < area.row || top + SIDE > area.row + area.rows) return;
    double weights[SIDE], *window = work + SIDE * length;
    gaussian_weights(weights);
    for (int i = 0; i < area.cols; i++) {
        sum_column(work + i % SIDE * length, z, y, top, area.col + i, weights);
        if (i < SIDE - 1) continue;
        memset(window, 0, sizeof(double) * length);
        for (int t = 0; t < SIDE; t++) {
            const double *column = work + (i + 1 + t) % SIDE * length;
            for (int k = 0; k < length; k++) window[k] += weights[t] * column[k];
        }
        if (!similarities(window, z->bands, peak)) continue;
        for (int b = 0; b < z->bands; b++) total->sums[b] += window[b];
        total->windows++;
    }
}
