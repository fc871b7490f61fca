/* The steps of the option "preprocess", against cases worked by hand and by SciPy. */
#include <math.h>
#include <string.h>

#include "classify/preprocess/fit.h"
#include "support/numbers.h"

enum { BANDS = 8 };
static const cbl_job job = {.threads = 1, .ram = 1 << 28};
static const float digits[BANDS] = {3, 1, 4, 1, 5, 9, 2, 6};

/* Fits the steps on `digits` and its triple, whose mean is its double, and applies them to `spectrum`. */
static float *preprocessed(const char *list, const float *spectrum)
{
    float tripled[BANDS], *result = copy_values(spectrum, BANDS);
    for (int b = 0; b < BANDS; b++) tripled[b] = 3 * digits[b];
    const cbl_samples spectra = {.patches = {2, 1, BANDS, (cbl_patch[]){{digits, 0}, {tripled, 0}}},
                                 .class_count = 2,
                                 .classes = (int[]){0, 1}};
    cbl_model *model;
    cbl_preprocessing steps;
    cbl_nuisance light;
    assert_ok(cbl_model_new(&model, CBL_TASK_CLASSIFY, "svm", &(cbl_cube_info){.bands = BANDS}, &err));
    assert_ok(cbl_preprocessing_fit(&steps, &light, &scratch_pool, model, &job, list, &spectra, false, &err));
    cbl_preprocess_spectrum(&steps, result, (float[BANDS]){0});
    cbl_model_free(model);
    return result;
}

/* The values are those of scipy.signal.savgol_filter. */
TEST(savgol_agrees_with_scipy_up_to_the_ends)
{
    static const float smooth[] = {2.85714f, 1.97143f, 1.94286f, 2.71429f,
                                   5.34286f, 6.17143f, 6.08571f, 4.42857f},
                       first[] = {-1.31429f, -0.45714f, 0.4f, 1.7f, 0.4f, 0.7f, -0.87143f, -2.44286f},
                       second[] = {4.85714f,  3.19048f,  1.52381f,  -0.14286f,
                                   -0.35714f, -0.52381f, -0.69048f, -0.85714f};
    assert_all_near(preprocessed("savgol:5:2", digits), smooth, BANDS, 1e-4);
    assert_all_near(preprocessed("savgol:5:2:1", digits), first, BANDS, 1e-4);
    assert_all_near(preprocessed("SavGol:7:3:2", digits), second, BANDS, 1e-4);
}

TEST(snv_absorbance_and_a_list_of_both)
{
    static const float spread[] = {2, 4, 4, 4, 5, 5, 7, 9}, /* the mean is 5, and the deviation 2 */
        standard[] = {-1.5f, -0.5f, -0.5f, -0.5f, 0, 0, 1, 2},
                       reflectance[] = {1, 1, 1, 1, 0.01f, 0.01f, 0.01f, 0.01f},
                       absorbance[] = {0, 0, 0, 0, 2, 2, 2, 2}, both[] = {-1, -1, -1, -1, 1, 1, 1, 1},
                       zeros[BANDS] = {0};
    assert_all_near(preprocessed("snv", spread), standard, BANDS, 1e-6);
    assert_all_near(preprocessed("absorbance", reflectance), absorbance, BANDS, 1e-6);
    assert_all_near(preprocessed("absorbance, SNV", reflectance), both, BANDS, 1e-6);
    assert_all_near(preprocessed("none", spread), spread, BANDS, 0);
    assert_all_near(preprocessed("absorbance,snv", zeros), zeros, BANDS, 0);
}

TEST(msc_undoes_a_gain_and_an_offset)
{
    float scattered[BANDS], mean[BANDS];
    for (int b = 0; b < BANDS; b++) {
        scattered[b] = 7 * digits[b] + 11;
        mean[b] = 2 * digits[b];
    }
    assert_all_near(preprocessed("msc", scattered), mean, BANDS, 1e-5);
}

TEST(mistakes_in_a_list_are_named)
{
    static const char *const cases[][2] = {
        {"svn", "snv"},           {"savgol", "savgol:11:2:1"},    {"savgol:4:2:1", "odd"},
        {"savgol:5:5", "degree"}, {"savgol:5:2:3", "derivative"}, {"snv,none", "alone"},
        {"snv,light", "first"},   {"snv:2", "no numbers"},        {",", "list of steps"}};
    cbl_preprocessing steps;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(cbl_preprocessing_parse(&steps, cases[i][0], &err), CBL_ERR_USAGE, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(savgol_agrees_with_scipy_up_to_the_ends),
        SCRATCH_TEST(snv_absorbance_and_a_list_of_both),
        SCRATCH_TEST(msc_undoes_a_gain_and_an_offset),
        SCRATCH_TEST(mistakes_in_a_list_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
