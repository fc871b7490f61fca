#include "report/pages/benchmark.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/numbers.h"
#include "report/chart.h"
#include "report/text.h"

static const char *text_in(const json_t *list, size_t index)
{
    return json_string_value(json_array_get(list, index));
}

static void write_table(cbl_page *page, const json_t *table)
{
    const json_t *rows = json_object_get(table, "rows"), *heading = json_array_get(rows, 0);
    cbl_html(page, "<h3>%s</h3>\n<div class=\"scroll\"><table>\n<thead><tr>", cbl_text_at(table, "title"));
    for (size_t c = 0; c < json_array_size(heading); c++) cbl_html(page, "<th>%s</th>", text_in(heading, c));
    cbl_html(page, "</tr></thead>\n<tbody>\n");
    for (size_t r = 1; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r);
        cbl_html(page, "<tr><th>%s</th>", text_in(row, 0));
        for (size_t c = 1; c < json_array_size(row); c++)
            cbl_html(page,
                     strcmp(text_in(heading, c), "published") ? "<td>%s</td>" : "<td><small>%s</small></td>",
                     text_in(row, c));
        cbl_html(page, "</tr>\n");
    }
    cbl_html(page, "</tbody></table></div>\n");
}

/* Fills `x` with the points' distinct x values, in rising order, and returns their number. */
static int distinct_x_values(double *x, const json_t *points)
{
    int count = 0;
    for (size_t i = 0; i < json_array_size(points); i++) x[i] = cbl_number_at(json_array_get(points, i), "x");
    qsort(x, json_array_size(points), sizeof *x, cbl_compare_reals);
    for (size_t i = 0; i < json_array_size(points); i++)
        if (!count || x[i] != x[count - 1]) x[count++] = x[i];
    return count;
}

static void write_plot(cbl_page *page, const json_t *plot)
{
    const json_t *points = json_object_get(plot, "points");
    size_t size = json_array_size(points);
    if (size < 2) return;
    double *x = CBL_NEW(&page->pool, double, size), *ys = CBL_NEW(&page->pool, double, size, size);
    cbl_series *lines = CBL_NEW(&page->pool, cbl_series, size);
    if (page->pool.failed) return;
    cbl_chart chart = {.title = cbl_text_at(plot, "y_label"),
                       .caption = "Means over the scenes and runs.",
                       .x_label = cbl_text_at(plot, "x_label"),
                       .y_label = cbl_text_at(plot, "y_label"),
                       .x = x,
                       .points = distinct_x_values(x, points),
                       .series = lines};
    for (size_t i = 0; i < size * size; i++) ys[i] = NAN;
    for (size_t i = 0; i < size; i++) {
        const json_t *point = json_array_get(points, i);
        const char *name = cbl_text_at(point, "line");
        int line = 0, index_of_x = 0;
        while (line < chart.count && strcmp(lines[line].name ? lines[line].name : "", name) != 0) line++;
        while (x[index_of_x] < cbl_number_at(point, "x")) index_of_x++;
        if (line == chart.count)
            lines[chart.count++] = (cbl_series){.name = *name ? name : NULL,
                                                .y = ys + line * size,
                                                .colour = cbl_chart_colours[line % CBL_CHART_COLOURS],
                                                .dashed = line >= CBL_CHART_COLOURS};
        ys[line * size + index_of_x] = cbl_number_at(point, "y");
    }
    cbl_page_chart(page, &chart);
}

static void write_section(cbl_page *page, const json_t *section)
{
    const json_t *tables = json_object_get(section, "tables");
    cbl_page_section(page, cbl_text_at(section, "name"));
    cbl_html(page, "<p>%s</p>\n", cbl_text_at(section, "description"));
    write_plot(page, json_object_get(section, "plot"));
    for (size_t k = 0; k < json_array_size(tables); k++) write_table(page, json_array_get(tables, k));
}

static void write_texts(cbl_page *page, const char *style, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        cbl_html(page, "<p class=\"%s\">%s</p>\n", style, text_in(texts, i));
}

void cbl_page_benchmark(cbl_page *page, const json_t *summary)
{
    const json_t *cases = json_object_get(summary, "cases"), *failures = json_object_get(summary, "failures");
    const char *source = cbl_text_at(summary, "source");
    cbl_page_begin(page, "Benchmark", cbl_text_at(summary, "title"));
    cbl_html(page, "<p class=\"lead\">The recipe %s on %s%s%s.</p>\n", cbl_text_at(summary, "recipe"),
             cbl_plural_text(page, (double)json_array_size(json_object_get(summary, "scenes")), "test scene"),
             *source ? ", after " : "", source);
    write_texts(page, "caution", json_object_get(summary, "cautions"));
    if (json_array_size(failures))
        cbl_page_caution(
            page, cbl_page_printf(page, "%s failed, as listed below. A method with a failed run has no mean.",
                                  cbl_plural_text(page, (double)json_array_size(failures), "run")));
    const json_t *overview = json_object_get(summary, "overview");
    if (json_is_object(overview)) write_section(page, overview);
    for (size_t i = 0; i < json_array_size(cases); i++) write_section(page, json_array_get(cases, i));
    if (json_array_size(failures)) cbl_page_section(page, "Failed runs");
    write_texts(page, "note", failures);
    cbl_page_section(page, "Notes");
    write_texts(page, "note", json_object_get(summary, "notes"));
}
