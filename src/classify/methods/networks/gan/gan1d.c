/* The 1-D GAN: an auxiliary-classifier GAN on spectra (adversarial.c), whose discriminator is the
 * classifier. That has two convolutions of size 4 and stride 2 along the spectrum, and a dense layer.
 * Source: Zhu, Chen, Ghamisi and Benediktsson, IEEE TGRS 56(9), 2018; unlabelled spectra count as real, as in
 * Zhan, Hu, Wang and Yu, IEEE GRSL 15(2), 2018.
 * Our choices: the sizes of the layers. The default reads every band, as ten components lose too much, and
 * gives the adversarial terms less weight. */
#include "classify/methods/networks/gan/adversarial.h"

static const cbl_option options[] = {
    CBL_SPECTRUM_OPTIONS("none", "10"),
    CBL_GAN_OPTIONS("8", "true"),
    CBL_STEP_OPTIONS("32", "0.005"),
    CBL_FEW_LABEL_OPTIONS("all", "none", "softmax"),
    {0},
};

static const char *article(const void *values)
{
    (void)values;
    return "reduce=pca pcs=10 maps=32 " CBL_GAN_ARTICLE;
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    return cbl_fit_gan(run, 5000, err);
}

const cbl_classify_method cbl_method_gan1d = {
    .name = "gan1d",
    .summary = "discriminator of an adversarial network on spectra",
    .source = "Zhu, Chen, Ghamisi and Benediktsson, IEEE TGRS 56(9), 2018",
    .family = CBL_SPECTRAL,
    .options = options,
    .options_size = sizeof(cbl_gan_options),
    .article = article,
    .input = cbl_gan_input,
    .fit = fit,
    .open = cbl_open_network,
};
