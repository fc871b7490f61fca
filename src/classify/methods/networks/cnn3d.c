/* 3D-CNN: kernels slide along the spectrum as well as over the ground. The article takes 27 x 27 patches of
 * every band through the layers of cbl_pooled_layers, with kernels 32 bands deep, 32, 64 and 128 maps, and
 * dropout. With 200 bands, that is over 10^10 multiply-adds a pixel.
 * Source: Chen, Jiang, Li, Jia and Ghamisi, IEEE TGRS 54(10), 2016.
 * Our choices: the default is a reduced model on MNF components. Its three kernels are 3 x 3 on the
 * ground and step two components at a time. The mean over the ground then feeds a dense layer. Both forms
 * have batch norm, train with Adam, and cut a kernel to the bands that are left. */
#include "classify/methods/networks/common/network.h"

#include "base/numbers.h"

enum { FORM_REDUCED, FORM_POOLED, DENSE_UNITS = 128 };

typedef struct {
    cbl_network_options network;
    int form, maps, depth;
    double dropout;
} cnn3d_options;

static const cbl_option options[] = {
    CBL_PATCH_OPTIONS("mnf", "20", "7"),
    {CBL_FIELD(cnn3d_options, form, CHOICE), .initial = "reduced",
     .choices = (const char *const[]){"reduced", "pooled", NULL},
     .help = "small kernels and a mean, or the article's layers, which were made for patch=27"},
    {CBL_FIELD(cnn3d_options, maps, INT), .initial = "16", .min = 1, .max = 256,
     .help = "maps of the first convolution; later ones have more"},
    {CBL_FIELD(cnn3d_options, depth, INT), .initial = "7", .min = 1, .max = 256,
     .help = "bands or components that a kernel spans; in the reduced form, the first kernel"},
    CBL_DROPOUT_OPTION(cnn3d_options, "0"),
    CBL_STEP_OPTIONS("32", "0.005"),
    CBL_FEW_LABEL_OPTIONS("borders", "none", "softmax"),
    {0},
};

static int build_reduced(cbl_graph *g, int x, const cnn3d_options *o)
{
    for (int layer = 0; layer < 3; layer++) {
        const cbl_shape in = cbl_graph_shape(g, x);
        const int size = CBL_MIN(3, in.h), depth = CBL_MIN(layer ? 3 : o->depth, in.w);
        const int step = layer == 1 ? 2 : 1;
        const cbl_sliding kernel = {
            {size, size, depth}, {step, step, layer ? 1 : CBL_MAX(1, depth / 2)}, {0}};
        x = cbl_conv(g, cbl_graph_name(g, "conv%d", layer + 1), x, o->maps << (layer > 0), kernel);
        x = cbl_norm_relu(g, x);
    }
    const int side = cbl_graph_shape(g, x).h;
    x = cbl_dropout(g, cbl_mean_pool(g, x, (cbl_sliding){{side, side, 1}, {1, 1, 1}, {0}}), o->dropout);
    return cbl_norm_relu(g, cbl_dense(g, "dense", x, DENSE_UNITS));
}

static int build(cbl_graph *g, int patch, const void *values)
{
    const cnn3d_options *o = values;
    const cbl_shape in = cbl_graph_shape(g, patch);
    const int volume = cbl_reshape(g, patch, in.h, in.w, in.c, 1);
    return o->form == FORM_POOLED ? cbl_pooled_layers(g, volume, o->maps, o->depth, o->dropout)
                                  : build_reduced(g, volume, o);
}

static const char *article(const void *values)
{
    (void)values;
    return "reduce=none patch=27 form=pooled maps=32 depth=32 dropout=0.5 batch=100 rate=0.001 augment=turns";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_network_recipe recipe = {
        .build = build, .steps = 8000, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f};
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_cnn3d = {
    .name = "cnn3d",
    .summary = "3-D convolutional network, whose kernels also slide along the spectrum",
    .source = "Chen, Jiang, Li, Jia and Ghamisi, IEEE TGRS 54(10), 2016",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(cnn3d_options),
    .article = article,
    .input = cbl_network_input,
    .fit = fit,
    .open = cbl_open_network,
};
