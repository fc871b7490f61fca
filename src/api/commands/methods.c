/* cbl_methods: describes the upscaling and classifying methods, with their sources and options. */
#include <strings.h>

#include "api/call.h"
#include "base/unknown_name.h"
#include "classify/classify.h"
#include "upscale/method.h"
#include "upscale/shipped.h"

/* What the methods of both tasks have in common. */
typedef struct {
    const char *name, *summary, *source;
    const cbl_option *options, *run_options;
    cbl_model_task task;
    bool is_default, learns, needs_guide;
    const cbl_classify_method *classifier;
} listing;

enum { MAX_METHODS = 128 };

static int list_methods(listing list[MAX_METHODS])
{
    int count = 0;
    for (int i = 0; cbl_upscale_methods[i]; i++) {
        const cbl_upscale_method *m = cbl_upscale_methods[i];
        list[count++] = (listing){.name = m->name,
                                  .summary = m->summary,
                                  .source = m->source,
                                  .options = m->options,
                                  .run_options = m->run_options,
                                  .task = CBL_TASK_UPSCALE,
                                  .is_default = m == cbl_default_upscale_method(m->needs_guide),
                                  .learns = m->fit != NULL,
                                  .needs_guide = m->needs_guide,
                                  .classifier = NULL};
    }
    for (int i = 0; cbl_classify_methods[i]; i++) {
        const cbl_classify_method *m = cbl_classify_methods[i];
        list[count++] = (listing){.name = m->name,
                                  .summary = m->summary,
                                  .source = m->source,
                                  .options = m->options,
                                  .run_options = NULL,
                                  .task = CBL_TASK_CLASSIFY,
                                  .is_default = i == 0,
                                  .learns = true,
                                  .needs_guide = false,
                                  .classifier = m};
    }
    return count;
}

static const char *const families[] = {
    [CBL_SPECTRAL] = "spectral", [CBL_SPATIAL] = "spatial", [CBL_SPECTRAL_SPATIAL] = "spectral-spatial"};

/* Returns what preset=article sets for a classifying network, or NULL for any other method. */
static const char *article_settings(const cbl_classify_method *method, cbl_pool *pool)
{
    cbl_classifier_setup defaults;
    if (!method || !method->article ||
        cbl_classifier_choose(&defaults, pool, method->name, &(cbl_texts){0}, NULL))
        return NULL;
    return method->article(defaults.options);
}

static json_t *describe(const listing *m, cbl_pool *pool)
{
    json_t *scales = json_array();
    for (const cbl_shipped_model *model = cbl_shipped_models; model->method; model++)
        if (!strcasecmp(model->method, m->name)) scales = cbl_json_append(scales, json_integer(model->scale));
    json_t *options = cbl_option_describe(m->run_options), *more = cbl_option_describe(m->options);
    json_array_extend(options, more);
    json_decref(more);
    more = cbl_option_describe(m->classifier ? cbl_classifier_option_table : NULL);
    json_array_extend(options, more);
    json_decref(more);
    return json_pack("{ss ss sb sb sb ss? ss? ss ss? so so}", "name", m->name, "task",
                     cbl_model_task_name(m->task), "default", m->is_default, "learns", m->learns,
                     "needs_guide", m->needs_guide, "family",
                     m->classifier ? families[m->classifier->family] : NULL, "article_preset",
                     article_settings(m->classifier, pool), "summary", m->summary, "source", m->source,
                     "shipped_scales", scales, "options", options);
}

static cbl_status run(cbl_call *call, void *state, cbl_error *err)
{
    (void)state;
    listing methods[MAX_METHODS];
    const char *names[MAX_METHODS] = {0}, *wanted = call->count ? call->paths[0] : NULL;
    int count = list_methods(methods);
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        names[i] = methods[i].name;
        if (!wanted || !strcasecmp(wanted, names[i]))
            list = cbl_json_append(list, describe(&methods[i], &call->job.pool));
    }
    bool unknown = list && json_array_size(list) == 0;
    call->result = json_pack("{so}", "methods", list);
    return unknown ? cbl_fail_unknown(err, "method", wanted, names, count) : CBL_OK;
}

const cbl_operation cbl_operation_methods = {.run = run};

cbl_status cbl_methods(const char *name, cbl_result **result, cbl_error *err)
{
    return cbl_call_run(&cbl_operation_methods, &name, name ? 1 : 0, NULL, result, err);
}
