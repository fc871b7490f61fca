/* The interface of an upscaling method. Each has a file or a folder in methods/, and a line in
 * methods/list.h. */
#pragma once

#include "cube/tiling_spec.h"
#include "model/model.h"
#include "nn/train.h"
#include "upscale/footprint.h"
#include "upscale/sct.h"

typedef struct cbl_upscale_method cbl_upscale_method;

/* What the user has chosen: the method, and all that it runs with. It can serve many cubes. */
typedef struct {
    const cbl_upscale_method *method;
    const cbl_model *model; /* for a method that learns */
    int scale;
    const cbl_sct_options *sct; /* NULL for none */
    bool limits;                /* with SCT, keep the result physical; see limits/ */
    cbl_filter blur;            /* of the small cube */
    bool blur_is_guess;         /* the user did not state it */
    /* Takes the guide to the small cube. It is wider than `blur` where the guide is the sharper, and also
     * hides the guide's faults. `fault_variance` is that part of its variance; see upscale/blur/sharpness.h.
     */
    cbl_filter guide_blur;
    double fault_variance;
    bool guide_is_faultless; /* the cube explains all of its detail */
    const void *options;     /* those of the method's `run_options` */
    cbl_source *guide;       /* on the fine grid, for a method that needs one; see guide/placement.h */
    /* A method spends less on each pixel of a large cube. It takes the cube to have at least this many rows,
     * since the first pass sees only the start of a stream. */
    int min_rows;
} cbl_upscale_config;

/* What the pipeline and a method share while they work on one cube. */
typedef struct {
    const cbl_job *job;
    const cbl_cube_info *info;
    const cbl_upscale_config *config;
    /* Of the small cube; filled after `open`. */
    cbl_cube_statistics statistics;
    cbl_components components;
    cbl_sct sct;             /* gets its damping after `analyse` */
    cbl_footprint footprint; /* of the current tile */
    /* A slow method calls this with the fraction of the tile that is done. It fails when the job is
     * cancelled. */
    cbl_status (*report)(void *pipeline, double fraction, cbl_error *err);
    void *pipeline;

    /* The method sets the rest in `open` or `analyse`. The first four mean what they do in cbl_tiling. But
     * with `enlarge_components`, `pixel_bytes` counts only as far from the core as SCT reads. Beyond that,
     * the method may hold three small tiles of its components. */
    int margin;
    size_t pixel_bytes, column_bytes, fixed_bytes;
    int enlarged_components; /* how many leading components go to `enlarge_components`; may be 0 */
    void *state;
} cbl_upscale_context;

/* One run that trains an upscaler, which is a method's model. The method fills the model's graph, and the
 * last two fields here. */
typedef struct {
    const cbl_job *job;
    cbl_source *const *cubes; /* sharp ones, with the same bands */
    int cube_count;
    bool generated;      /* also train on generated scenes; only for a method with `any_blur` */
    double snr;          /* of the noise to add to the small cubes, in dB; NaN for none */
    const void *options; /* the method's own */
    const cbl_train_options *limits;
    cbl_model *model;       /* has the scale and the blur */
    const cbl_model *start; /* of the same method, to take weights from; may be NULL */
    cbl_train_summary summary;
    double gain; /* over bicubic, in dB, on patches of the training cubes */
} cbl_upscaler_fit;

/* The smallest gain over bicubic, in dB, that shows learning. A network that has learned nothing still moves
 * the score by a few hundredths. */
#define CBL_MIN_TRAINING_GAIN 0.05

struct cbl_upscale_method {
    const char *name, *summary, *source;
    const cbl_option *options, *run_options; /* for training, and for upscaling */
    size_t options_size, run_options_size;
    /* If not NULL, the options that training takes from a model that it starts from. NULL ends them. */
    const char *const *size_options;
    bool skips_sct, needs_guide;
    bool any_bands; /* a model serves any sensor */
    bool any_blur;  /* a model serves any blur or larger scale, by way of the cube's components */
    cbl_status (*fit)(cbl_upscaler_fit *fit, cbl_error *err); /* NULL for a method that does not learn */
    /* Every hook may be NULL. `open` comes before the first pass, and `analyse` after it. */
    cbl_status (*open)(cbl_upscale_context *ctx, cbl_error *err);
    cbl_status (*analyse)(cbl_upscale_context *ctx, cbl_source *source, cbl_error *err);

    /* A method has at most one of the next three. With none, the cube gets bicubic interpolation and SCT. The
     * tiles that they are given include the margin, and their gaps are filled. Those, the statistics and the
     * source of `analyse` are of the prepared cube; see upscale/prepared.h. */

    /* Fills the window of `out`, in all bands. The pipeline then applies SCT. */
    cbl_status (*enlarge)(const cbl_upscale_context *ctx, const cbl_tile *in, cbl_tile *out, cbl_error *err);
    /* Enlarges the leading components `small`, and applies SCT to them. The pipeline gives the rest of the
     * cube bicubic interpolation and SCT, and adds `fine`. `fine` gets the
     * enlarged `core`, and its memory from `pool`, which lasts for the tile. */
    cbl_status (*enlarge_components)(const cbl_upscale_context *ctx, cbl_pool *pool, const cbl_tile *small,
                                     cbl_window core, cbl_tile *fine, cbl_error *err);
    /* For a method that has found its whole result in `analyse`: puts that into a part of `out`, which has
     * had bicubic interpolation and any SCT. Several threads call it at once. */
    void (*copy_result)(const cbl_upscale_context *ctx, cbl_tile *out, cbl_window part);

    /* In place of the context's bytes: the most memory that `enlarge_components` takes at once, `fine`
     * included. */
    double (*tile_bytes)(const cbl_upscale_context *ctx, cbl_tile_size size);
    void (*close)(cbl_upscale_context *ctx); /* follows `open`, even if that failed */
};

#define CBL_UPSCALE_METHOD(name) extern const cbl_upscale_method cbl_method_##name;
#include "upscale/methods/list.h"
#undef CBL_UPSCALE_METHOD

/* The first with a guide and the first without are the defaults. NULL ends the list. */
extern const cbl_upscale_method *const cbl_upscale_methods[];
const cbl_upscale_method *cbl_default_upscale_method(bool with_guide);
/* A NULL name stands for the default without a guide. */
cbl_status cbl_upscale_method_find(const cbl_upscale_method **method, const char *name, cbl_error *err);
