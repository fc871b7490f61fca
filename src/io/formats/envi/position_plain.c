/* An ENVI header's map position without GDAL. The transform is worked out as GDAL does it. The words that
 * name the CRS are passed on to an ENVI output as they came. */
#include "io/formats/envi/envi.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/plain_crs.h"
#include "io/text/text.h"

enum { UTM_NORTH = 32600, UTM_SOUTH = 32700, UTM_ZONES = 60, DEGREES = 4326 };

/* The fields of "map info". */
typedef struct {
    const char *projection;
    double tie_col, tie_row, east, north, width, height, rotation;
    const char *rest; /* such as ",32,North,WGS-84,units=Meters" */
} map_info;

static cbl_status parse(map_info *m, cbl_envi_header *header, const char *lines, cbl_pool *pool,
                        cbl_error *err)
{
    *m = (map_info){.rest = ""};
    char *text = cbl_pool_printf(pool, "ENVI\n%s", lines);
    if (!text) return cbl_out_of_memory(err);
    CBL_TRY(cbl_envi_parse(header, text, pool, err));
    const char *value = cbl_envi_text(header, "map info");
    char *fields = value ? cbl_pool_printf(pool, "%s", value) : NULL;
    double *numbers[] = {&m->tie_col, &m->tie_row, &m->east, &m->north, &m->width, &m->height};
    m->projection = cbl_next_piece(&fields, ",");
    for (int i = 0; fields && m->rest; i++) {
        const char *field = cbl_next_piece(&fields, ",");
        if (i < 6)
            *numbers[i] = strtod(field, NULL);
        else if (!strncmp(field, "rotation=", strlen("rotation=")))
            m->rotation = strtod(field + strlen("rotation="), NULL);
        else
            m->rest = cbl_pool_printf(pool, "%s,%s", m->rest, field);
    }
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

/* Sets the fields of "map info" that name the CRS. False unless the code is WGS 84 or one of its UTM zones.
 */
static bool name_code(map_info *m, int code, cbl_pool *pool)
{
    const int zone = code % 100;
    const bool is_utm =
        (code - zone == UTM_NORTH || code - zone == UTM_SOUTH) && zone >= 1 && zone <= UTM_ZONES;
    if (!is_utm && code != DEGREES) return false;
    m->projection = is_utm ? "UTM" : "Geographic Lat/Lon";
    m->rest = is_utm ? cbl_pool_printf(pool, ",%d,%s,WGS-84", zone, code < UTM_SOUTH ? "North" : "South")
                     : ",WGS-84";
    return m->rest;
}

#define ESRI_WGS84                                                                                           \
    "GEOGCS[\"GCS_WGS_1984\",DATUM[\"D_WGS_1984\",SPHEROID[\"WGS_1984\",6378137.0,298.257223563]],"          \
    "PRIMEM[\"Greenwich\",0.0],UNIT[\"Degree\",0.0174532925199433]]"

/* The "coordinate system string" for a code that name_code takes. GDAL puts "WGS_1984_" before a zone's name,
 * and ENVI puts nothing. NULL when out of memory. */
static const char *esri_text(int code, const char *prefix, cbl_pool *pool)
{
    const int zone = code % 100;
    if (code == DEGREES) return ESRI_WGS84;
    return cbl_pool_printf(pool,
                           "PROJCS[\"%sUTM_Zone_%d%c\"," ESRI_WGS84 ",PROJECTION[\"Transverse_Mercator\"],"
                           "PARAMETER[\"False_Easting\",500000.0],PARAMETER[\"False_Northing\",%d.0],"
                           "PARAMETER[\"Central_Meridian\",%d.0],PARAMETER[\"Scale_Factor\",0.9996],"
                           "PARAMETER[\"Latitude_Of_Origin\",0.0],UNIT[\"Meter\",1.0]]",
                           prefix, zone, code < UTM_SOUTH ? 'N' : 'S', code < UTM_SOUTH ? 0 : 10000000,
                           6 * zone - 183);
}

/* 0 unless it is one that name_code takes. */
static int code_named(const map_info *m, cbl_pool *pool)
{
    const int zone = *m->rest ? (int)(strtol(m->rest + 1, NULL, 10) % 100) : 0;
    const int codes[] = {UTM_NORTH + zone, UTM_SOUTH + zone, DEGREES};
    for (int i = 0; i < 3; i++) {
        map_info named;
        if (!name_code(&named, codes[i], pool) || strcasecmp(m->projection, named.projection) != 0 ||
            strncasecmp(m->rest, named.rest, strlen(named.rest)) != 0)
            continue;
        const char *units = m->rest + strlen(named.rest);
        if (!*units || !strcasecmp(units, codes[i] == DEGREES ? ",units=Degrees" : ",units=Meters"))
            return codes[i];
    }
    return 0;
}

/* Whether the header says no more about its CRS than the code does. */
static bool has_only_code(const cbl_envi_header *header, int code, cbl_pool *pool)
{
    const char *text = cbl_envi_text(header, "coordinate system string");
    if (!code || cbl_envi_text(header, "projection info")) return false;
    const char *by_gdal = esri_text(code, "WGS_1984_", pool), *by_envi = esri_text(code, "", pool);
    return !pool->failed && (!text || !strcmp(text, by_gdal) || !strcmp(text, by_envi));
}

bool cbl_envi_is_usual_position(const char *lines)
{
    cbl_pool pool = {0};
    cbl_envi_header header;
    map_info m;
    const bool is_usual = !parse(&m, &header, lines, &pool, NULL) && m.projection && m.rotation == 0 &&
                          has_only_code(&header, code_named(&m, &pool), &pool);
    cbl_pool_free(&pool);
    return is_usual;
}

cbl_status cbl_envi_parse_plain_position(cbl_source *source, const char *lines, cbl_error *err)
{
    cbl_cube_info *info = &source->info;
    cbl_envi_header header;
    map_info m;
    CBL_TRY(parse(&m, &header, lines, &source->pool, err));
    if (!m.projection) return CBL_OK;
    const bool is_flipped = fabs(m.rotation) == 180;
    const double angle = is_flipped ? 0 : m.rotation * M_PI / 180;
    const double transform[6] = {m.east - (m.tie_col - 1) * m.width,
                                 cos(angle) * m.width,
                                 sin(angle) * m.width,
                                 m.north + (m.tie_row - 1) * m.height,
                                 sin(angle) * m.height,
                                 (is_flipped ? 1 : -cos(angle)) * m.height};
    info->has_transform = true;
    for (int term = 0; term < 6; term++) {
        info->transform[term] = transform[term] + 0.0; /* turns -0 into 0 */
        info->has_transform = info->has_transform && isfinite(transform[term]);
    }
    const int code = code_named(&m, &source->pool);
    info->crs = cbl_plain_crs_from_code(code, &source->pool);
    if (!info->crs) info->crs = cbl_envi_text(&header, "coordinate system string");
    if (!has_only_code(&header, code, &source->pool))
        info->envi_position = cbl_pool_printf(&source->pool, "%s", lines);
    return source->pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

/* The EPSG code at the end of the WKT, or 0. */
static int code_of(const char *crs)
{
    static const char authority[] = "[\"EPSG\",";
    const char *last = strrchr(crs, '[');
    if (!last || strncmp(last, authority, strlen(authority)) != 0) return 0;
    last += strlen(authority);
    return (int)strtol(last + (*last == '"'), NULL, 10);
}

bool cbl_envi_is_usual_grid(const cbl_cube_info *info, cbl_pool *pool)
{
    const double *t = info->transform;
    const char *known = info->crs ? cbl_plain_crs_from_code(code_of(info->crs), pool) : NULL;
    return known && !strcmp(known, info->crs) && t[1] > 0 && t[2] == 0 && t[4] == 0 && t[5] < 0;
}

char *cbl_envi_format_plain_position(const cbl_cube_info *info, cbl_pool *pool)
{
    map_info m = {.projection = "Arbitrary", .rest = ""};
    const char *others = "";
    if (info->envi_position) {
        cbl_envi_header header;
        if (parse(&m, &header, info->envi_position, pool, NULL)) return NULL;
        others = strchr(info->envi_position, '\n') + 1; /* "map info" comes first */
    } else if (info->crs) {
        const int code = code_of(info->crs);
        const char *crs = name_code(&m, code, pool) ? esri_text(code, "WGS_1984_", pool) : info->crs;
        if (!crs || strpbrk(crs, "{}")) return NULL;
        if (!(others = cbl_pool_printf(pool, "coordinate system string = {%s}\n", crs))) return NULL;
    }
    const double *t = info->transform;
    const bool is_flipped = t[2] == 0 && t[4] == 0 && t[5] > 0;
    char rotation[48] = "";
    if (is_flipped || t[2] != 0)
        snprintf(rotation, sizeof rotation, ",rotation=%.15g",
                 is_flipped ? 180 : atan2(t[2], t[1]) * 180 / M_PI);
    return cbl_pool_printf(pool, "ENVI\nmap info = {%s,1,1,%.15g,%.15g,%.15g,%.15g%s%s}\n%s", m.projection,
                           t[0], t[3], t[2] != 0 ? hypot(t[1], t[2]) : t[1], hypot(t[4], t[5]), m.rest,
                           rotation, others);
}
