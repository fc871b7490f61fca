#include "classify/features/units_check.h"

#include <math.h>

#include "classify/table/table.h"
#include "cube/statistics.h"

/* Ratios between levels that point to a change of units. */
enum {
    FAR = 5,        /* between two ranges that do not overlap: more than light and season explain */
    SHIFTED = 8,    /* between the lower ends of two ranges, and also between their upper ends */
    UNRELATED = 60, /* between training cubes, which may show quite different things */
};

static void widen(cbl_levels *levels, double level)
{
    if (level == 0) return;
    levels->low = levels->high > 0 ? fmin(levels->low, level) : level;
    levels->high = fmax(levels->high, level);
}

void cbl_levels_include(cbl_levels *levels, const float *spectrum, int bands)
{
    widen(levels, cbl_spectrum_level(spectrum, bands));
}

/* The 1st and 99th percentiles; zeros for an empty sample. */
static cbl_levels range_of(const cbl_cube_sample *s)
{
    const size_t count = s->count;
    return count ? (cbl_levels){s->levels[count / 100], s->levels[count - 1 - count / 100]} : (cbl_levels){0};
}

static cbl_status store(cbl_model *model, const cbl_cube_sample *s, cbl_levels labelled, cbl_error *err)
{
    cbl_levels levels = range_of(s);
    widen(&levels, labelled.low);
    widen(&levels, labelled.high);
    double *stored = cbl_archive_add(&model->state, "features.levels", CBL_F64, 1, (int[]){2});
    if (!stored) return cbl_out_of_memory(err);
    stored[0] = levels.low;
    stored[1] = levels.high;
    return CBL_OK;
}

cbl_status cbl_units_store(cbl_model *model, cbl_source *cube, cbl_levels labelled, cbl_error *err)
{
    cbl_cube_sample s = {0};
    cbl_status status = cbl_sample_cube(&s, cube, err);
    if (!status) status = store(model, &s, labelled, err);
    cbl_pool_free(&s.pool);
    return status;
}

cbl_status cbl_units_load(cbl_levels *levels, const cbl_model *model, cbl_error *err)
{
    const void *stored;
    CBL_TRY(cbl_archive_get(&model->state, "features.levels", CBL_F64, 1, (int[]){2}, &stored, err));
    *levels = (cbl_levels){((const double *)stored)[0], ((const double *)stored)[1]};
    return CBL_OK;
}

/* A scene with shadows or water spans so wide a range that a change of units leaves some overlap. */
static bool is_far_above(cbl_levels upper, cbl_levels lower)
{
    return upper.low > FAR * lower.high ||
           (upper.low > SHIFTED * lower.low && upper.high > SHIFTED * lower.high);
}

static cbl_status measure(cbl_levels *levels, cbl_source *cube, cbl_error *err)
{
    cbl_cube_sample s = {0};
    const cbl_status status = cbl_sample_cube(&s, cube, err);
    *levels = range_of(&s);
    cbl_pool_free(&s.pool);
    return status;
}

cbl_status cbl_units_check(cbl_levels trained, const cbl_model *model, cbl_source *cube, cbl_error *err)
{
    cbl_levels measured;
    const cbl_status status = measure(&measured, cube, err);
    if (status || measured.high == 0 || !(is_far_above(measured, trained) || is_far_above(trained, measured)))
        return status;
    return cbl_fail(err, CBL_ERR_INPUT,
                    "%s seems to be in other units than %s: its pixels average %.4g to %.4g, against %.4g to "
                    "%.4g in training; rescale the cube, or %s",
                    cube->name, model->name, measured.low, measured.high, trained.low, trained.high,
                    cbl_model_is_from_table(model)
                        ? "train for a cube of that sensor, with 'train classifier CUBE --labels LIBRARY'"
                        : "train on one in its units");
}

cbl_status cbl_units_agree(cbl_source *const *cubes, int count, cbl_error *err)
{
    if (count < 2) return CBL_OK;
    cbl_levels first = {0}, measured;
    for (int c = 0, reference = 0; c < count; c++) {
        CBL_TRY(measure(&measured, cubes[c], err));
        if (first.high == 0) {
            first = measured;
            reference = c;
        }
        if (measured.high > 0 && fmax(measured.high / first.high, first.high / measured.high) > UNRELATED)
            return cbl_fail(
                err, CBL_ERR_INPUT,
                "%s seems to be in other units than %s: its pixels average up to %.4g, against %.4g; "
                "rescale one of them, or give both their dark and white frames",
                cubes[c]->name, cubes[reference]->name, measured.high, first.high);
    }
    return CBL_OK;
}
