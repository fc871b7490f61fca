/* A stream of lines gives what the same lines give as a file. */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/random.h"
#include "classify/method.h"
#include "io/io.h"
#include "support/scene.h"
#include "support/tool.h"

enum { LINE = SCENE_COLS * SCENE_BANDS };

typedef cbl_status opener(cbl_scan **scan, const cbl_options *options, cbl_error *err);

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SCENE "header", scratch("scene.hdr")

static cbl_status open_scan(cbl_scan **scan, opener *open, const char *const *settings)
{
    cbl_options *options = cbl_options_new();
    for (; *settings; settings += 2) assert_ok(cbl_options_set(options, settings[0], settings[1], &err));
    const cbl_status status = open(scan, options, &err);
    cbl_options_free(options);
    return status;
}

static float *append(float *to, const void *finished, cbl_scan_layout layout)
{
    const int count = layout.rows * layout.cols * layout.bands;
    for (int i = 0; finished && i < count; i++)
        *to++ = layout.rows == 1 ? (float)((const uint16_t *)finished)[i] : ((const float *)finished)[i];
    return to;
}

/* Pushes `count` lines, going round the first `period`, and checks that each comes back just when it is due.
 */
static float *scanned(opener *open, const char *const *settings, const void *lines, int count, int period)
{
    cbl_scan *scan;
    assert_ok(open_scan(&scan, open, settings));
    const cbl_scan_layout layout = cbl_scan_get_layout(scan);
    const size_t values = (size_t)count * layout.rows * layout.cols * layout.bands;
    float *result = CBL_NEW(&scratch_pool, float, values), *end = result;
    const void *finished;
    for (int i = 0; i < count; i++) {
        assert_ok(cbl_scan_push(scan, (const char *)lines + i % period * layout.line_bytes, layout.line_bytes,
                                &finished, &err));
        assert_int_equal(finished != NULL, i >= layout.delay);
        end = append(end, finished, layout);
    }
    do {
        assert_ok(cbl_scan_flush(scan, &finished, &err));
        end = append(end, finished, layout);
    } while (finished);
    assert_ptr_equal(end, result + values);
    cbl_scan_free(scan);
    return result;
}

static float *scanned_scene(opener *open, const char *const *settings, const void *lines)
{
    return scanned(open, settings, lines, SCENE_ROWS, SCENE_ROWS);
}

/* The values of a cube or a map. */
static const float *read_result(void)
{
    cbl_job job = cbl_job_default();
    cbl_source *source;
    cbl_tile tile;
    assert_ok(
        cbl_open_guide(&source, &job, scratch("want.npy"), &(cbl_read_options){.keeps_border = true}, &err));
    assert_ok(
        cbl_tile_alloc(&tile, &scratch_pool, cbl_whole_window(&source->info), source->info.bands, &err));
    assert_ok(cbl_source_read(source, &tile, &err));
    cbl_source_free(source);
    cbl_job_free(&job);
    return tile.values;
}

#define RESULT_OF(command, input, ...)                                                                       \
    (run_ok(command, scratch(input), scratch("want.npy"), "--overwrite", __VA_ARGS__), read_result())

TEST(every_classifier_gives_the_map_of_the_file)
{
    const uint16_t *lines = scratch_scene("");
    for (const cbl_classify_method *const *method = cbl_classify_methods; *method; method++) {
        print_message("%s\n", (*method)->name);
        const char *model = scratch_model((*method)->name);
        const float *want = RESULT_OF("classify", "scene.hdr", "--model", model);
        assert_all_near(scanned_scene(cbl_scan_classify, OPTIONS(SCENE, "model", model, "tile", "16"), lines),
                        want, SCENE_PIXELS, 0);
    }
}

/* Its cascade has the longest reach, and only components are kept of the lines behind. */
TEST(a_long_stream_of_wide_float_lines_is_mapped_with_any_delay)
{
    enum { ROWS = 145, COLS = 145 };
    const cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    const char *cube = scratch_cube("cube.npy", &(cbl_cube_info){ROWS, COLS, .bands = 200}, pines.values),
               *model = scratch("m.safetensors");
    const char *labels = INDIAN_PINES "/labels.npy";
    run_ok("split", labels, scratch("train.npy"), scratch("test.npy"), "--per-class=5");
    const char *const views[] = {"--set=features=wide", "--set=features=spectrum"}, *const delays[] = {"33",
                                                                                                       "4"};
    for (int i = 0; i < 2; i++) {
        run_ok("train", "classifier", cube, "--labels", scratch("train.npy"), "-o", model, "--validate=none",
               views[i], "--set=smoothing=wide", "--bad-bands=7", "--overwrite");
        const float *want = RESULT_OF("classify", "cube.npy", "--model", model);
        assert_all_near(scanned(cbl_scan_classify,
                                OPTIONS("cols", "145", "bands", "200", "type", "float32", "interleave", "bip",
                                        "model", model, "delay", delays[i]),
                                pines.values, ROWS, ROWS),
                        want, (size_t)ROWS * COLS, 0);
    }
}

TEST(a_stream_outlasts_its_row_numbers_and_may_end_within_the_delay)
{
    enum { PERIOD = 13, COUNT = 9000 * PERIOD };
    const cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    float lines[PERIOD][4];
    for (int i = 0; i < PERIOD * 4; i++)
        lines[i / 4][i % 4] = cbl_tile_pixel(&pines, 11 * (i / 4), 100)[9 + 20 * (i % 4)];
    const char *model = SOURCE_DIR "/tests/model/format-2/cascade.safetensors";
    const char *wavelengths = scratch_text("nm.txt", "490 680 860 1050");
    const char *const *settings = OPTIONS("cols", "1", "bands", "4", "type", "float32", "interleave", "bil",
                                          "model", model, "wavelength-file", wavelengths);
    const float *map = scanned(cbl_scan_classify, settings, lines, COUNT, PERIOD);
    assert_all_near(map + 40, map + 40 + PERIOD, COUNT - 100, 0);
    int changes = 0;
    for (int i = 40; i < 40 + PERIOD; i++) changes += map[i] != map[i + 1];
    assert_true(changes > 0);

    scratch_cube("short.npy", &(cbl_cube_info){PERIOD, 1, .bands = 4}, *lines);
    const float *want =
        RESULT_OF("classify", "short.npy", "--model", model, "--wavelength-file", wavelengths);
    assert_all_near(scanned(cbl_scan_classify, settings, lines, PERIOD, PERIOD), want, PERIOD, 0);
    scanned(cbl_scan_classify, settings, lines, 0, PERIOD);
}

TEST(frames_calibrate_the_lines_and_late_saturation_is_masked)
{
    uint16_t *lines = scratch_scene("");
    lines[115 * LINE + 3] = 16383;
    scratch_bytes("scene.img", lines, sizeof *lines * SCENE_ROWS * LINE);
    float frames[2][LINE];
    for (int i = 0; i < LINE; i++) frames[0][i] = (float)(100 + i % 7), frames[1][i] = (float)(9000 + 3 * i);
    const cbl_cube_info frame = {1, SCENE_COLS, .bands = SCENE_BANDS};
    const char *dark = scratch_cube("dark.npy", &frame, frames[0]),
               *white = scratch_cube("white.npy", &frame, frames[1]);
    const float *want =
        RESULT_OF("upscale", "scene.hdr", "--scale=2", "--method=bicubic", "--dark", dark, "--white", white);
    const float *got = scanned_scene(
        cbl_scan_upscale,
        OPTIONS(SCENE, "scale", "2", "method", "bicubic", "dark", dark, "white", white, "delay", "9"), lines);
    assert_true(isnan(got[(230 * 2 * SCENE_COLS + 6) * SCENE_BANDS]));
    assert_all_near(got, want, (size_t)4 * SCENE_ROWS * LINE, 1e-6);
}

static double distance(const float *a, const float *b)
{
    double squares = 0;
    for (int i = 0; i < 4 * SCENE_ROWS * LINE; i++) {
        assert_int_equal(isnan(a[i]), isnan(b[i]));
        if (!isnan(a[i])) squares += pow(a[i] - b[i], 2);
    }
    return sqrt(squares);
}

TEST(upscaling_differs_from_the_file_only_by_what_the_first_lines_show)
{
    const uint16_t *lines = scratch_scene("");
    const float *plain = RESULT_OF("upscale", "scene.hdr", "--scale=2", "--method=bicubic");
    const char *const methods[] = {"eigen", "sct", "sdcnn"}, *const settings[] = {"passes=3", "rounds=3",
                                                                                  "rounds=3"};
    for (int m = 0; m < 3; m++) {
        const float *want = RESULT_OF("upscale", "scene.hdr", "--scale=2", "--blur=gauss", "--method",
                                      methods[m], "--set", settings[m]);
#define WITH_DELAY(delay)                                                                                    \
    scanned_scene(cbl_scan_upscale,                                                                          \
                  OPTIONS(SCENE, "scale", "2", "blur", "gauss", "method", methods[m], "set", settings[m],    \
                          "delay", delay, "tile", "16"),                                                     \
                  lines)
        const double effect = distance(want, plain), all = distance(WITH_DELAY("119"), want),
                     half = distance(WITH_DELAY("60"), want);
        print_message("%s: %.1e and %.1e of its effect\n", methods[m], all / effect, half / effect);
        assert_true(all < 1e-3 * effect && half < 0.6 * effect);
    }
}

/* Mirrors Indian Pines to lines that the method takes in several tiles. A gap, a dead column and hot values
 * come only after the lines that are learned from. */
enum { WIDE_ROWS = 150, WIDE_COLS = 400, WIDE_BANDS = 9 };

static float *faulty_wide_lines(void)
{
    const cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    float *lines = CBL_NEW(&scratch_pool, float, WIDE_ROWS, WIDE_COLS, WIDE_BANDS), *value = lines;
    for (int row = 0; row < WIDE_ROWS; row++)
        for (int col = 0; col < WIDE_COLS; col++)
            for (int b = 0; b < WIDE_BANDS; b++, value++) {
                *value = cbl_tile_pixel(&pines, cbl_mirror(row, 145), cbl_mirror(col, 145))[10 + b];
                if (row > 70 && b == 4 && col == 200) *value = 0;
                if (row > 70 && b == 2 && (row * WIDE_COLS + col) % 997 == 0) *value = 30000;
                if ((row >= 85 && row < 120 && col > 3 * (row - 100)) ||
                    (row == 130 && b == 6 && col % 50 == 7))
                    *value = NAN;
            }
    return lines;
}

TEST(upscaling_line_by_line_gives_what_tiles_give)
{
    const float *lines = faulty_wide_lines();
    const struct {
        const char *method, *scale, *setting, *delay;
        double tolerance; /* in counts of about 5,000; eigen gets shorter margins line by line */
    } cases[] = {{"bicubic", "3", NULL, "4", 0.01},    {"sct", "2", "rounds=12", "50", 0.5},
                 {"sct", "3", "noise=0", "50", 0.5},   {"sct", "2", "up=adjoint", "50", 0.5},
                 {"eigen", "2", "passes=2", "64", 20}, {"eigen", "5", "passes=1", "64", 20},
                 {"eigen", "2", NULL, "50", 20}};
    for (int i = 0; i < CBL_COUNT(cases); i++) {
#define WIDE_SCAN(...)                                                                                       \
    scanned(cbl_scan_upscale,                                                                                \
            OPTIONS("cols", "400", "bands", "9", "type", "float32", "interleave", "bip", "blur", "gauss",    \
                    "method", cases[i].method, "scale", cases[i].scale, "delay", cases[i].delay,             \
                    __VA_ARGS__, cases[i].setting ? "set" : NULL, cases[i].setting),                         \
            lines, WIDE_ROWS, WIDE_ROWS)
        const float *want = WIDE_SCAN("tile", "400"), *got = WIDE_SCAN("threads", "2");
        const size_t scale = *cases[i].scale - '0',
                     count = scale * scale * WIDE_ROWS * WIDE_COLS * WIDE_BANDS;
        assert_all_near(got, want, count, cases[i].tolerance);
        double squares = 0;
        for (size_t k = 0; k < count; k++) squares += isnan(want[k]) ? 0 : pow(got[k] - want[k], 2);
        assert_near(sqrt(squares / (double)count), 0, cases[i].tolerance / 100);
    }
}

/* Line by line needs a few more lines than tiles do, and must leave the shortest delays to them. */
TEST(upscaling_gives_what_tiles_give_at_every_short_delay)
{
    enum { ROWS = 60, COLS = 12, BANDS = 4, LEAST_DELAY = 18 };
    const char *scene = scratch("scene.npy");
    run_ok("convert", (INDIAN_PINES "/cube.npy"), scene, "--window=0,0,12,60", "--bands=20..23");
    const float *lines = read_cube(scene).values;
    for (int delay = LEAST_DELAY; delay < LEAST_DELAY + 12; delay++)
        for (int limits = 0; limits < 2; limits++) {
#define SHORT_SCAN(...)                                                                                      \
    scanned(cbl_scan_upscale,                                                                                \
            OPTIONS("cols", "12", "bands", "4", "type", "float32", "interleave", "bip", "scale", "2",        \
                    "method", "sct", "blur", "gauss", "no-limits", limits ? "false" : "true", "delay",       \
                    cbl_pool_printf(&scratch_pool, "%d", delay), __VA_ARGS__),                               \
            lines, ROWS, ROWS)
            assert_all_near(SHORT_SCAN("threads", "1"), SHORT_SCAN("tile", "12"),
                            (size_t)4 * ROWS * COLS * BANDS, 0.5);
        }
}

TEST(a_gap_at_the_end_of_a_stream_is_upscaled_as_by_tiles)
{
    enum { ROWS = 4, COLS = 40, BANDS = 4, VALUES = ROWS * COLS * BANDS };
    const char *scene = scratch("scene.npy");
    run_ok("convert", (INDIAN_PINES "/cube.npy"), scene, "--window=0,0,40,4", "--bands=20..23");
    float *lines = read_cube(scene).values;
    for (int i = 0; i < VALUES; i++)
        if (i / BANDS % COLS >= 16) lines[i] = NAN;
#define GAP_SCAN(...)                                                                                        \
    scanned(cbl_scan_upscale,                                                                                \
            OPTIONS("cols", "40", "bands", "4", "type", "float32", "interleave", "bip", "scale", "2",        \
                    "blur", "gauss", "set", "passes=1", __VA_ARGS__),                                        \
            lines, ROWS, ROWS)
    assert_all_near(GAP_SCAN("threads", "1"), GAP_SCAN("tile", "40"), (size_t)4 * VALUES, 0.02);
}

/* Tiles read further back than the lines that were kept when the border was first seen. */
TEST(a_border_of_zeros_is_missing_in_the_margins_of_tiles_too)
{
    enum { ROWS = 145, COLS = 24, BANDS = 8, VALUES = ROWS * COLS * BANDS };
    const char *scene = scratch("scene.npy");
    run_ok("convert", (INDIAN_PINES "/cube.npy"), scene, "--window=0,0,24,145", "--bands=20..27");
    const float *values = read_cube(scene).values;
    float *zeros = CBL_NEW(&scratch_pool, float, VALUES), *gaps = CBL_NEW(&scratch_pool, float, VALUES);
    for (int i = 0; i < VALUES; i++) {
        const bool is_border = i / BANDS % COLS < 8;
        zeros[i] = is_border ? 0 : values[i];
        gaps[i] = is_border ? NAN : values[i];
    }
    const char *const *settings =
        OPTIONS("cols", "24", "bands", "8", "type", "float32", "interleave", "bip", "scale", "2", "method",
                "sct", "blur", "gauss", "delay", "64", "tile", "24");
    assert_all_near(scanned(cbl_scan_upscale, settings, zeros, ROWS, ROWS),
                    scanned(cbl_scan_upscale, settings, gaps, ROWS, ROWS), (size_t)4 * VALUES, 0);
}

TEST(upscaling_outlasts_its_row_numbers)
{
    enum { PERIOD = 13, COUNT = 9000 * PERIOD, BANDS = 4, VALUES = 4 * BANDS };
    const cbl_tile pines = read_cube(INDIAN_PINES "/cube.npy");
    float lines[PERIOD * BANDS];
    for (int i = 0; i < PERIOD * BANDS; i++)
        lines[i] = cbl_tile_pixel(&pines, 11 * (i / BANDS), 100)[9 + 20 * (i % BANDS)];
    const float *got =
        scanned(cbl_scan_upscale,
                OPTIONS("cols", "1", "bands", "4", "type", "float32", "interleave", "bil", "scale", "2",
                        "method", "sct", "blur", "gauss", "set", "noise=0", "threads", "1"),
                lines, COUNT, PERIOD);
    assert_all_near(got + (size_t)40 * VALUES, got + (size_t)(40 + PERIOD) * VALUES,
                    (size_t)(COUNT - 100) * VALUES, 2);
}

/* The shutter opens within the first strip, within its margin, and after it. */
TEST(upscaling_takes_up_the_scene_after_a_closed_shutter)
{
    enum { ROWS = 145, COLS = 40, BANDS = 20, VALUES = COLS * BANDS, MOST_DARK = 130, SKIPPED = 10 };
    const char *scene = scratch("scene.npy");
    run_ok("convert", (INDIAN_PINES "/cube.npy"), scene, "--window=0,0,40,145", "--bands=20..39");
    const float *values = read_cube(scene).values;
    const float *plain = RESULT_OF("upscale", "scene.npy", "--scale=2", "--method=bicubic"),
                *want = RESULT_OF("upscale", "scene.npy", "--scale=2", "--set=passes=2");
    const struct {
        int lines;
        double noise;
    } shutters[] = {{40, 5}, {92, 0}, {MOST_DARK, 0}, {MOST_DARK, 5}};
    float *lines = CBL_NEW(&scratch_pool, float, MOST_DARK + ROWS, VALUES);
    cbl_random random = cbl_random_stream(1, 0);
    for (size_t i = 0; i < sizeof shutters / sizeof *shutters; i++) {
        const size_t dark = (size_t)shutters[i].lines * VALUES, count = shutters[i].lines + ROWS;
        for (size_t k = 0; k < dark; k++)
            lines[k] = (float)(900 + shutters[i].noise * cbl_random_normal(&random));
        memcpy(lines + dark, values, sizeof(float) * ROWS * VALUES);
        const float *got = 4 * dark + scanned(cbl_scan_upscale,
                                              OPTIONS("cols", "40", "bands", "20", "type", "float32",
                                                      "interleave", "bip", "scale", "2", "set", "passes=2"),
                                              lines, (int)count, (int)count);
        double error = 0, effect = 0;
        for (int k = 4 * SKIPPED * VALUES; k < 4 * ROWS * VALUES; k++)
            error += pow(got[k] - want[k], 2), effect += pow(plain[k] - want[k], 2);
        print_message("after %d lines: %.2f of its effect\n", shutters[i].lines, sqrt(error / effect));
        assert_true(sqrt(error / effect) < 0.4);
    }
}

TEST(upscaling_forgets_the_blur_of_lines_that_were_out_of_focus)
{
    enum { ROWS = 145, COLS = 40, BANDS = 20, VALUES = COLS * BANDS, COPIES = 3 };
    const char *scene = scratch("scene.npy"), *soft = scratch("soft.npy");
    run_ok("convert", (INDIAN_PINES "/cube.npy"), scene, "--window=0,0,40,145", "--bands=20..39");
    run_ok("upscale", scene, scratch("large.npy"), "--scale=2", "--method=bicubic");
    run_ok("degrade", scratch("large.npy"), soft, "--scale=2", "--blur=gauss:1.2");
    const float *want = RESULT_OF("upscale", "scene.npy", "--scale=4", "--method=sct"),
                *plain = RESULT_OF("upscale", "scene.npy", "--scale=4", "--method=bicubic");
    float *lines = CBL_NEW(&scratch_pool, float, COPIES, ROWS, VALUES);
    for (size_t i = 0; i < COPIES; i++)
        memcpy(lines + i * ROWS * VALUES, read_cube(i ? scene : soft).values, sizeof(float) * ROWS * VALUES);
    const float *got = scanned(cbl_scan_upscale,
                               OPTIONS("cols", "40", "bands", "20", "type", "float32", "interleave", "bip",
                                       "scale", "4", "method", "sct"),
                               lines, COPIES * ROWS, COPIES * ROWS);
    got += (size_t)16 * (COPIES - 1) * ROWS * VALUES;
    double error = 0, effect = 0;
    for (int k = 16 * ROWS / 2 * VALUES; k < 16 * ROWS * VALUES; k++)
        error += pow(got[k] - want[k], 2), effect += pow(plain[k] - want[k], 2);
    print_message("%.2f of its effect\n", sqrt(error / effect));
    assert_true(sqrt(error / effect) < 0.5);
}

TEST(a_delay_of_32_lines_hardly_changes_what_eigen_gives)
{
    enum { ROWS = 80, VALUES = 24 * 10 };
    const char *scene = scratch("scene.npy");
    run_ok("convert", (INDIAN_PINES "/cube.npy"), scene, "--window=0,0,24,80", "--bands=20..29");
    const float *want = RESULT_OF("upscale", "scene.npy", "--scale=2", "--blur=gauss", "--set=passes=1"),
                *plain = RESULT_OF("upscale", "scene.npy", "--scale=2", "--method=bicubic");
    const float *got = scanned(cbl_scan_upscale,
                               OPTIONS("cols", "24", "bands", "10", "type", "float32", "interleave", "bip",
                                       "scale", "2", "blur", "gauss", "set", "passes=1", "delay", "32"),
                               read_cube(scene).values, ROWS, ROWS);
    double error = 0, effect = 0;
    for (int k = 0; k < 4 * ROWS * VALUES; k++)
        error += pow(got[k] - want[k], 2), effect += pow(plain[k] - want[k], 2);
    assert_near(sqrt(error / effect), 0, 0.15);
}

TEST(mistakes_are_refused_before_the_first_line)
{
    const uint16_t *lines = scratch_scene("");
    const char *model = scratch_model("cascade");
    cbl_scan *scan;
#define assert_refused(status, words, ...)                                                                   \
    assert_fails(open_scan(&scan, cbl_scan_classify, OPTIONS("model", model, __VA_ARGS__)), status, words)
    assert_refused(CBL_ERR_USAGE, "--type is missing", "cols", "9", "bands", "20", "interleave", "bil");
    assert_refused(CBL_ERR_USAGE, "leave out --cols", SCENE, "cols", "9");
    assert_refused(CBL_ERR_USAGE, "--mask", SCENE, "mask", scratch("labels.npy"));
    assert_refused(CBL_ERR_INPUT, "none.npy", SCENE, "dark", scratch("none.npy"));
    assert_refused(CBL_ERR_INPUT, "has 21 bands", "cols", "9", "bands", "21", "type", "uint8", "interleave",
                   "bil");
    assert_refused(CBL_ERR_MEMORY, "--ram", "cols", "999999", "bands", "20", "type", "float64", "interleave",
                   "bil", "ram", "99M");
    assert_refused(CBL_ERR_INPUT, "bil or bip", "header",
                   scratch_text("a.hdr", "ENVI\nsamples=3\nbands=20\ndata type=1\ninterleave=bsq"));
    assert_null(scan);

    const void *finished;
    assert_ok(open_scan(&scan, cbl_scan_upscale, OPTIONS(SCENE, "scale", "2", "delay", "2")));
    assert_fails(cbl_scan_push(scan, lines, 7, &finished, &err), CBL_ERR_USAGE, "960 bytes, not 7");
    for (int i = 0; i < 2; i++)
        assert_ok(cbl_scan_push(scan, lines + (size_t)i * LINE, 960, &finished, &err));
    assert_fails(cbl_scan_push(scan, lines, 960, &finished, &err), CBL_ERR_USAGE, "raise --delay");
    assert_fails(cbl_scan_flush(scan, &finished, &err), CBL_ERR_USAGE, "raise --delay");
    cbl_scan_free(scan);
}

static tool_run run_shell(const char *command)
{
    return run_program((const char *const[]){"/bin/sh", "-c", command, TOOL_PATH, scratch(""), NULL});
}

TEST(the_tool_filters_standard_input)
{
    scratch_scene("");
    run_ok("classify", scratch("scene.hdr"), scratch("map.img"), "--model", scratch_model("cascade"));
#define SCAN "\"$0\" scan classify --model model.safetensors --header scene.hdr --json > map.raw"
    tool_run run = run_shell("cd \"$1\" && cat scene.img | " SCAN);
    assert_int_equal(run.code, 0);
    assert_contains(run.err, "\"rows\": 120");
    assert_true(files_equal(scratch("map.raw"), scratch("map.img")));
    run = run_shell("cd \"$1\" && head -c 2000 scene.img | " SCAN);
    assert_int_equal(run.code, 1);
    assert_contains(run.err, "after 2 lines and 80 bytes");
    check_run(run_shell("cd \"$1\" && " SCAN " < /dev/null"), 1, "is empty", __FILE__, __LINE__);
#define ONE_WIDE_LINE                                                                                        \
    "head -c 200000 /dev/zero | \"$0\" scan upscale --scale 2 --cols 1000 --bands 200 --type uint8 "         \
    "--interleave bil > /dev/null "
    /* The strips are too low in the first case, and the tiles too narrow in the second. */
    assert_contains(run_shell(ONE_WIDE_LINE "--method bicubic --delay 8 --tile 512 --ram 40M").err,
                    "more --ram is much faster");
    assert_contains(run_shell(ONE_WIDE_LINE "--method sct --blur gauss --delay 19 --ram 16M").err,
                    "more --ram is much faster");
    /* The ring holds 105 lines, and a scan without frames leaves 18 MB to the program. */
    assert_contains(run_shell(ONE_WIDE_LINE "--method sct --delay 96 --ram 32M").err,
                    "needs 38.1M of memory");
    run = run_shell(ONE_WIDE_LINE "--method bicubic --delay 8 --ram 40M");
    assert_true(run.code == 0 && !strstr(run.err, "much faster"));
    run = run_shell("cd \"$1\" && head -c 32640 scene.img | \"$0\" scan upscale --scale 2 --header scene.hdr "
                    "--delay 32 > /dev/null");
    assert_contains(run.err, "--delay 64 is much faster");
}

/* Starts on endless input, and returns once results come through the pipe *reader, which nothing empties. */
static pid_t start_endless(int *reader)
{
    assert_int_equal(mkfifo(scratch("pipe"), 0600), 0);
    const char *command =
        "exec \"$0\" scan upscale --scale 2 --method bicubic --cols 64 --bands 64 --type uint8 "
        "--interleave bil < /dev/zero > \"$1\"";
    const pid_t child =
        start_program((const char *const[]){"/bin/sh", "-c", command, TOOL_PATH, scratch("pipe"), NULL});
    *reader = open(scratch("pipe"), O_RDONLY);
    assert_int_equal(read(*reader, &(char){0}, 1), 1);
    assert_int_equal(remove(scratch("pipe")), 0);
    return child;
}

TEST(the_tool_stops_for_a_reader_that_left_and_for_a_signal_while_one_stalls)
{
    int reader;
    pid_t child = start_endless(&reader);
    close(reader);
    check_run(finish_program(child), 1, "cannot write", __FILE__, __LINE__);

    child = start_endless(&reader);
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    assert_int_equal(kill(child, SIGTERM), 0);
    alarm(60); /* a hang fails */
    check_run(finish_program(child), 128 + SIGTERM, "cancelled", __FILE__, __LINE__);
    alarm(0);
    close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_classifier_gives_the_map_of_the_file),
        SCRATCH_TEST(a_long_stream_of_wide_float_lines_is_mapped_with_any_delay),
        SCRATCH_TEST(a_stream_outlasts_its_row_numbers_and_may_end_within_the_delay),
        SCRATCH_TEST(frames_calibrate_the_lines_and_late_saturation_is_masked),
        SCRATCH_TEST(upscaling_differs_from_the_file_only_by_what_the_first_lines_show),
        SCRATCH_TEST(upscaling_line_by_line_gives_what_tiles_give),
        SCRATCH_TEST(upscaling_gives_what_tiles_give_at_every_short_delay),
        SCRATCH_TEST(a_gap_at_the_end_of_a_stream_is_upscaled_as_by_tiles),
        SCRATCH_TEST(a_border_of_zeros_is_missing_in_the_margins_of_tiles_too),
        SCRATCH_TEST(upscaling_outlasts_its_row_numbers),
        SCRATCH_TEST(upscaling_takes_up_the_scene_after_a_closed_shutter),
        SCRATCH_TEST(upscaling_forgets_the_blur_of_lines_that_were_out_of_focus),
        SCRATCH_TEST(a_delay_of_32_lines_hardly_changes_what_eigen_gives),
        SCRATCH_TEST(mistakes_are_refused_before_the_first_line),
        SCRATCH_TEST(the_tool_filters_standard_input),
        SCRATCH_TEST(the_tool_stops_for_a_reader_that_left_and_for_a_signal_while_one_stalls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
