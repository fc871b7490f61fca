/* The estimate of a blur that is not stated, and what each method makes of it. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/random.h"
#include "imaging/blur.h"
#include "support/cubes.h"
#include "support/tool.h"

enum { SIDE = 192, SMALL = SIDE / 4, BANDS = 31, MATERIALS = 3, DISCS = 60 };

/* Discs of mixed materials, with rims that are about a pixel wide. */
static const char *discs(void)
{
    float *values = CBL_NEW(&scratch_pool, float, SIDE, SIDE, BANDS);
    cbl_random random = cbl_random_stream(1, 0);
    for (int disc = 0; disc < DISCS; disc++) {
        const double top = SIDE * cbl_random_uniform(&random), left = SIDE * cbl_random_uniform(&random),
                     radius = disc ? 5 + 25 * cbl_random_uniform(&random) : 2 * SIDE;
        float spectrum[BANDS] = {0};
        for (int k = 0; k < MATERIALS; k++) {
            const double share = cbl_random_uniform(&random);
            for (int b = 0; b < BANDS; b++) spectrum[b] += (float)(share * (1.2 + cos(0.1 * k * b)));
        }
        for (int p = 0; p < SIDE * SIDE; p++) {
            const int row = p / SIDE, col = p % SIDE;
            const float share = (float)(0.5 * erfc(hypot(row - top, col - left) - radius));
            if (share < 1e-6F) continue;
            for (int b = 0; b < BANDS; b++)
                values[p * BANDS + b] += share * (spectrum[b] - values[p * BANDS + b]);
        }
    }
    return scratch_cube("truth.npy", &(cbl_cube_info){SIDE, SIDE, .bands = BANDS}, values);
}

static const char *reduced(const char *truth, const char *blur)
{
    run_ok("degrade", truth, scratch("small.npy"), "--scale=4", "--blur", blur, "--overwrite");
    return scratch("small.npy");
}

#define UPSCALE(in, out) "upscale", in, scratch(out), "--scale=4", "--overwrite", "--json"

static const char *name_in(tool_run run)
{
    const char *name = json_string_value(json_object_get(run.json, "blur"));
    assert_non_null(name);
    return cbl_pool_printf(&scratch_pool, "%s", name);
}

static cbl_blur estimate(const char *cube)
{
    cbl_blur blur;
    assert_ok(cbl_parse_blur(&blur, name_in(run_ok(UPSCALE(cube, "large.npy"), "--method=sct")), &err));
    assert_int_equal(blur.kind, CBL_BLUR_SENSOR);
    return blur;
}

static cbl_blur estimate_of(const float *values, int rows, int cols, int bands)
{
    remove(scratch("changed.npy"));
    return estimate(scratch_cube("changed.npy", &(cbl_cube_info){rows, cols, .bands = bands}, values));
}

static void assert_close(cbl_blur a, cbl_blur b, double tolerance)
{
    assert_near(a.optics, b.optics, tolerance);
    assert_near(a.sharpening, b.sharpening, tolerance);
}

TEST(a_sensor_is_a_box_after_a_gaussian_and_then_sharpened)
{
    cbl_filter filter;
    assert_ok(cbl_parse_blur_filter(&filter, "sensor:0:0.25", 2, &err));
    const float by_hand[] = {-0.125F, -0.125F, 0.75F, 0.75F, -0.125F, -0.125F};
    assert_int_equal(filter.first, -2);
    assert_int_equal(filter.taps, CBL_COUNT(by_hand));
    for (int t = 0; t < filter.taps; t++) assert_near(filter.weights[t], by_hand[t], 1e-7);

    /* Variances add up, and the box has 1/12. The widest blur must also fit in a filter. */
    assert_ok(cbl_parse_blur_filter(&filter, "sensor:1:0.5", CBL_MAX_SCALE, &err));
    double variance = 0;
    for (int t = 0; t < filter.taps; t++)
        variance += filter.weights[t] * pow((t - (filter.taps - 1) / 2.0) / CBL_MAX_SCALE, 2);
    assert_near(variance, 1 + 1.0 / 12 - 2 * 0.5, 0.02);

    const char *const wrong[] = {
        "sensor:",    "sensor::0.1",    "sensor:0.3:",      "sensor:1.1",   "sensor:-0.1",
        "sensor:nan", "sensor:0.3:0.6", "sensor:0.3:0.1:2", "sensor:OPTICS"};
    for (int i = 0; i < CBL_COUNT(wrong); i++)
        assert_int_equal(cbl_parse_blur_filter(&filter, wrong[i], 2, &err), CBL_ERR_USAGE);
}

TEST(it_finds_the_width_and_the_shape)
{
    const char *truth = discs();
    assert_true(estimate(reduced(truth, "box")).optics < 0.22);
    assert_close(estimate(reduced(truth, "sensor:0.3")), cbl_rounded_sensor(0.3, 0), 0.06);
    assert_close(estimate(reduced(truth, "sensor:0.5")), cbl_rounded_sensor(0.5, 0), 0.07);
    assert_true(estimate(reduced(truth, "bicubic")).sharpening > 0.06);
}

static double psnr(const char *truth)
{
    return run_number(run_ok("compare", truth, scratch("large.npy"), "--json"), "psnr");
}

TEST(every_method_gains_most_of_what_the_true_blur_would_give)
{
    const char *const methods[] = {"--method=sct", "--method=sdcnn", "--method=rdcnn", "--set=passes=1"},
                      *const blurs[] = {"box", "gauss:2.4"}, *truth = scratch("part.npy");
    run_ok("convert", discs(), truth, "--window=0,0,96,96");
    for (int b = 0; b < CBL_COUNT(blurs); b++) {
        const char *small = reduced(truth, blurs[b]);
        run_ok(UPSCALE(small, "large.npy"), "--method=bicubic");
        const double bicubic = psnr(truth);
        for (int m = 0; m < CBL_COUNT(methods); m++) {
            run_ok(UPSCALE(small, "large.npy"), methods[m], "--blur", blurs[b]);
            const double stated = psnr(truth) - bicubic;
            run_ok(UPSCALE(small, "large.npy"), methods[m]);
            const double estimated = psnr(truth) - bicubic;
            if (!(stated > 0.3 && estimated > 0.6 * stated))
                fail_msg("%s with %s gains %.2f of %.2f dB", methods[m], blurs[b], estimated, stated);
        }
    }
}

TEST(stating_the_estimate_gives_the_same_result)
{
    const char *const methods[] = {"--method=sct", "--method=sdcnn", "--set=passes=1"},
                      *small = scratch("part.npy");
    run_ok("convert", reduced(discs(), "bicubic"), small, "--window=0,0,20,20", "--bands=1..4");
    for (int m = 0; m < CBL_COUNT(methods); m++) {
        const char *name = name_in(run_ok(UPSCALE(small, "a.npy"), methods[m]));
        run_ok(UPSCALE(small, "b.npy"), methods[m], "--blur", name);
        assert_true(files_equal(scratch("a.npy"), scratch("b.npy")));
        assert_string_equal(name,
                            name_in(run_ok(UPSCALE(small, "b.npy"), methods[m], "--tile=7", "--threads=2")));
    }
}

TEST(units_and_a_faulty_band_do_not_move_it)
{
    const char *small = reduced(discs(), "sensor:0.45");
    const cbl_blur plain = estimate(small);
    const float units[] = {1e-30F, 1e36F};
    for (int i = 0; i < CBL_COUNT(units); i++) {
        cbl_tile cube = read_cube(small);
        for (size_t k = 0; k < cbl_value_count(&cube); k++) cube.values[k] = (cube.values[k] + 9) * units[i];
        assert_close(estimate_of(cube.values, SMALL, SMALL, BANDS), plain, 0.011);
    }
    cbl_tile cube = read_cube(small);
    cbl_tile_pixel(&cube, 20, 20)[5] = 1e20F;
    for (int row = 0; row < SMALL; row++) {
        cbl_tile_pixel(&cube, row, 30)[16] = 0;
        for (int col = row % 2; col < SMALL; col += 2) cbl_tile_pixel(&cube, row, col)[25] = NAN;
    }
    assert_close(estimate_of(cube.values, SMALL, SMALL, BANDS), plain, 0.011);
}

TEST(it_finds_a_small_field_inside_no_data)
{
    enum { ROWS = 50, COLS = 2400, LEFT = 71 }; /* between the windows that are tried first */
    const cbl_tile field = read_cube(reduced(discs(), "sensor:0.55"));
    float *values = CBL_NEW(&scratch_pool, float, ROWS, COLS);
    for (int i = 0; i < ROWS * COLS; i++) values[i] = NAN;
    for (int row = 0; row < SMALL; row++)
        for (int col = 0; col < SMALL; col++)
            values[row * COLS + LEFT + col] = *cbl_tile_pixel(&field, row, col);
    assert_true(estimate_of(values, ROWS, COLS, 1).optics > 0.4);
}

TEST(a_cube_without_evidence_gets_a_cautious_blur)
{
    float values[20 * 20];
    for (int i = 0; i < CBL_COUNT(values); i++) values[i] = 7;
    assert_close(estimate_of(values, 20, 20, 1), cbl_rounded_sensor(0.2, 0), 1e-9);
    for (int i = 0; i < CBL_COUNT(values); i++) values[i] = (float)(i % 7);
    assert_close(estimate_of(values, 2, 200, 1), cbl_rounded_sensor(0.2, 0), 1e-9);
}

TEST(a_model_for_another_blur_keeps_it)
{
    const char *truth = discs(), *model = scratch("box.safetensors");
    run_ok("train", "upscaler", truth, "-o", model, "--scale=4", "--method=sdcnn", "--blur=box", "--steps=1");
    const char *small = scratch("part.npy");
    run_ok("convert", truth, small, "--window=0,0,12,12");
    assert_string_equal(name_in(run_ok(UPSCALE(small, "large.npy"), "--model", model)), "box");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_sensor_is_a_box_after_a_gaussian_and_then_sharpened),
        SCRATCH_TEST(it_finds_the_width_and_the_shape),
        SCRATCH_TEST(every_method_gains_most_of_what_the_true_blur_would_give),
        SCRATCH_TEST(stating_the_estimate_gives_the_same_result),
        SCRATCH_TEST(units_and_a_faulty_band_do_not_move_it),
        SCRATCH_TEST(it_finds_a_small_field_inside_no_data),
        SCRATCH_TEST(a_cube_without_evidence_gets_a_cautious_blur),
        SCRATCH_TEST(a_model_for_another_blur_keeps_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
