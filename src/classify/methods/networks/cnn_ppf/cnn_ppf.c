/* CNN-PPF: a network that tells which class two pixels share, if any. N labels give about N^2 pairs to learn
 * from. A pixel is then paired with its neighbours, and the pairs vote. With m maps, and ReLU throughout:
 *     conv 8 on each spectrum -> conv 1 across both -> conv 3 -> pool 3, all with m maps;
 *     twice conv 3 with 2m -> pool 2; twice conv 3 with 4m -> pool 2; twice dense 8m; scores.
 * Source: Li, Wu, Zhang and Du, IEEE TGRS 55(2), 2017.
 * Our choices: the default reads MNF components, and a vote is weighted by its probability, so that a
 * neighbour of another class counts for little. A pixel is also paired with itself. Both presets have batch
 * norm, cut their kernels to what is left of a short spectrum, and train by Adam. */
#include "classify/methods/networks/cnn_ppf/pixel_pairs.h"
#include "classify/methods/networks/common/spectral_layers.h"

typedef struct {
    cbl_network_options network;
    int maps, vote;
    double dropout;
} ppf_options;

static const cbl_option options[] = {
    CBL_PATCH_OPTIONS("mnf", "20", "5"),
    CBL_WINDOW_OPTION(cbl_network_options, reduction),
    {CBL_FIELD(ppf_options, maps, INT), .initial = "16", .min = 1, .max = 256, .help = "of the first layers"},
    {CBL_FIELD(ppf_options, vote, CHOICE), .initial = "weighted",
     .choices = (const char *const[]){"weighted", "majority", NULL},
     .help = "whether the pairs in a patch add their probabilities, or have one vote each"},
    CBL_DROPOUT_OPTION(ppf_options, "0.2"),
    CBL_STEP_OPTIONS("64", "0.01"),
    CBL_FEW_LABEL_OPTIONS("transform", "none", "softmax"),
    {0},
};

static int build(cbl_graph *g, int pair, const void *values)
{
    const ppf_options *o = values;
    const int maps = o->maps;
    int x = cbl_norm_relu(g, cbl_conv_along(g, "conv1", pair, maps, 8, 1));
    x = cbl_norm_relu(g, cbl_conv(g, "conv2", x, maps, (cbl_sliding){{1, 2, 1}, {1, 1, 1}, {0}}));
    x = cbl_norm_relu(g, cbl_conv(g, "conv3", x, maps, (cbl_sliding){{1, 1, 3}, {1, 1, 1}, {0, 0, 1}}));
    x = cbl_pool_along(g, x, 3);
    for (int layer = 4; layer <= 7; layer++) {
        x = cbl_norm_relu(
            g, cbl_conv_along(g, cbl_graph_name(g, "conv%d", layer), x, maps << (layer / 2 - 1), 3, 1));
        if (layer % 2) x = cbl_pool_along(g, x, 2);
    }
    x = cbl_norm_relu(g, cbl_dense(g, "dense1", x, 8 * maps));
    return cbl_dropout(g, cbl_norm_relu(g, cbl_dense(g, "dense2", x, 8 * maps)), o->dropout);
}

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const cbl_network_options *o = values;
    if (o->head != CBL_HEAD_SOFTMAX || o->pretrain != CBL_PRETRAIN_NONE)
        return cbl_fail(
            err, CBL_ERR_USAGE,
            "cnn-ppf learns from labelled pairs and lets them vote; leave out head= and pretrain=");
    return cbl_network_input(values, wanted, err);
}

static const char *article(const void *values)
{
    (void)values;
    return "reduce=none maps=10 vote=majority dropout=0 augment=none batch=256 rate=0.003";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_network_recipe recipe = {
        .build = build, .steps = 10000, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f};
    return cbl_fit_pairs(run, recipe, err);
}

static cbl_status open_voter(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err)
{
    return cbl_open_pairs(predictor, prediction, ((const ppf_options *)prediction->options)->vote, err);
}

const cbl_classify_method cbl_method_cnn_ppf = {
    .name = "cnn-ppf",
    .summary = "convolutional network on pairs of pixels, with a vote among neighbours",
    .source = "Li, Wu, Zhang and Du, IEEE TGRS 55(2), 2017",
    .family = CBL_SPECTRAL,
    .options = options,
    .options_size = sizeof(ppf_options),
    .article = article,
    .input = input,
    .fit = fit,
    .open = open_voter,
};
