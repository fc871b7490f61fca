#include <math.h>
#include <omp.h>

#include "imaging/pca.h"
#include "support/check.h"

enum { ROWS = 21, COLS = 20, BANDS = 4 };

static cbl_status fit(cbl_pca *pca, cbl_pool *pool, const float *values, int tile)
{
    const bool bad[BANDS] = {false, false, false, true};
    const cbl_cube_info info = {.rows = ROWS, .cols = COLS, .bands = BANDS, .bad_bands = bad};
    const cbl_job job = {.threads = 1, .ram = 1 << 28, .tile = tile};
    cbl_source *source = NULL;
    assert_ok(cbl_source_of_array(&source, &info, values, "cube", &err));
    cbl_status status = cbl_pca_fit(pca, pool, &job, &source, 1, INFINITY, &err);
    cbl_source_free(source);
    return status;
}

/* The pixels are (1e6, 50, 7) +- 10 (0.6, -0.8, 0) +- 5 (0.8, 0.6, 0). The last row lacks one band. */
TEST(finds_known_axes_among_missing_pixels_and_a_bad_band)
{
    static float values[ROWS * COLS][BANDS];
    for (int i = 0; i < ROWS * COLS; i++) {
        float s = i & 1 ? 1 : -1, t = i & 2 ? 1 : -1;
        bool missing = i >= (ROWS - 1) * COLS;
        values[i][0] = missing ? 0 : 1e6f + 6 * s + 4 * t;
        values[i][1] = missing ? NAN : 50 - 8 * s + 3 * t;
        values[i][2] = 7;
        values[i][3] = i % 3 ? (float)i : NAN;
    }
    omp_set_num_threads(3);
    for (int tile = 0; tile <= 7; tile += 7) {
        cbl_pool pool = {0};
        cbl_pca pca;
        assert_ok(fit(&pca, &pool, values[0], tile));
        const double mean[] = {1e6, 50, 7, 0}, variances[] = {100, 25, 0, 0};
        const double axes[] = {-0.6, 0.8, 0, 0, 0.8, 0.6, 0, 0};
        for (int b = 0; b < BANDS; b++) {
            assert_near(pca.mean[b], mean[b], 1e-9);
            assert_near(pca.variances[b], variances[b], 1e-9);
        }
        for (int i = 0; i < 2 * BANDS; i++) assert_near(pca.axes[i], axes[i], 1e-12);
        cbl_pool_free(&pool);
    }
    assert_int_equal(omp_get_max_threads(), 3); /* the host's own setting */
}

TEST(a_cube_without_data_is_refused)
{
    static float values[ROWS * COLS * BANDS];
    for (int i = 0; i < ROWS * COLS * BANDS; i++) values[i] = NAN;
    cbl_pool pool = {0};
    cbl_pca pca;
    assert_fails(fit(&pca, &pool, values, 0), CBL_ERR_INPUT, "no pixel");
    cbl_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_known_axes_among_missing_pixels_and_a_bad_band),
        cmocka_unit_test(a_cube_without_data_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
