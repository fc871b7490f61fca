/* Open models and open cubes give what the commands give, and results and options are typed. */
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "api/options.h"
#include "base/numbers.h"
#include "model/model.h"
#include "support/cubes.h"
#include "support/tool.h"

#define FORMAT_1(name) SOURCE_DIR "/tests/model/format-1/" name ".safetensors"
#define CASCADE SOURCE_DIR "/tests/model/format-2/cascade.safetensors"
enum { ROWS = 32, COLS = 40, BANDS = 4, PIXELS = ROWS * COLS, VALUES = PIXELS * BANDS };

static float values[VALUES];
static const cbl_image image = {
    .data = values, .type = CBL_FLOAT32, .rows = ROWS, .cols = COLS, .bands = BANDS};

/* Fills `values` with a part of Indian Pines in the bands of the saved models, and returns it as a file. */
static const char *make_cube(void)
{
    const char *pines = INDIAN_PINES "/cube.npy", *path = scratch("cube.npy");
    run_ok("convert", pines, path, "--bands=10,30,50,70", "--window=90,20,40,32");
    memcpy(values, read_cube(path).values, sizeof values);
    return path;
}

static cbl_options *option(const char *name, const char *value)
{
    cbl_options *options = cbl_options_new();
    assert_ok(cbl_options_set(options, name, value, &err));
    return options;
}

static void assert_same_map(const uint16_t *map, const char *path)
{
    const float *want = read_cube(path).values;
    for (int p = 0; p < PIXELS; p++) assert_int_equal(map[p], (int)want[p]);
}

TEST(an_open_classifier_equals_the_tool_each_time)
{
    const char *cube = make_cube(), *out = scratch("map.hdr");
    const char *const paths[] = {CASCADE,         FORMAT_1("svm"),    FORMAT_1("epf"),
                                 FORMAT_1("jsr"), FORMAT_1("forest"), FORMAT_1("fcn"),
                                 FORMAT_1("rnn"), FORMAT_1("cnn-ppf")};
    for (int i = 0; i < CBL_COUNT(paths); i++) {
        run_ok("classify", cube, out, "--model", paths[i], "--overwrite");
        cbl_model *model;
        assert_ok(cbl_model_open(&model, paths[i], NULL, &err));
        for (int round = 0; round < 2; round++) {
            uint16_t map[PIXELS] = {0};
            cbl_image part = image;
            part.rows = 9; /* another shape in between leaves no trace */
            assert_ok(cbl_model_classify(model, &image, map, PIXELS, NULL, NULL, &err));
            assert_same_map(map, out);
            assert_ok(cbl_model_classify(model, &part, map, 9 * COLS, NULL, NULL, &err));
        }
        cbl_model_free(model);
    }
}

/* The file is gone and the method's name is spoilt, so reading or preparing the model again would fail. */
TEST(an_open_classifier_is_not_read_or_prepared_again)
{
    make_cube();
    size_t size;
    const char *bytes = file_contents(CASCADE, &size), *path = scratch_bytes("m.safetensors", bytes, size);
    cbl_model *model;
    assert_ok(cbl_model_open(&model, path, NULL, &err));
    assert_int_equal(unlink(path), 0);
    model->method = "spoilt";
    uint16_t map[PIXELS];
    for (int round = 0; round < 2; round++)
        assert_ok(cbl_model_classify(model, &image, map, PIXELS, NULL, NULL, &err));
    cbl_options *options = option("ram", "200M");
    assert_fails(cbl_model_classify(model, &image, map, PIXELS, options, NULL, &err), CBL_ERR_INPUT,
                 "spoilt");
    cbl_options_free(options);
    cbl_model_free(model);
}

/* Packing the weights again would pick up the zeros. */
TEST(an_open_upscaler_equals_the_tool_and_is_not_packed_again)
{
    run_ok("upscale", make_cube(), scratch("large.npy"), "--scale=2", "--set=passes=2");
    const float *want = read_cube(scratch("large.npy")).values;
    cbl_model *model;
    cbl_options *shipped = option("scale", "2"), *options = option("set", "passes=2");
    assert_ok(cbl_model_open(&model, NULL, shipped, &err));
    const cbl_model_info info = cbl_model_get_info(model);
    assert_true(info.scale == 2 && info.class_count == 0 && !strcmp(info.method, "eigen"));
    for (int round = 0; round < 2; round++) {
        float *large = CBL_NEW(&scratch_pool, float, 4, VALUES);
        assert_ok(cbl_model_upscale(model, &image, large, 4 * VALUES, options, NULL, &err));
        assert_all_near(large, want, 4 * VALUES, 0);
        for (int i = 0; i < model->params.count; i++) {
            const cbl_param *param = model->params.items[i];
            if (param->kind == CBL_PARAM_WEIGHT) memset(param->value, 0, param->count * sizeof(float));
        }
    }
    cbl_options_free(shipped);
    cbl_options_free(options);
    cbl_model_free(model);
}

typedef struct {
    const cbl_model *model;
    const cbl_options *options;
    uint16_t map[PIXELS];
    cbl_status status;
} prediction;

static void *predict_often(void *context)
{
    prediction *p = context;
    for (int i = 0; i < 5 && !p->status; i++)
        p->status = cbl_model_classify(p->model, &image, p->map, PIXELS, p->options, NULL, NULL);
    return NULL;
}

TEST(threads_share_an_open_model)
{
    const char *path = FORMAT_1("fcn");
    run_ok("classify", make_cube(), scratch("map.hdr"), "--model", path);
    cbl_model *model;
    cbl_options *options = option("threads", "1");
    assert_ok(cbl_model_open(&model, path, options, &err));
    prediction predictions[3];
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) {
        predictions[i] = (prediction){.model = model, .options = options};
        assert_int_equal(pthread_create(&threads[i], NULL, predict_often, &predictions[i]), 0);
    }
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(predictions[i].status, CBL_OK);
        assert_same_map(predictions[i].map, scratch("map.hdr"));
    }
    cbl_options_free(options);
    cbl_model_free(model);
}

TEST(a_wrong_buffer_or_model_is_refused_and_nothing_is_written)
{
    make_cube();
    const float first = values[0];
    cbl_model *model, *none;
    uint16_t map[PIXELS + 1] = {77};
    assert_ok(cbl_model_open(&model, CASCADE, NULL, &err));
    assert_fails(cbl_model_classify(model, &image, map, PIXELS - 1, NULL, NULL, &err), CBL_ERR_USAGE,
                 "32 x 40 x 1 values of uint16");
    assert_fails(cbl_model_classify(model, &image, map, PIXELS + 1, NULL, NULL, &err), CBL_ERR_USAGE,
                 "its buffer has");
    assert_fails(cbl_model_classify(model, &image, (uint16_t *)values, PIXELS, NULL, NULL, &err),
                 CBL_ERR_OUTPUT, "overlaps <cube>");
    assert_fails(cbl_model_classify(NULL, &image, map, PIXELS, NULL, NULL, &err), CBL_ERR_USAGE, "not open");
    assert_fails(cbl_model_upscale(model, &image, values, VALUES, NULL, NULL, &err), CBL_ERR_INPUT,
                 "is a classifier");
    assert_true(map[0] == 77 && values[0] == first);
    assert_fails(cbl_model_open(&none, scratch("cube.npy"), NULL, &err), CBL_ERR_INPUT, "not a model");
    assert_null(none);
    assert_fails(cbl_model_open(&none, NULL, NULL, &err), CBL_ERR_USAGE, "give a model");
    cbl_model_free(model);
}

TEST(a_folder_of_maps_notices_another_open_model)
{
    const char *cube = make_cube(), *const paths[] = {FORMAT_1("svm"), FORMAT_1("svm"), FORMAT_1("elm")};
    cbl_options *options = option("model", "<model>");
    assert_ok(cbl_options_set_bool(options, "overwrite", true, &err));
    for (int i = 0; i < 3; i++) {
        cbl_model *model;
        cbl_result *result;
        assert_ok(cbl_model_open(&model, paths[i], NULL, &err));
        assert_ok(cbl_options_add_open_model(options, "<model>", model, &err));
        assert_ok(cbl_classify_many(&cube, 1, scratch("maps"), options, &result, &err));
        assert_string_equal(cbl_result_text(result, "files.0.status"), i == 1 ? "skipped" : "made");
        cbl_result_free(result);
        cbl_model_free(model);
    }
    cbl_options_free(options);
}

TEST(an_open_cube_gives_windows_with_their_place)
{
    const double wavelengths[] = {500, 600};
    float stored[5][6][2], got[2 * 3 * 2];
    for (int i = 0; i < 60; i++) stored[i / 12][i / 2 % 6][i % 2] = (float)i;
    const cbl_cube_info info = {.rows = 5,
                                .cols = 6,
                                .bands = 2,
                                .wavelengths = wavelengths,
                                .crs = UTM_33N,
                                .has_transform = true,
                                .transform = {1000, 10, 1, 2000, 2, -20}};
    const char *path = scratch_cube("cube.tif", &info, &stored[0][0][0]);
    cbl_cube *cube;
    cbl_options *options = option("nodata", "42");
    assert_ok(cbl_cube_open(&cube, path, options, &err));
    cbl_options_free(options);
    const cbl_image *whole = cbl_cube_get_info(cube);
    assert_true(!whole->data && whole->rows == 5 && whole->cols == 6 && whole->wavelengths[1] == 600);

    cbl_image window;
    assert_ok(cbl_cube_read(cube, 3, 2, 2, 3, got, 12, &window, &err));
    assert_all_near(got, ((float[]){40, 41, NAN, 43, 44, 45, 52, 53, 54, 55, 56, 57}), 12, 0);
    assert_true(window.data == got && window.rows == 2 && window.cols == 3 && window.bands == 2);
    assert_near(window.transform[0], 1023, 0);
    assert_near(window.transform[3], 1944, 0);
    assert_near(whole->transform[0], 1000, 0);

    assert_fails(cbl_cube_read(cube, 4, 2, 2, 3, got, 12, NULL, &err), CBL_ERR_USAGE, "does not lie in");
    assert_fails(cbl_cube_read(cube, 0, -1, 2, 3, got, 12, NULL, &err), CBL_ERR_USAGE, "does not lie in");
    assert_fails(cbl_cube_read(cube, 0, 0, 2, 3, got, 11, NULL, &err), CBL_ERR_USAGE, "its buffer holds 11");
    cbl_cube_free(cube);
    assert_fails(cbl_cube_open(&cube, scratch("absent.tif"), NULL, &err), CBL_ERR_INPUT, "cannot read");
    assert_null(cube);
}

TEST(typed_options_keep_their_values)
{
    cbl_options *options = cbl_options_new();
    assert_ok(cbl_options_set_int(options, "ram", 5000000000, &err));
    assert_ok(cbl_options_set_double(options, "snr", 0.1, &err));
    assert_ok(cbl_options_set_double(options, "snr", 0.1 + 0.2, &err));
    assert_ok(cbl_options_set_bool(options, "overwrite", false, &err));
    const char *const texts[] = {"5000000000", "0.1", "0.30000000000000004", "false"};
    for (int i = 0; i < CBL_COUNT(texts); i++) assert_string_equal(options->settings[i].value, texts[i]);
    cbl_options_free(options);
}

TEST(a_result_is_read_by_paths)
{
    const cbl_class classes[] = {{.id = 1, .name = "soil"}, {.id = 2, .name = "leaf"}};
    cbl_image map = {.data = (uint8_t[]){1, 1, 2, 2, 2},
                     .type = CBL_UINT8,
                     .rows = 1,
                     .cols = 5,
                     .bands = 1,
                     .classes = classes,
                     .class_count = 2},
              labels = map;
    labels.data = (uint8_t[]){1, 1, 1, 2, 2};
    cbl_options *options = option("labels", "<labels>");
    assert_ok(cbl_options_add_image(options, "<map>", &map, &err));
    assert_ok(cbl_options_add_image(options, "<labels>", &labels, &err));
    cbl_result *result;
    assert_ok(cbl_assess("<map>", options, &result, &err));
    assert_near(cbl_result_number(result, "oa"), 0.8, 1e-12);
    assert_near(cbl_result_number(result, "confusion.0.1"), 1, 0);
    assert_string_equal(cbl_result_text(result, "classes.1.name"), "leaf");
    assert_int_equal(cbl_result_length(result, "classes"), 2);
    double confusion[4] = {0, 0, 0, -1};
    assert_int_equal(cbl_result_numbers(result, "confusion", confusion, 3), 4);
    assert_memory_equal(confusion, ((double[]){2, 1, 0, -1}), sizeof confusion);
    const char *const nowhere[] = {"",
                                   ".",
                                   "oa.",
                                   "oa.0",
                                   "classes",
                                   "classes.2.id",
                                   "classes.-1.id",
                                   "classes.x.id",
                                   "classes..id",
                                   "classes.99999999999999999999.id",
                                   NULL};
    for (int i = 0; i < CBL_COUNT(nowhere); i++) {
        assert_true(isnan(cbl_result_number(result, nowhere[i])));
        assert_null(cbl_result_text(result, nowhere[i]));
    }
    cbl_result_free(result);
    cbl_options_free(options);

    const char *saved = CASCADE;
    assert_ok(cbl_info(saved, NULL, &result, &err));
    assert_true(cbl_result_bool(result, "sorts_bands") && !cbl_result_bool(result, "bands"));
    cbl_result_free(result);
}

TEST(the_version_macros_match_the_library)
{
    assert_string_equal(cbl_version(), cbl_pool_printf(&scratch_pool, "%d.%d.%d", CBL_VERSION_MAJOR,
                                                       CBL_VERSION_MINOR, CBL_VERSION_PATCH));
    assert_true(CBL_VERSION_NUMBER > CBL_MAKE_VERSION(0, 0, 99));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_open_classifier_equals_the_tool_each_time),
        SCRATCH_TEST(an_open_classifier_is_not_read_or_prepared_again),
        SCRATCH_TEST(an_open_upscaler_equals_the_tool_and_is_not_packed_again),
        SCRATCH_TEST(threads_share_an_open_model),
        SCRATCH_TEST(a_wrong_buffer_or_model_is_refused_and_nothing_is_written),
        SCRATCH_TEST(a_folder_of_maps_notices_another_open_model),
        SCRATCH_TEST(an_open_cube_gives_windows_with_their_place),
        SCRATCH_TEST(typed_options_keep_their_values),
        SCRATCH_TEST(a_result_is_read_by_paths),
        SCRATCH_TEST(the_version_macros_match_the_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
