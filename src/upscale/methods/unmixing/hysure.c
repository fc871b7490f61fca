/* HySure: a convex fusion, blind to both sensors. Z = C E lies in the subspace of a few endmembers E, from
 * VCA, and its coefficients C minimise
 *
 *     |X - S B C E|^2 / 2 + lambda_m |Y - C E R'|^2 / 2 + lambda_phi sum over pixels of |(Dh C, Dv C)|,
 *
 * where B blurs, S samples, and Dh and Dv take differences: the last term is vector total variation. B and R
 * are estimated from the images (sensors.h). ADMM splits off V1 = B C, V2 = C, V3 = Dh C and V4 = Dv
 * C, with the scaled multipliers A1..A4, so that the step for C is a division in the Fourier domain.
 *
 * Source: Simoes, Bioucas-Dias, Almeida and Chanussot, IEEE Trans. GRS 53(6), 2015, with the constants of the
 * authors' code.
 * Our choices: the images are mirrored into a border, so that periodic convolutions do not join opposite
 * edges; the kernel is centred on each block; a stated blur replaces the estimate. Off the sampled pixels A1
 * is zero and V1 is the last B C, so both are kept on the small grid, which halves the transforms. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "linalg/fourier.h"
#include "linalg/linalg.h"
#include "upscale/guide/placement.h"
#include "upscale/methods/unmixing/algebra.h"
#include "upscale/methods/unmixing/endmembers.h"
#include "upscale/methods/unmixing/sensors.h"

enum { MAX_SUBSPACE = 32 /* coefficients */, BORDER = 3 /* small pixels */, VCA_TRIES = 20 };

typedef struct {
    int subspace, iterations;
    double lambda_m, lambda_phi, lambda_r, lambda_b, mu;
} options;

static const cbl_option option_table[] = {
    {CBL_FIELD(options, subspace, INT), .initial = "10", .min = 1, .max = MAX_SUBSPACE,
     .help = "its dimension"},
    {CBL_FLAG("lambda-m", options, lambda_m, REAL), .initial = "1", .min = 0, .max = 1e6,
     .help = "the weight of the guide"},
    {CBL_FLAG("lambda-phi", options, lambda_phi, REAL), .initial = "5e-4", .min = 0, .max = 1e6,
     .help = "the weight of total variation"},
    {CBL_FLAG("lambda-r", options, lambda_r, REAL), .initial = "10", .min = 1e-6, .max = 1e6,
     .help = "the smoothness of the estimated response"},
    {CBL_FLAG("lambda-b", options, lambda_b, REAL), .initial = "10", .min = 1e-6, .max = 1e6,
     .help = "the smoothness of the estimated blur"},
    {CBL_FIELD(options, mu, REAL), .initial = "0.05", .min = 1e-6, .max = 1e6, .help = "ADMM's penalty"},
    {CBL_FIELD(options, iterations, INT), .initial = "200", .min = 1, .max = 100000, .help = "of ADMM"},
    {0},
};

/* The tiles have the border. Their channels are even, as two real images make one complex one. */
typedef struct {
    cbl_fusion *f;
    int channels;
    double *endmembers;
    cbl_blur_kernel kernel;
    cbl_fourier *fourier;
    float *blur_power, *gain; /* for each frequency: |B|^2, and 1 / (|B|^2 + 1 + |Dh|^2 + |Dv|^2) */
    /* V = N keep + given, where N is what the copy would be without its data. */
    double cube_keep[MAX_SUBSPACE * MAX_SUBSPACE], guide_keep[MAX_SUBSPACE * MAX_SUBSPACE];
    cbl_tile cube_given, guide_given;
    cbl_tile c, spectrum, next;  /* C, its transform, and the next step's right side */
    cbl_tile n1, a1, v1;         /* on the small grid */
    cbl_tile a2, a3, a4, w3, w4; /* w = V + A */
} solver;

static int bordered(int length)
{
    return cbl_fourier_size(length + 2 * BORDER);
}

static int wrap(int i, int length)
{
    return i >= 0 && i < length ? i : (i % length + length) % length;
}

/* Prepares the solution of (weight basis basis' + mu) V = weight data basis' + mu N, where the basis is E for
 * the cube and E R' for the guide. Only N changes from step to step. */
static cbl_status prepare_data(double *keep, cbl_tile *given, solver *s, const cbl_tile *data,
                               const double *basis, double weight, int border, cbl_error *err)
{
    cbl_fusion *f = s->f;
    const int channels = s->channels;
    const double mu = ((const options *)f->options)->mu;
    double gram[MAX_SUBSPACE * MAX_SUBSPACE], *from_data = CBL_NEW(&f->pool, double, channels, data->bands);
    if (!from_data) return cbl_out_of_memory(err);
    cbl_matrix_product(f->job, gram, basis, basis, channels, data->bands, channels, true);
    for (int i = 0; i < channels * channels; i++) gram[i] *= weight / mu, keep[i] = i % (channels + 1) == 0;
    CBL_TRY(cbl_solve_shifted(gram, channels, 1, keep, channels, err));
    cbl_matrix_product(f->job, from_data, keep, basis, channels, channels, data->bands, false);
    for (int i = 0; i < channels * data->bands; i++) from_data[i] *= weight / mu;
    cbl_tile inner = {.window = data->window, .bands = channels, .values = s->next.values};
    CBL_TRY(cbl_times(f->job, &inner, data, from_data, CBL_TRANSPOSED, err));
    for (int row = 0; row < given->window.rows; row++)
        for (int col = 0; col < given->window.cols; col++)
            memcpy(cbl_tile_pixel(given, row, col),
                   cbl_tile_pixel(&inner, cbl_mirror(row - border, inner.window.rows),
                                  cbl_mirror(col - border, inner.window.cols)),
                   channels * sizeof(float));
    return CBL_OK;
}

static void prepare_gains(solver *s)
{
    const int rows = s->c.window.rows, cols = s->c.window.cols, side = s->kernel.side;
    float *image = memset(s->next.values, 0, 2 * sizeof(float) * rows * cols);
    for (int i = 0; i < side * side; i++)
        image[2 * ((size_t)(i / side % rows) * cols + i % side % cols)] += (float)s->kernel.weights[i];
    cbl_fourier_run(s->fourier, image, 1, false);
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++) {
            size_t p = (size_t)row * cols + col;
            s->blur_power[p] = image[2 * p] * image[2 * p] + image[2 * p + 1] * image[2 * p + 1];
            s->gain[p] = (float)(1 / (s->blur_power[p] + 5 - 2 * cos(2 * M_PI * row / rows) -
                                      2 * cos(2 * M_PI * col / cols)));
        }
}

/* small = S B fine, or with `transposed`, fine += B' S' small. */
static void blur(const solver *s, cbl_tile *fine, cbl_tile *small, bool transposed)
{
    const cbl_blur_kernel *k = &s->kernel;
    const int scale = s->f->blur.down, channels = s->channels;
    if (!transposed) memset(small->values, 0, cbl_value_count(small) * sizeof(float));
    for (int a = 0; a < k->side; a++) {
#pragma omp parallel for num_threads(s->f->job->threads) schedule(static)
        for (int row = 0; row < small->window.rows; row++) {
            float *line = cbl_tile_pixel(fine, wrap(row * scale + k->first + a, fine->window.rows), 0);
            for (int col = 0; col < small->window.cols; col++)
                for (int b = 0; b < k->side; b++) {
                    float *pixel =
                        line + (size_t)wrap(col * scale + k->first + b, fine->window.cols) * channels;
                    float *sample = cbl_tile_pixel(small, row, col),
                          weight = (float)k->weights[a * k->side + b];
                    float *restrict to = transposed ? pixel : sample;
                    const float *restrict from = transposed ? sample : pixel;
                    for (int i = 0; i < channels; i++) to[i] += weight * from[i];
                }
        }
    }
}

/* Leaves V2 + A2 in `next`. */
static cbl_status fit_guide(solver *s, cbl_error *err)
{
    const cbl_job *job = s->f->job;
    cbl_add_scaled(job, &s->a2, &s->c, -1, &s->a2);
    memcpy(s->next.values, s->guide_given.values, cbl_value_count(&s->next) * sizeof(float));
    CBL_TRY(cbl_times(job, &s->next, &s->a2, s->guide_keep, CBL_ADDED, err));
    cbl_add_scaled(job, &s->a2, &s->next, -1, &s->a2);
    cbl_add_scaled(job, &s->next, &s->next, 1, &s->a2);
    return CBL_OK;
}

/* Adds B'(V1 + A1 - B C) to `next`. At a sampled pixel, the bracket is 2 A1 less the last A1. */
static cbl_status fit_cube(solver *s, cbl_error *err)
{
    const cbl_job *job = s->f->job;
    blur(s, &s->c, &s->n1, false);
    cbl_add_scaled(job, &s->n1, &s->n1, -1, &s->a1);
    memcpy(s->v1.values, s->cube_given.values, cbl_value_count(&s->v1) * sizeof(float));
    CBL_TRY(cbl_times(job, &s->v1, &s->n1, s->cube_keep, CBL_ADDED, err));
    for (size_t i = 0; i < cbl_value_count(&s->a1); i++) {
        float multiplier = s->v1.values[i] - s->n1.values[i];
        s->v1.values[i] = 2 * multiplier - s->a1.values[i];
        s->a1.values[i] = multiplier;
    }
    blur(s, &s->next, &s->v1, true);
    return CBL_OK;
}

static void shrink_pixel(const solver *s, int row, int col, float threshold)
{
    const size_t at = cbl_tile_index(&s->c, row, col) * s->channels;
    const float *c = s->c.values + at, *right = cbl_tile_pixel(&s->c, row, wrap(col + 1, s->c.window.cols));
    const float *below = cbl_tile_pixel(&s->c, wrap(row + 1, s->c.window.rows), col);
    float *restrict a3 = s->a3.values + at, *restrict a4 = s->a4.values + at, squares = 0;
    float *restrict w3 = s->w3.values + at, *restrict w4 = s->w4.values + at;
    for (int i = 0; i < s->channels; i++) {
        a3[i] = right[i] - c[i] - a3[i];
        a4[i] = below[i] - c[i] - a4[i];
        squares += a3[i] * a3[i] + a4[i] * a4[i];
    }
    const float kept = squares > threshold * threshold ? 1 - threshold / sqrtf(squares) : 0;
    for (int i = 0; i < s->channels; i++) {
        w3[i] = (2 * kept - 1) * a3[i], w4[i] = (2 * kept - 1) * a4[i];
        a3[i] *= kept - 1, a4[i] *= kept - 1;
    }
}

/* Adds Dh'(V3 + A3) + Dv'(V4 + A4) to `next`. */
static void shrink_gradients(solver *s, float threshold)
{
    const int rows = s->c.window.rows, cols = s->c.window.cols, channels = s->channels,
              width = cols * channels;
#pragma omp parallel num_threads(s->f->job->threads)
    {
#pragma omp for schedule(static)
        for (int row = 0; row < rows; row++)
            for (int col = 0; col < cols; col++) shrink_pixel(s, row, col, threshold);
#pragma omp for schedule(static)
        for (int row = 0; row < rows; row++) {
            const float *w3 = cbl_tile_pixel(&s->w3, row, 0), *w4 = cbl_tile_pixel(&s->w4, row, 0);
            const float *above = cbl_tile_pixel(&s->w4, wrap(row - 1, rows), 0);
            float *restrict next = cbl_tile_pixel(&s->next, row, 0);
            for (int i = 0; i < width; i++) next[i] += above[i] - w4[i] - w3[i];
            for (int i = 0; i < channels; i++) next[i] += w3[width - channels + i];
            for (int i = channels; i < width; i++) next[i] += w3[i - channels];
        }
    }
}

static void find_coefficients(solver *s)
{
    const size_t pixels = cbl_window_pixels(s->c.window);
    const float share = 1 / (float)pixels;
    cbl_fourier_run(s->fourier, s->next.values, s->channels / 2, false);
#pragma omp parallel for num_threads(s->f->job->threads) schedule(static)
    for (size_t p = 0; p < pixels; p++)
        for (size_t i = p * s->channels; i < (p + 1) * s->channels; i++)
            s->c.values[i] = s->spectrum.values[i] =
                s->gain[p] * (s->blur_power[p] * s->spectrum.values[i] + share * s->next.values[i]);
    cbl_fourier_run(s->fourier, s->c.values, s->channels / 2, true);
}

/* Projects the cube on its leading singular vectors, which removes most noise. */
static cbl_status denoise_cube(cbl_fusion *f, int count, cbl_error *err)
{
    cbl_axes axes;
    cbl_tile reduced;
    CBL_TRY(cbl_find_axes(&axes, &f->pool, f->job, &f->x, false, err));
    CBL_TRY(cbl_tile_alloc(&reduced, &f->pool, f->x.window, count, err));
    CBL_TRY(cbl_times(f->job, &reduced, &f->x, axes.axes, CBL_TRANSPOSED, err));
    return cbl_times(f->job, &f->x, &reduced, axes.axes, CBL_PLAIN, err);
}

static cbl_status start(solver *s, cbl_error *err)
{
    cbl_fusion *f = s->f;
    const options *o = f->options;
    const int count = CBL_MIN(o->subspace, f->x.bands), scale = f->blur.down;
    const cbl_window small = {0, 0, bordered(f->x.window.rows), bordered(f->x.window.cols)},
                     fine = cbl_window_enlarged(small, scale);
    s->channels = (int)cbl_round_up(count, 2);
    s->endmembers = CBL_NEW(&f->pool, double, s->channels, f->x.bands);
    s->blur_power = CBL_NEW(&f->pool, float, cbl_window_pixels(fine));
    s->gain = CBL_NEW(&f->pool, float, cbl_window_pixels(fine));
    CBL_TRY(cbl_fourier_new(&s->fourier, &f->pool, f->job, fine.rows, fine.cols, err));
    if (f->pool.failed) return cbl_out_of_memory(err);
    cbl_tile *small_tiles[] = {&s->cube_given, &s->n1, &s->a1, &s->v1};
    cbl_tile *fine_tiles[] = {&s->guide_given, &s->c,  &s->spectrum, &s->next, &s->a2,
                              &s->a3,          &s->a4, &s->w3,       &s->w4};
    for (int i = 0; i < CBL_COUNT(small_tiles); i++)
        CBL_TRY(cbl_tile_alloc(small_tiles[i], &f->pool, small, s->channels, err));
    for (int i = 0; i < CBL_COUNT(fine_tiles); i++)
        CBL_TRY(cbl_tile_alloc(fine_tiles[i], &f->pool, fine, s->channels, err));

    CBL_TRY(cbl_estimate_response(f, o->lambda_r, err));
    CBL_TRY(denoise_cube(f, count, err));
    CBL_TRY(cbl_estimate_blur(&s->kernel, f, o->lambda_b, err));
    CBL_TRY(cbl_vca(s->endmembers, f, count, true, VCA_TRIES, err));
    double basis[MAX_SUBSPACE * CBL_MAX_GUIDE_BANDS];
    cbl_matrix_product(f->job, basis, s->endmembers, f->response, s->channels, f->x.bands, f->y.bands, true);
    prepare_gains(s);
    CBL_TRY(prepare_data(s->cube_keep, &s->cube_given, s, &f->x, s->endmembers, 1, BORDER, err));
    return prepare_data(s->guide_keep, &s->guide_given, s, &f->y, basis, o->lambda_m, BORDER * scale, err);
}

static cbl_status solve(cbl_fusion *f, cbl_error *err)
{
    const options *o = f->options;
    solver s = {.f = f};
    CBL_TRY(start(&s, err));
    for (int i = 0; i < o->iterations; i++) {
        CBL_TRY(cbl_task_report(&f->task, (double)i / o->iterations, "", err));
        CBL_TRY(fit_guide(&s, err));
        CBL_TRY(fit_cube(&s, err));
        shrink_gradients(&s, (float)(o->lambda_phi / o->mu));
        find_coefficients(&s);
    }
    s.c.window.row = s.c.window.col = -BORDER * f->blur.down;
    return cbl_times(f->job, &f->z, &s.c, s.endmembers, CBL_PLAIN, err);
}

static cbl_status open_method(cbl_upscale_context *ctx, cbl_error *err)
{
    const options *o = ctx->config->options;
    const double scale = ctx->config->scale, taps = pow(cbl_blur_kernel_side(ctx->config->scale), 2);
    const double floats =
        (o->subspace + 1.5) * (9 * scale * scale + 4) * bordered(ctx->info->rows) * bordered(ctx->info->cols);
    return cbl_fusion_open(ctx, solve, 3, ctx->info->bands + 3 * o->subspace + 2 * CBL_MAX_GUIDE_BANDS,
                           floats * sizeof(float) + taps * (taps + 256) * sizeof(double), err);
}

const cbl_upscale_method cbl_method_hysure = {
    .name = "hysure",
    .summary =
        "a convex fit in a subspace, with total variation; it estimates the blur and the response itself",
    .source = "Simoes, Bioucas-Dias, Almeida and Chanussot, A convex formulation for hyperspectral image "
              "superresolution via subspace-based regularization, IEEE Trans. GRS, 2015",
    .run_options = option_table,
    .run_options_size = sizeof(options),
    .open = open_method,
    CBL_FUSION_IN_MEMORY,
};
