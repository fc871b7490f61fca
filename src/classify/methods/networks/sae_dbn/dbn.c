/* A deep belief network. Each layer first learns as a restricted Boltzmann machine, by contrastive divergence
 * on unlabelled pixels. Then all of them and the scores are fine-tuned on the labels, as a sigmoid network.
 * Source: Chen, Zhao and Jia, IEEE JSTARS 8(6), 2015.
 * Our choices: the layers' sizes. The first machine's visible units are Gaussian. Joint input has the pixel's
 * components in place of its bands. Both presets train by Adam. */
#include "classify/methods/networks/sae_dbn/layerwise.h"

static const cbl_option options[] = {CBL_STACK_OPTIONS, {0}};

static const char *article(const void *values)
{
    return ((const cbl_stack_options *)values)->input == CBL_INPUT_SPECTRAL
               ? "reduce=none units=100 batch=100"
               : "reduce=pca patch-pcs=4 units=100 batch=100";
}

static double gradient(const cbl_sigmoid_layer *layer, const float *v, const void *values, cbl_random *random)
{
    (void)values;
    return cbl_rbm_gradient(layer, v, random);
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    return cbl_fit_stack(run, gradient, err);
}

const cbl_classify_method cbl_method_dbn = {
    .name = "dbn",
    .summary = "deep belief network: restricted Boltzmann machines, pre-trained one by one without labels",
    .source = "Chen, Zhao and Jia, IEEE JSTARS 8(6), 2015",
    .family = CBL_SPECTRAL,
    .options = options,
    .options_size = sizeof(cbl_stack_options),
    .article = article,
    .input = cbl_stack_input,
    .fit = fit,
    .open = cbl_open_network,
};
