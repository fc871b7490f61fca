/* S-CNN, a siamese network: the same five layers turn each patch of a pair into 64 features. With d the
 * distance between them, the loss is d^2 for two patches of one class and max(0, 1 - d)^2 otherwise. A linear
 * SVM then classifies the features. The article's patches are small and have every band.
 * Source: Liu, Yu, Zhang, Yu, Fu and Wei, IEEE TGRS 56(4), 2018.
 * Our choices: three 3 x 3 convolutions with batch norm, a global mean, and dense layers of 128 and 64. Any
 * two patches of a batch make a pair, and the two kinds of pair weigh the same. The default takes MNF
 * components, a smaller patch and fewer maps. With head=softmax, cross-entropy is added to the loss. */
#include "classify/methods/networks/common/network.h"

#include "base/numbers.h"

enum { HIDDEN_UNITS = 128, FEATURES = 64 };

typedef struct {
    cbl_network_options network;
    int maps;
} s_cnn_options;

static const cbl_option options[] = {
    CBL_PATCH_OPTIONS("mnf", "20", "7"),
    {CBL_FIELD(s_cnn_options, maps, INT), .initial = "32", .min = 1, .max = 512,
     .help = "maps of the first two convolutions; the third has twice as many"},
    CBL_STEP_OPTIONS("64", "0.003"),
    CBL_FEW_LABEL_OPTIONS("borders", "none", "linear-svm"),
    {0},
};

static int build(cbl_graph *g, int x, const void *values)
{
    const int maps = ((const s_cnn_options *)values)->maps;
    for (int layer = 1; layer <= 3; layer++) {
        const cbl_sliding kernel = cbl_square(CBL_MIN(3, cbl_graph_shape(g, x).h), 1, 0);
        x = cbl_norm_relu(g,
                          cbl_conv(g, cbl_graph_name(g, "conv%d", layer), x, maps << (layer == 3), kernel));
    }
    x = cbl_relu(g, cbl_dense(g, "dense", cbl_global_mean(g, x), HIDDEN_UNITS));
    return cbl_graph_spread(g, cbl_dense(g, "features", x, FEATURES), 0.02);
}

typedef struct {
    const cbl_network *network;
    cbl_net *net;
    int *classes;
} trainer;

/* Every second patch shares the class of the one before, so that even many classes give pairs alike. */
static cbl_status train_step(void *context, int step, cbl_random *random, double *loss, cbl_error *err)
{
    (void)step, (void)err;
    const trainer *t = context;
    const cbl_network *network = t->network;
    const cbl_batches *batches = &network->batches;
    for (int slot = 0; slot < network->options->batch; slot++) {
        const size_t drawn = slot % 2 ? cbl_pick_sample(batches, t->classes[slot - 1], random)
                                      : cbl_random_below(random, batches->samples->patches.count);
        cbl_load_sample(cbl_net_value(t->net, CBL_PATCH_NODE).data + slot * batches->size, batches, drawn,
                        random);
        t->classes[slot] = batches->samples->classes[drawn];
    }
    cbl_net_forward(t->net);
    *loss = cbl_loss_contrastive(t->net, network->features, t->classes);
    if (network->options->head == CBL_HEAD_SOFTMAX)
        *loss += cbl_loss_cross_entropy(t->net, network->scores, t->classes);
    cbl_net_backward(t->net);
    return CBL_OK;
}

static cbl_status train(cbl_network *network, cbl_error *err)
{
    const int outputs[] = {network->features, network->scores};
    const cbl_net_config config = {network->options->batch, .training = true, .outputs = outputs,
                                   .output_count = network->options->head == CBL_HEAD_SOFTMAX ? 2 : 1};
    trainer t = {network, NULL, CBL_NEW(network->fit->scratch, int, config.batch)};
    if (!t.classes) return cbl_out_of_memory(err);
    CBL_TRY(cbl_net_compile(&t.net, network->job, &network->layers.graph, &config, err));
    const cbl_training training = {.params = &network->layers.params,
                                   .groups = {{.prefix = "", .optimiser = network->optimiser}},
                                   .phases = {{"loss", train_step}},
                                   .context = &t};
    const cbl_status status = cbl_network_train(network, training, err);
    cbl_net_free(t.net);
    return status;
}

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    if (((const cbl_network_options *)values)->batch < 4)
        return cbl_fail(err, CBL_ERR_USAGE, "s-cnn needs a batch of at least 4, to hold both kinds of pair");
    return cbl_network_input(values, wanted, err);
}

static const char *article(const void *values)
{
    (void)values;
    return "reduce=none patch=9 maps=64 batch=128 rate=0.001 augment=turns";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_network_recipe recipe = {build, .steps = 10000, .optimiser = CBL_ADAM_COSINE(0.3),
                                       .train = train};
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_s_cnn = {
    .name = "s-cnn",
    .summary = "siamese network that learns features from pairs of patches, under a linear SVM",
    .source = "Liu, Yu, Zhang, Yu, Fu and Wei, IEEE TGRS 56(4), 2018",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(s_cnn_options),
    .article = article,
    .input = input,
    .fit = fit,
    .open = cbl_open_network,
};
