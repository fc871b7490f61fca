/* Map positions in ENVI headers. */
#include "io/formats/envi/envi.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "io/text/text.h"

static const char *const position_keys[] = {"map info", "projection info", "coordinate system string"};

/* GDAL finds "rotation=30" and "units=Feet" only in lower case and without spaces. */
static void normalise_settings(char *map_info)
{
    char *out = map_info, *field = map_info;
    for (const char *c = map_info; *c; c++) {
        if (*c == ',') field = out;
        if (*c != '=') {
            *out++ = *c;
            continue;
        }
        while (out > field && out[-1] == ' ') out--;
        for (char *k = field; k < out; k++) *k = (char)tolower((unsigned char)*k);
        *out++ = '=';
        c += strspn(c + 1, " ");
    }
    *out = '\0';
}

/* NULL when out of memory. */
static const char *position_lines(const cbl_envi_header *header)
{
    const char *lines = "";
    for (int i = 0; lines && i < CBL_COUNT(position_keys); i++) {
        const char *value = cbl_envi_text(header, position_keys[i]);
        char *copy = value ? cbl_pool_printf(header->pool, "%s", value) : NULL;
        if (copy && i == 0) normalise_settings(copy);
        if (value)
            lines =
                copy ? cbl_pool_printf(header->pool, "%s%s = {%s}\n", lines, position_keys[i], copy) : NULL;
    }
    return lines;
}

/* The fields are: projection, tie pixel (x, y), its easting and northing, pixel size (x, y), and so on. */
static cbl_status check_map_info(cbl_source *source, const char *map_info, const cbl_job *job, cbl_error *err)
{
    char *rest = cbl_pool_printf(&source->pool, "%s", map_info);
    if (!rest) return cbl_out_of_memory(err);
    normalise_settings(rest);
    const char *setting = strstr(rest, "rotation=");
    double rotation = setting ? strtod(setting + strlen("rotation="), NULL) : 0, fields[7] = {0};
    cbl_next_piece(&rest, ",");
    for (int i = 1; i < CBL_COUNT(fields); i++)
        if (!rest || !cbl_parse_real(cbl_next_piece(&rest, ","), &fields[i]))
            source->info.has_transform = false;
    if (!source->info.has_transform || fields[5] == 0 || fields[6] == 0) {
        source->info.has_transform = false;
        cbl_notice(job, "%s: its 'map info' cannot be understood, so outputs have no map position",
                   source->name);
    } else if (rotation != 0 &&
               (fields[1] != 1 || fields[2] != 1 || fields[5] != fields[6] || fabs(rotation) == 180)) {
        cbl_notice(
            job,
            "%s: programs disagree on a rotated grid with oblong pixels, a tie pixel other than 1,1 or a "
            "half turn; it is placed as GDAL places it, so check the overlay",
            source->name);
    }
    return CBL_OK;
}

cbl_status cbl_envi_get_position(cbl_source *source, const cbl_envi_header *header, const cbl_job *job,
                                 cbl_error *err)
{
    const char *map_info = cbl_envi_text(header, "map info"), *lines = position_lines(header);
    if (!lines) return cbl_out_of_memory(err);
    if (!map_info) return CBL_OK;
    CBL_TRY(cbl_envi_parse_position(source, lines, err));
    return check_map_info(source, map_info, job, err);
}

static bool same_grid(const cbl_cube_info *a, const cbl_cube_info *b)
{
    double tolerance = 1e-7 * hypot(a->transform[1], a->transform[4]);
    for (int term = 0; term < 6; term++)
        if (fabs(a->transform[term] - b->transform[term]) > tolerance * (term % 3 ? 1 : 1000)) return false;
    return b->has_transform;
}

cbl_status cbl_envi_position_lines(const char **lines, cbl_writer *writer, cbl_error *err)
{
    const cbl_cube_info *info = &writer->info;
    cbl_pool *pool = &writer->sink.pool;
    *lines = "";
    if (!info->has_transform && !info->crs) return CBL_OK;
    char *text = info->has_transform ? cbl_envi_format_position(info, pool) : NULL;
    cbl_envi_header header = {.pool = pool};
    if (text) CBL_TRY(cbl_envi_parse(&header, text, pool, err));
    const char *found = position_lines(&header);
    if (!found) return cbl_out_of_memory(err);

    cbl_source read_back = {0};
    cbl_status status = cbl_envi_parse_position(&read_back, found, err);
    cbl_pool_free(&read_back.pool);
    if (info->has_transform && same_grid(info, &read_back.info))
        *lines = found;
    else
        cbl_notice(writer->job, "%s: an ENVI header cannot hold this map position%s; a .tif output can",
                   writer->path, info->has_transform ? ", so it has only its corners, as 'geo points'" : "");
    return status;
}
