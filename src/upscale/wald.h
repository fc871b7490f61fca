/* Wald's protocol tests a method where there is no sharp image to compare with. It reduces a window of the
 * cube, upscales that again, and compares the result with the window. Bicubic gets the same test. A guide is
 * reduced along with the cube, and the test is repeated without it. */
#pragma once

#include "imaging/quality.h"
#include "upscale/upscale.h"

typedef struct {
    cbl_source *restored; /* on the grid of the window */
    cbl_quality quality;
    double *band_rmse;
} cbl_wald_result;

/* A test that restored the window with the very blur that reduced it would confirm any blur, however wrong.
 * So whatever the real run finds out from its images, the test must find out again from the reduced ones. */
typedef struct {
    /* Fills `config` as the real run would for this cube and guide. The guide may be NULL. */
    cbl_status (*configure)(cbl_upscale_config *config, const void *context, cbl_job *job, cbl_source *cube,
                            cbl_source *guide, cbl_error *err);
    const void *context;
} cbl_wald_setup;

/* A zeroed test is empty. */
typedef struct {
    cbl_wald_setup setup; /* the caller may set this; otherwise the config is used as it is */
    cbl_source *truth;    /* a view of the window */
    cbl_wald_result method, bicubic, unguided; /* the last only with a guide */
    double gain; /* in dB; NaN where the window is too small, too empty or too flat to tell */
    /* Over the result without the guide: in the test, and a low estimate for the full size. NaN likewise, and
     * without a guide. */
    double guide_gain, low_guide_gain;
    cbl_pool pool;
} cbl_wald_test;

/* The side of the window to test. It is small enough to be quick, and for its copies to fit in a quarter of
 * the memory budget. */
int cbl_wald_window_side(const cbl_job *job, const cbl_cube_info *info, int scale);
/* Reduces the window and the guide with the config's blur, which should be the stated or the default one.
 * Free the test even after a failure. */
cbl_status cbl_wald_test_run(cbl_wald_test *wald, const cbl_job *job, const cbl_upscale_config *config,
                             cbl_source *cube, cbl_window window, cbl_error *err);
void cbl_wald_test_free(cbl_wald_test *wald);
