#include "report/pages/confusion.h"

#include <math.h>

#include "report/chart.h"
#include "report/words.h"

enum { MAX_SHOWN = 48, MIX_UPS = 5 };

static double cell_of(const json_t *matrix, int row, int col)
{
    return json_number_value(json_array_get(json_array_get(matrix, row), col));
}

static double row_sum(const json_t *matrix, int row, int count)
{
    double sum = 0;
    for (int col = 0; col < count; col++) sum += cell_of(matrix, row, col);
    return sum;
}

/* Generously, so that the type can shrink until the table fits a sheet of paper. */
static double width_in_ems(const json_t *matrix, const cbl_class *items, int count)
{
    double heading = 10, width = 0;
    for (int col = 0; col < count; col++) {
        double largest = items[col].id;
        for (int row = 0; row < count; row++) largest = fmax(largest, cell_of(matrix, row, col));
        width += fmax(2.1, 0.7 + 0.72 * floor(log10(largest) + 1));
        if (items[col].name) heading = 15;
    }
    return heading + width;
}

static void write_row(cbl_page *page, const json_t *matrix, const cbl_class *item, int row, int count)
{
    double sum = row_sum(matrix, row, count);
    cbl_html(page, "<tr><th>");
    cbl_page_swatch(page, item->colour);
    cbl_html(page, "<b>%d</b> %s</th>", item->id, item->name);
    for (int col = 0; col < count; col++) {
        double pixels = cell_of(matrix, row, col), share = pixels / sum;
        if (pixels > 0)
            cbl_html(page, "<td class=\"%s\" style=\"--share:%.2f\">%s</td>",
                     col != row    ? "wrong"
                     : share > 0.7 ? "dark"
                                   : "",
                     share, cbl_say_count(page, pixels));
        else
            cbl_html(page, "<td></td>");
    }
    cbl_html(page, "</tr>\n");
}

static void write_matrix(cbl_page *page, const json_t *matrix, const cbl_class *items, int count)
{
    cbl_html(
        page,
        "<h3>Confusion matrix</h3>\n<p>Each row is a true class, and each column, by its number, is what its "
        "pixels were mapped as. Blue is right and orange is wrong; the larger its share of the row, the "
        "stronger the colour.</p>\n<div class=\"scroll\"><table class=\"matrix\" "
        "style=\"--ems:%.0f\"><thead><tr>"
        "<th>True ↓ Mapped →</th>",
        width_in_ems(matrix, items, count));
    for (int col = 0; col < count; col++) cbl_html(page, "<th>%d</th>", items[col].id);
    cbl_html(page, "</tr></thead><tbody>\n");
    for (int row = 0; row < count; row++) write_row(page, matrix, &items[row], row, count);
    cbl_html(page, "</tbody></table></div>\n");
}

typedef struct {
    double pixels;
    int row, col;
} mix_up;

static void write_mix_ups(cbl_page *page, const json_t *matrix, const cbl_class *items, int count)
{
    mix_up largest[MIX_UPS + 1] = {0}; /* in falling order; the last takes what drops out */
    for (int row = 0; row < count; row++)
        for (int col = 0; col < count; col++) {
            mix_up next = {cell_of(matrix, row, col), row, col};
            for (int i = MIX_UPS; row != col && i > 0 && largest[i - 1].pixels < next.pixels; i--) {
                largest[i] = largest[i - 1];
                largest[i - 1] = next;
            }
        }
    if (!largest[0].pixels) return;
    cbl_html(page,
             "<h3>The commonest mistakes</h3>\n<div class=\"scroll\"><table><thead><tr><th>True class</th>"
             "<th class=\"text\">Mapped as</th><th>Pixels</th><th>Share of the true "
             "class</th></tr></thead><tbody>\n");
    for (const mix_up *m = largest; m < largest + MIX_UPS && m->pixels; m++) {
        cbl_html(page, "<tr>");
        cbl_page_class_cell(page, &items[m->row]);
        cbl_page_class_cell(page, &items[m->col]);
        cbl_html(page, "<td>%s</td><td>%s</td></tr>\n", cbl_say_count(page, m->pixels),
                 cbl_say_percent(page, m->pixels / row_sum(matrix, m->row, count)));
    }
    cbl_html(page, "</tbody></table></div>\n");
}

void cbl_page_confusion(cbl_page *page, const json_t *matrix, const cbl_class *items, int count)
{
    if (count <= MAX_SHOWN)
        write_matrix(page, matrix, items, count);
    else
        cbl_html(page, "<p class=\"note\">A confusion matrix of %d classes is too large to show.</p>\n",
                 count);
    if (count > 2) write_mix_ups(page, matrix, items, count);
}
