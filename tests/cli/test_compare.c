/* degrade and compare, on files. */
#include <math.h>

#include "io/io.h"
#include "support/cubes.h"
#include "support/tool.h"

/* Writes a cube whose values depend only on their place. */
static const char *write_ramp(const char *name, cbl_cube_info info, float gain)
{
    cbl_job job = cbl_job_default();
    cbl_sink *sink;
    cbl_tile tile;
    assert_ok(cbl_tile_alloc(&tile, &scratch_pool, cbl_whole_window(&info), info.bands, &err));
    for (int row = 0; row < info.rows; row++)
        for (int i = 0; i < info.cols * info.bands; i++)
            cbl_tile_pixel(&tile, row, 0)[i] = gain * (float)(100 * row + i);
    assert_ok(cbl_create_cube(&sink, &job, scratch(name), &info, NULL, &err));
    assert_ok(sink->write(sink, &tile, &err));
    assert_ok(sink->commit(sink, &err));
    cbl_sink_free(sink);
    cbl_job_free(&job);
    return scratch(name);
}

static const char *ramp(const char *name, int rows, int cols, int bands, float gain)
{
    return write_ramp(name, (cbl_cube_info){.rows = rows, .cols = cols, .bands = bands}, gain);
}

TEST(the_scale_crops_the_truth_at_the_bottom_and_right)
{
    const char *truth = ramp("truth.npy", 14, 19, 2, 1), *cropped = ramp("cropped.npy", 12, 16, 2, 1);
    run_fails(1, "--scale 4", "compare", truth, cropped);
    tool_run run = run_ok("compare", truth, cropped, "--scale", "4", "--json");
    assert_near(run_number(run, "rmse"), 0, 0);
    assert_near(run_number(run, "peak"), 1131, 0);
    assert_true(json_is_null(json_object_get(run.json, "psnr")));
    assert_contains(run.err, "identical");
    assert_near(run_number(run_ok("compare", truth, truth, "--scale", "4", "--json"), "pixels"), 12 * 16, 0);
}

TEST(other_mismatches_name_their_cause)
{
    const char *truth = ramp("truth.npy", 14, 19, 2, 1), *small = scratch("small.npy");
    run_ok("degrade", truth, small, "--scale", "3");
    run_fails(1, "3 times smaller", "compare", truth, small);
    run_fails(1, "name the truth first", "compare", small, truth);
    run_fails(1, "has 19 x 14: compare cubes of one size", "compare", truth,
              ramp("turned.npy", 19, 14, 2, 1));
    run_fails(1, "has 2 bands", "compare", truth, ramp("three.npy", 14, 19, 3, 1));
    run_fails(1, "too few to reduce by 15", "degrade", truth, scratch("none.npy"), "--scale", "15");
    run_fails(2, "did you mean 'gauss'?", "degrade", truth, scratch("none.npy"), "--scale", "2", "--blur",
              "gaus");
    assert_false(file_exists(scratch("none.npy")));
}

TEST(other_units_get_a_notice)
{
    const char *truth = ramp("truth.npy", 12, 12, 2, 1);
    assert_contains(run_ok("compare", truth, ramp("a.npy", 12, 12, 2, 1e-4F)).err, "0.0001 times");
    assert_contains(run_ok("compare", truth, ramp("b.npy", 12, 12, 2, 255)).err, "same units");
    assert_string_equal(run_ok("compare", truth, ramp("c.npy", 12, 12, 2, 1.2F)).err, "");
}

TEST(the_peak_can_be_given)
{
    const char *truth = ramp("truth.npy", 12, 12, 2, 1), *estimate = ramp("estimate.npy", 12, 12, 2, 1.01F);
    tool_run run = run_ok("compare", truth, estimate, "--peak", "65535", "--json");
    assert_near(run_number(run, "psnr"), 20 * log10(65535 / run_number(run, "rmse")), 1e-9);
}

/* The good bands have errors of 1 and 2 in two of three pixels, and correlations of 1/2 and -1. */
TEST(each_band_has_its_scores_in_the_result_and_the_extremes_are_printed)
{
    const cbl_cube_info info = {.rows = 1, .cols = 3, .bands = 3};
    const char *truth = scratch_cube("truth.npy", &info, (float[]){1, 9, 1, 2, 9, 2, 3, 9, 3}),
               *estimate = scratch_cube("estimate.npy", &info, (float[]){1, 0, 3, 3, 0, 2, 2, 0, 1});
    cbl_options *options = cbl_options_new();
    cbl_result *result;
    double cc[3];
    assert_ok(cbl_options_set(options, "bad-bands", "2", &err));
    assert_ok(cbl_compare(truth, estimate, options, &result, &err));
    assert_near(cbl_result_number(result, "cc"), -0.25, 1e-12);
    assert_int_equal(cbl_result_numbers(result, "by_band.cc", cc, 3), 3);
    assert_true(fabs(cc[0] - 0.5) < 1e-12 && isnan(cc[1]) && fabs(cc[2] + 1) < 1e-12);
    assert_near(cbl_result_number(result, "by_band.rmse.2"), sqrt(8.0 / 3), 1e-12);
    assert_near(cbl_result_number(result, "by_band.psnr.0"), 10 * log10(13.5), 1e-12);
    cbl_result_free(result);
    cbl_options_free(options);
    assert_contains(run_ok("compare", truth, estimate, "--bad-bands=2").out,
                    "by band   worst  in band    best  in band\n"
                    "psnr     5.2827        3  11.303        1\n"
                    "rmse      1.633        3  0.8165        1\n");
}

TEST(degrade_carries_the_metadata_to_the_coarser_grid)
{
    cbl_cube_info fine = {.rows = 9,
                          .cols = 14,
                          .bands = 2,
                          .wavelengths = (double[]){450, 900},
                          .bad_bands = (bool[]){false, true},
                          .has_transform = true,
                          .transform = {500000, 3, 1, 4000000, 1, -3}};
    run_ok("degrade", write_ramp("fine.tif", fine, 1), scratch("coarse.tif"), "--scale", "4");
    cbl_job job = cbl_job_default();
    cbl_source *coarse;
    assert_ok(cbl_open_cube(&coarse, &job, scratch("coarse.tif"), NULL, &err));
    const cbl_cube_info *info = &coarse->info;
    assert_true(info->rows == 2 && info->cols == 3 && info->wavelengths[1] == 900 &&
                cbl_band_is_bad(info, 1));
    assert_memory_equal(info->transform, ((double[]){500000, 12, 4, 4000000, 4, -12}),
                        sizeof info->transform);
    cbl_source_free(coarse);
    cbl_job_free(&job);
}

/* The figures come from an implementation in NumPy, with the 16-bit range as the peak. */
TEST(bicubic_scores_on_cave_as_elsewhere)
{
    const char *scenes[] = {data_or_skip("cave/test/flowers"), data_or_skip("cave/test/peppers")};
    const char *scales[] = {"2", "3", "4"}, *small = scratch("small.npy"), *large = scratch("large.npy");
    const double psnr[][3] = {{40.98, 37.43, 34.79}, {42.13, 38.49, 35.96}};
    for (int scene = 0; scene < 2; scene++)
        for (int i = 0; i < 3; i++) {
            run_ok("degrade", scenes[scene], small, "--scale", scales[i], "--overwrite");
            run_ok("upscale", small, large, "--scale", scales[i], "--method", "bicubic", "--overwrite");
            tool_run run =
                run_ok("compare", scenes[scene], large, "--scale", scales[i], "--peak", "65535", "--json");
            assert_near(run_number(run, "psnr"), psnr[scene][i], 0.01);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_scale_crops_the_truth_at_the_bottom_and_right),
        SCRATCH_TEST(other_mismatches_name_their_cause),
        SCRATCH_TEST(other_units_get_a_notice),
        SCRATCH_TEST(the_peak_can_be_given),
        SCRATCH_TEST(each_band_has_its_scores_in_the_result_and_the_extremes_are_printed),
        SCRATCH_TEST(degrade_carries_the_metadata_to_the_coarser_grid),
        SCRATCH_TEST(bicubic_scores_on_cave_as_elsewhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
