/* A classification method: one file in methods/, and one line in methods/list.h. */
#pragma once

#include "base/option.h"
#include "classify/patches.h"
#include "model/model.h"
#include "nn/train.h"

/* What the pipeline prepares for a method. */
typedef struct {
    /* This many principal components of the scene, each with unit variance. With 0, every good band, with
     * its range over the training pixels mapped to [-1, 1]. */
    int components;
    int margin;      /* pixels on each side of the one to classify */
    int most_pixels; /* labels to train on, from the option "pixels"; 0 for all */
} cbl_method_input;

/* One training run. The method fills the model's graph or state and the last fields here, and adds to the
 * model's options whatever it chose for itself. */
typedef struct {
    const cbl_job *job;
    const void *options; /* the method's own */
    const cbl_train_options *limits;
    cbl_samples samples;
    cbl_model *model;
    cbl_pool *scratch; /* lives until the run ends */
    size_t pixels;     /* trained on; starts as all the samples */
    size_t parameters;
    cbl_train_summary summary; /* stays zero for a method without steps */
} cbl_fit;

/* A model made ready to predict. A kind of predictor puts this first in its own struct. */
typedef struct cbl_predictor cbl_predictor;
struct cbl_predictor {
    /* Gives each patch an index into the model's classes. */
    void (*predict)(cbl_predictor *predictor, const cbl_patches *patches, int *classes);
    void (*close)(cbl_predictor *predictor); /* releases what the pool does not own; may be NULL */
};

/* What a predictor is made from. */
typedef struct {
    const cbl_job *job;
    const cbl_model *model;
    int side, channels; /* of the patches to come */
    cbl_pool *pool;     /* outlives the predictor, and holds it */
} cbl_prediction;

typedef struct {
    const char *name, *summary, *source;
    const cbl_option *options;
    size_t options_size;
    /* Fails with CBL_ERR_USAGE on options that are each in range, yet unusable. */
    cbl_status (*input)(const void *options, cbl_method_input *input, cbl_error *err);
    cbl_status (*fit)(cbl_fit *fit, cbl_error *err);
    /* The model may come from a file: check every size and index, and fail with CBL_ERR_INPUT. */
    cbl_status (*open)(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err);
} cbl_classify_method;

#define CBL_CLASSIFY_METHOD(name) extern const cbl_classify_method cbl_method_##name;
#include "classify/methods/list.h"
#undef CBL_CLASSIFY_METHOD

/* The default comes first, and NULL ends the list. */
extern const cbl_classify_method *const cbl_classify_methods[];
/* NULL stands for the default. */
cbl_status cbl_classify_method_find(const cbl_classify_method **method, const char *name, cbl_error *err);
