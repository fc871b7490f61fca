/* The options that classifying networks share. */
#pragma once

#include "classify/method.h"

typedef enum { CBL_PRESET_DEFAULT, CBL_PRESET_ARTICLE } cbl_preset;

typedef enum {
    CBL_AUGMENT_NONE,
    CBL_AUGMENT_TURNS,     /* the square's eight symmetries, which all that follow include */
    CBL_AUGMENT_TRANSFORM, /* noise */
    CBL_AUGMENT_MIXTURE,   /* of two samples of a class */
    CBL_AUGMENT_ALL,
    CBL_AUGMENT_BORDERS, /* all, and made-up edges with other classes */
} cbl_augmentation;

typedef enum {
    CBL_PRETRAIN_NONE,
    CBL_PRETRAIN_AUTOENCODER,
    CBL_PRETRAIN_GAN,
    CBL_PRETRAIN_CLUSTERS,
    CBL_PRETRAIN_K_MEANS,
    CBL_PRETRAIN_LAYERS, /* the method's own */
} cbl_pretraining;

typedef enum { CBL_HEAD_SOFTMAX, CBL_HEAD_SVM, CBL_HEAD_LINEAR_SVM, CBL_HEAD_ELM } cbl_head;
typedef enum { CBL_TRANSFER_FINE_TUNE, CBL_TRANSFER_FROZEN } cbl_transfer;

/* A network puts this first in its own options. */
typedef struct {
    int preset;
    cbl_reduction reduction;
    int patch; /* 0 for a method without this option, which sees the pixel alone */
    int batch;
    double rate;
    int augment, pretrain, pretrain_steps, head, transfer;
} cbl_network_options;

/* The choices as users write them, in the order of the enums above. */
extern const char *const cbl_preset_names[];
extern const char *const cbl_augmentation_names[];
extern const char *const cbl_pretraining_names[];
extern const char *const cbl_head_names[];
extern const char *const cbl_transfer_names[];

/* Entries of a method's table, which take their defaults as text. */
// clang-format off
#define CBL_PRESET_OPTION \
    {CBL_FIELD(cbl_network_options, preset, CHOICE), .initial = "default", .choices = cbl_preset_names, \
     .help = "a size that trains quickly, or the article's; other options change either"}
/* For a network on patches. */
#define CBL_PATCH_OPTIONS(reduce_by, pcs_kept, side) \
    CBL_PRESET_OPTION, CBL_REDUCTION_OPTIONS(cbl_network_options, reduction, reduce_by, pcs_kept), \
    {CBL_FIELD(cbl_network_options, patch, INT), .initial = (side), .min = 3, .max = 99, \
     .help = "side of a patch in pixels; odd"}
/* For a network on spectra. */
#define CBL_SPECTRUM_OPTIONS(reduce_by, pcs_kept) \
    CBL_PRESET_OPTION, CBL_REDUCTION_OPTIONS(cbl_network_options, reduction, reduce_by, pcs_kept), \
    CBL_WINDOW_OPTION(cbl_network_options, reduction)
#define CBL_STEP_OPTIONS(samples, highest_rate) \
    {CBL_FIELD(cbl_network_options, batch, INT), .initial = (samples), .min = 2, .max = 4096, \
     .help = "samples in a step"}, \
    {CBL_FIELD(cbl_network_options, rate, REAL), .initial = (highest_rate), .min = 1e-8, .max = 1, \
     .help = "highest learning rate"}
#define CBL_DROPOUT_OPTION(options, share) \
    {CBL_FIELD(options, dropout, REAL), .initial = (share), .min = 0, .max = 0.9, \
     .help = "share of the features that a step of training leaves out"}
#define CBL_FEW_LABEL_OPTIONS(augment_by, pretrain_by, head_kind) \
    {CBL_FIELD(cbl_network_options, augment, CHOICE), .initial = (augment_by), \
     .choices = cbl_augmentation_names, \
     .help = "vary the samples by flips and turns; and also by noise, by mixing two of a class, by both, " \
             "or by both and made-up borders with other samples"}, \
    {CBL_FIELD(cbl_network_options, pretrain, CHOICE), .initial = (pretrain_by), \
     .choices = cbl_pretraining_names, .help = "how to learn from the scene without labels first"}, \
    {CBL_FLAG("pretrain-steps", cbl_network_options, pretrain_steps, INT), .min = 1, .max = 1e9, \
     .help = "the length of that; by default the preset's steps, or --steps if fewer"}, \
    {CBL_FIELD(cbl_network_options, head, CHOICE), .initial = (head_kind), .choices = cbl_head_names, \
     .help = "what classifies the learned features"}, \
    {CBL_FIELD(cbl_network_options, transfer, CHOICE), .initial = "fine-tune", .choices = cbl_transfer_names, \
     .help = "whether the layers from --from go on learning, at a tenth of the rate"}
// clang-format on

/* A method's `input`. One that needs more calls this, and then adds to `wanted`. */
cbl_status cbl_network_input(const void *options, cbl_method_input *wanted, cbl_error *err);
