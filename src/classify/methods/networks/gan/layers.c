/* The layers of a GAN. Each stage of the discriminator halves a patch's side, or a spectrum's length, and
 * doubles the maps. The generator goes the other way. Source: Radford, Metz and Chintala, "Unsupervised
 * representation learning with deep convolutional generative adversarial networks", ICLR 2016. */
#include "base/numbers.h"
#include "classify/methods/networks/gan/adversarial.h"

enum { MAX_FINAL_SIDE = 4, SPECTRUM_STAGES = 2, FEATURES = 128 };
static const double LEAK = 0.2;

typedef struct {
    bool is_spectrum;
    int length, count;
    cbl_sliding kernel;
} stages;

static stages stages_of(cbl_shape sample)
{
    if (sample.w == 1)
        return (stages){.is_spectrum = true,
                        .length = sample.c,
                        .count = CBL_MIN(sample.c / 2, SPECTRUM_STAGES),
                        .kernel = {{1, 1, 4}, {1, 1, 2}, {0, 0, 1}}};
    stages s = {.is_spectrum = false, .length = sample.w, .count = 1, .kernel = cbl_square(4, 2, 1)};
    while (s.length >> s.count > MAX_FINAL_SIDE) s.count++;
    return s;
}

static int activate(cbl_graph *g, int x, bool normalises)
{
    if (x >= 0 && normalises) x = cbl_batch_norm(g, cbl_graph_name(g, "%s.norm", g->nodes[x].name), x);
    return cbl_leaky_relu(g, x, LEAK);
}

int cbl_discriminator(cbl_graph *g, int patch, const void *options)
{
    const cbl_gan_options *o = options;
    const stages s = stages_of(cbl_graph_shape(g, patch));
    int x = s.is_spectrum ? cbl_reshape(g, patch, 1, 1, s.length, 1) : patch;
    for (int i = 0; i < s.count; i++)
        x = activate(g, cbl_conv(g, cbl_graph_name(g, "conv%d", i + 1), x, o->maps << i, s.kernel), i > 0);
    return cbl_dropout(g, activate(g, cbl_dense(g, "dense", x, FEATURES), false), o->dropout);
}

int cbl_generator(cbl_graph *g, int code, cbl_shape sample, int maps)
{
    const stages s = stages_of(sample);
    const int channels = s.is_spectrum ? 1 : sample.c, cols = s.length >> s.count;
    const int rows = s.is_spectrum ? 1 : cols, widest = s.count ? maps << (s.count - 1) : channels;
    int x = cbl_dense(g, CBL_GENERATOR "dense", code, rows * cols * widest);
    x = cbl_reshape(g, x, 1, rows, cols, widest);
    for (int i = s.count - 1; i >= 0; i--) {
        const int odd = s.length >> i & 1;
        x = cbl_leaky_relu(g, cbl_batch_norm(g, cbl_graph_name(g, CBL_GENERATOR "norm%d", i + 1), x), LEAK);
        x = cbl_conv_transposed(g, cbl_graph_name(g, CBL_GENERATOR "up%d", i + 1), x,
                                i ? maps << (i - 1) : channels, s.kernel,
                                (int[]){0, s.is_spectrum ? 0 : odd, odd});
    }
    return x;
}
