/* The detail is measured on every nth row, at the pixels that are whole and have four whole neighbours. If
 * no-data leaves too few of those, or outliers swamp them, the cube is read again with another plan. */
#include "upscale/first_pass.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "cube/tiling.h"
#include "linalg/linalg.h"
#include "upscale/band_sums.h"
#include "upscale/detail_sample.h"

enum {
    DETAIL_BATCH = 256,
    DETAIL_PIXELS = 40000, /* enough for a covariance; a larger cube gives the detail of a part */
    FEW_BANDS = 8,         /* below this, the noise is estimated from samples; see upscale/components.h */
    SHORTFALL = 4,         /* a plan has failed if it finds this many times fewer pixels than it should */
    MAX_DEFECT_BYTES = 8 << 20,
    RUN = 32, /* pixels of a row that a scattered plan takes together */
};

/* Where and how the detail is measured. */
typedef struct {
    bool with_detail;
    size_t step; /* one pixel in so many is taken */
    bool
        scattered; /* in runs all over the cube, and not in whole rows, which a small field can lie between */
    bool lenient;  /* each band uses the neighbours that it has */
    double max_norm; /* of a pixel's detail; more is cut to that */
    const cbl_defect_model *defect_model;
} pass_plan;

typedef struct {
    const cbl_job *job;
    const cbl_cube_info *info;
    const pass_plan *plan;
    cbl_cube_statistics *statistics;
    cbl_band_sums *sums;
    size_t covered, whole; /* the pixels that have a good value, and those whose Laplacian lacks none */
    double *batch;
    int batch_count;
    cbl_detail_sample sample;
    cbl_defects defects, all_defects; /* of the tile, and of the cube while they are few enough */
    cbl_pool pool, tile_pool;
} pass;

static bool has_good_value(const cbl_cube_info *info, const float *spectrum)
{
    for (int b = 0; b < info->bands; b++)
        if (!isnan(spectrum[b]) && !cbl_band_is_bad(info, b)) return true;
    return false;
}

static bool has_whole_laplacian(const cbl_cube_info *info, const cbl_tile *in, int row, int col)
{
    if (row == 0 || col == 0 || row == info->rows - 1 || col == info->cols - 1) return false;
    const bool *valid = in->valid + cbl_tile_index(in, row, col);
    const ptrdiff_t cols = in->window.cols;
    return valid[0] && valid[-1] && valid[1] && valid[-cols] && valid[cols];
}

/* 4 x - the four neighbours, whose weights have squares that sum to 20. */
static void find_laplacian(double *detail, const pass *p, const cbl_tile *in, int row, int col)
{
    const ptrdiff_t cols = in->window.cols, bands = in->bands;
    const float *x = cbl_tile_pixel(in, row, col);
    for (int b = 0; b < bands; b++, x++)
        detail[b] = (4.0 * x[0] - x[-bands] - x[bands] - x[-cols * bands] - x[cols * bands]) * (1 / sqrt(20));
    if (!p->info->bad_bands) return;
    for (int b = 0; b < bands; b++)
        if (p->info->bad_bands[b]) detail[b] = 0;
}

/* n x - the n neighbours that are present, whose weights have squares that sum to n^2 + n. Returns false if
 * no band has any. */
static bool find_partial_laplacian(double *detail, const pass *p, const cbl_tile *in, int row, int col)
{
    const int rows[] = {row, row, row - 1, row + 1}, cols[] = {col - 1, col + 1, col, col};
    const float *x = cbl_tile_pixel(in, row, col), *neighbours[CBL_COUNT(rows)];
    int inside = 0;
    for (int i = 0; i < CBL_COUNT(rows); i++)
        if (cbl_window_holds(in->window, rows[i], cols[i]))
            neighbours[inside++] = cbl_tile_pixel(in, rows[i], cols[i]);
    bool any = false;
    for (int b = 0; b < in->bands; b++) {
        detail[b] = 0;
        if (cbl_band_is_bad(p->info, b)) continue;
        int n = 0;
        for (int i = 0; i < inside; i++) {
            const double difference = (double)x[b] - neighbours[i][b];
            if (!isnan(difference)) detail[b] += difference, n++;
        }
        if (n) detail[b] /= sqrt(n * n + n);
        any |= n > 0;
    }
    return any;
}

static void flush_detail(pass *p)
{
    if (p->batch_count) cbl_add_gram(p->job, p->statistics->detail, p->batch, p->batch_count, p->info->bands);
    p->statistics->detail_pixels += p->batch_count;
    p->batch_count = 0;
}

static bool is_taken(const pass_plan *plan, int row, int col)
{
    if (!plan->scattered) return row % plan->step == plan->step / 2;
    /* The steps of Roberts's R2 sequence, as fractions of 2^32, spread the runs evenly. */
    const uint32_t phase = (uint32_t)row * 3242174889U + (uint32_t)(col / RUN) * 2447445414U;
    return phase <= UINT32_MAX / plan->step;
}

static void add_detail(pass *p, const cbl_tile *in, int row, int col)
{
    const bool is_whole = has_whole_laplacian(p->info, in, row, col);
    p->whole += is_whole;
    if (!is_taken(p->plan, row, col)) return;
    double *detail = p->batch + (size_t)p->batch_count * in->bands;
    if (p->plan->lenient ? !find_partial_laplacian(detail, p, in, row, col) : !is_whole) return;
    if (!p->plan->lenient) find_laplacian(detail, p, in, row, col);
    double norm = 0;
#pragma omp simd reduction(+ : norm)
    for (int b = 0; b < in->bands; b++) norm += detail[b] * detail[b];
    norm = sqrt(norm);
    if (norm > p->plan->max_norm) {
        for (int b = 0; b < in->bands; b++) detail[b] *= p->plan->max_norm / norm;
    }
    cbl_detail_sample_add(&p->sample, (int64_t)row * p->info->cols + col, norm, detail);
    if (++p->batch_count == DETAIL_BATCH) flush_detail(p);
}

static size_t max_kept_defects(const pass *p)
{
    return CBL_MIN(p->job->ram / 64, MAX_DEFECT_BYTES) / sizeof(cbl_defect);
}

static cbl_status seek_defects(pass *p, cbl_tile *in, cbl_window core, cbl_error *err)
{
    CBL_TRY(cbl_defects_take_out(&p->defects, p->plan->defect_model, p->job, in, err));
    if (p->all_defects.count <= max_kept_defects(p))
        cbl_defects_add_within(&p->all_defects, &p->defects, core);
    return CBL_OK;
}

static cbl_status add_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out;
    pass *p = context;
    if (p->plan->defect_model)
        CBL_TRY(seek_defects(p, in, core, err));
    else
        cbl_defects_replace(&p->statistics->defects, in);
    cbl_footprint footprint;
    cbl_pool_free(&p->tile_pool);
    CBL_TRY(cbl_footprint_find(&footprint, &p->tile_pool, in, p->job->threads, err));
    cbl_band_sums_add(p->sums, in, &footprint, core, p->job->threads);
    if (!p->plan->with_detail) return CBL_OK;
    for (int row = core.row; row < core.row + core.rows; row++)
        for (int col = core.col; col < core.col + core.cols; col++) {
            if (cbl_footprint_distance(&footprint, row, col) ||
                !has_good_value(p->info, cbl_tile_pixel(in, row, col)))
                continue;
            p->covered++;
            add_detail(p, in, row, col);
        }
    return CBL_OK;
}

double cbl_band_deviation(const cbl_cube_statistics *statistics, int band)
{
    return statistics->squares[band] > 0 ? sqrt(statistics->squares[band] / statistics->count[band]) : 0;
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
        const cbl_band_sums *s = &p->sums[b];
        statistics->has_missing |= s->count < (double)cbl_window_pixels(cbl_whole_window(p->info));
        if (s->count == 0) continue;
        statistics->mean[b] = s->origin + s->sum / s->count;
        statistics->count[b] = s->count;
        statistics->negatives[b] = s->negatives;
        statistics->greatest[b] = s->greatest;
        statistics->ties[b] = s->ties;
        statistics->squares[b] = s->squares - s->sum * s->sum / s->count;
    }
    statistics->deviation = cbl_pooled_deviation(statistics, p->info);
    flush_detail(p);
    if (!statistics->detail_pixels) return;
    for (size_t i = 0; i < (size_t)p->info->bands * p->info->bands; i++)
        statistics->detail[i] /= (double)statistics->detail_pixels;
}

/* Only the detail of a cube with few bands is kept whole. */
static cbl_status start_sample(pass *p, cbl_error *err)
{
    int *bands = CBL_NEW(&p->pool, int, p->info->bands), count = 0;
    if (!bands) return cbl_out_of_memory(err);
    for (int b = 0; b < p->info->bands; b++)
        if (!cbl_band_is_bad(p->info, b)) bands[count++] = b;
    const size_t capacity = CBL_MIN(cbl_window_pixels(cbl_whole_window(p->info)), 3 * DETAIL_PIXELS);
    return cbl_detail_sample_start(&p->sample, &p->pool, capacity, bands, count < FEW_BANDS ? count : 0, err);
}

/* Reads the cube by the pass's plan. Whatever the statistics held is replaced. */
static cbl_status run_pass(pass *p, cbl_source *source, cbl_error *err)
{
    const size_t bands = p->info->bands;
    const pass_plan *plan = p->plan;
    cbl_cube_statistics *s = p->statistics;
    cbl_pool_free(&p->pool);
    p->covered = p->whole = s->detail_pixels = 0;
    p->sums = CBL_NEW(&p->pool, cbl_band_sums, bands);
    if (plan->with_detail) {
        memset(s->detail, 0, bands * bands * sizeof *s->detail);
        p->batch = CBL_NEW(&p->pool, double, DETAIL_BATCH, bands);
        CBL_TRY(start_sample(p, err));
    }
    if (p->pool.failed) return cbl_out_of_memory(err);
    const cbl_tiling tiling = {.task = "measuring",
                               .margin = plan->with_detail + (plan->defect_model ? CBL_DEFECT_MARGIN : 0),
                               .cheap_margin = plan->defect_model,
                               .column_bytes =
                                   plan->defect_model ? cbl_defects_column_bytes(p->job, p->info->bands) : 0,
                               .process = add_tile,
                               .context = p};
    CBL_TRY(cbl_run_tiles(p->job, source, NULL, &tiling, err));
    finish(p);
    return CBL_OK;
}

/* Returns whether the pass has found too little detail, and then makes a plan that suits the gaps. */
static bool plan_for_gaps(pass_plan *plan, const pass *p)
{
    plan->lenient = SHORTFALL * p->whole < p->covered;
    if (!plan->lenient && SHORTFALL * p->statistics->detail_pixels >= CBL_MIN(p->whole, DETAIL_PIXELS))
        return false;
    plan->scattered = true;
    plan->step = CBL_MAX(1, (plan->lenient ? p->covered : p->whole) / DETAIL_PIXELS);
    return true;
}

static cbl_status keep_defects(pass *p, cbl_pool *pool, cbl_error *err)
{
    cbl_defects *all = &p->all_defects;
    p->statistics->has_defects = all->count > 0;
    if (all->count > 0 && all->count <= max_kept_defects(p)) {
        cbl_defects_sort(all);
        p->statistics->defects = (cbl_defects){
            .items = cbl_pool_copy(pool, all->items, all->count, sizeof *all->items), .count = all->count};
    }
    return all->failed || pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

static cbl_status measure(pass *p, pass_plan *plan, cbl_pool *pool, cbl_source *source, cbl_error *err)
{
    CBL_TRY(run_pass(p, source, err));
    CBL_TRY(keep_defects(p, pool, err));
    if (p->all_defects.count <= max_kept_defects(p))
        plan->defect_model = NULL; /* later passes use the list */
    if (!plan->with_detail) return CBL_OK;
    if (plan_for_gaps(plan, p)) CBL_TRY(run_pass(p, source, err));
    CBL_TRY(cbl_detail_sample_outlier_limit(&plan->max_norm, &p->sample, err));
    if (!isinf(plan->max_norm)) CBL_TRY(run_pass(p, source, err));
    p->statistics->samples = cbl_detail_sample_values(&p->sample, pool, &p->statistics->sample_count);
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

cbl_status cbl_measure_without_defects(cbl_cube_statistics *statistics, cbl_pool *pool, const cbl_job *job,
                                       cbl_source *source, const cbl_defect_model *defects, bool with_detail,
                                       cbl_error *err)
{
    const cbl_cube_info *info = &source->info;
    const size_t bands = info->bands, step = cbl_window_pixels(cbl_whole_window(info)) / DETAIL_PIXELS;
    *statistics = (cbl_cube_statistics){.mean = CBL_NEW(pool, double, bands),
                                        .count = CBL_NEW(pool, double, bands),
                                        .squares = CBL_NEW(pool, double, bands),
                                        .negatives = CBL_NEW(pool, double, bands),
                                        .greatest = CBL_NEW(pool, double, bands),
                                        .ties = CBL_NEW(pool, double, bands),
                                        .detail = with_detail ? CBL_NEW(pool, double, bands, bands) : NULL};
    if (pool->failed) return cbl_out_of_memory(err);
    pass_plan first = {.with_detail = with_detail,
                       .step = CBL_MAX(1, CBL_MIN(step, (size_t)info->rows)),
                       .max_norm = INFINITY,
                       .defect_model = defects};
    pass p = {.job = job, .info = info, .plan = &first, .statistics = statistics};
    const cbl_status status = measure(&p, &first, pool, source, err);
    cbl_defects_free(&p.defects);
    cbl_defects_free(&p.all_defects);
    cbl_pool_free(&p.tile_pool);
    cbl_pool_free(&p.pool);
    return status;
}

cbl_status cbl_measure_cube(cbl_cube_statistics *statistics, cbl_pool *pool, const cbl_job *job,
                            cbl_source *source, bool with_detail, cbl_error *err)
{
    return cbl_measure_without_defects(statistics, pool, job, source, NULL, with_detail, err);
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
