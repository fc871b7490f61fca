/* What the scheduler reads and writes, when, and on which thread. */
#include <locale.h>
#include <semaphore.h>
#include <time.h>

#include "base/worker.h"
#include "cube/tile_plan.h"
#include "cube/tiling.h"
#include "support/files.h"

enum { ROWS = 90, COLS = 40, BANDS = 50 };

static struct {
    cbl_job job;
    pthread_t caller;
    locale_t locale;
    size_t pixels_read, pixels_written;
    int reads, writes, on_caller, in_other_locale, notices, wrong;
    int failing_read, failing_write;
    sem_t was_read, was_written;
} seen;

static void note_thread(void)
{
    seen.on_caller += pthread_equal(pthread_self(), seen.caller) != 0;
    seen.in_other_locale += uselocale((locale_t)0) != seen.locale;
}

static cbl_status read_rows(cbl_source *source, cbl_tile *tile, cbl_error *error)
{
    (void)source;
    note_thread();
    if (++seen.reads == seen.failing_read) return cbl_fail(error, CBL_ERR_INPUT, "a bad sector");
    for (int row = tile->window.row; row < tile->window.row + tile->window.rows; row++)
        *cbl_tile_pixel(tile, row, 0) = (float)row;
    seen.pixels_read += cbl_window_pixels(tile->window);
    cbl_notice(&seen.job, "read");
    sem_post(&seen.was_read);
    return CBL_OK;
}

static cbl_status write_rows(cbl_sink *sink, const cbl_tile *tile, cbl_error *error)
{
    (void)sink;
    note_thread();
    if (++seen.writes == seen.failing_write) return cbl_fail(error, CBL_ERR_OUTPUT, "a full disk");
    seen.wrong += (size_t)tile->window.row * tile->window.cols != seen.pixels_written;
    seen.wrong += *tile->values != (float)tile->window.row;
    seen.pixels_written += cbl_window_pixels(tile->window);
    sem_post(&seen.was_written);
    return CBL_OK;
}

static void record_progress(void *user, const char *message)
{
    (void)user, (void)message;
    seen.notices += pthread_equal(pthread_self(), seen.caller) != 0;
}

static cbl_status copy_first(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *error)
{
    (void)context, (void)error;
    int scale = out ? out->window.rows / core.rows : 0;
    if (out) *out->values = *cbl_tile_pixel(in, core.row, 0) * (float)scale;
    return CBL_OK;
}

static cbl_status run(int threads, size_t ram, cbl_tiling tiling)
{
    cbl_source source = {.info = {ROWS, COLS, .bands = BANDS}, .name = "rows", .read = read_rows};
    cbl_sink sink = {.write = write_rows};
    seen.job = (cbl_job){.threads = threads, .ram = ram, .listener.notice = record_progress};
    seen.caller = pthread_self();
    seen.locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    seen.pixels_read = seen.pixels_written = 0;
    seen.reads = seen.writes = seen.on_caller = seen.notices = 0;
    sem_init(&seen.was_read, 0, 0);
    sem_init(&seen.was_written, 0, 0);
    tiling.out_bands = BANDS;
    if (!tiling.process) tiling.process = copy_first;
    locale_t before = uselocale(seen.locale);
    cbl_status status = cbl_run_tiles(&seen.job, &source, &sink, &tiling, &err);
    freelocale(uselocale(before));
    seen.failing_read = seen.failing_write = 0;
    assert_int_equal(seen.wrong + seen.in_other_locale, 0);
    return status;
}

TEST(each_row_is_read_once_and_one_thread_stays_one)
{
    assert_ok(run(1, 600000, (cbl_tiling){.margin = 6}));
    assert_true(seen.writes > 3 && seen.on_caller == seen.reads + seen.writes);
    assert_true(seen.pixels_read == ROWS * COLS && seen.pixels_written == ROWS * COLS);
}

static bool happens(sem_t *event)
{
    return !sem_timedwait(event, &(struct timespec){.tv_sec = time(NULL) + 60});
}

/* Does not finish a tile until the next has been read and the last written. */
static cbl_status wait_for_both(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *error)
{
    bool first = core.row == 0, last = core.row + core.rows == ROWS;
    if (happens(first ? &seen.was_read : &seen.was_written) && (last || happens(&seen.was_read)))
        return copy_first(context, in, core, out, error);
    return cbl_fail(error, CBL_ERR_USAGE, "nothing overlaps");
}

TEST(reading_and_writing_overlap_the_work)
{
    assert_ok(run(2, 900000, (cbl_tiling){.margin = 1, .process = wait_for_both}));
    assert_true(seen.writes > 3 && seen.on_caller == 0);
    assert_true(seen.pixels_read == ROWS * COLS && seen.pixels_written == ROWS * COLS);
    assert_int_equal(seen.notices, seen.reads);
}

TEST(a_failure_to_read_or_write_ends_the_run)
{
    for (int threads = 1; threads <= 2; threads++) {
        assert_ok(run(threads, 900000, (cbl_tiling){0}));
        seen.failing_write = seen.writes;
        assert_fails(run(threads, 900000, (cbl_tiling){0}), CBL_ERR_OUTPUT, "a full disk");
        seen.failing_read = 2;
        assert_fails(run(threads, 900000, (cbl_tiling){0}), CBL_ERR_INPUT, "a bad sector");
        assert_int_equal(seen.reads, 2);
    }
}

TEST(a_large_output_is_emitted_in_parts)
{
    for (int threads = 1; threads <= 2; threads++) {
        assert_ok(run(threads, 16 << 20, (cbl_tiling){.margin = 20, .up = 8, .emit = copy_first}));
        assert_true(seen.reads == 1 && seen.writes > 10 && seen.pixels_written == 64 * ROWS * COLS);
    }
}

static cbl_tile_plan plan_for(cbl_cube_info info, int margin, size_t ram)
{
    cbl_tile_plan plan;
    cbl_job job = {.threads = 2, .ram = ram};
    assert_ok(cbl_tile_plan_make(&plan, &job, &info, NULL, &(cbl_tiling){.margin = margin}, &err));
    size_t buffers = plan.depth * cbl_window_pixels(cbl_tile_plan_input(&plan)) * info.bands * sizeof(float);
    assert_true(buffers <= ram);
    return plan;
}

TEST(tiles_suit_the_shape_of_the_file)
{
    cbl_cube_info tiled = {5000, 1000, 200, .block_rows = 256};
    assert_int_equal(plan_for(tiled, 0, 1 << 30).rows, 256);
    assert_int_equal(plan_for(tiled, 0, 200 << 20).rows, 128);
    cbl_cube_info widest = {CBL_MAX_SIDE, CBL_MAX_SIDE, .bands = 1};
    assert_int_equal(plan_for(widest, 0, 16 << 20).rows, 1);
    cbl_tile_plan square = plan_for(widest, 10, 16 << 20);
    assert_in_range(square.cols, square.rows - 20, square.rows + 20);
    assert_true(plan_for((cbl_cube_info){3, CBL_MAX_SIDE, .bands = CBL_MAX_BANDS}, 10, 1 << 28).cols > 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_is_read_once_and_one_thread_stays_one),
        cmocka_unit_test(reading_and_writing_overlap_the_work),
        cmocka_unit_test(a_failure_to_read_or_write_ends_the_run),
        cmocka_unit_test(a_large_output_is_emitted_in_parts),
        cmocka_unit_test(tiles_suit_the_shape_of_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
