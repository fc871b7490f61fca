/* The options for what the pipeline does to spectra before a method gets them: it reduces the bands, and
 * then averages over a window. A method offers the options, and copies the struct into its
 * cbl_method_input. */
#pragma once

#include "base/option.h"

typedef enum {
    CBL_REDUCE_NONE, /* every good band, with its range over the training pixels mapped to [-1, 1] */
    CBL_REDUCE_PCA,  /* principal components of the scene, each with unit variance */
    /* MNF components of the scene, each scaled by (1 - f) / f^(1/4) for its noise fraction f, and then all
     * alike so that the variances of the first CBL_GUIDANCE_CHANNELS add up to 1. */
    CBL_REDUCE_MNF,
    CBL_REDUCE_ICA, /* independent components of the scene, each with unit variance */
    CBL_REDUCE_LDA, /* discriminants of the training pixels, whose variances there average 1 */
} cbl_reduce;

/* A zeroed one keeps every band of the pixel alone. */
typedef struct {
    int reduce; /* a cbl_reduce */
    int pcs;    /* a maximum: few bands or classes give fewer, so use the samples' channels */
    int window; /* the side of the square whose pixels with data are averaged */
} cbl_reduction;

extern const char *const cbl_reduce_names[];

/* Entries of an option table, where `field` is a cbl_reduction in `type`, and the defaults are strings. */
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): offsetof takes none around a member
#define CBL_REDUCTION_OPTIONS(type, field, default_reduce, default_pcs)                                      \
    {CBL_FLAG("reduce", type, field.reduce, CHOICE), .initial = (default_reduce),                            \
     .choices = cbl_reduce_names, .help = "how to reduce the bands to components"},                          \
    {CBL_FLAG("pcs", type, field.pcs, INT), .initial = (default_pcs), .min = 1, .max = 512,                  \
     .help = "most components to keep; implies a reduction"}
#define CBL_WINDOW_OPTION(type, field)                                                                       \
    {CBL_FLAG("window", type, field.window, INT), .initial = "1", .min = 1, .max = 99,                       \
     .help = "side of a square whose mean replaces each pixel; odd"}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

/* Checks and completes the reduction in a method's `options`, of `size` bytes, once the user's `settings`
 * are assigned. Setting pcs on a method that does not reduce by default turns PCA on, and setting it with
 * reduce=none is an error. The window must be odd. */
cbl_status cbl_reduction_resolve(const cbl_option *table, const cbl_texts *settings, void *options,
                                 size_t size, cbl_error *err);
