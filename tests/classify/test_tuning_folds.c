#include "classify/samples/samples.h"
#include "support/numbers.h"

enum { COUNT = 120, FOLDS = 5 };

static int classes[COUNT], groups[COUNT], fold_of[COUNT];
static cbl_place places[COUNT];
static const cbl_samples samples = {{.count = COUNT}, 3, classes, places, groups};

/* Classes 0 and 1 have ten groups of five each, and class 2 has one of twenty. */
TEST(folds_keep_groups_whole_and_classes_even)
{
    for (int i = 0; i < COUNT; i++) {
        classes[i] = i < 100 ? i % 2 : 2;
        groups[i] = i < 100 ? i % 20 : 77;
    }
    assert_ok(cbl_samples_deal(fold_of, &samples, FOLDS, 0, &err));
    int held[FOLDS][2] = {0};
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(fold_of[i], i < 100 ? fold_of[i % 20] : -1);
        if (i < 100) held[fold_of[i]][classes[i]]++;
    }
    for (int f = 0; f < FOLDS; f++) assert_true(held[f][0] == 10 && held[f][1] == 10);

    groups[COUNT - 1] = 78; /* a stray pixel can be tested, but could not stand in for the rest */
    assert_ok(cbl_samples_deal(fold_of, &samples, FOLDS, 0, &err));
    assert_true(fold_of[COUNT - 2] == -1 && fold_of[COUNT - 1] >= 0);
}

TEST(classes_of_one_polygon_each_are_tested_by_halves)
{
    for (int i = 0; i < COUNT; i++) {
        classes[i] = groups[i] = i % 3;
        places[i].row = i / 12;
    }
    assert_ok(cbl_samples_deal(fold_of, &samples, FOLDS, 0, &err));
    for (int i = 0; i < COUNT / 2; i++) {
        assert_in_range(fold_of[i], 0, FOLDS - 1);
        assert_int_equal(fold_of[i], fold_of[i % 3]);
        assert_int_not_equal(fold_of[i], fold_of[i + COUNT / 2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_keep_groups_whole_and_classes_even),
        cmocka_unit_test(classes_of_one_polygon_each_are_tested_by_halves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
