/* Chooses the format of a label file by its extension. A new format is a file in formats/ and a row of the
 * table here. */
#include "base/numbers.h"
#include "io/labels/format.h"
#include "io/paths.h"
#include "io/text/text.h"

static cbl_status read_text_labels(cbl_label_reader *reader, cbl_error *err)
{
    char *text;
    if (reader->layer)
        return cbl_fail(err, CBL_ERR_INPUT, "a text file has no layers; pick its class column with --field");
    CBL_TRY(cbl_read_long_text(&text, reader->path, reader->job, &reader->pool, err));
    return cbl_is_roi_text(text) ? cbl_parse_roi_text(reader, text, err)
                                 : cbl_parse_point_table(reader, text, err);
}

/* A file with any other extension is a raster. */
static const struct {
    const char *extensions[4];
    cbl_status (*read)(cbl_label_reader *reader, cbl_error *err);
    const char *advice; /* for a file that is not read */
} formats[] = {
    {{".gpkg", ".shp", ".geojson", ".json"}, cbl_read_vector_labels, NULL},
    {{".csv", ".tsv", ".txt"}, read_text_labels, NULL},
    {{".dbf", ".shx", ".prj"}, NULL, "name the Shapefile's .shp"},
    {{".kml", ".kmz", ".gml", ".evf"}, NULL, "save it as GeoPackage, Shapefile or GeoJSON"},
    {{".roi"}, NULL, "export the ROIs from ENVI as text or as a Shapefile"},
    {{".xlsx", ".xls", ".ods"}, NULL, "save the sheet as CSV"},
};

cbl_status cbl_read_label_format(cbl_label_reader *reader, cbl_error *err)
{
    const char *name = reader->raw->labels.name;
    CBL_TRY(cbl_locate_input(&reader->path, &reader->layer, reader->job, name, err));
    for (int f = 0; f < CBL_COUNT(formats); f++)
        for (int e = 0; e < CBL_COUNT(formats[f].extensions) && formats[f].extensions[e]; e++) {
            if (!cbl_has_extension(reader->path, formats[f].extensions[e])) continue;
            if (!formats[f].read)
                return cbl_fail(err, CBL_ERR_INPUT, "%s: such files are not read; %s", name,
                                formats[f].advice);
            if (cbl_file_size(reader->path) <= 0)
                return cbl_fail(err, CBL_ERR_INPUT, "%s is empty, or not an ordinary file", name);
            cbl_status status = formats[f].read(reader, err);
            return status ? cbl_context(err, status, "%s", name) : CBL_OK;
        }
    return cbl_read_raster_labels(reader, err);
}
