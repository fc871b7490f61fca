#include "classify/classify.h"

static cbl_status start(cbl_classifier_setup *setup, cbl_pool *pool, const char *name, cbl_error *err)
{
    CBL_TRY(cbl_classify_method_find(&setup->method, name, err));
    setup->options = cbl_pool_alloc(pool, 1, setup->method->options_size);
    if (!setup->options) return cbl_out_of_memory(err);
    cbl_option_defaults(setup->method->options, setup->options);
    return CBL_OK;
}

cbl_status cbl_classifier_choose(cbl_classifier_setup *setup, cbl_pool *pool, const char *name,
                                 const cbl_texts *settings, cbl_error *err)
{
    CBL_TRY(start(setup, pool, name, err));
    CBL_TRY(cbl_option_assign(setup->method->options, settings, setup->method->name, setup->options, err));
    CBL_TRY(cbl_reduction_settle(setup->method->options, settings, setup->options,
                                 setup->method->options_size, err));
    return setup->method->input(setup->options, &setup->input, err);
}

cbl_status cbl_classifier_recall(cbl_classifier_setup *setup, cbl_pool *pool, const cbl_model *model,
                                 cbl_error *err)
{
    cbl_status status = start(setup, pool, model->method, err);
    if (!status) status = cbl_option_load(setup->method->options, model->options, setup->options, err);
    if (!status) status = setup->method->input(setup->options, &setup->input, err);
    return status == CBL_ERR_USAGE ? CBL_ERR_INPUT : status; /* the file is at fault, not the command */
}
