#include "upscale/limits/defect_list.h"

#include <stdlib.h>
#include <string.h>

void cbl_defects_free(cbl_defects *defects)
{
    free(defects->items);
    *defects = (cbl_defects){0};
}

void cbl_defects_add(cbl_defects *defects, cbl_defect defect)
{
    if (defects->count == defects->capacity) {
        const size_t capacity = 2 * defects->capacity + 1;
        cbl_defect *items = realloc(defects->items, capacity * sizeof *items);
        defects->failed |= !items;
        if (!items) return;
        defects->items = items;
        defects->capacity = capacity;
    }
    defects->items[defects->count++] = defect;
}

void cbl_defects_add_within(cbl_defects *defects, const cbl_defects *from, cbl_window window)
{
    for (size_t i = 0; i < from->count; i++)
        if (cbl_window_holds(window, from->items[i].row, from->items[i].col))
            cbl_defects_add(defects, from->items[i]);
}

static int compare_rows(const void *first, const void *second)
{
    return ((const cbl_defect *)first)->row - ((const cbl_defect *)second)->row;
}

void cbl_defects_sort(cbl_defects *defects)
{
    if (defects->count) qsort(defects->items, defects->count, sizeof *defects->items, compare_rows);
}

static size_t count_above(const cbl_defects *defects, int row)
{
    size_t first = 0;
    for (size_t end = defects->count; first < end;) {
        const size_t middle = (first + end) / 2;
        if (defects->items[middle].row < row)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

void cbl_defects_forget_above(cbl_defects *defects, int row)
{
    const size_t count = count_above(defects, row);
    defects->count -= count;
    if (count) memmove(defects->items, defects->items + count, defects->count * sizeof *defects->items);
}

void cbl_defects_replace(const cbl_defects *defects, cbl_tile *tile)
{
    const cbl_window w = tile->window;
    for (size_t i = count_above(defects, w.row), end = count_above(defects, w.row + w.rows); i < end; i++) {
        const cbl_defect *d = &defects->items[i];
        if (cbl_window_holds(w, d->row, d->col)) cbl_tile_pixel(tile, d->row, d->col)[d->band] = d->estimate;
    }
}

void cbl_defects_put_back(const cbl_defects *defects, int scale, cbl_tile *out)
{
    const cbl_window w = cbl_window_reduced(out->window, scale);
    for (size_t i = count_above(defects, w.row), end = count_above(defects, w.row + w.rows); i < end; i++) {
        const cbl_defect *d = &defects->items[i];
        if (!cbl_window_holds(w, d->row, d->col)) continue;
        for (int k = 0; k < scale * scale; k++) {
            float *z = cbl_tile_pixel(out, d->row * scale + k / scale, d->col * scale + k % scale) + d->band;
            *z = cbl_not_negative_unless(d->value + (*z - d->estimate), d->value);
        }
    }
}
