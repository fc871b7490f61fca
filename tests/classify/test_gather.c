/* Gathering samples: their patches, and how much of the cube is read for them. */
#include <math.h>

#include "classify/samples/gather.h"
#include "support/check.h"

enum { ROWS = 150, COLS = 7, BANDS = 2 };

static float values[ROWS][COLS][BANDS], ids[ROWS][COLS];
static int rows_read;

static cbl_status read_counting(cbl_source *source, cbl_tile *tile, cbl_error *error)
{
    (void)source, (void)error;
    const cbl_window w = tile->window;
    rows_read += w.rows;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            for (int b = 0; b < BANDS; b++) cbl_tile_pixel(tile, row, col)[b] = values[row][col][b];
    return CBL_OK;
}

static int reflect(int i, int n)
{
    while (i < 0 || i >= n) i = i < 0 ? -1 - i : 2 * n - 1 - i;
    return i;
}

static void check_patch(cbl_patch patch, cbl_label centre, int margin)
{
    for (int i = 0; i <= 2 * margin; i++) {
        for (int j = 0; j <= 2 * margin; j++) {
            const float *x =
                values[reflect(centre.row - margin + i, ROWS)][reflect(centre.col - margin + j, COLS)];
            const float want[BANDS] = {isnan(x[1]) ? 0 : (x[0] - 1) * 2, isnan(x[1]) ? 0 : x[1] + 3};
            assert_all_near(patch.corner + i * patch.stride + (size_t)j * BANDS, want, BANDS, 0);
        }
    }
}

/* A cluster in one corner, two labels far apart in one cell, and one in the last corner. */
TEST(patches_are_mirrored_and_read_only_around_labels)
{
    for (int row = 0; row < ROWS; row++) {
        for (int col = 0; col < COLS; col++) {
            values[row][col][0] = (float)row;
            values[row][col][1] = row == 3 && col == 1 ? NAN : (float)col;
            ids[row][col] = row < 3 && col < 3 ? 4 : 0;
        }
    }
    ids[66][6] = ids[100][0] = ids[ROWS - 1][COLS - 1] = 9;

    const cbl_job job = {.threads = 2, .ram = 1 << 28};
    cbl_source cube = {.info = {.rows = ROWS, .cols = COLS, .bands = BANDS}, .read = read_counting},
               *map = NULL;
    cbl_labels labels = {0};
    assert_ok(cbl_source_of_array(&map, &(cbl_cube_info){.rows = ROWS, .cols = COLS, .bands = 1}, ids[0],
                                  "ids", &err));
    assert_ok(cbl_labels_of_map(&labels, &job, map, &(cbl_classes){0}, &err));
    const cbl_features features = {.bands = BANDS,
                                   .components = BANDS,
                                   .offsets = (float[]){1, -3},
                                   .scales = (float[]){2, 1},
                                   .channels = BANDS};

    for (int margin = 0; margin <= 9; margin += 3) { /* the last is wider than the cube */
        cbl_pool pool = {0};
        cbl_samples samples;
        rows_read = 0;
        assert_ok(cbl_gather_samples(&samples, &pool, &job, &(cbl_scene){&cube, &labels}, 1, &labels.classes,
                                     &features, &(cbl_method_input){.margin = margin}, &err));
        assert_int_equal(rows_read, 3 + 35 + 1 + 4 * margin);
        assert_int_equal(samples.patches.count, 12);
        for (size_t i = 0; i < 12; i++) {
            assert_int_equal(samples.classes[i], i >= 9);
            check_patch(samples.patches.items[i], labels.items[i], margin);
        }
        cbl_pool_free(&pool);
    }
    cbl_labels_free(&labels);
    cbl_source_free(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(patches_are_mirrored_and_read_only_around_labels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
