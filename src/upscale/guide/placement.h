/* Where a guide lies over a cube and how it encodes light, and the view that aligns it with the cube's fine
 * grid. */
#pragma once

#include "cube/source.h"
#include "imaging/resample.h"
#include "imaging/warp.h"

/* A guide with more bands has neighbouring ones averaged. */
enum { CBL_MAX_GUIDE_BANDS = 12 };

/* The curve by which a photograph encodes light. */
typedef enum {
    CBL_TONE_LINEAR,
    CBL_TONE_SRGB,
    CBL_TONE_GAMMA_18,
    CBL_TONE_GAMMA_22,
    CBL_TONE_COUNT
} cbl_tone;
extern const char *const cbl_tone_names[CBL_TONE_COUNT];

typedef struct {
    int scale;     /* of the fine grid, whatever the guide's own pixels */
    cbl_warp warp; /* from the cube's pixels to the guide's */
    cbl_tone tone;
    double white; /* the value at which that curve ends */
} cbl_guide_placement;

/* Undoes the tone curve. `to` may be `from`. */
void cbl_linearise(const cbl_guide_placement *placement, const float *from, float *to, size_t count);
/* As cbl_fill_gaps, but what lies beyond the rings stays missing. */
void cbl_fill_guide_gaps(cbl_tile *guide, uint8_t *ring, int rings, int threads);

/* Makes a view of the guide in linear light, with `scale` times the pixels of `cube` each way. Each is the
 * mean of the guide over its area, and is missing beyond the guide's edges. It borrows the guide. Free it
 * even after a failure. */
cbl_status cbl_view_aligned(cbl_source **view, cbl_source *guide, const cbl_cube_info *cube,
                            const cbl_guide_placement *placement, int threads, cbl_error *err);
