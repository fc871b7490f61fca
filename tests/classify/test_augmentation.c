/* Augmentation, on patches that are simple enough to work out by hand. */
#include <math.h>

#include "classify/methods/networks/training/batches.h"
#include "support/files.h"

enum { DRAWS = 4000 };

static const cbl_job job = {.threads = 1};

static cbl_batches open_batches(cbl_fit *fit, cbl_patches patches, const int *classes, cbl_augmentation kind)
{
    cbl_batches batches;
    *fit = (cbl_fit){&job, .samples = {patches, 2, .classes = classes}, .scratch = &scratch_pool};
    assert_ok(cbl_batches_open(&batches, fit, kind, &err));
    return batches;
}

/* Each orientation puts another pair of corners first and third. */
TEST(turns_give_all_eight_orientations_and_none_gives_one)
{
    static const float values[9] = {0, 9, 1, 9, 5, 9, 2, 9, 3};
    const cbl_patches patches = {2, 3, 1, (cbl_patch[]){{values, 3}, {values, 3}}};
    for (cbl_augmentation kind = CBL_AUGMENT_NONE; kind <= CBL_AUGMENT_TURNS; kind++) {
        cbl_fit fit;
        const cbl_batches batches = open_batches(&fit, patches, (int[]){0, 1}, kind);
        cbl_random random = cbl_random_stream(0, 0);
        unsigned seen = 0;
        for (int draw = 0; draw < 200; draw++) {
            float patch[9];
            cbl_load_sample(patch, &batches, 0, &random);
            assert_true(patch[4] == 5 && patch[0] + patch[8] == 3);
            seen |= 1U << (int)(4 * patch[0] + patch[2]);
        }
        assert_int_equal(__builtin_popcount(seen), kind ? 8 : 1);
    }
}

/* In each class the two samples are 2 apart in the first channel, and equal in the second. */
static const float spectra[4][2] = {{0, 1}, {2, 1}, {10, 5}, {12, 5}};
static const cbl_patch items[] = {{spectra[0], 2}, {spectra[1], 2}, {spectra[2], 2}, {spectra[3], 2}};
static const cbl_patches pairs = {4, 1, 2, items};
static const int classes[] = {0, 0, 1, 1};

TEST(a_mixture_of_the_median_pair_is_its_mean)
{
    cbl_fit fit;
    const cbl_batches batches = open_batches(&fit, pairs, classes, CBL_AUGMENT_MIXTURE);
    cbl_random random = cbl_random_stream(0, 0);
    int mixed = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        float y[2];
        cbl_load_sample(y, &batches, 2, &random);
        assert_near(y[0], y[0] == 10 ? 10 : 11, 1e-5);
        assert_near(y[1], 5, 1e-5);
        mixed += y[0] != 10;
    }
    assert_near((double)mixed / DRAWS, 0.25, 0.03); /* half are mixed, and half of those with themselves */
}

TEST(noise_follows_each_channels_spread_within_classes)
{
    cbl_fit fit;
    const cbl_batches batches = open_batches(&fit, pairs, classes, CBL_AUGMENT_TRANSFORM);
    cbl_random random = cbl_random_stream(0, 0);
    double squares = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        float y[2];
        cbl_load_sample(y, &batches, 0, &random);
        assert_true(y[1] == 1);
        squares += y[0] * y[0];
    }
    assert_near(sqrt(squares / (DRAWS / 2.0)), 0.3 * sqrt(2), 0.03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(turns_give_all_eight_orientations_and_none_gives_one),
        SCRATCH_TEST(a_mixture_of_the_median_pair_is_its_mean),
        SCRATCH_TEST(noise_follows_each_channels_spread_within_classes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
