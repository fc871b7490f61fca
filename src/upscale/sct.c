#include "upscale/sct.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/kernels.h"
#include "kernels/matrix.h"
#include "linalg/linalg.h"
#include "upscale/frequency_response.h"

enum { UP_BICUBIC, UP_ADJOINT };

const cbl_option cbl_sct_option_table[] = {
    {CBL_FIELD(cbl_sct_options, up, CHOICE), .initial = "bicubic",
     .choices = (const char *const[]){"bicubic", "adjoint", NULL},
     .help = "how the error is carried to the fine grid; adjoint is the true gradient"},
    {CBL_FIELD(cbl_sct_options, rounds, INT), .initial = "12", .min = 1, .max = 1000,
     .help = "rounds of back-projection on each axis"},
    {CBL_FIELD(cbl_sct_options, noise, REAL), .min = 0, .max = 1e38,
     .help = "deviation of the input's noise, in its units; estimated unless given"},
    {0},
};

cbl_filter cbl_adjoint_of(const cbl_filter *down)
{
    int scale = down->down, reach = (int)cbl_divide_up(cbl_filter_margin(down), scale);
    cbl_filter up = {.up = scale, .down = 1, .first = -reach, .taps = 2 * reach + 1};
    for (int phase = 0; phase < scale; phase++)
        for (int t = 0; t < up.taps; t++) {
            int tap = phase - (t - reach) * scale - down->first;
            if (tap >= 0 && tap < down->taps)
                up.weights[phase * up.taps + t] = (float)scale * down->weights[tap];
        }
    return up;
}

cbl_sct cbl_sct_of(const cbl_sct_options *options, const cbl_filter *blur)
{
    cbl_sct sct = {.down = *blur, .up_is_bicubic = options->up == UP_BICUBIC};
    cbl_filter bicubic = cbl_bicubic_enlarge(blur->down);
    sct.up = sct.up_is_bicubic ? bicubic : cbl_adjoint_of(blur);
    sct.inverse = cbl_round_trip_inverse(blur, &sct.up, options->rounds);
    sct.margin = cbl_filter_margin(&sct.up) + cbl_filter_margin(&sct.inverse) +
                 (int)cbl_divide_up(cbl_filter_margin(blur), blur->down);
    return sct;
}

/* The damping is sum_k share_k axis_k axis_k'. */
static cbl_status find_damping(float *packed, cbl_pool *pool, const cbl_job *job, const cbl_components *c,
                               cbl_error *err)
{
    size_t bands = c->bands;
    double *axes = CBL_NEW(pool, double, c->count, bands), *sum = CBL_NEW(pool, double, bands, bands);
    float *matrix = CBL_NEW(pool, float, bands, bands);
    if (!packed || pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < c->count * bands; i++)
        axes[i] = c->axes[i] * sqrt(cbl_component_share(c, (int)(i / bands)));
    cbl_add_gram(job, sum, axes, c->count, c->bands);
    for (size_t i = 0; i < bands; i++)
        for (size_t j = i; j < bands; j++)
            matrix[i * bands + j] = matrix[j * bands + i] = (float)sum[i * bands + j];
    cbl_pack_matrix_into(packed, matrix, c->bands, c->bands, false);
    return CBL_OK;
}

cbl_status cbl_sct_damp(cbl_sct *sct, cbl_pool *pool, const cbl_job *job, const cbl_components *components,
                        cbl_error *err)
{
    if (components->count == 0) return CBL_OK;
    float *packed =
        CBL_NEW(pool, float, cbl_kernels_select()->packed_size(1, components->bands, components->bands));
    cbl_pool work = {0};
    cbl_status status = find_damping(packed, &work, job, components, err);
    cbl_pool_free(&work);
    sct->damping = packed;
    return status;
}

cbl_status cbl_sct_damp_components(cbl_sct *sct, cbl_pool *pool, const cbl_components *c, int first,
                                   cbl_error *err)
{
    float *matrix = CBL_NEW(pool, float, c->count, c->bands);
    if (!matrix) return cbl_out_of_memory(err);
    for (size_t i = (size_t)first * c->bands; i < (size_t)c->count * c->bands; i++)
        matrix[i] = (float)(c->axes[i] * cbl_component_share(c, (int)(i / c->bands)));
    sct->damping = cbl_pack_matrix(pool, matrix, c->count, c->bands, false);
    return sct->damping ? CBL_OK : cbl_out_of_memory(err);
}

const float *cbl_sct_diagonal_damping(cbl_pool *pool, const float *shares, int bands)
{
    float *matrix = CBL_NEW(pool, float, bands, bands);
    if (!matrix) return NULL;
    for (int b = 0; b < bands; b++) matrix[b * bands + b] = shares[b];
    return cbl_pack_matrix(pool, matrix, bands, bands, false);
}

static void clear_gaps(const cbl_tile *x, cbl_tile *error)
{
    const cbl_window w = error->window;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            if (!x->valid[cbl_tile_index(x, row, col)])
                memset(cbl_tile_pixel(error, row, col), 0, error->bands * sizeof(float));
}

void cbl_sct_apply_damping(const cbl_sct *sct, const cbl_job *job, const cbl_tile *error,
                           const cbl_tile *base, cbl_tile *to)
{
    const cbl_window w = error->window;
    if (sct->damping) {
        cbl_mix_bands_in(job, sct->damping, error, base, to, w);
        return;
    }
    cbl_tile_copy_window(to, error, w);
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            float *spectrum = cbl_tile_pixel(to, row, col);
            if (sct->skipped)
                for (int b = 0; b < to->bands; b++) spectrum[b] = sct->skipped[b] ? 0 : spectrum[b];
            if (!base) continue;
            const float *added = cbl_tile_pixel(base, row, col);
            for (int b = 0; b < to->bands; b++) spectrum[b] += added[b];
        }
}

void cbl_sct_find_error(const cbl_job *job, const cbl_tile *x, cbl_tile *reduced, cbl_window window)
{
#pragma omp parallel for num_threads(job->threads) schedule(static)
    for (int row = window.row; row < window.row + window.rows; row++) {
        const float *from = cbl_tile_pixel(x, row, window.col);
        float *line = cbl_tile_pixel(reduced, row, window.col);
        for (size_t i = 0; i < (size_t)window.cols * x->bands; i++) line[i] = from[i] - line[i];
    }
}

static cbl_status invert(const cbl_sct *sct, cbl_pool *pool, const cbl_job *job, const cbl_tile *x,
                         cbl_tile *error, cbl_error *err)
{
    cbl_tile damped;
    CBL_TRY(cbl_tile_alloc(&damped, pool, error->window, error->bands, err));
    if (sct->ignores_gaps) clear_gaps(x, error);
    cbl_sct_apply_damping(sct, job, error, NULL, &damped);
    return cbl_resample(job, &sct->inverse, &damped, error, err);
}

cbl_status cbl_sct_invert(const cbl_sct *sct, const cbl_job *job, const cbl_tile *x, cbl_tile *error,
                          cbl_error *err)
{
    cbl_pool pool = {0};
    const cbl_status status = invert(sct, &pool, job, x, error, err);
    cbl_pool_free(&pool);
    return status;
}

/* Finds (Dn Up)^-1 (X - Dn Z), with the damping. */
static cbl_status find_correction(cbl_tile *correction, cbl_pool *pool, const cbl_sct *sct,
                                  const cbl_job *job, const cbl_tile *x, const cbl_tile *z, cbl_error *err)
{
    CBL_TRY(cbl_tile_alloc(correction, pool, cbl_window_reduced(z->window, sct->down.down), x->bands, err));
    CBL_TRY(cbl_resample(job, &sct->down, z, correction, err));
    cbl_sct_find_error(job, x, correction, correction->window);
    return cbl_sct_invert(sct, job, x, correction, err);
}

cbl_status cbl_sct_apply(const cbl_sct *sct, const cbl_job *job, const cbl_tile *x, const cbl_tile *z,
                         cbl_tile *out, cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_tile correction;
    cbl_status status = find_correction(&correction, &pool, sct, job, x, z, err);
    if (!status) status = cbl_resample_add(job, &sct->up, &correction, out, err);
    cbl_pool_free(&pool);
    return status;
}
