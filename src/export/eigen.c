/* Exports eigen as an ONNX graph, which does what upscale/methods/eigen/network.c does. A graph cannot find
 * principal components, so those of the sample are frozen in it, with their levels, their noise and the
 * passes that each gets. */
#include "export/upscalers.h"
#include "upscale/methods/eigen/features.h"
#include "upscale/methods/eigen/network.h"

static const char *flip(cbl_onnx *onnx, const char *x, cbl_symmetry symmetry)
{
    for (int axis = 2; axis < 4; axis++)
        if (symmetry & (axis == 2 ? CBL_FLIP_ROWS : CBL_FLIP_COLS)) {
            const char *back = cbl_onnx_integers(onnx, CBL_INTS(-1));
            x = cbl_onnx_op(onnx, "Slice", x, back, cbl_onnx_integers(onnx, CBL_INTS(INT32_MIN)),
                            cbl_onnx_integers(onnx, CBL_INTS(axis)), back);
        }
    return x;
}

static const char *transpose(cbl_onnx *onnx, const char *x, cbl_symmetry symmetry)
{
    return symmetry & CBL_TRANSPOSE ? cbl_onnx_transpose(onnx, x, CBL_INTS(0, 1, 3, 2)) : x;
}

static const char *features_of(cbl_onnx *onnx, const cbl_eigen_network *net, const char *detail,
                               int component)
{
    const cbl_eigen_inputs inputs = cbl_eigen_inputs_of(net, component);
    float *matrix = CBL_NEW(&onnx->pool, float, inputs.count, net->count);
    if (matrix) {
        for (int i = 0; i < inputs.count; i++) matrix[i * net->count + inputs.sources[i]] = inputs.gains[i];
    }
    return cbl_onnx_mix(onnx, detail, matrix, inputs.offsets, inputs.count, net->count);
}

/* What bicubic interpolation misses of one component. */
static cbl_status run_passes(cbl_upscaler_export *e, const cbl_eigen_network *net, const char *detail, int k,
                             const char **sum, cbl_error *err)
{
    cbl_onnx *onnx = e->onnx;
    const cbl_eigen_component *c = &net->components[k];
    const char *features = features_of(onnx, net, detail, k);
    for (int pass = 0; pass < c->passes; pass++) {
        const cbl_symmetry symmetry = cbl_eigen_symmetry(pass);
        const char *y = transpose(onnx, flip(onnx, features, symmetry), symmetry);
        CBL_TRY(cbl_onnx_run(&e->network, &y, err));
        y = flip(onnx, transpose(onnx, y, symmetry), symmetry);
        *sum = pass ? cbl_onnx_op(onnx, "Add", *sum, y) : y;
    }
    *sum = cbl_onnx_op(onnx, "Mul", *sum, cbl_onnx_scalar(onnx, (float)(c->level * c->share / c->passes)));
    return CBL_OK;
}

static cbl_status sharpen(cbl_upscaler_export *e, const cbl_eigen_network *net, const char **x,
                          cbl_error *err)
{
    cbl_onnx *onnx = e->onnx;
    const size_t count = net->count, bands = e->bands;
    float *to_components = CBL_NEW(&onnx->pool, float, count, bands),
          *back = CBL_NEW(&onnx->pool, float, count, bands);
    float *shares = CBL_NEW(&onnx->pool, float, count);
    const char **residuals = CBL_NEW(&onnx->pool, const char *, count + 1);
    if (onnx->pool.failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count * bands; i++)
        to_components[i] = back[i % bands * count + i / bands] = (float)e->ctx.components.axes[i];

    const char *small = cbl_onnx_mix(onnx, *x, to_components, NULL, net->count, e->bands);
    const char *converted = cbl_onnx_resample(onnx, small, net->count, &net->conversion, 0);
    const char *detail = cbl_onnx_op(
        onnx, "Sub", converted, cbl_onnx_resample(onnx, converted, net->count, cbl_eigen_local_mean(), 0));
    for (int k = 0; k < net->count; k++) {
        shares[k] = (float)net->components[k].share;
        CBL_TRY(run_passes(e, net, detail, k, &residuals[k], err));
    }
    const char *change = cbl_onnx_op(onnx, "Mul", cbl_onnx_op(onnx, "Sub", converted, small),
                                     cbl_onnx_per_band(onnx, shares, net->count));
    change = cbl_onnx_resample(onnx, change, net->count, &e->bicubic, 0);
    change = cbl_onnx_op(onnx, "Add", change, cbl_onnx_concat(onnx, 1, residuals));
    change = cbl_onnx_mix(onnx, change, back, NULL, e->bands, net->count);
    *x = cbl_onnx_op(onnx, "Add", change, cbl_onnx_resample(onnx, *x, e->bands, &e->bicubic, 0));
    return CBL_OK;
}

cbl_status cbl_export_eigen(cbl_upscaler_export *e, const char **x, cbl_error *err)
{
    const cbl_upscale_config *config = e->ctx.config;
    if (!e->sample)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "a graph cannot find a cube's principal components; give a typical small cube as "
                        "--cube, to take them from");
    CBL_TRY(config->method->analyse(&e->ctx, e->sample, err));
    const cbl_eigen_network *net = cbl_eigen_network_of(&e->ctx);
    if (net->count) return sharpen(e, net, x, err);
    return cbl_fail(err, CBL_ERR_INPUT,
                    "%s has no component above its noise; give a larger or more detailed --cube",
                    e->sample->name);
}
