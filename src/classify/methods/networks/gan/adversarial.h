/* Generative adversarial networks: what gan1d and gan3d share, and pre-training for any network. */
#pragma once

#include "classify/methods/networks/common/network.h"

typedef struct {
    cbl_network_options network;
    int maps;
    double dropout, adversarial, generated;
    bool unlabelled;
} cbl_gan_options;

// clang-format off
#define CBL_GAN_OPTIONS(first_maps, sees_unlabelled) \
    {CBL_FIELD(cbl_gan_options, maps, INT), .initial = (first_maps), .min = 1, .max = 256, \
     .help = "maps of the discriminator's first layer and of the generator's last; each stage doubles them"}, \
    {CBL_FIELD(cbl_gan_options, dropout, REAL), .initial = "0.3", .min = 0, .max = 0.9, \
     .help = "share of the discriminator's features that a step drops"}, \
    {CBL_FIELD(cbl_gan_options, adversarial, REAL), .initial = "0.1", .min = 1e-3, .max = 100, \
     .help = "weight of telling real from generated samples, against that of telling the classes"}, \
    {CBL_FIELD(cbl_gan_options, generated, REAL), .initial = "0.03", .min = 0, .max = 1, \
     .help = "weight of a generated sample, against a labelled one, in learning the classes"}, \
    {CBL_FIELD(cbl_gan_options, unlabelled, SWITCH), .initial = (sees_unlabelled), \
     .help = "also show the discriminator unlabelled pixels as real"}
// clang-format on
/* What both article presets set. */
#define CBL_GAN_ARTICLE "dropout=0 adversarial=1 generated=1 augment=none batch=100 rate=0.0002"

/* A method's `input`, and its `fit`, given its steps. */
cbl_status cbl_gan_input(const void *options, cbl_method_input *wanted, cbl_error *err);
cbl_status cbl_fit_gan(cbl_fit *fit, int steps, cbl_error *err);

/* The two networks, which mirror each other, for a patch or for a spectrum. The first is a recipe's `build`.
 * The names of the second's parameters start with CBL_GENERATOR. */
#define CBL_GENERATOR "generator."
int cbl_discriminator(cbl_graph *graph, int patch, const void *options);
int cbl_generator(cbl_graph *graph, int code, cbl_shape sample, int maps);
