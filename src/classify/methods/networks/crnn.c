/* A convolutional recurrent network on the spectrum:
 *     twice (conv 5 -> batch norm -> ReLU -> max pool 2) -> recurrent layer -> scores.
 * Source: Wu and Prasad, Remote Sensing 9(3), 2017, as Li et al. 2019 describe it, without sizes.
 * Our choices: the sizes. By default the first convolution strides over a long spectrum, and all the states
 * are read. */
#include "classify/methods/networks/common/network.h"
#include "classify/methods/networks/common/spectral_layers.h"
#include "nn/recurrent.h"

enum { KERNEL = 5, TARGET_LENGTH = 64 };

typedef struct {
    cbl_network_options network;
    int maps, stride, cell, units, read;
    double dropout;
} crnn_options;

static const cbl_option options[] = {
    CBL_SPECTRUM_OPTIONS("none", "30"),
    {CBL_FIELD(crnn_options, maps, INT), .initial = "32", .min = 1, .max = 1024,
     .help = "of each convolution"},
    {CBL_FIELD(crnn_options, stride, INT), .min = 1, .max = 4096,
     .help = "of the first convolution, which widens with it; by default 1 for every 64 bands"},
    {CBL_FIELD(crnn_options, cell, CHOICE), .initial = "gru", .choices = cbl_cell_names,
     .help = "as for rnn"},
    {CBL_FIELD(crnn_options, units, INT), .initial = "64", .min = 1, .max = 1024, .help = "of the state"},
    {CBL_FIELD(crnn_options, read, CHOICE), .initial = "all",
     .choices = (const char *const[]){"all", "last", NULL}, .help = "which states are classified"},
    CBL_DROPOUT_OPTION(crnn_options, "0.3"),
    CBL_STEP_OPTIONS("64", "0.01"),
    CBL_FEW_LABEL_OPTIONS("all", "none", "softmax"),
    {0},
};

static int build(cbl_graph *g, int pixel, const void *values)
{
    const crnn_options *o = values;
    int x = cbl_as_spectrum(g, pixel);
    const int stride = cbl_stride_for(g, x, TARGET_LENGTH, o->stride);
    x = cbl_pool_along(g, cbl_norm_relu(g, cbl_conv_along(g, "conv1", x, o->maps, KERNEL * stride, stride)),
                       2);
    x = cbl_pool_along(g, cbl_norm_relu(g, cbl_conv_along(g, "conv2", x, o->maps, KERNEL, 1)), 2);
    return cbl_dropout(g, cbl_read_states(g, cbl_recurrent(g, "recurrent", x, o->cell, o->units), o->read),
                       o->dropout);
}

static const char *article(const void *values)
{
    (void)values;
    return "stride=1 read=last dropout=0 augment=none batch=100 rate=0.003";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    cbl_network_recipe recipe = {
        .build = build, .steps = 8000, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f};
    recipe.optimiser.clip = 5;
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_crnn = {
    .name = "crnn",
    .summary = "1-D convolutions on the spectrum that feed a recurrent layer",
    .source = "Wu and Prasad, Remote Sensing 9(3), 2017",
    .family = CBL_SPECTRAL,
    .options = options,
    .options_size = sizeof(crnn_options),
    .article = article,
    .input = cbl_network_input,
    .fit = fit,
    .open = cbl_open_network,
};
