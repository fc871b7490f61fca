/* Exports rdcnn as an ONNX graph, which does what upscale/methods/rdcnn/run.c does: standardise, interpolate,
 * run the network, and go back to the cube's units. Bands that are constant, or were bad in training, are
 * only interpolated. */
#include "export/upscalers.h"

/* Gives N x bands x 1 x 1, with 1 for each band that is good and varies. */
static const char *find_used_bands(cbl_upscaler_export *e, const char *x)
{
    cbl_onnx *onnx = e->onnx;
    float *good = CBL_NEW(&onnx->pool, float, e->bands);
    if (good) {
        for (int b = 0; b < e->bands; b++) good[b] = (float)!cbl_band_is_bad(e->ctx.info, b);
    }
    const char *highest = cbl_onnx_reduce(onnx, "ReduceMax", x, CBL_INTS(2, 3));
    const char *varies =
        cbl_onnx_op(onnx, "Greater", highest, cbl_onnx_reduce(onnx, "ReduceMin", x, CBL_INTS(2, 3)));
    return cbl_onnx_op(onnx, "Mul", cbl_onnx_indicator(onnx, varies),
                       cbl_onnx_per_band(onnx, good, e->bands));
}

/* As in cbl_standardise, a band that is not used takes the last used one before it, or else the first. So
 * each band ranks all bands in that order, and takes the best that is used. */
static const char *replace_unused_bands(cbl_upscaler_export *e, const char *x, const char *used)
{
    cbl_onnx *onnx = e->onnx;
    const int bands = e->bands;
    float *ranks = CBL_NEW(&onnx->pool, float, bands, bands);
    if (ranks) {
        for (int b = 0; b < bands; b++)
            for (int other = 0; other < bands; other++)
                ranks[(size_t)b * bands + other] = (float)(other <= b ? bands + 1 + other : bands - other);
    }
    const char *scores = cbl_onnx_op(onnx, "Mul", cbl_onnx_reshape(onnx, used, CBL_INTS(0, 1, bands)),
                                     cbl_onnx_reals(onnx, ranks, CBL_INTS(bands, bands)));
    const char *choice = cbl_onnx_indicator(
        onnx, cbl_onnx_op(onnx, "Equal", scores, cbl_onnx_reduce(onnx, "ReduceMax", scores, CBL_INTS(2))));
    const char *pixels = cbl_onnx_op(onnx, "MatMul", choice, cbl_onnx_reshape(onnx, x, CBL_INTS(0, 0, -1)));
    return cbl_onnx_op(onnx, "Reshape", pixels, cbl_onnx_op(onnx, "Shape", x));
}

cbl_status cbl_export_rdcnn(cbl_upscaler_export *e, const char **x, cbl_error *err)
{
    cbl_onnx *onnx = e->onnx;
    const char *used = find_used_bands(e, *x),
               *mean = cbl_onnx_reduce(onnx, "ReduceMean", *x, CBL_INTS(2, 3));
    const char *centred = cbl_onnx_op(onnx, "Sub", *x, mean),
               *deviation = cbl_onnx_deviation(onnx, centred, used);
    const char *bicubic = cbl_onnx_resample(onnx, centred, e->bands, &e->bicubic, 0);
    const char *y = cbl_onnx_op(onnx, "Mul", bicubic, cbl_onnx_op(onnx, "Div", used, deviation));
    y = replace_unused_bands(e, y, used);
    CBL_TRY(cbl_onnx_run(&e->network, &y, err));
    y = cbl_onnx_op(onnx, "Mul", y, cbl_onnx_op(onnx, "Mul", used, deviation));
    const char *rest =
        cbl_onnx_op(onnx, "Mul", bicubic, cbl_onnx_op(onnx, "Sub", cbl_onnx_scalar(onnx, 1), used));
    *x = cbl_onnx_op(onnx, "Add", cbl_onnx_op(onnx, "Add", y, rest), mean);
    return CBL_OK;
}
