/* The 3-D GAN: an auxiliary-classifier GAN on patches (adversarial.c), whose discriminator is the
 * classifier. Its 4 x 4 convolutions of stride 2 span all components, and run until the side is at most 4.
 * Source: Zhu, Chen, Ghamisi and Benediktsson, IEEE TGRS 56(9), 2018.
 * Our choices: the article's 64 x 64 patch is 65 x 65, so that it has a centre, and its layers are DCGAN's.
 * The default takes small patches of more components, and gives the adversarial terms less weight. */
#include "classify/methods/networks/gan/adversarial.h"

static const cbl_option options[] = {
    CBL_PATCH_OPTIONS("mnf", "16", "11"),
    CBL_GAN_OPTIONS("32", "false"),
    CBL_STEP_OPTIONS("32", "0.005"),
    CBL_FEW_LABEL_OPTIONS("borders", "none", "softmax"),
    {0},
};

static const char *article(const void *values)
{
    (void)values;
    return "reduce=pca pcs=3 patch=65 maps=64 " CBL_GAN_ARTICLE;
}

static cbl_status fit(cbl_fit *run, cbl_error *err)
{
    return cbl_fit_gan(run, 3000, err);
}

const cbl_classify_method cbl_method_gan3d = {
    .name = "gan3d",
    .summary = "discriminator of an adversarial network on patches of a few components",
    .source = "Zhu, Chen, Ghamisi and Benediktsson, IEEE TGRS 56(9), 2018",
    .family = CBL_SPECTRAL_SPATIAL,
    .options = options,
    .options_size = sizeof(cbl_gan_options),
    .article = article,
    .input = cbl_gan_input,
    .fit = fit,
    .open = cbl_open_network,
};
