#include "report/mosaic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "report/embedded_png.h"
#include "report/text.h"

enum {
    MAX_GROUPS = 8,
    MAX_ITEMS = 256,
    MAX_CURVES = 64,
    MAX_POINTS = 256, /* of a curve */
    MAX_SIDE = 256,
    CURVE_HEIGHT = 99,
    MIN_PANEL_SIDE = 12, /* in pixels, after enlarging */
};

typedef struct {
    double low, high;
} range;

static float value_at(const cbl_mosaic *m, int group, int item, int row, int col)
{
    return m->values[group * m->groups.stride + item * m->items.stride + row * m->rows.stride +
                     col * m->cols.stride];
}

static void widen(range *r, const cbl_mosaic *m, int group, int item)
{
    for (int row = 0; row < m->rows.count; row++)
        for (int col = 0; col < m->cols.count; col++) {
            const float value = value_at(m, group, item, row, col);
            if (isfinite(value)) *r = (range){fmin(r->low, value), fmax(r->high, value)};
        }
}

/* Returns the range of one panel, or of all panels if each is a single value. */
static range range_of(const cbl_mosaic *m, int group, int item)
{
    range r = {INFINITY, -INFINITY};
    if (m->rows.count * m->cols.count > 1)
        widen(&r, m, group, item);
    else
        widen(&r, &(cbl_mosaic){.values = m->values, .rows = m->groups, .cols = m->items}, 0, 0);
    return r;
}

static int level(float value, range r, int top)
{
    return (int)lround(top * (r.high > r.low && isfinite(value) ? (value - r.low) / (r.high - r.low) : 0.5));
}

/* Keeps every nth element along the axis, so that at most `max_count` are left. */
static void subsample(cbl_mosaic_axis *axis, int max_count)
{
    const size_t step = cbl_divide_up(axis->count, max_count);
    *axis = (cbl_mosaic_axis){(int)cbl_divide_up(axis->count, step), axis->stride * step};
}

static void write_curves(cbl_page *page, const cbl_mosaic *m, int across, const char *description)
{
    cbl_html(page, "<div class=\"curves\" role=\"img\" aria-label=\"%s\" style=\"--across:%d\">", description,
             across);
    for (int group = 0; group < m->groups.count; group++)
        for (int item = 0; item < m->items.count; item++) {
            const range r = range_of(m, group, item);
            cbl_html(page, "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\"><path d=\"M",
                     m->cols.count - 1, CURVE_HEIGHT);
            for (int col = 0; col < m->cols.count; col++)
                cbl_html(page, " %d,%d", col,
                         CURVE_HEIGHT - level(value_at(m, group, item, 0, col), r, CURVE_HEIGHT));
            cbl_html(page, "\"/></svg>");
        }
    cbl_html(page, "</div>");
}

/* Small panels are enlarged, so that the one-pixel gap between them stays thin. */
static void write_panels(cbl_page *page, const cbl_mosaic *m, int across, const char *description)
{
    const int zoom = (int)cbl_divide_up(MIN_PANEL_SIDE, CBL_MAX(m->rows.count, m->cols.count));
    const int high = zoom * m->rows.count + 1, wide = zoom * m->cols.count + 1;
    const int count = m->groups.count * m->items.count;
    const int rows = (int)cbl_divide_up(count, across) * high - 1, cols = across * wide - 1;
    uint8_t *rgba = calloc((size_t)rows * cols, 4);
    page->failed |= !rgba;
    if (!rgba) return;
    for (int i = 0; i < count; i++) {
        const int group = i / m->items.count, item = i % m->items.count;
        const range r = range_of(m, group, item);
        uint8_t *corner = rgba + 4 * ((size_t)(i / across) * high * cols + (size_t)(i % across) * wide);
        for (int y = 0; y < high - 1; y++)
            for (int x = 0; x < wide - 1; x++) {
                const uint8_t grey = (uint8_t)level(value_at(m, group, item, y / zoom, x / zoom), r, 255);
                memcpy(corner + 4 * ((size_t)y * cols + x), (uint8_t[]){grey, grey, grey, 255}, 4);
            }
    }
    cbl_html(page, "<div class=\"tiles\" style=\"--across:%d\">", across);
    cbl_page_image(page, rgba, rows, cols, description);
    cbl_html(page, "</div>");
    free(rgba);
}

void cbl_page_mosaic(cbl_page *page, cbl_mosaic m, int across, const char *description)
{
    if (m.cols.count == 1)
        m = (cbl_mosaic){
            .values = m.values, .groups = m.groups, .items = m.items, .rows = m.cols, .cols = m.rows};
    const bool are_curves = m.rows.count == 1 && m.cols.count > 1;
    subsample(&m.rows, MAX_SIDE);
    subsample(&m.cols, are_curves ? MAX_POINTS : MAX_SIDE);
    const int all = m.items.count, fitting = (int)(page->max_cells / m.rows.count / m.cols.count);
    const int max_count = are_curves ? MAX_CURVES : CBL_MIN(MAX_ITEMS, CBL_MAX(1, fitting));
    m.groups.count = CBL_MIN(m.groups.count, CBL_MIN(MAX_GROUPS, max_count));
    m.items.count =
        CBL_MIN(all, m.groups.count > 1 ? CBL_MIN(across, max_count / m.groups.count) : max_count);
    (are_curves ? write_curves : write_panels)(page, &m, CBL_MIN(across, m.items.count), description);
    if (m.items.count < all) cbl_html(page, "<small>The first %d of %d.</small>", m.items.count, all);
}
