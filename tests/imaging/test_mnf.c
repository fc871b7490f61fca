#include <math.h>

#include "imaging/mnf.h"
#include "support/numbers.h"

enum { SIDE = 48, PIXELS = SIDE * SIDE, MAX_BANDS = 6 };

static float values[PIXELS * MAX_BANDS];

static cbl_mnf fit(int bands, const bool *bad, int tile)
{
    const cbl_cube_info info = {.rows = SIDE, .cols = SIDE, .bands = bands, .bad_bands = bad};
    cbl_source *source = NULL;
    cbl_mnf mnf;
    assert_ok(cbl_source_of_array(&source, &info, values, "cube", &err));
    assert_ok(cbl_mnf_fit(&mnf, &scratch_pool, &(cbl_job){.threads = 1, .ram = 1 << 26, .tile = tile},
                          &source, 1, INFINITY, (cbl_nuisance){0}, &err));
    cbl_source_free(source);
    return mnf;
}

/* Bands 0 and 1 share loud noise, so only their difference, a faint ramp, is clean. Band 2 is constant, 3
 * repeats 0, 4 is bad, and 5 is noise of its own. */
TEST(a_faint_clean_signal_comes_before_loud_noise)
{
    cbl_random random = cbl_random_stream(2, 0);
    for (size_t i = 0; i < PIXELS; i++) {
        const float noise = (float)(100 * cbl_random_normal(&random)), ramp = (float)(i % SIDE);
        float *x = values + i * MAX_BANDS;
        x[0] = x[3] = 5000 + noise;
        x[1] = 3000 + noise + ramp;
        x[2] = 7;
        x[4] = NAN;
        x[5] = (float)cbl_random_normal(&random);
    }
    const bool bad[MAX_BANDS] = {[4] = true};
    const cbl_mnf mnf = fit(MAX_BANDS, bad, 0), tiled = fit(MAX_BANDS, bad, 11);
    assert_int_equal(mnf.count, 3);
    const double ramp_variance = (SIDE * SIDE - 1) / 12.0, weight = 1 / sqrt(ramp_variance);
    const double want[MAX_BANDS] = {-weight / 2, weight, 0, -weight / 2, 0, 0};
    for (int b = 0; b < MAX_BANDS; b++) {
        assert_near(mnf.axes[b], want[b], 1e-3);
        assert_near(tiled.axes[b], mnf.axes[b], 1e-8);
    }
    /* Half of the steps are 1, and the others 0, so their variance is 1/4. */
    assert_near(mnf.noise_fractions[0], 0.25 / 2 / ramp_variance, 5e-5);
    assert_near(mnf.noise_fractions[1], 1, 0.1);
    assert_near(mnf.noise_fractions[2], 1, 0.1);
}

TEST(cubes_without_noise_or_with_few_bands_give_what_they_hold)
{
    for (int bands = 1; bands <= 3; bands++) {
        for (int i = 0; i < PIXELS * bands; i++)
            values[i] = (float)(1 + i % bands) * (i < PIXELS * bands / 2 ? 0.1f : 0.7f);
        const cbl_mnf mnf = fit(bands, NULL, 0);
        assert_int_equal(mnf.count, 1);
        double first_pixel = 0;
        for (int b = 0; b < bands; b++) first_pixel += mnf.axes[b] * (values[b] - mnf.mean[b]);
        assert_near(first_pixel, -1, 1e-6);

        for (int i = 0; i < PIXELS * bands; i++) values[i] = 0.3f;
        assert_int_equal(fit(bands, NULL, 0).count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_faint_clean_signal_comes_before_loud_noise),
        SCRATCH_TEST(cubes_without_noise_or_with_few_bands_give_what_they_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
