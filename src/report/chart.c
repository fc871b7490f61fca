/* The outer SVG has no view box, so that text is placed in percentages and never scaled. The lines are in an
 * inner one, which stretches. */
#include "report/chart.h"

#include <math.h>

#include "base/numbers.h"
#include "report/text.h"

enum {
    MAX_INTERVALS = 6,    /* between the ticks of an axis */
    MAX_STEP_RATIO = 3,   /* a step in x this many times its neighbours breaks the line */
    MAX_LUMA = 170,       /* of a line's colour, out of 255 */
    MAX_DOTS = 16,        /* a series with more points is drawn without dots */
    MIN_RISING_BANDS = 8, /* bands are sorted if their rising runs are shorter than this on average */
};

const uint8_t cbl_chart_colours[][3] = {{23, 105, 170},  {217, 115, 13}, {20, 140, 105}, {160, 167, 176},
                                        {204, 121, 167}, {86, 180, 233}, {28, 37, 48},   {136, 34, 85}};

typedef struct {
    double low, high, step; /* of logarithms to base ten, where it is logarithmic */
    bool logarithmic;
} axis;

double cbl_round_step(double value)
{
    double power = pow(10, floor(log10(value))), leading = value / power;
    return power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

static void include(axis *a, const double *values, int count)
{
    for (int i = 0; i < count; i++) {
        if (!isfinite(values[i])) continue;
        a->low = fmin(a->low, values[i]);
        a->high = fmax(a->high, values[i]);
    }
}

/* Widens an axis that has no range, and chooses the step between its ticks. */
static void choose_ticks(axis *a, double min_step)
{
    if (a->low > a->high) a->low = a->high = 0;
    double size = fmax(fabs(a->low), fabs(a->high));
    if (a->high - a->low <= 1e-5 * size) {
        a->low -= size / 2;
        a->high += size > 0 ? size / 2 : 1;
    }
    a->step = fmax(cbl_round_step((a->high - a->low) / MAX_INTERVALS), min_step);
}

static axis fit_x(const cbl_chart *chart)
{
    axis x = {.low = INFINITY, .high = -INFINITY, .step = 0, .logarithmic = false};
    include(&x, chart->x, chart->points);
    bool whole = true;
    for (int i = 0; i < chart->points; i++) whole &= chart->x[i] == round(chart->x[i]);
    choose_ticks(&x, whole ? 1 : 0);
    return x;
}

static axis fit_y(const cbl_chart *chart)
{
    axis y = {.low = chart->from_zero ? 0 : INFINITY, .high = -INFINITY, .step = 0, .logarithmic = false};
    for (int s = 0; s < chart->count; s++) include(&y, chart->series[s].y, chart->points);
    if (chart->y_range) include(&y, chart->y_range, 2);
    if (chart->logarithmic && y.low > 0 && y.high > 10 * y.low)
        y = (axis){.low = log10(y.low), .high = log10(y.high), .step = 0, .logarithmic = true};
    choose_ticks(&y, y.logarithmic ? 1 : 0);
    y.low = floor(y.low / y.step) * y.step;
    y.high = ceil(y.high / y.step) * y.step;
    return y;
}

static double percent_along(const axis *a, double position)
{
    return 100 * (position - a->low) / (a->high - a->low);
}

static double percent_down(const axis *y, double value)
{
    return 100 - percent_along(y, y->logarithmic ? log10(value) : value);
}

static void write_ticks(cbl_page *page, const axis *a, bool is_vertical)
{
    double first = ceil(a->low / a->step - 1e-6);
    for (int i = 0; (first + i) * a->step <= a->high + 1e-6 * a->step; i++) {
        double position = (first + i) * a->step, at = percent_along(a, position);
        double value = a->logarithmic ? pow(10, position) : position;
        bool whole = fabs(value) < 1e6 && (a->logarithmic ? value : a->step) >= 1;
        const char *label = whole ? cbl_count_text(page, value) : cbl_page_printf(page, "%.6g", value);
        if (is_vertical)
            cbl_html(page,
                     "<line x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>"
                     "<text class=\"y\" x=\"-6\" y=\"%.2f%%\" dy=\".35em\">%s</text>",
                     100 - at, 100 - at, 100 - at, label);
        else
            cbl_html(page,
                     "<line x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
                     "<text x=\"%.2f%%\" y=\"100%%\" dy=\"1.4em\">%s</text>",
                     at, at, at, label);
    }
}

/* Whether the line joins point i to the one before it. */
static bool is_connected(const double *x, int count, int i)
{
    if (i == 0) return false;
    double step = x[i] - x[i - 1], before = i > 1 ? fabs(x[i - 1] - x[i - 2]) : INFINITY;
    double after = i + 1 < count ? fabs(x[i + 1] - x[i]) : INFINITY;
    return step > 0 && fabs(step) <= MAX_STEP_RATIO * fmax(before, after);
}

/* A pale colour is darkened, so that a thin line of it shows on white. */
static void write_stroke(cbl_page *page, const char *element, const cbl_series *series)
{
    const uint8_t *c = series->colour;
    double shade = fmin(1, MAX_LUMA / (1 + 0.3 * c[0] + 0.59 * c[1] + 0.11 * c[2]));
    cbl_html(page, "<%s class=\"%s\" stroke=\"rgb(%.0f,%.0f,%.0f)\"", element,
             series->dashed ? "dashed" : "solid", shade * c[0], shade * c[1], shade * c[2]);
}

static void write_line(cbl_page *page, const cbl_chart *chart, const cbl_series *series, const axis *x,
                       const axis *y)
{
    write_stroke(page, "path", series);
    cbl_html(page, " d=\"");
    for (int i = 0; i < chart->points; i++) {
        double value = series->y[i];
        if (!isfinite(value) || !isfinite(chart->x[i])) continue;
        bool joined = is_connected(chart->x, chart->points, i) && isfinite(series->y[i - 1]);
        /* A line of no length shows a lone point as a dot. */
        cbl_html(page, joined ? "L%.2f %.2f" : "M%.2f %.2fh0", percent_along(x, chart->x[i]),
                 percent_down(y, value));
    }
    cbl_html(page, "\"><title>%s</title></path>\n", series->name);
}

static void write_dots(cbl_page *page, const cbl_chart *chart, const cbl_series *series, const axis *x,
                       const axis *y)
{
    for (int i = 0; i < chart->points; i++) {
        if (!isfinite(series->y[i]) || !isfinite(chart->x[i])) continue;
        write_stroke(page, "circle", series);
        cbl_html(page, " cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"2.5\"/>", percent_along(x, chart->x[i]),
                 percent_down(y, series->y[i]));
    }
}

static void write_legend(cbl_page *page, const cbl_chart *chart)
{
    cbl_html(page, "<ul class=\"legend\">");
    for (const cbl_series *series = chart->series; series < chart->series + chart->count; series++) {
        if (!series->name) continue;
        cbl_html(page, "<li><svg class=\"key\">");
        write_stroke(page, "path", series);
        cbl_html(page, " d=\"M2 6h22\"/></svg>%s</li>", series->name);
    }
    cbl_html(page, "</ul>");
}

void cbl_page_chart(cbl_page *page, const cbl_chart *chart)
{
    axis x = fit_x(chart), y = fit_y(chart);
    cbl_html(page,
             "<figure class=\"chart\"><p class=\"axis\">%s%s</p>"
             "<div class=\"plot\"><svg role=\"img\" aria-label=\"%s\">\n",
             chart->y_label, y.logarithmic ? ", on a logarithmic scale" : "", chart->title);
    write_ticks(page, &x, false);
    write_ticks(page, &y, true);
    cbl_html(page, "\n<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">\n");
    for (int s = 0; s < chart->count; s++) write_line(page, chart, &chart->series[s], &x, &y);
    cbl_html(page, "</svg>");
    if (chart->points <= MAX_DOTS)
        for (int s = 0; s < chart->count; s++) write_dots(page, chart, &chart->series[s], &x, &y);
    cbl_html(page, "</svg></div><p class=\"axis x\">%s</p>", chart->x_label);
    write_legend(page, chart);
    cbl_html(page, "<figcaption><b>%s.</b> %s</figcaption></figure>\n", chart->title, chart->caption);
}

/* Returns the order in which to draw the bands. It is the stored order, so that overlapping spectrometers
 * keep their own lines, unless the wavelengths often fall. */
static const int *drawing_order(const cbl_cube_info *info, cbl_pool *pool)
{
    int falls = 0;
    if (info->wavelengths)
        for (int b = 1; b < info->bands; b++) falls += info->wavelengths[b] < info->wavelengths[b - 1];
    return cbl_bands_by_wavelength(falls * MIN_RISING_BANDS > info->bands ? info->wavelengths : NULL,
                                   info->bands, pool);
}

void cbl_page_spectra(cbl_page *page, cbl_chart chart, const cbl_cube_info *info)
{
    cbl_pool pool = {0};
    const int bands = info->bands, *order = drawing_order(info, &pool);
    double *x = CBL_NEW(&pool, double, bands), *ys = cbl_pool_alloc(&pool, chart.count, bands * sizeof *ys);
    cbl_series *series = cbl_pool_copy(&pool, chart.series, chart.count, sizeof *series);
    if (order && x && ys && series) {
        for (int i = 0; i < bands; i++) x[i] = info->wavelengths ? info->wavelengths[order[i]] : i + 1;
        for (int s = 0; s < chart.count; s++, ys += bands) {
            for (int i = 0; i < bands; i++)
                ys[i] = cbl_band_is_bad(info, order[i]) ? NAN : series[s].y[order[i]];
            series[s].y = ys;
        }
        chart.x_label = info->wavelengths ? "Wavelength (nm)" : "Band";
        chart.x = x;
        chart.points = bands;
        chart.series = series;
        cbl_page_chart(page, &chart);
    } else {
        page->failed = true;
    }
    cbl_pool_free(&pool);
}

static void write_block(cbl_page *page, const char *style, double fraction, const uint8_t colour[3])
{
    cbl_html(page,
             "<svg class=\"%s\" aria-hidden=\"true\"><rect width=\"%.1f%%\" height=\"100%%\" "
             "fill=\"rgb(%d,%d,%d)\"/></svg>",
             style, 100 * fmin(fmax(fraction, 0), 1), colour[0], colour[1], colour[2]);
}

void cbl_page_bar_cells(cbl_page *page, double share, double length, const uint8_t colour[3])
{
    cbl_html(page, "<td>%s</td><td class=\"bars\">", cbl_percent_text(page, share));
    if (!isnan(share)) write_block(page, "bar", length, colour);
    cbl_html(page, "</td>");
}

void cbl_page_swatch(cbl_page *page, const uint8_t colour[3])
{
    write_block(page, "swatch", 1, colour);
}

void cbl_page_legend(cbl_page *page, const cbl_classes *classes)
{
    cbl_html(page, "<ul class=\"legend\">");
    for (int k = 0; k < classes->count; k++) {
        cbl_html(page, "<li>");
        cbl_page_swatch(page, classes->items[k].colour);
        cbl_html(page, "%s</li>", cbl_class_text(page, &classes->items[k]));
    }
    cbl_html(page, "</ul>\n");
}

void cbl_page_class_cell(cbl_page *page, const cbl_class *item)
{
    cbl_html(page, "<th class=\"class\">");
    cbl_page_swatch(page, item->colour);
    cbl_html(page, "%s</th>", cbl_class_text(page, item));
}
