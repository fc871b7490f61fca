#include "export/preprocess.h"

#include <math.h>

#include "export/images.h"

static const char *with_scalar(cbl_onnx *onnx, const char *type, const char *x, double value)
{
    return cbl_onnx_op(onnx, type, x, cbl_onnx_scalar(onnx, (float)value));
}

static const char *absolute(cbl_onnx *onnx, const char *x)
{
    return cbl_onnx_op(onnx, "Abs", x);
}

static const char *square(cbl_onnx *onnx, const char *x)
{
    return cbl_onnx_op(onnx, "Mul", x, x);
}

static const char *mean_of_bands(cbl_onnx *onnx, const char *x)
{
    return cbl_onnx_reduce(onnx, "ReduceMean", x, CBL_INTS(1));
}

/* As cbl_damped_level, but never 0. */
static const char *damped_level(cbl_onnx *onnx, const cbl_preprocessing *p, const char *x)
{
    const char *level = with_scalar(onnx, "Max", mean_of_bands(onnx, absolute(onnx, x)), 1e-37);
    if (p->bands == 1) return level;
    const char *upper = cbl_onnx_slice(onnx, x, 1, 1, p->bands);
    const char *steps = cbl_onnx_op(onnx, "Sub", upper, cbl_onnx_slice(onnx, x, 1, 0, p->bands - 1));
    const char *r = cbl_onnx_op(onnx, "Div", mean_of_bands(onnx, absolute(onnx, steps)), level);
    r = with_scalar(onnx, "Mul", r, (p->bands - 1.0) / p->bands / p->roughness);
    return cbl_onnx_op(onnx, "Mul", level, with_scalar(onnx, "Add", square(onnx, square(onnx, r)), 1));
}

static const char *add_light(cbl_onnx *onnx, const cbl_preprocessing *p, const char *x)
{
    const char *level = p->keeps_brightness ? cbl_onnx_scalar(onnx, p->level) : damped_level(onnx, p, x);
    const char *u = cbl_onnx_op(onnx, "Div", x, level);
    return cbl_onnx_op(onnx, "Div", u,
                       cbl_onnx_op(onnx, "Sqrt", with_scalar(onnx, "Add", absolute(onnx, u), p->offset)));
}

static const char *add_absorbance(cbl_onnx *onnx, const char *x, float darkest)
{
    return with_scalar(onnx, "Mul", cbl_onnx_op(onnx, "Log", with_scalar(onnx, "Max", x, darkest)),
                       -1 / log(10));
}

/* The second pass takes out the rounding of the mean, so that a flat spectrum becomes zeros. */
static const char *subtract_mean(cbl_onnx *onnx, const char *x, const char *mean)
{
    x = cbl_onnx_op(onnx, "Sub", x, mean);
    return cbl_onnx_op(onnx, "Sub", x, mean_of_bands(onnx, x));
}

/* `value`, or zeros where the divisor that made it is only rounding. */
static const char *unless_rounding(cbl_onnx *onnx, const char *value, const char *divisor,
                                   const char *rounding)
{
    const char *is_sound = cbl_onnx_op(onnx, "Greater", absolute(onnx, divisor), rounding);
    return cbl_onnx_op(onnx, "Where", is_sound, value, cbl_onnx_scalar(onnx, 0));
}

static const char *add_snv(cbl_onnx *onnx, const char *x)
{
    const char *mean = mean_of_bands(onnx, x), *centred = subtract_mean(onnx, x, mean);
    const char *deviation = cbl_onnx_op(onnx, "Sqrt", mean_of_bands(onnx, square(onnx, centred)));
    const char *rounding = with_scalar(onnx, "Mul", absolute(onnx, mean), CBL_SNV_ROUNDING);
    return unless_rounding(onnx, cbl_onnx_op(onnx, "Div", centred, deviation), deviation, rounding);
}

static const char *add_msc(cbl_onnx *onnx, const char *x, const float *reference, int bands)
{
    double mean = 0, squares = 0;
    for (int b = 0; b < bands; b++) mean += reference[b];
    mean /= bands;
    for (int b = 0; b < bands; b++) squares += (reference[b] - mean) * (reference[b] - mean);
    const char *centred = subtract_mean(onnx, x, mean_of_bands(onnx, x));
    if (!(squares > 0)) return with_scalar(onnx, "Add", centred, mean);
    float *weights = CBL_NEW(&onnx->pool, float, bands);
    if (!weights) return x;
    for (int b = 0; b < bands; b++) weights[b] = (float)((reference[b] - mean) / squares);
    const char *slope = cbl_onnx_mix(onnx, centred, weights, NULL, 1, bands);
    const char *corrected = with_scalar(onnx, "Add", cbl_onnx_op(onnx, "Div", centred, slope), mean);
    return unless_rounding(onnx, corrected, slope, cbl_onnx_scalar(onnx, CBL_MSC_ROUNDING));
}

/* The middle row of weights slides along the bands, and the rows before and after it give the two ends. */
static const char *add_savgol(cbl_onnx *onnx, const char *x, const cbl_preprocess_step *step, int bands,
                              int side)
{
    const int window = step->window, half = window / 2;
    const float *centre_row = step->values + (size_t)half * window;
    const char *first =
        cbl_onnx_mix(onnx, cbl_onnx_slice(onnx, x, 1, 0, window), step->values, NULL, half, window);
    const char *last = cbl_onnx_mix(onnx, cbl_onnx_slice(onnx, x, 1, bands - window, bands),
                                    centre_row + window, NULL, half, window);
    const char *middle = cbl_onnx_reshape(onnx, x, CBL_INTS(0, 1, bands, (int64_t)side * side));
    middle = cbl_onnx_op(onnx, "Conv", middle, cbl_onnx_reals(onnx, centre_row, CBL_INTS(1, 1, window, 1)));
    middle = cbl_onnx_reshape(onnx, middle, CBL_INTS(0, bands - 2 * half, side, side));
    return cbl_onnx_concat(onnx, 1, (const char *[]){first, middle, last, NULL});
}

static const char *remove_light_changes(cbl_onnx *onnx, const cbl_preprocessing *p, const char *x)
{
    float *columns = CBL_NEW(&onnx->pool, float, p->bands, p->removed);
    if (!columns) return x;
    for (size_t b = 0; b < (size_t)p->bands; b++)
        for (size_t i = 0; i < (size_t)p->removed; i++)
            columns[b * p->removed + i] = p->directions[i * p->bands + b];
    const char *centred = cbl_onnx_op(onnx, "Sub", x, cbl_onnx_per_band(onnx, p->centre, p->bands));
    const char *amounts = cbl_onnx_mix(onnx, centred, p->probes, NULL, p->removed, p->bands);
    return cbl_onnx_op(onnx, "Sub", x, cbl_onnx_mix(onnx, amounts, columns, NULL, p->bands, p->removed));
}

const char *cbl_onnx_preprocess(cbl_onnx *onnx, const cbl_preprocessing *p, const char *x, int side)
{
    for (const cbl_preprocess_step *step = p->steps; step < p->steps + p->count; step++) {
        switch (step->kind) {
        case CBL_STEP_LIGHT:
            x = add_light(onnx, p, x);
            break;
        case CBL_STEP_ABSORBANCE:
            x = add_absorbance(onnx, x, CBL_DARKEST * (step == p->steps ? p->level : 1));
            break;
        case CBL_STEP_SNV:
            x = add_snv(onnx, x);
            break;
        case CBL_STEP_MSC:
            x = add_msc(onnx, x, step->values, p->bands);
            break;
        case CBL_STEP_SAVGOL:
            x = add_savgol(onnx, x, step, p->bands, side);
            break;
        }
    }
    return p->removed ? remove_light_changes(onnx, p, x) : x;
}
