/* Benchmarks of classifiers, on a part of Indian Pines with a few bands. */
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/numbers.h"
#include "benchmark/recipe.h"
#include "classify/method.h"
#include "io/labels/labels.h"
#include "io/paths.h"
#include "support/cubes.h"
#include "support/pages.h"

enum { SIDE = 30, BANDS = 12, PIXELS = SIDE * SIDE };

#define TEXT(...) cbl_pool_printf(&scratch_pool, __VA_ARGS__)
#define BENCHMARK                                                                                            \
    "benchmark", scratch("recipe.json"), scratch("out"), "--data", scratch("data"), "--threads=1", "--json"

static const char *write_labels(const char *name, const float *ids)
{
    cbl_job job = cbl_job_default();
    job.overwrite = true;
    cbl_labels labels = {0};
    for (int i = 0; i < PIXELS; i++)
        if (ids[i] > 0)
            assert_ok(
                cbl_labels_append(&labels, &job, (cbl_label){i / SIDE, i % SIDE, (int)ids[i], 0}, &err));
    assert_ok(cbl_labels_complete(&labels, name, &(cbl_cube_info){.rows = SIDE, .cols = SIDE},
                                  &(cbl_classes){0}, &err));
    cbl_sink *sink;
    assert_ok(cbl_write_labels(&sink, &job, scratch(name), &labels, NULL, &err));
    assert_ok(sink->commit(sink, &err));
    cbl_sink_free(sink);
    cbl_labels_free(&labels);
    cbl_job_free(&job);
    return scratch(name);
}

static float *read_ids(const char *path, int top)
{
    cbl_job job = cbl_job_default();
    cbl_labels labels = {0};
    assert_ok(cbl_read_labels(&labels, &job, path, NULL, NULL, &err));
    float *ids = CBL_NEW(&scratch_pool, float, PIXELS);
    for (ptrdiff_t i = -1; (i = cbl_labels_next(&labels, (cbl_window){top, top, SIDE, SIDE}, i)) >= 0;)
        ids[(labels.items[i].row - top) * SIDE + labels.items[i].col - top] = (float)labels.items[i].id;
    cbl_labels_free(&labels);
    cbl_job_free(&job);
    return ids;
}

/* Returns its labels. */
static float *add_scene(const char *cube, const char *labels, int top)
{
    const cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    float *values = CBL_NEW(&scratch_pool, float, PIXELS, BANDS);
    for (int i = 0; i < PIXELS * BANDS; i++)
        values[i] =
            cbl_tile_pixel(&pines, top + i / BANDS / SIDE, top + i / BANDS % SIDE)[5 + 15 * (i % BANDS)];
    mkdir(scratch("data"), 0700);
    scratch_cube(cube, &(cbl_cube_info){SIDE, SIDE, .bands = BANDS}, values);
    float *ids = read_ids(INDIAN_PINES "/labels.npy", top);
    if (labels) write_labels(labels, ids);
    return ids;
}

/* The text has ' for ". */
static void write_json(const char *name, const char *text)
{
    char *json = TEXT("%s", text);
    for (char *c = json; (c = strchr(c, '\''));) *c = '"';
    scratch_text(name, json);
}

static void set_up(const char *changes)
{
    if (!file_exists(scratch("data"))) add_scene("data/farm.npy", "data/farm_gt.npy", 20);
    write_json("base.json",
               "{'task': 'classify', 'data': {'farm': {'files': ['farm.npy'], 'labels': ['farm_gt.npy']}},"
               " 'cases': {'n4': {'per_class': 4}},"
               " 'methods': {'A': {'method': 'svm', 'set': {'c': 100, 'gamma': 0.5}}}}");
    write_json("recipe.json", TEXT("{'extends': 'base.json', %s}", changes));
}

static double result(tool_run run, int row, const char *key)
{
    return cbl_number_at(json_array_get(json_object_get(run.json, "results"), row), key);
}

static tool_run by_hand(int seed, const char *gamma)
{
    run_ok("split", scratch("data/farm_gt.npy"), scratch("train.npy"), scratch("test.npy"), "--per-class=4",
           "--overwrite", TEXT("--seed=%d", seed));
    run_ok("classify", scratch("data/farm.npy"), scratch("map.npy"), "--labels", scratch("train.npy"),
           "--method=svm", "--set=c=100", "--set", gamma, "--validate=none", "--overwrite", "--threads=1");
    return run_ok("assess", scratch("map.npy"), "--labels", scratch("test.npy"), "--json");
}

TEST(scores_and_paired_gains_are_those_of_the_same_commands_by_hand)
{
    set_up("'runs': 2, 'maps': true, 'data': {'farm': {'classes': ['a', '<b>&']}}, 'methods': {'B': "
           "{'method': 'svm', "
           "'set': {'c': 100, 'gamma': 9}, 'against': 'A', 'published': {'n4': {'oa': 12.34, 'classes': [1, "
           "56.78]}}}}");
    double oa[2][2], first_class = 0;
    for (int r = 0; r < 2; r++) {
        oa[r][1] = 100 * run_number(by_hand(7 + r, "gamma=9"), "oa");
        const tool_run run = by_hand(7 + r, "gamma=0.5");
        oa[r][0] = 100 * run_number(run, "oa");
        first_class +=
            50 * cbl_number_at(json_array_get(json_object_get(run.json, "classes"), 0), "producers");
    }
    const tool_run run = run_ok(BENCHMARK, "--seed=7");
    const double gains[] = {oa[0][1] - oa[0][0], oa[1][1] - oa[1][0]};
    assert_true(fabs(gains[0] - gains[1]) > 0.01);
    assert_near(result(run, 0, "oa"), (oa[0][0] + oa[1][0]) / 2, 1e-9);
    assert_near(result(run, 0, "oa_deviation"), fabs(oa[0][0] - oa[1][0]) / sqrt(2), 1e-9);
    assert_near(result(run, 1, "oa_gain"), (gains[0] + gains[1]) / 2, 1e-9);
    assert_near(result(run, 1, "oa_gain_deviation"), fabs(gains[0] - gains[1]) / sqrt(2), 1e-9);
    assert_near(result(run, 1, "wins"), (gains[0] > 0) + (gains[1] > 0), 0);
    const char *tables = file_contents(scratch("out/results.md"), NULL);
    assert_contains(tables, TEXT("| %.2f |", first_class));
    assert_contains(tables, "| 12.34 |");
    assert_contains(tables, "| 2 \\<b\\>\\& | 56.78 |");
    const char *page = read_page(scratch("out/results.html"));
    const float id = read_ids(scratch("out/runs/n4/B/farm-run1.tif"), 0)[3 * SIDE + 17];
    assert_memory_equal(image_pixel(read_image(page, "B"), 3, 17),
                        cbl_class_of(&(cbl_classes){0}, (int)id).colour, 3);

    /* A second command finds everything done, times included, and refuses other settings. */
    const char *runs = file_contents(scratch("out/runs.csv"), NULL);
    run_ok(BENCHMARK, "--seed=7");
    assert_string_equal(file_contents(scratch("out/runs.csv"), NULL), runs);
    run_fails(1, "another 'seed'", BENCHMARK);
}

TEST(rounds_add_true_labels_from_a_pool_that_is_apart_from_the_test_pixels)
{
    set_up("'plot': 'Labels', 'cases': {'n4': {'pool': 0.5, 'at': 0}, 'more': {'per_class': 4, 'pool': 0.5, "
           "'rounds': 2, 'count': 5, 'at': 10}}");
    const tool_run run = run_ok(BENCHMARK);
    assert_near(result(run, 1, "training_pixels"), result(run, 0, "training_pixels") + 10, 0);
    assert_contains(read_page(scratch("out/results.html")), "<path");

    const float *all = read_ids(scratch("data/farm_gt.npy"), 0),
                *pool = read_ids(scratch("out/splits/more/farm-run1-pool.npy"), 0),
                *test = read_ids(scratch("out/splits/more/farm-run1-test.npy"), 0);
    for (int i = 0; i < PIXELS; i++) assert_near(pool[i] + test[i], all[i], 0);
    cbl_paths files;
    assert_ok(cbl_list_files(&files, scratch("out/rounds/"), &scratch_pool, &err));
    int rounds = 0;
    for (int f = 0; f < files.count; f++) {
        if (!cbl_has_extension(files.paths[f], ".npy")) continue;
        const float *trained = read_ids(files.paths[f], 0);
        for (int i = 0; i < PIXELS; i++) assert_true(trained[i] == 0 || trained[i] == pool[i]);
        rounds++;
    }
    assert_int_equal(rounds, 2);
}

TEST(a_mask_fixes_the_split_and_a_case_without_it_is_left_out)
{
    set_up("'data': {'farm': {'train_labels': ['mask.npy']}}, 'cases': {'fixed': {'fixed': true}}");
    assert_contains(run_ok(BENCHMARK).err, "The case fixed is left out");
    float mask[PIXELS];
    for (int i = 0; i < PIXELS; i++) mask[i] = i % SIDE < 9 ? 99 : 0;
    write_labels("data/mask.npy", mask);
    run_ok(BENCHMARK);
    const float *all = read_ids(scratch("data/farm_gt.npy"), 0),
                *train = read_ids(scratch("out/splits/fixed/farm-run1-train.npy"), 0),
                *test = read_ids(scratch("out/splits/fixed/farm-run1-test.npy"), 0);
    for (int i = 0; i < PIXELS; i++) {
        assert_near(train[i], mask[i] > 0 ? all[i] : 0, 0);
        assert_near(test[i], mask[i] > 0 ? 0 : all[i], 0);
    }
    assert_contains(file_contents(scratch("out/results.md"), NULL),
                    "| Method | OA (%), n4 | OA (%), fixed | Training (s), n4 |");
}

TEST(tiles_are_joined_and_held_out_whole)
{
    enum { TILES = 4, TILE_ROWS = SIDE + 32 };
    for (int t = 0; t < TILES; t++) add_scene(TEXT("data/t%d.npy", t), TEXT("data/t%d.png", t), 20 + t);
    set_up("'data': {'farm': {'tiles': true, 'files': ['t*.npy'], 'labels': ['t*.png']}},"
           " 'cases': {'n4': null, 'half': {'fraction': 0.5, 'by_region': true}}");
    run_ok(BENCHMARK);
    const cbl_tile mosaic = read_cube(scratch("out/mosaics/farm.npy")),
                   last = read_cube(scratch("data/t3.npy"));
    assert_all_near(cbl_tile_pixel(&mosaic, 3 * TILE_ROWS, 0), last.values, (size_t)PIXELS * BANDS, 0);
    assert_true(isnan(*cbl_tile_pixel(&mosaic, SIDE, 0)));
    cbl_job job = cbl_job_default();
    int sides[TILES] = {0}, trained = 0;
    for (int side = 1; side <= 2; side++) {
        cbl_labels labels = {0};
        assert_ok(cbl_read_labels(
            &labels, &job, scratch(TEXT("out/splits/half/farm-run1-%s.npy", side == 1 ? "train" : "test")),
            NULL, NULL, &err));
        for (size_t i = 0; i < labels.count; i++) sides[labels.items[i].row / TILE_ROWS] |= side;
        cbl_labels_free(&labels);
    }
    for (int t = 0; t < TILES; t++) {
        assert_in_range(sides[t], 1, 2);
        trained += sides[t] == 1;
    }
    assert_int_equal(trained, TILES / 2);
    cbl_job_free(&job);
}

TEST(the_recipes_own_settings_reach_training_and_mapping)
{
    set_up("'set': {'preprocess': 'snv', 'c': 1}, 'unknown': 1");
    const double strict = result(run_ok(BENCHMARK), 0, "oa");
    const char *record = file_contents(scratch("out/runs/n4/A/farm-run1.json"), NULL);
    assert_contains(record, "\"preprocess\": \"snv\"");
    assert_contains(record, "\"c\": 100");
    set_up("'set': {'preprocess': 'snv'}, 'unknown': 0");
    assert_true(result(run_ok(BENCHMARK, "--overwrite"), 0, "oa") > strict + 20);
}

TEST(a_network_starts_from_one_model_of_another_scene)
{
    set_up("'steps': 3, 'runs': 2, 'data': {'other': {'files': ['other.npy'], 'labels': ['other_gt.npy'], "
           "'source_only': true}}, "
           "'methods': {'T': {'method': 'cnn2d', 'set': {'batch': 4}, 'from': {'data': 'other', 'steps': 2, "
           "'set': {'patch': 5}}}}");
    assert_contains(run_ok(BENCHMARK).err, "T is left out");
    add_scene("data/other.npy", "data/other_gt.npy", 70);
    const tool_run run = run_ok(BENCHMARK);
    assert_int_equal(count_words(run.err, "other_gt.npy:"), 1);
    assert_int_equal(count_words(run.err, "starting from"), 2);
    assert_near(result(run, 1, "steps"), 3, 0);
    assert_contains(file_contents(scratch("out/results.md"), NULL), "| 3 | default |");
}

TEST(methods_that_learn_from_test_pixels_are_called_transductive)
{
    set_up("'steps': 1, 'methods': {'G': {'method': 'gan1d'}, 'S': {'method': 'sae'}, "
           "'L': {'method': 'gan1d', 'set': {'unlabelled': false}}}");
    run_ok(BENCHMARK);
    const char *tables = file_contents(scratch("out/results.md"), NULL);
    assert_contains(tables, "G is transductive");
    assert_contains(tables, "S is transductive");
    assert_int_equal(count_words(tables, "is transductive"), 2);
}

TEST(maps_of_the_users_own_are_scored_on_each_runs_split)
{
    set_up("'runs': 2");
    mkdir(scratch("mine"), 0700);
    mkdir(scratch("mine/n4"), 0700);
    float *ids = read_ids(scratch("data/farm_gt.npy"), 0);
    write_labels("mine/n4/farm-run1.npy", ids);
    for (int i = 0; i < PIXELS; i++) ids[i] = 99;
    write_labels("mine/n4/farm-run2.npy", ids);
    assert_near(result(run_ok(BENCHMARK, "--external", TEXT("mine=%s", scratch("mine"))), 1, "oa"), 50, 1e-9);
}

TEST(the_surveys_scenes_are_found_as_they_are_distributed)
{
    float *ids = add_scene("data/2013_IEEE_GRSS_DF_Contest_CASI.tif", NULL, 20), few[PIXELS];
    int trained = 0;
    for (int i = 0; i < PIXELS; i++) trained += (few[i] = i % 23 ? 0 : ids[i]) > 0;
    write_labels("data/2013_IEEE_GRSS_DF_Contest_Samples_TR.tif", few);
#define HOUSTON                                                                                              \
    "benchmark", "li2019-houston", scratch("out"), "--data", scratch("data"), "--methods=svm", "--runs=1",   \
        "--json", "--threads=1"
    run_fails(1, "houston: its test labels", HOUSTON);
    write_labels("data/2013_IEEE_GRSS_DF_Contest_Samples_VA.tif", ids);
    const tool_run run = run_ok(HOUSTON);
    assert_near(result(run, 0, "training_pixels"), trained, 0);
    assert_true(isnan(result(run, 0, "oa_published")));
    assert_contains(run.err, "houston is 30 × 30 × 12 here, and 349 × 1905 × 144 as published");
    const float *test = read_ids(scratch("out/splits/contest/houston-run1-test.npy"), 0);
    for (int i = 0; i < PIXELS; i++) assert_near(test[i], ids[i] - few[i], 0);
}

TEST(published_accuracies_hold_only_for_their_split)
{
    set_up("'methods': {'A': {'published': {'n4': {'oa': 12.34, 'classes': [1, 56.78]}}}}");
    assert_int_equal(rename(scratch("recipe.json"), scratch("article.json")), 0);
    write_json("recipe.json", "{'extends': 'article.json', 'preset': 'article'}");
    assert_near(result(run_ok(BENCHMARK), 0, "oa_published"), 12.34, 0);
    assert_contains(read_page(scratch("out/results.html")), "Published accuracy of each class");

    write_json("recipe.json", "{'extends': 'article.json', 'cases': {'n4': {'per_class': 3}}}");
    assert_true(isnan(result(run_ok(BENCHMARK, "--overwrite"), 0, "oa_published")));
    const char *page = read_page(scratch("out/results.html"));
    assert_null(strstr(page, "Published accuracy of each class"));
    assert_contains(page, "left out for the case n4");
}

TEST(one_recipe_has_every_classifier)
{
    const cbl_shipped_text *shipped = cbl_shipped_texts;
    while (strcmp(shipped->name, "pines-methods") != 0) shipped++;
    for (int i = 0; cbl_classify_methods[i]; i++)
        assert_contains(shipped->text, TEXT("{\"method\": \"%s\"", cbl_classify_methods[i]->name));
}

TEST(mistakes_are_named_before_anything_is_written)
{
    static const char *const mistakes[][2] = {
        {"'cases': {'n4': {'fraction': 0.1}}", "either 'per_class' or 'fraction'"},
        {"'cases': {'n4': {'per_class': null, 'fraction': 10}}", "such as 0.1 for 10%"},
        {"'cases': {'n4': {'rounds': 2}}", "'rounds' needs"},
        {"'methods': {'A': {'method': 'bicubic'}}", "not to classify"},
        {"'methods': {'A': {'set': {'gamma': 'high'}}}", "gamma"},
        {"'methods': {'A': {'against': 'Z'}}", "unknown method 'Z'"},
        {"'methods': {'A': {'strategy': 'margn'}}", "margin"},
        {"'methods': {'A': {'from': {'data': 'farm'}}}", "only a network"},
        {"'methods': {'N': {'method': 'cnn2d', 'from': {'data': 'farm'}}}", "must be 'source_only'"},
    };
    for (int i = 0; i < CBL_COUNT(mistakes); i++) {
        set_up(mistakes[i][0]);
        run_fails(1, mistakes[i][1], BENCHMARK);
    }
    assert_false(file_exists(scratch("out")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(scores_and_paired_gains_are_those_of_the_same_commands_by_hand),
        SCRATCH_TEST(rounds_add_true_labels_from_a_pool_that_is_apart_from_the_test_pixels),
        SCRATCH_TEST(a_mask_fixes_the_split_and_a_case_without_it_is_left_out),
        SCRATCH_TEST(tiles_are_joined_and_held_out_whole),
        SCRATCH_TEST(the_recipes_own_settings_reach_training_and_mapping),
        SCRATCH_TEST(a_network_starts_from_one_model_of_another_scene),
        SCRATCH_TEST(methods_that_learn_from_test_pixels_are_called_transductive),
        SCRATCH_TEST(maps_of_the_users_own_are_scored_on_each_runs_split),
        SCRATCH_TEST(the_surveys_scenes_are_found_as_they_are_distributed),
        SCRATCH_TEST(published_accuracies_hold_only_for_their_split),
        SCRATCH_TEST(one_recipe_has_every_classifier),
        SCRATCH_TEST(mistakes_are_named_before_anything_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
