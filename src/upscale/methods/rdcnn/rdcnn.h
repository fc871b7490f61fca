/* What a method needs whose network takes the bicubic enlargement, with all its bands, to the sharp cube.
 * The network sees standardised values (see cbl_standardise), so it serves any units. */
#pragma once

#include "upscale/method.h"

typedef struct {
    int batch, patch, loss, optimiser, augment;
    double rate, decay;
    bool whiten, biases;
} cbl_fit_options;

/* The entries of a method's table, for options that start with a cbl_fit_options. */
/* clang-format off */
#define CBL_FIT_OPTIONS                                                                                      \
    {CBL_FIELD(cbl_fit_options, batch, INT), .initial = "8", .min = 1, .max = 4096,                          \
     .help = "patches in a step"},                                                                           \
    {CBL_FIELD(cbl_fit_options, patch, INT), .initial = "32", .min = 4, .max = 1024,                         \
     .help = "side of a patch, in output pixels"},                                                           \
    {CBL_FIELD(cbl_fit_options, rate, REAL), .initial = "0.001", .min = 0, .max = 1000,                      \
     .help = "highest learning rate"},                                                                       \
    {CBL_FIELD(cbl_fit_options, decay, REAL), .initial = "0.3", .min = 0, .max = 100,                        \
     .help = "Adam's weight decay, as a multiple of the rate; SGD has none"},                                \
    {CBL_FIELD(cbl_fit_options, loss, CHOICE), .initial = "l1",                                              \
     .choices = (const char *const[]){"l1", "l2", NULL}, .help = "absolute or squared error"},               \
    {CBL_FIELD(cbl_fit_options, optimiser, CHOICE), .initial = "adam",                                       \
     .choices = (const char *const[]){"adam", "sgd", NULL}, .help = "Adam, or SGD with momentum"},           \
    {CBL_FIELD(cbl_fit_options, augment, CHOICE), .initial = "mild",                                         \
     .choices = (const char *const[]){"none", "mild", "strong", NULL},                                       \
     .help = "how much to warp, tint and add patches; strong suits long runs on few scenes"},                \
    {CBL_FIELD(cbl_fit_options, whiten, SWITCH), .initial = "true",                                          \
     .help = "train the first layer on whitened detail, blind to the local mean"},                           \
    {CBL_FIELD(cbl_fit_options, biases, SWITCH), .initial = "false",                                         \
     .help = "learn the biases; at zero, the network treats every contrast alike"}
/* clang-format on */

/* Trains the model's graph, whose first node is its input, and whose second is a square convolution. */
cbl_status cbl_network_fit(cbl_upscaler_fit *fit, const cbl_fit_options *options, cbl_error *err);

cbl_status cbl_network_open(cbl_enlarger *enlarger, cbl_error *err);
cbl_status cbl_network_enlarge(const cbl_enlarger *enlarger, const cbl_tile *in, cbl_tile *out,
                               cbl_error *err);
void cbl_network_close(cbl_enlarger *enlarger);
