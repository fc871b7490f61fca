#include "export/images.h"

const char *cbl_onnx_mix(cbl_onnx *onnx, const char *x, const float *matrix, const float *bias, int outputs,
                         int inputs)
{
    return cbl_onnx_op(onnx, "Conv", x, cbl_onnx_reals(onnx, matrix, CBL_INTS(outputs, inputs, 1, 1)),
                       bias ? cbl_onnx_reals(onnx, bias, CBL_INTS(outputs)) : NULL);
}

const char *cbl_onnx_select_bands(cbl_onnx *onnx, const char *x, const int *bands, int count)
{
    int64_t *indices = CBL_NEW(&onnx->pool, int64_t, count);
    if (indices)
        for (int i = 0; i < count; i++) indices[i] = bands[i];
    x = cbl_onnx_op(onnx, "Gather", x, cbl_onnx_integers(onnx, indices, count));
    cbl_onnx_set_integer(onnx, "axis", 1);
    return x;
}

const char *cbl_onnx_per_band(cbl_onnx *onnx, const float *values, int bands)
{
    return cbl_onnx_reals(onnx, values, CBL_INTS(bands, 1, 1));
}

const char *cbl_onnx_trim(cbl_onnx *onnx, const char *x, int margin)
{
    if (margin > 0)
        for (int axis = 2; axis < 4; axis++) x = cbl_onnx_slice(onnx, x, axis, margin, -margin);
    return x;
}

/* Pads one axis as cbl_mirror does. That repeats the edge pixel, which no mode of ONNX's Pad can, so pixels
 * are added one at a time. After k of them, the next lies 2 k from the end, which exists even in an image of
 * one pixel. */
static const char *mirror(cbl_onnx *onnx, const char *x, int axis, int before, int after)
{
    for (int k = 0; k < before || k < after; k++) {
        const char *first = cbl_onnx_slice(onnx, x, axis, 2 * k, 2 * k + 1);
        const char *last = cbl_onnx_slice(onnx, x, axis, -2 * k - 1, k ? -2 * k : INT32_MAX);
        x = cbl_onnx_concat(onnx, axis, (const char *[]){first, x, last, NULL});
    }
    if (before < after) return cbl_onnx_slice(onnx, x, axis, after - before, INT32_MAX);
    return after < before ? cbl_onnx_slice(onnx, x, axis, 0, after - before) : x;
}

/* Each band gets a map for each place in a block of the result, and DepthToSpace then lays them out. */
const char *cbl_onnx_resample(cbl_onnx *onnx, const char *x, int bands, const cbl_filter *filter, int beyond)
{
    const int up = filter->up, taps = filter->taps, maps = bands * up * up;
    for (int axis = 2; axis < 4; axis++)
        x = mirror(onnx, x, axis, beyond - filter->first, beyond + filter->first + taps - 1);
    float *weights = CBL_NEW(&onnx->pool, float, maps, taps, taps), *next = weights;
    if (weights)
        for (int map = 0; map < maps; map++)
            for (int t = 0; t < taps * taps; t++)
                *next++ = filter->weights[map / up % up * taps + t / taps] *
                          filter->weights[map % up * taps + t % taps];
    x = cbl_onnx_op(onnx, "Conv", x, cbl_onnx_reals(onnx, weights, CBL_INTS(maps, 1, taps, taps)));
    cbl_onnx_set_integer(onnx, "group", bands);
    if (up == 1) return x;
    x = cbl_onnx_op(onnx, "DepthToSpace", x);
    cbl_onnx_set_integer(onnx, "blocksize", up);
    cbl_onnx_set_text(onnx, "mode", "CRD");
    return x;
}
