/* How well an upscaling does where there is no truth. One scale down there is: reduce a window of the cube,
 * upscale it again, and compare with the window. Bicubic gets the same test. */
#pragma once

#include "imaging/quality.h"
#include "upscale/upscale.h"

typedef struct {
    cbl_source *restored; /* on the grid of the window */
    cbl_quality quality;
    double *band_rmse;
} cbl_attempt;

/* A zeroed wald is empty. */
typedef struct {
    cbl_source *truth; /* a view of the window */
    cbl_attempt method, bicubic;
    double gain; /* in dB; NaN where the window is too small, too empty or too flat to tell */
    cbl_pool pool;
} cbl_wald_test;

/* The side of the largest window that is worth the time, and whose copies take a quarter of the budget. */
int cbl_wald_window_side(const cbl_job *job, const cbl_cube_info *info, int scale);
/* Reduces the window with the config's blur, even where that is only a guess. Free the test even after a
 * failure. */
cbl_status cbl_wald_test_run(cbl_wald_test *wald, const cbl_job *job, const cbl_upscaling *upscaling,
                             cbl_source *cube, cbl_window window, cbl_error *err);
void cbl_wald_test_free(cbl_wald_test *wald);
