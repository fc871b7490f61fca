/* Two-branch CNN. One branch takes the pixel's spectrum through conv 16, pool 5 and conv 16, with 20 maps.
 * The other takes a 21 x 21 patch of the mean over the bands through conv 3 x 3, pool 2 and conv 3 x 3, with
 * 30 maps. Each convolution keeps its size. Both results are joined, and feed a dense layer of 400.
 * Source: Yang, Zhao and Chan, IEEE TGRS 55(8), 2017.
 * Our choices: the mean over bands shows texture, but not what the neighbours are made of. So by default both
 * branches take MNF components, the spatial one all of them, on a smaller patch. Training uses batch norm and
 * Adam. */
#include "classify/methods/networks/common/network.h"

#include "base/numbers.h"

enum { SPECTRAL_MAPS = 20, SPECTRAL_SIZE = 16, SPECTRAL_POOL = 5, SPATIAL_MAPS = 30 };

typedef struct {
    cbl_network_options network;
    bool mean;
    int units;
    double dropout;
} two_branch_options;

static const cbl_option options[] = {
    CBL_PATCH_OPTIONS("mnf", "20", "7"),
    {CBL_FIELD(two_branch_options, mean, SWITCH), .initial = "false",
     .help = "give the spatial branch only the mean over the bands"},
    {CBL_FIELD(two_branch_options, units, INT), .initial = "400", .min = 1, .max = 4096,
     .help = "of the dense layer that joins the branches"},
    CBL_DROPOUT_OPTION(two_branch_options, "0.5"),
    CBL_STEP_OPTIONS("64", "0.003"),
    CBL_FEW_LABEL_OPTIONS("borders", "none", "softmax"),
    {0},
};

static int flatten(cbl_graph *g, int x)
{
    return cbl_reshape(g, x, 1, 1, 1, (int)cbl_elements(cbl_graph_shape(g, x)));
}

/* Padding an even kernel on both sides gives one position too many. */
static int conv_along(cbl_graph *g, const char *name, int x)
{
    const int length = cbl_graph_shape(g, x).w;
    x = cbl_conv(g, name, x, SPECTRAL_MAPS,
                 (cbl_sliding){{1, 1, SPECTRAL_SIZE}, {1, 1, 1}, {0, 0, SPECTRAL_SIZE / 2}});
    return cbl_crop(g, cbl_norm_relu(g, x), (int[]){0, 0, 1, 0}, (int[]){1, 1, length, SPECTRAL_MAPS});
}

static int spectral_branch(cbl_graph *g, int patch)
{
    const cbl_shape in = cbl_graph_shape(g, patch);
    const int pool = CBL_MIN(SPECTRAL_POOL, in.c);
    int x = cbl_crop(g, patch, (int[]){0, in.h / 2, in.w / 2, 0}, (int[]){1, 1, 1, in.c});
    x = conv_along(g, "spectral.conv1", cbl_reshape(g, x, 1, 1, in.c, 1));
    x = cbl_max_pool(g, x, (cbl_sliding){{1, 1, pool}, {1, 1, pool}, {0}});
    return flatten(g, conv_along(g, "spectral.conv2", x));
}

static int mean_over_bands(cbl_graph *g, int patch)
{
    const cbl_shape in = cbl_graph_shape(g, patch);
    const int volume = cbl_reshape(g, patch, in.h, in.w, in.c, 1);
    return cbl_reshape(g, cbl_mean_pool(g, volume, (cbl_sliding){{1, 1, in.c}, {1, 1, 1}, {0}}), 1, in.h,
                       in.w, 1);
}

static int spatial_branch(cbl_graph *g, int x)
{
    x = cbl_relu(g, cbl_conv_norm(g, "spatial.conv1", x, SPATIAL_MAPS, 3, 1));
    x = cbl_max_pool(g, x, cbl_square(2, 2, 0));
    return flatten(g, cbl_relu(g, cbl_conv_norm(g, "spatial.conv2", x, SPATIAL_MAPS, 3, 1)));
}

static int build(cbl_graph *g, int patch, const void *values)
{
    const two_branch_options *o = values;
    const int spatial = spatial_branch(g, o->mean ? mean_over_bands(g, patch) : patch);
    const int joined = cbl_concat(g, (int[]){spatial, spectral_branch(g, patch)}, 2);
    return cbl_relu(g, cbl_dense(g, "dense", cbl_dropout(g, joined, o->dropout), o->units));
}

static const char *article(const void *values)
{
    (void)values;
    return "reduce=none patch=21 mean=true units=400 dropout=0 batch=128 rate=0.001 augment=turns";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_network_recipe recipe = {
        .build = build, .steps = 6000, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f};
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_two_branch = {
    .name = "two-branch",
    .summary = "a 1-D network on the spectrum and a 2-D one on its surroundings, joined",
    .source = "Yang, Zhao and Chan, IEEE TGRS 55(8), 2017",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(two_branch_options),
    .article = article,
    .input = cbl_network_input,
    .fit = fit,
    .open = cbl_open_network,
};
