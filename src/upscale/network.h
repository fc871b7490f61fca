/* What a method needs whose network takes the bicubic enlargement, with all its bands, to the sharp cube.
 * The network sees standardised values (see cbl_standardise), so it serves any units. */
#pragma once

#include "upscale/method.h"

typedef struct {
    int batch, patch, loss, optimiser;
    double rate;
    bool augment;
} cbl_fit_options;

/* The entries of a method's table, for options that start with a cbl_fit_options. */
#define CBL_FIT_OPTION(field, kind, value, text, ...)                                                        \
    {                                                                                                        \
        .name = #field, .type = (kind), .offset = offsetof(cbl_fit_options, field), .initial = (value),      \
        .help = (text), __VA_ARGS__                                                                          \
    }
#define CBL_FIT_OPTIONS                                                                                      \
    CBL_FIT_OPTION(batch, CBL_OPT_INT, "8", "patches in a step", .min = 1, .max = 4096),                     \
        CBL_FIT_OPTION(patch, CBL_OPT_INT, "32", "side of a patch, in output pixels", .min = 4,              \
                       .max = 1024),                                                                         \
        CBL_FIT_OPTION(rate, CBL_OPT_REAL, "0.001", "the learning rate at its peak", .min = 0, .max = 1000), \
        CBL_FIT_OPTION(loss, CBL_OPT_CHOICE, "l1", "absolute or squared error",                              \
                       .choices = (const char *const[]){"l1", "l2", NULL}),                                  \
        CBL_FIT_OPTION(optimiser, CBL_OPT_CHOICE, "adam", "Adam, or SGD with momentum",                      \
                       .choices = (const char *const[]){"adam", "sgd", NULL}),                               \
        CBL_FIT_OPTION(augment, CBL_OPT_SWITCH, "true", "also vary the patches' spectra and contrast",       \
                       .choices = NULL)

/* Trains the model's graph, whose first node is its input. */
cbl_status cbl_network_fit(cbl_upscaler_fit *fit, const cbl_fit_options *options, cbl_error *err);

cbl_status cbl_network_open(cbl_enlarger *enlarger, cbl_error *err);
cbl_status cbl_network_enlarge(const cbl_enlarger *enlarger, const cbl_tile *in, cbl_tile *out,
                               cbl_error *err);
void cbl_network_close(cbl_enlarger *enlarger);
