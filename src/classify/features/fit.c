/* Fitting the preprocessing. Apart from features.c, so that running a model needs no LAPACK. */
#include "classify/samples/gather.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "imaging/ica.h"
#include "imaging/lda.h"
#include "imaging/mnf.h"
#include "imaging/pca.h"
#include "kernels/kernels.h"

/* Of the first component's variance. Anything weaker is the rounding of float32. */
static const double FAINTEST_COMPONENT = 1e-11;

/* Bounds on the shares of a component. What looks like noise may be things the size of a pixel. */
static const double MIN_SIGNAL = 0.25, MIN_NOISE = 0.04;

/* A pixel with a value this many times any labelled one would swamp the components. */
static const double OUTLIER = 100;

/* 1 / spread, or 0 where that would be no float. */
static double reciprocal(double spread)
{
    return spread > FLT_MIN ? 1 / spread : 0;
}

static void map_range(float *offsets, float *scales, const cbl_survey *survey, int bands)
{
    for (int b = 0; b < bands; b++) {
        offsets[b] = (float)(((double)survey->highest[b] + survey->lowest[b]) / 2);
        scales[b] = (float)reciprocal(((double)survey->highest[b] - survey->lowest[b]) / 2);
    }
}

static cbl_status fit_range(cbl_model *model, const cbl_survey *survey, int bands, cbl_error *err)
{
    float *offsets = cbl_archive_add(&model->state, "features.offsets", CBL_F32, 1, &bands);
    float *scales = cbl_archive_add(&model->state, "features.scales", CBL_F32, 1, &bands);
    if (!offsets || !scales) return cbl_out_of_memory(err);
    map_range(offsets, scales, survey, bands);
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
    CBL_TRY(cbl_pca_fit_all(&pca, pool, job, cubes, count, limit, err));
    double *factors = CBL_NEW(pool, double, components);
    if (!factors) return cbl_out_of_memory(err);
    while (varying < components && pca.variances[varying] > FAINTEST_COMPONENT * pca.variances[0]) varying++;
    if (reduction.reduce == CBL_REDUCE_ICA && varying > 1)
        CBL_TRY(cbl_ica_fit(&pca, varying, job, cubes, count, limit, err));
    for (int k = 0; k < varying; k++) factors[k] = reciprocal(sqrt(pca.variances[k]));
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
        const double noise = fmin(1, fmax(MIN_NOISE, mnf.noise_fractions[k]));
        factors[k] = fmax(MIN_SIGNAL, 1 - noise) * pow(noise, -0.25);
        if (k < CBL_GUIDES) guide_variance += factors[k] * factors[k];
    }
    for (int k = 0; k < components; k++) factors[k] /= sqrt(guide_variance);
    return store_axes(model, mnf.bands, mnf.mean, mnf.axes, factors, components, err);
}

typedef struct {
    cbl_lda lda;
    const cbl_classes *classes;
    const bool *known;
    cbl_pool pool;
} discriminator;

static void add_label(void *context, size_t index, int id, const float *features)
{
    discriminator *d = context;
    if (!d->known || d->known[index]) cbl_lda_add(&d->lda, features, cbl_class_index(d->classes, id));
}

/* It learns from the window's mean, as the method will, of bands with one range, which the ridge treats
 * alike. */
static cbl_status fit_lda(cbl_model *model, discriminator *d, const cbl_job *job, const cbl_scene *scenes,
                          int count, cbl_reduction reduction, const cbl_survey *survey, cbl_error *err)
{
    const int bands = scenes[0].cube->info.bands, radius = reduction.window / 2, classes = d->classes->count;
    const int components = CBL_MIN(reduction.pcs, CBL_MIN(bands, classes - 1));
    CBL_TRY(cbl_lda_start(&d->lda, &d->pool, job, bands, classes, err));
    float *offsets = CBL_NEW(&d->pool, float, bands), *scales = CBL_NEW(&d->pool, float, bands);
    double *axes = CBL_NEW(&d->pool, double, components, bands), *mean = d->lda.all.mean;
    if (d->pool.failed) return cbl_out_of_memory(err);
    map_range(offsets, scales, survey, bands);
    const cbl_features ranged = {bands,           bands,           offsets, scales, .channels = bands,
                                 .reach = radius, .radius = radius};
    CBL_TRY(cbl_observe_labels(&(cbl_label_observer){add_label, d}, job, scenes, count, &ranged, err));
    CBL_TRY(cbl_lda_finish(axes, components, &d->lda, &d->pool, err));
    for (int b = 0; b < bands; b++) {
        mean[b] = offsets[b] + (scales[b] > 0 ? mean[b] / scales[b] : 0);
        for (size_t k = 0; k < (size_t)components; k++) axes[k * bands + b] *= scales[b];
    }
    return store_axes(model, bands, mean, axes, NULL, components, err);
}

cbl_status cbl_features_fit_lda(cbl_model *model, const cbl_job *job, const cbl_scene *scenes, int count,
                                cbl_reduction reduction, const cbl_survey *survey, const bool *known,
                                cbl_error *err)
{
    discriminator d = {.classes = &model->classes, .known = known};
    const cbl_status status = fit_lda(model, &d, job, scenes, count, reduction, survey, err);
    cbl_pool_free(&d.pool);
    return status;
}

cbl_status cbl_features_fit(cbl_model *model, const cbl_job *job, const cbl_scene *scenes, int count,
                            const cbl_method_input *input, const cbl_survey *survey, cbl_error *err)
{
    const cbl_reduction reduction = input->reduction;
    if (reduction.reduce == CBL_REDUCE_NONE) {
        json_object_del(model->options, "pcs"); /* it would read as if it had applied */
        return fit_range(model, survey, scenes[0].cube->info.bands, err);
    }
    if (reduction.reduce == CBL_REDUCE_LDA)
        return cbl_features_fit_lda(model, job, scenes, count, reduction, survey, NULL, err);
    cbl_pool pool = {0};
    cbl_source **cubes = CBL_NEW(&pool, cbl_source *, count);
    if (!cubes) return cbl_out_of_memory(err);
    for (int i = 0; i < count; i++) cubes[i] = scenes[i].cube;
    const double limit = OUTLIER * survey->peak;
    const cbl_status status = reduction.reduce == CBL_REDUCE_MNF
                                  ? fit_mnf(model, &pool, job, cubes, count, limit, reduction.pcs, err)
                                  : fit_pca(model, &pool, job, cubes, count, limit, reduction, err);
    cbl_pool_free(&pool);
    return status;
}
