/* The parts of the confidence, on cases that are worked by hand. */
#include <math.h>

#include "base/numbers.h"
#include "classify/classify.h"
#include "classify/validate/confidence.h"
#include "classify/validate/probabilities.h"
#include "classify/validate/probes.h"
#include "support/files.h"

TEST(probabilities_are_a_softmax_at_any_scale)
{
    float p[3];
    for (int power = -3; power <= 3; power++) {
        const float unit = powf(10, (float)power);
        cbl_class_probabilities(p, (float[]){unit, 3 * unit, 2 * unit}, 3, 9 / 13.0f);
        assert_near(p[0], 1 / 13.0, 0.002);
        assert_near(p[1], 9 / 13.0, 1e-7);
        assert_near(p[2], 3 / 13.0, 0.002);
    }
}

TEST(ties_and_scores_that_are_not_finite_still_give_probabilities)
{
    static const float cases[][3] = {
        {1, 1, 1}, {1, 1, 0}, {2, -INFINITY, 1}, {INFINITY, 0, 0}, {0, NAN, NAN}};
    static const float confidences[] = {0.05f, 0.6f, 1};
    for (int i = 0; i < 3 * CBL_COUNT(cases); i++) {
        float p[3];
        cbl_class_probabilities(p, cases[i / 3], 3, confidences[i % 3]);
        assert_true(p[0] > p[1] && p[0] > p[2] && p[1] >= 0 && p[2] >= 0);
        assert_near(p[0] + p[1] + p[2], 1, 1e-6);
    }
}

/* One label lies at the start of a row. The curves are flat, at 0.9 near it and 0.6 on new ground. */
TEST(confidence_fades_with_the_distance_from_a_label)
{
    enum { COLS = 40 };
    cbl_confidence c = {.away = {log(1.5), 0},
                        .among = {log(9), 0},
                        .spacing = 2,
                        .half_distance = 4,
                        .positions = {1, &(cbl_label_position){0, 0}}};
    const cbl_tile scores = {.window = {0, 0, 1, COLS}, .bands = 2, .values = (float[2 * COLS]){0}};
    const int classes[COLS] = {CBL_NO_DATA, CBL_UNKNOWN};
    float p[COLS];
    cbl_confidence_of_tile(p, &c, &scores, classes);
    assert_true(isnan(p[0]) && p[1] == 0);
    assert_near(p[2], 0.9, 1e-6);
    assert_near(p[6], 0.75, 1e-6);
    assert_near(p[10], 0.675, 1e-6);
    assert_near(p[39], 0.6, 1e-6);

    c.in_field.intercept = log(3); /* odds of 3 to 1 from the lead */
    cbl_confidence_of_tile(p, &c, &scores, classes);
    assert_near(p[10], 0.75, 1e-6);

    c.half_distance = 0; /* as in a model of 0.1.0 */
    cbl_confidence_of_tile(p, &c, &scores, classes);
    assert_near(p[3], 0.75, 1e-6);
    assert_near(p[4], 0.6, 1e-6);
}

/* The curve is flat at 0.2, which is less than a guess between two classes. */
TEST(only_the_confidence_of_an_old_model_falls_below_a_guess)
{
    const cbl_tile scores = {.window = {0, 0, 1, 1}, .bands = 2, .values = (float[]){1, 0}};
    cbl_source *cube;
    assert_ok(cbl_source_of_array(&cube, &(cbl_cube_info){.rows = 1, .cols = 1, .bands = 2}, scores.values,
                                  "cube", &err));
    cbl_model model = {.name = "model", .bands = 2, .training = json_object()};
    assert_ok(cbl_confidence_store(&model, &(cbl_confidence){.away = {log(0.25), 0}}, &err));
    for (int is_old = 0; is_old < 2; is_old++) {
        if (is_old) json_object_del(json_object_get(model.training, "calibration"), "half_distance");
        cbl_confidence c;
        float confidence;
        assert_ok(cbl_confidence_load(&c, &(cbl_job){0}, &model, cube, &err));
        cbl_confidence_of_tile(&confidence, &c, &scores, (int[]){0});
        assert_near(confidence, is_old ? 0.2 : 0.500001, 1e-7);
    }
    json_decref(model.training);
    cbl_source_free(cube);
}

TEST(a_blob_spares_a_strip_and_scattered_labels_one_in_ten)
{
    enum { BLOB = 100, COUNT = BLOB + 25 };
    cbl_place places[COUNT];
    cbl_fold_assignment assignments[COUNT];
    size_t train[COUNT], probes[COUNT], train_count = COUNT, probe_count;
    for (int i = 0; i < COUNT; i++) {
        train[i] = i;
        places[i] = (cbl_place){.row = i < BLOB ? i / 10 : i, .col = i % 10};
        assignments[i] = (cbl_fold_assignment){.blob = i < BLOB ? 0 : i};
    }
    const cbl_samples samples = {.classes = (int[COUNT]){0}, .places = places};
    assert_ok(cbl_set_probes_aside(probes, &probe_count, train, &train_count, &samples,
                                   &(cbl_folds){.assignments = assignments}, 0, &err));
    assert_int_equal(probe_count, 12);
    assert_int_equal(train_count, COUNT - 12);
    for (int i = 0; i < 10; i++) assert_int_equal(places[probes[i]].row, 9);
    assert_int_equal(probes[11] - probes[10], 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(probabilities_are_a_softmax_at_any_scale),
        SCRATCH_TEST(ties_and_scores_that_are_not_finite_still_give_probabilities),
        SCRATCH_TEST(confidence_fades_with_the_distance_from_a_label),
        SCRATCH_TEST(only_the_confidence_of_an_old_model_falls_below_a_guess),
        SCRATCH_TEST(a_blob_spares_a_strip_and_scattered_labels_one_in_ten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
