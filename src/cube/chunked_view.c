#include "cube/chunked_view.h"

#include "base/numbers.h"

enum { CHUNK_VALUES = 1 << 19 };

static cbl_status read_chunks(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    cbl_chunked_view *view = (cbl_chunked_view *)source;
    const int rows = CBL_MIN(CBL_MIN(view->parent->info.block_rows, tile->window.rows), view->capacity);
    const int cols = CBL_MIN(tile->window.cols, view->capacity / CBL_MAX(rows, 1));
    for (cbl_window window = {0}; cbl_window_next(&window, tile->window, view->capacity / cols, cols);) {
        view->chunk.window = window;
        CBL_TRY(view->parent->read(view->parent, &view->chunk, err));
        view->convert(view, &view->chunk, tile);
    }
    return CBL_OK;
}

cbl_status cbl_chunked_view_start(cbl_chunked_view *view, cbl_source *parent, cbl_error *err)
{
    const int bands = parent->info.bands;
    view->base.read = read_chunks;
    view->parent = parent;
    view->capacity = CBL_MAX(1, CHUNK_VALUES / bands);
    return cbl_tile_alloc(&view->chunk, &view->base.pool, (cbl_window){0, 0, 1, view->capacity}, bands, err);
}
