#include "imaging/quality.h"

#include <math.h>
#include <omp.h>

#include "cube/tiling.h"
#include "imaging/ssim.h"

/* One band's sums, with z the truth and y the estimate. The products are taken about the running means
 * (Welford's method), so a large offset costs no precision, and a constant band gets exactly 0. */
typedef struct {
    double errors; /* (y - z)^2 */
    double mean_z, mean_y;
    double zz, yy, zy;
} band_sums;

/* What one thread has summed. */
typedef struct {
    band_sums *bands;
    double truth_squares, estimate_squares, angles;
    size_t pixels, angle_count;
    cbl_ssim_total ssim;
    double *work;
} sums;

typedef struct {
    const cbl_job *job;
    cbl_source *truth, *estimate; /* views of the good bands */
    const int *good;
    const cbl_quality_detail *detail;
    double peak;
    sums *threads;
    cbl_pool pool;
} comparison;

static cbl_status find_peak(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out, (void)err;
    comparison *c = context;
    float peak = (float)c->peak;
#pragma omp parallel for num_threads(c->job->threads) reduction(max : peak)
    for (size_t i = 0; i < cbl_window_pixels(core); i++) {
        if (!in->valid[i]) continue;
        for (int b = 0; b < in->bands; b++)
            if (in->values[i * in->bands + b] > peak) peak = in->values[i * in->bands + b];
    }
    c->peak = peak;
    return CBL_OK;
}

typedef struct {
    float rmse, degrees;
} pixel_error;

static pixel_error add_pixel(sums *s, const float *z, const float *y, int bands)
{
    double zz = 0, yy = 0, zy = 0, squares = 0;
    const double share = 1 / (double)++s->pixels;
    for (int b = 0; b < bands; b++) {
        band_sums *band = &s->bands[b];
        double truth = z[b], estimate = y[b], dz = truth - band->mean_z, dy = estimate - band->mean_y;
        band->errors += (estimate - truth) * (estimate - truth);
        band->mean_z += share * dz;
        band->mean_y += share * dy;
        band->zz += (1 - share) * dz * dz;
        band->yy += (1 - share) * dy * dy;
        band->zy += (1 - share) * dz * dy;
        squares += (estimate - truth) * (estimate - truth);
        zz += truth * truth;
        yy += estimate * estimate;
        zy += truth * estimate;
    }
    s->truth_squares += zz;
    s->estimate_squares += yy;
    float rmse = (float)sqrt(squares / bands);
    if (zz == 0 || yy == 0) return (pixel_error){rmse, NAN};
    double angle = acos(fmax(-1, fmin(1, zy / sqrt(zz * yy))));
    s->angles += angle;
    s->angle_count++;
    return (pixel_error){rmse, (float)(angle * 180 / M_PI)};
}

static void add_tile(comparison *c, const cbl_tile *z, const cbl_tile *y, cbl_window core, cbl_tile *out)
{
#pragma omp parallel for num_threads(c->job->threads) schedule(static)
    for (int row = core.row; row < core.row + core.rows; row++) {
        sums s = c->threads[omp_get_thread_num()]; /* a copy, so that threads share no cache line */
        for (int col = core.col; col < core.col + core.cols; col++) {
            size_t i = cbl_tile_index(z, row, col);
            pixel_error error = {NAN, NAN};
            if (z->valid[i] && y->valid[i])
                error = add_pixel(&s, cbl_tile_pixel(z, row, col), cbl_tile_pixel(y, row, col), z->bands);
            if (!out) continue;
            cbl_tile_pixel(out, row, col)[0] = error.rmse;
            cbl_tile_pixel(out, row, col)[1] = error.degrees;
        }
        cbl_ssim_add_row(&s.ssim, z, y, row, c->peak, s.work);
        c->threads[omp_get_thread_num()] = s;
    }
}

static cbl_status compare_tile(void *context, cbl_tile *truth, cbl_window core, cbl_tile *out, cbl_error *err)
{
    comparison *c = context;
    cbl_pool pool = {0};
    cbl_tile estimate;
    cbl_status status = cbl_tile_alloc(&estimate, &pool, truth->window, truth->bands, err);
    if (!status) status = cbl_source_read(c->estimate, &estimate, err);
    if (!status) add_tile(c, truth, &estimate, core, out);
    cbl_pool_free(&pool);
    return status;
}

static void merge(sums *total, const sums *part, int bands)
{
    if (!part->pixels) return;
    const double share = (double)part->pixels / (double)(total->pixels + part->pixels),
                 weight = share * (double)total->pixels;
    for (int b = 0; b < bands; b++) {
        band_sums *to = &total->bands[b];
        const band_sums *from = &part->bands[b];
        const double dz = from->mean_z - to->mean_z, dy = from->mean_y - to->mean_y;
        to->errors += from->errors;
        to->mean_z += share * dz;
        to->mean_y += share * dy;
        to->zz += from->zz + weight * dz * dz;
        to->yy += from->yy + weight * dy * dy;
        to->zy += from->zy + weight * dz * dy;
        total->ssim.sums[b] += part->ssim.sums[b];
    }
    total->truth_squares += part->truth_squares;
    total->estimate_squares += part->estimate_squares;
    total->angles += part->angles;
    total->pixels += part->pixels;
    total->angle_count += part->angle_count;
    total->ssim.windows += part->ssim.windows;
}

static double mean(double sum, double count)
{
    return count > 0 ? sum / count : NAN;
}

static double psnr_of(double mse, double peak)
{
    return mse > 0 ? 10 * log10(peak * peak / mse) : INFINITY;
}

/* A flat estimate of a band that varies scores 0, since leaving the band out would reward it. */
static double correlation(const band_sums *band)
{
    if (band->zz == 0) return NAN;
    return band->yy == 0 ? 0 : fmax(-1, fmin(1, band->zy / sqrt(band->zz * band->yy)));
}

static cbl_quality summarise(const sums *s, int bands, double peak, int scale)
{
    double mse = 0, decibels = 0, relative = 0, similarity = 0, correlations = 0;
    int with_error = 0, with_mean = 0, with_variance = 0;
    for (int b = 0; b < bands; b++) {
        const band_sums *band = &s->bands[b];
        const double error = band->errors / (double)s->pixels, level = band->mean_z;
        /* A running mean leaves a rounding error where the true mean is zero. */
        const bool has_mean = fabs(level) > 1e-12 * sqrt(band->zz / (double)s->pixels);
        mse += error / bands;
        similarity += s->ssim.sums[b] / bands;
        if (error > 0) decibels += psnr_of(error, peak);
        if (has_mean) relative += error / (level * level);
        if (band->zz > 0) correlations += correlation(band);
        with_error += error > 0;
        with_mean += has_mean;
        with_variance += band->zz > 0;
    }
    return (cbl_quality){
        .psnr = psnr_of(mse, peak),
        .mpsnr = with_error ? decibels / with_error : INFINITY,
        .rmse = sqrt(mse),
        .ssim = mean(similarity, (double)s->ssim.windows),
        .sam = mean(s->angles, (double)s->angle_count) * 180 / M_PI,
        .ergas = 100.0 / scale * sqrt(mean(relative, with_mean)),
        .cc = mean(correlations, with_variance),
        .peak = peak,
        .gain = sqrt(mean(s->estimate_squares, s->truth_squares)),
        .pixels = s->pixels,
        .bands = bands,
    };
}

static void describe_bands(const comparison *c, int all_bands)
{
    const sums *s = &c->threads[0];
    const cbl_quality_detail *d = c->detail;
    for (int b = 0, k = 0; b < all_bands; b++) {
        const bool compared = k < c->truth->info.bands && c->good[k] == b;
        const band_sums *band = &s->bands[k];
        const double mse = compared ? band->errors / (double)s->pixels : NAN;
        if (d->band_rmse) d->band_rmse[b] = sqrt(mse);
        if (d->band_psnr) d->band_psnr[b] = compared ? psnr_of(mse, c->peak) : NAN;
        if (d->band_ssim) d->band_ssim[b] = compared ? mean(s->ssim.sums[k], (double)s->ssim.windows) : NAN;
        if (d->band_cc) d->band_cc[b] = compared ? correlation(band) : NAN;
        if (d->truth_means) d->truth_means[b] = compared ? band->mean_z : NAN;
        if (d->estimate_means) d->estimate_means[b] = compared ? band->mean_y : NAN;
        k += compared;
    }
}

static cbl_status view_good_bands(comparison *c, cbl_source *truth, cbl_source *estimate, cbl_error *err)
{
    int *good = CBL_NEW(&c->pool, int, truth->info.bands), count = 0;
    if (!good) return cbl_out_of_memory(err);
    for (int b = 0; b < truth->info.bands; b++)
        if (!cbl_band_is_bad(&truth->info, b) && !cbl_band_is_bad(&estimate->info, b)) good[count++] = b;
    if (count == 0)
        return cbl_fail(err, CBL_ERR_INPUT, "no band is good in both %s and %s", truth->name, estimate->name);
    c->good = good;
    CBL_TRY(cbl_view_bands(&c->truth, truth, good, count, err));
    return cbl_view_bands(&c->estimate, estimate, good, count, err);
}

static cbl_status measure(cbl_quality *quality, comparison *c, int scale, cbl_error *err)
{
    const cbl_job *job = c->job;
    if (c->peak == 0)
        CBL_TRY(cbl_run_tiles(job, c->truth, NULL,
                              &(cbl_tiling){.task = "finding the peak", .process = find_peak, .context = c},
                              err));
    if (c->peak == 0)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has no positive value to take as the peak; give --peak",
                        c->truth->name);

    int bands = c->truth->info.bands;
    c->threads = CBL_NEW(&c->pool, sums, job->threads);
    if (!c->threads) return cbl_out_of_memory(err);
    for (int t = 0; t < job->threads; t++)
        c->threads[t] = (sums){.bands = CBL_NEW(&c->pool, band_sums, bands),
                               .ssim = {.sums = CBL_NEW(&c->pool, double, bands)},
                               .work = CBL_NEW(&c->pool, double, CBL_SSIM_WORK, bands)};
    if (c->pool.failed) return cbl_out_of_memory(err);
    cbl_tiling tiling = {
        .task = "comparing",
        .margin = CBL_SSIM_MARGIN,
        .out_bands = 2,
        .pixel_bytes = bands * sizeof(float) + sizeof(bool), /* the estimate's tile */
        .fixed_bytes = c->pool.bytes,
        .process = compare_tile,
        .context = c,
    };
    CBL_TRY(cbl_run_tiles(job, c->truth, c->detail->pixel_errors, &tiling, err));

    for (int t = 1; t < job->threads; t++) merge(&c->threads[0], &c->threads[t], bands);
    if (c->threads[0].pixels == 0)
        return cbl_fail(err, CBL_ERR_INPUT, "no pixel is valid in both %s and %s", c->truth->name,
                        c->estimate->name);
    *quality = summarise(&c->threads[0], bands, c->peak, scale);
    return CBL_OK;
}

cbl_status cbl_measure_quality_in_detail(cbl_quality *quality, const cbl_quality_detail *detail,
                                         const cbl_job *job, cbl_source *truth, cbl_source *estimate,
                                         double peak, int scale, cbl_error *err)
{
    const cbl_cube_info *z = &truth->info, *y = &estimate->info;
    if (z->rows != y->rows || z->cols != y->cols || z->bands != y->bands)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s is %d x %d x %d (rows x columns x bands), but %s is %d x %d x %d", truth->name,
                        z->rows, z->cols, z->bands, estimate->name, y->rows, y->cols, y->bands);
    comparison c = {.job = job, .detail = detail, .peak = peak > 0 ? peak : 0};
    cbl_status status = view_good_bands(&c, truth, estimate, err);
    if (!status) status = measure(quality, &c, scale, err);
    if (!status) describe_bands(&c, z->bands);
    cbl_source_free(c.truth);
    cbl_source_free(c.estimate);
    cbl_pool_free(&c.pool);
    return status;
}

cbl_status cbl_measure_quality(cbl_quality *quality, const cbl_job *job, cbl_source *truth,
                               cbl_source *estimate, double peak, int scale, cbl_error *err)
{
    return cbl_measure_quality_in_detail(quality, &(cbl_quality_detail){0}, job, truth, estimate, peak, scale,
                                         err);
}
