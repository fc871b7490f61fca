#include <string.h>

#include "cubelens.h"
#include "support/tool.h"

#define CUBE (INDIAN_PINES "/cube.npy")
#define LABELS (INDIAN_PINES "/labels.npy")
#define CROP scratch("crop.npy")
#define TINY_DFFN                                                                                            \
    "--method", "dffn", "--set", "patch=3", "--set", "blocks=1", "--set", "batch=8", "--threads", "1"

/* Cuts CROP from the scene, and draws labels on it. */
static const char *few_labels(const char *name, const char *seed)
{
    if (!file_exists(CROP)) {
        run_ok("convert", CUBE, CROP, "--window", "20,30,48,40", "--bands", "11..50");
        run_ok("convert", LABELS, scratch("labels.npy"), "--window", "20,30,48,40");
    }
    run_ok("split", scratch("labels.npy"), scratch(name), scratch("test.npy"), "--per-class", "5",
           "--classes", "2,11,12", "--seed", seed, "--overwrite");
    return scratch(name);
}

TEST(svm_reaches_its_accuracy_on_indian_pines)
{
    const char *train = scratch("train.npy"), *test = scratch("test.npy"), *map = scratch("map.png");
    run_ok("split", LABELS, train, test, "--fraction", "0.1");
    tool_run run = run_ok("classify", CUBE, map, "--labels", train, "--method", "svm", "--set", "c=100",
                          "--validate", "none", "--json");
    assert_string_equal(json_string_value(json_object_get(run.json, "method")), "svm");
    assert_true(json_is_null(json_object_get(run.json, "validation")));
    assert_true(run_number(run_ok("assess", map, "--labels", test, "--json"), "oa") > 0.78);
}

/* On this draw, a kernel that reaches no neighbour has the best score in the folds, by luck. */
TEST(svm_tunes_soundly_on_five_labels_a_class)
{
    const char *train = scratch("train.npy"), *test = scratch("test.npy"), *map = scratch("map.png");
    run_ok("split", LABELS, train, test, "--per-class", "5", "--seed", "143");
    run_ok("classify", CUBE, map, "--labels", train, "--method", "svm", "--validate", "none");
    assert_true(run_number(run_ok("assess", map, "--labels", test, "--json"), "oa") > 0.4);
}

TEST(the_default_reaches_its_accuracy_on_indian_pines)
{
    const char *train = scratch("train.npy"), *test = scratch("test.npy"), *map = scratch("map.png");
    run_ok("split", LABELS, train, test, "--per-class", "10");
    const tool_run run = run_ok("classify", CUBE, map, "--labels", train, "--validate", "none");
    assert_contains(run.err, "160 labelled pixels in 16 classes");
    assert_true(run_number(run_ok("assess", map, "--labels", test, "--json"), "oa") > 0.85);
}

TEST(a_saved_default_gives_the_same_map)
{
    const char *train = few_labels("train.npy", "0"), *model = scratch("m.safetensors");
    run_ok("classify", CROP, scratch("direct.npy"), "--labels", train);
    tool_run run = run_ok("train", "classifier", CROP, "--labels", train, "-o", model, "--steps", "9",
                          "--minutes", "5", "--json");
    assert_true(run_number(run, "parameters") > 3 * 200 && run_number(run, "seconds") > 0);
    assert_contains(run.err, "--steps has no effect");
    run_ok("classify", CROP, scratch("saved.npy"), "--model", model, "--tile", "20");
    assert_true(files_equal(scratch("direct.npy"), scratch("saved.npy")));

    run_ok("train", "classifier", CROP, "--labels", train, "-o", scratch("again.safetensors"));
    assert_true(files_equal(model, scratch("again.safetensors")));
}

TEST(a_saved_network_gives_the_same_map_and_resumes)
{
    const char *train = few_labels("train.npy", "0"), *model = scratch("m.safetensors");
    run_ok("classify", CROP, scratch("direct.npy"), "--labels", train, TINY_DFFN, "--steps", "30");
    assert_false(file_exists(scratch("direct.npy.checkpoint")));
    run_ok("train", "classifier", CROP, "--labels", train, "-o", model, TINY_DFFN, "--steps", "30");
    run_ok("classify", CROP, scratch("saved.npy"), "--model", model);
    assert_true(files_equal(scratch("direct.npy"), scratch("saved.npy")));

    tool_run run = run_ok("train", "classifier", CROP, "--labels", train, "-o", model, TINY_DFFN, "--steps",
                          "35", "--resume", "--json");
    assert_near(run_number(run, "steps"), 35, 0);
    run_fails(1, "checkpoint", "train", "classifier", CROP, "--labels", few_labels("other.npy", "1"), "-o",
              model, TINY_DFFN, "--steps", "40", "--resume");
}

TEST(bad_requests_are_refused_before_training)
{
    const char *map = scratch("map.npy"), *taken = scratch_text("taken.npy", "kept");
    run_fails(2, "--labels", "classify", CUBE, map);
    run_fails(2, "--labels", "train", "classifier", CUBE, "-o", map);
    run_fails(2, "only one", "classify", CUBE, map, "--labels", LABELS, "--model", taken);
    run_fails(2, "--steps", "classify", CUBE, map, "--steps", "5", "--model", taken);
    run_fails(2, "'dffn'", "classify", CUBE, map, "--labels", LABELS, "--method", "dfnn");
    run_fails(2, "odd", "classify", CUBE, map, "--labels", LABELS, "--method", "dffn", "--set", "patch=8");
    run_fails(2, "regions", "classify", CUBE, map, "--labels", LABELS, "--validate", "folds");
    run_fails(1, "taken.npy", "classify", CUBE, map, "--model", taken);

    /* Training for this long would never let the test end. */
#define ENDLESS "--labels", LABELS, "--method", "dffn", "--steps", "10000000"
    run_fails(1, "--overwrite", "classify", CUBE, taken, ENDLESS);
    run_fails(1, "folder", "classify", CUBE, scratch("absent/map.npy"), ENDLESS);
    run_fails(1, "--overwrite", "train", "classifier", CUBE, "-o", scratch_text("m.safetensors", "kept"),
              ENDLESS);
    assert_int_equal(scratch_count(), 2);
}

static bool stop_at_mapping(void *user, const cbl_progress *progress)
{
    (void)user;
    return strcmp(progress->task, "classifying") != 0;
}

TEST(a_network_outlives_a_cancelled_map)
{
    const char *train = few_labels("train.npy", "0"), *map = scratch("map.npy");
    const char *flags[][2] = {{"labels", train},   {"method", "dffn"}, {"steps", "5"},  {"set", "patch=3"},
                              {"set", "blocks=1"}, {"set", "batch=8"}, {"threads", "1"}};
    cbl_options *options = cbl_options_new();
    for (int i = 0; i < 7; i++) assert_ok(cbl_options_set(options, flags[i][0], flags[i][1], &err));
    cbl_options_listen(options, &(cbl_listener){.progress = stop_at_mapping});
    assert_fails(cbl_classify(CROP, map, options, NULL, &err), CBL_ERR_CANCELLED, "classifying");
    cbl_options_free(options);

    tool_run run = run_ok("classify", CROP, map, "--labels", train, TINY_DFFN, "--steps", "5", "--resume");
    assert_contains(run.err, "resuming from step 5");
    assert_false(file_exists(scratch("map.npy.checkpoint")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(svm_reaches_its_accuracy_on_indian_pines),
        SCRATCH_TEST(svm_tunes_soundly_on_five_labels_a_class),
        SCRATCH_TEST(the_default_reaches_its_accuracy_on_indian_pines),
        SCRATCH_TEST(a_saved_default_gives_the_same_map),
        SCRATCH_TEST(a_saved_network_gives_the_same_map_and_resumes),
        SCRATCH_TEST(bad_requests_are_refused_before_training),
        SCRATCH_TEST(a_network_outlives_a_cancelled_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
