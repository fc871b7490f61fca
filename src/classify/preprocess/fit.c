#include "classify/preprocess/fit.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/preprocess/brightness.h"
#include "classify/preprocess/light.h"
#include "classify/preprocess/shape.h"
#include "linalg/cholesky.h"

/* See shape.h. */
static const float OFFSET = 0.1f, ROUGHNESS = 0.6f;
/* A spectrum is blank if its roughness is below BLANK. It is noise above MIN_NOISE, if it is also twice as
 * rough as the training spectra, or rougher by NOISE_MARGIN. With few bands, neither can be told. */
static const float BLANK = 1e-7f, MIN_NOISE = 0.3f, NOISE_MARGIN = 0.15f, ANY_ROUGHNESS = 3;
enum { MIN_SHAPE_BANDS = 8 };
/* With more than this share of their magnitude below zero, values are not amounts of light. */
static const double MAX_NEGATIVE = 0.1;

typedef struct {
    cbl_preprocessing *p;
    cbl_model *model;
    const cbl_job *job;
    const cbl_samples *spectra;
    cbl_pool pool;
} fitter;

/* Components, derivatives and standardised bands have no brightness to take out. */
static bool measures_light(const cbl_patches *spectra)
{
    double negative = 0, all = 0;
    for (size_t i = 0; i < spectra->count; i++)
        for (int b = 0; b < spectra->channels; b++) {
            const float x = spectra->items[i].corner[b];
            all += fabsf(x);
            if (x < 0) negative -= x;
        }
    return negative <= MAX_NEGATIVE * all;
}

/* Drops `light` from the list if it makes no sense for these values. */
static cbl_status record_list(fitter *f, const char *list, cbl_error *err)
{
    CBL_TRY(cbl_preprocessing_parse(f->p, list, err));
    if (f->p->count && f->p->steps->kind == CBL_STEP_LIGHT && !measures_light(&f->spectra->patches)) {
        cbl_notice(
            f->job,
            "many values are negative, so they are not amounts of light; the model takes them as they are");
        list += strspn(list, CBL_STEP_SEPARATORS) + strlen("light");
        list = f->p->count > 1 ? list + strspn(list, CBL_STEP_SEPARATORS) : "none";
        CBL_TRY(cbl_preprocessing_parse(f->p, list, err));
    }
    return json_object_set_new(f->model->options, "preprocess", json_string(list)) ? cbl_out_of_memory(err)
                                                                                   : CBL_OK;
}

static cbl_status store_constants(fitter *f, cbl_error *err)
{
    const cbl_patches *spectra = &f->spectra->patches;
    double *levels = CBL_NEW(&f->pool, double, spectra->count),
           *roughness = CBL_NEW(&f->pool, double, spectra->count);
    if (f->pool.failed) return cbl_out_of_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < spectra->count; i++) {
        levels[count] = cbl_level(spectra->items[i].corner, spectra->channels);
        roughness[i] = cbl_roughness(spectra->items[i].corner, spectra->channels, (float)levels[count]);
        count += levels[count] > 0;
    }
    qsort(levels, count, sizeof *levels, cbl_compare_reals);
    f->p->level = count ? (float)levels[count / 2] : 1;
    f->p->offset = OFFSET;
    f->p->roughness = ROUGHNESS;
    qsort(roughness, spectra->count, sizeof *roughness, cbl_compare_reals);
    const double roughest = roughness[spectra->count - 1 - spectra->count / 200];
    const bool has_shapes = spectra->channels >= MIN_SHAPE_BANDS;
    const float constants[] = {f->p->level, OFFSET, ROUGHNESS, has_shapes && *roughness > BLANK ? BLANK : 0,
                               has_shapes ? (float)fmax(MIN_NOISE, roughest + fmin(roughest, NOISE_MARGIN))
                                          : ANY_ROUGHNESS};
    return cbl_archive_add_floats(&f->model->state, "preprocess.constants", 1, (int[]){CBL_COUNT(constants)},
                                  constants, err);
}

/* The mean of the spectra after the steps before this one. */
static cbl_status fit_msc(float *mean, fitter *f, int step, cbl_error *err)
{
    const cbl_patches *spectra = &f->spectra->patches;
    cbl_preprocessing before = *f->p;
    before.count = step;
    float *x = CBL_NEW(&f->pool, float, 2, before.bands);
    double *sums = CBL_NEW(&f->pool, double, before.bands);
    if (f->pool.failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < spectra->count; i++) {
        memcpy(x, spectra->items[i].corner, before.bands * sizeof *x);
        cbl_preprocess_spectrum(&before, x, x + before.bands);
        for (int b = 0; b < before.bands; b++) sums[b] += x[b];
    }
    for (int b = 0; b < before.bands; b++) mean[b] = (float)(sums[b] / (double)spectra->count);
    return CBL_OK;
}

/* With V the powers of the bands' positions, (V'V)^-1 V' gives the polynomial's coefficients. The positions
 * run from -1 to 1, which keeps V'V well conditioned. */
static cbl_status fit_savgol(float *weights, fitter *f, const cbl_preprocess_step *step, cbl_error *err)
{
    const int window = step->window, terms = step->degree + 1, half = window / 2;
    double *gram = CBL_NEW(&f->pool, double, terms, terms),
           *coefficients = CBL_NEW(&f->pool, double, terms, window);
    if (f->pool.failed) return cbl_out_of_memory(err);
    for (int a = 0; a < terms; a++)
        for (int j = 0; j < window; j++) {
            const double t = (double)(j - half) / half;
            coefficients[a * window + j] = pow(t, a);
            for (int b = 0; b < terms; b++) gram[a * terms + b] += pow(t, a + b);
        }
    if (!cbl_cholesky(gram, terms))
        return cbl_fail(err, CBL_ERR_USAGE, "the degree of savgol is too high for its window");
    cbl_cholesky_solve(gram, terms, coefficients, window);
    for (int place = 0; place < window; place++)
        for (int j = 0; j < window; j++) {
            double weight = 0;
            for (int a = step->derivative; a < terms; a++) {
                double factor = pow((double)(place - half) / half, a - step->derivative);
                for (int d = 0; d < step->derivative; d++) factor *= (double)(a - d) / half;
                weight += factor * coefficients[a * window + j];
            }
            weights[place * window + j] = (float)weight;
        }
    return CBL_OK;
}

static cbl_status fit_step(fitter *f, int index, cbl_error *err)
{
    cbl_preprocess_step *step = &f->p->steps[index];
    const bool is_msc = step->kind == CBL_STEP_MSC;
    if (!is_msc && step->kind != CBL_STEP_SAVGOL) return CBL_OK;
    if (step->window > f->p->bands)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "savgol has a window of %d bands, but there are only %d good ones", step->window,
                        f->p->bands);
    char name[32];
    float *values =
        cbl_archive_add(&f->model->state, cbl_preprocess_step_name(name, index), CBL_F32, is_msc ? 1 : 2,
                        (int[]){is_msc ? f->p->bands : step->window, step->window});
    if (!(step->values = values)) return cbl_out_of_memory(err);
    return is_msc ? fit_msc(values, f, index, err) : fit_savgol(values, f, step, err);
}

static cbl_status fit(fitter *f, cbl_nuisance *light, cbl_pool *pool, const char *list, bool discounts_light,
                      cbl_error *err)
{
    cbl_preprocessing *p = f->p;
    const int bands = f->spectra->patches.channels;
    CBL_TRY(record_list(f, list, err));
    p->bands = bands;
    if (!p->count) return CBL_OK;
    CBL_TRY(store_constants(f, err));
    const bool has_light = p->steps->kind == CBL_STEP_LIGHT;
    if (has_light) CBL_TRY(cbl_keep_brightness_if_needed(p, f->model, f->job, f->spectra, err));
    for (int i = 0; i < p->count; i++) CBL_TRY(fit_step(f, i, err));
    if (has_light)
        CBL_TRY(
            cbl_allow_for_light(discounts_light ? light : NULL, pool, f->model, f->job, p, f->spectra, err));
    return cbl_preprocessing_load(p, f->model, bands, err);
}

cbl_status cbl_preprocessing_fit(cbl_preprocessing *preprocessing, cbl_nuisance *light, cbl_pool *pool,
                                 cbl_model *model, const cbl_job *job, const char *list,
                                 const cbl_samples *spectra, bool discounts_light, cbl_error *err)
{
    *light = (cbl_nuisance){0};
    fitter f = {.p = preprocessing, .model = model, .job = job, .spectra = spectra};
    const cbl_status status = fit(&f, light, pool, list, discounts_light, err);
    cbl_pool_free(&f.pool);
    return status;
}
