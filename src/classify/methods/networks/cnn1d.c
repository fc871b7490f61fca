/* A 1-D convolutional network on the spectrum. With B bands and k = ceil(B / 9):
 *     conv k with 20 maps -> max pool ceil(k / 5) -> tanh -> dense 100 -> tanh -> scores.
 * Source: Hu, Huang, Wei, Zhang and Li, Journal of Sensors, 2015.
 * Our choices: the default has 16 maps, batch norm, ReLU and dropout. Both presets train by Adam. */
#include "classify/methods/networks/common/network.h"
#include "classify/methods/networks/common/spectral_layers.h"

enum { RELU, TANH };

typedef struct {
    cbl_network_options network;
    int maps, kernel, units, activation;
    double dropout;
} cnn1d_options;

static const cbl_option options[] = {
    CBL_SPECTRUM_OPTIONS("none", "30"),
    {CBL_FIELD(cnn1d_options, maps, INT), .initial = "16", .min = 1, .max = 1024,
     .help = "of the convolution"},
    {CBL_FIELD(cnn1d_options, kernel, INT), .min = 1, .max = 4096,
     .help = "bands under the convolution; by default a ninth of them"},
    {CBL_FIELD(cnn1d_options, units, INT), .initial = "100", .min = 1, .max = 4096,
     .help = "of the dense layer"},
    {CBL_FIELD(cnn1d_options, activation, CHOICE), .initial = "relu",
     .choices = (const char *const[]){"relu", "tanh", NULL}, .help = "batch norm and ReLU, or tanh alone"},
    CBL_DROPOUT_OPTION(cnn1d_options, "0.3"),
    CBL_STEP_OPTIONS("64", "0.01"),
    CBL_FEW_LABEL_OPTIONS("all", "none", "softmax"),
    {0},
};

static int activate(cbl_graph *g, const char *name, int x, const cnn1d_options *o)
{
    return o->activation == TANH ? cbl_tanh(g, x) : cbl_relu(g, cbl_batch_norm(g, name, x));
}

static int build(cbl_graph *g, int pixel, const void *values)
{
    const cnn1d_options *o = values;
    int x = cbl_as_spectrum(g, pixel);
    const int kernel = o->kernel ? o->kernel : (int)cbl_divide_up(cbl_length_of(g, x), 9);
    x = cbl_pool_along(g, cbl_conv_along(g, "conv", x, o->maps, kernel, 1), (int)cbl_divide_up(kernel, 5));
    x = cbl_dense(g, "dense", activate(g, "conv.norm", x, o), o->units);
    return cbl_dropout(g, activate(g, "dense.norm", x, o), o->dropout);
}

static const char *article(const void *values)
{
    (void)values;
    return "maps=20 activation=tanh dropout=0 augment=none batch=100 rate=0.003";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_network_recipe recipe = {
        .build = build, .steps = 10000, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f};
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_cnn1d = {
    .name = "cnn1d",
    .summary = "1-D convolutional network on the spectrum",
    .source = "Hu, Huang, Wei, Zhang and Li, Journal of Sensors, 2015",
    .family = CBL_SPECTRAL,
    .options = options,
    .options_size = sizeof(cnn1d_options),
    .article = article,
    .input = cbl_network_input,
    .fit = fit,
    .open = cbl_open_network,
};
