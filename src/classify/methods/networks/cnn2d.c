/* The two plain 2-D networks of Li et al. 2019, on patches of principal components.
 *  a. Table VII: seven 3 x 3 convolutions with batch norm (16, 16, 16, 32, 32, 64 and 64 maps), a global mean
 *     and a dense layer of 200. With `residual`, layers 2-3, 4-5 and 6-7 become F(x) = G(x) + x.
 *  b. The one whose features the article plots: conv 4, pool 2, conv 5, pool 2, conv 4, with 32, 64 and 128
 * maps, on 27 x 27 patches (Chen, Jiang, Li, Jia and Ghamisi, IEEE TGRS 54(10), 2016). Source: Li, Song,
 * Fang, Chen, Ghamisi and Benediktsson, IEEE TGRS 57(9), 2019. Our choices: the article gives no input size
 * or strides for (a), so layers 4 and 6 have stride 2, and a shortcut that changes the shape is a 1 x 1
 * convolution. Form (b) has batch norm too, and on smaller patches each kernel is cut to what is left. */
#include "classify/methods/networks/common/network.h"

enum { FORM_A, FORM_B };

typedef struct {
    cbl_network_options network;
    int form;
    bool residual;
} cnn2d_options;

static const cbl_option options[] = {
    CBL_PATCH_OPTIONS("pca", "30", "11"),
    {CBL_FIELD(cnn2d_options, form, CHOICE), .initial = "a", .choices = (const char *const[]){"a", "b", NULL},
     .help = "seven padded convolutions, or three with pooling, which were made for patch=27"},
    {CBL_FIELD(cnn2d_options, residual, SWITCH), .initial = "false", .help = "add shortcuts to form a"},
    CBL_STEP_OPTIONS("64", "0.005"),
    CBL_FEW_LABEL_OPTIONS("borders", "none", "softmax"),
    {0},
};

static int build_a(cbl_graph *g, int patch, bool residual)
{
    int x = cbl_relu(g, cbl_conv_norm(g, "conv1", patch, 16, 3, 1));
    for (int pair = 0; pair < 3; pair++) {
        const int maps = 16 << pair, stride = pair ? 2 : 1;
        int y = cbl_relu(g, cbl_conv_norm(g, cbl_graph_name(g, "conv%d", 2 * pair + 2), x, maps, 3, stride));
        y = cbl_relu(g, cbl_conv_norm(g, cbl_graph_name(g, "conv%d", 2 * pair + 3), y, maps, 3, 1));
        if (residual && pair)
            x = cbl_conv_norm(g, cbl_graph_name(g, "shortcut%d", pair + 1), x, maps, 1, stride);
        x = residual ? cbl_add(g, y, x) : y;
    }
    return cbl_relu(g, cbl_dense(g, "dense", cbl_global_mean(g, x), 200));
}

static int build(cbl_graph *g, int patch, const void *values)
{
    const cnn2d_options *o = values;
    return o->form == FORM_A ? build_a(g, patch, o->residual) : cbl_pooled_layers(g, patch, 32, 0, 0);
}

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    const cnn2d_options *o = values;
    if (o->residual && o->form == FORM_B) return cbl_fail(err, CBL_ERR_USAGE, "only form=a can be residual");
    return cbl_network_input(values, wanted, err);
}

static const char *article(const void *values)
{
    return ((const cnn2d_options *)values)->form == FORM_A ? "pcs=10 batch=100 augment=turns"
                                                           : "pcs=1 patch=27 batch=100 augment=turns";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_network_recipe recipe = {
        .build = build, .steps = 2500, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f};
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_cnn2d = {
    .name = "cnn2d",
    .summary = "plain or residual 2-D convolutional network on patches of principal components",
    .source = "Li, Song, Fang, Chen, Ghamisi and Benediktsson, IEEE TGRS 57(9), 2019",
    .family = CBL_SPATIAL,
    .options = options,
    .options_size = sizeof(cnn2d_options),
    .article = article,
    .input = input,
    .fit = fit,
    .open = cbl_open_network,
};
