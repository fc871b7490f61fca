/* The options reduce, pcs and window, and what the classical methods make of hard scenes. */
#include <math.h>

#include "base/numbers.h"
#include "support/cubes.h"
#include "support/numbers.h"
#include "support/tool.h"

enum { SIDE = 20, PIXELS = SIDE * SIDE };

static const char *cube, *labels, *truth;

/* Two fields, whose every band differs by `contrast`, in noise of -1..1. Every fifth pixel is labelled. */
static float *make_scene(int bands, float contrast)
{
    cbl_random random = cbl_random_stream(3, 0);
    float *values = random_values(&random, (size_t)PIXELS * bands), ids[PIXELS], some[PIXELS];
    for (int i = 0; i < PIXELS; i++) {
        ids[i] = i < PIXELS / 2 ? 1 : 2;
        some[i] = (i + 2 * (i / SIDE)) % 5 ? 0 : ids[i];
        for (int b = 0; b < bands; b++) values[i * bands + b] += 5 + ids[i] * contrast;
    }
    const cbl_cube_info map = {.rows = SIDE, .cols = SIDE, .bands = 1};
    cube = scratch_cube("cube.npy", &(cbl_cube_info){.rows = SIDE, .cols = SIDE, .bands = bands}, values);
    labels = scratch_cube("labels.npy", &map, some);
    truth = scratch_cube("truth.npy", &map, ids);
    return values;
}

#define CLASSIFY                                                                                             \
    "classify", cube, scratch("map.npy"), "--labels", labels, "--overwrite", "--threads=1", "--json"

static double accuracy(const char *against)
{
    return run_number(run_ok("assess", scratch("map.npy"), "--labels", against, "--json"), "oa");
}

/* With more bands than labels, LDA parts any labels that it has seen. */
TEST(validation_does_not_let_lda_see_what_it_holds_out)
{
    make_scene(100, 0);
    const tool_run run = run_ok(CLASSIFY, "--method=svm", "--set=reduce=lda", "--validate=random");
    assert_near(json_number_value(json_object_get(json_object_get(run.json, "validation"), "oa")), 0.5, 0.2);
    assert_near(accuracy(labels), 1, 0);
}

TEST(a_window_averages_noise_away)
{
    make_scene(1, 1);
    run_ok(CLASSIFY, "--method=logistic", "--validate=none");
    assert_true(accuracy(truth) < 0.8);
    run_ok(CLASSIFY, "--method=logistic", "--validate=none", "--set=window=5");
    assert_true(accuracy(truth) > 0.95);
}

TEST(an_undeclared_fill_does_not_spread)
{
    static const char *const cases[][2] = {{"--method=elm", "--set=window=3"},
                                           {"--method=emp", "--set=pcs=1"}};
    float *values = make_scene(1, 4);
    for (int i = 0; i < PIXELS; i++)
        if (i % SIDE == 1) values[i] = 1e30f;
    cube = scratch_cube("filled.npy", &(cbl_cube_info){.rows = SIDE, .cols = SIDE, .bands = 1}, values);
    for (int i = 0; i < CBL_COUNT(cases); i++) {
        run_ok(CLASSIFY, "--validate=none", cases[i][0], cases[i][1]);
        assert_true(accuracy(truth) >= 0.95); /* a twentieth is the fill itself */
    }
}

/* As when polygons overlap the border of a scene in reflectance. */
TEST(labels_on_an_undeclared_9999_are_left_out)
{
    enum { BANDS = 4 };
    float *values = make_scene(BANDS, 4);
    for (int i = 0; i < PIXELS * BANDS; i++) values[i] = i / BANDS % SIDE == 1 ? -9999 : values[i] / 100;
    cube = scratch_cube("filled.npy", &(cbl_cube_info){.rows = SIDE, .cols = SIDE, .bands = BANDS}, values);
    static const char *const methods[] = {"cascade", "svm", "jsr"};
    for (int i = 0; i < CBL_COUNT(methods); i++) {
        const tool_run run = run_ok(CLASSIFY, "--validate=none", "--method", methods[i]);
        assert_contains(run.err, "4 of the 80 labelled pixels have no data");
        assert_near(run_number(run, "unclassified"), SIDE, 0);
        assert_near(accuracy(truth), 0.95, 0.01);
    }
}

/* Once centred, the two classes are x and -x. */
TEST(jsr_tells_opposite_classes_apart)
{
    make_scene(6, 4);
    run_ok(CLASSIFY, "--method=jsr", "--validate=none");
    assert_true(accuracy(truth) > 0.95);
}

TEST(no_setting_is_silently_ignored)
{
    make_scene(4, 2);
    assert_contains(run_ok(CLASSIFY, "--method=svm", "--validate=none", "--set=pcs=2").out, "\"pca\"");
    run_fails(2, "reduce=none keeps every band", CLASSIFY, "--method=svm", "--set=pcs=2",
              "--set=reduce=none");
    run_fails(2, "window must be odd", CLASSIFY, "--method=forest", "--set=window=4");
    run_fails(2, "patch must be odd", CLASSIFY, "--method=jsr", "--set=patch=4");
    run_fails(2, "sr to filter=bilateral", CLASSIFY, "--method=epf", "--set=sr=0.2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(validation_does_not_let_lda_see_what_it_holds_out),
        SCRATCH_TEST(a_window_averages_noise_away),
        SCRATCH_TEST(an_undeclared_fill_does_not_spread),
        SCRATCH_TEST(labels_on_an_undeclared_9999_are_left_out),
        SCRATCH_TEST(jsr_tells_opposite_classes_apart),
        SCRATCH_TEST(no_setting_is_silently_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
