/* DFFN, the deep feature fusion network: a residual network on a patch of principal components. Three stages
 * of 16, 32 and 64 maps, each on a grid half as fine as the one before, give O1, O2 and O3. Then
 *     scores = dense(mean(relu(BN(conv(O1, stride 4)) + BN(conv(O2, stride 2)) + O3))).
 * The article's setting for Indian Pines is pcs=3, patch=25, blocks=4: 399,120 parameters with 16 classes.
 * Source: Song, Li, Fang and Lu, IEEE TGRS 56(6), 2018.
 * Our choices: the article takes 20,000 steps of SGD on batches of 100. To get by on a thirtieth of that
 * work, the default patch is smaller and has more components, and training uses Adam with a cosine schedule,
 * strong weight decay, smoothed labels, and flipped and turned patches. Components have unit variance rather
 * than unit range, and convolutions start from He initialisation by their inputs. */
#include "classify/patch_net.h"
#include "nn/layers.h"

typedef struct {
    cbl_reduction reduction;
    int blocks, patch, batch;
    double rate;
} dffn_options;

static const cbl_option options[] = {
    CBL_REDUCTION_OPTIONS(dffn_options, reduction, "pca", "30"),
    {CBL_FIELD(dffn_options, blocks, INT), .initial = "4", .min = 1, .max = 32,
     .help = "residual blocks in each stage"},
    {CBL_FIELD(dffn_options, patch, INT), .initial = "15", .min = 3, .max = 99,
     .help = "side of a patch in pixels; odd"},
    {CBL_FIELD(dffn_options, batch, INT), .initial = "64", .min = 2, .max = 4096,
     .help = "patches in a step"},
    {CBL_FIELD(dffn_options, rate, REAL), .initial = "0.005", .min = 1e-8, .max = 1,
     .help = "highest learning rate"},
    {0},
};

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const dffn_options *o = values;
    if (o->patch % 2 == 0)
        return cbl_fail(err, CBL_ERR_USAGE, "patch must be odd, so that it has a centre; try %d",
                        o->patch + 1);
    *wanted = (cbl_method_input){.reduction = o->reduction, .margin = o->patch / 2, .is_network = true};
    return CBL_OK;
}

static int conv_bn(cbl_graph *g, const char *name, int x, int maps, int size, int stride)
{
    return cbl_batch_norm(g, cbl_graph_name(g, "%s.norm", name), cbl_conv2d(g, name, x, maps, size, stride));
}

/* Without the final ReLU. */
static int residual_block(cbl_graph *g, const char *name, int x, int maps, int stride)
{
    int shortcut = stride == 1 ? x : conv_bn(g, cbl_graph_name(g, "%s.shortcut", name), x, maps, 1, stride);
    int y = cbl_relu(g, conv_bn(g, cbl_graph_name(g, "%s.conv1", name), x, maps, 3, stride));
    return cbl_add(g, conv_bn(g, cbl_graph_name(g, "%s.conv2", name), y, maps, 3, 1), shortcut);
}

static void build(cbl_graph *g, int patch, int blocks, int classes)
{
    int x = cbl_relu(g, conv_bn(g, "stem", patch, 16, 3, 1)), stages[3];
    for (int stage = 0; stage < 3; stage++) {
        for (int block = 0; block < blocks; block++) {
            const char *name = cbl_graph_name(g, "stage%d.block%d", stage + 1, block + 1);
            x = residual_block(g, name, x, 16 << stage, stage > 0 && block == 0 ? 2 : 1);
            if (stage < 2 || block < blocks - 1) x = cbl_relu(g, x);
        }
        stages[stage] = x;
    }
    x = cbl_add(g, conv_bn(g, "fuse1", stages[0], 64, 3, 4), stages[2]);
    x = cbl_relu(g, cbl_add(g, conv_bn(g, "fuse2", stages[1], 64, 3, 2), x));
    cbl_graph_spread(g, cbl_dense(g, "scores", cbl_global_mean(g, x), classes), 0.01);
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const dffn_options *o = run->options;
    build(&run->model->graph, cbl_patch_net_input(run), o->blocks, run->samples.class_count);
    const cbl_patch_recipe recipe = {
        .batch = o->batch,
        .default_steps = 3000,
        .optimiser = {CBL_ADAM, o->rate, CBL_COSINE, .warmup = 0.05, .momentum = 0.9, .decay = 0.3},
        .smoothing = 0.1f,
    };
    return cbl_patch_net_fit(run, &recipe, err);
}

const cbl_classify_method cbl_method_dffn = {
    .name = "dffn",
    .summary = "deep feature fusion network on patches of principal components",
    .source = "Song, Li, Fang and Lu, IEEE TGRS 56(6), 2018",
    .options = options,
    .options_size = sizeof(dffn_options),
    .input = input,
    .fit = fit,
    .open = cbl_patch_net_open,
};
