/* Exports sdcnn as an ONNX graph, which does what upscale/methods/sdcnn/sdcnn.c does. The network takes the
 * differences between bands, and their mean, as one batch. The sample fixes which bands take part; without
 * one, all do. */
#include "upscale/methods/sdcnn/sdcnn.h"

#include "base/numbers.h"
#include "export/upscalers.h"

cbl_status cbl_export_sdcnn(cbl_upscaler_export *e, const char **x, cbl_error *err)
{
    cbl_onnx *onnx = e->onnx;
    cbl_sdcnn_mixing m;
    CBL_TRY(cbl_sdcnn_describe(&m, &onnx->pool, &e->ctx, err));
    if (m.count == 0) return cbl_fail(err, CBL_ERR_INPUT, "no good band of the --cube varies; give another");
    const char *own = cbl_onnx_select_bands(onnx, *x, m.bands, m.count);
    own = cbl_onnx_op(onnx, "Sub", own, cbl_onnx_reduce(onnx, "ReduceMean", own, CBL_INTS(2, 3)));
    const char *deviation = cbl_onnx_deviation(onnx, own, NULL);
    const char *y =
        cbl_onnx_mix(onnx, cbl_onnx_op(onnx, "Div", own, deviation), m.to_images, NULL, m.count, m.count);

    const int beyond = (int)cbl_divide_up(m.reach, e->bicubic.up);
    y = cbl_onnx_resample(onnx, cbl_onnx_reshape(onnx, y, CBL_INTS(-1, 1, 0, 0)), 1, &e->bicubic, beyond);
    CBL_TRY(cbl_onnx_run(&e->network, &y, err));
    y = cbl_onnx_reshape(onnx, cbl_onnx_trim(onnx, y, beyond * e->bicubic.up), CBL_INTS(-1, m.count, 0, 0));
    y = cbl_onnx_op(onnx, "Mul", cbl_onnx_mix(onnx, y, m.to_bands, NULL, e->bands, m.count), deviation);
    *x = cbl_onnx_op(onnx, "Add", y, cbl_onnx_resample(onnx, *x, e->bands, &e->bicubic, 0));
    return CBL_OK;
}
