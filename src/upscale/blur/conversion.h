/* Lets a network that was trained for one blur upscale a cube that has another. The cube is first filtered to
 * look as if it had the network's blur (cbl_blur_conversion). SCT then corrects the result for the cube's
 * own.
 *
 * This serves the methods that enlarge all bands. eigen converts its components itself. */
#pragma once

#include "upscale/method.h"

typedef struct {
    bool is_needed;
    cbl_filter filter;
} cbl_blur_converter;

/* Call it last in a method's `open`, because it adds to the context's margin and memory. Without SCT, the
 * network runs as it was published and as it is exported, with no conversion. So does a model with the first
 * rules. */
cbl_status cbl_blur_converter_open(cbl_blur_converter *conversion, cbl_upscale_context *ctx, cbl_error *err);
/* Bad bands stay as they are, and noisy components change only as far as SCT would correct them. `converted`
 * shares the values of `in`, or gets its own from `pool`. */
cbl_status cbl_blur_converter_apply(cbl_tile *converted, cbl_pool *pool, const cbl_blur_converter *conversion,
                                    const cbl_upscale_context *ctx, const cbl_tile *in, cbl_error *err);
