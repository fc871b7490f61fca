#include "labels/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "cube/tiling.h"

static int compare_positions(const void *first, const void *second)
{
    const cbl_label *a = first, *b = second;
    return a->row != b->row ? a->row - b->row : a->col - b->col;
}

/* The first item at or after (row, col). */
static size_t lower_bound(const cbl_labels *labels, int row, int col)
{
    const cbl_label position = {.row = row, .col = col};
    size_t low = 0, high = labels->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_positions(&labels->items[middle], &position) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ptrdiff_t cbl_labels_next(const cbl_labels *labels, cbl_window window, ptrdiff_t after)
{
    size_t at = after < 0 ? lower_bound(labels, window.row, window.col) : (size_t)after + 1;
    while (at < labels->count && labels->items[at].row < window.row + window.rows) {
        const cbl_label *label = &labels->items[at];
        if (label->col >= window.col && label->col < window.col + window.cols) return (ptrdiff_t)at;
        at = lower_bound(labels, label->row + (label->col >= window.col), window.col);
    }
    return -1;
}

bool cbl_labels_contain(const cbl_labels *labels, int row, int col)
{
    return cbl_labels_next(labels, (cbl_window){row, col, 1, 1}, -1) >= 0;
}

size_t cbl_labels_class_size(const cbl_labels *labels, int id)
{
    const int k = cbl_class_index(&labels->classes, id);
    return k < 0 ? 0 : labels->class_sizes[k];
}

static const char *copy_text(cbl_pool *pool, const char *text)
{
    return text ? cbl_pool_printf(pool, "%s", text) : NULL;
}

cbl_status cbl_labels_append(cbl_labels *labels, const cbl_job *job, cbl_label label, cbl_error *err)
{
    if (labels->count >= labels->capacity) {
        size_t capacity = labels->count * 3 / 2 + 1024;
        CBL_TRY(cbl_require_memory(job, (double)capacity * sizeof label, "the list of labels", err));
        cbl_label *larger = realloc(labels->items, capacity * sizeof label);
        if (!larger) return cbl_out_of_memory(err);
        labels->items = larger;
        labels->capacity = capacity;
    }
    labels->items[labels->count++] = label;
    return CBL_OK;
}

static int compare_items(const void *first, const void *second)
{
    const cbl_label *a = first, *b = second;
    int order = compare_positions(a, b);
    return order ? order : a->feature - b->feature;
}

void cbl_labels_sort(cbl_labels *labels)
{
    size_t sorted = 1;
    while (sorted < labels->count && compare_items(&labels->items[sorted - 1], &labels->items[sorted]) <= 0)
        sorted++;
    if (sorted < labels->count) qsort(labels->items, labels->count, sizeof *labels->items, compare_items);
}

/* `sizes` is zeroed, with an entry for each id. */
static cbl_status list_classes(cbl_labels *labels, const cbl_classes *known, size_t *sizes, cbl_error *err)
{
    int count = 0;
    for (size_t i = 0; i < labels->count; i++) count += !sizes[labels->items[i].id]++;
    if (count > CBL_MAX_CLASSES)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has more than %d different values; give a map of class ids, not a picture",
                        labels->name, CBL_MAX_CLASSES);
    cbl_class *classes = CBL_NEW(&labels->pool, cbl_class, count);
    labels->class_sizes = CBL_NEW(&labels->pool, size_t, count);
    if (labels->pool.failed) return cbl_out_of_memory(err);
    for (int id = 1, k = 0; k < count; id++) {
        if (!sizes[id]) continue;
        classes[k] = cbl_class_of(known, id);
        classes[k].name = copy_text(&labels->pool, classes[k].name);
        labels->class_sizes[k++] = sizes[id];
    }
    labels->classes = (cbl_classes){count, classes};
    return labels->pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

cbl_status cbl_labels_complete(cbl_labels *labels, const char *name, const cbl_cube_info *grid,
                               const cbl_classes *known, cbl_error *err)
{
    cbl_cube_info own = {.rows = grid->rows, .cols = grid->cols, .bands = 1};
    cbl_copy_position(&own, grid, &labels->pool);
    labels->grid = own;
    labels->name = copy_text(&labels->pool, name);
    cbl_labels_sort(labels);
    size_t *sizes = calloc(CBL_MAX_CLASS_ID + 1, sizeof *sizes);
    cbl_status status = sizes ? list_classes(labels, known, sizes, err) : cbl_out_of_memory(err);
    free(sizes);
    return status;
}

cbl_status cbl_class_id_at(const cbl_tile *tile, int row, int col, const char *name, int *id, cbl_error *err)
{
    float value = *cbl_tile_pixel(tile, row, col);
    if (isnan(value)) value = 0;
    if (value < 0 || value > CBL_MAX_CLASS_ID || value != (float)(int)value)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s holds %g at row %d, column %d (counting from 0), but class ids are whole numbers "
                        "from 1 to %d; mark unlabelled pixels with 0 or the file's no-data value",
                        name, value, row, col, CBL_MAX_CLASS_ID);
    *id = (int)value;
    return CBL_OK;
}

typedef struct {
    cbl_labels *labels;
    const cbl_job *job;
    const char *name;
} collector;

static cbl_status collect_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out;
    collector *c = context;
    for (int row = core.row; row < core.row + core.rows; row++) {
        for (int col = core.col; col < core.col + core.cols; col++) {
            int id;
            CBL_TRY(cbl_class_id_at(in, row, col, c->name, &id, err));
            if (id)
                CBL_TRY(
                    cbl_labels_append(c->labels, c->job, (cbl_label){.row = row, .col = col, .id = id}, err));
        }
    }
    return CBL_OK;
}

cbl_status cbl_labels_of_map(cbl_labels *labels, const cbl_job *job, cbl_source *map,
                             const cbl_classes *known, cbl_error *err)
{
    collector c = {labels, job, map->name};
    cbl_tiling tiling = {.task = "reading labels", .process = collect_tile, .context = &c};
    CBL_TRY(cbl_run_tiles(job, map, NULL, &tiling, err));
    return cbl_labels_complete(labels, map->name, &map->info, known, err);
}

cbl_status cbl_labels_select(cbl_labels *labels, const cbl_labels *from, const bool *keep, bool wanted,
                             cbl_error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < from->count; i++) count += keep[i] == wanted;
    labels->items = calloc(count + 1, sizeof *labels->items);
    if (!labels->items) return cbl_out_of_memory(err);
    for (size_t i = 0; i < from->count; i++)
        if (keep[i] == wanted) labels->items[labels->count++] = from->items[i];
    labels->made_up_ids = from->made_up_ids;
    return cbl_labels_complete(labels, from->name, &from->grid, &from->classes, err);
}

cbl_status cbl_labels_subtract(cbl_labels *labels, const cbl_labels *from, const cbl_labels *excluded,
                               cbl_error *err)
{
    bool *shared = calloc(from->count + 1, sizeof *shared);
    if (!shared) return cbl_out_of_memory(err);
    for (size_t i = 0; i < from->count; i++)
        shared[i] = cbl_labels_contain(excluded, from->items[i].row, from->items[i].col);
    cbl_status status = cbl_labels_select(labels, from, shared, false, err);
    free(shared);
    return status;
}

cbl_status cbl_labels_to_sink(const cbl_labels *labels, const cbl_job *job, cbl_sink *sink, cbl_error *err)
{
    const int rows = labels->grid.rows, cols = labels->grid.cols;
    const int height = CBL_MAX(1, (int)CBL_MIN(job->ram / 16, 1 << 20) / cols);
    cbl_pool pool = {0};
    cbl_tile strip;
    cbl_status status =
        cbl_tile_alloc(&strip, &pool, (cbl_window){0, 0, CBL_MIN(height, rows), cols}, 1, err);
    for (int row = 0; row < rows && !status; row += height) {
        strip.window = (cbl_window){row, 0, CBL_MIN(height, rows - row), cols};
        memset(strip.values, 0, cbl_window_pixels(strip.window) * sizeof *strip.values);
        for (ptrdiff_t i = -1; (i = cbl_labels_next(labels, strip.window, i)) >= 0;)
            *cbl_tile_pixel(&strip, labels->items[i].row, labels->items[i].col) = (float)labels->items[i].id;
        status = sink->write(sink, &strip, err);
    }
    cbl_pool_free(&pool);
    return status;
}

cbl_status cbl_labels_check_grid(const cbl_labels *labels, const cbl_cube_info *grid, const char *name,
                                 cbl_error *err)
{
    const cbl_cube_info *own = &labels->grid;
    if (own->rows != grid->rows || own->cols != grid->cols) {
        bool transposed = own->rows == grid->cols && own->cols == grid->rows;
        return cbl_fail(err, CBL_ERR_INPUT, "%s has %d rows and %d columns, but %s has %d and %d; %s",
                        labels->name, own->rows, own->cols, name, grid->rows, grid->cols,
                        transposed ? "one of them is transposed" : "give labels on the same grid");
    }
    double apart = cbl_grids_apart(grid, own);
    if (apart > CBL_SAME_GROUND)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s and %s cover different ground (their corners are %.0f pixels apart); give labels "
                        "on the same grid",
                        labels->name, name, apart);
    return CBL_OK;
}

void cbl_labels_free(cbl_labels *labels)
{
    free(labels->items);
    cbl_pool_free(&labels->pool);
    *labels = (cbl_labels){0};
}
