#include "io/map_classes.h"

#include <math.h>

#include "io/visit.h"

/* A single band that declares no classes, and has more distinct values than this, is an image. */
enum { MAX_UNDECLARED_CLASSES = 255 };

typedef struct {
    bool *present; /* for each id */
    int count, max_count;
    bool is_map;
} id_set;

static bool collect_ids(void *context, const cbl_tile *tile)
{
    id_set *ids = context;
    for (size_t p = 0; ids->is_map && p < cbl_window_pixels(tile->window); p++) {
        float value = tile->values[p];
        if (isnan(value) || value == 0) continue;
        ids->is_map = value > 0 && value <= CBL_MAX_CLASS_ID && value == floorf(value);
        if (!ids->is_map || ids->present[(int)value]) continue;
        ids->present[(int)value] = true;
        ids->is_map = ++ids->count <= ids->max_count;
    }
    return ids->is_map;
}

cbl_status cbl_find_map_classes(cbl_classes *classes, cbl_reader *reader, const cbl_job *job, cbl_error *err)
{
    cbl_source *source = &reader->source;
    const cbl_classes *declared = &reader->classes;
    if (source->info.bands != 1 || source->info.wavelengths || reader->gains || reader->is_cube)
        return CBL_OK;
    id_set ids = {.present = CBL_NEW(&source->pool, bool, CBL_MAX_CLASS_ID + 1),
                  .max_count = declared->count ? CBL_MAX_CLASS_ID : MAX_UNDECLARED_CLASSES,
                  .is_map = true};
    if (!ids.present) return cbl_out_of_memory(err);
    CBL_TRY(cbl_visit_values(source, job, collect_ids, &ids, err));
    if (!ids.is_map) return CBL_OK;

    cbl_class *items = CBL_NEW(&source->pool, cbl_class, ids.count + declared->count);
    if (!items) return cbl_out_of_memory(err);
    *classes = (cbl_classes){.items = items};
    for (int id = 1, next = 0; id <= CBL_MAX_CLASS_ID; id++) {
        cbl_class found = {.id = id};
        if (next < declared->count && declared->items[next].id == id)
            found = declared->items[next++];
        else if (ids.present[id])
            cbl_class_colour(id, found.colour);
        if (ids.present[id] || found.name) items[classes->count++] = found;
    }
    return CBL_OK;
}
