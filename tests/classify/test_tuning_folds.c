/* How tuning assigns labelled samples to folds. */
#include "classify/validate/tuning_folds.h"
#include "support/numbers.h"

enum { COUNT = 120, FOLDS = CBL_TUNING_FOLDS };

static int classes[COUNT], groups[COUNT], fold_of[COUNT];
static cbl_place places[COUNT];
static const cbl_samples samples = {
    .patches = {.count = COUNT}, .class_count = 3, .classes = classes, .places = places, .groups = groups};

/* Classes 0 and 1 have ten groups of five each, and class 2 has one of twenty. */
TEST(folds_keep_groups_whole_and_classes_even)
{
    for (int i = 0; i < COUNT; i++) {
        classes[i] = i < 100 ? i % 2 : 2;
        groups[i] = i < 100 ? i % 20 : 77;
    }
    assert_ok(cbl_assign_tuning_folds(fold_of, &samples, 0, &err));
    int held[FOLDS][2] = {0};
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(fold_of[i], i < 100 ? fold_of[i % 20] : -1);
        if (i < 100) held[fold_of[i]][classes[i]]++;
    }
    for (int f = 0; f < FOLDS; f++) assert_true(held[f][0] == 10 && held[f][1] == 10);

    groups[COUNT - 1] = 78; /* a stray pixel can be tested, but could not stand in for the rest */
    assert_ok(cbl_assign_tuning_folds(fold_of, &samples, 0, &err));
    assert_true(fold_of[COUNT - 2] == -1 && fold_of[COUNT - 1] >= 0);
}

TEST(classes_of_one_polygon_each_are_tested_by_halves)
{
    for (int i = 0; i < COUNT; i++) {
        classes[i] = groups[i] = i % 3;
        places[i].row = i / 12;
    }
    assert_ok(cbl_assign_tuning_folds(fold_of, &samples, 0, &err));
    for (int i = 0; i < COUNT / 2; i++) {
        assert_in_range(fold_of[i], 0, FOLDS - 1);
        assert_int_equal(fold_of[i], fold_of[i % 3]);
        assert_int_not_equal(fold_of[i], fold_of[i + COUNT / 2]);
    }
}

TEST(each_fold_trains_on_all_that_it_does_not_test)
{
    static const cbl_patch items[COUNT];
    cbl_samples all = samples;
    all.patches.items = items;
    for (int i = 0; i < COUNT; i++) {
        classes[i] = i % 3;
        groups[i] = i % 30;
    }
    cbl_pool pool = {0};
    cbl_tuning_folds folds;
    assert_ok(cbl_tuning_folds_new(&folds, &pool, &all, COUNT, 0, &err));
    assert_int_equal(folds.tested, COUNT);
    for (const cbl_tuning_fold *fold = folds.items; fold < folds.items + FOLDS; fold++) {
        assert_int_equal(fold->train.patches.count + fold->test.patches.count, COUNT);
        for (size_t i = 0; i < fold->test.patches.count; i++) {
            assert_int_equal(folds.truth[fold->first + i], folds.samples.classes[fold->test_indices[i]]);
            for (size_t j = 0; j < fold->train.patches.count; j++)
                assert_int_not_equal(fold->test.groups[i], folds.samples.groups[fold->train_indices[j]]);
        }
    }
    cbl_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_keep_groups_whole_and_classes_even),
        cmocka_unit_test(classes_of_one_polygon_each_are_tested_by_halves),
        cmocka_unit_test(each_fold_trains_on_all_that_it_does_not_test),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
