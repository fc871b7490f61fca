/* GeoPackage, Shapefile and GeoJSON, through GDAL. Each part of a multi-part geometry is a feature of its
 * own. */
#include <cpl_string.h>
#include <math.h>
#include <ogr_api.h>
#include <pthread.h>
#include <string.h>

#include "base/json.h"
#include "io/gdal/metadata.h"
#include "io/gdal/scope.h"
#include "io/labels/rasteriser.h"
#include "io/paths.h"
#include "io/text/text.h"

/* GDAL declares these with C linkage, but only in a C++ header. */
void RegisterOGRGeoJSON(void);
void RegisterOGRGeoPackage(void);
void RegisterOGRShape(void);

static void register_drivers(void)
{
    RegisterOGRGeoJSON();
    RegisterOGRGeoPackage();
    RegisterOGRShape();
}

const char *cbl_vector_driver(const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_drivers);
    if (cbl_has_extension(path, ".shp")) return "ESRI Shapefile";
    if (cbl_has_extension(path, ".gpkg")) return "GPKG";
    return cbl_has_extension(path, ".geojson") || cbl_has_extension(path, ".json") ? "GeoJSON" : NULL;
}

typedef struct {
    cbl_label_reader *reader;
    GDALDatasetH dataset;
    OGRLayerH layer;
    int field;
    bool has_cube_coordinates; /* whatever CRS it states or implies */
    cbl_rasteriser rasteriser;
} vector_file;

static cbl_status check_side_files(const char *path, cbl_pool *pool, cbl_error *err)
{
    static const char *const needed[][2] = {{"shx", "SHX"}, {"dbf", "DBF"}};
    const int stem = (int)(cbl_extension(path) - path);
    for (int i = 0; i < 2; i++) {
        const char *lower = cbl_pool_printf(pool, "%.*s.%s", stem, path, needed[i][0]);
        const char *upper = cbl_pool_printf(pool, "%.*s.%s", stem, path, needed[i][1]);
        if (!lower || !upper) return cbl_out_of_memory(err);
        if (cbl_file_size(lower) < 0 && cbl_file_size(upper) < 0)
            return cbl_fail(err, CBL_ERR_INPUT, "its .%s file is missing; keep a Shapefile's files together",
                            needed[i][0]);
    }
    return CBL_OK;
}

static cbl_status open_dataset(vector_file *v, cbl_error *err)
{
    const char *path = v->reader->path, *local;
    const char *const drivers[] = {cbl_vector_driver(path), NULL};
    if (cbl_has_extension(path, ".shp")) CBL_TRY(check_side_files(path, &v->reader->pool, err));
    CBL_TRY(cbl_gdal_local_path(&local, path, &v->reader->pool, err));
    v->dataset = GDALOpenEx(local, GDAL_OF_VECTOR | GDAL_OF_INTERNAL, drivers, NULL, NULL);
    if (!v->dataset)
        CPLError(CE_Failure, CPLE_OpenFailed, "no %s features, in UTF-8, are found in it", drivers[0]);
    return CBL_OK;
}

static cbl_status choose_layer(vector_file *v, cbl_error *err)
{
    const char *wanted = v->reader->layer;
    char list[1024] = "";
    int count = 0;
    for (int i = 0; i < GDALDatasetGetLayerCount(v->dataset); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(v->dataset, i);
        if (OGR_L_GetGeomType(layer) == wkbNone) continue;
        cbl_append_item(list, sizeof list, "%s", OGR_L_GetName(layer));
        if ((!wanted || EQUAL(wanted, OGR_L_GetName(layer))) && !count++) v->layer = layer;
    }
    if (!*list) return cbl_fail(err, CBL_ERR_INPUT, "it has no layer of polygons, lines or points");
    if (!count) return cbl_fail(err, CBL_ERR_INPUT, "it has no such layer; its layers are %s", list);
    if (count > 1)
        return cbl_fail(err, CBL_ERR_INPUT, "it has the layers %s; pick one, as in %s:%s", list,
                        v->reader->path, OGR_L_GetName(v->layer));
    json_t *description = v->reader->description;
    return description && json_object_set_new(description, "layer", cbl_json_text(OGR_L_GetName(v->layer)))
               ? cbl_out_of_memory(err)
               : CBL_OK;
}

static cbl_status choose_field(vector_file *v, cbl_error *err)
{
    OGRFeatureDefnH definition = OGR_L_GetLayerDefn(v->layer);
    const int count = OGR_FD_GetFieldCount(definition);
    const char **names = CBL_NEW(&v->reader->pool, const char *, count);
    if (!names) return cbl_out_of_memory(err);
    for (int i = 0; i < count; i++) names[i] = OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(definition, i));
    v->has_cube_coordinates =
        cbl_recognise_suggestions(v->reader, names, count) && OGR_FD_GetFieldIndex(definition, "x") >= 0;
    return cbl_choose_class_field(&v->field, v->reader, names, count, err);
}

static cbl_coordinates describe_coordinates(const vector_file *v)
{
    cbl_coordinates c = {.crs = cbl_gdal_crs_text(OGR_L_GetSpatialRef(v->layer), &v->reader->pool),
                         .extent = cbl_empty_bounds()};
    OGREnvelope e;
    if (!OGR_L_GetExtent(v->layer, &e, true))
        c.extent = (cbl_bounds){.left = e.MinX, .right = e.MaxX, .low = e.MinY, .high = e.MaxY};
    /* GeoJSON is in degrees unless it says otherwise, but programs write metres and pixels into it all the
     * same. */
    const bool are_degrees =
        c.extent.left >= -360 && c.extent.right <= 360 && c.extent.low >= -180 && c.extent.high <= 180;
    if (!are_degrees && cbl_crs_is_geographic(c.crs)) c.crs = NULL;
    c.kind = c.crs ? CBL_ON_MAP : CBL_EITHER;
    return c;
}

static void add_path(cbl_rasteriser *rasteriser, OGRGeometryH path, bool is_ring)
{
    const int count = OGR_G_IsEmpty(path) ? 0 : OGR_G_GetPointCount(path);
    for (int i = 0; i < count + (is_ring && count); i++)
        cbl_rasteriser_add_vertex(rasteriser, OGR_G_GetX(path, i % count), OGR_G_GetY(path, i % count),
                                  i == 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): GDAL limits the nesting of collections */
static cbl_status place_parts(cbl_rasteriser *rasteriser, OGRGeometryH geometry, int64_t number, int key,
                              cbl_error *err)
{
    if (!geometry || OGR_G_IsEmpty(geometry))
        return cbl_rasteriser_end_feature(rasteriser, CBL_POINT, number, key, err);
    const OGRwkbGeometryType type = wkbFlatten(OGR_G_GetGeometryType(geometry));
    if (type == wkbPoint || type == wkbLineString) {
        add_path(rasteriser, geometry, false);
        return cbl_rasteriser_end_feature(rasteriser, type == wkbPoint ? CBL_POINT : CBL_POLYLINE, number,
                                          key, err);
    }
    const bool is_polygon = OGR_GT_IsSubClassOf(type, wkbPolygon);
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++) {
        if (is_polygon)
            add_path(rasteriser, OGR_G_GetGeometryRef(geometry, i), true);
        else
            CBL_TRY(place_parts(rasteriser, OGR_G_GetGeometryRef(geometry, i), number, key, err));
    }
    return is_polygon ? cbl_rasteriser_end_feature(rasteriser, CBL_POLYGON, number, key, err) : CBL_OK;
}

static cbl_status read_class(int *key, const vector_file *v, OGRFeatureH feature, cbl_error *err)
{
    char *value = CPLStrdup(v->field == CBL_NO_FIELD ? "1" : OGR_F_GetFieldAsString(feature, v->field));
    cbl_status status = cbl_is_utf8(value) ? cbl_raw_labels_key(key, v->reader->raw, cbl_trim(value), err)
                                           : cbl_fail(err, CBL_ERR_INPUT,
                                                      "its class names are not UTF-8; save it as UTF-8, or "
                                                      "name a Shapefile's encoding in a .cpg file");
    CPLFree(value);
    return status;
}

static cbl_status read_feature(vector_file *v, OGRFeatureH feature, int64_t number, cbl_error *err)
{
    int key;
    CBL_TRY(read_class(&key, v, feature, err));
    OGRGeometryH geometry = OGR_F_GetGeometryRef(feature);
    OGRGeometryH straightened = geometry && OGR_G_HasCurveGeometry(geometry, false)
                                    ? OGR_G_GetLinearGeometry(geometry, 0, NULL)
                                    : NULL;
    cbl_status status = place_parts(&v->rasteriser, straightened ? straightened : geometry, number, key, err);
    OGR_G_DestroyGeometry(straightened);
    return status;
}

static cbl_status read_file(vector_file *v, const cbl_gdal_scope *scope, cbl_error *err)
{
    CBL_TRY(open_dataset(v, err));
    if (*scope->failure) return CBL_OK; /* leaving the scope reports it */
    CBL_TRY(choose_layer(v, err));
    cbl_coordinates coordinates = describe_coordinates(v);
    if (*scope->failure) return CBL_OK;
    if (!v->reader->description && !OGR_L_GetFeatureCount(v->layer, true))
        return cbl_fail(err, CBL_ERR_INPUT, "it has no features");
    CBL_TRY(choose_field(v, err));
    if (v->has_cube_coordinates)
        coordinates = (cbl_coordinates){.kind = CBL_EITHER, .extent = coordinates.extent};
    CBL_TRY(cbl_rasteriser_open(&v->rasteriser, v->reader, coordinates, err));

    cbl_status status = CBL_OK;
    OGR_L_ResetReading(v->layer);
    OGRFeatureH feature;
    for (int64_t number = 1; !status && (feature = OGR_L_GetNextFeature(v->layer)); number++) {
        status = read_feature(v, feature, number, err);
        OGR_F_Destroy(feature);
    }
    return status;
}

cbl_status cbl_read_vector_labels(cbl_label_reader *reader, cbl_error *err)
{
    vector_file v = {.reader = reader};
    reader->raw->numbered = "feature";
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, false);
    cbl_status status = read_file(&v, &scope, err);
    cbl_rasteriser_close(&v.rasteriser);
    if (v.dataset) GDALClose(v.dataset);
    return cbl_gdal_leave(&scope, status, err);
}
