#include "classify/validate/fold_novelty.h"

#include "classify/novelty/fit.h"
#include "classify/novelty/novelty.h"

enum { MAX_FITTED = 2000 }; /* spectra; a novelty keeps far fewer as its prototypes */

cbl_status cbl_fold_novelty_start(cbl_fold_novelty *n, cbl_pool *pool, const cbl_model *model,
                                  const cbl_validation_request *request, cbl_error *err)
{
    const cbl_validation_request *v = request;
    *n = (cbl_fold_novelty){.request = v, .model = model};
    const size_t count = v->samples->patches.count;
    int *indices = CBL_NEW(pool, int, count);
    if (!indices) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count; i++) indices[i] = (int)i;
    return cbl_gather_spectra(&n->spectra, pool, v->job, v->origin.scenes, v->origin.count, &model->classes,
                              indices, count, err);
}

/* Leaves the novelty in `model`. `trains` has an entry for each sample. */
static cbl_status fit(cbl_model *model, cbl_pool *pool, const cbl_fold_novelty *n, const bool *trains,
                      cbl_error *err)
{
    const cbl_validation_request *v = n->request;
    size_t *kept = CBL_NEW(pool, size_t, n->spectra.patches.count), count = 0;
    size_t *samples = CBL_NEW(pool, size_t, n->spectra.patches.count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < n->spectra.patches.count; i++) {
        if (!trains[n->spectra.groups[i]]) continue;
        samples[count] = n->spectra.groups[i];
        kept[count++] = i;
    }
    if (!count) return CBL_OK;
    cbl_samples all, drawn;
    CBL_TRY(cbl_samples_select(&all, pool, &n->spectra, kept, count, err));
    if (!(all.groups = cbl_tuning_groups(v->plan, samples, count, pool))) return cbl_out_of_memory(err);
    CBL_TRY(cbl_samples_subsample(&drawn, pool, &all, MAX_FITTED, v->job->seed, err));
    return cbl_novelty_fit(model, v->job, &drawn, v->setup->background.light, err);
}

static cbl_status mark(uint8_t *unknown, int fold, const cbl_fold_novelty *n, cbl_model *model,
                       cbl_pool *pool, const bool *trains, cbl_error *err)
{
    const cbl_patches *spectra = &n->spectra.patches;
    CBL_TRY(fit(model, pool, n, trains, err));
    if (!cbl_has_novelty(model)) return CBL_OK;
    cbl_novelty novelty;
    CBL_TRY(cbl_novelty_load(&novelty, pool, model, spectra->channels, err));
    const float threshold = cbl_novelty_threshold(&novelty, n->request->unknown);
    for (size_t i = 0; i < spectra->count; i++) {
        const int sample = n->spectra.groups[i];
        if (trains[sample]) continue;
        cbl_novelty_terms terms;
        CBL_TRY(cbl_novelty_measure(&terms, NULL, &novelty, spectra->items[i].corner, 1, err));
        if (cbl_novelty_of_terms(&novelty, terms) > threshold) unknown[sample] |= 1 << fold;
    }
    return CBL_OK;
}

cbl_status cbl_fold_novelty_mark(uint8_t *unknown, int fold, const cbl_fold_novelty *n, const size_t *train,
                                 size_t train_count, cbl_error *err)
{
    cbl_pool pool = {0};
    bool *trains = CBL_NEW(&pool, bool, n->request->samples->patches.count);
    if (!trains) return cbl_out_of_memory(err);
    for (size_t i = 0; i < train_count; i++) trains[train[i]] = true;
    cbl_model copy = *n->model; /* a shallow copy, which owns only its state */
    copy.state = (cbl_archive){0};
    const cbl_status status = mark(unknown, fold, n, &copy, &pool, trains, err);
    cbl_archive_free(&copy.state);
    cbl_pool_free(&pool);
    return status;
}
