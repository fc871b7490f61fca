/* A recurrent network that reads the spectrum as a sequence. nn/recurrent.h has the cells.
 * Source: Mou, Ghamisi and Zhu, IEEE TGRS 55(7), 2017: 64 PRetanh units, a band a step, and the last state.
 * Our choices: by default a step takes several neighbouring bands, through a linear map, and all the states
 * are read. Batch norm follows the states instead of lying inside the cell. Both presets train by Adam. */
#include "classify/methods/networks/common/network.h"
#include "classify/methods/networks/common/spectral_layers.h"
#include "nn/recurrent.h"

enum { TARGET_STEPS = 16 };

typedef struct {
    cbl_network_options network;
    int cell, units, group, read;
    double dropout;
} rnn_options;

static const cbl_option options[] = {
    CBL_SPECTRUM_OPTIONS("none", "30"),
    {CBL_FIELD(rnn_options, cell, CHOICE), .initial = "gru", .choices = cbl_cell_names,
     .help = "pretanh is a GRU that learns how much of a negative value to keep"},
    {CBL_FIELD(rnn_options, units, INT), .initial = "64", .min = 1, .max = 1024, .help = "of the state"},
    {CBL_FIELD(rnn_options, group, INT), .min = 1, .max = 4096,
     .help = "bands to read at a time; by default a sixteenth of them"},
    {CBL_FIELD(rnn_options, read, CHOICE), .initial = "all",
     .choices = (const char *const[]){"all", "last", NULL}, .help = "which states are classified"},
    CBL_DROPOUT_OPTION(rnn_options, "0.3"),
    CBL_STEP_OPTIONS("64", "0.01"),
    CBL_FEW_LABEL_OPTIONS("all", "none", "softmax"),
    {0},
};

static int build(cbl_graph *g, int pixel, const void *values)
{
    const rnn_options *o = values;
    int x = cbl_as_spectrum(g, pixel);
    const int group = CBL_MIN(cbl_stride_for(g, x, TARGET_STEPS, o->group), cbl_length_of(g, x));
    if (group > 1) x = cbl_batch_norm(g, "group.norm", cbl_conv_along(g, "group", x, group, group, group));
    return cbl_dropout(g, cbl_read_states(g, cbl_recurrent(g, "recurrent", x, o->cell, o->units), o->read),
                       o->dropout);
}

static const char *article(const void *values)
{
    (void)values;
    return "cell=pretanh group=1 read=last dropout=0 augment=none batch=100 rate=0.003";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    cbl_network_recipe recipe = {
        .build = build, .steps = 8000, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f};
    recipe.optimiser.clip = 5;
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_rnn = {
    .name = "rnn",
    .summary = "recurrent network that reads the spectrum as a sequence",
    .source = "Mou, Ghamisi and Zhu, IEEE TGRS 55(7), 2017",
    .family = CBL_SPECTRAL,
    .options = options,
    .options_size = sizeof(rnn_options),
    .article = article,
    .input = cbl_network_input,
    .fit = fit,
    .open = cbl_open_network,
};
