/* Pre-training as an auto-encoder: a decoder learns, with the network's layers, to give back unlabelled
 * patches by least squares, and is then thrown away. It starts from the last square maps before the features,
 * and each transposed convolution doubles their side. A network without such maps gets a dense decoder.
 * Source: Mou, Ghamisi and Zhu, IEEE TGRS 56(1), 2018. Our choices: the decoder does not unpool. */
#include <string.h>

#include "base/numbers.h"
#include "classify/methods/networks/training/pretraining.h"

enum { FEWEST_MAPS = 16, HIDDEN_UNITS = 128 };

/* -1 if there are none, or if the features join several branches. */
static int last_square_maps(const cbl_network *network)
{
    const cbl_node *nodes = network->layers.graph.nodes;
    for (int n = network->features; n != CBL_PATCH_NODE; n = nodes[n].inputs[0]) {
        const cbl_shape shape = nodes[n].shape;
        if (cbl_sample_positions(shape) > 1) return shape.d == 1 && shape.h == shape.w ? n : -1;
        if (nodes[n].input_count > 1) break;
    }
    return -1;
}

static int halved(int side, int times)
{
    return (int)cbl_divide_up(side, (size_t)1 << times);
}

static int decode_maps(cbl_graph *g, int x, cbl_shape patch)
{
    const int side = cbl_graph_shape(g, x).h;
    int doublings = 0;
    while (halved(patch.h, doublings) > side) doublings++;
    const int excess = side - halved(patch.h, doublings);
    if (excess) x = cbl_norm_relu(g, cbl_conv(g, "decoder.fit", x, 64, cbl_square(excess + 1, 1, 0)));
    while (doublings-- > 0) {
        const int extra = 1 - halved(patch.h, doublings) % 2;
        x = cbl_conv_transposed(g, cbl_graph_name(g, "decoder.up%d", doublings), x,
                                FEWEST_MAPS << CBL_MIN(doublings, 2), cbl_square(3, 2, 1),
                                (int[]){0, extra, extra});
        x = cbl_norm_relu(g, x);
    }
    return cbl_graph_spread(g, cbl_conv2d(g, "decoder.out", x, patch.c, 3, 1), 0.01);
}

static int decode_features(cbl_graph *g, int x, cbl_shape patch)
{
    x = cbl_norm_relu(g, cbl_dense(g, "decoder.hidden", x, HIDDEN_UNITS));
    return cbl_graph_spread(g, cbl_dense(g, "decoder.out", x, (int)cbl_elements(patch)), 0.01);
}

typedef struct {
    const cbl_network *network;
    cbl_layers layers;
    cbl_net *net;
    float *target;
} trainer;

static cbl_status train_step(void *context, int step, cbl_random *random, double *loss, cbl_error *err)
{
    (void)step, (void)err;
    const trainer *t = context;
    const cbl_tensor patches = cbl_net_value(t->net, CBL_PATCH_NODE);
    cbl_draw_unlabelled(t->target, &t->network->batches, patches.shape.n, random);
    memcpy(patches.data, t->target, cbl_elements(patches.shape) * sizeof(float));
    cbl_net_seed(t->net, cbl_random_bits(random));
    cbl_net_forward(t->net);
    *loss = cbl_loss_l2(t->net, t->layers.graph.count - 1, t->target);
    cbl_net_backward(t->net);
    return CBL_OK;
}

static cbl_status run(trainer *t, cbl_network *network, cbl_error *err)
{
    const int maps = last_square_maps(network), batch = network->options->batch;
    cbl_layers_copy(&t->layers, network, maps < 0 ? network->features : maps);
    cbl_graph *g = &t->layers.graph;
    (maps < 0 ? decode_features : decode_maps)(g, g->count - 1, network->layers.graph.nodes->shape);
    cbl_layers_start(&t->layers, network);
    CBL_TRY(
        cbl_net_compile(&t->net, network->job, g, &(cbl_net_config){.batch = batch, .training = true}, err));
    if (!(t->target = CBL_NEW(&g->pool, float, batch, network->batches.size))) return cbl_out_of_memory(err);

    const cbl_training training = {.params = &t->layers.params,
                                   .groups = {{.prefix = "", .optimiser = network->optimiser}},
                                   .phases = {{"squared error", train_step}},
                                   .context = t};
    CBL_TRY(cbl_network_pretrain(network, training, 1, err));
    cbl_params_borrow(&network->layers.params, &t->layers.params);
    return CBL_OK;
}

cbl_status cbl_pretrain_autoencoder(cbl_network *network, cbl_error *err)
{
    trainer t = {.network = network};
    const cbl_status status = run(&t, network, err);
    cbl_net_free(t.net);
    cbl_layers_free(&t.layers);
    return status;
}
