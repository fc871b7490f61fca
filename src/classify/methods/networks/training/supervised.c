#include "classify/methods/networks/training/supervised.h"

#include "classify/methods/networks/training/objective.h"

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
        if (targets[p] < 0) continue;
        for (int k = 0; k < scores.shape.c; k++) {
            float weight = smoothing * ((k == targets[p]) - 1.0f / scores.shape.c) / (float)labelled;
            term += weight * cbl_tensor_at(scores, p)[k];
            cbl_tensor_at(gradients, p)[k] += weight;
        }
    }
    return loss + term;
}

typedef struct {
    const cbl_network_recipe *recipe;
    const cbl_batches *batches;
    int scores; /* a node */
    int *targets;
} trainer;

static void load_batch(void *context, cbl_tensor input, cbl_random *random)
{
    const trainer *t = context;
    (t->recipe->draw ? t->recipe->draw : cbl_draw_samples)(input.data, t->targets, t->batches, input.shape.n,
                                                           random);
}

static double cross_entropy(void *context, cbl_net *net)
{
    const trainer *t = context;
    return cbl_smoothed_loss(net, t->scores, t->targets, t->recipe->smoothing);
}

static cbl_status make_objective(cbl_objective *objective, const cbl_network *network,
                                 const cbl_layers *layers, const cbl_batches *batches, cbl_error *err)
{
    cbl_pool *pool = network->fit->scratch;
    trainer *t = CBL_NEW(pool, trainer, 1);
    int *targets = CBL_NEW(pool, int, network->options->batch);
    if (!t || !targets) return cbl_out_of_memory(err);
    *t = (trainer){
        .recipe = network->recipe, .batches = batches, .scores = layers->graph.count - 1, .targets = targets};
    *objective =
        (cbl_objective){.loss_name = "loss", .load_batch = load_batch, .loss = cross_entropy, .context = t};
    return CBL_OK;
}

cbl_status cbl_train_on_classes(cbl_network *network, cbl_error *err)
{
    cbl_objective objective = {0};
    CBL_TRY(make_objective(&objective, network, &network->layers, &network->batches, err));
    return cbl_objective_train(network, objective, err);
}

cbl_status cbl_pretrain_on_classes(cbl_network *network, cbl_layers *layers, const cbl_batches *batches,
                                   cbl_error *err)
{
    cbl_objective objective = {0};
    CBL_TRY(make_objective(&objective, network, layers, batches, err));
    return cbl_objective_pretrain(network, layers, objective, err);
}
