/* Exports an upscaler to ONNX: the inputs, outputs and first pass that all methods share. */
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

static cbl_status open_and_measure(cbl_upscaler_export *e, cbl_error *err)
{
    cbl_upscale_context *ctx = &e->ctx;
    const cbl_upscale_method *method = ctx->config->method;
    cbl_pool *pool = &e->onnx->pool;
    CBL_TRY(method->open(ctx, err));
    if (!e->sample) return CBL_OK;
    const bool with_detail = method->any_blur && e->bands <= CBL_MAX_COMPONENT_BANDS;
    CBL_TRY(cbl_measure_cube(&ctx->statistics, pool, ctx->job, e->sample, with_detail, err));
    return cbl_components_find(&ctx->components, pool, ctx->job, ctx->info, &ctx->statistics, NAN, err);
}

static cbl_status report(void *task, double fraction, cbl_error *err)
{
    return cbl_task_report(task, fraction, "", err);
}

static cbl_status build(cbl_upscaler_export *e, exporter *run, cbl_error *err)
{
    cbl_onnx *onnx = e->onnx;
    const cbl_upscale_config *config = e->ctx.config;
    CBL_TRY(open_and_measure(e, err));
    const char *x = cbl_onnx_input(onnx, "small", json_pack("[s i s s]", "N", e->bands, "rows", "cols"));
    CBL_TRY(run(e, &x, err));
    cbl_onnx_output(onnx, "large", x,
                    json_pack("[s i o o]", "N", e->bands, json_sprintf("rows*%d", config->scale),
                              json_sprintf("cols*%d", config->scale)));
    onnx->metadata =
        json_pack("{ss ss si so}", "task", "upscale", "method", config->method->name, "scale", config->scale,
                  "wavelengths_nm", cbl_json_reals(e->ctx.info->wavelengths, e->bands));
    return CBL_OK;
}

cbl_status cbl_export_upscaler(cbl_onnx *onnx, const cbl_job *job, const cbl_upscale_config *config,
                               cbl_source *sample, cbl_error *err)
{
    const cbl_model *model = config->model;
    int i = 0;
    while (i < CBL_COUNT(exporters) && exporters[i].method != config->method) i++;
    if (i == CBL_COUNT(exporters))
        return cbl_fail(err, CBL_ERR_INPUT, "%s has no form in ONNX", config->method->name);
    /* A method for any sensor takes only the number and order of the bands that it was trained on. */
    cbl_cube_info own = {.rows = 1, .cols = 1, .bands = model->bands, .wavelengths = model->wavelengths};
    if (!config->method->any_bands) own.bad_bands = model->bad_bands;
    const cbl_cube_info *info = sample ? &sample->info : &own;
    cbl_task task = cbl_task_start(job, "exporting", 0);
    cbl_upscaler_export e = {
        .onnx = onnx,
        .network = {onnx, &model->graph, .any_size = true},
        .sample = sample,
        .ctx = {.job = job, .info = info, .config = config, .report = report, .pipeline = &task},
        .bands = info->bands,
        .bicubic = cbl_bicubic_enlarge(config->scale)};
    const cbl_status status = build(&e, exporters[i].run, err);
    config->method->close(&e.ctx);
    return status;
}
