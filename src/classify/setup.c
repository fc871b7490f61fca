/* Chooses a classification method and its options: from the user's settings, from a network to start from,
 * or from a saved model. */
#include "classify/classify.h"

#include <string.h>

#include "base/numbers.h"
#include "classify/methods/networks/common/options.h"
#include "classify/preprocess/preprocess.h"

const cbl_option cbl_classifier_option_table[] = {
    {CBL_FIELD(cbl_classifier_setup, preprocess, TEXT), .initial = "light", .placeholder = "LIST",
     .help = "steps for each spectrum, or none: light (tolerates other light), absorbance, snv, msc, "
             "savgol:WINDOW:DEGREE:DERIVATIVE"},
    {0},
};

static cbl_status start_with_defaults(cbl_classifier_setup *setup, cbl_pool *pool, const char *name,
                                      cbl_error *err)
{
    *setup = (cbl_classifier_setup){0};
    cbl_option_defaults(cbl_classifier_option_table, setup);
    CBL_TRY(cbl_classify_method_find(&setup->method, name, err));
    setup->options = cbl_pool_alloc(pool, 1, setup->method->options_size);
    if (!setup->options) return cbl_out_of_memory(err);
    cbl_option_defaults(setup->method->options, setup->options);
    return CBL_OK;
}

/* Applies the settings that every method has, and leaves the method's own in `rest`. */
static cbl_status apply_shared_settings(cbl_classifier_setup *setup, cbl_texts *rest,
                                        const cbl_texts *settings, cbl_error *err)
{
    cbl_texts shared = {0};
    for (int i = 0; settings && i < settings->count; i++) {
        cbl_texts *list =
            cbl_option_is_set_by(cbl_classifier_option_table, settings->items[i]) ? &shared : rest;
        list->items[list->count++] = settings->items[i];
    }
    CBL_TRY(cbl_option_assign(cbl_classifier_option_table, &shared, "", setup, err));
    cbl_preprocessing steps;
    const cbl_status status = cbl_preprocessing_parse(&steps, setup->preprocess, err);
    return status ? cbl_context(err, status, "--set preprocess") : CBL_OK;
}

/* Loads the method's own options from a model, except for those named in `dropped`. */
static cbl_status load_options(cbl_classifier_setup *setup, const cbl_model *model,
                               const char *const *dropped, int count, cbl_error *err)
{
    json_t *own = json_copy(model->options);
    if (!own) return cbl_out_of_memory(err);
    json_object_del(own, "preprocess");
    for (int i = 0; i < count; i++) json_object_del(own, dropped[i]);
    const cbl_status status = cbl_option_load(setup->method->options, own, setup->options, err);
    json_decref(own);
    setup->preprocess = cbl_model_preprocess_list(model);
    return status;
}

static cbl_status apply_settings(cbl_classifier_setup *setup, cbl_pool *pool, const cbl_texts *all_settings,
                                 cbl_error *err)
{
    cbl_texts *settings = &(cbl_texts){0};
    CBL_TRY(apply_shared_settings(setup, settings, all_settings, err));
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

cbl_status cbl_classifier_choose_for_table(cbl_classifier_setup *setup, cbl_pool *pool,
                                           const cbl_texts *settings, cbl_error *err)
{
    const cbl_classify_method *method = setup->method;
    if (!method->table_settings) return CBL_OK;
    cbl_texts defaults = {0};
    for (const char *const *item = method->table_settings; *item; item++)
        defaults.items[defaults.count++] = *item;
    CBL_TRY(cbl_option_assign(method->options, &defaults, method->name, setup->options, err));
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
    const cbl_status status = load_options(setup, source, strategies, CBL_COUNT(strategies), err);
    if (status) return cbl_context(err, status, "%s is damaged, or from a newer cubelens", source->name);
    setup->background.source = source;
    return apply_settings(setup, pool, settings, err);
}

cbl_status cbl_classifier_setup_of_model(cbl_classifier_setup *setup, cbl_pool *pool, const cbl_model *model,
                                         cbl_error *err)
{
    cbl_status status = start_with_defaults(setup, pool, model->method, err);
    if (!status) status = load_options(setup, model, NULL, 0, err);
    if (!status) status = setup->method->input(setup->options, &setup->input, err);
    return status == CBL_ERR_USAGE ? CBL_ERR_INPUT : status; /* the file is at fault, not the command */
}
