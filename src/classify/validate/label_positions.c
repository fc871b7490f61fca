#include "classify/validate/label_positions.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "base/numbers.h"
#include "cube/sampler.h"

enum { MAX_POSITIONS = 5000, REACH = CBL_MAX_LABEL_DISTANCE, CHECKED_PIXELS = 8 };
enum { SAMPLED_WINDOWS = 256, WINDOW_SIDE = 12 };

static const char array_name[] = "confidence.landmarks", checksum_key[] = "cube_checksum";

cbl_status cbl_label_positions_of(cbl_label_positions *positions, cbl_pool *pool, const cbl_samples *samples,
                                  const size_t *indices, size_t count, cbl_error *err)
{
    const size_t stride = cbl_divide_up(samples->patches.count, MAX_POSITIONS);
    cbl_label_position *items = CBL_NEW(pool, cbl_label_position, CBL_MIN(count, MAX_POSITIONS));
    if (!items) return cbl_out_of_memory(err);
    *positions = (cbl_label_positions){0, items};
    for (size_t i = 0; i < count; i += stride) {
        const size_t at = indices ? indices[i] : i;
        items[positions->count++] = (cbl_label_position){samples->places[at].row, samples->places[at].col};
    }
    return CBL_OK;
}

static int first_from_row(const cbl_label_positions *positions, int row)
{
    int low = 0;
    for (int high = positions->count; low < high;) {
        const int middle = (low + high) / 2;
        if (positions->items[middle].row < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void cbl_label_positions_distances(float *distances, const cbl_label_positions *positions, cbl_window window)
{
    const size_t pixels = cbl_window_pixels(window);
    const int bottom = window.row + window.rows, right = window.col + window.cols;
    for (size_t i = 0; i < pixels; i++) distances[i] = REACH * REACH; /* squared, until the end */
    for (int i = first_from_row(positions, window.row - REACH); i < positions->count; i++) {
        const cbl_label_position position = positions->items[i];
        if (position.row >= bottom + REACH) break;
        const int first = CBL_MAX(window.col, position.col - REACH),
                  end = CBL_MIN(right, position.col + REACH);
        for (int row = CBL_MAX(window.row, position.row - REACH); row < CBL_MIN(bottom, position.row + REACH);
             row++) {
            float *line = distances + (size_t)(row - window.row) * window.cols;
            for (int col = first, down = row - position.row; col < end; col++) {
                const float square = (float)(down * down + (col - position.col) * (col - position.col));
                line[col - window.col] = CBL_MIN(line[col - window.col], square);
            }
        }
    }
    for (size_t i = 0; i < pixels; i++) distances[i] = sqrtf(distances[i]);
}

double cbl_label_positions_spacing(const cbl_label_positions *positions)
{
    int counts[REACH * REACH + 1] = {0}; /* by the squared distance */
    const cbl_label_position *end = positions->items + positions->count;
    for (const cbl_label_position *a = positions->items; a < end; a++) {
        int least = REACH * REACH;
        for (const cbl_label_position *b = positions->items + first_from_row(positions, a->row - REACH);
             b < end && b->row < a->row + REACH; b++) {
            const int64_t down = b->row - a->row, right = b->col - a->col;
            if (b != a) least = (int)CBL_MIN(least, down * down + right * right);
        }
        counts[least]++;
    }
    int square = 0;
    for (int within = counts[0]; 10 * within < 9 * positions->count;) within += counts[++square];
    return sqrt(CBL_MAX(1, square));
}

double cbl_nearness(double distance, double reach)
{
    return reach > 0 ? fmax(0, fmin(1, 2 - distance / reach)) : 0;
}

cbl_status cbl_share_near_labels(double *share, const cbl_label_positions *positions, double reach,
                                 cbl_source *cube, cbl_error *err)
{
    const cbl_window scene = cbl_whole_window(&cube->info);
    const int rows = CBL_MIN(WINDOW_SIDE, scene.rows), cols = CBL_MIN(WINDOW_SIDE, scene.cols);
    cbl_sampler sampler = {.order = CBL_SAMPLE_DISJOINT,
                           .scene = scene,
                           .rows = rows,
                           .cols = cols,
                           .tries = CBL_MIN(SAMPLED_WINDOWS, cbl_count_disjoint(scene, rows, cols))};
    cbl_pool pool = {0};
    cbl_tile tile;
    double near = 0, pixels = 0;
    cbl_status status = cbl_tile_alloc(&tile, &pool, (cbl_window){0, 0, rows, cols}, cube->info.bands, err);
    while (!status && cbl_sampler_next(&sampler, &tile.window)) {
        if ((status = cbl_source_read(cube, &tile, err))) break;
        float distances[WINDOW_SIDE * WINDOW_SIDE] = {0};
        cbl_label_positions_distances(distances, positions, tile.window);
        for (size_t i = 0; i < cbl_window_pixels(tile.window); i++) {
            pixels += tile.valid[i];
            near += tile.valid[i] * cbl_nearness(distances[i], reach);
        }
    }
    cbl_pool_free(&pool);
    *share = pixels > 0 ? near / pixels : NAN;
    return status;
}

/* A checksum that identifies the cube, from its size and its spectra at a few of the positions. */
static cbl_status checksum_of(json_int_t *checksum, const cbl_label_positions *positions, cbl_source *cube,
                              cbl_error *err)
{
    const int size[] = {cube->info.rows, cube->info.cols};
    uLong crc = crc32(0, (const Bytef *)size, sizeof size);
    cbl_pool pool = {0};
    cbl_tile tile;
    cbl_status status = cbl_tile_alloc(&tile, &pool, (cbl_window){0, 0, 1, 1}, cube->info.bands, err);
    for (int i = 0; i < CHECKED_PIXELS && !status; i++) {
        const cbl_label_position *position =
            &positions->items[(int64_t)i * positions->count / CHECKED_PIXELS];
        tile.window = (cbl_window){position->row, position->col, 1, 1};
        status = cbl_source_read(cube, &tile, err);
        crc = crc32(crc, (const Bytef *)tile.values, tile.bands * sizeof *tile.values);
    }
    cbl_pool_free(&pool);
    *checksum = (json_int_t)crc;
    return status;
}

cbl_status cbl_label_positions_store(cbl_model *model, const cbl_label_positions *positions, cbl_source *cube,
                                     cbl_error *err)
{
    json_int_t checksum;
    CBL_TRY(checksum_of(&checksum, positions, cube, err));
    void *stored = cbl_archive_add(&model->state, array_name, CBL_I32, 2, (int[]){positions->count, 2});
    if (!stored || json_object_set_new(model->training, checksum_key, json_integer(checksum)))
        return cbl_out_of_memory(err);
    memcpy(stored, positions->items, positions->count * sizeof *positions->items);
    return CBL_OK;
}

cbl_status cbl_label_positions_load(cbl_label_positions *positions, const cbl_model *model, cbl_source *cube,
                                    cbl_error *err)
{
    *positions = (cbl_label_positions){0};
    if (!cbl_archive_find(&model->state, array_name)) return CBL_OK;
    int shape[] = {-1, 2};
    const void *items;
    CBL_TRY(cbl_archive_get(&model->state, array_name, CBL_I32, 2, shape, &items, err));
    const cbl_label_positions stored = {CBL_MIN(shape[0], MAX_POSITIONS), items};
    for (const cbl_label_position *position = stored.items; position < stored.items + stored.count;
         position++)
        if (position->row < 0 || position->row >= cube->info.rows || position->col < 0 ||
            position->col >= cube->info.cols)
            return CBL_OK;
    json_int_t checksum = 0;
    if (stored.count) CBL_TRY(checksum_of(&checksum, &stored, cube, err));
    if (checksum == json_integer_value(json_object_get(model->training, checksum_key))) *positions = stored;
    return CBL_OK;
}
