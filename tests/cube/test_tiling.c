/* The tile scheduler, and views. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "cube/tiling.h"
#include "support/numbers.h"

/* Each value is 1000 x row + col + band / 4, at any size and without memory. */
static cbl_status read_places(cbl_source *source, cbl_tile *tile, cbl_error *error)
{
    (void)source;
    (void)error;
    cbl_window w = tile->window;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            for (int b = 0; b < tile->bands; b++)
                cbl_tile_pixel(tile, row, col)[b] = 1000.F * row + col + b / 4.F;
    return CBL_OK;
}

static cbl_source places(int rows, int cols, int bands)
{
    return (cbl_source){
        .info = {.rows = rows, .cols = cols, .bands = bands}, .name = "places", .read = read_places};
}

typedef struct {
    const cbl_tiling *tiling;
    cbl_window whole, first_core;
    size_t most_bytes;
    int calls;
} record;

/* Gives each output pixel the input that lies `margin` below and to the left of its own, within the cube. */
static cbl_status shift(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *error)
{
    (void)error;
    record *r = context;
    const cbl_tiling *t = r->tiling;
    if (!r->calls++) r->first_core = core;
    size_t bytes = sizeof(float) *
                   (cbl_window_pixels(in->window) * in->bands + (out ? cbl_window_pixels(out->window) : 0));
    r->most_bytes = CBL_MAX(r->most_bytes, bytes);
    for (size_t p = 0; out && p < cbl_window_pixels(out->window); p++) {
        int row = (out->window.row + (int)p / out->window.cols) * t->down / t->up;
        int col = (out->window.col + (int)p % out->window.cols) * t->down / t->up;
        out->values[p] =
            *cbl_tile_pixel(in, CBL_MIN(row + t->margin, r->whole.rows - 1), CBL_MAX(col - t->margin, 0));
    }
    memset(in->values, 0, cbl_window_pixels(in->window) * in->bands * sizeof(float)); /* as it may */
    return CBL_OK;
}

static cbl_status run(record *r, cbl_job job, cbl_source source, cbl_tiling tiling, cbl_sink *sink)
{
    *r = (record){.tiling = &tiling, .whole = cbl_whole_window(&source.info)};
    tiling.process = shift;
    tiling.context = r;
    cbl_status status = cbl_run_tiles(&job, &source, sink, &tiling, &err);
    r->tiling = NULL;
    return status;
}

static record check_shift(cbl_job job, int margin, int up, int down)
{
    cbl_source source = places(60, 90, 3);
    cbl_cube_info info = cbl_cube_rescaled(&source.info, up, down);
    info.bands = 1;
    float *values = CBL_NEW(&scratch_pool, float, info.rows, info.cols);
    cbl_sink *sink;
    record r;
    assert_ok(cbl_sink_of_array(&sink, &info, values, &err));
    assert_ok(
        run(&r, job, source, (cbl_tiling){.margin = margin, .up = up, .down = down, .out_bands = 1}, sink));
    cbl_sink_free(sink);
    for (int row = 0; row < info.rows; row++)
        for (int col = 0; col < info.cols; col++) {
            int want = 1000 * CBL_MIN(row * down / up + margin, 59) + CBL_MAX(col * down / up - margin, 0);
            assert_near(values[row * info.cols + col], want, 0);
        }
    assert_true(r.most_bytes <= job.ram);
    return r;
}

TEST(every_tiling_gives_the_same_result_within_the_budget)
{
    cbl_job jobs[] = {
        {.ram = 1 << 20}, {.ram = 100000}, {.ram = 60000}, {.ram = 12000}, {.ram = 1 << 20, .tile = 7}};
    for (int j = 0; j < CBL_COUNT(jobs); j++)
        for (int variant = 0; variant < 6; variant++) {
            int margin = (int[]){0, 1, 5}[variant / 2];
            jobs[j].threads = 1 + variant % 2;
            check_shift(jobs[j], margin, 1, 1);
            check_shift(jobs[j], margin, 3, 1);
            check_shift(jobs[j], margin, 1, 3);
        }
}

TEST(columns_are_split_only_when_strips_do_not_fit)
{
    assert_int_equal(check_shift((cbl_job){.ram = 1 << 20}, 5, 1, 1).calls, 1);
    record strips = check_shift((cbl_job){.ram = 60000}, 5, 1, 1);
    assert_true(strips.calls > 1 && strips.first_core.cols == 90);
    assert_true(check_shift((cbl_job){.ram = 12000}, 5, 1, 1).first_core.cols < 90);
    record asked = check_shift((cbl_job){.ram = 1 << 20, .tile = 7}, 0, 1, 3);
    assert_true(asked.first_core.rows == 9 && asked.first_core.cols == 9);
    assert_fails(run(&asked, (cbl_job){.ram = 1000}, places(60, 90, 3), (cbl_tiling){.margin = 5}, NULL),
                 CBL_ERR_MEMORY, "smallest tile");
}

static bool stop_after_one_tile(void *user, const cbl_progress *progress)
{
    *(double *)user = progress->fraction;
    return progress->fraction == 0;
}

TEST(strips_are_modest_unless_the_margin_is_wide_and_can_be_cancelled)
{
    double fraction = 0;
    cbl_job job = {.ram = (size_t)8 << 30, .listener = {.progress = stop_after_one_tile, .user = &fraction}};
    record r;
    assert_fails(run(&r, job, places(100000, 500, 64), (cbl_tiling){.margin = 1}, NULL), CBL_ERR_CANCELLED,
                 "");
    assert_in_range(r.most_bytes, 2 << 20, 10 << 20);
    assert_int_equal(r.calls, 1);
    assert_near(fraction, r.first_core.rows / 100000.0, 1e-12);
    assert_fails(run(&r, job, places(100000, 500, 64), (cbl_tiling){.margin = 20}, NULL), CBL_ERR_CANCELLED,
                 "");
    assert_true(r.first_core.rows >= 16 * 20);
}

static cbl_tile read_whole(cbl_source *source)
{
    cbl_tile tile;
    assert_ok(
        cbl_tile_alloc(&tile, &scratch_pool, cbl_whole_window(&source->info), source->info.bands, &err));
    assert_ok(cbl_source_read(source, &tile, &err));
    return tile;
}

TEST(validity_depends_on_the_good_bands_of_the_view)
{
    const float values[] = {1, NAN, 3, 4, 5, INFINITY, NAN, 8, 9};
    cbl_cube_info info = {.rows = 1,
                          .cols = 3,
                          .bands = 3,
                          .wavelengths = (double[]){400, 500, 600},
                          .bad_bands = (bool[]){false, true, false}};
    cbl_source *source, *view;
    assert_ok(cbl_source_of_array(&source, &info, values, "array", &err));
    assert_memory_equal(read_whole(source).valid, ((bool[]){true, false, false}), 3);
    assert_ok(cbl_view_bands(&view, source, (int[]){1, 0}, 2, &err));
    cbl_tile tile = read_whole(view);
    assert_all_near(tile.values, ((float[]){NAN, 1, 5, 4, 8, NAN}), 6, 0);
    assert_memory_equal(tile.valid, ((bool[]){true, true, false}), 3);
    assert_true(view->info.wavelengths[0] == 500 && view->info.bad_bands[0] && !view->info.bad_bands[1]);
    cbl_source_free(view);
    assert_fails(cbl_view_bands(&view, source, (int[]){3}, 1, &err), CBL_ERR_INPUT, "no band 4");
    cbl_source_free(source);
}

TEST(views_and_rescaling_keep_the_ground_in_place)
{
    cbl_source source = places(300, 400, 20), *window, *bands;
    source.info = (cbl_cube_info){300, 400, 20, .has_transform = true, .transform = {100, 4, 1, 900, 2, -8}};
    assert_ok(cbl_view_window(&window, &source, (cbl_window){10, 20, 290, 300}, &err));
    assert_memory_equal(window->info.transform, ((double[]){190, 4, 1, 860, 2, -8}), 6 * sizeof(double));
    cbl_cube_info finer = cbl_cube_rescaled(&window->info, 2, 1);
    assert_memory_equal(finer.transform, ((double[]){190, 2, 0.5, 860, 1, -4}), 6 * sizeof(double));

    assert_ok(cbl_view_bands(&bands, window, (int[]){6}, 1, &err)); /* large enough to be read in chunks */
    cbl_tile tile = read_whole(bands);
    for (int row = 0; row < 290; row++)
        assert_near(*cbl_tile_pixel(&tile, row, 7), 1000 * (row + 10) + 28.5, 0);
    cbl_source_free(bands);
    cbl_source_free(window);
    assert_fails(cbl_view_window(&window, &source, (cbl_window){10, 20, 291, 300}, &err), CBL_ERR_INPUT,
                 "inside");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_tiling_gives_the_same_result_within_the_budget),
        SCRATCH_TEST(columns_are_split_only_when_strips_do_not_fit),
        SCRATCH_TEST(strips_are_modest_unless_the_margin_is_wide_and_can_be_cancelled),
        SCRATCH_TEST(validity_depends_on_the_good_bands_of_the_view),
        SCRATCH_TEST(views_and_rescaling_keep_the_ground_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
