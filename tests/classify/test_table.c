/* Resampling a table to a cube, against values worked by hand. */
#include <math.h>

#include "classify/table/table.h"
#include "support/files.h"

static cbl_job job;

/* Resamples one spectrum to a cube of one pixel, whose values are all `level`. */
static cbl_status resample(cbl_table *table, cbl_cube_info from, const float *values, cbl_cube_info to,
                           float level)
{
    float pixel[8];
    for (int b = 0; b < to.bands; b++) pixel[b] = level;
    from.rows = from.cols = to.rows = to.cols = 1;
    *table = (cbl_table){.name = "table", .info = from, .values = values};
    job = cbl_job_default();
    cbl_source *cube;
    assert_ok(cbl_source_of_array(&cube, &to, pixel, "cube", &err));
    const cbl_status status = cbl_table_resample(table, &scratch_pool, &job, cube, &err);
    cbl_source_free(cube);
    return status;
}

/* Under a Gaussian of variance s^2 = fwhm^2 / (8 ln 2), the mean of (t - c)^2 is (t - c)^2 + s^2. */
TEST(a_fine_table_is_averaged_as_the_sensor_would)
{
    double nm[201];
    float values[201];
    bool bad[201];
    for (int b = 0; b < 201; b++) {
        nm[b] = 400 + b;
        values[b] = (float)pow((nm[b] - 450) / 100, 2);
        bad[b] = nm[b] > 520 && nm[b] < 560;
    }
    cbl_table table;
    assert_ok(resample(&table, (cbl_cube_info){.bands = 201, .wavelengths = nm, .bad_bands = bad}, values,
                       (cbl_cube_info){.bands = 4,
                                       .wavelengths = (double[]){450, 480.5, 540, 620},
                                       .fwhm = (double[]){20, 10, 10, 10}},
                       0.1f));
    assert_near(table.values[0], 0.04 / (8 * M_LN2), 5e-5);
    assert_near(table.values[1], 0.305 * 0.305 + 0.01 / (8 * M_LN2), 5e-5);
    assert_memory_equal(table.info.bad_bands, ((bool[]){false, false, true, true}), 4);
}

TEST(a_selection_of_the_same_bands_is_not_averaged)
{
    const cbl_cube_info from = {.bands = 5, .wavelengths = (double[]){400.2, 404.3, 408.4, 412.6, 416.7}};
    cbl_table table;
    assert_ok(resample(&table, from, (float[]){3, 9, 4, 8, 5},
                       (cbl_cube_info){.bands = 2, .wavelengths = (double[]){400.2, 416.7}}, 4));
    assert_all_near(table.values, ((float[]){3, 5}), 2, 0);
}

TEST(a_gap_is_not_interpolated_across)
{
    const cbl_cube_info from = {.bands = 5, .wavelengths = (double[]){1500, 1490, 1330, 1320, 1310}};
    const float values[] = {50, 40, 30, 20, 10};
    const cbl_cube_info to = {.bands = 6,
                              .wavelengths = (double[]){1312, 1322, 1332, 1342, 1410, 1495},
                              .fwhm = (double[]){10, 10, 10, 10, 10, 10},
                              .bad_bands = (bool[6]){[1] = true}};
    cbl_table table;
    assert_ok(resample(&table, from, values, to, 3000));
    assert_all_near(table.values, ((float[]){1200, 0, 3000, 0, 0, 4500}), 6, 1e-3);
    assert_memory_equal(table.info.bad_bands, ((bool[]){false, true, false, true, true, false}), 6);
    assert_fails(
        resample(&table, from, values, (cbl_cube_info){.bands = 2, .wavelengths = (double[]){400, 500}}, 1),
        CBL_ERR_INPUT, "(1310 to 1500 nm) and cube (400 to 500 nm)");
    assert_fails(resample(&table, from, values, (cbl_cube_info){.bands = 2}, 1), CBL_ERR_INPUT,
                 "--wavelength-file");
}

TEST(only_a_change_of_units_rescales_a_table)
{
    static const float cases[][3] = {/* the table, the cube, and the table afterwards */
                                     {5000, 0.02f, 0.5f},
                                     {0.5f, 40, 50},
                                     {0.6f, 0.01f, 0.6f},
                                     {110, 130, 110}};
    const cbl_cube_info info = {.bands = 2};
    for (int i = 0; i < 4; i++) {
        const float values[] = {cases[i][0], cases[i][0]};
        cbl_table table;
        assert_ok(resample(&table, info, values, info, cases[i][1]));
        assert_near(table.values[0], cases[i][2], 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_fine_table_is_averaged_as_the_sensor_would),
        SCRATCH_TEST(a_selection_of_the_same_bands_is_not_averaged),
        SCRATCH_TEST(a_gap_is_not_interpolated_across),
        SCRATCH_TEST(only_a_change_of_units_rescales_a_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
