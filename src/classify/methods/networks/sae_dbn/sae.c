/* A stacked auto-encoder. Each layer h = s(v W + a) first learns to give back its input, through the same
 * weights, on unlabelled pixels. Then all of them and the scores are fine-tuned on the labels. With `noise`,
 * the auto-encoders are denoising ones.
 * Source: Chen, Lin, Zhao, Wang and Gu, IEEE JSTARS 7(6), 2014. The article preset has their sizes for Pavia.
 * Our choices: the first layer takes real values, and gives them back by least squares. Joint input has the
 * pixel's components in place of its bands. Both presets train by Adam. */
#include "classify/methods/networks/sae_dbn/layerwise.h"

typedef struct {
    cbl_stack_options stack;
    double noise;
} sae_options;

static const cbl_option options[] = {
    CBL_STACK_OPTIONS,
    {CBL_FIELD(sae_options, noise, REAL), .initial = "0.2", .min = 0, .max = 0.9,
     .help = "share of a layer's input that pre-training zeroes; 0 for a plain auto-encoder"},
    {0},
};

static const char *article(const void *values)
{
    static const char *const settings[] = {
        [CBL_INPUT_SPECTRAL] = "noise=0 reduce=none layers=4 units=60 batch=100",
        [CBL_INPUT_SPATIAL] = "noise=0 reduce=pca patch-pcs=4 layers=5 first-units=310 units=100 batch=50",
        [CBL_INPUT_JOINT] = "noise=0 reduce=pca patch-pcs=4 layers=4 first-units=280 units=100 batch=50",
    };
    return settings[((const cbl_stack_options *)values)->input];
}

static double gradient(const cbl_sigmoid_layer *layer, const float *v, const void *values, cbl_random *random)
{
    return cbl_autoencoder_gradient(layer, v, ((const sae_options *)values)->noise, random);
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    return cbl_fit_stack(run, gradient, err);
}

const cbl_classify_method cbl_method_sae = {
    .name = "sae",
    .summary = "stacked auto-encoder, pre-trained layer by layer without labels",
    .source = "Chen, Lin, Zhao, Wang and Gu, IEEE JSTARS 7(6), 2014",
    .family = CBL_SPECTRAL,
    .options = options,
    .options_size = sizeof(sae_options),
    .article = article,
    .input = cbl_stack_input,
    .fit = fit,
    .open = cbl_open_network,
};
