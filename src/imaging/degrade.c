/* X = Dn(Z) + n, where Dn blurs and decimates each band and n is white Gaussian noise.
 *
 * Where values are missing, X = Dn(M Z) / Dn(M), with M = 1 on present values and 0 elsewhere (normalised
 * convolution; Knutsson and Westin, CVPR 1993). A reduced value is missing unless present values carry half
 * of its weight, so the edge of the data stays where it was. */
#include "imaging/degrade.h"

#include <math.h>

#include "base/random.h"

static const float min_weight = 0.499F; /* a half, allowing for rounding */

typedef struct {
    const cbl_job *job;
    const cbl_filter *blur;
    double deviation;
} degrader;

static bool has_missing(const cbl_tile *tile)
{
    int found = 0;
    for (size_t i = 0, n = cbl_value_count(tile); i < n; i++) found |= isnan(tile->values[i]);
    return found;
}

static cbl_status reduce_around_gaps(const degrader *d, cbl_tile *in, cbl_tile *out, cbl_pool *pool,
                                     cbl_error *err)
{
    cbl_tile present, weight;
    CBL_TRY(cbl_tile_alloc(&present, pool, in->window, in->bands, err));
    CBL_TRY(cbl_tile_alloc(&weight, pool, out->window, out->bands, err));
    for (size_t i = 0, n = cbl_value_count(in); i < n; i++) {
        bool missing = isnan(in->values[i]);
        present.values[i] = missing ? 0 : 1;
        if (missing) in->values[i] = 0;
    }
    CBL_TRY(cbl_resample(d->job, d->blur, in, out, err));
    CBL_TRY(cbl_resample(d->job, d->blur, &present, &weight, err));
    for (size_t i = 0, n = cbl_value_count(out); i < n; i++)
        out->values[i] = weight.values[i] >= min_weight ? out->values[i] / weight.values[i] : NAN;
    return CBL_OK;
}

static cbl_status reduce(const degrader *d, cbl_tile *in, cbl_tile *out, cbl_error *err)
{
    if (!has_missing(in)) return cbl_resample(d->job, d->blur, in, out, err);
    cbl_pool pool = {0};
    cbl_status status = reduce_around_gaps(d, in, out, &pool, err);
    cbl_pool_free(&pool);
    return status;
}

/* Each pixel has its own random stream, so neither tiles nor threads change its noise. */
static void add_noise(const degrader *d, cbl_tile *tile)
{
    cbl_window w = tile->window;
#pragma omp parallel for num_threads(d->job->threads)
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            cbl_random random = cbl_random_stream(d->job->seed, (uint64_t)row * CBL_MAX_SIDE + col);
            float *pixel = cbl_tile_pixel(tile, row, col);
            for (int b = 0; b < tile->bands; b++)
                pixel[b] += (float)(d->deviation * cbl_random_normal(&random));
        }
}

static cbl_status degrade_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)core;
    const degrader *d = context;
    CBL_TRY(reduce(d, in, out, err));
    if (d->deviation > 0) add_noise(d, out);
    return CBL_OK;
}

cbl_status cbl_degraded_info(cbl_cube_info *info, const cbl_source *source, int scale, cbl_error *err)
{
    *info = cbl_cube_rescaled(&source->info, 1, scale);
    if (info->rows > 0 && info->cols > 0) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT,
                    "%s has %d x %d pixels, too few to reduce by %d; use a smaller --scale", source->name,
                    source->info.rows, source->info.cols, scale);
}

static cbl_status stream(const degrader *d, cbl_source *source, cbl_sink *sink, const char *task,
                         cbl_error *err)
{
    int scale = d->blur->down, bands = source->info.bands;
    cbl_cube_info reduced;
    CBL_TRY(cbl_degraded_info(&reduced, source, scale, err));
    size_t spectrum = bands * sizeof(float);
    cbl_tiling tiling = {
        .task = task,
        .margin = cbl_filter_margin(d->blur),
        .down = scale,
        .out_bands = bands,
        .pixel_bytes = spectrum + spectrum / scale / scale + 2, /* M and Dn(M) */
        .column_bytes = spectrum * d->job->threads,
        .process = degrade_tile,
        .context = (void *)d,
    };
    cbl_source *blocks;
    CBL_TRY(cbl_view_window(&blocks, source, cbl_whole_blocks(&source->info, scale), err));
    cbl_status status = cbl_run_tiles(d->job, blocks, sink, &tiling, err);
    cbl_source_free(blocks);
    return status;
}

cbl_status cbl_degrade_cube(const cbl_job *job, cbl_source *source, cbl_sink *sink, const cbl_filter *blur,
                            double deviation, cbl_error *err)
{
    return stream(&(degrader){job, blur, deviation}, source, sink, "degrading", err);
}

/* A sink that keeps only the mean square of the good bands. */
typedef struct {
    cbl_sink sink;
    const cbl_cube_info *info;
    double sum, count;
} power_meter;

static cbl_status measure_power(cbl_sink *sink, const cbl_tile *tile, cbl_error *err)
{
    (void)err;
    power_meter *meter = (power_meter *)sink;
    for (size_t i = 0, n = cbl_value_count(tile); i < n; i += tile->bands)
        for (int b = 0; b < tile->bands; b++) {
            double value = tile->values[i + b];
            if (isnan(value) || cbl_band_is_bad(meter->info, b)) continue;
            meter->sum += value * value;
            meter->count++;
        }
    return CBL_OK;
}

cbl_status cbl_noise_for_snr(double *deviation, const cbl_job *job, cbl_source *source,
                             const cbl_filter *blur, double snr, cbl_error *err)
{
    power_meter meter = {.sink.write = measure_power, .info = &source->info};
    CBL_TRY(stream(&(degrader){job, blur, 0}, source, &meter.sink, "measuring the signal", err));
    if (meter.count == 0)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has no valid values to set the noise by", source->name);
    *deviation = sqrt(meter.sum / meter.count / pow(10, snr / 10));
    return CBL_OK;
}
