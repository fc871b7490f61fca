/* An upscaling method: one file in methods/, and one line in methods/list.h. */
#pragma once

#include "model/model.h"
#include "nn/train.h"
#include "upscale/statistics.h"

/* A method at work on one cube. */
typedef struct {
    const cbl_job *job;
    const cbl_cube_info *info;
    const cbl_cube_statistics *statistics; /* of the small cube; filled after `open` */
    const cbl_model *model;                /* NULL for a method that does not learn */
    int scale;
    /* Takes the part of a tile that is done, for a method that is slow. Fails when cancelled. */
    cbl_status (*report)(void *pipeline, double fraction, cbl_error *err);
    void *pipeline;

    /* Set by the method's `open`. The first four mean what they do in cbl_tiling. */
    int margin;
    size_t pixel_bytes, column_bytes, fixed_bytes;
    void *state;
} cbl_enlarger;

/* One training run. The method fills the model's graph, and the last two fields here. */
typedef struct {
    const cbl_job *job;
    cbl_source *const *cubes; /* sharp ones, with the same bands */
    int cube_count;
    double snr;          /* of the noise to add to the small cubes, in dB; NaN for none */
    const void *options; /* the method's own */
    const cbl_train_options *limits;
    cbl_model *model; /* has the scale and the blur */
    cbl_train_summary summary;
    double gain; /* over bicubic, in dB, on patches of the training cubes */
} cbl_upscaler_fit;

typedef struct {
    const char *name, *summary, *source;
    const cbl_option *options; /* for training, if the method learns */
    size_t options_size;
    bool skips_sct;
    cbl_status (*fit)(cbl_upscaler_fit *fit, cbl_error *err); /* NULL for a method that does not learn */
    cbl_status (*open)(cbl_enlarger *enlarger, cbl_error *err);
    /* Fills the window of `out`, on the fine grid. `in` has the margin, and no missing values. */
    cbl_status (*enlarge)(const cbl_enlarger *enlarger, const cbl_tile *in, cbl_tile *out, cbl_error *err);
    void (*close)(cbl_enlarger *enlarger); /* may be NULL; follows `open` even if that failed */
} cbl_upscale_method;

#define CBL_UPSCALE_METHOD(name) extern const cbl_upscale_method cbl_method_##name;
#include "upscale/methods/list.h"
#undef CBL_UPSCALE_METHOD

/* The default comes first, and NULL ends the list. */
extern const cbl_upscale_method *const cbl_upscale_methods[];
/* NULL stands for the default. */
cbl_status cbl_upscale_method_find(const cbl_upscale_method **method, const char *name, cbl_error *err);
