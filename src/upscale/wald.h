/* Wald's protocol tests a method where there is no sharp image to compare with. It reduces a window of the
 * cube, upscales that again, and compares the result with the window. Bicubic gets the same test. */
#pragma once

#include "imaging/quality.h"
#include "upscale/upscale.h"

typedef struct {
    cbl_source *restored; /* on the grid of the window */
    cbl_quality quality;
    double *band_rmse;
} cbl_wald_result;

/* A zeroed test is empty. */
typedef struct {
    cbl_source *truth; /* a view of the window */
    cbl_wald_result method, bicubic;
    double gain; /* in dB; NaN where the window is too small, too empty or too flat to tell */
    cbl_pool pool;
} cbl_wald_test;

/* The side of the window to test. It is small enough to be quick, and for its copies to fit in a quarter of
 * the memory budget. */
int cbl_wald_window_side(const cbl_job *job, const cbl_cube_info *info, int scale);
/* Reduces the window with the config's blur, even where that is only a guess. Free the test even after a
 * failure. */
cbl_status cbl_wald_test_run(cbl_wald_test *wald, const cbl_job *job, const cbl_upscale_config *config,
                             cbl_source *cube, cbl_window window, cbl_error *err);
void cbl_wald_test_free(cbl_wald_test *wald);
