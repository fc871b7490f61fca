#include "classify/validate/label_positions.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "base/numbers.h"

enum { MAX_LANDMARKS = 5000, REACH = CBL_LANDMARK_REACH, CHECKED_PIXELS = 8 };

static const char array_name[] = "confidence.landmarks", checksum_key[] = "cube_checksum";

cbl_status cbl_landmarks_of(cbl_landmarks *landmarks, cbl_pool *pool, const cbl_samples *samples,
                            const size_t *indices, size_t count, cbl_error *err)
{
    const size_t stride = cbl_divide_up(samples->patches.count, MAX_LANDMARKS);
    cbl_landmark *items = CBL_NEW(pool, cbl_landmark, CBL_MIN(count, MAX_LANDMARKS));
    if (!items) return cbl_out_of_memory(err);
    *landmarks = (cbl_landmarks){0, items};
    for (size_t i = 0; i < count; i += stride) {
        const size_t at = indices ? indices[i] : i;
        items[landmarks->count++] = (cbl_landmark){samples->places[at].row, samples->places[at].col};
    }
    return CBL_OK;
}

static int first_from_row(const cbl_landmarks *landmarks, int row)
{
    int low = 0;
    for (int high = landmarks->count; low < high;) {
        const int middle = (low + high) / 2;
        if (landmarks->items[middle].row < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void cbl_landmarks_distances(float *distances, const cbl_landmarks *landmarks, cbl_window window)
{
    const size_t pixels = cbl_window_pixels(window);
    const int bottom = window.row + window.rows, right = window.col + window.cols;
    for (size_t i = 0; i < pixels; i++) distances[i] = REACH * REACH; /* squared, until the end */
    for (int i = first_from_row(landmarks, window.row - REACH); i < landmarks->count; i++) {
        const cbl_landmark mark = landmarks->items[i];
        if (mark.row >= bottom + REACH) break;
        const int first = CBL_MAX(window.col, mark.col - REACH), end = CBL_MIN(right, mark.col + REACH);
        for (int row = CBL_MAX(window.row, mark.row - REACH); row < CBL_MIN(bottom, mark.row + REACH);
             row++) {
            float *line = distances + (size_t)(row - window.row) * window.cols;
            for (int col = first, down = row - mark.row; col < end; col++) {
                const float square = (float)(down * down + (col - mark.col) * (col - mark.col));
                line[col - window.col] = CBL_MIN(line[col - window.col], square);
            }
        }
    }
    for (size_t i = 0; i < pixels; i++) distances[i] = sqrtf(distances[i]);
}

/* Of the cube's size, and of its spectra at a few landmarks. */
static cbl_status checksum_of(json_int_t *checksum, const cbl_landmarks *landmarks, cbl_source *cube,
                              cbl_error *err)
{
    const int size[] = {cube->info.rows, cube->info.cols};
    uLong crc = crc32(0, (const Bytef *)size, sizeof size);
    cbl_pool pool = {0};
    cbl_tile tile;
    cbl_status status = cbl_tile_alloc(&tile, &pool, (cbl_window){0, 0, 1, 1}, cube->info.bands, err);
    for (int i = 0; i < CHECKED_PIXELS && !status; i++) {
        const cbl_landmark *mark = &landmarks->items[(int64_t)i * landmarks->count / CHECKED_PIXELS];
        tile.window = (cbl_window){mark->row, mark->col, 1, 1};
        status = cbl_source_read(cube, &tile, err);
        crc = crc32(crc, (const Bytef *)tile.values, tile.bands * sizeof *tile.values);
    }
    cbl_pool_free(&pool);
    *checksum = (json_int_t)crc;
    return status;
}

cbl_status cbl_landmarks_store(cbl_model *model, const cbl_landmarks *landmarks, cbl_source *cube,
                               cbl_error *err)
{
    json_int_t checksum;
    CBL_TRY(checksum_of(&checksum, landmarks, cube, err));
    void *stored = cbl_archive_add(&model->state, array_name, CBL_I32, 2, (int[]){landmarks->count, 2});
    if (!stored || json_object_set_new(model->training, checksum_key, json_integer(checksum)))
        return cbl_out_of_memory(err);
    memcpy(stored, landmarks->items, landmarks->count * sizeof *landmarks->items);
    return CBL_OK;
}

cbl_status cbl_landmarks_load(cbl_landmarks *landmarks, const cbl_model *model, cbl_source *cube,
                              cbl_error *err)
{
    *landmarks = (cbl_landmarks){0};
    if (!cbl_archive_find(&model->state, array_name)) return CBL_OK;
    int shape[] = {-1, 2};
    const void *items;
    CBL_TRY(cbl_archive_get(&model->state, array_name, CBL_I32, 2, shape, &items, err));
    const cbl_landmarks stored = {CBL_MIN(shape[0], MAX_LANDMARKS), items};
    for (const cbl_landmark *mark = stored.items; mark < stored.items + stored.count; mark++)
        if (mark->row < 0 || mark->row >= cube->info.rows || mark->col < 0 || mark->col >= cube->info.cols)
            return CBL_OK;
    json_int_t checksum = 0;
    if (stored.count) CBL_TRY(checksum_of(&checksum, &stored, cube, err));
    if (checksum == json_integer_value(json_object_get(model->training, checksum_key))) *landmarks = stored;
    return CBL_OK;
}
