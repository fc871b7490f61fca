#include "upscale/methods/unmixing/sensors.h"

#include <math.h>

#include "base/numbers.h"
#include "linalg/linalg.h"
#include "upscale/methods/unmixing/algebra.h"

enum { BATCH = 256 };

static cbl_filter mean_filter(int down, int reach)
{
    cbl_filter filter = {.up = 1, .down = down, .first = -reach * down, .taps = (2 * reach + 1) * down};
    for (int t = 0; t < filter.taps; t++) filter.weights[t] = 1.0F / (float)filter.taps;
    return filter;
}

/* Adds weight (x_i - x_j)^2 to a quadratic form's upper triangle, for i < j. */
static void penalise_difference(double *matrix, size_t size, size_t i, size_t j, double weight)
{
    matrix[i * size + i] += weight;
    matrix[j * size + j] += weight;
    matrix[i * size + j] -= weight;
}

static cbl_status undetermined(const char *what, cbl_error *err)
{
    return cbl_fail(err, CBL_ERR_INPUT, "the images do not determine the %s; raise its smoothness", what);
}

static void add_rows(double *gram, double *rows, int *count, int size, const cbl_job *job)
{
    if (*count) cbl_add_gram(job, gram, rows, *count, size);
    *count = 0;
}

cbl_status cbl_estimate_response(cbl_fusion *f, double smoothness, cbl_error *err)
{
    const int scale = f->blur.down, reach = CBL_MAX(1, (int)lround(4.0 / scale)), bands = f->x.bands,
              guide_bands = f->y.bands;
    const cbl_filter on_small = mean_filter(1, reach), on_fine = mean_filter(scale, reach);
    double *gram = CBL_NEW(&f->pool, double, bands, bands), *rows = CBL_NEW(&f->pool, double, BATCH, bands);
    cbl_tile x, y;
    if (f->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_tile_alloc(&x, &f->pool, f->x.window, bands, err));
    CBL_TRY(cbl_tile_alloc(&y, &f->pool, f->x.window, guide_bands, err));
    CBL_TRY(cbl_resample(f->job, &on_small, &f->x, &x, err));
    CBL_TRY(cbl_resample(f->job, &on_fine, &f->y, &y, err));
    int pending = 0;
    for (int i = 0; i < guide_bands * bands; i++) f->response[i] = 0;
    for (size_t p = 0; p < cbl_window_pixels(x.window); p++) {
        double *row = rows + pending * bands;
        for (int b = 0; b < bands; b++) row[b] = x.values[p * bands + b];
        for (int g = 0; g < guide_bands; g++)
            for (int b = 0; b < bands; b++)
                f->response[g * bands + b] += y.values[p * guide_bands + g] * row[b];
        if (++pending == BATCH) add_rows(gram, rows, &pending, bands, f->job);
    }
    add_rows(gram, rows, &pending, bands, f->job);
    for (int b = 1; b < bands; b++) penalise_difference(gram, bands, b - 1, b, smoothness);
    return cbl_solve_positive(f->job, gram, bands, f->response, guide_bands) ? CBL_OK
                                                                             : undetermined("response", err);
}

static cbl_status use_known_blur(cbl_blur_kernel *kernel, cbl_fusion *f, cbl_error *err)
{
    const cbl_filter *blur = &f->blur;
    *kernel = (cbl_blur_kernel){blur->first, blur->taps, CBL_NEW(&f->pool, double, blur->taps, blur->taps)};
    if (!kernel->weights) return cbl_out_of_memory(err);
    for (int i = 0; i < blur->taps * blur->taps; i++)
        kernel->weights[i] = (double)blur->weights[i / blur->taps] * blur->weights[i % blur->taps];
    return CBL_OK;
}

/* The normal equations, from the small pixels in `inner`. */
static cbl_status add_patches(double *gram, cbl_blur_kernel *kernel, cbl_fusion *f, cbl_window inner,
                              cbl_error *err)
{
    const int scale = f->blur.down, side = kernel->side, size = side * side;
    double *rows = CBL_NEW(&f->pool, double, BATCH, size);
    cbl_tile wanted;
    if (!rows) return cbl_out_of_memory(err);
    CBL_TRY(cbl_tile_alloc(&wanted, &f->pool, f->x.window, f->y.bands, err));
    CBL_TRY(cbl_times(f->job, &wanted, &f->x, f->response, CBL_TRANSPOSED, err));
    int pending = 0;
    for (cbl_window w = {0}; cbl_window_next(&w, inner, 1, 1);) {
        if (w.col == inner.col) CBL_TRY(cbl_task_report(&f->task, 0, "", err));
        if (!f->x.valid[cbl_tile_index(&f->x, w.row, w.col)]) continue;
        for (int g = 0; g < f->y.bands; g++) {
            double *patch = rows + (size_t)pending * size;
            for (int i = 0; i < size; i++) {
                patch[i] = cbl_tile_pixel(&f->y, w.row * scale + kernel->first + i / side,
                                          w.col * scale + kernel->first + i % side)[g];
                kernel->weights[i] += patch[i] * cbl_tile_pixel(&wanted, w.row, w.col)[g];
            }
            if (++pending == BATCH) add_rows(gram, rows, &pending, size, f->job);
        }
    }
    add_rows(gram, rows, &pending, size, f->job);
    return CBL_OK;
}

cbl_status cbl_estimate_blur(cbl_blur_kernel *kernel, cbl_fusion *f, double smoothness, cbl_error *err)
{
    const int scale = f->blur.down, side = cbl_blur_kernel_side(scale), size = side * side;
    const int reach = (side - scale) / 2, border = (int)cbl_divide_up(reach, scale);
    const cbl_window inner = {border, border, f->x.window.rows - 2 * border, f->x.window.cols - 2 * border};
    if (f->blur_is_stated || inner.rows < 1 || inner.cols < 1) return use_known_blur(kernel, f, err);
    *kernel = (cbl_blur_kernel){-reach, side, CBL_NEW(&f->pool, double, size)};
    double *gram = CBL_NEW(&f->pool, double, size, size), sum = 0;
    if (f->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(add_patches(gram, kernel, f, inner, err));
    for (int i = 0; i < size; i++) {
        if (i % side) penalise_difference(gram, size, i - 1, i, smoothness);
        if (i >= side) penalise_difference(gram, size, i - side, i, smoothness);
    }
    if (!cbl_solve_positive(f->job, gram, size, kernel->weights, 1)) return undetermined("blur", err);
    for (int i = 0; i < size; i++) sum += kernel->weights[i];
    if (!(sum > 0)) return undetermined("blur", err);
    for (int i = 0; i < size; i++) kernel->weights[i] /= sum;
    for (int i = 0; i < f->y.bands * f->x.bands; i++) f->response[i] /= sum;
    return CBL_OK;
}
