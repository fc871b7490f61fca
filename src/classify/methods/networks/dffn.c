/* DFFN, the deep feature fusion network: a residual network on a patch of principal components. Three stages
 * of 16, 32 and 64 maps, each on a grid half as fine as the one before, give O1, O2 and O3. Then
 *     scores = dense(mean(relu(BN(conv(O1, stride 4)) + BN(conv(O2, stride 2)) + O3))).
 * The article's setting for Indian Pines is pcs=3, patch=25, blocks=4: 399,120 parameters with 16 classes.
 * Source: Song, Li, Fang and Lu, IEEE TGRS 56(6), 2018.
 * Our choices: the article takes 20,000 steps of SGD on batches of 100. To get by on a thirtieth of that
 * work, the default patch is smaller and has more components, and training uses Adam with a cosine schedule,
 * strong weight decay, smoothed labels, and augmented patches. Components have unit variance rather
 * than unit range, and convolutions start from He initialisation by their inputs. */
#include "classify/methods/networks/common/network.h"

typedef struct {
    cbl_network_options network;
    int blocks;
} dffn_options;

static const cbl_option options[] = {
    CBL_PATCH_OPTIONS("pca", "30", "15"),
    {CBL_FIELD(dffn_options, blocks, INT), .initial = "4", .min = 1, .max = 32,
     .help = "residual blocks in each stage"},
    CBL_STEP_OPTIONS("64", "0.005"),
    CBL_FEW_LABEL_OPTIONS("borders", "none", "softmax"),
    {0},
};

/* Without the final ReLU. */
static int residual_block(cbl_graph *g, const char *name, int x, int maps, int stride)
{
    int shortcut =
        stride == 1 ? x : cbl_conv_norm(g, cbl_graph_name(g, "%s.shortcut", name), x, maps, 1, stride);
    int y = cbl_relu(g, cbl_conv_norm(g, cbl_graph_name(g, "%s.conv1", name), x, maps, 3, stride));
    return cbl_add(g, cbl_conv_norm(g, cbl_graph_name(g, "%s.conv2", name), y, maps, 3, 1), shortcut);
}

static int build(cbl_graph *g, int patch, const void *values)
{
    const int blocks = ((const dffn_options *)values)->blocks;
    int x = cbl_relu(g, cbl_conv_norm(g, "stem", patch, 16, 3, 1)), stages[3];
    for (int stage = 0; stage < 3; stage++) {
        for (int block = 0; block < blocks; block++) {
            const char *name = cbl_graph_name(g, "stage%d.block%d", stage + 1, block + 1);
            x = residual_block(g, name, x, 16 << stage, stage > 0 && block == 0 ? 2 : 1);
            if (stage < 2 || block < blocks - 1) x = cbl_relu(g, x);
        }
        stages[stage] = x;
    }
    x = cbl_add(g, cbl_conv_norm(g, "fuse1", stages[0], 64, 3, 4), stages[2]);
    x = cbl_relu(g, cbl_add(g, cbl_conv_norm(g, "fuse2", stages[1], 64, 3, 2), x));
    return cbl_global_mean(g, x);
}

static const char *article(const void *values)
{
    (void)values;
    return "pcs=3 patch=25 batch=100 augment=turns";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_network_recipe recipe = {
        .build = build, .steps = 3000, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f};
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_dffn = {
    .name = "dffn",
    .summary = "deep feature fusion network on patches of principal components",
    .source = "Song, Li, Fang and Lu, IEEE TGRS 56(6), 2018",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(dffn_options),
    .article = article,
    .input = cbl_network_input,
    .fit = fit,
    .open = cbl_open_network,
};
