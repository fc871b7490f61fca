#include "upscale/sct.h"

#include <math.h>

#include "base/numbers.h"
#include "linalg/linalg.h"

enum { UP_BICUBIC, UP_ADJOINT };
enum { MAX_RADIUS = 16, FREQUENCIES = 256 };
/* The median of fewer components is signal, and the eigenvectors of more cost too much. */
enum { FEWEST_BANDS = 8, MOST_BANDS = 2048 };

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

/* The weight of input j in fine pixel i, for a filter that enlarges. */
static double weight_of(const cbl_filter *up, int i, int j)
{
    int block = (int)floor((double)i / up->up), tap = j - block - up->first;
    return tap >= 0 && tap < up->taps ? up->weights[(i - block * up->up) * up->taps + tap] : 0;
}

/* The transpose of a filter that reduces, times the scale. */
static cbl_filter adjoint_of(const cbl_filter *down)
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

static double frequency(int k)
{
    return M_PI * (k + 0.5) / FREQUENCIES;
}

/* With H the response of Dn Up and s = 1 / max H, the filter whose response is s sum_i (1 - s H)^i. */
static cbl_filter inverse_of(const cbl_filter *down, const cbl_filter *up, int rounds)
{
    double response[FREQUENCIES] = {0}, largest = 0, taps[MAX_RADIUS + 1] = {0};
    int reach = cbl_filter_margin(up) + (int)cbl_divide_up(cbl_filter_margin(down), down->down);
    for (int j = -reach; j <= reach; j++) {
        double tap = 0;
        for (int t = 0; t < down->taps; t++) tap += down->weights[t] * weight_of(up, down->first + t, j);
        for (int k = 0; k < FREQUENCIES; k++) response[k] += tap * cos(frequency(k) * j);
    }
    for (int k = 0; k < FREQUENCIES; k++) largest = fmax(largest, response[k]);
    for (int k = 0; k < FREQUENCIES; k++) {
        double gain = 0;
        for (int i = 0; i < rounds; i++) gain += (1 - gain * fmax(0, response[k])) / largest;
        for (int j = 0; j <= MAX_RADIUS; j++) taps[j] += gain * cos(frequency(k) * j) / FREQUENCIES;
    }
    int radius = MAX_RADIUS;
    while (radius > 0 && fabs(taps[radius]) < 1e-4) radius--;
    cbl_filter inverse = {.up = 1, .down = 1, .first = -radius, .taps = 2 * radius + 1};
    for (int j = 0; j <= radius; j++)
        inverse.weights[radius - j] = inverse.weights[radius + j] = (float)taps[j];
    return inverse;
}

static int good_bands(const cbl_cube_info *info)
{
    int count = 0;
    for (int b = 0; b < info->bands; b++) count += !cbl_band_is_bad(info, b);
    return count;
}

bool cbl_sct_needs_detail(const cbl_sct_options *options, const cbl_cube_info *info)
{
    if (info->bands > MOST_BANDS) return false;
    return isnan(options->noise) ? good_bands(info) >= FEWEST_BANDS : options->noise > 0;
}

static cbl_status prepare_damping(cbl_sct *sct, cbl_pool *pool, const cbl_job *job, double noise,
                                  const cbl_cube_info *info, const cbl_cube_statistics *statistics,
                                  cbl_error *err)
{
    int bands = info->bands;
    size_t size = (size_t)bands * bands;
    double *axes = statistics->detail, *variances = CBL_NEW(pool, double, bands);
    double *shares = CBL_NEW(pool, double, size);
    float *matrix = CBL_NEW(pool, float, size);
    sct->damping = CBL_NEW(pool, float, sct->kernels->packed_size(1, bands, bands));
    if (pool->failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_symmetric_eigen(job, axes, bands, variances, err));
    /* A scene fills few components, and noise fills them all. */
    sct->noise = isnan(noise) ? sqrt(fmax(0, variances[good_bands(info) / 2])) : noise;

    /* The damping is I - sum_k (1 - share_k) axis_k axis_k'. */
    double threshold = 2 * sct->noise * sct->noise;
    for (int k = 0; k < bands; k++) {
        double lost = variances[k] > threshold ? threshold / variances[k] : threshold > 0;
        for (int b = 0; b < bands; b++) axes[(size_t)k * bands + b] *= sqrt(lost);
    }
    cbl_add_gram(job, shares, axes, bands, bands);
    for (size_t i = 0; i < (size_t)bands; i++)
        for (size_t j = i; j < (size_t)bands; j++) {
            /* Exact zeros keep a bad band's values, however wild, out of the good ones. */
            bool bad = cbl_band_is_bad(info, (int)i) || cbl_band_is_bad(info, (int)j);
            matrix[i * bands + j] = matrix[j * bands + i] =
                bad ? 0 : (float)((i == j) - shares[i * bands + j]);
        }
    sct->kernels->pack(&(cbl_weights){1, bands, bands, matrix, 0, bands, 1}, sct->damping);
    return CBL_OK;
}

cbl_status cbl_sct_prepare(cbl_sct *sct, cbl_pool *pool, const cbl_job *job, const cbl_sct_options *options,
                           const cbl_filter *blur, const cbl_cube_info *info,
                           const cbl_cube_statistics *statistics, cbl_error *err)
{
    *sct = (cbl_sct){.down = *blur, .kernels = cbl_kernels_select()};
    sct->up = options->up == UP_ADJOINT ? adjoint_of(blur) : cbl_bicubic_enlarge(blur->down);
    sct->inverse = inverse_of(blur, &sct->up, options->rounds);
    sct->margin = cbl_filter_margin(&sct->up) + cbl_filter_margin(&sct->inverse) +
                  (int)cbl_divide_up(cbl_filter_margin(blur), blur->down);
    if (!statistics->detail_pixels) return CBL_OK;
    return prepare_damping(sct, pool, job, options->noise, info, statistics, err);
}

/* Turns Dn Z into the damped X - Dn Z, by way of `spare`. */
static void find_error(const cbl_sct *sct, const cbl_job *job, const cbl_tile *x, cbl_tile *error,
                       const cbl_tile *spare)
{
    cbl_window window = error->window;
    int bands = x->bands;
#pragma omp parallel for num_threads(job->threads) schedule(static)
    for (int row = window.row; row < window.row + window.rows; row++) {
        const float *wanted = cbl_tile_pixel(x, row, window.col);
        float *line = cbl_tile_pixel(error, row, window.col);
        float *difference = sct->damping ? cbl_tile_pixel(spare, row, window.col) : line;
        for (size_t i = 0; i < (size_t)window.cols * bands; i++) difference[i] = wanted[i] - line[i];
        if (sct->damping)
            sct->kernels->product(&(cbl_product){window.cols,
                                                 1,
                                                 bands,
                                                 bands,
                                                 {.data = difference, .stride = bands},
                                                 sct->damping,
                                                 .c = line,
                                                 .c_stride = bands});
    }
}

static cbl_status correct(const cbl_sct *sct, cbl_pool *pool, const cbl_job *job, const cbl_tile *x,
                          const cbl_tile *z, cbl_tile *out, cbl_error *err)
{
    int scale = sct->down.down;
    cbl_window fine = z->window;
    cbl_window small = {fine.row / scale, fine.col / scale, fine.rows / scale, fine.cols / scale};
    cbl_tile error, correction;
    CBL_TRY(cbl_tile_alloc(&error, pool, small, x->bands, err));
    CBL_TRY(cbl_tile_alloc(&correction, pool, small, x->bands, err));
    CBL_TRY(cbl_resample(job, &sct->down, z, &error, err));
    find_error(sct, job, x, &error, &correction);
    CBL_TRY(cbl_resample(job, &sct->inverse, &error, &correction, err));
    return cbl_resample_add(job, &sct->up, &correction, out, err);
}

cbl_status cbl_sct_apply(const cbl_sct *sct, const cbl_job *job, const cbl_tile *x, const cbl_tile *z,
                         cbl_tile *out, cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_status status = correct(sct, &pool, job, x, z, out, err);
    cbl_pool_free(&pool);
    return status;
}
