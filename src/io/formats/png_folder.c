/* A folder with one PNG for each band. The bands are the largest family of names that differ only in one
 * number, such as scene_1.png to scene_31.png; previews and masks beside them are passed over. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/formats/png.h"
#include "io/paths.h"

typedef struct {
    const char *path;
    const char *family; /* the name with * for the number */
    double number;
} band_file;

typedef struct {
    band_file *items;
    int count;
} band_files;

static int compare_files(const void *left, const void *right)
{
    const band_file *a = left, *b = right;
    int order = strcasecmp(a->family, b->family);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static size_t number_length(const char *text)
{
    size_t whole = strspn(text, "0123456789");
    bool has_fraction = text[whole] == '.' && isdigit((unsigned char)text[whole + 1]);
    return has_fraction ? whole + 1 + strspn(text + whole + 1, "0123456789") : whole;
}

/* Lists each PNG once for every number in its name. */
static cbl_status list_numbered(band_files *all, const char *folder, cbl_pool *pool, cbl_error *err)
{
    const char *prefix = cbl_pool_printf(pool, "%s%s", folder, *cbl_base_name(folder) ? "/" : "");
    if (!prefix) return cbl_out_of_memory(err);
    cbl_paths files;
    CBL_TRY(cbl_list_files(&files, prefix, pool, err));
    for (int i = 0; i < files.count; i++) {
        const char *name = cbl_base_name(files.paths[i]);
        if (*name == '.' || !cbl_has_extension(name, ".png")) continue;
        for (const char *at = name; (at = strpbrk(at, "0123456789")); at += number_length(at)) {
            int length = (int)number_length(at);
            const char *digits = cbl_pool_printf(pool, "%.*s", length, at);
            const char *family = cbl_pool_printf(pool, "%.*s*%s", (int)(at - name), name, at + length);
            all->items = cbl_pool_grow(pool, all->items, all->count, sizeof *all->items);
            if (!digits || !family || !all->items) return cbl_out_of_memory(err);
            all->items[all->count++] = (band_file){files.paths[i], family, strtod(digits, NULL)};
        }
    }
    return CBL_OK;
}

static cbl_status choose_family(band_files *bands, band_files all, cbl_error *err)
{
    *bands = (band_files){0};
    band_files rival = {0};
    if (all.count) qsort(all.items, all.count, sizeof *all.items, compare_files);
    for (int first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && !strcasecmp(all.items[end].family, all.items[first].family)) end++;
        band_files family = {all.items + first, end - first};
        if (family.count > bands->count) {
            rival = *bands;
            *bands = family;
        } else if (family.count > rival.count) {
            rival = family;
        }
    }
    if (bands->count < 2)
        return cbl_fail(
            err, CBL_ERR_INPUT,
            "the folder has no numbered PNG bands, such as scene_01.png and scene_02.png; name the "
            "folder that has them, or a cube's file");
    if (rival.count > 1)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the folder has two series of bands, %s and %s; give each a folder of its own",
                        bands->items->family, rival.items->family);
    return CBL_OK;
}

/* Bands count up in ones. Larger numbers in other steps, such as 400, 410, 420, are wavelengths. */
static cbl_status check_numbers(cbl_source *source, band_files bands, const cbl_job *job, cbl_error *err)
{
    const band_file *files = bands.items;
    bool are_wavelengths = files[0].number >= 200 && files[bands.count - 1].number <= 20000 &&
                           files[1].number - files[0].number != 1;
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

static cbl_status add_band(cbl_raw_reader *cube, int index, int count, cbl_raw_reader *band,
                           const cbl_request *request, cbl_error *err)
{
    CBL_TRY(cbl_png_open(&band->reader, request, err));
    cbl_cube_info *info = &cube->reader.source.info;
    const cbl_cube_info *found = &band->reader.source.info;
    cbl_sample_type type = band->reader.staging.type;
    if (found->bands != 1) return cbl_fail(err, CBL_ERR_INPUT, "it is a colour picture, not a band");
    if (index == 0) {
        cube->reader.staging = band->reader.staging;
        CBL_TRY(cbl_set_size(info, found->rows, found->cols, count, err));
        CBL_TRY(cbl_raw_hold(cube, request->job, "holding all the bands", err));
    }
    if (found->rows != info->rows || found->cols != info->cols || type.size != cube->reader.staging.type.size)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "it has %d x %d pixels of %d bits, but the first band has %d x %d of %d", found->rows,
                        found->cols, 8 * type.size, info->rows, info->cols,
                        8 * cube->reader.staging.type.size);
    size_t plane = cbl_raw_bytes(found, type);
    memcpy(cube->raw.memory + index * plane, band->raw.memory, plane);
    return CBL_OK;
}

static cbl_status open_folder(cbl_reader *reader, const cbl_request *request, cbl_error *err)
{
    if (request->want == CBL_WANT_MAP)
        return cbl_fail(err, CBL_ERR_INPUT, "it is a folder, but a map is one file");
    band_files all = {0}, bands;
    CBL_TRY(list_numbered(&all, request->path, &reader->source.pool, err));
    CBL_TRY(choose_family(&bands, all, err));
    CBL_TRY(check_numbers(&reader->source, bands, request->job, err));
    for (int b = 0; b < bands.count; b++) {
        cbl_request one = {.job = request->job, .path = bands.items[b].path, .want = CBL_WANT_CUBE};
        CBL_TRY(cbl_note_input(one.job, one.path, err));
        cbl_raw_reader band = {0};
        cbl_status status = add_band((cbl_raw_reader *)reader, b, bands.count, &band, &one, err);
        cbl_pool_free(&band.reader.source.pool);
        if (status) return cbl_context(err, status, "%s", cbl_base_name(one.path));
    }
    return CBL_OK;
}

const cbl_format cbl_format_png_folder = {
    .name = "a folder of PNG bands",
    .reader_size = sizeof(cbl_raw_reader),
    .open = open_folder,
};
