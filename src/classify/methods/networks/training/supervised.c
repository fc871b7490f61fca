#include "classify/methods/networks/training/supervised.h"

/* Smoothing by e adds e (the target's score - the mean score) to the cross-entropy. */
double cbl_smoothed_loss(cbl_net *net, int node, const int *targets, float smoothing)
{
    const double loss = cbl_loss_cross_entropy(net, node, targets);
    const cbl_tensor scores = cbl_net_value(net, node), gradients = cbl_net_gradient(net, node);
    const size_t positions = cbl_positions(scores.shape);
    size_t labelled = 0;
    for (size_t p = 0; p < positions; p++) labelled += targets[p] >= 0;
    double term = 0;
    for (size_t p = 0; p < positions; p++) {
        for (int k = 0; k < scores.shape.c && targets[p] >= 0; k++) {
            float weight = smoothing * ((k == targets[p]) - 1.0f / scores.shape.c) / (float)labelled;
            term += weight * cbl_tensor_at(scores, p)[k];
            cbl_tensor_at(gradients, p)[k] += weight;
        }
    }
    return loss + term;
}

typedef struct {
    const cbl_network *network;
    const cbl_batches *batches;
    cbl_net *net;
    int scores, *targets;
} trainer;

static cbl_status train_step(void *context, int step, cbl_random *random, double *loss, cbl_error *err)
{
    (void)step, (void)err;
    const trainer *t = context;
    const cbl_network_recipe *recipe = t->network->recipe;
    (recipe->draw ? recipe->draw : cbl_draw_samples)(cbl_net_value(t->net, CBL_PATCH_NODE).data, t->targets,
                                                     t->batches, t->network->options->batch, random);
    cbl_net_seed(t->net, cbl_random_bits(random));
    cbl_net_forward(t->net);
    *loss = cbl_smoothed_loss(t->net, t->scores, t->targets, recipe->smoothing);
    cbl_net_backward(t->net);
    return CBL_OK;
}

cbl_status cbl_train_on_classes(cbl_network *network, cbl_layers *layers, const cbl_batches *batches,
                                bool is_final, cbl_error *err)
{
    const cbl_net_config config = {.batch = network->options->batch, .training = true};
    trainer t = {network, batches, NULL, layers->graph.count - 1,
                 CBL_NEW(network->fit->scratch, int, config.batch)};
    if (!t.targets) return cbl_out_of_memory(err);
    CBL_TRY(cbl_net_compile(&t.net, network->job, &layers->graph, &config, err));
    const cbl_training training = {.params = &layers->params,
                                   .groups = {{.prefix = "", .optimiser = network->optimiser}},
                                   .phases = {{"loss", train_step}},
                                   .context = &t};
    const cbl_status status = is_final ? cbl_network_train(network, training, err)
                                       : cbl_network_pretrain(network, training, 1, err);
    cbl_net_free(t.net);
    return status;
}
