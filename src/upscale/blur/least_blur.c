#include "upscale/blur/least_blur.h"

#include <math.h>

#include "base/numbers.h"
#include "imaging/blur.h"
#include "linalg/cholesky.h"
#include "upscale/gaps.h"
#include "upscale/guide/merged_bands.h"
#include "upscale/guide/sample.h"
#include "upscale/laplacian.h"

enum {
    MAX_BANDS = 8, /* of the cube, after merging */
    PIXELS_PER_BAND = 50,
    MARGIN = 4,   /* that the widest blur reads, in the cube's pixels */
    HALVINGS = 7, /* of the range of the optics, which is from 0 to 1 */
};
enum { COARSE, FINE, LEVELS };
static const double ridge = 1e-5;

/* Sums of products of the detail at one level. */
typedef struct {
    double cube[MAX_BANDS * MAX_BANDS], cross[MAX_BANDS * CBL_MAX_GUIDE_BANDS], guide[CBL_MAX_GUIDE_BANDS];
} products;

static cbl_status find_detail(cbl_tile detail[LEVELS], cbl_pool *pool, const cbl_job *job,
                              const cbl_tile *image, cbl_error *err)
{
    static const cbl_filter binomial = {.up = 1,
                                        .down = 1,
                                        .first = -2,
                                        .taps = 5,
                                        .weights = {1 / 16.0F, 4 / 16.0F, 6 / 16.0F, 4 / 16.0F, 1 / 16.0F}};
    for (int level = 0; level < LEVELS; level++)
        CBL_TRY(cbl_tile_alloc(&detail[level], pool, image->window, image->bands, err));
    cbl_laplacian(image, &detail[FINE]);
    return cbl_resample(job, &binomial, &detail[FINE], &detail[COARSE], err);
}

static void add_products(products *sums, const float *cube, int bands, const float *guide, int guide_bands)
{
    for (int i = 0; i < bands; i++) {
        for (int j = 0; j < bands; j++) sums->cube[i * bands + j] += (double)cube[i] * cube[j];
        for (int g = 0; g < guide_bands; g++) sums->cross[i * guide_bands + g] += (double)cube[i] * guide[g];
    }
    for (int g = 0; g < guide_bands; g++) sums->guide[g] += (double)guide[g] * guide[g];
}

static cbl_status add_window(products sums[LEVELS], cbl_pool *pool, const cbl_job *job, const cbl_tile *cube,
                             const cbl_tile *guide, const cbl_filter *blur, cbl_error *err)
{
    cbl_tile reduced, x[LEVELS], g[LEVELS];
    CBL_TRY(cbl_tile_alloc(&reduced, pool, cube->window, guide->bands, err));
    CBL_TRY(cbl_resample(job, blur, guide, &reduced, err));
    CBL_TRY(find_detail(x, pool, job, cube, err));
    CBL_TRY(find_detail(g, pool, job, &reduced, err));
    for (size_t p = 0; p < cbl_window_pixels(cube->window); p++) {
        if (!cbl_all_present(x[COARSE].values + p * x->bands, x->bands) ||
            !cbl_all_present(g[COARSE].values + p * g->bands, g->bands))
            continue;
        for (int level = 0; level < LEVELS; level++)
            add_products(&sums[level], x[level].values + p * x->bands, x->bands,
                         g[level].values + p * g->bands, g->bands);
    }
    return CBL_OK;
}

/* Each band of the guide counts by the share of it that the cube explains. NaN if nothing varies. */
static double fine_gain(products sums[LEVELS], int bands, int guide_bands)
{
    double *factor = sums[COARSE].cube, *weights = sums[COARSE].cross, shared = 0, predicted = 0;
    for (int i = 0; i < bands; i++) {
        double *squares = &factor[i * (bands + 1)];
        *squares = *squares > 0 ? *squares * (1 + ridge) : 1;
    }
    if (!cbl_cholesky(factor, bands)) return NAN;
    cbl_cholesky_solve(factor, bands, weights, guide_bands);
    for (int g = 0; g < guide_bands; g++) {
        if (!(sums[COARSE].guide[g] > 0)) continue;
        for (int i = 0; i < bands; i++) {
            const double weight = weights[i * guide_bands + g] / sums[COARSE].guide[g];
            shared += weight * sums[FINE].cross[i * guide_bands + g];
            for (int j = 0; j < bands; j++)
                predicted += weight * sums[FINE].cube[i * bands + j] * weights[j * guide_bands + g];
        }
    }
    return shared / predicted;
}

static cbl_status bisect(double *optics, const cbl_job *job, const cbl_pair_sample *sample, int scale,
                         cbl_error *err)
{
    for (int halving = 1; halving <= HALVINGS; halving++) {
        const double wider = *optics + ldexp(1, -halving);
        const cbl_filter blur =
            cbl_filter_of_blur((cbl_blur){.kind = CBL_BLUR_SENSOR, .optics = wider}, scale);
        products sums[LEVELS] = {0};
        for (int s = 0; s < sample->count; s++) {
            cbl_pool pool = {0};
            const cbl_status status =
                add_window(sums, &pool, job, &sample->cube[s], &sample->guide[s], &blur, err);
            cbl_pool_free(&pool);
            CBL_TRY(status);
        }
        if (fine_gain(sums, sample->cube->bands, sample->guide->bands) > 1) *optics = wider;
    }
    return CBL_OK;
}

cbl_status cbl_find_least_blur(double *optics, const cbl_job *job, cbl_source *cube, cbl_source *guide,
                               int scale, cbl_error *err)
{
    const size_t supported = cbl_window_pixels(cbl_whole_window(&cube->info)) / PIXELS_PER_BAND;
    *optics = 0;
    if (!supported) return CBL_OK;
    cbl_pool pool = {0};
    cbl_source *merged = NULL;
    cbl_pair_sample sample;
    /* Without a margin the guide is mirrored, so that a small scene keeps the pixels at its edges. */
    const int margin = cbl_sample_is_whole(&cube->info, scale) ? 0 : MARGIN;
    cbl_status status = cbl_view_merged(&merged, cube, (int)CBL_MIN(supported, MAX_BANDS), err);
    if (!status) status = cbl_sample_pair(&sample, &pool, job, merged, guide, scale, margin, err);
    if (!status && sample.count) status = bisect(optics, job, &sample, scale, err);
    cbl_source_free(merged);
    cbl_pool_free(&pool);
    return status;
}
