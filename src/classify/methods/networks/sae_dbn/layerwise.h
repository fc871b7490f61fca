/* What sae and dbn share: a stack of dense sigmoid layers, each of which first learns alone, without labels,
 * from what the layers below make of the scene. */
#pragma once

#include "classify/methods/networks/common/network.h"
#include "classify/methods/networks/sae_dbn/sigmoid_layer.h"

typedef enum { CBL_INPUT_SPECTRAL, CBL_INPUT_SPATIAL, CBL_INPUT_JOINT } cbl_stack_input_kind;
extern const char *const cbl_stack_input_names[];

/* A method puts this first in its own options. */
typedef struct {
    cbl_network_options network;
    int input, patch_pcs, layers, units, first_units;
    double dropout;
} cbl_stack_options;

// clang-format off
#define CBL_STACK_OPTIONS \
    CBL_PATCH_OPTIONS("mnf", "20", "7"), CBL_WINDOW_OPTION(cbl_network_options, reduction), \
    {CBL_FIELD(cbl_stack_options, input, CHOICE), .initial = "spectral", .choices = cbl_stack_input_names, \
     .help = "the pixel alone, the patch around it, or both"}, \
    {CBL_FLAG("patch-pcs", cbl_stack_options, patch_pcs, INT), .initial = "8", .min = 1, .max = 512, \
     .help = "how many of the components the patch has"}, \
    {CBL_FIELD(cbl_stack_options, layers, INT), .initial = "2", .min = 1, .max = 16, .help = "hidden layers"}, \
    {CBL_FIELD(cbl_stack_options, units, INT), .initial = "128", .min = 1, .max = 4096, \
     .help = "of each layer"}, \
    {CBL_FLAG("first-units", cbl_stack_options, first_units, INT), .min = 1, .max = 4096, \
     .help = "of the first layer, if it differs"}, \
    CBL_DROPOUT_OPTION(cbl_stack_options, "0.1"), \
    CBL_STEP_OPTIONS("64", "0.01"), CBL_FEW_LABEL_OPTIONS("transform", "layers", "softmax")
// clang-format on

/* Adds a gradient for one batch, as the functions of sigmoid_layer.h do. */
typedef double (*cbl_layer_rule)(const cbl_sigmoid_layer *layer, const float *values, const void *options,
                                 cbl_random *random);

/* A method's `input`. */
cbl_status cbl_stack_input(const void *options, cbl_method_input *wanted, cbl_error *err);
cbl_status cbl_fit_stack(cbl_fit *fit, cbl_layer_rule rule, cbl_error *err);
