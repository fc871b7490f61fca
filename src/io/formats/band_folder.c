/* A folder with one PNG or TIFF for each band. The bands are the largest series of names that differ only in
 * one number, such as scene_1.png to scene_31.png. Previews and masks beside them are ignored. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/paths.h"
#include "io/storage/band_stack.h"

/* Numbers in this range may be wavelengths: from far ultraviolet to thermal infrared. */
enum { MIN_PLAUSIBLE_NM = 200, MAX_PLAUSIBLE_NM = 20000 };

typedef struct {
    const char *path;
    const char *series; /* the name with * for the number */
    double number;
    bool is_in_nm;
} numbered_file;

typedef struct {
    numbered_file *items;
    int count;
} numbered_files;

static int compare_files(const void *left, const void *right)
{
    const numbered_file *a = left, *b = right;
    int order = strcasecmp(a->series, b->series);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static size_t number_length(const char *text)
{
    size_t whole = strspn(text, "0123456789");
    bool has_fraction = text[whole] == '.' && isdigit((unsigned char)text[whole + 1]);
    return has_fraction ? whole + 1 + strspn(text + whole + 1, "0123456789") : whole;
}

static bool is_in_nm(const char *number)
{
    const char *after = number + number_length(number);
    return !strncasecmp(after + strspn(after, " _-"), "nm", 2);
}

/* The name with * in place of `number`. A name may hold both a count and a wavelength, as in
 * band03_420nm.png, so if `number` is a wavelength, the other numbers become #. */
static const char *series_of(const char *name, const char *number, cbl_pool *pool)
{
    char *series = CBL_NEW(pool, char, strlen(name) + 1);
    if (!series) return NULL;
    for (char *to = series; *name; to++) {
        const bool varies = name == number || (is_in_nm(number) && isdigit((unsigned char)*name));
        *to = (char)(name == number ? '*' : varies ? '#' : *name);
        name += varies ? number_length(name) : 1;
    }
    return series;
}

/* Lists each image once for every number in its name. */
static cbl_status list_numbered(numbered_files *all, const char *folder, cbl_pool *pool, cbl_error *err)
{
    const char *prefix = cbl_pool_printf(pool, "%s%s", folder, *cbl_base_name(folder) ? "/" : "");
    if (!prefix) return cbl_out_of_memory(err);
    cbl_paths files;
    CBL_TRY(cbl_list_files(&files, prefix, pool, err));
    for (int i = 0; i < files.count; i++) {
        const char *name = cbl_base_name(files.paths[i]);
        bool is_image = cbl_has_extension(name, ".png") || cbl_has_extension(name, ".tif") ||
                        cbl_has_extension(name, ".tiff");
        if (*name == '.' || !is_image) continue;
        for (const char *at = name; (at = strpbrk(at, "0123456789")); at += number_length(at)) {
            int length = (int)number_length(at);
            const char *digits = cbl_pool_printf(pool, "%.*s", length, at);
            const char *series = series_of(name, at, pool);
            all->items = cbl_pool_grow(pool, all->items, all->count, sizeof *all->items);
            if (!digits || !series || !all->items) return cbl_out_of_memory(err);
            all->items[all->count++] = (numbered_file){.path = files.paths[i],
                                                       .series = series,
                                                       .number = strtod(digits, NULL),
                                                       .is_in_nm = is_in_nm(at)};
        }
    }
    return CBL_OK;
}

static cbl_status choose_series(numbered_files *bands, numbered_files all, cbl_error *err)
{
    *bands = (numbered_files){0};
    numbered_files runner_up = {0};
    if (all.count) qsort(all.items, all.count, sizeof *all.items, compare_files);
    for (int first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && !strcasecmp(all.items[end].series, all.items[first].series)) end++;
        numbered_files series = {all.items + first, end - first};
        if (series.items->number == all.items[end - 1].number)
            continue; /* a constant, such as a filter's width */
        if (series.count > bands->count) {
            runner_up = *bands;
            *bands = series;
        } else if (series.count > runner_up.count) {
            runner_up = series;
        }
    }
    if (bands->count < 2)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "the folder has no numbered PNG or TIFF bands, such as scene_01.png and scene_02.png; name the "
            "folder that has them, or a cube's file");
    /* A few files of another format are results or previews. */
    if (runner_up.count > 1 && (2 * runner_up.count > bands->count ||
                                cbl_has_extension(runner_up.items->path, cbl_extension(bands->items->path))))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the folder has two series of bands, %s and %s; give each a folder of its own",
                        bands->items->series, runner_up.items->series);
    return CBL_OK;
}

/* Bands count up in ones. Larger numbers in other steps, such as 400, 410, 420, are wavelengths. */
static cbl_status check_numbers(cbl_source *source, numbered_files bands, const cbl_job *job, cbl_error *err)
{
    const numbered_file *files = bands.items;
    bool are_wavelengths = files[0].number >= MIN_PLAUSIBLE_NM &&
                           files[bands.count - 1].number <= MAX_PLAUSIBLE_NM &&
                           (files[0].is_in_nm || files[1].number - files[0].number != 1);
    for (int b = 1; b < bands.count; b++) {
        const char *before = cbl_base_name(files[b - 1].path), *after = cbl_base_name(files[b].path);
        double step = files[b].number - files[b - 1].number;
        if (step == 0)
            return cbl_fail(err, CBL_ERR_INPUT, "%s and %s have the same band number", before, after);
        if (step != 1 && !are_wavelengths)
            return cbl_fail(
                err, CBL_ERR_INPUT,
                "band %.0f is missing, between %s and %s; restore it, or number the files in ones",
                files[b - 1].number + 1, before, after);
    }
    if (!are_wavelengths) {
        if (files[0].number > 1)
            cbl_notice(job, "%s: the first band is %s", source->name, cbl_base_name(files[0].path));
        return CBL_OK;
    }
    double *wavelengths = CBL_NEW(&source->pool, double, bands.count);
    if (!wavelengths) return cbl_out_of_memory(err);
    for (int b = 0; b < bands.count; b++) wavelengths[b] = files[b].number;
    source->info.wavelengths = wavelengths;
    cbl_notice(job, "%s: the numbers in the file names are taken as wavelengths in nm", source->name);
    return CBL_OK;
}

static cbl_status open_folder(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    if (request->want == CBL_WANT_MAP)
        return cbl_fail(err, CBL_ERR_INPUT, "it is a folder, but a map is one file");
    numbered_files all = {0}, bands;
    CBL_TRY(list_numbered(&all, request->path, &reader->source.pool, err));
    CBL_TRY(choose_series(&bands, all, err));
    CBL_TRY(check_numbers(&reader->source, bands, request->job, err));
    cbl_band_file *files = CBL_NEW(&reader->source.pool, cbl_band_file, bands.count);
    if (!files) return cbl_out_of_memory(err);
    for (int b = 0; b < bands.count; b++)
        files[b] = (cbl_band_file){cbl_base_name(bands.items[b].path), bands.items[b].path, NULL};
    return cbl_stack_bands((cbl_store_reader *)reader, files, bands.count, request->job, err);
}

const cbl_format cbl_format_band_folder = {
    .name = "a folder of bands",
    .claims = cbl_is_folder,
    .reader_size = sizeof(cbl_store_reader),
    .open = open_folder,
};
