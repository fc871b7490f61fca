/* Training on several cubes, and on cubes with bad bands. */
#include <math.h>

#include "cubelens.h"
#include "support/cubes.h"
#include "support/tool.h"

enum { SIDE = 24, BANDS = 3 };
#define TINY "--scale", "2", "--steps", "20", "--set", "m=1", "--set", "t=0", "--set", "patch=8"

/* Band 2 is in units that would swamp the others. */
static const char *scene(const char *name, const bool *bad_bands)
{
    static float values[SIDE * SIDE * BANDS];
    for (int i = 0; i < SIDE * SIDE * BANDS; i++)
        values[i] = sinf(0.3f * (float)i) * (i % BANDS == 1 ? 1000 : 1);
    return scratch_cube(
        name, &(cbl_cube_info){.rows = SIDE, .cols = SIDE, .bands = BANDS, .bad_bands = bad_bands}, values);
}

TEST(a_band_that_was_never_learned_is_only_interpolated)
{
    const char *flagged = scene("flagged.hdr", (bool[]){false, true, false}),
               *plain = scene("plain.hdr", NULL);
    const char *model = scratch("m.safetensors");
    run_ok("train", "upscaler", flagged, "-o", model, TINY);
    run_ok("upscale", flagged, scratch("a.npy"), "--model", model, "--no-sct");
    assert_contains(run_ok("upscale", plain, scratch("b.npy"), "--model", model, "--no-sct").err,
                    "never learned 1");
    assert_true(files_equal(scratch("a.npy"), scratch("b.npy")));

    run_ok("upscale", plain, scratch("bicubic.npy"), "--method", "bicubic", "--scale", "2");
    const float *got = read_cube(scratch("b.npy")).values,
                *bicubic = read_cube(scratch("bicubic.npy")).values;
    for (int i = 1; i < 4 * SIDE * SIDE * BANDS; i += BANDS) assert_near(got[i], bicubic[i], 0);
    assert_memory_not_equal(got, bicubic, sizeof(float) * SIDE * BANDS);
}

TEST(a_band_is_learned_when_any_cube_has_it)
{
    const char *model = scratch("m.safetensors");
    run_ok("train", "upscaler", scene("a.hdr", (bool[]){true, true, false}),
           scene("b.hdr", (bool[]){false, true, true}), "-o", model, TINY);
    const json_t *bad = json_object_get(run_ok("info", model, "--json").json, "bad_bands");
    assert_int_equal(json_array_size(bad), 1);
    assert_int_equal(json_integer_value(json_array_get(bad, 0)), 2);
}

static bool record_fraction(void *user, const cbl_progress *progress)
{
    double *fraction = user;
    assert_true(progress->fraction >= *fraction);
    *fraction = progress->fraction;
    return *fraction < 0.6;
}

TEST(reading_several_cubes_is_one_task)
{
    const char *cube = scene("a.hdr", NULL);
    double fraction = 0;
    cbl_options *options = cbl_options_new();
    assert_ok(cbl_options_set(options, "scale", "2", &err));
    assert_ok(cbl_options_set(options, "set", "patch=8", &err));
    cbl_options_listen(options, &(cbl_listener){.progress = record_fraction, .user = &fraction});
    assert_fails(cbl_train_upscaler((const char *[]){cube, cube, cube}, 3, scratch("m.safetensors"), options,
                                    NULL, &err),
                 CBL_ERR_CANCELLED, "cancelled");
    assert_near(fraction, 2.0 / 3, 1e-9);
    cbl_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_band_that_was_never_learned_is_only_interpolated),
        SCRATCH_TEST(a_band_is_learned_when_any_cube_has_it),
        SCRATCH_TEST(reading_several_cubes_is_one_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
