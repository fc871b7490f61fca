/* The guard against cubes in other units than a model's. */
#include <math.h>

#include "classify/features/units_check.h"
#include "support/check.h"

enum { SIDE = 200 };
static float values[SIDE][SIDE];

/* From deep shadow to white along each row, times `gain`, in `cols` columns; the rest is missing. */
static cbl_status check(cbl_model *model, float gain, int cols)
{
    for (int row = 0; row < SIDE; row++)
        for (int col = 0; col < SIDE; col++)
            values[row][col] = col < cols ? gain * powf(1.03F, (float)(col - SIDE)) : NAN;
    cbl_source *cube;
    cbl_levels levels;
    assert_ok(cbl_source_of_array(&cube, &(cbl_cube_info){.rows = SIDE, .cols = SIDE, .bands = 1}, *values,
                                  "cube", &err));
    if (!model->state.count) assert_ok(cbl_units_store(model, cube, (cbl_levels){0}, &err));
    assert_ok(cbl_units_load(&levels, model, &err));
    cbl_status status = cbl_units_check(levels, model, cube, &err);
    cbl_source_free(cube);
    return status;
}

TEST(other_units_are_told_from_other_light)
{
    cbl_model *model;
    assert_ok(cbl_model_new(&model, CBL_TASK_CLASSIFY, "svm", &(cbl_cube_info){.bands = 1}, &err));
    assert_ok(check(model, 1, SIDE));
    assert_ok(check(model, 3, SIDE));
    assert_ok(check(model, 1, 40)); /* only the shadows */
    assert_fails(check(model, 100, SIDE), CBL_ERR_INPUT, "other units");
    assert_fails(check(model, 0.01F, SIDE), CBL_ERR_INPUT, "other units");
    assert_fails(check(model, 10000, 3), CBL_ERR_INPUT, "other units"); /* between the probes */
    cbl_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(other_units_are_told_from_other_light)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
