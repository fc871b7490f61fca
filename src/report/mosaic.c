#include "report/mosaic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "report/embedded_png.h"
#include "report/words.h"

enum {
    MAX_GROUPS = 8,
    MAX_ITEMS = 256,
    MAX_CURVES = 64,
    MAX_POINTS = 256, /* of a curve */
    MAX_SIDE = 256,
    CURVE_HEIGHT = 99,
};

typedef struct {
    double low, high;
} range;

static float value_at(const cbl_tiles *t, int group, int item, int row, int col)
{
    return t->values[group * t->groups.stride + item * t->items.stride + row * t->rows.stride +
                     col * t->cols.stride];
}

static void widen(range *r, const cbl_tiles *t, int group, int item)
{
    for (int row = 0; row < t->rows.count; row++)
        for (int col = 0; col < t->cols.count; col++) {
            const float value = value_at(t, group, item, row, col);
            if (isfinite(value)) *r = (range){fmin(r->low, value), fmax(r->high, value)};
        }
}

/* That of one tile, or of all if they are single values. */
static range range_of(const cbl_tiles *t, int group, int item)
{
    range r = {INFINITY, -INFINITY};
    if (t->rows.count * t->cols.count > 1)
        widen(&r, t, group, item);
    else
        widen(&r, &(cbl_tiles){t->values, .rows = t->groups, .cols = t->items}, 0, 0);
    return r;
}

static int level(float value, range r, int top)
{
    return (int)lround(top * (r.high > r.low && isfinite(value) ? (value - r.low) / (r.high - r.low) : 0.5));
}

/* Keeps every nth place, so that at most `most` are left. */
static void thin(cbl_overview_axis *axis, int most)
{
    const size_t step = cbl_divide_up(axis->count, most);
    *axis = (cbl_overview_axis){(int)cbl_divide_up(axis->count, step), axis->stride * step};
}

static void write_curves(cbl_page *page, const cbl_tiles *t, int across, const char *description)
{
    cbl_html(page, "<div class=\"curves\" role=\"img\" aria-label=\"%s\" style=\"--across:%d\">", description,
             across);
    for (int group = 0; group < t->groups.count; group++)
        for (int item = 0; item < t->items.count; item++) {
            const range r = range_of(t, group, item);
            cbl_html(page, "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\"><path d=\"M",
                     t->cols.count - 1, CURVE_HEIGHT);
            for (int col = 0; col < t->cols.count; col++)
                cbl_html(page, " %d,%d", col,
                         CURVE_HEIGHT - level(value_at(t, group, item, 0, col), r, CURVE_HEIGHT));
            cbl_html(page, "\"/></svg>");
        }
    cbl_html(page, "</div>");
}

/* Small tiles are enlarged, so that the gap of one dot between them stays thin. */
static void write_mosaic(cbl_page *page, const cbl_tiles *t, int across, const char *description)
{
    const int zoom = (int)cbl_divide_up(12, CBL_MAX(t->rows.count, t->cols.count));
    const int high = zoom * t->rows.count + 1, wide = zoom * t->cols.count + 1;
    const int count = t->groups.count * t->items.count;
    const int rows = (int)cbl_divide_up(count, across) * high - 1, cols = across * wide - 1;
    uint8_t *rgba = calloc((size_t)rows * cols, 4);
    page->failed |= !rgba;
    if (!rgba) return;
    for (int i = 0; i < count; i++) {
        const int group = i / t->items.count, item = i % t->items.count;
        const range r = range_of(t, group, item);
        uint8_t *corner = rgba + 4 * ((size_t)(i / across) * high * cols + (size_t)(i % across) * wide);
        for (int y = 0; y < high - 1; y++)
            for (int x = 0; x < wide - 1; x++) {
                const uint8_t grey = (uint8_t)level(value_at(t, group, item, y / zoom, x / zoom), r, 255);
                memcpy(corner + 4 * ((size_t)y * cols + x), (uint8_t[]){grey, grey, grey, 255}, 4);
            }
    }
    cbl_html(page, "<div class=\"tiles\" style=\"--across:%d\">", across);
    cbl_page_image(page, rgba, rows, cols, description);
    cbl_html(page, "</div>");
    free(rgba);
}

void cbl_page_tiles(cbl_page *page, cbl_tiles t, int across, const char *description)
{
    if (t.cols.count == 1) t = (cbl_tiles){t.values, t.groups, t.items, t.cols, t.rows};
    const bool are_curves = t.rows.count == 1 && t.cols.count > 1;
    thin(&t.rows, MAX_SIDE);
    thin(&t.cols, are_curves ? MAX_POINTS : MAX_SIDE);
    const int all = t.items.count, fitting = (int)(page->most_cells / t.rows.count / t.cols.count);
    const int most = are_curves ? MAX_CURVES : CBL_MIN(MAX_ITEMS, CBL_MAX(1, fitting));
    t.groups.count = CBL_MIN(t.groups.count, CBL_MIN(MAX_GROUPS, most));
    t.items.count = CBL_MIN(all, t.groups.count > 1 ? CBL_MIN(across, most / t.groups.count) : most);
    (are_curves ? write_curves : write_mosaic)(page, &t, CBL_MIN(across, t.items.count), description);
    if (t.items.count < all) cbl_html(page, "<small>The first %d of %d.</small>", t.items.count, all);
}
