/* What the default fusion gains from good guides and from faulty ones, on Indian Pines. */
#include <math.h>

#include "base/numbers.h"
#include "base/random.h"
#include "support/cubes.h"
#include "support/pages.h"

#define SAY(...) cbl_pool_printf(&scratch_pool, __VA_ARGS__)

enum { SIDE = 96, PIXELS = SIDE * SIDE, BANDS = 16, COLOURS = 3 };

static const cbl_cube_info sharp = {SIDE, SIDE, .bands = BANDS}, rgb = {SIDE, SIDE, .bands = COLOURS};
static const float *truth;
static const char *scale;

/* Every third band from the blue to the near infrared. */
static float *scene(int top, int left)
{
    cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    float *values = CBL_NEW(&scratch_pool, float, PIXELS, BANDS);
    for (int i = 0; i < PIXELS * BANDS; i++)
        values[i] =
            cbl_tile_pixel(&pines, top + i / BANDS / SIDE, left + i / BANDS % SIDE)[5 + 3 * (i % BANDS)];
    return values;
}

/* A photograph, which does not see the infrared. */
static float *photograph(const float *cube)
{
    float *values = CBL_NEW(&scratch_pool, float, PIXELS, COLOURS);
    for (int i = 0; i < PIXELS * COLOURS; i++)
        for (int b = 0; b < 3; b++) values[i] += cube[i / COLOURS * BANDS + 3 * (i % COLOURS) + b] / 3;
    return values;
}

static int clamped(int position)
{
    return CBL_MAX(0, CBL_MIN(position, SIDE - 1));
}

/* By the filter (1, 2, 1) / 4 on each axis. */
static float *blurred(const float *image, int bands)
{
    float *values = CBL_NEW(&scratch_pool, float, PIXELS, bands);
    for (int i = 0; i < PIXELS * bands; i++)
        for (int down = -1; down <= 1; down++)
            for (int across = -1; across <= 1; across++) {
                int pixel = clamped(i / bands / SIDE + down) * SIDE + clamped(i / bands % SIDE + across);
                values[i] +=
                    (down ? 0.25F : 0.5F) * (across ? 0.25F : 0.5F) * image[pixel * bands + i % bands];
            }
    return values;
}

/* Moves each square of 6 pixels its own way by up to a pixel, as parallax moves roofs. */
static float *displaced(const float *guide)
{
    float *values = CBL_NEW(&scratch_pool, float, PIXELS, COLOURS);
    for (int i = 0; i < PIXELS * COLOURS; i++) {
        int row = i / COLOURS / SIDE, col = i / COLOURS % SIDE;
        cbl_random random = cbl_random_stream(1, row / 6 * SIDE + col / 6);
        row = clamped(row + (int)lround(1.6 * cbl_random_uniform(&random) - 0.8));
        col = clamped(col + (int)lround(1.6 * cbl_random_uniform(&random) - 0.8));
        values[i] = guide[(row * SIDE + col) * COLOURS + i % COLOURS];
    }
    return values;
}

static void degrade(const float *values, const char *by, const char *blur)
{
    truth = values;
    scale = by;
    remove(scratch("truth.npy"));
    run_ok("degrade", scratch_cube("truth.npy", &sharp, truth), scratch("small.npy"), "--scale", scale,
           "--blur", blur, "--overwrite");
}

#define UPSCALE(...)                                                                                         \
    run_ok("upscale", scratch("small.npy"), scratch("out.npy"), "--scale", scale, "--overwrite", "--json",   \
           __VA_ARGS__)
#define ONE_THREAD "--threads", "1"

static const char *save_guide(const float *guide)
{
    remove(scratch("guide.npy"));
    return scratch_cube("guide.npy", &rgb, guide);
}

/* The squared error of the last result, in dB. */
static double error_db(void)
{
    const float *out = read_cube(scratch("out.npy")).values;
    double sum = 0;
    for (int i = 0; i < PIXELS * BANDS; i++) sum += pow(out[i] - truth[i], 2);
    return 10 * log10(sum);
}

#define ERROR_WITH(...) (UPSCALE(__VA_ARGS__), error_db())
#define assert_at_least(value, least) assert_near(fmin(value, least), least, 0)

static double gain_over_no_guide(const float *guide)
{
    const double alone = ERROR_WITH(ONE_THREAD);
    return alone - ERROR_WITH("--guide", save_guide(guide), ONE_THREAD);
}

TEST(a_true_guide_gains_at_every_scale_and_blur)
{
    static const struct {
        const char *scale, *blur;
        double gain;
    } cases[] = {{"2", "gauss", 2.6},   {"3", "box", 2.9},    {"4", "gauss:2.4", 2.7},
                 {"6", "bicubic", 3.2}, {"12", "gauss", 3.8}, {"32", "gauss", 1.5}};
    const float *cube = scene(10, 10);
    for (int i = 0; i < CBL_COUNT(cases); i++) {
        degrade(cube, cases[i].scale, cases[i].blur);
        const double gain = gain_over_no_guide(photograph(cube));
        assert_at_least(gain, cases[i].gain);
    }
}

TEST(a_faulty_guide_does_no_harm)
{
    const float *cube = scene(10, 10), *guide = photograph(cube), *other = photograph(scene(45, 40));
    float *noisy = photograph(cube), *changed = photograph(cube);
    cbl_random random = cbl_random_stream(2, 0);
    for (int i = 0; i < PIXELS * COLOURS; i++) {
        noisy[i] += (float)(200 * cbl_random_normal(&random));
        if (i / COLOURS % SIDE > SIDE / 2) changed[i] = other[i];
    }
    const float *const guides[] = {noisy, changed, displaced(guide), blurred(guide, COLOURS)};
    degrade(cube, "2", "gauss");
    static const double least[] = {0.3, 0.3, 0, 0};
    for (int i = 0; i < CBL_COUNT(guides); i++) {
        const double gain = gain_over_no_guide(guides[i]);
        assert_at_least(gain, least[i]);
    }

    const double alone = ERROR_WITH(ONE_THREAD);
    assert_near(ERROR_WITH("--guide", save_guide(other), "--no-align"), alone, 0.03);
}

/* An unsharp mask, as cameras apply. */
static float *sharpened(const float *guide, float amount)
{
    float *values = blurred(guide, COLOURS);
    for (int pass = 1; pass < 8; pass++) values = blurred(values, COLOURS); /* a deviation of 2 pixels */
    for (int i = 0; i < PIXELS * COLOURS; i++) values[i] = guide[i] + amount * (guide[i] - values[i]);
    return values;
}

/* With the weaker mask, the guide still counts as faultless by its agreement. */
TEST(a_sharpened_guide_is_not_taken_for_a_wider_blur)
{
    const float *cube = scene(10, 10);
    degrade(cube, "4", "gauss");
    const double alone = ERROR_WITH(ONE_THREAD);
    static const float amounts[] = {1, 2};
    for (int i = 0; i < CBL_COUNT(amounts); i++) {
        const char *guide = save_guide(sharpened(photograph(cube), amounts[i]));
        const double stated = ERROR_WITH("--guide", guide, "--blur", "gauss", ONE_THREAD);
        const tool_run run = UPSCALE("--guide", guide, "--report", scratch("page.html"), ONE_THREAD);
        const double unstated = error_db(),
                     low = json_number_value(
                         json_object_get(json_object_get(run.json, "one_scale_down"), "low_guide_gain_db"));
        print_message("%.2f dB, and %.2f with the blur stated\n", alone - unstated, alone - stated);
        assert_at_least(alone - unstated, 1.5);
        assert_near(unstated, stated, 0.3);
        assert_at_least(alone - unstated, low);
    }
}

/* As a real photograph is: sharper than the truth, and not quite in its place. Registration then measures far
 * too wide a blur. */
TEST(the_faults_of_a_guide_are_not_taken_for_the_sensors_blur)
{
    const float *cube = scene(10, 10), *guide = displaced(photograph(cube));
    degrade(blurred(cube, BANDS), "2", "gauss");
    assert_true(gain_over_no_guide(guide) > 0);

    const char *path = save_guide(guide), *page = scratch("page.html");
    /* HySure must not estimate a blur of its own from such a guide. */
#define HYSURE "--guide", path, "--method", "hysure", "--set", "iterations=10", ONE_THREAD
    const char *blur = SAY("%s", json_string_value(json_object_get(UPSCALE(HYSURE).json, "blur")));
    const double unstated = error_db();
    assert_near(ERROR_WITH(HYSURE, "--blur", blur), unstated, 1e-3);

    const double alone = ERROR_WITH(ONE_THREAD);
    const tool_run run = UPSCALE("--guide", path, "--report", page);
    const json_t *test = json_object_get(run.json, "one_scale_down");
    const double low = json_number_value(json_object_get(test, "low_guide_gain_db")),
                 high = json_number_value(json_object_get(test, "guide_gain_db"));
    assert_true(json_is_true(json_object_get(run.json, "blur_estimated")));
    assert_near(low, alone - error_db(), 0.5);
    assert_true(low <= high);
    assert_contains(read_page(page), SAY("%+.1f to %+.1f dB", low, high));
    assert_contains(read_page(page), "Rotation");
    assert_true(
        json_is_false(json_object_get(UPSCALE("--guide", path, "--blur", "box").json, "blur_estimated")));
}

TEST(the_report_says_when_the_guide_hurts)
{
    const float *cube = scene(10, 10);
    const char *page = scratch("page.html");
    degrade(cube, "2", "gauss");
    const double alone = ERROR_WITH(ONE_THREAD);
    const tool_run run = UPSCALE("--guide", save_guide(displaced(photograph(cube))), "--method", "cnmf",
                                 "--set", "inner=20", "--no-limits", "--report", page);
    assert_true(error_db() > alone);
    assert_true(
        json_number_value(json_object_get(json_object_get(run.json, "one_scale_down"), "guide_gain_db")) < 0);
    assert_contains(read_page(page), "In the test below, ");
}

TEST(a_published_method_beats_bicubic_with_a_faulty_guide)
{
    const float *cube = scene(10, 10);
    degrade(cube, "2", "gauss");
    const double bicubic = ERROR_WITH("--method", "bicubic");
    const char *guide = save_guide(displaced(photograph(cube)));
    static const char *const methods[][2] = {
        {"cnmf", "inner=20"}, {"hysure", "iterations=10"}, {"snnmf", "iterations=10"}};
    for (int m = 0; m < CBL_COUNT(methods); m++) {
        const double error =
            ERROR_WITH("--guide", guide, "--method", methods[m][0], "--set", methods[m][1], ONE_THREAD);
        assert_at_least(bicubic - error, 0.5);
    }
}

TEST(a_published_method_keeps_its_result_on_a_faultless_guide)
{
    const float *cube = scene(10, 10);
    degrade(cube, "3", "gauss");
    const char *guide = save_guide(photograph(cube));
#define CNMF "--guide", guide, "--method", "cnmf", "--set", "inner=20", ONE_THREAD
    const double published = ERROR_WITH(CNMF, "--no-limits");
    assert_near(ERROR_WITH(CNMF), published, 0.05);
}

/* The stated blur is too narrow, so the guide seems far sharper than the result should be, as a real
 * photograph does. Its stripes are too fine for the cube to show. */
TEST(a_high_scale_keeps_the_finest_detail_of_a_sharp_guide)
{
    enum { AMPLITUDE = 100 };
    float *cube = scene(10, 10);
    for (int i = 0; i < PIXELS * BANDS; i++) cube[i] += i / BANDS % 4 < 2 ? AMPLITUDE : -AMPLITUDE;
    degrade(cube, "6", "gauss");
    UPSCALE("--guide", save_guide(photograph(cube)), "--blur", "box", ONE_THREAD);
    const float *out = read_cube(scratch("out.npy")).values;
    double kept = 0;
    for (int p = 0; p < PIXELS; p++)
        kept += (p % 4 < 2 ? 1.0 : -1.0) * out[p * BANDS + 4] / AMPLITUDE / PIXELS;
    assert_at_least(kept, 0.55);
}

TEST(where_the_guide_has_no_data_the_result_is_eigens)
{
    enum { COVERED = 36, FAR = 72 }; /* rows */
    const float *cube = scene(10, 10);
    float *guide = photograph(cube);
    for (int i = COVERED * SIDE * COLOURS; i < PIXELS * COLOURS; i++) guide[i] = NAN;
    degrade(cube, "2", "gauss");
    const double alone = ERROR_WITH("--blur", "gauss");
    const cbl_tile eigen = read_cube(scratch("out.npy"));
    assert_true(ERROR_WITH("--guide", save_guide(guide), "--blur", "gauss") < alone - 0.3);
    const cbl_tile fused = read_cube(scratch("out.npy"));
    assert_all_near(cbl_tile_pixel(&fused, FAR, 0), cbl_tile_pixel(&eigen, FAR, 0),
                    (SIDE - FAR) * SIDE * BANDS, 0.1);
}

/* The scene is wide, so that a tile with its margins is narrower. */
TEST(tiles_and_threads_change_nothing)
{
    enum { ROWS = 24, COLS = PIXELS / ROWS };
    const float *cube = blurred(scene(10, 10), BANDS);
    float *guide = displaced(photograph(scene(10, 10))),
          *wide_cube = CBL_NEW(&scratch_pool, float, PIXELS, BANDS),
          *wide_guide = CBL_NEW(&scratch_pool, float, PIXELS, COLOURS);
    for (int p = 0; p < PIXELS; p++) {
        const int from = (p % COLS / SIDE * ROWS + p / COLS) * SIDE + p % SIDE;
        const bool is_gap = p % 499 == 0 || p % COLS / 30 == 5;
        for (int b = 0; b < BANDS; b++) wide_cube[p * BANDS + b] = cube[from * BANDS + b];
        for (int c = 0; c < COLOURS; c++)
            wide_guide[p * COLOURS + c] = is_gap ? NAN : guide[from * COLOURS + c];
    }
    scale = "2";
    run_ok("degrade", scratch_cube("truth.npy", &(cbl_cube_info){ROWS, COLS, .bands = BANDS}, wide_cube),
           scratch("small.npy"), "--scale", scale);
    const char *path = scratch_cube("guide.npy", &(cbl_cube_info){ROWS, COLS, .bands = COLOURS}, wide_guide);
    UPSCALE("--guide", path, "--no-align", ONE_THREAD);
    const float *whole = read_cube(scratch("out.npy")).values;
    UPSCALE("--guide", path, "--no-align", "--tile", "50", "--threads", "2");
    assert_all_near(read_cube(scratch("out.npy")).values, whole, PIXELS * BANDS, 0.1);
}

TEST(the_settings_of_regress_take_effect)
{
    const float *cube = scene(10, 10);
    const char *guide = save_guide(photograph(cube));
    degrade(cube, "3", "gauss");
    const double alone = ERROR_WITH(ONE_THREAD), all = ERROR_WITH("--guide", guide, "--method", "regress"),
                 one = ERROR_WITH("--guide", guide, "--set", "components=1"),
                 global = ERROR_WITH("--guide", guide, "--set", "window=0");
    assert_true(all < one && one < alone);
    assert_true(all < global && global < alone);
    assert_true(ERROR_WITH("--guide", guide, "--no-sct") < alone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_true_guide_gains_at_every_scale_and_blur),
        SCRATCH_TEST(a_faulty_guide_does_no_harm),
        SCRATCH_TEST(a_sharpened_guide_is_not_taken_for_a_wider_blur),
        SCRATCH_TEST(the_faults_of_a_guide_are_not_taken_for_the_sensors_blur),
        SCRATCH_TEST(the_report_says_when_the_guide_hurts),
        SCRATCH_TEST(a_published_method_beats_bicubic_with_a_faulty_guide),
        SCRATCH_TEST(a_published_method_keeps_its_result_on_a_faultless_guide),
        SCRATCH_TEST(a_high_scale_keeps_the_finest_detail_of_a_sharp_guide),
        SCRATCH_TEST(where_the_guide_has_no_data_the_result_is_eigens),
        SCRATCH_TEST(tiles_and_threads_change_nothing),
        SCRATCH_TEST(the_settings_of_regress_take_effect),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
