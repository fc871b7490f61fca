#include "upscale/blur/features.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "imaging/blur.h"
#include "linalg/linalg.h"

enum { COMPONENTS = CBL_BLUR_COMPONENTS, GROUPS = CBL_BLUR_GROUPS, INPUTS = CBL_BLUR_INPUTS, AXES = 2 };
static const cbl_job one_thread = {.threads = 1};
/* The local contrast is the RMS under a Gaussian of this deviation, and at least this part of the level. */
static const double contrast_sigma = 1.5, min_contrast = 0.03;

/* The trimmed mean of the bands' differences, or NaN if none is known. */
static double merged_difference(const float *from, const float *to, int bands)
{
    double sum = 0, lowest = 0, highest = 0;
    int count = 0;
    for (int b = 0; b < bands; b++) {
        const double difference = (double)to[b] - from[b];
        if (isnan(difference)) continue;
        if (count == 0) lowest = highest = difference;
        /* The extremes never enter the sum, where a huge one would round the others away. */
        const double below_highest = CBL_MIN(difference, highest);
        if (count >= 2) sum += CBL_MAX(lowest, below_highest);
        lowest = CBL_MIN(lowest, difference);
        highest = CBL_MAX(highest, difference);
        count++;
    }
    if (count == 0) return NAN;
    return count > 2 ? sum / (count - 2) : (lowest + highest) / 2;
}

/* Fills AXES x groups differences, which start at 0. Returns whether each axis has a known one. */
static bool merge_pixel(double *differences, const cbl_tile *tile, const float *pixel, const int *starts,
                        int groups)
{
    const float *neighbours[AXES] = {pixel + (size_t)tile->window.cols * tile->bands, pixel + tile->bands};
    for (int axis = 0; axis < AXES; axis++) {
        bool is_known = false;
        for (int g = 0; g < groups; g++) {
            const double x =
                merged_difference(pixel + starts[g], neighbours[axis] + starts[g], starts[g + 1] - starts[g]);
            if (isnan(x)) continue;
            differences[axis * groups + g] = x;
            is_known = true;
        }
        if (is_known) continue;
        memset(differences, 0, sizeof *differences * groups);
        return false;
    }
    return true;
}

/* Marks the pixels that are present, and returns how many of them differ from a neighbour. */
static size_t merge_bands(float *inputs, double *differences, const cbl_tile *tile, int groups)
{
    int starts[GROUPS + 1];
    for (int g = 0; g <= groups; g++) starts[g] = g * tile->bands / groups;
    size_t varying = 0;
    for (int row = 0; row < tile->window.rows - 1; row++)
        for (int col = 0; col < tile->window.cols - 1; col++) {
            const size_t p = (size_t)row * tile->window.cols + col;
            double *own = differences + p * AXES * groups;
            if (!merge_pixel(own, tile, tile->values + p * tile->bands, starts, groups)) continue;
            inputs[p * INPUTS + CBL_BLUR_PRESENT] = 1;
            bool varies = false;
            for (int i = 0; i < AXES * groups; i++) varies |= own[i] != 0;
            varying += varies;
        }
    return varying;
}

/* Sets the level, and the components at a level of 1. */
static cbl_status find_components(float *inputs, double *level, const double *differences, size_t pixels,
                                  int groups, cbl_error *err)
{
    double vectors[GROUPS * GROUPS] = {0}, variances[GROUPS], total = 0, present = 0;
    cbl_add_gram(&one_thread, vectors, differences, (int)pixels * AXES, groups);
    CBL_TRY(cbl_symmetric_eigen(&one_thread, vectors, groups, variances, err));
    const int count = CBL_MIN(groups, COMPONENTS);
    for (int k = 0; k < count; k++) {
        cbl_make_largest_positive(vectors + k * groups, groups);
        total += variances[k];
    }
    for (size_t p = 0; p < pixels; p++) present += inputs[p * INPUTS + CBL_BLUR_PRESENT];
    *level = sqrt(total / present);
    for (size_t i = 0; i < pixels * AXES; i++)
        for (int k = 0; k < count; k++) {
            double x = 0;
            for (int g = 0; g < groups; g++) x += vectors[k * groups + g] * differences[i * groups + g];
            inputs[i / AXES * INPUTS + i % AXES * COMPONENTS + k] = (float)(x / *level);
        }
    return CBL_OK;
}

static cbl_status normalise(float *inputs, cbl_pool *pool, cbl_window window, cbl_error *err)
{
    cbl_tile squares, local;
    CBL_TRY(cbl_tile_alloc(&squares, pool, window, 1, err));
    CBL_TRY(cbl_tile_alloc(&local, pool, window, 1, err));
    for (size_t p = 0; p < cbl_window_pixels(window); p++)
        for (int i = 0; i < CBL_BLUR_DIFFERENCES; i++)
            squares.values[p] += inputs[p * INPUTS + i] * inputs[p * INPUTS + i];
    const cbl_filter gaussian = cbl_filter_of_blur(cbl_rounded_gaussian(contrast_sigma), 1);
    CBL_TRY(cbl_resample(&one_thread, &gaussian, &squares, &local, err));
    for (size_t p = 0; p < cbl_window_pixels(window); p++) {
        float *pixel = inputs + p * INPUTS;
        if (pixel[CBL_BLUR_PRESENT] == 0) continue;
        const float contrast = sqrtf(local.values[p] + (float)(min_contrast * min_contrast));
        for (int i = 0; i < CBL_BLUR_DIFFERENCES; i++) pixel[i] *= 2 / contrast;
        pixel[CBL_BLUR_LOG_CONTRAST] = logf(contrast);
    }
    return CBL_OK;
}

cbl_status cbl_blur_features(float *inputs, cbl_blur_detail *detail, cbl_pool *pool, const cbl_tile *tile,
                             int groups, cbl_error *err)
{
    const size_t pixels = cbl_window_pixels(tile->window);
    double *differences = CBL_NEW(pool, double, pixels, AXES, groups);
    if (!differences) return cbl_out_of_memory(err);
    memset(inputs, 0, pixels * INPUTS * sizeof *inputs);
    *detail = (cbl_blur_detail){.pixels = merge_bands(inputs, differences, tile, groups)};
    if (detail->pixels == 0) return CBL_OK;
    CBL_TRY(find_components(inputs, &detail->level, differences, pixels, groups, err));
    return normalise(inputs, pool, tile->window, err);
}
