#include "imaging/block_means.h"

#include <math.h>

#include "base/numbers.h"

/* The parent is read in chunks of this size, and blocks are summed for this many at a time. */
enum { CHUNK_ROWS = 64, CHUNK_COLS = 256 };

typedef struct {
    cbl_source base;
    cbl_source *parent;
    int factor;
} block_view;

typedef struct {
    double sum, count;
} total;

static void add_chunk(total *totals, cbl_window part, const cbl_tile *chunk, int factor)
{
    const cbl_window w = chunk->window;
    const float *value = chunk->values;
    for (int row = w.row; row < w.row + w.rows; row++) {
        total *line = totals + (size_t)(row / factor - part.row) * part.cols * chunk->bands;
        for (int col = w.col; col < w.col + w.cols; col++) {
            total *to = line + (size_t)(col / factor - part.col) * chunk->bands;
            for (int b = 0; b < chunk->bands; b++, value++)
                if (!isnan(*value)) to[b].sum += *value, to[b].count++;
        }
    }
}

static cbl_status read_part(const block_view *view, cbl_tile *tile, cbl_window part, cbl_pool *pool,
                            cbl_error *err)
{
    const cbl_window fine =
        cbl_window_grow(cbl_window_enlarged(part, view->factor), 0, cbl_whole_window(&view->parent->info));
    const cbl_window largest = {0, 0, CBL_MIN(fine.rows, CHUNK_ROWS), CBL_MIN(fine.cols, CHUNK_COLS)};
    total *totals = CBL_NEW(pool, total, part.rows, part.cols, tile->bands);
    if (!totals) return cbl_out_of_memory(err);
    cbl_tile chunk;
    CBL_TRY(cbl_tile_alloc(&chunk, pool, largest, tile->bands, err));
    for (chunk.window = (cbl_window){0}; cbl_window_next(&chunk.window, fine, CHUNK_ROWS, CHUNK_COLS);) {
        CBL_TRY(view->parent->read(view->parent, &chunk, err));
        add_chunk(totals, part, &chunk, view->factor);
    }
    const double block = (double)cbl_window_pixels(fine) / (double)cbl_window_pixels(part);
    for (int row = part.row; row < part.row + part.rows; row++) {
        float *out = cbl_tile_pixel(tile, row, part.col);
        for (int i = 0; i < part.cols * tile->bands; i++, totals++)
            out[i] = 2 * totals->count >= block ? (float)(totals->sum / totals->count) : NAN;
    }
    return CBL_OK;
}

static cbl_status read_means(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    const block_view *view = (const block_view *)source;
    const int rows = CBL_MAX(CHUNK_ROWS / view->factor, 1), cols = CBL_MAX(CHUNK_COLS / view->factor, 1);
    for (cbl_window part = {0}; cbl_window_next(&part, tile->window, rows, cols);) {
        cbl_pool pool = {0};
        const cbl_status status = read_part(view, tile, part, &pool, err);
        cbl_pool_free(&pool);
        if (status) return status;
    }
    return CBL_OK;
}

cbl_status cbl_view_block_means(cbl_source **view, cbl_source *parent, int factor, cbl_error *err)
{
    block_view *self = cbl_source_new(sizeof *self, parent->name);
    if (!self) return cbl_out_of_memory(err);
    *view = &self->base;
    self->base.info = (cbl_cube_info){CBL_MAX(parent->info.rows / factor, 1),
                                      CBL_MAX(parent->info.cols / factor, 1), .bands = parent->info.bands};
    self->base.read = read_means;
    self->parent = parent;
    self->factor = factor;
    return CBL_OK;
}
