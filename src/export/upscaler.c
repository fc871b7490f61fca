#include <math.h>

#include "base/json.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "export/export.h"
#include "export/upscalers.h"

typedef cbl_status exporter(cbl_upscaler_export *e, const char **x, cbl_error *err);

static const struct {
    const cbl_upscale_method *method;
    exporter *run;
} exporters[] = {
    {&cbl_method_rdcnn, cbl_export_rdcnn},
    {&cbl_method_sdcnn, cbl_export_sdcnn},
    {&cbl_method_eigen, cbl_export_eigen},
};

const char *cbl_onnx_deviation(cbl_onnx *onnx, const char *centred, const char *used)
{
    const char *tiny = cbl_onnx_scalar(onnx, 1e-36F);
    const char *variance =
        cbl_onnx_reduce(onnx, "ReduceMean", cbl_onnx_op(onnx, "Mul", centred, centred), CBL_INTS(2, 3));
    if (used) {
        const char *share =
            cbl_onnx_op(onnx, "Max", cbl_onnx_reduce(onnx, "ReduceMean", used, CBL_INTS(1)), tiny);
        variance = cbl_onnx_op(onnx, "Div", cbl_onnx_op(onnx, "Mul", variance, used), share);
    }
    variance = cbl_onnx_reduce(onnx, "ReduceMean", variance, CBL_INTS(1));
    return cbl_onnx_op(onnx, "Sqrt", cbl_onnx_op(onnx, "Max", variance, tiny));
}

static cbl_status survey(cbl_upscaler_export *e, cbl_error *err)
{
    cbl_enlarger *enlarger = &e->enlarger;
    const cbl_upscale_method *method = enlarger->upscaling->method;
    cbl_pool *pool = &e->onnx->pool;
    CBL_TRY(method->open(enlarger, err));
    if (!e->sample) return CBL_OK;
    const bool with_detail = method->any_blur && e->bands <= CBL_MAX_COMPONENT_BANDS;
    CBL_TRY(cbl_measure_cube(&enlarger->statistics, pool, enlarger->job, e->sample, with_detail, err));
    return cbl_components_find(&enlarger->components, pool, enlarger->job, enlarger->info,
                               &enlarger->statistics, NAN, err);
}

static cbl_status report(void *task, double fraction, cbl_error *err)
{
    return cbl_task_report(task, fraction, "", err);
}

static cbl_status build(cbl_upscaler_export *e, exporter *run, cbl_error *err)
{
    cbl_onnx *onnx = e->onnx;
    const cbl_upscaling *u = e->enlarger.upscaling;
    CBL_TRY(survey(e, err));
    const char *x = cbl_onnx_input(onnx, "small", json_pack("[s i s s]", "N", e->bands, "rows", "cols"));
    CBL_TRY(run(e, &x, err));
    cbl_onnx_output(onnx, "large", x,
                    json_pack("[s i o o]", "N", e->bands, json_sprintf("rows*%d", u->scale),
                              json_sprintf("cols*%d", u->scale)));
    onnx->metadata =
        json_pack("{ss ss si so}", "task", "upscale", "method", u->method->name, "scale", u->scale,
                  "wavelengths_nm", cbl_json_reals(e->enlarger.info->wavelengths, e->bands));
    return CBL_OK;
}

cbl_status cbl_export_upscaler(cbl_onnx *onnx, const cbl_job *job, const cbl_upscaling *upscaling,
                               cbl_source *sample, cbl_error *err)
{
    const cbl_model *model = upscaling->model;
    int i = 0;
    while (i < CBL_COUNT(exporters) && exporters[i].method != upscaling->method) i++;
    if (i == CBL_COUNT(exporters))
        return cbl_fail(err, CBL_ERR_INPUT, "%s has no form in ONNX", upscaling->method->name);
    /* A method for any sensor takes only the number and order of the bands that it was trained on. */
    cbl_cube_info own = {1, 1, model->bands, .wavelengths = model->wavelengths};
    if (!upscaling->method->any_bands) own.bad_bands = model->bad_bands;
    const cbl_cube_info *info = sample ? &sample->info : &own;
    cbl_task task = cbl_task_start(job, "exporting", 0);
    cbl_upscaler_export e = {onnx,        {onnx, &model->graph, .any_size = true},
                             sample,      {job, info, upscaling, .report = report, .pipeline = &task},
                             info->bands, cbl_bicubic_enlarge(upscaling->scale)};
    const cbl_status status = build(&e, exporters[i].run, err);
    upscaling->method->close(&e.enlarger);
    return status;
}
