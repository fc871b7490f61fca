/* A table of spectra in text. Either each row is a spectrum, and the heading names its bands and attributes;
 * or each column is one, beside a column of wavelengths, and rows without a wavelength are attributes. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "io/labels/format.h"
#include "io/library/format.h"
#include "io/text/number_cell.h"
#include "io/text/text.h"
#include "io/text/wavelengths.h"

enum { MIN_BANDS = 3, MAX_WORD = 24, MAX_NUMBER = 64 };
/* The share of the steps between bands that must go the same way. They turn back where spectrometers overlap.
 */
static const double MIN_IN_ORDER = 0.85;

/* ---- The names of bands ---- */

/* A number between two words, as in "450", "450,5 nm", "X450" or "band_12". */
typedef struct {
    char prefix[MAX_WORD], unit[MAX_WORD];
    double value;
} band_name;

static bool parse_band_name(band_name *band, const char *cell)
{
    *band = (band_name){0};
    const size_t start = strcspn(cell, "0123456789"), length = strspn(cell + start, "0123456789.,eE+-");
    char number[MAX_NUMBER], *end;
    if (!length || start >= MAX_WORD || length >= MAX_NUMBER) return false;
    memcpy(band->prefix, cell, start);
    snprintf(number, sizeof number, "%.*s", (int)length, cell + start);
    if ((end = strchr(number, ','))) *end = '.';
    band->value = strtod(number, &end);
    const char *rest = cell + start + (end - number);
    rest += strspn(rest, " _.([");
    if (strlen(rest) >= MAX_WORD || strpbrk(band->prefix, ";\t|")) return false;
    memcpy(band->unit, rest, strcspn(rest, ")]"));
    return isfinite(band->value) && (!*band->unit || cbl_is_wavelength_unit(band->unit));
}

/* "band 3 (0.429 Micrometers)", as GDAL and QGIS name bands, has two numbers. */
static bool find_band_name(band_name *band, const char *cell)
{
    if (parse_band_name(band, cell)) return true;
    *band = (band_name){.prefix = "(", .unit = "nm", .value = cbl_wavelength_in_name(cell)};
    return band->value > 0 && strchr(cell, '(') && !strpbrk(cell, ";\t|");
}

/* Marks the cells that are bands, and counts them. They are the longest run of names with one prefix, and all
 * other names with that prefix. `is_band` may be NULL. */
static int find_bands(bool *is_band, const char *const *cells, int count)
{
    band_name band, last = {0}, best = {0};
    int longest = 0, bands = 0;
    for (int i = 0, run = 0; i < count; i++) {
        run = !find_band_name(&band, cells[i]) ? 0 : strcmp(band.prefix, last.prefix) ? 1 : run + 1;
        last = band;
        if (run > longest) best = band;
        longest = CBL_MAX(longest, run);
    }
    for (int i = 0; i < count; i++) {
        const bool found = find_band_name(&band, cells[i]) && !strcmp(band.prefix, best.prefix);
        bands += found;
        if (is_band) is_band[i] = found;
    }
    return bands;
}

static bool are_in_order(const bool *is_band, const char *const *cells, int count)
{
    int rises = 0, falls = 0, steps = -1;
    band_name band, last = {.value = NAN};
    for (int i = 0; i < count; i++) {
        if (!is_band[i] || !find_band_name(&band, cells[i])) continue;
        rises += band.value > last.value;
        falls += band.value < last.value;
        steps++;
        last = band;
    }
    return steps + 1 >= MIN_BANDS && CBL_MAX(rises, falls) >= MIN_IN_ORDER * steps;
}

static bool starts_with_any(const char *cell, const char *const *words)
{
    while (*words && strncasecmp(cell, *words, strlen(*words)) != 0) words++;
    return *words;
}

/* The column that is named for wavelengths, or -1. */
static int wavelength_column(const cbl_csv *csv)
{
    static const char *const words[] = {"wave", "wl", "wvl", "lambda", "λ", "wellenl", "longueur", NULL};
    for (int c = 0; c < csv->columns; c++) {
        band_name band;
        const char *name = csv->names[c] + strspn(csv->names[c], "# ");
        if (find_band_name(&band, name) || strpbrk(name, ";\t|")) continue;
        if (starts_with_any(name, words) || cbl_is_wavelength_unit(name)) return c;
    }
    return -1;
}

static bool is_heading(const cbl_csv *line, const void *context)
{
    (void)context;
    if (line->columns < MIN_BANDS) return false;
    static const char *const corners[] = {"class", "label", "band", NULL};
    const int bands = find_bands(NULL, line->names, line->columns);
    const bool has_corner = !*line->names[0] || starts_with_any(line->names[0], corners);
    return (bands >= MIN_BANDS && 4 * bands >= line->columns) || wavelength_column(line) >= 0 ||
           (has_corner && *line->names[1] && !strpbrk(line->names[0], ";\t|"));
}

/* ---- The layout ---- */

/* A field is a band or an attribute: a column if the spectra are rows, and the other way round. */
typedef struct {
    cbl_csv csv;
    bool in_columns;
    int axis;           /* the column of the wavelengths, if the spectra are in columns */
    int fields, count;  /* `count` is that of the spectra */
    const char **names; /* of the fields */
    bool *is_band;      /* for each field */
    int bands, *places; /* `places` has the column or the row of each spectrum */
} table;

/* With spectra in columns, the heading is field 0. */
static const char *cell_at(const table *t, int spectrum, int field, int *line)
{
    if (t->in_columns && !field) return t->csv.names[t->places[spectrum]];
    const cbl_csv_row *row = &t->csv.rows[t->in_columns ? field - 1 : t->places[spectrum]];
    *line = row->line;
    return row->cells[t->in_columns ? t->places[spectrum] : field];
}

/* Beside the spectra, there may be columns that number the bands, give their widths, or hold remarks. */
static bool holds_spectrum(const cbl_csv *csv, int column, int axis)
{
    static const char *const widths[] = {"fwhm", "bbl", "bandwidth", NULL}, *const counters[] = {
                                                                                "band",    "channel", "index",
                                                                                "id",      "no",      "#",
                                                                                "unnamed", NULL};
    const char *name = csv->names[column];
    if (column == axis || starts_with_any(name, widths)) return false;
    if (column < axis && axis < 3 && (!*name || starts_with_any(name, counters))) return false;
    int texts = 0, numbers = 0;
    for (int i = 0; i < csv->count && !numbers; i++) {
        double value;
        if (cbl_parse_number_cell(csv->rows[i].cells[column], &value))
            numbers += !isnan(value);
        else
            texts++;
    }
    return numbers || !texts;
}

static bool try_columns(table *t, int axis)
{
    const cbl_csv *csv = &t->csv;
    t->in_columns = true;
    t->axis = axis;
    t->fields = csv->count + 1;
    t->names[0] = "name";
    for (int i = 0; i < csv->count; i++) t->names[i + 1] = csv->rows[i].cells[axis];
    t->count = 0;
    for (int c = 0; c < csv->columns; c++)
        if (holds_spectrum(csv, c, axis)) t->places[t->count++] = c;
    t->bands = find_bands(t->is_band, t->names, t->fields);
    return t->count && 2 * t->bands > t->fields && are_in_order(t->is_band, t->names, t->fields);
}

static bool try_rows(table *t)
{
    t->in_columns = false;
    t->fields = t->csv.columns;
    t->count = t->csv.count;
    for (int i = 0; i < t->count; i++) t->places[i] = i;
    for (int i = 0; i < t->fields; i++) t->names[i] = t->csv.names[i];
    t->bands = find_bands(t->is_band, t->names, t->fields);
    return are_in_order(t->is_band, t->names, t->fields);
}

static bool is_count(double value)
{
    return value == floor(value) && value < 100;
}

static cbl_status find_layout(table *t, const char *text, cbl_pool *pool, cbl_error *err)
{
    cbl_csv *csv = &t->csv;
    CBL_TRY(cbl_parse_csv_under(csv, text, is_heading, NULL, pool, err));
    if (csv->columns && !csv->count) return cbl_fail(err, CBL_ERR_INPUT, "it has no rows under its heading");
    const size_t most = CBL_MAX(csv->columns, csv->count + 1);
    t->names = CBL_NEW(pool, const char *, most);
    t->is_band = CBL_NEW(pool, bool, most);
    t->places = CBL_NEW(pool, int, most);
    if (pool->failed) return cbl_out_of_memory(err);
    const int axis = wavelength_column(csv);
    if ((axis >= 0 && try_columns(t, axis)) || try_rows(t)) return CBL_OK;
    band_name first; /* a first column without a name may only count the rows */
    if (csv->count && find_band_name(&first, csv->rows->cells[0]) && !is_count(first.value) &&
        try_columns(t, 0))
        return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT,
                    "it has no wavelengths in rising or falling order; give it a heading such as "
                    "class,450,460,470, or a first column called wavelength");
}

bool cbl_is_spectra_table(const cbl_job *job, const char *path)
{
    cbl_pool pool = {0};
    cbl_error unwanted;
    char *text;
    const bool is_table = cbl_is_table_name(path) &&
                          !cbl_read_long_text(&text, path, job, &pool, &unwanted) && !cbl_is_roi_text(text) &&
                          !find_layout(&(table){0}, text, &pool, &unwanted);
    cbl_pool_free(&pool);
    return is_table;
}

/* ---- The cells ---- */

/* A spreadsheet's totals are known by their first attribute that is not empty. */
static bool is_total(const table *t, int spectrum)
{
    static const char *const words[] = {"total", "totals", "total:", "grand total", "subtotal", "sum"};
    const char *cell = "";
    for (int field = 0, line; field < t->fields && !*cell; field++)
        if (!t->is_band[field]) cell = cell_at(t, spectrum, field, &line);
    for (int i = 0; i < CBL_COUNT(words); i++)
        if (!strcasecmp(cell, words[i])) return true;
    return false;
}

static cbl_status leave_out_totals(table *t, const cbl_library_reader *r, cbl_error *err)
{
    int kept = 0;
    for (int i = 0; i < t->count; i++)
        if (!is_total(t, i)) t->places[kept++] = t->places[i];
    if (!kept) return cbl_fail(err, CBL_ERR_INPUT, "it has totals, but no spectra");
    if (kept < t->count)
        cbl_notice(r->job, "%s: totals are not spectra, and are left out: %d of its %d %s", r->path,
                   t->count - kept, t->count, t->in_columns ? "columns" : "rows");
    t->count = kept;
    return CBL_OK;
}

/* The number in the name of a field, or NaN if there is no such field or it is not a band. */
static double band_value(const table *t, int field)
{
    band_name band;
    const bool is_band = field >= 0 && field < t->fields && t->is_band[field];
    return is_band && find_band_name(&band, t->names[field]) ? band.value : NAN;
}

/* Whether a name such as "45O" or "ca. 450" was meant for the band that lies beside the one at `beside`. */
static bool resembles_band(const char *name, double beside)
{
    if (isnan(beside)) return false;
    const bool is_full_width_digit = strcmp(name, "０") >= 0 && strcmp(name, "：") < 0;
    if (is_full_width_digit || !strcasecmp(name, "inf")) return true;
    const double number = strtod(name + strcspn(name, "0123456789"), NULL);
    return isdigit((unsigned char)*name) || (!is_count(beside) && fabs(number - beside) < 0.1 * beside);
}

/* A band whose name is damaged would pass for an attribute. It shows by its numbers, and by lying between
 * bands, or having a name that no attribute has. */
static bool is_damaged_band(const table *t, int field, bool is_between)
{
    int numbers = 0, texts = 0, decimals = 0;
    for (int i = 0, line; i < t->count; i++) {
        double value;
        if (!cbl_parse_number_cell(cell_at(t, i, field, &line), &value)) {
            texts++;
        } else if (!isnan(value)) {
            numbers++;
            decimals += value != floor(value);
        }
    }
    if (numbers <= texts) return false;
    const char *name = t->names[field];
    const double beside = fmax(band_value(t, field - 1), band_value(t, field + 1));
    const bool is_lost = cbl_is_missing_value(name) || (*name == '#' && strpbrk(name, "!?"));
    return is_between || resembles_band(name, beside) ||
           (is_lost && decimals && (t->in_columns || !isnan(beside)));
}

/* A digit too many or too few puts a wavelength far from both of its neighbours. */
static bool is_stray_band(const table *t, int field)
{
    const double own = band_value(t, field), before = band_value(t, field - 1),
                 after = band_value(t, field + 1);
    if (is_count(before) || is_count(after)) return false;
    return (own > 4 * before && own > 4 * after) || (4 * own < before && 4 * own < after);
}

static cbl_status check_band_names(const table *t, cbl_error *err)
{
    for (int field = t->in_columns, before = 0; field < t->fields; field++) {
        before += t->is_band[field];
        if (t->is_band[field] ? is_stray_band(t, field)
                              : is_damaged_band(t, field, before && before < t->bands))
            return cbl_fail(err, CBL_ERR_INPUT,
                            "it has '%.40s' among its wavelengths; write that as the others are written, or "
                            "remove its %s",
                            t->names[field], t->in_columns ? "row" : "column");
    }
    return CBL_OK;
}

/* "1,234" and "1.234" may be decimals or thousands. They are decimals if any number with that mark must be.
 */
typedef struct {
    const char *doubtful[2]; /* the first such cell with a point, and with a comma */
    int line[2];
    bool has_decimals[2], has_hundreds;
} marks;

static void note_marks(marks *m, const char *cell, double value, int line)
{
    const char *mark = strpbrk(cell, ".,");
    m->has_hundreds |= !mark && value >= 100;
    if (!mark) return;
    const int kind = *mark == ',';
    if (!cbl_may_be_thousands(cell, *mark)) {
        m->has_decimals[kind] = true;
    } else if (!m->doubtful[kind]) {
        m->doubtful[kind] = cell;
        m->line[kind] = line;
    }
}

static cbl_status check_marks(const marks *m, cbl_error *err)
{
    for (int kind = 0; kind < 2; kind++)
        if (m->doubtful[kind] && !m->has_decimals[kind] && (m->has_hundreds || m->has_decimals[!kind]))
            return cbl_fail(err, CBL_ERR_INPUT,
                            "line %d has '%s', which may be thousands or decimals; save numbers without a "
                            "thousands separator",
                            m->line[kind], m->doubtful[kind]);
    return CBL_OK;
}

static cbl_status read_cells(cbl_library_reader *r, const table *t, cbl_error *err)
{
    double nodata = NAN, value;
    if (r->options->nodata && !cbl_parse_real(r->options->nodata, &nodata)) nodata = NAN;
    marks m = {0};
    float *next = r->values;
    for (int i = 0; i < t->count; i++)
        for (int field = 0, attribute = 0, line = 0; field < t->fields; field++) {
            const char *cell = cell_at(t, i, field, &line);
            if (!t->is_band[field]) {
                r->attributes.names[attribute] = t->names[field];
                r->attributes.rows[i].cells[attribute++] = cell;
                continue;
            }
            if (!cbl_parse_number_cell(cell, &value))
                return cbl_fail(
                    err, CBL_ERR_INPUT,
                    "line %d has '%.40s' for the band %s; write a plain number, such as 0.125, or "
                    "leave the cell empty",
                    line, cell, t->names[field]);
            note_marks(&m, cell, value, line);
            *next++ =
                value == nodata ? NAN : (float)fmax(-1e38, fmin(1e38, isnan(value) ? -INFINITY : value));
        }
    return check_marks(&m, err);
}

/* Whole numbers that start low and have no unit, as in B2,B3,B8, only count the bands. */
static cbl_status read_wavelengths(cbl_library_reader *r, const table *t, cbl_error *err)
{
    cbl_source *source = r->spectra;
    if (r->options->wavelength_file) {
        CBL_TRY(cbl_read_wavelength_file(source, r->job, r->options->wavelength_file, err));
        return cbl_wavelengths_to_nm(source, NULL, r->job, err);
    }
    double *wavelengths = CBL_NEW(&r->pool, double, t->bands), lowest = INFINITY;
    if (!wavelengths) return cbl_out_of_memory(err);
    char unit[MAX_WORD] = "";
    if (t->in_columns) {
        const char *name = t->csv.names[t->axis], *word = strpbrk(name, "([_ ");
        word = word ? word + strspn(word, "([_ ") : name;
        snprintf(unit, sizeof unit, "%.*s", (int)strcspn(word, ")]"), word);
        if (!cbl_is_wavelength_unit(unit)) snprintf(unit, sizeof unit, "%s", name);
    }
    bool are_whole = true;
    for (int field = 0, b = 0; field < t->fields; field++) {
        band_name band;
        if (!t->is_band[field] || !find_band_name(&band, t->names[field])) continue;
        wavelengths[b++] = band.value;
        lowest = fmin(lowest, band.value);
        are_whole &= band.value == floor(band.value);
        if (*band.unit) memcpy(unit, band.unit, sizeof unit);
    }
    if (are_whole && is_count(lowest) && !cbl_is_wavelength_unit(unit)) return CBL_OK;
    source->info.wavelengths = wavelengths;
    return cbl_wavelengths_to_nm(source, unit, r->job, err);
}

cbl_status cbl_parse_spectra_table(cbl_library_reader *r, const char *text, cbl_error *err)
{
    table t = {0};
    CBL_TRY(find_layout(&t, text, &r->pool, err));
    CBL_TRY(leave_out_totals(&t, r, err));
    CBL_TRY(check_band_names(&t, err));
    CBL_TRY(cbl_library_allocate(r, t.count, t.bands, t.fields - t.bands, err));
    CBL_TRY(read_cells(r, &t, err));
    CBL_TRY(read_wavelengths(r, &t, err));
    if (!r->options->bad_bands) return CBL_OK;
    bool *bad = CBL_NEW(&r->spectra->pool, bool, t.bands);
    if (!(r->spectra->info.bad_bands = bad)) return cbl_out_of_memory(err);
    return cbl_parse_bands(bad, t.bands, r->options->bad_bands, "bad-bands", &r->pool, err);
}
