/* suggest, and training on its points beside the old labels. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/numbers.h"
#include "io/labels/labels.h"
#include "support/cubes.h"
#include "support/tool.h"

enum { ROWS = 40, COLS = 60, BANDS = 2 };

#define TEXT(...) cbl_pool_printf(&scratch_pool, __VA_ARGS__)
#define SUGGEST(cube, name)                                                                                  \
    "suggest", cube, scratch(name), "--model", scratch("model.safetensors"), "--json", "--overwrite",        \
        "--threads=1"

/* A ramp from left to right, whose two ends are the classes, so that they meet in the middle. The top five
 * rows have no data. */
static const char *ramp(const char *name, cbl_cube_info info)
{
    if (!info.rows) info.rows = ROWS, info.cols = COLS;
    info.bands = BANDS;
    const int count = info.rows * info.cols * BANDS;
    float *values = CBL_NEW(&scratch_pool, float, count);
    for (int i = 0; i < count; i++) {
        const float along = (float)(i / BANDS % info.cols) / (float)(info.cols - 1);
        values[i] = i / BANDS / info.cols < 5 ? NAN : 1 + (i % BANDS ? along : 1 - along);
    }
    return scratch_cube(name, &info, values);
}

static const char *train(void)
{
    const char *cube = ramp("ramp.tif", (cbl_cube_info){0});
    const char *old = scratch_text("old.csv", "row,col,crop\n10,0,oats\n20,5,oats\n30,10,oats\n"
                                              "10,59,=rye\n20,54,=rye\n30,49,=rye\n");
    run_ok("train", "classifier", cube, "--labels", old, "--method=svm", "--validate=none", "--threads=1",
           "-o", scratch("model.safetensors"));
    return cube;
}

typedef struct {
    int count, row[ROWS * COLS], col[ROWS * COLS];
} picks;

static const picks *picks_of(tool_run run)
{
    const json_t *points = json_object_get(run.json, "points");
    picks *p = CBL_NEW(&scratch_pool, picks, 1);
    for (; p->count < (int)json_array_size(points); p->count++) {
        p->row[p->count] = (int)cbl_number_at(json_array_get(points, p->count), "row");
        p->col[p->count] = (int)cbl_number_at(json_array_get(points, p->count), "col");
    }
    return p;
}

static double least_distance(const picks *p)
{
    double min = INFINITY;
    for (int i = 0; i < p->count; i++)
        for (int j = 0; j < i; j++) min = fmin(min, hypot(p->row[i] - p->row[j], p->col[i] - p->col[j]));
    return min;
}

TEST(the_least_certain_pixels_are_picked_apart_whatever_the_tiles)
{
    const char *cube = train();
    static const char *const strategies[] = {"margin", "entropy"};
    for (int s = 0; s < CBL_COUNT(strategies); s++) {
        const picks *p =
            picks_of(run_ok(SUGGEST(cube, "a.csv"), "--count=4", "--spacing=5", "--strategy", strategies[s]));
        assert_int_equal(p->count, 4);
        assert_true(least_distance(p) >= 5);
        for (int i = 0; i < p->count; i++) assert_in_range(p->col[i], 29, 30);
    }
    tool_run run = run_ok(SUGGEST(cube, "a.csv"), "--count=21");
    assert_near(run_number(run, "eligible"), 35 * COLS, 0);
    assert_near(run_number(run, "spacing"), 5, 1e-9); /* half of sqrt(2100 / 21) */
    assert_int_equal(picks_of(run)->count, 21);
    assert_true(least_distance(picks_of(run)) >= 5);

    run_ok(SUGGEST(cube, "a.csv"), "--strategy=random");
    run_ok(SUGGEST(cube, "b.csv"), "--strategy=random", "--tile=16");
    assert_true(files_equal(scratch("a.csv"), scratch("b.csv")));
    run_ok(SUGGEST(cube, "b.csv"), "--strategy=random", "--seed=1");
    assert_false(files_equal(scratch("a.csv"), scratch("b.csv")));
}

TEST(a_scene_with_more_pixels_than_are_kept_gives_the_same_picks_in_any_tiles)
{
    train();
    const char *cube = ramp("large.npy", (cbl_cube_info){.rows = 420, .cols = 480});
    const picks *p = picks_of(run_ok(SUGGEST(cube, "a.csv"), "--count=10", "--spacing=20"));
    assert_int_equal(p->count, 10);
    for (int i = 0; i < p->count; i++) assert_in_range(p->col[i], 239, 240);
    run_ok(SUGGEST(cube, "a.csv"), "--strategy=random", "--count=900");
    run_ok(SUGGEST(cube, "b.csv"), "--strategy=random", "--count=900", "--tile=77");
    assert_true(files_equal(scratch("a.csv"), scratch("b.csv")));
}

TEST(picks_keep_to_the_pool_and_avoid_labels_and_missing_data)
{
    const char *cube = train();
    const char *pool = scratch_text("pool.csv", "row,col\n2,30\n10,0\n7,7\n8,31\n");
    tool_run run = run_ok(SUGGEST(cube, "a.csv"), "--labels", scratch("old.csv"), "--pool", pool);
    assert_contains(run.err, "only 2 points");
    assert_string_equal(file_contents(scratch("a.csv"), NULL),
                        "rank,x,y,row,col,class,guess\n1,31.5,-8.5,8,31,,\"'=rye\"\n2,7.5,-7.5,7,7,,oats\n");
    run_fails(1, "nothing is left", SUGGEST(cube, "b.shp"), "--labels", scratch("old.csv"), "--labels",
              scratch("a.csv"), "--pool", pool);
    run_fails(1, "is an input", SUGGEST(cube, "a.csv"), "--labels", scratch("a.csv"));
    run_fails(2, ".gpkg", SUGGEST(cube, "b.kml"));
    assert_int_equal(scratch_count(), 5);
}

/* The guesses stand in for filled-in classes. */
static void check_read_back(const char *cube_path, const char *name, const picks *p)
{
    cbl_job job = cbl_job_default();
    cbl_source *cube;
    cbl_labels labels = {0};
    assert_ok(cbl_open_cube(&cube, &job, cube_path, NULL, &err));
    assert_fails(cbl_read_labels(&labels, &job, scratch(name), cube, NULL, &err), CBL_ERR_INPUT,
                 "no feature has a class");
    assert_ok(
        cbl_read_labels(&labels, &job, scratch(name), cube, &(cbl_label_options){.field = "guess"}, &err));
    assert_int_equal(labels.count, p->count);
    for (int i = 0; i < p->count; i++)
        assert_true(cbl_labels_next(&labels, (cbl_window){p->row[i], p->col[i], 1, 1}, -1) >= 0);
    cbl_labels_free(&labels);
    cbl_source_free(cube);
    cbl_job_free(&job);
}

TEST(every_format_reads_back_as_the_same_pixels_on_every_kind_of_grid)
{
    train();
    cbl_control_point bent[16];
    for (int i = 0; i < CBL_COUNT(bent); i++) {
        const double col = 20 * (i % 4), row = 13 * (i >> 2);
        bent[i] =
            (cbl_control_point){col, row, 4e5 + 3 * col + row * row / 40, 5e6 - 3 * row + col * col / 90, 0};
    }
    const cbl_cube_info grids[] = {
        {.crs = UTM_33N, .has_transform = true, .transform = {4e5, 0.04, 0.03, 5e6, 0.03, -0.04}},
        {0},
        {.has_transform = true, .transform = {10, 0.5, 0, 50, 0, -0.5}},
        {.control = {CBL_COUNT(bent), bent, .crs = UTM_33N}},
    };
    static const char *const names[] = {"a.csv", "a.geojson", "a.gpkg", "a.shp"};
    for (int g = 0; g < CBL_COUNT(grids); g++) {
        const char *cube = ramp(TEXT("grid%d.tif", g), grids[g]);
        for (int n = 0; n < CBL_COUNT(names); n++)
            check_read_back(cube, names[n], picks_of(run_ok(SUGGEST(cube, names[n]), "--strategy=random")));
        assert_int_equal(file_exists(scratch("a.prj")), g == 0 || g == 3);
    }
}

TEST(a_point_lies_at_its_pixels_centre_on_the_ground)
{
    train();
    /* Turned a quarter, with pixel (7, 9) on the equator at the zone's meridian. */
    const char *cube = ramp(
        "turned.tif",
        (cbl_cube_info){.crs = UTM_33N, .has_transform = true, .transform = {499925, 0, 10, -95, 10, 0}});
    run_ok(SUGGEST(cube, "a.geojson"), "--pool", scratch_text("pool.csv", "row,col\n7,9\n"));
    json_t *file = json_load_file(scratch("a.geojson"), 0, NULL);
    double lon, lat;
    assert_int_equal(json_unpack(file, "{s[{s{s[FF]}}]}", "features", "geometry", "coordinates", &lon, &lat),
                     0);
    json_decref(file);
    assert_near(lon, 15, 1e-9);
    assert_near(lat, 0, 1e-9);
}

static const char *classes_of(tool_run run)
{
    const json_t *classes = json_object_get(run.json, "classes");
    const char *text = "";
    for (size_t k = 0; k < json_array_size(classes); k++) {
        const json_t *class = json_array_get(classes, k);
        text = TEXT("%s%g %s %g;", text, cbl_number_at(class, "id"), cbl_text_at(class, "name"),
                    cbl_number_at(class, "labelled"));
    }
    return text;
}

#define RETRAIN(cube, old, new)                                                                              \
    "train", "classifier", cube, "--labels", old, "--labels", new, "--method=svm", "--validate=none", "-o",  \
        scratch("next.safetensors"), "--overwrite", "--json", "--threads=1"

TEST(filled_in_points_join_the_old_labels_by_name_or_id)
{
    const char *cube = train();
    const char *old =
        scratch_text("from1.csv", "row,col,a,b\n11,1,oats,x\n21,6,oats,x\n11,60,rye,x\n21,55,rye,x\n");
    const char *filled = scratch_text("new.csv", "rank,x,y,row,col,class,guess\n"
                                                 "1,29.5,-8.5,8,29,Oats,rye\n"
                                                 "2,30.5,-18.5,18,30,,oats\n"
                                                 "3,31.5,-28.5,28,31,2,oats\n"
                                                 "4,32.5,-38.5,38,32,barley,oats\n"
                                                 "5,0.5,-10.5,10,0,rye,oats\n"
                                                 "6,59.5,-10.5,10,59,rye,rye\n");
    tool_run run = run_ok(RETRAIN(cube, old, filled), "--field=a", "--label-crs=pixel1");
    assert_string_equal(classes_of(run), "1 oats 2;2 rye 3;3 barley 1;");
    assert_contains(run.err, "adds a new class, 'barley'");
    assert_contains(run.err, "disagree on them: 1");

    const char *ids = scratch_text("ids.csv", "row,col,class\n10,0,4\n10,59,7\n");
    run_fails(1, "only numbers them", RETRAIN(cube, ids, scratch("old.csv")));
}

TEST(assess_excludes_the_pixels_of_every_file)
{
    const char *cube = train(), *map = scratch("map.tif");
    run_ok("classify", cube, map, "--model", scratch("model.safetensors"));
    tool_run run = run_ok("assess", map, "--labels", scratch("old.csv"), "--json", "--exclude",
                          scratch_text("a.csv", "row,col\n10,0\n20,5\n"), "--exclude",
                          scratch_text("b.csv", "row,col\n20,5\n10,59\n"));
    assert_near(run_number(run, "excluded"), 3, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_least_certain_pixels_are_picked_apart_whatever_the_tiles),
        SCRATCH_TEST(a_scene_with_more_pixels_than_are_kept_gives_the_same_picks_in_any_tiles),
        SCRATCH_TEST(picks_keep_to_the_pool_and_avoid_labels_and_missing_data),
        SCRATCH_TEST(every_format_reads_back_as_the_same_pixels_on_every_kind_of_grid),
        SCRATCH_TEST(a_point_lies_at_its_pixels_centre_on_the_ground),
        SCRATCH_TEST(filled_in_points_join_the_old_labels_by_name_or_id),
        SCRATCH_TEST(assess_excludes_the_pixels_of_every_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
