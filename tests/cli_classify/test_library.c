/* Training on spectra without a scene, and mapping cubes with that. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "support/cubes.h"
#include "support/pages.h"

enum { CLASSES = 3, SPECTRA = 36, SIDE = 12, BANDS = 30 };
#define MODEL scratch("model.safetensors")
#define MAP scratch("map.tif")

/* Each class has a hump of its own, and spectra differ in their brightness and their slope. */
static double reflectance(int index, double nm)
{
    cbl_random random = cbl_random_stream(index, 1);
    const double gain = 0.8 + 0.4 * cbl_random_uniform(&random), slope = 1e-4 * cbl_random_uniform(&random);
    return gain * (0.1 + slope * (nm - 400) + 0.3 * exp(-pow((nm - 480 - 70 * (index % CLASSES)) / 40, 2)));
}

/* From 400 to 800 nm in steps of 2, times 10,000, with a gap. `stride` orders the rows. */
static const char *write_table(const char *name, int stride)
{
    FILE *file = fopen(scratch(name), "w");
    fputs("class", file);
    for (int nm = 400; nm <= 800; nm += 2) fprintf(file, ",%d", nm);
    for (int row = 0; row < SPECTRA; row++) {
        const int index = row * stride % SPECTRA;
        fprintf(file, "\n%d", 1 + index % CLASSES);
        for (int nm = 400; nm <= 800; nm += 2)
            fprintf(file, nm > 660 && nm < 700 ? "," : ",%.0f", 10000 * reflectance(index, nm));
    }
    fclose(file);
    return scratch(name);
}

/* Other spectra than the table's, whose class changes from each pixel to the next. */
static const char *write_cube(const char *name, int rows, int cols, int stride, double unit)
{
    double nm[BANDS];
    float values[SIDE * SIDE * BANDS];
    for (int b = 0; b < BANDS; b++) nm[b] = 445 + 13 * b;
    for (int i = 0; i < rows * cols * BANDS; i++)
        values[i] = (float)(unit * reflectance(300 + i / BANDS * stride % (rows * cols), nm[i % BANDS]));
    return scratch_cube(name, &(cbl_cube_info){.rows = rows, .cols = cols, .bands = BANDS, .wavelengths = nm},
                        values);
}

static void check_map(void)
{
    const cbl_tile map = read_cube(MAP);
    for (int i = 0; i < SIDE * SIDE; i++) assert_int_equal((int)map.values[i], 1 + i % CLASSES);
}

TEST(a_table_maps_a_cube_in_other_bands_and_units)
{
    const char *table = write_table("table.csv", 1), *cube = write_cube("cube.hdr", SIDE, SIDE, 1, 1);
    const char *percent = write_cube("percent.hdr", SIDE, SIDE, 1, 100);
    static const char *const runs[][2] = {{"cascade", "preprocess=light"},
                                          {"cascade", "preprocess=none"},
                                          {"svm", "preprocess=absorbance"},
                                          {"forest", "preprocess=snv"}};
    for (int i = 0; i < 4; i++) {
        run_ok("train", "classifier", table, "-o", MODEL, "--method", runs[i][0], "--set", runs[i][1],
               "--overwrite");
        const tool_run run = run_ok("classify", cube, MAP, "--model", MODEL, "--overwrite");
        assert_contains(run.err, "the 25 bands that they share");
        assert_contains(run.err, "divided by 10000");
        check_map();
        run_ok("classify", percent, MAP, "--model", MODEL, "--bad-bands", "22..30", "--overwrite");
        check_map();
    }
    run_ok("classify", cube, MAP, "--labels", table, "--overwrite");
    check_map();
    run_ok("classify", cube, percent, scratch("maps/"), "--model", MODEL);
}

/* A stream's model is fitted before any line has come, so it cannot follow the stream's units. */
TEST(a_stream_in_other_units_is_told_the_way_out)
{
    const char *table = write_table("table.csv", 1), *cube = write_cube("cube.hdr", SIDE, SIDE, 1, 1);
    const char *scan =
        cbl_pool_printf(&scratch_pool, "'%s' scan classify --model '%s' --header '%s' <'%s' >'%s'", TOOL_PATH,
                        MODEL, cube, scratch("cube.img"), scratch("ids.raw"));
    const char *const args[] = {"/bin/sh", "-c", scan, NULL};
    run_ok("train", "classifier", table, "-o", MODEL, "--set=preprocess=none");
    assert_contains(run_program(args).err, "'train classifier CUBE --labels LIBRARY'");

    run_ok("train", "classifier", cube, "--labels", table, "-o", MODEL, "--set=preprocess=none",
           "--overwrite");
    assert_int_equal(run_program(args).code, 0);
    uint16_t ids[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) ids[i] = (uint16_t)(1 + i % CLASSES);
    assert_true(files_equal(scratch("ids.raw"), scratch_bytes("right.raw", ids, sizeof ids)));
}

TEST(the_accuracy_on_a_library_is_not_given_as_that_of_the_map)
{
    const tool_run run = run_ok("classify", write_cube("cube.hdr", SIDE, SIDE, 1, 1), MAP, "--labels",
                                write_table("table.csv", 1), "--report", scratch("r.html"));
    assert_contains(run.out, "accuracy of this map: not measured\naccuracy on held-out spectra");
    assert_contains(run.out, "36 spectra in");
    const char *page = read_page(scratch("r.html"));
    assert_contains(page, "from a library of spectra");
    assert_contains(page, "not measured");
    assert_contains(page, "Accuracy on the training spectra");
    assert_null(strstr(page, "Estimated accuracy"));
}

TEST(the_order_of_rows_changes_nothing)
{
    const char *other = scratch("other.safetensors");
    run_ok("train", "classifier", write_table("a.csv", 1), "-o", MODEL);
    run_ok("train", "classifier", write_table("b.csv", 7), "-o", other);
    assert_true(files_equal(MODEL, other));
}

TEST(a_cube_of_one_row_or_column_is_a_table)
{
    const char *other = scratch("other.safetensors");
    float ids[2][SPECTRA];
    for (int i = 0; i < SPECTRA; i++) {
        ids[0][i] = (float)(1 + i % CLASSES);
        ids[1][i] = (float)(1 + i * 5 % CLASSES);
    }
    const char *column = write_cube("column.hdr", SPECTRA, 1, 1, 1),
               *row = write_cube("row.hdr", 1, SPECTRA, 5, 1);
    const char *down =
        scratch_cube("down.tif", &(cbl_cube_info){.rows = SPECTRA, .cols = 1, .bands = 1}, ids[0]);
    const char *along =
        scratch_cube("along.tif", &(cbl_cube_info){.rows = 1, .cols = SPECTRA, .bands = 1}, ids[1]);
    for (const char *const *method = (const char *[]){"cascade", "forest", NULL}; *method; method++) {
        const tool_run run = run_ok("train", "classifier", column, "--labels", down, "-o", MODEL, "--method",
                                    *method, "--overwrite", "--json");
        assert_true(json_number_value(json_object_get(json_object_get(run.json, "validation"), "oa")) > 0.9);
        run_ok("train", "classifier", row, "--labels", along, "-o", other, "--method", *method,
               "--overwrite");
        assert_true(files_equal(MODEL, other));
    }
    run_fails(2, "have no neighbours", "classify", column, MAP, "--labels", down, "--method", "emp");
    run_fails(2, "have no neighbours", "classify", column, MAP, "--labels", down, "--set", "smoothing=near");
    assert_false(file_exists(MAP));
}

TEST(the_library_of_berlin_is_read)
{
    const char *library = data_or_skip("libraries/library_berlin.sli");
    run_fails(1, "level_1, level_2 or level_3", "train", "classifier", library, "-o", MODEL);
    const tool_run run = run_ok("train", "classifier", library, "-o", MODEL, "--field", "level_3");
    assert_contains(run.err, "18 of 'low vegetation', 15 of 'pavement', 23 of 'roof', 4 of 'soil'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_table_maps_a_cube_in_other_bands_and_units),
        SCRATCH_TEST(a_stream_in_other_units_is_told_the_way_out),
        SCRATCH_TEST(the_accuracy_on_a_library_is_not_given_as_that_of_the_map),
        SCRATCH_TEST(the_order_of_rows_changes_nothing),
        SCRATCH_TEST(a_cube_of_one_row_or_column_is_a_table),
        SCRATCH_TEST(the_library_of_berlin_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
