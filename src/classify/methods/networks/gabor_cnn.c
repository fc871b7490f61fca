/* Gabor-CNN: the first three principal components go through Gabor filters at four angles (imaging/gabor.h).
 * The 12 responses join the components, which keep the local mean that the filters lose, and the layers of
 * cbl_pooled_layers classify patches of them. The article has three components and 27 x 27 patches.
 * Source: Chen, Zhu, Ghamisi, Jia, Li and Tang, IEEE GRSL 14(12), 2017.
 * Our choices: the filters' frequency and shape, and batch norm. Three components lose much of what tells
 * crops apart, so the default has 20 MNF components, of which it still filters three, and a smaller patch. A
 * turned patch keeps each response in its channel, as the direction of a texture can distinguish a class. */
#include "classify/methods/networks/common/network.h"

#include "classify/methods/networks/gabor_cnn.h"

#include <string.h>

#include "base/numbers.h"

enum { FILTERED = 3, MAPS = 32 };

/* Brings the responses of a component with unit variance to about that size too. */
static const float GAIN = 8;

typedef struct {
    cbl_network_options network;
    double frequency, dropout;
} gabor_options;

static const cbl_option options[] = {
    CBL_PATCH_OPTIONS("mnf", "20", "7"),
    {CBL_FIELD(gabor_options, frequency, REAL), .initial = "0.2", .min = 0.05, .max = 0.5,
     .help = "of the filters, in cycles per pixel"},
    CBL_DROPOUT_OPTION(gabor_options, "0.1"),
    CBL_STEP_OPTIONS("64", "0.005"),
    CBL_FEW_LABEL_OPTIONS("borders", "none", "softmax"),
    {0},
};

static cbl_status apply(const cbl_block_filter *filter, const cbl_tile *spectra, const cbl_tile *features,
                        cbl_tile *out, cbl_error *err)
{
    (void)spectra, (void)err;
    const cbl_gabor_cnn_filter *self = (const cbl_gabor_cnn_filter *)filter;
    const int components = features->bands;
    const cbl_window w = out->window;
    cbl_gabor_filter(&self->bank, features, self->filtered, out, components, self->threads);
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            float *to = cbl_tile_pixel(out, row, col);
            memcpy(to, cbl_tile_pixel(features, row, col), components * sizeof *to);
            for (int c = components; c < out->bands; c++) to[c] *= self->gain;
        }
    return CBL_OK;
}

static cbl_status open_filter(const cbl_block_filter **filter, const cbl_prediction *prediction,
                              cbl_error *err)
{
    const gabor_options *o = prediction->options;
    cbl_gabor_cnn_filter *self = CBL_NEW(prediction->pool, cbl_gabor_cnn_filter, 1);
    if (!self) return cbl_out_of_memory(err);
    CBL_TRY(cbl_gabor_new(&self->bank, prediction->pool, o->frequency, err));
    self->filtered = CBL_MIN(FILTERED, prediction->channels);
    self->gain = GAIN;
    const int responses = CBL_GABOR_ANGLES * self->filtered;
    self->base = (cbl_block_filter){
        .reach = self->bank.reach, .channels = prediction->channels + responses, .apply = apply};
    self->threads = prediction->job->threads;
    *filter = &self->base;
    return CBL_OK;
}

static cbl_status input(const void *values, cbl_method_input *wanted, cbl_error *err)
{
    CBL_TRY(cbl_network_input(values, wanted, err));
    wanted->filter_reach = cbl_gabor_reach(((const gabor_options *)values)->frequency);
    return CBL_OK;
}

static int build(cbl_graph *g, int patch, const void *values)
{
    return cbl_pooled_layers(g, patch, MAPS, 0, ((const gabor_options *)values)->dropout);
}

static const char *article(const void *values)
{
    (void)values;
    return "reduce=pca pcs=3 patch=27 dropout=0.5 batch=100 augment=turns";
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    const cbl_network_recipe recipe = {
        .build = build, .steps = 8000, .optimiser = CBL_ADAM_COSINE(0.3), .smoothing = 0.1f};
    return cbl_fit_network(run, &recipe, err);
}

const cbl_classify_method cbl_method_gabor_cnn = {
    .name = "gabor-cnn",
    .summary = "2-D convolutional network on principal components and their Gabor responses",
    .source = "Chen, Zhu, Ghamisi, Jia, Li and Tang, IEEE GRSL 14(12), 2017",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(gabor_options),
    .article = article,
    .input = input,
    .fit = fit,
    .filter = open_filter,
    .open = cbl_open_network,
};
