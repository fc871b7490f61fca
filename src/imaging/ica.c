/* Each round sets every row to w = mean(z tanh(w . z)) - mean(1 - tanh(w . z)^2) w, and then W to
 * (W W')^(-1/2) W. Nearly Gaussian components never converge, but any rotation of them is equally good. */
#include "imaging/ica.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "base/random.h"
#include "cube/tiling.h"
#include "kernels/matrix.h"
#include "linalg/linalg.h"

enum { MAX_ROUNDS = 200, WANTED_PIXELS = 1 << 15, BATCH_ROWS = 10 * CBL_ROW_BLOCK };
/* A row has converged when 1 - |cos| of the angle to its previous value is below this. */
static const double TOLERANCE = 1e-6;

typedef struct {
    const cbl_job *job;
    const float *z;
    size_t count, size;
    double *next, *square, *scaled_axes, *values; /* `values` is a vector; the others are size x size */
    float *floats, *packed, *g;
} solver;

/* W = V' D^(-1/2) V next, where next next' = V' D V. */
static cbl_status decorrelate(double *w, const solver *s, cbl_error *err)
{
    const size_t n = s->size;
    const int size = (int)n;
    cbl_matrix_product(s->job, s->square, s->next, s->next, size, size, size, true);
    CBL_TRY(cbl_symmetric_eigen(s->job, s->square, size, s->values, err));
    if (!(s->values[n - 1] > DBL_EPSILON * s->values[0])) return CBL_OK; /* too few pixels: W stays */
    for (size_t k = 0; k < n; k++)
        for (size_t i = 0; i < n; i++)
            s->scaled_axes[i * n + k] = s->square[k * n + i] * pow(s->values[k], -0.25);
    cbl_matrix_product(s->job, s->square, s->scaled_axes, s->scaled_axes, size, size, size, true);
    cbl_matrix_product(s->job, w, s->square, s->next, size, size, size, false);
    return CBL_OK;
}

/* Fills `next`, up to a common factor. */
static void update_rows(const solver *s, const double *w)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    const size_t n = s->size;
    const int size = (int)n;
    double *slopes = memset(s->values, 0, n * sizeof *slopes);
    for (size_t i = 0; i < n * n; i++) s->floats[i] = (float)w[i];
    kernels->pack(&(cbl_weights){.taps = 1,
                                 .depth = size,
                                 .cols = size,
                                 .data = s->floats,
                                 .tap_stride = 0,
                                 .depth_stride = 1,
                                 .col_stride = size},
                  s->packed);
    memset(s->floats, 0, n * n * sizeof *s->floats);
    for (size_t first = 0; first < s->count; first += BATCH_ROWS) {
        const int rows = (int)CBL_MIN(BATCH_ROWS, s->count - first);
        const float *z = s->z + first * n;
        cbl_multiply(s->g, n, z, n, rows, size, s->packed, size, NULL);
        cbl_tanh_all(s->g, rows, size);
        kernels->outer_product(&(cbl_outer_product){.rows = rows,
                                                    .taps = 1,
                                                    .depth = size,
                                                    .cols = size,
                                                    .a = {.data = s->g, .stride = n},
                                                    .g = z,
                                                    .g_stride = n,
                                                    .sums = s->floats});
        for (const float *g = s->g; g < s->g + rows * n; g += n)
            for (size_t k = 0; k < n; k++) slopes[k] += 1 - g[k] * g[k];
    }
    for (size_t i = 0; i < n * n; i++) s->next[i] = s->floats[i] - slopes[i / n] * w[i];
}

static cbl_status iterate(double *w, double *last, const solver *s, cbl_error *err)
{
    const size_t n = s->size;
    cbl_random random = cbl_random_stream(s->job->seed, 0);
    for (size_t i = 0; i < n * n; i++) {
        w[i] = i % (n + 1) == 0;
        s->next[i] = cbl_random_normal(&random);
    }
    CBL_TRY(decorrelate(w, s, err));
    const cbl_task task = cbl_task_start(s->job, "finding independent components", 0);
    for (int round = 0, moving = 1; round < MAX_ROUNDS && moving; round++) {
        CBL_TRY(cbl_task_report(&task, (double)round / MAX_ROUNDS, "", err));
        memcpy(last, w, n * n * sizeof *w);
        update_rows(s, w);
        CBL_TRY(decorrelate(w, s, err));
        moving = 0;
        for (size_t k = 0; k < n; k++) {
            double cosine = 0;
            for (size_t i = k * n; i < (k + 1) * n; i++) cosine += w[i] * last[i];
            moving += 1 - fabs(cosine) > TOLERANCE;
        }
    }
    return cbl_task_report(&task, 1, "", err);
}

/* Finds the size x size rotation W that makes the channels of W z least Gaussian, for `count` rows of
 * whitened `z`. The starting point is random. */
static cbl_status find_rotation(double *rotation, const cbl_job *job, const float *z, size_t count, int size,
                                cbl_error *err)
{
    const size_t n = size;
    cbl_pool pool = {0};
    const solver s = {.job = job,
                      .z = z,
                      .count = count,
                      .size = n,
                      .next = CBL_NEW(&pool, double, n, n),
                      .square = CBL_NEW(&pool, double, n, n),
                      .scaled_axes = CBL_NEW(&pool, double, n, n),
                      .values = CBL_NEW(&pool, double, n),
                      .floats = CBL_NEW(&pool, float, n, n),
                      .packed = CBL_NEW(&pool, float, cbl_kernels_select()->packed_size(1, size, size)),
                      .g = CBL_NEW(&pool, float, BATCH_ROWS, n)};
    double *last = CBL_NEW(&pool, double, n, n);
    const cbl_status status = pool.failed ? cbl_out_of_memory(err) : iterate(rotation, last, &s, err);
    cbl_pool_free(&pool);
    return status;
}

typedef struct {
    const cbl_pca *pca;
    const double *whitening; /* size x bands */
    const bool *ignored;
    size_t size, count, capacity;
    double limit, share;
    int source;
    float *z;
} sampler;

static void add_whitened(sampler *s, const float *spectrum)
{
    const size_t bands = s->pca->bands;
    float *z = s->z + s->count++ * s->size;
    for (size_t k = 0; k < s->size; k++) {
        double sum = 0;
        for (size_t b = 0; b < bands; b++)
            if (!s->ignored || !s->ignored[b])
                sum += s->whitening[k * bands + b] * (spectrum[b] - s->pca->mean[b]);
        z[k] = (float)sum;
    }
}

static cbl_status sample_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out, (void)err;
    sampler *s = context;
    for (int row = core.row; row < core.row + core.rows; row++) {
        for (int col = core.col; col < core.col + core.cols && s->count < s->capacity; col++) {
            cbl_random random = cbl_random_stream((uint64_t)s->source << 32 | row, col);
            const float *spectrum = cbl_tile_pixel(in, row, col);
            if (cbl_random_uniform(&random) < s->share && in->valid[cbl_tile_index(in, row, col)] &&
                cbl_peak(spectrum, in->bands, s->ignored) <= s->limit)
                add_whitened(s, spectrum);
        }
    }
    return CBL_OK;
}

static cbl_status rotate_axes(cbl_pca *pca, sampler *s, cbl_pool *pool, const cbl_job *job,
                              cbl_source *const *sources, int count, cbl_error *err)
{
    const size_t bands = pca->bands, size = s->size;
    const double wanted = fmin(WANTED_PIXELS, (double)job->ram / 8 / (double)(size * sizeof(float)));
    s->share = wanted / pca->count;
    /* The size of the sample is random, so allow a quarter more than is expected. */
    s->capacity = (size_t)fmin(pca->count, 1.25 * wanted);
    s->z = CBL_NEW(pool, float, s->capacity, size);
    double *whitening = CBL_NEW(pool, double, size, bands), *rotation = CBL_NEW(pool, double, size, size);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < size * bands; i++) whitening[i] = pca->axes[i] / sqrt(pca->variances[i / bands]);
    s->whitening = whitening;
    const cbl_tiling tiling = {
        .task = "sampling the components", .fixed_bytes = pool->bytes, .process = sample_tile, .context = s};
    for (; s->source < count; s->source++)
        CBL_TRY(cbl_run_tiles(job, sources[s->source], NULL, &tiling, err));
    CBL_TRY(find_rotation(rotation, job, s->z, s->count, (int)size, err));
    cbl_matrix_product(job, pca->axes, rotation, whitening, (int)size, (int)size, pca->bands, false);
    for (size_t k = 0; k < size; k++) {
        cbl_make_largest_positive(pca->axes + k * bands, bands);
        pca->variances[k] = 1;
    }
    return CBL_OK;
}

cbl_status cbl_ica_fit(cbl_pca *pca, int size, const cbl_job *job, cbl_source *const *sources, int count,
                       double limit, cbl_error *err)
{
    cbl_pool pool = {0};
    sampler s = {.pca = pca, .ignored = sources[0]->info.bad_bands, .size = size, .limit = limit};
    const cbl_status status = rotate_axes(pca, &s, &pool, job, sources, count, err);
    cbl_pool_free(&pool);
    return status;
}
