/* How a guide lies over a cube, and the view that puts it on the cube's fine grid. */
#pragma once

#include "cube/source.h"
#include "imaging/resample.h"

/* More are averaged with their neighbours. */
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
    int scale;
    double row, col; /* where the cube's corner lies in the guide, in the guide's pixels */
    cbl_tone tone;
    double white; /* the value at which that curve ends */
} cbl_pose;

/* `to` may be `from`. */
void cbl_linearise(const cbl_pose *pose, const float *from, float *to, size_t count);
/* The filter that reads `shift` pixels further on than `filter`, by Lanczos interpolation. */
cbl_filter cbl_filter_shifted(const cbl_filter *filter, double shift);
/* Reads a window that may reach beyond the source, where values are missing. Validity is not set. */
cbl_status cbl_read_padded(cbl_source *source, cbl_tile *tile, cbl_error *err);

/* The guide in linear light, with `scale` times the pixels of `cube` each way. It borrows the guide, and has
 * missing values where that ends. Free it even after a failure. */
cbl_status cbl_view_posed(cbl_source **view, cbl_source *guide, const cbl_cube_info *cube,
                          const cbl_pose *pose, cbl_error *err);
