/* --wavelength-file: a number for each band, in a column or a row. With a line for each band, the band's
 * number may come before it and its width after it. Lines with words in them are headings. */
#include "io/wavelengths.h"

#include <ctype.h>
#include <string.h>

#include "base/output.h"
#include "io/text.h"

typedef struct {
    double *numbers;
    int count, lines;
    bool ragged;     /* the lines differ in length */
    bool has_points; /* some number has a decimal point, so no comma is one */
    bool names_fwhm; /* in a heading */
    int stray_line;  /* the first with words that follows numbers, or 0 */
} table;

static bool is_unit(const char *word)
{
    return !strcmp(word, "nm") || !strcmp(word, "um") || !strcmp(word, "µm");
}

/* Appends the line's numbers, unless it has words too. */
static bool add_line(table *t, char *line, int capacity)
{
    int count = t->count;
    bool has_points = strchr(line, '.');
    for (const char *word; (word = cbl_next_piece(&line, " \t,;|\"'{}[]"));) {
        if (!*word || is_unit(word)) continue;
        double value;
        if (!cbl_parse_real(word, &value)) return false;
        if (count < capacity) t->numbers[count] = value;
        count++;
    }
    if (count == t->count) return true;
    t->ragged = t->ragged || (t->lines && count - t->count != t->count / t->lines);
    t->has_points = t->has_points || has_points;
    t->count = count;
    t->lines++;
    return true;
}

static cbl_status parse(table *t, const char *text, bool decimal_commas, int bands, cbl_pool *pool,
                        cbl_error *err)
{
    char *rest = cbl_pool_printf(pool, "%s", text);
    *t = (table){.numbers = CBL_NEW(pool, double, 3 * (size_t)bands)};
    if (!rest || !t->numbers) return cbl_out_of_memory(err);
    for (char *c = rest; *c; c++) {
        bool is_decimal = decimal_commas && *c == ',' && isdigit((unsigned char)c[1]);
        *c = (char)(is_decimal ? '.' : tolower((unsigned char)*c));
    }
    t->names_fwhm = strstr(rest, "fwhm");
    char *line;
    for (int number = 1; (line = cbl_next_piece(&rest, "\n")); number++) {
        line[strcspn(line, "#")] = '\0';
        if (!add_line(t, line, 3 * bands) && t->count && !t->stray_line) t->stray_line = number;
    }
    return CBL_OK;
}

static bool starts_with_band_numbers(const table *t, int columns)
{
    for (int i = 1; i < t->lines; i++)
        if (t->numbers[(size_t)i * columns] != t->numbers[0] + i) return false;
    return t->numbers[0] == 0 || t->numbers[0] == 1;
}

/* Fills `centres` and `widths`, and returns how many of the two the table holds. */
static int interpret(const table *t, int bands, bool widths_allowed, double *centres, double *widths)
{
    int columns = t->count / bands;
    if (t->count % bands || columns < 1 || columns > 3) return 0;
    if (columns > 1 && (t->ragged || t->lines != bands)) return 0;
    if (columns == 1 && t->lines > 1 && t->lines < bands && t->count / t->lines <= 3) return 0;
    int first = columns > 1 && starts_with_band_numbers(t, columns), found = columns - first;
    if (found > (widths_allowed ? 2 : 1)) return 0;
    for (int b = 0; b < bands; b++) {
        const double *line = t->numbers + (size_t)b * columns + first;
        centres[b] = line[0];
        widths[b] = found == 2 ? line[1] : 0;
        if (!(centres[b] > 0 && widths[b] < centres[b])) return 0;
    }
    return found;
}

static cbl_status read_table(cbl_source *source, const cbl_job *job, const char *path, cbl_pool *scratch,
                             cbl_error *err)
{
    int bands = source->info.bands;
    double *centres = CBL_NEW(&source->pool, double, bands), *widths = CBL_NEW(&source->pool, double, bands);
    if (!centres || !widths) return cbl_out_of_memory(err);
    char *text;
    table t, with_commas;
    CBL_TRY(cbl_read_text(&text, path, scratch, err));
    CBL_TRY(parse(&t, text, false, bands, scratch, err));
    /* "400,5" is one number, unless a heading announces widths. */
    int found = interpret(&t, bands, t.has_points || t.names_fwhm || !strchr(text, ','), centres, widths);
    if (!found && !t.has_points) {
        CBL_TRY(parse(&with_commas, text, true, bands, scratch, err));
        found = interpret(&with_commas, bands, true, centres, widths);
        if (found) cbl_notice(job, "%s: commas are read as decimal marks", path);
    }
    if (!found && t.stray_line)
        return cbl_fail(err, CBL_ERR_INPUT, "line %d is not a number; give one wavelength for each band",
                        t.stray_line);
    if (!found)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "it has %d numbers on %d lines, but %s has %d bands; give one positive wavelength for "
            "each band",
            t.count, t.lines, source->name, bands);
    source->info.wavelengths = centres;
    source->info.fwhm = found == 2 ? widths : NULL;
    return CBL_OK;
}

cbl_status cbl_read_wavelength_file(cbl_source *source, cbl_job *job, const char *path, cbl_error *err)
{
    CBL_TRY(cbl_note_input(job, path, err));
    cbl_pool scratch = {0};
    cbl_status status = read_table(source, job, path, &scratch, err);
    cbl_pool_free(&scratch);
    return status ? cbl_context(err, status, "%s", path) : CBL_OK;
}
