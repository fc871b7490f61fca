#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "support/cubes.h"
#include "support/tool.h"

enum { SIDE = 24, BANDS = 5, PIXELS = SIDE * SIDE, FINE = 4 * PIXELS };

static float *corner_of_pines(void)
{
    cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    float *values = CBL_NEW(&scratch_pool, float, PIXELS, BANDS);
    for (int i = 0; i < PIXELS * BANDS; i++)
        values[i] = cbl_tile_pixel(&pines, i / BANDS / SIDE, i / BANDS % SIDE)[10 + 8 * (i % BANDS)];
    return values;
}

static const float *enlarged(const cbl_cube_info *info, const float *values, const char *method,
                             const char *flag)
{
    remove(scratch("in.tif"));
    run_ok("upscale", scratch_cube("in.tif", info, values), scratch("out.npy"), "--scale=2", "--no-sct",
           "--method", method, flag, "--overwrite");
    return read_cube(scratch("out.npy")).values;
}

static const cbl_cube_info one_band = {SIDE, SIDE, .bands = 1}, all_bands = {SIDE, SIDE, .bands = BANDS};

/* A cube of one band gets the network alone, which gives the terms of the objective one by one. */
TEST(the_result_is_where_the_objective_has_no_slope)
{
    const double anchor = 0.3;
    const float *x = corner_of_pines(), *z = enlarged(&all_bands, x, "sdcnn", "--set=anchor=0.3");
    const float *bicubic = enlarged(&all_bands, x, "bicubic", "--quiet"), *differences[BANDS - 1];
    float image[PIXELS] = {0};
    for (int i = 0; i < PIXELS * BANDS; i++) image[i / BANDS] += x[i] / BANDS;
    const float *level = enlarged(&one_band, image, "sdcnn", "--quiet"),
                *smooth_level = enlarged(&one_band, image, "bicubic", "--quiet");
    for (int k = 0; k < BANDS - 1; k++) {
        for (int p = 0; p < PIXELS; p++) image[p] = x[p * BANDS + k + 1] - x[p * BANDS + k];
        differences[k] = enlarged(&one_band, image, "sdcnn", "--quiet");
    }
    double largest_change = 0;
    for (int i = 0; i < FINE * BANDS; i++) {
        int p = i / BANDS, k = i % BANDS;
        double slope = anchor * (z[i] - (bicubic[i] + level[p] - smooth_level[p]));
        if (k > 0) slope += z[i] - z[i - 1] - differences[k - 1][p];
        if (k < BANDS - 1) slope -= z[i + 1] - z[i] - differences[k][p];
        assert_near(slope, 0, 0.05);
        largest_change = fmax(largest_change, fabsf(z[i] - bicubic[i]));
    }
    assert_true(largest_change > 50);
}

TEST(without_the_level_the_mean_of_the_bands_is_only_interpolated)
{
    const float *x = corner_of_pines(), *z = enlarged(&all_bands, x, "sdcnn", "--set=level=false");
    const float *bicubic = enlarged(&all_bands, x, "bicubic", "--quiet");
    double changes = 0;
    for (int p = 0; p < FINE; p++) {
        double sum = 0;
        for (int i = p * BANDS; i < (p + 1) * BANDS; i++)
            sum += z[i] - bicubic[i], changes += fabsf(z[i] - bicubic[i]);
        assert_near(sum, 0, 0.01);
    }
    assert_true(changes > FINE * BANDS);
}

TEST(bands_go_by_wavelength_and_a_bad_one_touches_no_other)
{
    static const int order[] = {3, -1, 0, 4, 1, 2};
    enum { COUNT = CBL_COUNT(order) };
    const float *x = corner_of_pines(), *want = enlarged(&all_bands, x, "sdcnn", "--quiet");
    float *shuffled = CBL_NEW(&scratch_pool, float, PIXELS, COUNT);
    for (int i = 0; i < PIXELS * COUNT; i++)
        shuffled[i] = order[i % COUNT] < 0 ? (float)(i % 7) * 1e4F : x[i / COUNT * BANDS + order[i % COUNT]];
    const cbl_cube_info info = {SIDE, SIDE, COUNT, .wavelengths = (double[]){700, 550, 400, 800, 500, 600}};
    const float *got = enlarged(&info, shuffled, "sdcnn", "--bad-bands=2"),
                *bicubic = enlarged(&info, shuffled, "bicubic", "--quiet");
    for (int i = 0; i < FINE * COUNT; i++)
        assert_near(got[i], order[i % COUNT] < 0 ? bicubic[i] : want[i / COUNT * BANDS + order[i % COUNT]],
                    0.05);
}

static double restored_psnr(const char *truth, const char *noise, const char *how)
{
    run_ok("degrade", truth, scratch("small.npy"), "--scale=2", noise, "--overwrite");
    run_ok("upscale", scratch("small.npy"), scratch("large.npy"), "--scale=2", how, "--overwrite");
    return run_number(run_ok("compare", truth, scratch("large.npy"), "--json"), "psnr");
}

TEST(it_learns_from_cubes_of_different_bands_and_serves_others)
{
    const float *x = corner_of_pines();
    const char *model = scratch("model.safetensors");
    tool_run run =
        run_ok("train", "upscaler", scratch_cube("five.npy", &all_bands, x),
               scratch_cube("one.npy", &one_band, enlarged(&one_band, x, "bicubic", "--quiet")), "-o", model,
               "--method=sdcnn", "--scale=2", "--steps=60", "--set=patch=20", "--set=batch=4", "--json");
    assert_near(run_number(run, "parameters"), 8129, 0);
    assert_true(run_number(run, "training_gain_db") > 0.3);
    run_ok("upscale", scratch_cube("three.npy", &(cbl_cube_info){SIDE, SIDE, .bands = 3}, x),
           scratch("other.npy"), "--model", model);
}

TEST(the_shipped_weights_beat_sct_on_a_scene_that_they_have_not_seen)
{
    const char *truth = scratch("truth.npy");
    run_ok("convert", data_or_skip("cave/test/flowers"), truth, "--window=192,192,96,96");
    assert_true(restored_psnr(truth, "--snr=200", "--method=sdcnn") >
                restored_psnr(truth, "--snr=200", "--method=sct") + 0.2);
}

TEST(it_does_not_sharpen_the_noise_of_another_sensor)
{
    const char *truth = scratch("truth.npy");
    const char *pines = INDIAN_PINES "/cube.npy";
    run_ok("convert", pines, truth, "--window=0,0,40,40", "--bands=1..60");
    assert_true(restored_psnr(truth, "--snr=25", "--method=sdcnn") >
                restored_psnr(truth, "--snr=25", "--method=sct") - 0.2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_result_is_where_the_objective_has_no_slope),
        SCRATCH_TEST(without_the_level_the_mean_of_the_bands_is_only_interpolated),
        SCRATCH_TEST(bands_go_by_wavelength_and_a_bad_one_touches_no_other),
        SCRATCH_TEST(it_learns_from_cubes_of_different_bands_and_serves_others),
        SCRATCH_TEST(the_shipped_weights_beat_sct_on_a_scene_that_they_have_not_seen),
        SCRATCH_TEST(it_does_not_sharpen_the_noise_of_another_sensor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
