/* upscale --guide with guides as they come: on other grids, misplaced, or of another scene. The scene is a
 * sum of waves, so that each image of it is exact, and owes nothing to our own resampling. */
#include <gdal_utils.h>
#include <string.h>

#include "base/numbers.h"
#include "base/random.h"
#include "support/cubes.h"
#include "support/tool.h"
#include "upscale/guide/registration.h"

enum { SIDE = 36, BANDS = 6, MATERIALS = 3, WAVES = 50, SCALE = 3, FINE = SCALE * SIDE };

/* How an image sees the scene, whose unit is the cube's pixel. */
typedef struct {
    int rows, cols;
    cbl_affine_map to_scene; /* from its pixels */
    double wobble;           /* the amplitude of a smooth distortion */
    double sigma;            /* of its blur */
    int seed;                /* of the scene */
} camera;

static const camera coarse = {SIDE, SIDE, {.across.x = 1, .down.y = 1}, .sigma = 0.44};

/* A camera of rows x cols with `resolution` pixels to the cube's one, whose centre shows the cube's. It shows
 * the scene turned clockwise. */
static camera centred(int rows, int cols, double resolution, double degrees)
{
    const double c = cos(degrees * M_PI / 180) / resolution, s = sin(degrees * M_PI / 180) / resolution;
    const cbl_affine_map linear = {.across = {c, -s}, .down = {s, c}};
    return (camera){
        rows, cols,
        cbl_affine_through(linear, (cbl_point){cols / 2.0, rows / 2.0}, (cbl_point){SIDE / 2.0, SIDE / 2.0}),
        .sigma = 0.29 / resolution};
}

static float *photograph(camera c, int bands)
{
    cbl_random random = cbl_random_stream(c.seed, 0);
    float *values = CBL_NEW(&scratch_pool, float, c.rows, c.cols, bands);
    for (int wave = 0; wave < MATERIALS * WAVES; wave++) {
        const double k = 0.1 * pow(50, cbl_random_uniform(&random)),
                     angle = M_PI * cbl_random_uniform(&random);
        const double phase = 2 * M_PI * cbl_random_uniform(&random), gain = exp(-0.5 * pow(k * c.sigma, 2));
        const cbl_point frequency = {k * cos(angle), k * sin(angle)};
        for (int p = 0; p < c.rows * c.cols; p++) {
            const int row = p / c.cols;
            cbl_point at = cbl_affine_map_point(c.to_scene, (cbl_point){p % c.cols + 0.5, row + 0.5});
            if (c.wobble) at = (cbl_point){at.x + c.wobble * sin(at.y / 7), at.y + c.wobble * cos(at.x / 9)};
            const double value = 2 + gain * sinf((float)(frequency.x * at.x + frequency.y * at.y + phase));
            for (int b = 0; b < bands; b++)
                values[p * bands + b] += (float)(value * (b % MATERIALS == wave % MATERIALS ? 3 + b : 1));
        }
    }
    return values;
}

/* On the ground, a pixel of the cube is 10 m wide. */
static const char *save(const char *name, camera c, int bands)
{
    const cbl_affine_map a = c.to_scene;
    const cbl_cube_info info = {c.rows,
                                c.cols,
                                bands,
                                .crs = UTM_33N,
                                .has_transform = true,
                                .transform = {700000 + 10 * a.origin.x, 10 * a.across.x, 10 * a.down.x,
                                              6000000 - 10 * a.origin.y, -10 * a.across.y, -10 * a.down.y}};
    remove(scratch(name));
    return scratch_cube(name, &info, photograph(c, bands));
}

#define FUSE(guide, ...)                                                                                     \
    "upscale", scratch("cube.tif"), scratch("out.npy"), "--overwrite", "--json", "--threads", "1",           \
        "--guide", guide, __VA_ARGS__
#define AT_SCALE "--scale", "3"

/* The RMS error of out.npy, away from its edges. */
static double error_of_result(void)
{
    enum { EDGE = 18, INNER = FINE - 2 * EDGE };
    const float *truth = photograph(centred(INNER, INNER, SCALE, 0), BANDS);
    const cbl_tile out = read_cube(scratch("out.npy"));
    assert_int_equal(out.window.rows, FINE);
    assert_int_equal(out.window.cols, FINE);
    double sum = 0;
    for (int row = 0; row < INNER; row++)
        for (int i = 0; i < INNER * BANDS; i++)
            sum += pow(cbl_tile_pixel(&out, EDGE + row, EDGE)[i] - *truth++, 2);
    return sqrt(sum / (INNER * INNER * BANDS));
}

/* Writes the cube, and returns the error that a guide in the right place must stay under. */
static double start(void)
{
    run_ok("upscale", save("cube.tif", coarse, BANDS), scratch("out.npy"), AT_SCALE, "--method", "bicubic");
    return error_of_result() / 15;
}

static json_t *field(tool_run run, const char *key)
{
    return json_object_get(json_object_get(run.json, "guide"), key);
}

static double found(tool_run run, const char *key)
{
    return json_number_value(field(run, key));
}

TEST(an_aligned_guide_is_left_exactly_as_it_is)
{
    const double limit = start();
    const char *guide = save("guide.npy", centred(FINE, FINE, SCALE, 0), 3);
    run_ok(FUSE(guide, "--no-align"));
    assert_true(error_of_result() < limit);
    const float *as_given = read_cube(scratch("out.npy")).values;
    const tool_run run = run_ok(FUSE(guide, AT_SCALE));
    assert_all_near(read_cube(scratch("out.npy")).values, as_given, FINE * FINE * BANDS, 0);
    assert_true(found(run, "shift_x") == 0 && found(run, "rotation") == 0 && found(run, "zoom") == 1);
}

TEST(any_pixel_size_serves_any_scale)
{
    const double limit = start();
    const char *guide = save("guide.npy", centred(265, 265, 265.0 / SIDE, 0), 3);
    run_ok(FUSE(guide, AT_SCALE));
    assert_true(error_of_result() < limit);
    const tool_run run = run_ok(FUSE(save("guide.tif", centred(130, 110, 2.7, 0), 3), "--tile", "16"));
    assert_contains(run.err, "so the scale is 3");
    assert_near(found(run, "resolution"), 2.7, 1e-6);
    assert_true(error_of_result() < limit);
}

/* Runs gdalwarp or gdal_translate on guide.tif. */
static const char *through_gdal(const char *name, bool warps, char **arguments)
{
    GDALAllRegister();
    GDALDatasetH in = GDALOpen(scratch("guide.tif"), GA_ReadOnly);
    if (warps) {
        GDALWarpAppOptions *options = GDALWarpAppOptionsNew(arguments, NULL);
        GDALClose(GDALWarp(scratch(name), NULL, 1, &in, options, NULL));
        GDALWarpAppOptionsFree(options);
    } else {
        GDALTranslateOptions *options = GDALTranslateOptionsNew(arguments, NULL);
        GDALClose(GDALTranslate(scratch(name), in, options, NULL));
        GDALTranslateOptionsFree(options);
    }
    GDALClose(in);
    return scratch(name);
}

TEST(georeferencing_alone_places_a_guide_on_any_grid)
{
    const double limit = start();
    /* A quarter turn, so that the corners on the ground are plain. */
    save("guide.tif", centred(200, 200, 5, 90), 3);
    const char *with_points =
        through_gdal("points.tif", false,
                     (char *[]){"-a_srs", "EPSG:32633", "-gcp", "0", "0", "699980", "5999620", "-gcp", "200",
                                "0", "699980", "6000020", "-gcp", "0", "200", "700380", "5999620", NULL});
    save("guide.tif", centred(250, 250, 5, 25), 3);
    const char *in_degrees = through_gdal("degrees.tif", true,
                                          (char *[]){"-t_srs", "EPSG:4326", "-r", "lanczos", "-et", "0",
                                                     "-ts", "500", "500", "-dstnodata", "nan", NULL});
    const char *guides[] = {scratch("guide.tif"), with_points, in_degrees};
    for (int i = 0; i < CBL_COUNT(guides); i++) {
        run_ok(FUSE(guides[i], AT_SCALE, "--no-align"));
        assert_true(error_of_result() < limit);
    }
    const tool_run run = run_ok(FUSE(in_degrees, AT_SCALE));
    assert_true(found(run, "shift_x") == 0 && found(run, "rotation") == 0);
}

TEST(rotation_scale_and_distortion_are_corrected)
{
    const double limit = start();
    camera c = centred(FINE, FINE, 1.04 * SCALE, 4);
    tool_run run = run_ok(FUSE(save("guide.npy", c, 3), AT_SCALE));
    assert_near(found(run, "rotation"), 4, 0.03);
    assert_near(found(run, "zoom"), 1.04, 0.001);
    assert_true(found(run, "distortion") == 0 && json_is_false(field(run, "searched")));
    assert_true(error_of_result() < limit);
    c.wobble = 0.7;
    run = run_ok(FUSE(save("guide.npy", c, 3), AT_SCALE));
    assert_near(found(run, "distortion"), 0.7 * 1.04 * SCALE, 0.2);
    assert_true(error_of_result() < limit);
}

TEST(a_photograph_without_georeferencing_is_found)
{
    const double limit = start();
    camera wide = centred(230, 300, 3.2, 127);
    wide.to_scene.origin.x += 9;
    tool_run run = run_ok(FUSE(save("guide.npy", wide, 3), "--tile", "20"));
    assert_near(found(run, "rotation"), 127, 0.03);
    assert_near(found(run, "resolution"), 3.2, 0.005);
    assert_true(json_is_true(field(run, "searched")) && json_is_false(field(run, "mirrored")));
    assert_true(error_of_result() < limit);

    camera close = centred(150, 170, 5, 0);
    close.to_scene = cbl_affine_then(close.to_scene, (cbl_affine_map){{SIDE, 0}, {-1, 0}, {0, 1}});
    run = run_ok(FUSE(save("guide.npy", close, 3), AT_SCALE));
    assert_near(found(run, "rotation"), 0, 0.03);
    assert_true(json_is_true(field(run, "mirrored")));
    assert_true(error_of_result() < limit);

    /* This one has fewer pixels than the cube. */
    run = run_ok(FUSE(save("guide.npy", centred(SIDE - 1, SIDE - 1, 1.7, -40), 3), AT_SCALE));
    assert_near(found(run, "resolution"), 1.7, 0.01);
}

TEST(wrong_georeferencing_is_corrected_and_another_scene_refused)
{
    const double limit = start();
    camera c = centred(180, 180, SCALE, 0);
    const char *guide = save("guide.tif", c, 3);
    const char *moved = through_gdal("moved.tif", false,
                                     (char *[]){"-a_ullr", "699970", "6000100", "700570", "5999500", NULL});
    const tool_run run = run_ok(FUSE(moved, AT_SCALE));
    assert_near(found(run, "shift_x"), 27, 0.05);
    assert_near(found(run, "shift_y"), 6, 0.05);
    assert_true(error_of_result() < limit);
    for (c.seed = 1; c.seed < 4; c.seed++)
        run_fails(1, "another scene",
                  FUSE(c.seed == 1 ? save("guide.npy", c, 3) : save("guide.tif", c, 3), AT_SCALE));
    run_ok(FUSE(guide, "--no-align"));
}

TEST(a_small_field_inside_no_data_is_registered)
{
    enum { WIDE = 600, FIELD = 500 };
    const float *field = photograph(coarse, 3);
    float *values = CBL_NEW(&scratch_pool, float, WIDE, WIDE, 3);
    for (int i = 0; i < WIDE * WIDE * 3; i++) values[i] = NAN;
    for (int row = 0; row < SIDE; row++)
        memcpy(values + ((FIELD + row) * WIDE + FIELD) * 3, field + row * SIDE * 3, sizeof(float[SIDE][3]));
    cbl_source *cube, *guide;
    assert_ok(cbl_source_of_array(&cube, &(cbl_cube_info){WIDE, WIDE, .bands = 3}, values, "cube", &err));
    assert_ok(cbl_source_of_array(&guide, &(cbl_cube_info){FINE, FINE, .bands = 3},
                                  photograph(centred(FINE, FINE, SCALE, 2), 3), "guide", &err));
    const cbl_affine_map given = {{-FIELD * SCALE, -FIELD * SCALE}, {SCALE, 0}, {0, SCALE}};
    cbl_registration r = {.placement.warp.affine = given, .is_georeferenced = true};
    assert_ok(cbl_register_guide(&r, &(cbl_job){.threads = 1, .ram = 16 << 20}, cube, guide, &err));
    assert_near(r.correction.rotation, 2, 0.05);
    assert_int_equal(r.placement.scale, SCALE);
    cbl_source_free(guide);
    cbl_source_free(cube);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_aligned_guide_is_left_exactly_as_it_is),
        SCRATCH_TEST(any_pixel_size_serves_any_scale),
        SCRATCH_TEST(georeferencing_alone_places_a_guide_on_any_grid),
        SCRATCH_TEST(rotation_scale_and_distortion_are_corrected),
        SCRATCH_TEST(a_photograph_without_georeferencing_is_found),
        SCRATCH_TEST(wrong_georeferencing_is_corrected_and_another_scene_refused),
        SCRATCH_TEST(a_small_field_inside_no_data_is_registered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
