#include <math.h>

#include "base/numbers.h"
#include "base/random.h"
#include "imaging/blur.h"
#include "imaging/degrade.h"
#include "support/files.h"

/* One row and two columns lie beyond the last whole block. */
enum {
    SCALE = 3,
    ROWS = 20,
    COLS = 16,
    FINE_ROWS = 61,
    FINE_COLS = 50,
    BANDS = 4,
    VALUES = ROWS * COLS * BANDS
};

typedef struct {
    float at[ROWS][COLS][BANDS];
} reduced;

static float fine[FINE_ROWS][FINE_COLS][BANDS];
static const cbl_job plain_job = {.threads = 1, .ram = 1 << 30};

static void fill(double level, double spread)
{
    cbl_random random = cbl_random_stream(2, 0);
    for (int i = 0; i < FINE_ROWS * FINE_COLS * BANDS; i++)
        ((float *)fine)[i] = (float)(level + spread * cbl_random_uniform(&random));
}

/* The last band is flagged as bad. */
static reduced degrade(cbl_job job, const char *blur_name, double snr)
{
    cbl_cube_info info = {.rows = FINE_ROWS,
                          .cols = FINE_COLS,
                          .bands = BANDS,
                          .bad_bands = (bool[BANDS]){[BANDS - 1] = true}},
                  small;
    reduced out;
    cbl_source *source;
    cbl_sink *sink;
    cbl_filter blur;
    double deviation = 0;
    assert_ok(cbl_parse_blur_filter(&blur, blur_name, SCALE, &err));
    assert_ok(cbl_source_of_array(&source, &info, (float *)fine, "fine", &err));
    assert_ok(cbl_degraded_info(&small, source, SCALE, &err));
    assert_true(small.rows == ROWS && small.cols == COLS);
    assert_ok(cbl_sink_of_array(&sink, &small, (float *)out.at, &err));
    if (!isnan(snr)) assert_ok(cbl_noise_for_snr(&deviation, &job, source, &blur, snr, &err));
    assert_ok(cbl_degrade_cube(&job, source, sink, &blur, deviation, &err));
    cbl_sink_free(sink);
    cbl_source_free(source);
    return out;
}

/* A 5 x 5 Gaussian that is 3 pixels wide at half its height, over the present values of the cropped cube. */
static float reference(int row, int col, int band)
{
    double sum = 0, present = 0, all = 0;
    for (int i = -2; i <= 2; i++)
        for (int j = -2; j <= 2; j++) {
            double weight = pow(0.5, (i * i + j * j) / (1.5 * 1.5));
            float value = fine[cbl_mirror(SCALE * row + 1 + i, SCALE * ROWS)]
                              [cbl_mirror(SCALE * col + 1 + j, SCALE * COLS)][band];
            all += weight;
            if (!isnan(value)) sum += weight * value, present += weight;
        }
    return present >= all / 2 ? (float)(sum / present) : NAN;
}

static void assert_matches_reference(cbl_job job)
{
    reduced got = degrade(job, "gauss", NAN), want;
    for (int i = 0; i < VALUES; i++)
        ((float *)want.at)[i] = reference(i / BANDS / COLS, i / BANDS % COLS, i % BANDS);
    assert_all_near((float *)got.at, (float *)want.at, VALUES, 2e-6);
}

TEST(the_cube_is_cropped_and_then_blurred)
{
    fill(0, 1);
    assert_matches_reference(plain_job);
    assert_matches_reference((cbl_job){.threads = 2, .ram = 1 << 30, .tile = 7});
}

static void cut_a_corner(void)
{
    for (int i = 0; i < FINE_ROWS * FINE_COLS * BANDS; i++)
        if (i / BANDS / FINE_COLS < 12 && i / BANDS % FINE_COLS < 18) ((float *)fine)[i] = NAN;
    fine[40][30][1] = NAN;
}

TEST(present_values_are_renormalised)
{
    fill(0, 1);
    cut_a_corner();
    assert_matches_reference(plain_job);
    assert_matches_reference((cbl_job){.threads = 2, .ram = 1 << 30, .tile = 7});
}

TEST(a_gap_keeps_its_place_and_leaves_no_fringe)
{
    fill(5, 0);
    cut_a_corner();
    reduced want;
    for (int i = 0; i < VALUES; i++)
        ((float *)want.at)[i] = i / BANDS / COLS < 4 && i / BANDS % COLS < 6 ? NAN : 5;
    const char *blurs[] = {"gauss", "box", "bicubic", "gauss:2"};
    for (int i = 0; i < CBL_COUNT(blurs); i++) {
        reduced got = degrade(plain_job, blurs[i], NAN);
        assert_all_near((float *)got.at, (float *)want.at, VALUES, 1e-5);
    }
}

TEST(noise_has_the_level_of_the_good_bands)
{
    fill(200, 0);
    for (int i = BANDS - 1; i < FINE_ROWS * FINE_COLS * BANDS; i += BANDS) ((float *)fine)[i] = 9000;
    reduced clean = degrade(plain_job, "box", NAN), noisy = degrade(plain_job, "box", 20);
    double sum = 0, squares = 0;
    for (int i = 0; i < VALUES; i++) {
        double noise = ((float *)noisy.at)[i] - ((float *)clean.at)[i];
        sum += noise;
        squares += noise * noise;
    }
    /* Three standard errors of 1,280 draws with a deviation of 20. */
    assert_near(sum / VALUES, 0, 1.7);
    assert_near(sqrt(squares / VALUES), 20, 1.2);
}

TEST(noise_follows_the_seed_and_not_the_tiles)
{
    fill(0, 1);
    reduced one = degrade(plain_job, "gauss", 10);
    reduced tiled = degrade((cbl_job){.threads = 3, .ram = 1 << 30, .tile = 9}, "gauss", 10);
    reduced other = degrade((cbl_job){.threads = 1, .ram = 1 << 30, .seed = 1}, "gauss", 10);
    assert_all_near((float *)tiled.at, (float *)one.at, VALUES, 1e-6);
    assert_memory_not_equal(&other, &one, sizeof one);
}

TEST(the_name_of_a_rounded_gaussian_gives_the_same_blur)
{
    for (int i = 100; i < 40000; i += 37) {
        const cbl_blur blur = cbl_rounded_gaussian(i / 1000.0);
        cbl_blur parsed;
        assert_ok(cbl_parse_blur(&parsed, cbl_blur_name(&scratch_pool, blur), &err));
        assert_int_equal(parsed.kind, blur.kind);
        assert_near(parsed.sigma, blur.sigma, 0);
    }
    assert_string_equal(cbl_blur_name(&scratch_pool, (cbl_blur){0}), CBL_DEFAULT_BLUR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cube_is_cropped_and_then_blurred),
        cmocka_unit_test(present_values_are_renormalised),
        cmocka_unit_test(a_gap_keeps_its_place_and_leaves_no_fringe),
        cmocka_unit_test(noise_has_the_level_of_the_good_bands),
        cmocka_unit_test(noise_follows_the_seed_and_not_the_tiles),
        SCRATCH_TEST(the_name_of_a_rounded_gaussian_gives_the_same_blur),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
