/* Fits the model of defects.h. The sample may hold defects, so the fits are trimmed, and their scales
 * are quantiles. */
#include "upscale/limits/defect_model.h"

#include <math.h>

#include "base/numbers.h"
#include "cube/sampler.h"
#include "upscale/components.h"
#include "upscale/footprint.h"

enum { SIDE = 8, TRIES = 96, SEARCH_COLS = 64 }; /* the sample's windows; see cube/sampler.h */
enum { PAIRS = 1536 };                           /* of neighbouring pixels, in the sample */
/* This share of the sample is taken to be free of defects. The quantile there is its scale. */
static const double clean_share = 0.8;
/* In that scale: how far out a pair is left out of a fit, and where defects begin. For normal noise, they are
 * 5 and 6 deviations. The first is not whole, so that counts never tie with it. */
static const double trim_ratio = 4.0001, defect_ratio = 5;
static const float stuck_share = 0.25F; /* of a band's threshold, for a value that is stuck */
/* Among B bands, about 1 / B of a defect spreads to each of the others. That stays near their noise until
 * it is this many of a typical band's scales for each band. */
static const double ratio_per_band = 0.2;

typedef struct {
    float *changes; /* bands x PAIRS */
    int count;
} sample;

static void add_pair(sample *s, const cbl_cube_info *info, const float *first, const float *second)
{
    if (s->count == PAIRS || cbl_all_missing(first, info->bands) || cbl_all_missing(second, info->bands))
        return;
    bool differ = false;
    for (int b = 0; b < info->bands; b++) {
        const float change = s->changes[(size_t)b * PAIRS + s->count] = second[b] - first[b];
        differ |= fabsf(change) > 0 && !cbl_band_is_bad(info, b);
    }
    s->count += differ;
}

static cbl_status draw_sample(sample *s, cbl_pool *pool, cbl_source *cube, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    cbl_tile tile;
    CBL_TRY(cbl_tile_alloc(&tile, pool, (cbl_window){0, 0, SIDE, SEARCH_COLS}, info->bands, err));
    cbl_sampler sampler = {.scene = cbl_whole_window(info),
                           .rows = SIDE,
                           .cols = SIDE,
                           .wanted = PAIRS,
                           .tries = TRIES,
                           .search_cols = SEARCH_COLS};
    while (cbl_sampler_next(&sampler, &tile.window)) {
        CBL_TRY(cube->read(cube, &tile, err));
        const int before = s->count, cols = tile.window.cols;
        for (int p = 0; p < tile.window.rows * cols; p++) {
            const float *x = tile.values + (size_t)p * info->bands;
            if (p % cols) add_pair(s, info, x - info->bands, x);
            if (p >= cols) add_pair(s, info, x - (size_t)cols * info->bands, x);
        }
        cbl_sampler_accept(&sampler, s->count - before);
    }
    return CBL_OK;
}

/* Hoare's selection, which reorders the values. Gives 0 if there are none. */
static float quantile(float *values, int count, double share)
{
    if (count == 0) return 0;
    const int wanted = (int)(share * (count - 1));
    for (int low = 0, high = count - 1; low < high;) {
        const float pivot = values[wanted];
        int i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot) i++;
            while (values[j] > pivot) j--;
            if (i > j) break;
            const float swapped = values[i];
            values[i++] = values[j];
            values[j--] = swapped;
        }
        if (j < wanted) low = i;
        if (wanted < i) high = j;
    }
    return values[wanted];
}

static const float *changes_of(const sample *s, int band)
{
    return s->changes + (size_t)band * PAIRS;
}

static bool is_mostly_missing(const sample *s, int band)
{
    int missing = 0;
    for (int i = 0; i < s->count; i++) missing += isnan(changes_of(s, band)[i]) != 0;
    return 2 * missing > s->count;
}

/* The scale of the errors with which `p` predicts a band. */
static float error_scale(const sample *s, int band, const cbl_band_predictor *p)
{
    const float *y = changes_of(s, band), *u = changes_of(s, p->from[0]), *v = changes_of(s, p->from[1]);
    float errors[PAIRS] = {0};
    int count = 0;
    for (int i = 0; i < s->count; i++) {
        errors[count] = fabsf(y[i] - p->weights[0] * u[i] - p->weights[1] * v[i]);
        count += isfinite(errors[count]) != 0;
    }
    return quantile(errors, count, clean_share);
}

/* Least squares, over the pairs in which none of the three bands changes by far more than its scale. A slight
 * ridge draws the weights towards a half each. */
static void fit_weights(cbl_band_predictor *p, const sample *s, int band, const float *scales)
{
    const float *y = changes_of(s, band), *u = changes_of(s, p->from[0]), *v = changes_of(s, p->from[1]);
    double uu = 0, uv = 0, vv = 0, uy = 0, vy = 0;
    for (int i = 0; i < s->count; i++) {
        const double a = u[i], b = v[i], c = y[i];
        if (fabs(a) <= trim_ratio * scales[p->from[0]] && fabs(b) <= trim_ratio * scales[p->from[1]] &&
            fabs(c) <= trim_ratio * scales[band])
            uu += a * a, uv += a * b, vv += b * b, uy += a * c, vy += b * c;
    }
    const double ridge = 1e-6 * (uu + vv);
    uu += ridge, vv += ridge, uy += ridge / 2, vy += ridge / 2;
    const double determinant = uu * vv - uv * uv;
    p->weights[0] = determinant > 0 ? (float)((uy * vv - vy * uv) / determinant) : 0.5F;
    p->weights[1] = determinant > 0 ? (float)((vy * uu - uy * uv) / determinant) : 0.5F;
}

static void lay_out_for_vectors(cbl_defect_model *model, int bands)
{
    for (int b = 0; b < bands; b++) {
        const cbl_band_predictor *p = &model->predictors[b];
        model->before[b] = p->weights[0];
        model->after[b] = p->weights[1];
        if (p->from[0] != b - 1 || p->from[1] != b + 1) model->irregular[model->irregular_count++] = b;
    }
}

static cbl_status fit(cbl_defect_model *model, cbl_pool *work, const sample *s, const cbl_cube_info *info,
                      int threads, cbl_error *err)
{
    int *good = CBL_NEW(work, int, info->bands), count = 0;
    float *scales = CBL_NEW(work, float, info->bands), *sorted = CBL_NEW(work, float, info->bands);
    if (work->failed) return cbl_out_of_memory(err);
    for (int b = 0; b < info->bands; b++) {
        model->predictors[b] = (cbl_band_predictor){.from = {b, b}};
        model->thresholds[b] = INFINITY;
        if (cbl_band_is_bad(info, b) || is_mostly_missing(s, b)) continue;
        good[count++] = b;
    }
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int k = 0; k < count; k++)
        sorted[k] = scales[good[k]] =
            error_scale(s, good[k], &(cbl_band_predictor){{good[k], good[k]}, {0, 0}});
    /* What is well below the usual change from one pixel to the next does no harm to other bands. */
    const float harmless = quantile(sorted, count, 0.5) / 4;
    const int predicted = count > 1 ? count : 0;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int k = 0; k < predicted; k++) {
        const int band = good[k], before = k ? k - 1 : CBL_MIN(2, count - 1),
                  after = k < count - 1 ? k + 1 : CBL_MAX(count - 3, 0);
        cbl_band_predictor *p = &model->predictors[band];
        *p = (cbl_band_predictor){.from = {good[before], good[after]}};
        fit_weights(p, s, band, scales);
        sorted[k] = error_scale(s, band, p);
        model->thresholds[band] = (float)defect_ratio * sorted[k];
    }
    const float least = fmaxf(harmless, (float)(ratio_per_band * count) * quantile(sorted, count, 0.5));
    for (int b = 0; b < info->bands; b++) {
        model->stuck_thresholds[b] = fmaxf(stuck_share * model->thresholds[b], harmless);
        model->thresholds[b] = fmaxf(model->thresholds[b], least);
    }
    lay_out_for_vectors(model, info->bands);
    return CBL_OK;
}

cbl_status cbl_defect_model_fit(const cbl_defect_model **model, cbl_pool *pool, const cbl_job *job,
                                cbl_source *cube, cbl_error *err)
{
    const int bands = cube->info.bands;
    *model = NULL;
    if (bands < 2 || bands > CBL_MAX_COMPONENT_BANDS) return CBL_OK;
    cbl_defect_model *fitted = CBL_NEW(pool, cbl_defect_model, 1);
    if (!fitted) return cbl_out_of_memory(err);
    *fitted = (cbl_defect_model){.predictors = CBL_NEW(pool, cbl_band_predictor, bands),
                                 .thresholds = CBL_NEW(pool, float, bands),
                                 .stuck_thresholds = CBL_NEW(pool, float, bands),
                                 .before = CBL_NEW(pool, float, bands),
                                 .after = CBL_NEW(pool, float, bands),
                                 .irregular = CBL_NEW(pool, int, bands)};
    cbl_pool work = {0};
    sample s = {.changes = CBL_NEW(&work, float, bands, PAIRS)};
    cbl_status status =
        pool->failed || work.failed ? cbl_out_of_memory(err) : draw_sample(&s, &work, cube, err);
    if (!status && s.count) status = fit(fitted, &work, &s, &cube->info, job->threads, err);
    if (!status && s.count) *model = fitted;
    cbl_pool_free(&work);
    return status;
}
