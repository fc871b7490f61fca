/* Exporting a classifying network to ONNX. The graph goes from raw patches to scores, through the
 * preprocessing, the stages of classify/features/features.c, the network and its head. No stage pads, so the
 * input patch is wide enough for all of them. */
#include <string.h>

#include "base/json.h"
#include "classify/features/features.h"
#include "classify/methods/networks/fcn/fcn.h"
#include "classify/methods/networks/gabor_cnn.h"
#include "classify/scorer.h"
#include "export/export.h"
#include "export/heads.h"
#include "export/images.h"
#include "export/preprocess.h"

typedef struct {
    cbl_onnx *onnx;
    const cbl_model *model;
    cbl_classifier_setup setup;
    cbl_preprocessing preprocessing;
    cbl_features features;
    cbl_prediction prediction;
} exporter;

/* Bad bands are dropped rather than given no weight, as they may hold NaN. */
static const char *pick_good_bands(const exporter *e, const char *x)
{
    cbl_pool *pool = &e->onnx->pool;
    const int *places = cbl_model_band_places(e->model, pool);
    int *bands = CBL_NEW(pool, int, e->model->bands);
    bool is_needed = false;
    if (pool->failed) return x;
    for (int b = 0; b < e->model->bands; b++) {
        if (places[b] >= 0) bands[places[b]] = b;
        is_needed |= places[b] != b;
    }
    return is_needed ? cbl_onnx_select_bands(e->onnx, x, bands, e->features.bands) : x;
}

static const char *project(const exporter *e, const char *x)
{
    cbl_onnx *onnx = e->onnx;
    const cbl_features *f = &e->features;
    x = cbl_onnx_op(onnx, "Sub", x, cbl_onnx_per_band(onnx, f->offsets, f->bands));
    x = f->scales ? cbl_onnx_op(onnx, "Mul", x, cbl_onnx_per_band(onnx, f->scales, f->bands))
                  : cbl_onnx_mix(onnx, x, cbl_archive_find(&e->model->state, "features.axes")->data, NULL,
                                 f->components, f->bands);
    if (!f->radius) return x;
    x = cbl_onnx_op(onnx, "AveragePool", x);
    cbl_onnx_set_integers(onnx, "kernel_shape", CBL_INTS(2 * f->radius + 1, 2 * f->radius + 1));
    return x;
}

static const char *add_gabor_responses(cbl_onnx *onnx, const cbl_gabor_cnn_filter *filter, const char *x)
{
    const int side = 2 * filter->bank.reach + 1, maps = filter->filtered * CBL_GABOR_ANGLES;
    const size_t bank = (size_t)CBL_GABOR_ANGLES * side * side;
    float *weights = CBL_NEW(&onnx->pool, float, bank, filter->filtered);
    const char *first = cbl_onnx_slice(onnx, x, 1, 0, filter->filtered), *squares[2];
    if (!weights) return x;
    for (int part = 0; part < 2; part++) {
        for (int c = 0; c < filter->filtered; c++) cbl_gabor_kernels(&filter->bank, part, weights + c * bank);
        const char *y =
            cbl_onnx_op(onnx, "Conv", first, cbl_onnx_reals(onnx, weights, CBL_INTS(maps, 1, side, side)));
        cbl_onnx_set_integer(onnx, "group", filter->filtered);
        squares[part] = cbl_onnx_op(onnx, "Mul", y, y);
    }
    const char *responses = cbl_onnx_op(onnx, "Sqrt", cbl_onnx_op(onnx, "Add", squares[0], squares[1]));
    responses = cbl_onnx_op(onnx, "Mul", responses, cbl_onnx_scalar(onnx, filter->gain));
    return cbl_onnx_concat(onnx, 1,
                           (const char *[]){cbl_onnx_trim(onnx, x, filter->bank.reach), responses, NULL});
}

static bool votes_in_pairs(const exporter *e)
{
    return !strcmp(e->setup.method->name, "cnn-ppf");
}

static cbl_status add_network(const exporter *e, const char **x, cbl_error *err)
{
    const cbl_graph *graph = &e->model->graph;
    cbl_onnx_network network = {e->onnx, .graph = graph};
    if (votes_in_pairs(e)) {
        const char *vote = json_string_value(json_object_get(e->model->options, "vote"));
        return cbl_onnx_pairs(&network, &e->prediction, vote && !strcmp(vote, "majority"), x, err);
    }
    CBL_TRY(cbl_onnx_run(&network, x, err));
    const cbl_shape last = cbl_graph_shape(graph, graph->count - 1);
    cbl_prediction on_features = e->prediction;
    on_features.channels = (int)cbl_elements(last);
    if (cbl_sample_positions(last) > 1) *x = cbl_onnx_to_sequence(e->onnx, *x, last);
    *x = cbl_onnx_reshape(e->onnx, *x, CBL_INTS(-1, on_features.channels));
    const cbl_head head = ((const cbl_network_options *)e->setup.options)->head;
    if (head == CBL_HEAD_SOFTMAX) return CBL_OK;
    return (head == CBL_HEAD_ELM ? cbl_onnx_elm : cbl_onnx_svm)(e->onnx, &on_features, x, err);
}

/* Refuses a method with a stage that this file cannot export, since a graph without it would give other
 * classes. */
static cbl_status load(exporter *e, const cbl_job *job, cbl_error *err)
{
    cbl_pool *pool = &e->onnx->pool;
    CBL_TRY(cbl_classifier_setup_of_model(&e->setup, pool, e->model, err));
    const cbl_classify_method *method = e->setup.method;
    if (!e->setup.input.is_network)
        return cbl_fail(err, CBL_ERR_INPUT, "%s is not a network; train one, such as with --method cnn2d",
                        method->name);
    const bool is_plain = method->open == cbl_open_network || method->open == cbl_fcn_open;
    if (!(is_plain || votes_in_pairs(e)) || (method->filter && method != &cbl_method_gabor_cnn))
        return cbl_fail(err, CBL_ERR_INPUT, "%s has a stage that has no form in ONNX", method->name);
    CBL_TRY(cbl_features_load(&e->features, pool, job, e->model, &e->setup, false, err));
    CBL_TRY(cbl_preprocessing_load(&e->preprocessing, e->model, e->features.bands, err));
    e->prediction = (cbl_prediction){.job = job,
                                     .model = e->model,
                                     .options = e->setup.options,
                                     .side = 2 * e->setup.input.margin + 1,
                                     .channels = e->features.channels,
                                     .bands = e->features.bands,
                                     .pool = pool};
    cbl_scorer scorer = {0}; /* opening one checks the network's sizes */
    const cbl_status status = cbl_scorer_open(&scorer, method, &e->prediction, err);
    cbl_scorer_close(&scorer);
    return status;
}

static json_t *describe(const cbl_model *model)
{
    json_t *ids = json_array(), *names = json_array(), *colours = json_array();
    for (const cbl_class *c = model->classes.items; c < model->classes.items + model->classes.count; c++) {
        ids = cbl_json_append(ids, json_integer(c->id));
        names = cbl_json_append(names, cbl_json_text(c->name));
        colours =
            cbl_json_append(colours, json_sprintf("#%02x%02x%02x", c->colour[0], c->colour[1], c->colour[2]));
    }
    return json_pack("{ss so so so so so}", "task", "classify", "method", cbl_json_text(model->method),
                     "class_ids", ids, "class_names", names, "class_colours", colours, "wavelengths_nm",
                     cbl_json_reals(model->wavelengths, model->bands));
}

cbl_status cbl_export_classifier(cbl_onnx *onnx, const cbl_job *job, const cbl_model *model, cbl_error *err)
{
    exporter e = {onnx, .model = model};
    CBL_TRY(load(&e, job, err));
    const int side = e.prediction.side + 2 * e.features.reach;
    const char *x = cbl_onnx_input(onnx, "patches", json_pack("[s i i i]", "N", model->bands, side, side));
    x = project(&e, cbl_onnx_preprocess(onnx, &e.preprocessing, pick_good_bands(&e, x), side));
    if (e.features.filter) x = add_gabor_responses(onnx, (const cbl_gabor_cnn_filter *)e.features.filter, x);
    CBL_TRY(add_network(&e, &x, err));
    cbl_onnx_output(onnx, "scores", x, json_pack("[s i]", "N", model->classes.count));
    onnx->metadata = describe(model);
    if (e.preprocessing.keeps_brightness)
        cbl_notice(job,
                   "%s tells classes apart by their brightness, and a graph cannot measure the light of a "
                   "cube; give it spectra in the light and units of the training cube",
                   model->name);
    return CBL_OK;
}
