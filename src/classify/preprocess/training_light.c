#include "classify/preprocess/training_light.h"

#include "base/numbers.h"
#include "classify/preprocess/shape.h"
#include "labels/labels.h"

enum { ROUNDS = 50, CHECKED_CUBES = 4, MAX_WIDENINGS = 8 };
static const double WIDENING = 1.4;

/* Fits log level = the class's + the cube's, by alternating means. It starts with the classes, so cubes that
 * share none keep a gain of 1. */
static void fit_gains(double *gains, double *sizes, int count, const double *levels,
                      const cbl_samples *spectra)
{
    const size_t samples = spectra->patches.count;
    double class_sizes[CBL_MAX_CLASSES] = {0};
    for (size_t i = 0; i < samples; i++) {
        class_sizes[spectra->classes[i]] += isfinite(levels[i]);
        sizes[spectra->places[i].cube] += isfinite(levels[i]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        double class_levels[CBL_MAX_CLASSES] = {0};
        for (size_t i = 0; i < samples; i++) {
            const int k = spectra->classes[i];
            if (isfinite(levels[i]))
                class_levels[k] += (levels[i] - gains[spectra->places[i].cube]) / class_sizes[k];
        }
        for (int c = 0; c < count; c++) gains[c] = 0;
        for (size_t i = 0; i < samples; i++) {
            const int c = spectra->places[i].cube;
            if (isfinite(levels[i])) gains[c] += (levels[i] - class_levels[spectra->classes[i]]) / sizes[c];
        }
    }
}

cbl_status cbl_level_training_spectra(const double **log_gains, cbl_samples *spectra, cbl_pool *pool,
                                      int count, cbl_error *err)
{
    double *gains = CBL_NEW(pool, double, count);
    if (!(*log_gains = gains)) return cbl_out_of_memory(err);
    if (count == 1) return CBL_OK;
    const size_t samples = spectra->patches.count, bands = spectra->patches.channels;
    double *levels = CBL_NEW(pool, double, samples), *sizes = CBL_NEW(pool, double, count);
    float *values = CBL_NEW(pool, float, samples, bands);
    cbl_patch *items = CBL_NEW(pool, cbl_patch, samples);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < samples; i++)
        levels[i] = logf(cbl_level(spectra->patches.items[i].corner, (int)bands));
    fit_gains(gains, sizes, count, levels, spectra);
    for (size_t i = 0; i < samples; i++) {
        const float factor = (float)exp(-gains[spectra->places[i].cube]);
        for (size_t b = 0; b < bands; b++)
            values[i * bands + b] = factor * spectra->patches.items[i].corner[b];
        items[i].corner = values + i * bands;
    }
    spectra->patches.items = items;
    return CBL_OK;
}

cbl_status cbl_widen_class_levels(cbl_model *model, const cbl_job *job, const cbl_preprocessing *p,
                                  const cbl_scene *scenes, const double *log_gains, int count, cbl_error *err)
{
    if (!p->keeps_brightness) return CBL_OK;
    float *statistics = cbl_archive_find(&model->state, "preprocess.class_levels")->data;
    float *explained = cbl_archive_find(&model->state, "preprocess.explained")->data;
    cbl_job silent = *job;
    silent.listener.notice = NULL;
    for (int c = 0, widenings = 0; c < CBL_MIN(count, CHECKED_CUBES) && widenings < MAX_WIDENINGS;) {
        const cbl_cube_info *info = &scenes[c].cube->info;
        cbl_gain gain = {.terms = {log_gains[c]}, .rows = info->rows, .cols = info->cols};
        CBL_TRY(cbl_gain_measure(&gain, &silent, scenes[c].cube, cbl_whole_window(info), &p->reference, err));
        if (!gain.is_doubtful && gain.terms[0] == log_gains[c]) {
            if (gain.explained > 0) *explained = fminf(*explained, (float)gain.explained);
            c++;
            continue;
        }
        widenings++;
        for (int k = 0; k < p->reference.classes; k++) {
            float *deviation = statistics + (size_t)k * CBL_CLASS_STATISTICS + CBL_CLASS_LEVEL_DEVIATION;
            *deviation = (float)(WIDENING * fmax(*deviation, CBL_MIN_LEVEL_DEVIATION));
        }
    }
    return CBL_OK;
}
