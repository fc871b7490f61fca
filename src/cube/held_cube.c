#include "cube/held_cube.h"

#include "base/numbers.h"
#include "base/progress.h"

enum { MAX_HELD_BYTES = 256 << 20, BUDGET_SHARE = 8 };
enum { STRIP_VALUES = 1 << 19 }; /* which are still in the cache when they are checked for gaps */

typedef struct {
    cbl_source base;
    cbl_tile tile;
} held_cube;

static cbl_status read_held(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    (void)err;
    cbl_tile_copy_window(tile, source->whole, tile->window);
    return CBL_OK;
}

cbl_status cbl_hold_cube(cbl_source **held, cbl_job *job, cbl_source *cube, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    const cbl_window whole = cbl_whole_window(info);
    const double bytes =
        (double)cbl_window_pixels(whole) * (double)(info->bands * sizeof(float) + sizeof(bool));
    *held = NULL;
    if (bytes > MAX_HELD_BYTES || bytes > (double)job->ram / BUDGET_SHARE) return CBL_OK;
    held_cube *self = cbl_source_new(sizeof *self, cube->name);
    if (!self) return cbl_out_of_memory(err);
    *held = &self->base;
    self->base.info = *info;
    self->base.info.block_rows = 0;
    self->base.read = read_held;
    self->base.whole = &self->tile;
    CBL_TRY(cbl_hold_memory(job, &self->base.pool, bytes, "holding the cube", err));
    CBL_TRY(cbl_tile_alloc(&self->tile, &self->base.pool, whole, info->bands, err));

    const int block = CBL_MAX(info->block_rows, 1),
              rows = CBL_MAX(STRIP_VALUES / info->cols / info->bands / block, 1) * block;
    const cbl_task task = cbl_task_start(job, "reading", 0);
    for (cbl_window w = {0}; cbl_window_next(&w, whole, rows, whole.cols);) {
        cbl_tile strip = cbl_tile_rows(&self->tile, w.row, w.rows);
        CBL_TRY(cbl_source_read(cube, &strip, err));
        CBL_TRY(cbl_task_report(&task, (double)(w.row + w.rows) / whole.rows, "", err));
    }
    return CBL_OK;
}
