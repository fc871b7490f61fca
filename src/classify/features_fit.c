/* Fitting the preprocessing. Apart from features.c, so that running a model needs no LAPACK. */
#include "classify/gather.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "imaging/mnf.h"
#include "imaging/pca.h"
#include "kernels/kernels.h"

/* Of the first component's variance. Anything weaker is the rounding of float32. */
static const double FAINTEST_COMPONENT = 1e-11;

/* Bounds on the shares of a component. What looks like noise may be things the size of a pixel. */
static const double LEAST_SIGNAL = 0.25, LEAST_NOISE = 0.04;

/* A pixel with a value this many times any labelled one would swamp the components. */
static const double OUTLIER = 100;

/* 1 / spread, or 0 where that would be no float. */
static double reciprocal(double spread)
{
    return spread > FLT_MIN ? 1 / spread : 0;
}

static cbl_status fit_range(cbl_model *model, const float *lowest, const float *highest, int bands,
                            cbl_error *err)
{
    float *offsets = cbl_archive_add(&model->state, "features.offsets", CBL_F32, 1, &bands);
    float *scales = cbl_archive_add(&model->state, "features.scales", CBL_F32, 1, &bands);
    if (!offsets || !scales) return cbl_out_of_memory(err);
    for (int b = 0; b < bands; b++) {
        offsets[b] = (float)(((double)highest[b] + lowest[b]) / 2);
        scales[b] = (float)reciprocal(((double)highest[b] - lowest[b]) / 2);
    }
    return CBL_OK;
}

/* Each axis is multiplied by its factor. */
static cbl_status store_axes(cbl_model *model, int bands, const double *mean, const double *from,
                             const double *factors, int components, cbl_error *err)
{
    float *offsets = cbl_archive_add(&model->state, "features.offsets", CBL_F32, 1, &bands);
    float *axes = cbl_archive_add(&model->state, "features.axes", CBL_F32, 2, (int[]){components, bands});
    if (!offsets || !axes) return cbl_out_of_memory(err);
    for (int b = 0; b < bands; b++) offsets[b] = (float)mean[b];
    for (int k = 0; k < components; k++)
        for (int b = 0; b < bands; b++) *axes++ = (float)fmax(-FLT_MAX, fmin(FLT_MAX, *from++ * factors[k]));
    return CBL_OK;
}

static cbl_status fit_pca(cbl_model *model, cbl_pool *pool, const cbl_job *job, cbl_source *const *cubes,
                          int count, double limit, int components, cbl_error *err)
{
    const int bands = cubes[0]->info.bands;
    if (components > bands) {
        cbl_notice(job, "%s has only %d good bands, so there are that many components instead of %d",
                   cubes[0]->name, bands, components);
        components = bands;
    }
    cbl_pca pca;
    CBL_TRY(cbl_pca_fit_all(&pca, pool, job, cubes, count, limit, err));
    double *factors = CBL_NEW(pool, double, components);
    if (!factors) return cbl_out_of_memory(err);
    for (int k = 0; k < components && pca.variances[k] > FAINTEST_COMPONENT * pca.variances[0]; k++)
        factors[k] = reciprocal(sqrt(pca.variances[k]));
    return store_axes(model, bands, pca.mean, pca.axes, factors, components, err);
}

static cbl_status fit_mnf(cbl_model *model, cbl_pool *pool, const cbl_job *job, cbl_source *const *cubes,
                          int count, double limit, int components, cbl_error *err)
{
    cbl_mnf mnf;
    CBL_TRY(cbl_mnf_fit(&mnf, pool, job, cubes, count, limit, err));
    components = CBL_MAX(1, CBL_MIN(components, mnf.count));
    double *factors = CBL_NEW(pool, double, components), guide_variance = 0;
    if (!factors) return cbl_out_of_memory(err);
    for (int k = 0; k < components; k++) {
        const double noise = fmin(1, fmax(LEAST_NOISE, mnf.noise_fractions[k]));
        factors[k] = fmax(LEAST_SIGNAL, 1 - noise) * pow(noise, -0.25);
        if (k < CBL_GUIDES) guide_variance += factors[k] * factors[k];
    }
    for (int k = 0; k < components; k++) factors[k] /= sqrt(guide_variance);
    return store_axes(model, mnf.bands, mnf.mean, mnf.axes, factors, components, err);
}

cbl_status cbl_features_fit(cbl_model *model, const cbl_job *job, const cbl_scene *scenes, int count,
                            const cbl_method_input *input, const cbl_survey *survey, cbl_error *err)
{
    if (input->reduction.reduce == CBL_REDUCE_NONE)
        return fit_range(model, survey->lowest, survey->highest, scenes[0].cube->info.bands, err);
    cbl_pool pool = {0};
    cbl_source **cubes = CBL_NEW(&pool, cbl_source *, count);
    if (!cubes) return cbl_out_of_memory(err);
    for (int i = 0; i < count; i++) cubes[i] = scenes[i].cube;
    cbl_status status = (input->reduction.reduce == CBL_REDUCE_MNF ? fit_mnf : fit_pca)(
        model, &pool, job, cubes, count, OUTLIER * survey->peak, input->reduction.pcs, err);
    cbl_pool_free(&pool);
    return status;
}
