#include <math.h>

#include "base/random.h"
#include "imaging/quality.h"
#include "support/check.h"

enum { ROWS = 23, COLS = 19, BANDS = 3, VALUES = ROWS * COLS * BANDS };

static float truth[ROWS][COLS][BANDS], estimate[ROWS][COLS][BANDS];
static const cbl_cube_info whole = {.rows = ROWS, .cols = COLS, .bands = BANDS};
static const cbl_job plain_job = {.threads = 1, .ram = 1 << 30};
static cbl_quality q;
static double band_psnr[BANDS], band_ssim[BANDS], band_cc[BANDS];

static cbl_status measure(cbl_job job, cbl_cube_info info, const void *z, const void *y, double peak,
                          int scale)
{
    cbl_source *a, *b;
    assert_ok(cbl_source_of_array(&a, &info, z, "truth", &err));
    assert_ok(cbl_source_of_array(&b, &info, y, "estimate", &err));
    const cbl_quality_detail by_band = {.band_psnr = band_psnr, .band_ssim = band_ssim, .band_cc = band_cc};
    cbl_status status = cbl_measure_quality_in_detail(&q, &by_band, &job, a, b, peak, scale, &err);
    cbl_source_free(a);
    cbl_source_free(b);
    return status;
}

static void fill(void)
{
    cbl_random random = cbl_random_stream(1, 0);
    for (int i = 0; i < VALUES; i++) {
        ((float *)truth)[i] = (float)(100 * cbl_random_uniform(&random));
        ((float *)estimate)[i] = (float)(0.8 * ((float *)truth)[i] + 20 * cbl_random_normal(&random));
    }
}

/* One window, straight from the definition. */
static double window_ssim(int top, int left, int b, double peak)
{
    double w[11][11], total = 0, mz = 0, my = 0, vz = 0, vy = 0, covariance = 0;
    for (int i = 0; i < 11; i++)
        for (int j = 0; j < 11; j++) total += w[i][j] = exp(-((i - 5) * (i - 5) + (j - 5) * (j - 5)) / 4.5);
    for (int i = 0; i < 11; i++)
        for (int j = 0; j < 11; j++) {
            mz += w[i][j] / total * truth[top + i][left + j][b];
            my += w[i][j] / total * estimate[top + i][left + j][b];
        }
    for (int i = 0; i < 11; i++)
        for (int j = 0; j < 11; j++) {
            double dz = truth[top + i][left + j][b] - mz, dy = estimate[top + i][left + j][b] - my;
            vz += w[i][j] / total * dz * dz;
            vy += w[i][j] / total * dy * dy;
            covariance += w[i][j] / total * dz * dy;
        }
    double c1 = pow(0.01 * peak, 2), c2 = pow(0.03 * peak, 2);
    return (2 * mz * my + c1) * (2 * covariance + c2) / ((mz * mz + my * my + c1) * (vz + vy + c2));
}

static double mean_ssim(int band, double peak)
{
    double sum = 0, count = 0;
    for (int top = 0; top + 11 <= ROWS; top++)
        for (int left = 0; left + 11 <= COLS; left++) {
            double pixel = window_ssim(top, left, 0, peak) + window_ssim(top, left, 1, peak) +
                           window_ssim(top, left, 2, peak);
            if (!isnan(pixel)) sum += window_ssim(top, left, band, peak), count++;
        }
    return sum / count;
}

static const float two_truths[] = {1, 0, 3, 4}, two_estimates[] = {1, 1, 6, 8};

/* Band errors of 9/2 and 17/2, band means of 2, and angles of 45 and 0 degrees. */
static void assert_worked_case(void)
{
    assert_near(q.peak, 4, 0);
    assert_near(q.rmse, sqrt(6.5), 1e-12);
    assert_near(q.psnr, 10 * log10(16 / 6.5), 1e-12);
    assert_near(q.mpsnr, 5 * log10(16 / 4.5) + 5 * log10(16 / 8.5), 1e-12);
    assert_near(q.sam, 22.5, 1e-6);
    assert_near(q.ergas, 25 * sqrt(6.5 / 4), 1e-12);
    assert_near(q.gain, sqrt(102.0 / 26), 1e-12);
    assert_true(isnan(q.ssim) && q.pixels == 2 && q.bands == 2);
}

TEST(a_case_worked_by_hand)
{
    assert_ok(measure(plain_job, (cbl_cube_info){.rows = 1, .cols = 2, .bands = 2}, two_truths, two_estimates,
                      0, 4));
    assert_worked_case();
}

TEST(bad_bands_and_missing_pixels_are_left_out)
{
    const float z[] = {1, 99, 0, 3, NAN, 4, 50, 1, NAN, 2, 2, 2},
                y[] = {1, 7, 1, 6, 7, 8, 1, 1, 1, NAN, 9, 9};
    cbl_cube_info info = {.rows = 2, .cols = 2, .bands = 3, .bad_bands = (bool[]){false, true, false}};
    assert_ok(measure(plain_job, info, z, y, 0, 4));
    assert_worked_case();
    assert_near(band_psnr[0], 10 * log10(16 / 4.5), 1e-12);
    assert_near(band_psnr[2], 10 * log10(16 / 8.5), 1e-12);
    assert_true(isnan(band_psnr[1]) && isnan(band_cc[1]));
}

/* About its mean, the first band is -1, 0, 1 against -1, 1, 0, which correlate by 1/2. The second is flat in
 * the truth, and the third in the estimate. */
TEST(correlation_is_exact_under_a_large_offset_and_with_flat_bands)
{
    const float z[] = {16000001, 0.1F, 1, 16000002, 0.1F, 2, 16000003, 0.1F, 4},
                y[] = {16000001, 5, 0.7F, 16000003, 6, 0.7F, 16000002, 8, 0.7F};
    for (int threads = 1; threads <= 4; threads++) {
        assert_ok(measure((cbl_job){.threads = threads, .ram = 1 << 30},
                          (cbl_cube_info){.rows = 3, .cols = 1, .bands = 3}, z, y, 0, 1));
        assert_near(band_cc[0], 0.5, 1e-8);
        assert_true(isnan(band_cc[1]) && band_cc[2] == 0);
        assert_near(q.cc, 0.25, 1e-8);
    }
}

TEST(ssim_follows_its_definition_whatever_the_tiles)
{
    fill();
    truth[2][3][1] = estimate[20][15][0] = NAN;
    assert_ok(measure(plain_job, whole, truth, estimate, 120, 2));
    cbl_quality one = q;
    assert_near(one.ssim, (mean_ssim(0, 120) + mean_ssim(1, 120) + mean_ssim(2, 120)) / 3, 1e-12);
    for (int tile = 1; tile <= 13; tile += 6) {
        assert_ok(
            measure((cbl_job){.threads = 3, .ram = 1 << 30, .tile = tile}, whole, truth, estimate, 120, 2));
        assert_near(q.ssim, one.ssim, 1e-12);
        for (int b = 0; b < BANDS; b++) assert_near(band_ssim[b], mean_ssim(b, 120), 1e-12);
        assert_near(q.cc, one.cc, 1e-12);
        assert_near(q.mpsnr, one.mpsnr, 1e-10);
        assert_near(q.sam, one.sam, 1e-10);
        assert_near(q.ergas, one.ergas, 1e-10);
        assert_near(q.gain, one.gain, 1e-10);
        assert_int_equal(q.pixels, ROWS * COLS - 2);
    }
}

TEST(identical_cubes_score_perfectly)
{
    fill();
    assert_ok(measure(plain_job, whole, truth, truth, 0, 1));
    assert_true(q.psnr == INFINITY && q.mpsnr == INFINITY && q.rmse == 0 && q.ergas == 0);
    assert_near(q.sam, 0, 1e-6);
    assert_near(q.ssim, 1, 1e-12);
    assert_near(q.cc, 1, 1e-12);
}

TEST(zeros_spoil_no_score)
{
    const float z[] = {0, 0, 0, 2}, y[] = {0, 1, 0, 3};
    assert_ok(measure(plain_job, (cbl_cube_info){.rows = 1, .cols = 2, .bands = 2}, z, y, 0, 1));
    assert_near(q.mpsnr, 10 * log10(4), 1e-12);
    assert_near(q.ergas, 100, 1e-12);
    assert_near(q.sam, 0, 1e-6);
    const float balanced[] = {1, 2, 4, -3, 7, -5, -6}, other[] = {1, 1, 1, 1, 1, 1, 1};
    assert_ok(measure(plain_job, (cbl_cube_info){.rows = 1, .cols = 7, .bands = 1}, balanced, other, 0, 1));
    assert_true(isnan(q.ergas));
}

TEST(nothing_to_compare_is_an_error)
{
    cbl_cube_info info = {.rows = 1, .cols = 2, .bands = 1};
    assert_fails(measure(plain_job, info, (float[]){1, NAN}, (float[]){NAN, 1}, 0, 1), CBL_ERR_INPUT,
                 "no pixel");
    assert_fails(measure(plain_job, info, (float[]){0, -1}, (float[]){1, 1}, 0, 1), CBL_ERR_INPUT, "--peak");
    info.bad_bands = (bool[]){true};
    assert_fails(measure(plain_job, info, two_truths, two_truths, 0, 1), CBL_ERR_INPUT, "no band");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_worked_by_hand),
        cmocka_unit_test(bad_bands_and_missing_pixels_are_left_out),
        cmocka_unit_test(correlation_is_exact_under_a_large_offset_and_with_flat_bands),
        cmocka_unit_test(ssim_follows_its_definition_whatever_the_tiles),
        cmocka_unit_test(identical_cubes_score_perfectly),
        cmocka_unit_test(zeros_spoil_no_score),
        cmocka_unit_test(nothing_to_compare_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
