/* A CSV table with a point on each row. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "io/labels/rasteriser.h"
#include "io/text/csv.h"
#include "io/text/number_cell.h"

typedef enum { DEGREES, METRES, PIXELS, UNSTATED, MEANINGS } meaning;
enum { SPELLINGS = 6 };

/* For each meaning, the names of x and of y. */
static const char *const axis_names[MEANINGS][2][SPELLINGS] = {
    [DEGREES] = {{"lon", "longitude", "long", "lng", "decimal longitude"},
                 {"lat", "latitude", "decimal latitude"}},
    [METRES] = {{"easting", "east", "map x", "utm x", "utm e"},
                {"northing", "north", "map y", "utm y", "utm n"}},
    [PIXELS] = {{"col", "column", "sample", "pixel x", "file x"}, {"row", "line", "pixel y", "file y"}},
    [UNSTATED] = {{"x", "point x", "x coord"}, {"y", "point y", "y coord"}},
};

typedef struct {
    cbl_label_reader *reader;
    cbl_csv csv;
    meaning meaning;
    int axes[2], class_column;
    double (*points)[2]; /* NaN where a cell is empty */
} table;

static cbl_status read_cells(table *t, const char *text, cbl_error *err)
{
    const char *expected[2 + MEANINGS * 2 * SPELLINGS + 1] = {0};
    int count = 0;
    for (int spelling = 0; spelling < SPELLINGS; spelling++)
        for (int m = MEANINGS - 1; m >= 0; m--)
            for (int axis = 0; axis < 2; axis++)
                if (axis_names[m][axis][spelling]) expected[count++] = axis_names[m][axis][spelling];
    CBL_TRY(cbl_parse_csv(&t->csv, text, expected, &t->reader->pool, err));
    return t->csv.count ? CBL_OK : cbl_fail(err, CBL_ERR_INPUT, "it has no rows under its heading");
}

static bool find_axes(int axes[2], const cbl_csv *csv, meaning m)
{
    for (int axis = 0; axis < 2; axis++) {
        axes[axis] = -1;
        for (const char *const *name = axis_names[m][axis]; *name && axes[axis] < 0; name++)
            axes[axis] = cbl_csv_column(csv, *name);
    }
    return axes[0] >= 0 && axes[1] >= 0;
}

/* Of several pairs of columns, takes the one that suits --label-crs, or else the image. */
static cbl_status choose_axes(table *t, cbl_error *err)
{
    static const meaning for_pixels[] = {PIXELS, UNSTATED, DEGREES, METRES},
                         for_degrees[] = {DEGREES, METRES, PIXELS, UNSTATED},
                         for_metres[] = {METRES, UNSTATED, DEGREES, PIXELS};
    cbl_label_reader *reader = t->reader;
    const char *given = reader->options->crs;
    const meaning *order = for_degrees;
    if (cbl_means_pixels(given) || (reader->target && !cbl_has_position(&reader->target->info)))
        order = for_pixels;
    else if (given && !cbl_crs_is_geographic(cbl_crs_from_text(given, &reader->pool)))
        order = for_metres;
    for (int i = 0; i < MEANINGS; i++)
        if (find_axes(t->axes, &t->csv, t->meaning = order[i])) return CBL_OK;
    return cbl_fail(
        err, CBL_ERR_INPUT,
        "it has no pair of coordinate columns; call them x,y or lon,lat or easting,northing or row,col");
}

static cbl_status choose_class_column(table *t, cbl_error *err)
{
    const char **names = CBL_NEW(&t->reader->pool, const char *, t->csv.columns);
    int *columns = CBL_NEW(&t->reader->pool, int, t->csv.columns), count = 0, field, axes[2];
    bool *is_axis = CBL_NEW(&t->reader->pool, bool, t->csv.columns);
    if (!names || !columns || !is_axis) return cbl_out_of_memory(err);
    for (meaning m = 0; m < MEANINGS; m++)
        if (find_axes(axes, &t->csv, m)) is_axis[axes[0]] = is_axis[axes[1]] = true;
    for (int column = 0; column < t->csv.columns; column++) {
        if (is_axis[column] || !*t->csv.names[column]) continue;
        columns[count] = column;
        names[count++] = t->csv.names[column];
    }
    CBL_TRY(cbl_choose_class_field(&field, t->reader, names, count, err));
    t->class_column = field == CBL_NO_FIELD ? field : columns[field];
    return CBL_OK;
}

static cbl_status read_axis(table *t, int axis, cbl_error *err)
{
    const int column = t->axes[axis];
    const cbl_csv_row *ambiguous = NULL;
    bool has_decimals = t->meaning == DEGREES;
    for (int i = 0; i < t->csv.count; i++) {
        const cbl_csv_row *row = &t->csv.rows[i];
        const char *cell = row->cells[column];
        if (!cbl_parse_number_cell(cell, &t->points[i][axis]))
            return cbl_fail(err, CBL_ERR_INPUT,
                            "line %d has '%.40s' under %s; write a plain number, such as -1234.5", row->line,
                            cell, t->csv.names[column]);
        bool is_ambiguous =
            cbl_may_be_thousands(cell, ',') ||
            (t->meaning == PIXELS && cbl_may_be_thousands(cell, '.') && fmod(t->points[i][axis], 0.5) != 0);
        if (is_ambiguous && !ambiguous) ambiguous = row;
        has_decimals = has_decimals || (!is_ambiguous && strpbrk(cell, ",."));
    }
    if (!ambiguous || has_decimals) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT,
                    "line %d has '%s' under %s, which may be thousands or decimals; save numbers without a "
                    "thousands separator",
                    ambiguous->line, ambiguous->cells[column], t->csv.names[column]);
}

static cbl_coordinates describe_coordinates(const table *t)
{
    cbl_coordinates c = {.kind = t->meaning == PIXELS     ? CBL_IN_PIXELS
                                 : t->meaning == UNSTATED ? CBL_EITHER
                                                          : CBL_ON_MAP,
                         .crs =
                             t->meaning == DEGREES ? cbl_crs_from_text("EPSG:4326", &t->reader->pool) : NULL,
                         .are_whole = true,
                         .may_count_from_1 = true,
                         .extent = cbl_empty_bounds()};
    for (int i = 0; i < t->csv.count; i++) {
        const double *point = t->points[i];
        cbl_bounds_extend(&c.extent, point[0], point[1]);
        if (fabs(fmod(point[0], 0.5)) > 0 || fabs(fmod(point[1], 0.5)) > 0) c.are_whole = false;
    }
    return c;
}

static cbl_status place_points(const table *t, cbl_rasteriser *rasteriser, cbl_error *err)
{
    CBL_TRY(cbl_rasteriser_open(rasteriser, t->reader, describe_coordinates(t), err));
    for (int i = 0; i < t->csv.count; i++) {
        const cbl_csv_row *row = &t->csv.rows[i];
        int key;
        CBL_TRY(cbl_raw_labels_key(&key, t->reader->raw,
                                   t->class_column == CBL_NO_FIELD ? "1" : row->cells[t->class_column], err));
        cbl_rasteriser_add_vertex(rasteriser, t->points[i][0], t->points[i][1], true);
        CBL_TRY(cbl_rasteriser_end_feature(rasteriser, CBL_POINT, row->line, key, err));
    }
    return CBL_OK;
}

cbl_status cbl_parse_point_table(cbl_label_reader *reader, const char *text, cbl_error *err)
{
    table t = {.reader = reader};
    reader->raw->numbered = "line";
    CBL_TRY(read_cells(&t, text, err));
    cbl_recognise_suggestions(reader, t.csv.names, t.csv.columns);
    CBL_TRY(choose_axes(&t, err));
    CBL_TRY(choose_class_column(&t, err));
    if (!(t.points = cbl_pool_alloc(&reader->pool, t.csv.count, sizeof *t.points)))
        return cbl_out_of_memory(err);
    for (int axis = 0; axis < 2; axis++) CBL_TRY(read_axis(&t, axis, err));
    cbl_rasteriser rasteriser = {0};
    cbl_status status = place_points(&t, &rasteriser, err);
    cbl_rasteriser_close(&rasteriser);
    return status;
}
