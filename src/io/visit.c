#include "io/visit.h"

#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"

enum {
    PIECE_VALUES = 1 << 19,
    /* With more values than this, a single band that declares no classes is an image. */
    MAX_UNDECLARED_CLASSES = 255,
};

static cbl_status visit_pieces(cbl_source *source, const cbl_job *job, cbl_visitor *visit, void *context,
                               cbl_pool *pool, cbl_error *err)
{
    const cbl_cube_info *info = &source->info;
    int pixels = PIECE_VALUES / info->bands;
    int cols = CBL_MIN(info->cols, pixels), rows = CBL_MIN(info->rows, pixels / cols);
    cbl_tile tile;
    CBL_TRY(cbl_tile_alloc(&tile, pool, (cbl_window){0, 0, rows, cols}, info->bands, err));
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

cbl_status cbl_survey_values(cbl_source *source, const cbl_job *job, cbl_visitor *visit, void *context,
                             cbl_error *err)
{
    cbl_pool pool = {0};
    cbl_status status = visit_pieces(source, job, visit, context, &pool, err);
    cbl_pool_free(&pool);
    return status;
}

static bool look_for_values(void *context, const cbl_tile *tile)
{
    bool *empty = context, any_empty = false;
    for (int b = 0; b < tile->bands; b++) {
        for (size_t p = 0; empty[b] && p < cbl_window_pixels(tile->window); p++)
            empty[b] = isnan(tile->values[p * tile->bands + b]);
        any_empty = any_empty || empty[b];
    }
    return any_empty;
}

cbl_status cbl_survey_empty_bands(bool *empty, cbl_source *source, const cbl_job *job, cbl_error *err)
{
    for (int b = 0; b < source->info.bands; b++) empty[b] = !cbl_band_is_bad(&source->info, b);
    return cbl_survey_values(source, job, look_for_values, empty, err);
}

typedef struct {
    bool *present; /* for each id */
    int count, most;
    bool is_map;
} id_census;

static bool look_for_ids(void *context, const cbl_tile *tile)
{
    id_census *census = context;
    for (size_t p = 0; census->is_map && p < cbl_window_pixels(tile->window); p++) {
        float value = tile->values[p];
        if (isnan(value) || value == 0) continue;
        census->is_map = value > 0 && value <= CBL_MAX_CLASS_ID && value == floorf(value);
        if (!census->is_map || census->present[(int)value]) continue;
        census->present[(int)value] = true;
        census->is_map = ++census->count <= census->most;
    }
    return census->is_map;
}

cbl_status cbl_survey_classes(cbl_classes *classes, cbl_reader *reader, const cbl_job *job, cbl_error *err)
{
    cbl_source *source = &reader->source;
    const cbl_classes *declared = &reader->classes;
    if (source->info.bands != 1 || source->info.wavelengths || reader->gains || reader->is_cube)
        return CBL_OK;
    id_census census = {.present = CBL_NEW(&source->pool, bool, CBL_MAX_CLASS_ID + 1),
                        .most = declared->count ? CBL_MAX_CLASS_ID : MAX_UNDECLARED_CLASSES,
                        .is_map = true};
    if (!census.present) return cbl_out_of_memory(err);
    CBL_TRY(cbl_survey_values(source, job, look_for_ids, &census, err));
    if (!census.is_map) return CBL_OK;

    cbl_class *items = CBL_NEW(&source->pool, cbl_class, census.count + declared->count);
    if (!items) return cbl_out_of_memory(err);
    *classes = (cbl_classes){.items = items};
    for (int id = 1, next = 0; id <= CBL_MAX_CLASS_ID; id++) {
        cbl_class found = {.id = id};
        if (next < declared->count && declared->items[next].id == id)
            found = declared->items[next++];
        else if (census.present[id])
            cbl_class_colour(id, found.colour);
        if (census.present[id] || found.name) items[classes->count++] = found;
    }
    return CBL_OK;
}
