/* Decides which pixels of a map are unknown, and tells the user why when many are. */
#pragma once

#include "classify/novelty/novelty.h"
#include "classify/preprocess/preprocess.h"

/* Starts zeroed but for the first two fields. */
typedef struct {
    const cbl_novelty *novelty;
    float threshold; /* above which a pixel is unknown */
    int64_t pixels, unknown;
    int64_t rough; /* unknown ones whose neighbouring bands are unrelated */
} cbl_unknown_finder;

/* Fills a window of the one band of `novelty`, and counts its pixels. `spectra` are preprocessed and cover
 * the window. A pixel that is not valid in `novelty` gets NaN. */
cbl_status cbl_find_unknown(cbl_unknown_finder *finder, const cbl_tile *novelty, const cbl_tile *spectra,
                            cbl_window window, int threads, cbl_error *err);
/* `expected` is the share that the user allowed, or NaN. */
void cbl_explain_unknown(const cbl_unknown_finder *finder, const cbl_job *job, const char *cube,
                         const cbl_preprocessing *preprocessing, double expected);
