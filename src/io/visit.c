#include "io/visit.h"

#include "base/numbers.h"
#include "base/progress.h"

enum { PIECE_VALUES = 1 << 19 };

static cbl_status visit_pieces(cbl_source *source, const cbl_job *job, cbl_visitor *visit, void *context,
                               cbl_pool *pool, cbl_error *err)
{
    const cbl_cube_info *info = &source->info;
    int pixels = PIECE_VALUES / info->bands;
    int cols = CBL_MIN(info->cols, pixels), rows = CBL_MIN(info->rows, pixels / cols);
    cbl_tile tile;
    CBL_TRY(cbl_tile_alloc(&tile, pool, (cbl_window){.rows = rows, .cols = cols}, info->bands, err));
    cbl_task task = cbl_task_start(job, "looking at the values", 0);
    bool reported = false;
    for (tile.window = (cbl_window){0}; cbl_window_next(&tile.window, cbl_whole_window(info), rows, cols);) {
        CBL_TRY(source->read(source, &tile, err));
        if (!visit(context, &tile)) break;
        reported = reported || tile.window.row > 0;
        if (reported) CBL_TRY(cbl_task_report(&task, (double)tile.window.row / info->rows, "", err));
    }
    return reported ? cbl_task_report(&task, 1, "", err) : CBL_OK;
}

cbl_status cbl_visit_values(cbl_source *source, const cbl_job *job, cbl_visitor *visit, void *context,
                            cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_status status = visit_pieces(source, job, visit, context, &pool, err);
    cbl_pool_free(&pool);
    return status;
}
