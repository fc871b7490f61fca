#include "classify/features/fit.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "imaging/ica.h"
#include "imaging/lda.h"
#include "imaging/mnf.h"
#include "imaging/pca.h"
#include "kernels/kernels.h"

/* A component with less than this share of the first one's variance is only the rounding of float32. */
static const double MIN_VARIANCE_SHARE = 1e-11;

/* Lower bounds on the shares of signal and of noise in an MNF component. The first keeps some weight on
 * what looks like noise, because that may be objects the size of a pixel. */
static const double MIN_SIGNAL = 0.25, MIN_NOISE = 0.04;

/* A pixel with a value this many times any labelled one would swamp the components. */
static const double OUTLIER = 100;

/* 1 / spread, or 0 where that would be no float. */
static double reciprocal(double spread)
{
    return spread > FLT_MIN ? 1 / spread : 0;
}

static void map_range(float *offsets, float *scales, const cbl_label_stats *stats, int bands)
{
    for (int b = 0; b < bands; b++) {
        offsets[b] = (float)(((double)stats->highest[b] + stats->lowest[b]) / 2);
        scales[b] = (float)reciprocal(((double)stats->highest[b] - stats->lowest[b]) / 2);
    }
}

static cbl_status fit_range(cbl_model *model, const cbl_label_stats *stats, int bands, cbl_error *err)
{
    float *offsets = cbl_archive_add(&model->state, "features.offsets", CBL_F32, 1, &bands);
    float *scales = cbl_archive_add(&model->state, "features.scales", CBL_F32, 1, &bands);
    if (!offsets || !scales) return cbl_out_of_memory(err);
    map_range(offsets, scales, stats, bands);
    return CBL_OK;
}

/* Each axis is multiplied by its factor, if there are any. */
static cbl_status store_axes(cbl_model *model, int bands, const double *mean, const double *from,
                             const double *factors, int components, cbl_error *err)
{
    float *offsets = cbl_archive_add(&model->state, "features.offsets", CBL_F32, 1, &bands);
    float *axes = cbl_archive_add(&model->state, "features.axes", CBL_F32, 2, (int[]){components, bands});
    if (!offsets || !axes) return cbl_out_of_memory(err);
    for (int b = 0; b < bands; b++) offsets[b] = (float)mean[b];
    for (int k = 0; k < components; k++)
        for (int b = 0; b < bands; b++)
            *axes++ = (float)fmax(-FLT_MAX, fmin(FLT_MAX, *from++ * (factors ? factors[k] : 1)));
    return CBL_OK;
}

static cbl_status fit_pca(cbl_model *model, cbl_pool *pool, const cbl_job *job, cbl_source *const *cubes,
                          int count, double limit, cbl_reduction reduction, cbl_error *err)
{
    const int bands = cubes[0]->info.bands;
    int components = reduction.pcs, varying = 0;
    if (components > bands) {
        cbl_notice(job, "%s has only %d good bands, so there are that many components instead of %d",
                   cubes[0]->name, bands, components);
        components = bands;
    }
    cbl_pca pca;
    CBL_TRY(cbl_pca_fit(&pca, pool, job, cubes, count, limit, err));
    double *factors = CBL_NEW(pool, double, components);
    if (!factors) return cbl_out_of_memory(err);
    while (varying < components && pca.variances[varying] > MIN_VARIANCE_SHARE * pca.variances[0]) varying++;
    if (reduction.reduce == CBL_REDUCE_ICA && varying > 1)
        CBL_TRY(cbl_ica_fit(&pca, varying, job, cubes, count, limit, err));
    for (int k = 0; k < varying; k++) factors[k] = reciprocal(sqrt(pca.variances[k]));
    return store_axes(model, bands, pca.mean, pca.axes, factors, components, err);
}

static cbl_status fit_mnf(cbl_model *model, cbl_pool *pool, const cbl_job *job, cbl_source *const *cubes,
                          int count, double limit, cbl_nuisance nuisance, int components, cbl_error *err)
{
    cbl_mnf mnf;
    CBL_TRY(cbl_mnf_fit(&mnf, pool, job, cubes, count, limit, nuisance, err));
    components = CBL_MAX(1, CBL_MIN(components, mnf.count));
    double *factors = CBL_NEW(pool, double, components), guidance_variance = 0;
    if (!factors) return cbl_out_of_memory(err);
    for (int k = 0; k < components; k++) {
        const double noise = fmin(1, fmax(MIN_NOISE, mnf.noise_fractions[k]));
        factors[k] = fmax(MIN_SIGNAL, 1 - noise) * pow(noise, -0.25);
        if (k < CBL_GUIDANCE_CHANNELS) guidance_variance += factors[k] * factors[k];
    }
    for (int k = 0; k < components; k++) factors[k] /= sqrt(guidance_variance);
    return store_axes(model, mnf.bands, mnf.mean, mnf.axes, factors, components, err);
}

typedef struct {
    cbl_lda lda;
    const cbl_classes *classes;
    const bool *known;
    cbl_pool pool;
} lda_fit;

static void add_label(void *context, size_t index, int id, const float *features)
{
    lda_fit *fit = context;
    if (!fit->known || fit->known[index]) cbl_lda_add(&fit->lda, features, cbl_class_index(fit->classes, id));
}

/* LDA learns from the window's mean, which is what the method will get. The bands are first mapped to one
 * range, so that the ridge treats them alike, and that mapping is then folded into the axes. */
static cbl_status fit_lda(cbl_model *model, lda_fit *fit, const cbl_job *job, const cbl_scene *scenes,
                          int count, cbl_reduction reduction, const cbl_label_stats *stats, cbl_error *err)
{
    const int bands = scenes[0].cube->info.bands, radius = reduction.window / 2,
              classes = fit->classes->count;
    const int components = CBL_MIN(reduction.pcs, CBL_MIN(bands, classes - 1));
    CBL_TRY(cbl_lda_start(&fit->lda, &fit->pool, job, bands, classes, err));
    float *offsets = CBL_NEW(&fit->pool, float, bands), *scales = CBL_NEW(&fit->pool, float, bands);
    double *axes = CBL_NEW(&fit->pool, double, components, bands), *mean = fit->lda.all.mean;
    if (fit->pool.failed) return cbl_out_of_memory(err);
    map_range(offsets, scales, stats, bands);
    const cbl_features ranged = {.bands = bands,
                                 .components = bands,
                                 .offsets = offsets,
                                 .scales = scales,
                                 .channels = bands,
                                 .reach = radius,
                                 .radius = radius};
    CBL_TRY(cbl_observe_labels(&(cbl_label_observer){add_label, fit}, job, scenes, count, &ranged, err));
    CBL_TRY(cbl_lda_finish(axes, components, &fit->lda, &fit->pool, err));
    for (int b = 0; b < bands; b++) {
        mean[b] = offsets[b] + (scales[b] > 0 ? mean[b] / scales[b] : 0);
        for (size_t k = 0; k < (size_t)components; k++) axes[k * bands + b] *= scales[b];
    }
    return store_axes(model, bands, mean, axes, NULL, components, err);
}

cbl_status cbl_features_fit_lda(cbl_model *model, const cbl_job *job, const cbl_scene *scenes, int count,
                                cbl_reduction reduction, const cbl_label_stats *stats, const bool *known,
                                cbl_error *err)
{
    lda_fit fit = {.classes = &model->classes, .known = known};
    const cbl_status status = fit_lda(model, &fit, job, scenes, count, reduction, stats, err);
    cbl_pool_free(&fit.pool);
    return status;
}

cbl_status cbl_features_fit(cbl_model *model, const cbl_job *job, const cbl_scene *scenes, int count,
                            const cbl_classifier_setup *setup, const cbl_label_stats *stats, cbl_error *err)
{
    const cbl_reduction reduction = setup->input.reduction;
    if (reduction.reduce == CBL_REDUCE_NONE) {
        json_object_del(model->options, "pcs"); /* it would read as if it had applied */
        return fit_range(model, stats, scenes[0].cube->info.bands, err);
    }
    if (reduction.reduce == CBL_REDUCE_LDA)
        return cbl_features_fit_lda(model, job, scenes, count, reduction, stats, NULL, err);
    cbl_pool pool = {0};
    cbl_source **cubes = CBL_NEW(&pool, cbl_source *, count);
    if (!cubes) return cbl_out_of_memory(err);
    for (int i = 0; i < count; i++) cubes[i] = scenes[i].cube;
    const double limit = OUTLIER * stats->peak;
    const cbl_status status =
        reduction.reduce == CBL_REDUCE_MNF
            ? fit_mnf(model, &pool, job, cubes, count, limit, setup->background.light, reduction.pcs, err)
            : fit_pca(model, &pool, job, cubes, count, limit, reduction, err);
    cbl_pool_free(&pool);
    return status;
}
