#include "upscale/guide/detail.h"

#include <math.h>

#include "base/numbers.h"
#include "imaging/pca.h"
#include "imaging/smooth.h"
#include "upscale/gaps.h"

enum { MAX_BANDS = 16, NEAR_LAG = 3, FAR_LAG = 6 };
/* The deviations of the Gaussians, in pixels. */
static const double detail_sigma = 1, contrast_sigma = 2;
/* This share of the mean contrast is added to the local one, so that flat parts do not become noise. */
static const double contrast_floor = 0.03;
/* The first components are mostly brightness, and it counts for less if that is inverted. It may be, between
 * the visible and the infrared, but detail also correlates negatively one pixel from its true place. */
static const double inverted_weight = 0.5;
/* Detail below this share of the values, or a variance below this share of the largest, is rounding. */
static const double rounding = 1e-6;

/* Replaces the smoothed image by what it lacks, with a mean square of 1 in each band that has detail, and NaN
 * where the image is missing. */
static void subtract(cbl_tile *fine, const cbl_tile *image)
{
    const size_t pixels = cbl_window_pixels(image->window), bands = image->bands;
    double squares[MAX_BANDS] = {0}, value_squares[MAX_BANDS] = {0}, count = 0;
    for (size_t p = 0; p < pixels; p++) {
        fine->valid[p] = cbl_all_present(image->values + p * bands, image->bands);
        if (!fine->valid[p]) continue;
        count++;
        for (size_t b = 0, i = p * bands; b < bands; b++, i++) {
            fine->values[i] = image->values[i] - fine->values[i];
            squares[b] += (double)fine->values[i] * fine->values[i];
            value_squares[b] += (double)image->values[i] * image->values[i];
        }
    }
    for (size_t b = 0; b < bands; b++) {
        const double gain =
            squares[b] > rounding * rounding * value_squares[b] ? sqrt(count / squares[b]) : 0;
        for (size_t p = 0; p < pixels; p++)
            fine->values[p * bands + b] = fine->valid[p] ? (float)(gain * fine->values[p * bands + b]) : NAN;
    }
}

static cbl_status divide_by_contrast(cbl_tile *detail, cbl_pool *pool, cbl_error *err)
{
    const size_t count = cbl_value_count(detail), bands = detail->bands;
    cbl_tile energy, contrast;
    CBL_TRY(cbl_tile_alloc(&energy, pool, detail->window, 1, err));
    for (size_t i = 0; i < count; i++)
        energy.values[i / bands] += detail->values[i] * detail->values[i] / (float)bands;
    CBL_TRY(cbl_smooth(&contrast, pool, &energy, contrast_sigma, err));
    for (size_t p = 0; p < count / bands; p++) {
        const float gain = (float)(1 / sqrt(contrast.values[p] + contrast_floor));
        for (size_t b = 0; b < bands; b++) detail->values[p * bands + b] *= gain;
    }
    return CBL_OK;
}

static cbl_status find_components(cbl_tile *detail, cbl_pool *scratch, const cbl_job *job,
                                  const cbl_tile *image, cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(image->window), bands = image->bands;
    cbl_tile fine;
    CBL_TRY(cbl_smooth(&fine, scratch, image, detail_sigma, err));
    subtract(&fine, image);
    CBL_TRY(divide_by_contrast(&fine, scratch, err));

    cbl_covariance covariance;
    cbl_pca pca;
    CBL_TRY(cbl_covariance_start(&covariance, scratch, job, image->bands, NULL, err));
    for (size_t p = 0; p < pixels; p++) {
        detail->valid[p] = fine.valid[p] && cbl_all_present(fine.values + p * bands, image->bands);
        if (detail->valid[p]) cbl_covariance_add(&covariance, fine.values + p * bands);
    }
    CBL_TRY(cbl_pca_of(&pca, scratch, &covariance, err));
    for (int k = 0; k < CBL_MIN(detail->bands, image->bands); k++) {
        if (!(pca.variances[k] > rounding * pca.variances[0])) break;
        const double *axis = pca.axes + k * bands, gain = 1 / sqrt(pca.variances[k]);
        for (size_t p = 0; p < pixels; p++) {
            if (!detail->valid[p]) continue;
            double sum = 0;
            for (size_t b = 0; b < bands; b++) sum += axis[b] * (fine.values[p * bands + b] - pca.mean[b]);
            detail->values[p * detail->bands + k] = (float)(gain * sum);
        }
    }
    return CBL_OK;
}

cbl_status cbl_find_detail(cbl_tile *detail, cbl_pool *pool, const cbl_job *job, const cbl_tile *image,
                           int count, cbl_error *err)
{
    CBL_TRY(cbl_tile_alloc(detail, pool, image->window, count, err));
    cbl_pool scratch = {0};
    const cbl_status status = find_components(detail, &scratch, job, image, err);
    cbl_pool_free(&scratch);
    return status;
}

/* The squared correlations of the guide with each band of the cube, at one shift. */
typedef struct {
    double shares[CBL_CUBE_DETAIL_BANDS]; /* weighted against inverted brightness */
    double explained, pixels;             /* the first is their sum without that weight */
} correlation;

static correlation correlate(const cbl_tile *cube, const cbl_tile *guide, int down, int right)
{
    const cbl_window g = guide->window;
    const cbl_window w =
        cbl_window_grow(cube->window, 0, (cbl_window){g.row - down, g.col - right, g.rows, g.cols});
    double products[CBL_CUBE_DETAIL_BANDS] = {0}, squares[CBL_CUBE_DETAIL_BANDS] = {0}, guide_squares = 0;
    correlation c = {0};
    for (int row = w.row; row < w.row + w.rows && w.cols > 0; row++) {
        const float *x = cbl_tile_pixel(cube, row, w.col);
        size_t at = cbl_tile_index(guide, row + down, w.col + right);
        for (int col = 0; col < w.cols; col++, at++, x += CBL_CUBE_DETAIL_BANDS) {
            if (x[0] == 0 || !guide->valid[at]) continue;
            const double y = guide->values[at];
            c.pixels++;
            guide_squares += y * y;
            for (int k = 0; k < CBL_CUBE_DETAIL_BANDS; k++)
                products[k] += x[k] * y, squares[k] += x[k] * x[k];
        }
    }
    for (int k = 0; k < CBL_CUBE_DETAIL_BANDS; k++) {
        if (products[k] == 0) continue;
        const double share = products[k] * products[k] / (squares[k] * guide_squares);
        c.explained += share;
        c.shares[k] = (k == 0 && products[k] < 0 ? inverted_weight : 1) * share;
    }
    return c;
}

cbl_detail_shift cbl_find_detail_shift(const cbl_tile *cube, const cbl_tile *guide, int reach)
{
    cbl_detail_shift best = {0};
    for (int down = -reach; down <= reach; down++)
        for (int right = -reach; right <= reach; right++) {
            const correlation c = correlate(cube, guide, down, right);
            double score = 0;
            for (int k = 0; k < CBL_CUBE_DETAIL_BANDS; k++) score += c.pixels * c.shares[k];
            if (score > best.score) best = (cbl_detail_shift){down, right, score};
        }
    return best;
}

/* Sums, for each band, the products of the pixels with those that lie `down` and `right` of them. */
static void autocovariance(double *sums, const cbl_tile *detail, int down, int right)
{
    const cbl_window all = detail->window;
    const cbl_window w =
        cbl_window_grow(all, 0, (cbl_window){all.row - down, all.col - right, all.rows, all.cols});
    for (int b = 0; b < detail->bands; b++) sums[b] = 0;
    for (int row = w.row; row < w.row + w.rows && w.cols > 0; row++) {
        const float *x = cbl_tile_pixel(detail, row, w.col),
                    *y = cbl_tile_pixel(detail, row + down, w.col + right);
        for (int b = 0; b < detail->bands; b++) {
            float sum = 0;
            for (int i = b; i < w.cols * detail->bands; i += detail->bands) sum += x[i] * y[i];
            sums[b] += sum;
        }
    }
}

/* By Bartlett's formula, finds for each band of the cube how many pixels count as one independent one. */
static void find_redundancies(double *redundancies, const cbl_tile *cube, const cbl_tile *guide)
{
    double cube_squares[CBL_CUBE_DETAIL_BANDS] = {0}, of_cube[CBL_CUBE_DETAIL_BANDS] = {0};
    double guide_squares = 0, of_guide = 0, sums[CBL_CUBE_DETAIL_BANDS] = {0};
    autocovariance(cube_squares, cube, 0, 0);
    autocovariance(&guide_squares, guide, 0, 0);
    for (int down = 0; down <= FAR_LAG; down++)
        for (int right = down ? -FAR_LAG : 1; right <= FAR_LAG; right++) {
            autocovariance(of_cube, cube, down, right);
            autocovariance(&of_guide, guide, down, right);
            for (int k = 0; k < CBL_CUBE_DETAIL_BANDS; k++) sums[k] += 2 * of_cube[k] * of_guide;
        }
    for (int k = 0; k < CBL_CUBE_DETAIL_BANDS; k++)
        redundancies[k] = 1 + (sums[k] > 0 ? sums[k] / (cube_squares[k] * guide_squares) : 0);
}

/* The mean of R^2 times the pixels that overlap, at shifts that are too large for the same detail to meet. */
static double explained_nearby(const cbl_tile *cube, const cbl_tile *guide)
{
    double sum = 0, count = 0;
    for (int down = -FAR_LAG; down <= FAR_LAG; down++)
        for (int right = -FAR_LAG; right <= FAR_LAG; right++) {
            const int squared = down * down + right * right;
            if (squared < NEAR_LAG * NEAR_LAG || squared > FAR_LAG * FAR_LAG) continue;
            const correlation c = correlate(cube, guide, down, right);
            sum += c.explained * c.pixels;
            count++;
        }
    return sum / count;
}

cbl_detail_match cbl_match_detail(const cbl_tile *cube, const cbl_tile *guide)
{
    const correlation c = correlate(cube, guide, 0, 0);
    cbl_detail_match match = {.explained = fmin(c.explained, 0.99), .pixels = c.pixels};
    if (c.explained == 0) return match;
    double redundancies[CBL_CUBE_DETAIL_BANDS], by_formula = 0, by_shifts = 0;
    find_redundancies(redundancies, cube, guide);
    const double nearby = explained_nearby(cube, guide);
    for (int k = 0; k < CBL_CUBE_DETAIL_BANDS; k++) {
        by_formula += c.shares[k] * c.pixels / redundancies[k];
        by_shifts += c.shares[k] * c.pixels * CBL_CUBE_DETAIL_BANDS / nearby;
    }
    match.evidence = -fmin(by_formula, by_shifts) / c.explained / 2 * log1p(-match.explained);
    return match;
}
