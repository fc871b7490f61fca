/* Upscaled cubes are physical: not negative, without wild overshoot, and with each defect in its own band. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/random.h"
#include "support/cubes.h"
#include "support/tool.h"

enum { SIDE = 30, BANDS = 31, VALUES = SIDE * SIDE * BANDS, BAND = 12 };

static const char *const methods[] = {"sct", "eigen", "sdcnn", "rdcnn"};

static const char *save(const char *name, cbl_tile tile)
{
    remove(scratch(name));
    return scratch_cube(name, &(cbl_cube_info){tile.window.rows, tile.window.cols, .bands = tile.bands},
                        tile.values);
}

static cbl_tile read_large(void)
{
    return read_cube(scratch("large.npy"));
}

/* The scenes have black patches at their edges, which are data. */
#define UPSCALED(in, ...)                                                                                    \
    (run_ok("upscale", in, scratch("large.npy"), "--overwrite", "--nodata=none", __VA_ARGS__), read_large())

#define FUSE "--guide", guide, "--no-align", "--blur=gauss"

static cbl_tile upscaled_by(const char *method, cbl_tile in)
{
    return UPSCALED(save("in.npy", in), "--scale=2", "--method", method,
                    strcmp(method, "eigen") ? NULL : "--set=passes=3");
}

/* Patches of 1 to 12 pixels, from black to white, on a dark ground. */
static cbl_tile patches(int side, int bands)
{
    cbl_tile tile;
    assert_ok(cbl_tile_alloc(&tile, &scratch_pool, (cbl_window){0, 0, side, side}, bands, &err));
    cbl_random random = cbl_random_stream(7, 0);
    for (size_t i = 0; i < cbl_value_count(&tile); i++) tile.values[i] = (float)(5 + i % bands);
    for (int patch = 0; patch < side / 2; patch++) {
        const int top = (int)cbl_random_below(&random, side), left = (int)cbl_random_below(&random, side);
        const int bottom = top + (int)cbl_random_below(&random, 12),
                  right = left + (int)cbl_random_below(&random, 12);
        const double level = patch % 4 ? 1000 * cbl_random_uniform(&random) : 0,
                     slope = cbl_random_uniform(&random);
        for (int row = top; row <= CBL_MIN(bottom, side - 1); row++)
            for (int col = left; col <= CBL_MIN(right, side - 1); col++)
                for (int b = 0; b < bands; b++)
                    cbl_tile_pixel(&tile, row, col)[b] = (float)(level * (1 - slope * b / bands));
    }
    return tile;
}

static cbl_tile striped_patches(void)
{
    const cbl_tile tile = patches(96, 9);
    for (size_t i = 0; i < cbl_value_count(&tile); i++) tile.values[i] *= i / tile.bands % 2 ? 1.9F : 0.1F;
    return tile;
}

static float least_of(cbl_tile tile)
{
    float least = INFINITY;
    for (size_t i = 0; i < cbl_value_count(&tile); i++) least = fminf(least, tile.values[i]);
    return least;
}

static double rms_difference(cbl_tile a, cbl_tile b)
{
    double sum = 0;
    for (size_t i = 0; i < cbl_value_count(&a); i++) sum += pow(a.values[i] - b.values[i], 2);
    return sqrt(sum / (double)cbl_value_count(&a));
}

static cbl_tile reduced(cbl_tile large, const char *scale, const char *blur)
{
    run_ok("degrade", save("sharp.npy", large), scratch("small.npy"), "--scale", scale, "--blur", blur,
           "--overwrite", "--nodata=none");
    return read_cube(scratch("small.npy"));
}

/* The furthest that a value lies outside the range of the 5 x 5 input pixels around it, in shares of that. */
static double worst_overshoot(cbl_tile small, cbl_tile large)
{
    const int scale = large.window.rows / small.window.rows;
    double worst = 0;
    for (size_t i = 0; i < cbl_value_count(&large); i++) {
        const int pixel = (int)(i / large.bands), row = pixel / large.window.cols / scale,
                  col = pixel % large.window.cols / scale;
        const cbl_window around = cbl_window_grow((cbl_window){row, col, 1, 1}, 2, small.window);
        float least = INFINITY, greatest = -INFINITY;
        for (int k = 0; k < around.rows * around.cols; k++) {
            const float value = cbl_tile_pixel(&small, around.row + k / around.cols,
                                               around.col + k % around.cols)[i % large.bands];
            least = fminf(least, value), greatest = fmaxf(greatest, value);
        }
        worst = fmax(worst,
                     fmaxf(large.values[i] - greatest, least - large.values[i]) / (greatest - least + 0.01));
    }
    return worst;
}

/* The patches are sharper than any blur allows, which makes every method ring. */
TEST(no_method_with_sct_goes_negative_or_far_beyond_its_neighbours)
{
    const cbl_tile small = patches(SIDE, BANDS);
    const char *in = save("patches.npy", small);
    for (int i = 0; i < CBL_COUNT(methods); i++) {
        const cbl_tile large = upscaled_by(methods[i], small);
        assert_true(least_of(large) == 0);
        assert_true(worst_overshoot(small, large) <= 2);
    }
    const cbl_tile unlimited = UPSCALED(in, "--scale=2", "--method=sct", "--blur=gauss", "--no-limits");
    assert_true(least_of(unlimited) < -100 && worst_overshoot(small, unlimited) > 10);
    assert_true(least_of(UPSCALED(in, "--scale=2", "--method=bicubic")) < -20);
}

static float greatest_of(cbl_tile tile)
{
    float greatest = -INFINITY;
    for (size_t i = 0; i < cbl_value_count(&tile); i++) greatest = fmaxf(greatest, tile.values[i]);
    return greatest;
}

TEST(a_saturated_cube_rises_at_most_a_fifth_above_its_ceiling)
{
    const cbl_tile small = patches(SIDE, BANDS);
    for (size_t i = 0; i < cbl_value_count(&small); i++) small.values[i] = fminf(small.values[i], 400);
    const char *in = save("in.npy", small);
    assert_true(greatest_of(UPSCALED(in, "--scale=4", "--method=sct", "--blur=gauss")) <= 480.01);
    assert_true(greatest_of(UPSCALED(in, "--scale=4", "--method=sct", "--blur=gauss", "--no-limits")) > 600);
}

/* It spans 0 to 8,000, and is saturated there. */
TEST(the_pavia_crop_stays_near_its_range_and_reduces_to_itself)
{
    run_ok("convert", data_or_skip("pavia_crop/UPavia_Subset.mat"), scratch("pavia.npy"));
    const cbl_tile large = UPSCALED(scratch("pavia.npy"), "--scale=2", "--blur=gauss", "--set=passes=3");
    assert_true(least_of(large) == 0 && greatest_of(large) <= 9600.1);
    assert_true(rms_difference(reduced(large, "2", "gauss"), read_cube(scratch("pavia.npy"))) < 20);
}

/* The stripes show in the guide, which is not saturated. */
TEST(a_guide_does_not_lift_the_ceiling)
{
    const cbl_tile truth = striped_patches();
    const char *guide = scratch("guide.npy");
    run_ok("degrade", save("truth.npy", truth), scratch("small.npy"), "--scale=4", "--guide", guide);
    const cbl_tile small = read_cube(scratch("small.npy"));
    for (size_t i = 0; i < cbl_value_count(&small); i++) small.values[i] = fminf(small.values[i], 400);
    const char *in = save("in.npy", small);
    assert_true(greatest_of(UPSCALED(in, FUSE)) <= 480.01);
    assert_true(greatest_of(UPSCALED(in, FUSE, "--no-limits")) > 600);
}

/* Its small saturated roofs are far brighter than the reduced cube shows, and mislead the local fits. */
TEST(a_guide_keeps_the_pavia_crop_near_its_range)
{
    const char *truth = scratch("pavia.npy"), *in = scratch("small.npy"), *guide = scratch("guide.npy");
    run_ok("convert", data_or_skip("pavia_crop/UPavia_Subset.mat"), truth);
    run_ok("convert", truth, scratch("visible.npy"), "--bands=5..64");
    run_ok("degrade", scratch("visible.npy"), in, "--scale=4", "--guide", guide);
    run_ok("degrade", truth, in, "--scale=4", "--overwrite");
    const float peak = greatest_of(UPSCALED(in, FUSE)),
                unlimited = greatest_of(UPSCALED(in, FUSE, "--no-limits"));
    print_message("%.0f, and %.0f without limits\n", peak, unlimited);
    assert_true(peak < 14000 && unlimited > 20000);
}

TEST(a_signed_band_is_not_cut_at_zero)
{
    const cbl_tile small = patches(SIDE, 3);
    for (size_t i = 0; i < cbl_value_count(&small); i++) small.values[i] += 5000;
    const cbl_tile high = upscaled_by("sct", small);
    for (size_t i = 0; i < cbl_value_count(&small); i++) small.values[i] -= 5004;
    const cbl_tile low = upscaled_by("sct", small);
    for (size_t i = 0; i < cbl_value_count(&low); i++)
        assert_near(low.values[i] + 5004, high.values[i], 0.05);
}

TEST(a_turned_cube_gives_the_turned_result_at_an_odd_scale)
{
    const cbl_tile upright = patches(SIDE, 1), turned = patches(SIDE, 1);
    for (int i = 0; i < SIDE * SIDE; i++) turned.values[SIDE * SIDE - 1 - i] = upright.values[i];
#define BY_THREE "--scale=3", "--method=sct", "--blur=gauss", "--set=noise=0"
    const float *a = UPSCALED(save("a.npy", upright), BY_THREE).values,
                *b = UPSCALED(save("b.npy", turned), BY_THREE).values;
    for (int i = 0; i < 9 * SIDE * SIDE; i++) assert_near(a[i], b[9 * SIDE * SIDE - 1 - i], 0.01);
}

/* The truth is within the limits, and reduces to the input. So a projection on such cubes comes nearer to it.
 */
TEST(what_is_cut_goes_to_the_pixels_around_and_brings_the_truth_nearer)
{
    const cbl_tile truth = patches(84, 6);
    const char *const cases[][2] = {
        {"2", "gauss"}, {"3", "gauss"}, {"4", "box"}, {"3", "bicubic"}, {"7", "gauss"}};
    for (int i = 0; i < CBL_COUNT(cases); i++) {
        const char *scale = cases[i][0], *blur = cases[i][1];
        const cbl_tile small = reduced(truth, scale, blur);
        const char *in = save("in.npy", small);
#define FULL_SCT "--scale", scale, "--blur", blur, "--method=sct", "--set=noise=0", "--set=rounds=40"
        const cbl_tile large = UPSCALED(in, FULL_SCT), cut = UPSCALED(in, FULL_SCT, "--no-limits");
        assert_all_near(UPSCALED(in, FULL_SCT, "--tile=5", "--threads=3").values, large.values,
                        cbl_value_count(&large), 0.01);
        if (least_of(small) < 0) continue; /* the bicubic shrink rings too */
        for (size_t k = 0; k < cbl_value_count(&cut); k++) cut.values[k] = fmaxf(cut.values[k], 0);
        const double ours = rms_difference(reduced(large, scale, blur), small),
                     plain = rms_difference(reduced(cut, scale, blur), small);
        print_message("x%s %s: %.2f, and %.2f when only cut\n", scale, blur, ours, plain);
        assert_true(least_of(large) == 0 && ours < 0.5 * plain);
        assert_true(rms_difference(large, truth) < rms_difference(cut, truth));
    }
}

/* Fine stripes leave almost no trace in the small cube, and only the guide shows that they are plausible. */
TEST(a_guide_keeps_detail_beyond_the_small_cubes_range_but_nothing_negative)
{
    const cbl_tile truth = striped_patches();
    const char *in = scratch("small.npy"), *guide = scratch("guide.npy");
    run_ok("degrade", save("truth.npy", truth), in, "--scale=4", "--guide", guide, "--nodata=none");
    const cbl_tile large = UPSCALED(in, FUSE), unlimited = UPSCALED(in, FUSE, "--no-limits");
    assert_true(least_of(unlimited) < 0 && least_of(large) == 0);
    assert_true(worst_overshoot(read_cube(in), large) > 10);
    print_message("%.2f, and %.2f without limits\n", rms_difference(large, truth),
                  rms_difference(unlimited, truth));
    assert_true(rms_difference(large, truth) <= 1.05 * rms_difference(unlimited, truth));
}

static cbl_tile pines(void)
{
    run_ok("convert", (INDIAN_PINES "/cube.npy"), scratch("pines.npy"), "--window=20,60,30,30",
           "--bands=115..145", "--overwrite");
    return read_cube(scratch("pines.npy"));
}

static double worst_change_in_other_bands(cbl_tile a, cbl_tile b)
{
    double worst = 0;
    for (size_t i = 0; i < cbl_value_count(&a); i++)
        if (i % BANDS != BAND) worst = fmax(worst, fabsf(a.values[i] - b.values[i]));
    return worst;
}

/* These bands lie near 1,500, and vary by about 150. Their noise is about 5. */
TEST(a_hot_value_and_dead_columns_stay_in_their_band)
{
    const cbl_tile clean = pines(), faulty = pines();
    cbl_tile_pixel(&faulty, 9, 9)[BAND] = 60000;
    for (int row = 0; row < SIDE; row++)
        cbl_tile_pixel(&faulty, row, 0)[BAND] = cbl_tile_pixel(&faulty, row, 20)[BAND] = 0;
    for (int i = 0; i < CBL_COUNT(methods); i++) {
        const cbl_tile large = upscaled_by(methods[i], faulty);
        const double change = worst_change_in_other_bands(large, upscaled_by(methods[i], clean));
        print_message("%s: %.1f\n", methods[i], change);
        assert_true(change < 20 && least_of(large) >= 0);
        assert_near(cbl_tile_pixel(&large, 18, 19)[BAND], 60000, 300);
        assert_near(cbl_tile_pixel(&large, 31, 40)[BAND], 0, 300);
    }
#define SCT "--scale=2", "--method=sct", "--blur=gauss"
    const char *in = save("faulty.npy", faulty);
    assert_all_near(UPSCALED(in, SCT, "--tile=1", "--threads=2").values, UPSCALED(in, SCT).values, 4 * VALUES,
                    0.05);
    assert_true(worst_change_in_other_bands(UPSCALED(in, SCT, "--no-limits"),
                                            UPSCALED(scratch("pines.npy"), SCT, "--no-limits")) > 50);
}

/* Each is blurred as the sensor would, and is no defect, so it is sharpened as it is without the limits. */
/* With little memory, the cube is not held, and its defects are too many to keep from the first pass. */
TEST(many_defects_are_found_alike_with_little_memory)
{
    const cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    cbl_tile in;
    assert_ok(cbl_tile_alloc(&in, &scratch_pool, (cbl_window){0, 0, 145, 145}, BANDS, &err));
    for (size_t i = 0; i < cbl_value_count(&in); i++) {
        const size_t pixel = i / BANDS, band = i % BANDS;
        in.values[i] = band % 4 == 2 && (pixel % 145 + band) % 9 == 0
                           ? 1
                           : pines.values[pixel * pines.bands + 10 + band];
    }
    const char *path = save("in.npy", in);
    const cbl_tile want = UPSCALED(path, "--scale=2", "--method=sct"),
                   got = UPSCALED(path, "--scale=2", "--method=sct", "--ram=16M");
    assert_all_near(got.values, want.values, cbl_value_count(&want), 0.05);
}

TEST(small_objects_keep_their_peaks)
{
    const cbl_tile small = pines();
    const float spread[] = {0.15F, 1, 0.15F};
    for (int k = 0; k < 9; k++)
        for (int b = 0; b < BANDS; b++) {
            const float share = spread[k / 3] * spread[k % 3];
            cbl_tile_pixel(&small, 7 + k / 3, 7 + k % 3)[b] += 2000 * share;
            cbl_tile_pixel(&small, 19 + k / 3, 19 + k % 3)[b] += abs(b - BAND) <= 1 ? 2000 * share : 0;
        }
    const char *in = save("in.npy", small);
    const cbl_tile large = UPSCALED(in, SCT), unlimited = UPSCALED(in, SCT, "--no-limits");
    for (int at = 16; at <= 40; at += 24) {
        assert_true(cbl_tile_pixel(&large, at, at)[BAND] > cbl_tile_pixel(&small, at / 2, at / 2)[BAND]);
        assert_all_near(cbl_tile_pixel(&large, at, at), cbl_tile_pixel(&unlimited, at, at), BANDS, 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(no_method_with_sct_goes_negative_or_far_beyond_its_neighbours),
        SCRATCH_TEST(a_saturated_cube_rises_at_most_a_fifth_above_its_ceiling),
        SCRATCH_TEST(the_pavia_crop_stays_near_its_range_and_reduces_to_itself),
        SCRATCH_TEST(a_guide_does_not_lift_the_ceiling),
        SCRATCH_TEST(a_guide_keeps_the_pavia_crop_near_its_range),
        SCRATCH_TEST(a_signed_band_is_not_cut_at_zero),
        SCRATCH_TEST(a_turned_cube_gives_the_turned_result_at_an_odd_scale),
        SCRATCH_TEST(what_is_cut_goes_to_the_pixels_around_and_brings_the_truth_nearer),
        SCRATCH_TEST(a_guide_keeps_detail_beyond_the_small_cubes_range_but_nothing_negative),
        SCRATCH_TEST(a_hot_value_and_dead_columns_stay_in_their_band),
        SCRATCH_TEST(many_defects_are_found_alike_with_little_memory),
        SCRATCH_TEST(small_objects_keep_their_peaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
