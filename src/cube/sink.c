#include "cube/sink.h"

#include <stdlib.h>
#include <string.h>

void *cbl_sink_new(size_t size)
{
    return calloc(1, size);
}

void cbl_sink_free(cbl_sink *sink)
{
    if (!sink) return;
    if (sink->close) sink->close(sink);
    cbl_pool_free(&sink->pool);
    free(sink);
}

typedef struct {
    cbl_sink base;
    cbl_tile whole;
} array_sink;

static cbl_status write_array(cbl_sink *sink, const cbl_tile *tile, cbl_error *err)
{
    (void)err;
    const cbl_tile *whole = &((array_sink *)sink)->whole;
    cbl_window window = tile->window;
    for (int row = window.row; row < window.row + window.rows; row++)
        memcpy(cbl_tile_pixel(whole, row, window.col), cbl_tile_pixel(tile, row, window.col),
               sizeof(float) * window.cols * whole->bands);
    return CBL_OK;
}

static cbl_status commit_array(cbl_sink *sink, cbl_error *err)
{
    (void)sink;
    (void)err;
    return CBL_OK;
}

cbl_status cbl_sink_of_array(cbl_sink **sink, const cbl_cube_info *info, float *values, cbl_error *err)
{
    array_sink *array = cbl_sink_new(sizeof *array);
    if (!array) return cbl_out_of_memory(err);
    array->base.write = write_array;
    array->base.commit = commit_array;
    array->whole = (cbl_tile){.window = cbl_whole_window(info), .bands = info->bands};
    array->whole.values = values;
    *sink = &array->base;
    return CBL_OK;
}
