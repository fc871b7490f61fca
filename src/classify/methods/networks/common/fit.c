/* The order of a network's training: build it, start from another model or pre-train, run the final fit,
 * and fit any head. */
#include <math.h>
#include <string.h>

#include "base/progress.h"
#include "classify/methods/networks/common/head.h"
#include "classify/methods/networks/training/pretraining.h"
#include "classify/methods/networks/training/stages.h"
#include "classify/methods/networks/training/supervised.h"

/* The share of --minutes that is kept for an SVM or ELM head. */
static const double HEAD_SHARE = 0.1;

static cbl_status build(cbl_network *network, cbl_error *err)
{
    const cbl_network_recipe *recipe = network->recipe;
    const cbl_samples *samples = &network->fit->samples;
    const cbl_patches *patches = &samples->patches;
    const cbl_shape in =
        recipe->input.c ? recipe->input : (cbl_shape){1, 1, patches->side, patches->side, patches->channels};
    cbl_graph *g = &network->layers.graph;
    g->params = &network->layers.params;
    network->features = recipe->build(g, cbl_input(g, "patch", in.d, in.h, in.w, in.c), network->options);
    const int outputs = recipe->outputs ? recipe->outputs : samples->class_count;
    network->scores =
        cbl_graph_set_deviation(g, cbl_dense(g, "scores", network->features, outputs), CBL_OUTPUT_DEVIATION);
    const cbl_status status = cbl_graph_check(g, err);
    if (status)
        return cbl_context(err, status, "%s, with these options, does not suit %d x %d x %d patches",
                           network->fit->model->method, patches->side, patches->side, patches->channels);
    cbl_params_initialise(g->params, network->job->seed);
    return CBL_OK;
}

/* Keeps the first layer's weights from before training, for `inspect` to show. */
static cbl_status store_initial_weights(const cbl_network *network, cbl_error *err)
{
    const cbl_param *first = network->layers.params.items[0];
    float *copy =
        cbl_archive_add(&network->fit->model->state, "initial.weight", CBL_F32, first->rank, first->dims);
    if (!copy) return cbl_out_of_memory(err);
    memcpy(copy, first->value, first->count * sizeof *copy);
    return CBL_OK;
}

static cbl_status pretrain(cbl_network *network, cbl_error *err)
{
    const cbl_pretraining kind = network->options->pretrain;
    cbl_status (*const pretrainers[])(cbl_network *, cbl_error *) = {
        [CBL_PRETRAIN_AUTOENCODER] = cbl_pretrain_autoencoder, [CBL_PRETRAIN_GAN] = cbl_pretrain_gan,
        [CBL_PRETRAIN_CLUSTERS] = cbl_pretrain_clusters,       [CBL_PRETRAIN_K_MEANS] = cbl_pretrain_clusters,
        [CBL_PRETRAIN_LAYERS] = network->recipe->pretrain,
    };
    if (kind == CBL_PRETRAIN_NONE || cbl_train_resumes(&network->limits)) return CBL_OK;
    if (!pretrainers[kind] || (network->recipe->input.c && kind != CBL_PRETRAIN_LAYERS))
        return cbl_fail(err, CBL_ERR_USAGE, "%s cannot take pretrain=%s", network->fit->model->method,
                        cbl_pretraining_names[kind]);
    return pretrainers[kind](network, err);
}

static cbl_status run(cbl_network *network, cbl_error *err)
{
    cbl_fit *fit = network->fit;
    const double start = cbl_now();
    const bool has_head = network->options->head != CBL_HEAD_SOFTMAX;
    if (network->limits.start_time == 0) network->limits.start_time = start;
    if (has_head) network->limits.minutes *= 1 - HEAD_SHARE;
    CBL_TRY(cbl_train_check_checkpoint(network->job, &network->limits, err));
    CBL_TRY(cbl_batches_open(&network->batches, fit, network->options->augment, err));
    CBL_TRY(build(network, err));
    if (fit->background.source) CBL_TRY(cbl_network_transfer(network, err));
    CBL_TRY(store_initial_weights(network, err));
    CBL_TRY(pretrain(network, err));

    const double pretrained = cbl_now();
    if (network->recipe->train)
        CBL_TRY(network->recipe->train(network, err));
    else
        CBL_TRY(cbl_train_on_classes(network, err));
    const double trained = cbl_now();

    cbl_model *model = fit->model;
    cbl_graph_copy(&model->graph, &network->layers.graph, has_head ? network->features : network->scores);
    CBL_TRY(cbl_graph_check(&model->graph, err));
    cbl_params_copy_matching(&model->params, &network->layers.params);
    fit->parameters = cbl_params_count_learned(&model->params);
    const double minutes = fit->limits->minutes;
    if (has_head)
        CBL_TRY(cbl_head_fit(fit, isnan(minutes) ? INFINITY : trained + 60 * HEAD_SHARE * minutes, err));
    fit->summary.seconds += pretrained - start + cbl_now() - trained;
    return CBL_OK;
}

cbl_status cbl_fit_network(cbl_fit *fit, const cbl_network_recipe *recipe, cbl_error *err)
{
    cbl_network network = {.fit = fit,
                           .job = fit->job,
                           .options = fit->options,
                           .recipe = recipe,
                           .optimiser = recipe->optimiser,
                           .limits = *fit->limits};
    network.optimiser.rate = network.options->rate;
    const cbl_status status = run(&network, err);
    cbl_layers_free(&network.layers);
    cbl_params_free(&network.transferred);
    return status;
}
