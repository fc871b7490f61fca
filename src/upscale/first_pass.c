#include "upscale/first_pass.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "cube/tiling.h"
#include "linalg/linalg.h"

enum {
    DETAIL_BATCH = 256,
    DETAIL_PIXELS = 40000, /* enough for a covariance; a larger cube gives the detail of every nth row */
    OUTLIER_RATIO = 5,     /* an outlier's detail is this many times the 99th percentile */
    FEW_BANDS = 8,         /* below this, the noise is estimated from samples; see upscale/components.h */
    SAMPLE_VALUES = 1 << 20,
};

typedef struct {
    double origin; /* the first value seen; sums are taken about it, so that an offset costs no precision */
    double count, sum, squares;
} band_sums;

typedef struct {
    const cbl_job *job;
    const cbl_cube_info *info;
    cbl_cube_statistics *statistics;
    band_sums *sums;
    double *batch;
    int batch_count, row_step;
    double *norms, max_norm; /* the norm of each pixel's detail, and the limit that it is cut to */
    size_t norm_count, norm_capacity;
} pass;

static void add_values(pass *p, const float *spectrum)
{
    for (int b = 0; b < p->info->bands; b++) {
        band_sums *s = &p->sums[b];
        if (isnan(spectrum[b])) {
            p->statistics->has_missing = true;
            continue;
        }
        if (s->count++ == 0) s->origin = spectrum[b];
        double x = spectrum[b] - s->origin;
        s->sum += x;
        s->squares += x * x;
    }
}

static void flush_detail(pass *p)
{
    if (p->batch_count) cbl_add_gram(p->job, p->statistics->detail, p->batch, p->batch_count, p->info->bands);
    p->statistics->detail_pixels += p->batch_count;
    p->batch_count = 0;
}

/* The Laplacian, 4 x - the four neighbours, whose weights have squares that sum to 20. */
static void add_detail(pass *p, const cbl_tile *in, int row, int col)
{
    if (row == 0 || col == 0 || row == p->info->rows - 1 || col == p->info->cols - 1) return;
    const bool *valid = in->valid + cbl_tile_index(in, row, col);
    ptrdiff_t cols = in->window.cols, bands = in->bands;
    if (!(valid[0] && valid[-1] && valid[1] && valid[-cols] && valid[cols])) return;
    const float *x = cbl_tile_pixel(in, row, col);
    double *detail = p->batch + p->batch_count * bands;
    for (int b = 0; b < bands; b++, x++)
        detail[b] = cbl_band_is_bad(p->info, b)
                        ? 0
                        : (4.0 * x[0] - x[-bands] - x[bands] - x[-cols * bands] - x[cols * bands]) / sqrt(20);
    double norm = 0;
    for (int b = 0; b < bands; b++) norm += detail[b] * detail[b];
    norm = sqrt(norm);
    if (norm > p->max_norm) {
        for (int b = 0; b < bands; b++) detail[b] *= p->max_norm / norm;
    }
    if (p->norm_count < p->norm_capacity) p->norms[p->norm_count++] = norm;
    cbl_cube_statistics *s = p->statistics;
    if (s->samples && (s->sample_count + 1) * bands <= SAMPLE_VALUES) {
        for (int b = 0; b < bands; b++) s->samples[s->sample_count * bands + b] = (float)detail[b];
        s->sample_count++;
    }
    if (++p->batch_count == DETAIL_BATCH) flush_detail(p);
}

static cbl_status add_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out, (void)err;
    pass *p = context;
    for (int row = core.row; row < core.row + core.rows; row++)
        for (int col = core.col; col < core.col + core.cols; col++) {
            add_values(p, cbl_tile_pixel(in, row, col));
            if (p->batch && row % p->row_step == p->row_step / 2) add_detail(p, in, row, col);
        }
    return CBL_OK;
}

double cbl_pooled_deviation(const cbl_cube_statistics *statistics, const cbl_cube_info *info)
{
    double count = 0, squares = 0;
    for (int b = 0; b < info->bands; b++)
        if (!cbl_band_is_bad(info, b)) count += statistics->count[b], squares += statistics->squares[b];
    return squares > 0 ? sqrt(squares / count) : 0;
}

static void finish(pass *p)
{
    cbl_cube_statistics *statistics = p->statistics;
    for (int b = 0; b < p->info->bands; b++) {
        const band_sums *s = &p->sums[b];
        if (s->count == 0) continue;
        statistics->mean[b] = s->origin + s->sum / s->count;
        statistics->count[b] = s->count;
        statistics->squares[b] = s->squares - s->sum * s->sum / s->count;
    }
    statistics->deviation = cbl_pooled_deviation(statistics, p->info);
    flush_detail(p);
    if (!statistics->detail_pixels) return;
    for (size_t i = 0; i < (size_t)p->info->bands * p->info->bands; i++)
        statistics->detail[i] /= (double)statistics->detail_pixels;
}

/* A glint or a hot pixel can outweigh the whole scene. Returns a limit for the detail where those beyond it
 * have nine tenths of the variance, and otherwise infinity. */
static double outlier_limit(double *norms, size_t count)
{
    if (count == 0) return INFINITY;
    qsort(norms, count, sizeof *norms, cbl_compare_reals);
    double limit = OUTLIER_RATIO * norms[count - 1 - count / 100], all = 0, beyond = 0;
    for (size_t i = 0; i < count; i++) {
        all += norms[i] * norms[i];
        if (norms[i] > limit) beyond += norms[i] * norms[i];
    }
    return limit > 0 && beyond > 0.9 * all ? limit : INFINITY;
}

/* Clips the norm of each pixel's detail to *limit, and then sets *limit to what outlier_limit finds. */
static cbl_status measure(cbl_cube_statistics *statistics, cbl_pool *pool, const cbl_job *job,
                          cbl_source *source, bool with_detail, double *limit, cbl_error *err)
{
    const cbl_cube_info *info = &source->info;
    size_t bands = info->bands, row_step = cbl_window_pixels(cbl_whole_window(info)) / DETAIL_PIXELS;
    *statistics = (cbl_cube_statistics){.mean = CBL_NEW(pool, double, bands),
                                        .count = CBL_NEW(pool, double, bands),
                                        .squares = CBL_NEW(pool, double, bands),
                                        .detail = with_detail ? CBL_NEW(pool, double, bands, bands) : NULL};
    int good = 0;
    for (int b = 0; b < info->bands; b++) good += !cbl_band_is_bad(info, b);
    if (with_detail && good < FEW_BANDS) statistics->samples = CBL_NEW(pool, float, SAMPLE_VALUES);
    pass p = {.job = job,
              .info = info,
              .statistics = statistics,
              .sums = CBL_NEW(pool, band_sums, bands),
              .batch = with_detail ? CBL_NEW(pool, double, DETAIL_BATCH, bands) : NULL,
              .row_step = (int)CBL_MAX(1, CBL_MIN(row_step, (size_t)info->rows))};
    p.max_norm = *limit;
    p.norm_capacity = with_detail ? CBL_MIN(cbl_window_pixels(cbl_whole_window(info)), 3 * DETAIL_PIXELS) : 0;
    p.norms = CBL_NEW(pool, double, p.norm_capacity);
    if (pool->failed) return cbl_out_of_memory(err);
    cbl_tiling tiling = {.task = "measuring", .margin = with_detail, .process = add_tile, .context = &p};
    CBL_TRY(cbl_run_tiles(job, source, NULL, &tiling, err));
    finish(&p);
    *limit = outlier_limit(p.norms, p.norm_count);
    return CBL_OK;
}

cbl_status cbl_measure_cube(cbl_cube_statistics *statistics, cbl_pool *pool, const cbl_job *job,
                            cbl_source *source, bool with_detail, cbl_error *err)
{
    double limit = INFINITY;
    CBL_TRY(measure(statistics, pool, job, source, with_detail, &limit, err));
    return isinf(limit) ? CBL_OK : measure(statistics, pool, job, source, with_detail, &limit, err);
}

void cbl_standardise(const cbl_cube_statistics *statistics, const cbl_cube_info *info, const float *from,
                     float *to, size_t count)
{
    double gain = statistics->deviation > 0 ? 1 / statistics->deviation : 0;
    int first_good = 0;
    while (first_good < info->bands - 1 && cbl_band_is_bad(info, first_good)) first_good++;
    for (size_t p = 0; p < count; p++, from += info->bands, to += info->bands) {
        for (int b = 0; b < info->bands; b++) to[b] = (float)((from[b] - statistics->mean[b]) * gain);
        if (!info->bad_bands) continue;
        for (int b = 0; b < info->bands; b++)
            if (info->bad_bands[b]) to[b] = to[b <= first_good ? first_good : b - 1];
    }
}
