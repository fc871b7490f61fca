/* A trained model, and its file. docs/model-file.md describes the format. */
#pragma once

#include "cube/source.h"
#include "labels/classes.h"
#include "nn/graph.h"

typedef enum { CBL_TASK_UPSCALE, CBL_TASK_CLASSIFY } cbl_model_task;

/* The model owns its JSON values, and its pool owns what the other pointers point to. */
typedef struct {
    cbl_model_task task;
    const char *method;
    json_t *options;  /* the method's, from cbl_option_values */
    json_t *training; /* facts of the run, such as steps and seed, but no time: equal runs give equal bytes */

    int bands; /* of the training cube, bad ones included */
    const double *wavelengths;
    const bool *bad_bands;
    bool sorts_bands; /* it takes them by rising wavelength, and not in their stored order */

    int scale; /* an upscaler's */
    const char *blur;
    cbl_classes classes; /* a classifier's */

    cbl_params params; /* the network, if there is one */
    cbl_graph graph;
    cbl_archive state; /* all other arrays: the preprocessing, support vectors and so on */

    const char *name; /* for messages */
    cbl_pool pool;
} cbl_model;

/* A model for cubes with the bands of `info`. Its `options` and `training` start as empty objects. */
cbl_status cbl_model_new(cbl_model **model, cbl_model_task task, const char *method,
                         const cbl_cube_info *info, cbl_error *err);
/* Copies the classes and their names. */
cbl_status cbl_model_set_classes(cbl_model *model, const cbl_classes *classes, cbl_error *err);
void cbl_model_free(cbl_model *model);

/* "upscale" or "classify". */
const char *cbl_model_task_name(cbl_model_task task);
/* Everything but the weights and the ops. NULL when out of memory. */
json_t *cbl_model_describe(const cbl_model *model);
/* Refuses a cube with another number of bands, or whose wavelengths, where both are known, plainly differ. */
cbl_status cbl_model_check_bands(const cbl_model *model, const cbl_source *cube, cbl_error *err);

/* True for a name that ends in .safetensors, a file that starts as one does, or a model in memory. */
bool cbl_is_model_file(const cbl_job *job, const char *path);
/* Both check the container, the metadata and the network. A method checks its own options and state. */
cbl_status cbl_model_read(cbl_model **model, cbl_job *job, const char *path, cbl_error *err);
cbl_status cbl_model_decode(cbl_model **model, const void *bytes, size_t size, const char *name,
                            cbl_error *err);
/* Writes the model to an open output, and commits it. */
cbl_status cbl_model_write(const cbl_model *model, cbl_output *output, cbl_error *err);
