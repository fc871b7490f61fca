/* Chooses a classification method and its options: from the user's settings, from a network to start from,
 * or from a saved model. */
#include "classify/classify.h"

#include <string.h>

#include "base/numbers.h"
#include "classify/methods/networks/common/options.h"

static cbl_status start_with_defaults(cbl_classifier_setup *setup, cbl_pool *pool, const char *name,
                                      cbl_error *err)
{
    *setup = (cbl_classifier_setup){0};
    CBL_TRY(cbl_classify_method_find(&setup->method, name, err));
    setup->options = cbl_pool_alloc(pool, 1, setup->method->options_size);
    if (!setup->options) return cbl_out_of_memory(err);
    cbl_option_defaults(setup->method->options, setup->options);
    return CBL_OK;
}

static cbl_status apply_settings(cbl_classifier_setup *setup, cbl_pool *pool, const cbl_texts *settings,
                                 cbl_error *err)
{
    const cbl_classify_method *method = setup->method;
    const cbl_network_options *network = method->article ? setup->options : NULL;
    const bool was_article = network && network->preset == CBL_PRESET_ARTICLE;
    CBL_TRY(cbl_option_assign(method->options, settings, method->name, setup->options, err));
    if (network && network->preset == CBL_PRESET_ARTICLE && !was_article) {
        char *text = cbl_pool_printf(pool, "%s", method->article(setup->options)), *rest = NULL;
        if (!text) return cbl_out_of_memory(err);
        cbl_texts preset = {0};
        for (char *item = strtok_r(text, " ", &rest); item; item = strtok_r(NULL, " ", &rest))
            preset.items[preset.count++] = item;
        CBL_TRY(cbl_option_assign(method->options, &preset, method->name, setup->options, err));
        CBL_TRY(cbl_option_assign(method->options, settings, method->name, setup->options, err));
    }
    CBL_TRY(cbl_reduction_resolve(method->options, settings, setup->options, method->options_size, err));
    return method->input(setup->options, &setup->input, err);
}

cbl_status cbl_classifier_choose(cbl_classifier_setup *setup, cbl_pool *pool, const char *name,
                                 const cbl_texts *settings, cbl_error *err)
{
    CBL_TRY(start_with_defaults(setup, pool, name, err));
    return apply_settings(setup, pool, settings, err);
}

cbl_status cbl_classifier_inherit(cbl_classifier_setup *setup, cbl_pool *pool, const char *name,
                                  const cbl_texts *settings, const cbl_model *source, cbl_error *err)
{
    static const char *const strategies[] = {"augment", "pretrain", "pretrain-steps", "head", "transfer"};
    if (source->task != CBL_TASK_CLASSIFY || !source->graph.count)
        return cbl_fail(err, CBL_ERR_USAGE, "--from needs a classifying network, but %s is a model of %s",
                        source->name, source->method);
    CBL_TRY(start_with_defaults(setup, pool, name ? name : source->method, err));
    if (strcmp(setup->method->name, source->method) != 0)
        return cbl_fail(err, CBL_ERR_USAGE, "%s is a model of %s, so it cannot start %s; leave out --method",
                        source->name, source->method, setup->method->name);
    json_t *sizes = json_copy(source->options);
    if (!sizes) return cbl_out_of_memory(err);
    for (int i = 0; i < CBL_COUNT(strategies); i++) json_object_del(sizes, strategies[i]);
    const cbl_status status = cbl_option_load(setup->method->options, sizes, setup->options, err);
    json_decref(sizes);
    if (status) return cbl_context(err, status, "%s is damaged, or from a newer cubelens", source->name);
    setup->background.source = source;
    return apply_settings(setup, pool, settings, err);
}

cbl_status cbl_classifier_setup_of_model(cbl_classifier_setup *setup, cbl_pool *pool, const cbl_model *model,
                                         cbl_error *err)
{
    cbl_status status = start_with_defaults(setup, pool, model->method, err);
    if (!status) status = cbl_option_load(setup->method->options, model->options, setup->options, err);
    if (!status) status = setup->method->input(setup->options, &setup->input, err);
    return status == CBL_ERR_USAGE ? CBL_ERR_INPUT : status; /* the file is at fault, not the command */
}
