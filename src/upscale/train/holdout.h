/* Keeps some ground out of an upscaler's training, and scores models on it by Wald's protocol. */
#pragma once

#include "upscale/method.h"

/* Cuts a cube across its longer side, and returns the part to train on. The rest is the last quarter, or less
 * where Wald's test takes less, and `held_out` gets the middle of that. */
cbl_window cbl_split_cube(cbl_window *held_out, const cbl_job *job, const cbl_cube_info *info, int scale);

enum { CBL_MAX_HELD_OUT = 4 };

/* A zeroed one is empty. */
typedef struct {
    int count;
    cbl_source *cubes[CBL_MAX_HELD_OUT];
    cbl_window windows[CBL_MAX_HELD_OUT];
    cbl_source *owned[CBL_MAX_HELD_OUT];
    cbl_pool pool;
} cbl_holdout;

/* Holds out a window of a few of the cubes, and replaces each of those in `cubes` by a view of its rest. It
 * passes over a cube whose window cannot be scored, or whose rest seems to hold no whole patch to train on.
 * With no cubes, it holds out generated scenes. Free it even after a failure. */
cbl_status cbl_hold_out(cbl_holdout *holdout, const cbl_job *job, cbl_source **cubes, int count, int scale,
                        int patch, cbl_error *err);
/* The mean gain over bicubic in dB, as `upscale` would run the method when told this blur. The model may be
 * NULL. NaN if nothing is held out. */
cbl_status cbl_holdout_gain(double *gain, const cbl_holdout *holdout, cbl_job *job,
                            const cbl_upscale_method *method, const cbl_model *model, const cbl_filter *blur,
                            cbl_error *err);
void cbl_holdout_free(cbl_holdout *holdout);
