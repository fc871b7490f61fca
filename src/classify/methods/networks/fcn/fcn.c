/* A fully convolutional network. Convolutions of 3 x 3 and 1 x 1, with 128 maps each, are joined. All later
 * layers are 1 x 1: a plain one, two residual blocks of two, and two with dropout. No layer has a stride, so
 * one pass scores a whole block of the image, and training scores every training pixel in a small area.
 * Source: Lee and Kwon, IGARSS 2016.
 * Our choices: batch norm after every layer, in place of local response normalisation after some; and no
 * padding, so that a pixel's class does not depend on where a block ends; a 3 x 3 maximum brings the 1 x 1
 * maps to the size of the others. The article sees only 3 x 3 pixels, in every band. The default sees more,
 * through a further 3 x 3 convolution for each ring of the patch, and takes MNF components and fewer
 * maps. */
#include "classify/methods/networks/fcn/fcn.h"

typedef struct {
    cbl_network_options network;
    int maps, area;
    double dropout;
} fcn_options;

static const cbl_option options[] = {
    CBL_PATCH_OPTIONS("mnf", "20", "7"),
    {CBL_FIELD(fcn_options, maps, INT), .initial = "64", .min = 1, .max = 512, .help = "maps of each layer"},
    {CBL_FIELD(fcn_options, area, INT), .initial = "1", .min = 1, .max = 63,
     .help = "side of the square around a sample whose training pixels all count in its loss"},
    CBL_DROPOUT_OPTION(fcn_options, "0"),
    CBL_STEP_OPTIONS("32", "0.005"),
    CBL_FEW_LABEL_OPTIONS("borders", "none", "softmax"),
    {0},
};

static int conv(cbl_graph *g, const char *name, int x, int maps, int size)
{
    return cbl_norm_relu(g, cbl_conv(g, name, x, maps, cbl_square(size, 1, 0)));
}

static int build(cbl_graph *g, int patch, const void *values)
{
    const fcn_options *o = values;
    const int wide = conv(g, "wide", patch, o->maps, 3);
    const int narrow = cbl_max_pool(g, conv(g, "narrow", patch, o->maps, 1), cbl_square(3, 1, 0));
    int x = conv(g, "mix", cbl_concat(g, (int[]){wide, narrow}, 2), o->maps, 1);
    for (int ring = 2; ring <= o->network.patch / 2; ring++)
        x = conv(g, cbl_graph_name(g, "ring%d", ring), x, o->maps, 3);
    for (int block = 1; block <= 2; block++) {
        const int y = conv(g, cbl_graph_name(g, "block%d.conv1", block), x, o->maps, 1);
        x = cbl_relu(
            g, cbl_add(g, cbl_conv_norm(g, cbl_graph_name(g, "block%d.conv2", block), y, o->maps, 1, 1), x));
    }
    for (int layer = 1; layer <= 2; layer++)
        x = cbl_dropout(g, conv(g, cbl_graph_name(g, "top%d", layer), x, o->maps, 1), o->dropout);
    return x;
}

static cbl_status train(cbl_network *network, cbl_error *err)
{
    return cbl_fcn_train(network, ((const fcn_options *)network->options)->area, err);
}

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const fcn_options *o = values;
    if (o->area > 1 && o->network.augment > CBL_AUGMENT_TURNS)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "augment=%s suits only one label a patch; set area=1, or augment=turns",
                        cbl_augmentation_names[o->network.augment]);
    return cbl_network_input(values, wanted, err);
}

static const char *article(const void *values)
{
    (void)values;
    return "reduce=none patch=3 maps=128 area=5 dropout=0.5 batch=100 rate=0.001 augment=turns";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_network_recipe recipe = {
        .build = build, .steps = 8000, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f, .train = train};
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_fcn = {
    .name = "fcn",
    .summary = "fully convolutional network, which maps whole blocks in one pass",
    .source = "Lee and Kwon, IGARSS 2016",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(fcn_options),
    .article = article,
    .input = input,
    .fit = fit,
    .open = cbl_fcn_open,
};
