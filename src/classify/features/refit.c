#include "classify/features/refit.h"

#include "classify/features/fit.h"
#include "classify/samples/unlabelled.h"

static cbl_status gather_again(cbl_samples *samples, cbl_classifier_setup *setup, cbl_pool *pool,
                               const cbl_job *job, cbl_model *model, const cbl_sample_origin *o,
                               const bool *known, cbl_error *err)
{
    const cbl_method_input *input = &setup->input;
    cbl_features features;
    CBL_TRY(cbl_features_fit_lda(model, job, o->scenes, o->count, input->reduction, o->stats, known, err));
    CBL_TRY(cbl_features_load(&features, pool, job, model, setup, true, err));
    CBL_TRY(
        cbl_gather_samples(samples, pool, job, o->scenes, o->count, &model->classes, &features, input, err));
    if (!input->needs_unlabelled) return CBL_OK;
    return cbl_gather_unlabelled(&setup->background.unlabelled, pool, job, o->scenes, o->count, &features,
                                 input->margin, err);
}

cbl_status cbl_refit_features(cbl_samples *samples, cbl_classifier_setup *setup, cbl_pool *pool,
                              const cbl_job *job, const cbl_model *model, const cbl_sample_origin *origin,
                              const size_t *train, size_t count, cbl_error *err)
{
    if (setup->input.reduction.reduce != CBL_REDUCE_LDA) return CBL_OK;
    bool *known = CBL_NEW(pool, bool, samples->patches.count);
    if (!known) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count; i++) known[train[i]] = true;
    cbl_model copy = *model; /* a shallow copy, which owns only its state */
    copy.state = (cbl_archive){0};
    const cbl_status status = gather_again(samples, setup, pool, job, &copy, origin, known, err);
    cbl_archive_free(&copy.state);
    return status;
}
