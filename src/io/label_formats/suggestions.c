/* GeoPackage and Shapefile get the cube's CRS. GeoJSON and CSV cannot be relied on to state one, so they get
 * longitude and latitude. Where those are unknown, every format gets the cube's own coordinates, and says so
 * by having the fields x and y. */
#include "io/suggestions.h"

#include <errno.h>
#include <math.h>
#include <ogr_api.h>
#include <ogr_srs_api.h>
#include <string.h>

#include "base/numbers.h"
#include "io/csv.h"
#include "io/gdal_support.h"
#include "io/label_formats/projection.h"
#include "io/label_formats/reading.h"
#include "io/paths.h"

static const char *const shapefile_parts[CBL_SHAPEFILE_PARTS] = {"shp", "shx", "dbf", "cpg", "prj"};

typedef struct {
    const cbl_label *points;
    int count;
    const cbl_classes *classes;
    double *x, *y;
    const char *crs; /* or NULL */
    bool is_on_earth;
} placed_points;

static const char *beside(cbl_pool *pool, const char *path, const char *extension)
{
    const char *name = cbl_pool_printf(pool, "%.*s.%s", (int)(cbl_extension(path) - path), path, extension);
    return name ? name : "";
}

cbl_status cbl_suggestions_open(cbl_suggestion_file *file, cbl_job *job, const char *path, cbl_error *err)
{
    if (!cbl_has_extension(path, ".csv") && !cbl_vector_driver(path))
        return cbl_fail(err, CBL_ERR_USAGE, "%s: points are written as .gpkg, .shp, .geojson or .csv", path);
    *file = (cbl_suggestion_file){job, .parts = cbl_has_extension(path, ".shp") ? CBL_SHAPEFILE_PARTS : 1};
    for (int i = 0; i < file->parts; i++)
        CBL_TRY(cbl_output_open(&file->outputs[i], job,
                                i ? beside(&job->pool, path, shapefile_parts[i]) : path, err));
    return CBL_OK;
}

/* The polynomials of control points do not quite undo each other, and the one from the map to the pixels is
 * the one that readers use. So the aim is corrected until that one finds the pixel's centre. */
static bool place_point(const cbl_projection *projection, const cbl_label *point, double *x, double *y)
{
    enum { MOST_ROUNDS = 30 };
    const double centre[2] = {point->col + 0.5, point->row + 0.5};
    double aim[2] = {centre[0], centre[1]}, miss = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && miss > 1e-3; round++) {
        *x = aim[0], *y = aim[1];
        cbl_project(projection, CBL_FORWARD, 1, x, y);
        double col = *x, row = *y;
        cbl_project(projection, CBL_BACK, 1, &col, &row);
        aim[0] += centre[0] - col;
        aim[1] += centre[1] - row;
        miss = hypot(centre[0] - col, centre[1] - row);
    }
    return miss < 0.5;
}

static bool place_in(placed_points *p, const cbl_cube_info *grid, const char *crs)
{
    cbl_projection projection = {0};
    bool placed = !cbl_projection_open(&projection, grid, &(cbl_cube_info){.crs = p->crs = crs}, NULL);
    for (int i = 0; i < p->count && placed; i++)
        placed = place_point(&projection, &p->points[i], &p->x[i], &p->y[i]);
    cbl_projection_close(&projection);
    return placed;
}

static bool is_local(const char *crs)
{
    OGRSpatialReferenceH parsed = OSRNewSpatialReference(crs);
    const bool local = !parsed || OSRIsLocal(parsed);
    OSRDestroySpatialReference(parsed);
    return local;
}

static cbl_status place(placed_points *p, cbl_job *job, const cbl_cube_info *grid, bool states_crs,
                        cbl_error *err)
{
    /* As QGIS draws an image without a position. */
    static const cbl_cube_info unplaced = {.has_transform = true, .transform = {0, 1, 0, 0, 0, -1}};
    if (grid->control.rpc && !cbl_has_position(grid))
        cbl_notice(job, "the cube is placed only by RPCs, so the points are in pixels");
    if (!cbl_has_position(grid)) grid = &unplaced;
    const char *own = cbl_crs_of(grid);
    p->is_on_earth = own && !is_local(own) && place_in(p, grid, cbl_crs_from_text("EPSG:4326", &job->pool));
    if ((p->is_on_earth && !states_crs) || place_in(p, grid, own)) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT,
                    "the cube's transform or control points give some pixels no place of their own");
}

static const char *guess_of(const placed_points *p, int index, char number[16])
{
    const cbl_class class = cbl_class_of(p->classes, p->points[index].id);
    snprintf(number, 16, "%d", class.id);
    return class.name ? class.name : number;
}

static cbl_status fail_to_write(const cbl_suggestion_file *file, const char *cause, cbl_error *err)
{
    return cbl_fail(err, CBL_ERR_OUTPUT, "cannot write %s: %s", file->outputs->path, cause);
}

static cbl_status write_table(const cbl_suggestion_file *file, const placed_points *p, cbl_error *err)
{
    FILE *out = fopen(file->outputs->temporary, "we");
    if (!out) return fail_to_write(file, strerror(errno), err);
    fprintf(out, "rank,%s,row,col,class,guess\n", p->is_on_earth ? "lon,lat" : "x,y");
    for (int i = 0; i < p->count; i++) {
        char number[16];
        fprintf(out, "%d,%.13g,%.13g,%d,%d,,", i + 1, p->x[i], p->y[i], p->points[i].row, p->points[i].col);
        cbl_csv_put_text(out, guess_of(p, i, number));
        fputc('\n', out);
    }
    const bool failed = ferror(out);
    return fclose(out) != 0 || failed ? fail_to_write(file, strerror(errno), err) : CBL_OK;
}

static bool add_features(OGRLayerH layer, const placed_points *p)
{
    enum { RANK, ROW, COL, CLASS, GUESS, X, Y, FIELDS };
    static const char *const names[FIELDS] = {"rank", "row", "col", "class", "guess", "x", "y"};
    bool done = true;
    for (int i = 0; i < (p->is_on_earth ? X : FIELDS) && done; i++) {
        OGRFieldDefnH field = OGR_Fld_Create(names[i], i < CLASS ? OFTInteger : i < X ? OFTString : OFTReal);
        done = !OGR_L_CreateField(layer, field, true);
        OGR_Fld_Destroy(field);
    }
    for (int i = 0; i < p->count && done; i++) {
        char number[16];
        OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(layer));
        OGR_F_SetFieldInteger(feature, RANK, i + 1);
        OGR_F_SetFieldInteger(feature, ROW, p->points[i].row);
        OGR_F_SetFieldInteger(feature, COL, p->points[i].col);
        OGR_F_SetFieldString(feature, CLASS, ""); /* a GIS may leave a null out when it saves */
        OGR_F_SetFieldString(feature, GUESS, guess_of(p, i, number));
        if (!p->is_on_earth) {
            OGR_F_SetFieldDouble(feature, X, p->x[i]);
            OGR_F_SetFieldDouble(feature, Y, p->y[i]);
        }
        OGRGeometryH point = OGR_G_CreateGeometry(wkbPoint);
        OGR_G_SetPoint_2D(point, 0, p->x[i], p->y[i]);
        done = !OGR_F_SetGeometryDirectly(feature, point) && !OGR_L_CreateFeature(layer, feature);
        OGR_F_Destroy(feature);
    }
    return done;
}

/* Inside a scope. */
static void create_dataset(const cbl_suggestion_file *file, const char *path, const placed_points *p)
{
    GDALDatasetH dataset =
        GDALCreate(GDALGetDriverByName(cbl_vector_driver(path)), path, 0, 0, 0, GDT_Unknown, NULL);
    OGRSpatialReferenceH crs = p->crs ? OSRNewSpatialReference(p->crs) : NULL;
    if (crs) OSRSetAxisMappingStrategy(crs, OAMS_TRADITIONAL_GIS_ORDER);
    char *options[] = {file->parts > 1 ? "ENCODING=UTF-8" : NULL, NULL};
    OGRLayerH layer = dataset ? GDALDatasetCreateLayer(dataset, "suggestions", crs, wkbPoint, options) : NULL;
    if (!layer || OGR_L_StartTransaction(layer) || !add_features(layer, p) || OGR_L_CommitTransaction(layer))
        CPLError(CE_Failure, CPLE_AppDefined, "GDAL cannot create it");
    if (dataset) GDALClose(dataset);
    if (crs) OSRRelease(crs);
}

/* GDAL writes all parts into the first one's workspace, under names of its own choosing. */
static cbl_status write_layer(cbl_suggestion_file *file, const placed_points *p, cbl_error *err)
{
    cbl_pool *pool = &file->job->pool;
    const char *local;
    CBL_TRY(cbl_gdal_local_path(&local, file->outputs->temporary, pool, err));
    remove(local);
    cbl_gdal_scope scope;
    cbl_gdal_enter(&scope, true);
    create_dataset(file, local, p);
    if (cbl_gdal_leave(&scope, CBL_OK, err)) return fail_to_write(file, scope.failure, err);
    for (int i = 0; file->parts > 1 && i < file->parts; i++) {
        if (!rename(beside(pool, local, shapefile_parts[i]), file->outputs[i].temporary)) continue;
        if (errno != ENOENT || i < file->parts - 1) return fail_to_write(file, strerror(errno), err);
        cbl_output_discard(&file->outputs[i]); /* there is no CRS to state */
    }
    return CBL_OK;
}

/* What an older Shapefile of this name left would misplace or hide the new points. */
static void remove_leftovers(const cbl_suggestion_file *file)
{
    static const char *const leftovers[] = {"prj", "qpj", "qix", "sbn", "sbx"};
    for (int i = 0; file->parts > 1 && file->job->overwrite && i < CBL_COUNT(leftovers); i++)
        remove(beside(&file->job->pool, file->outputs->path, leftovers[i]));
}

cbl_status cbl_suggestions_write(cbl_suggestion_file *file, const cbl_cube_info *grid,
                                 const cbl_label *points, int count, const cbl_classes *classes,
                                 cbl_error *err)
{
    cbl_job *job = file->job;
    const char *path = file->outputs->path;
    placed_points p = {points, count, classes, CBL_NEW(&job->pool, double, count),
                       .y = CBL_NEW(&job->pool, double, count)};
    if (job->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(place(&p, job, grid, file->parts > 1 || cbl_has_extension(path, ".gpkg"), err));
    CBL_TRY(cbl_has_extension(path, ".csv") ? write_table(file, &p, err) : write_layer(file, &p, err));
    remove_leftovers(file);
    for (int i = file->parts - 1; i >= 0; i--)
        if (file->outputs[i].temporary) CBL_TRY(cbl_output_commit(&file->outputs[i], err));
    return CBL_OK;
}

void cbl_suggestions_close(cbl_suggestion_file *file)
{
    for (int i = 0; i < file->parts; i++) cbl_output_discard(&file->outputs[i]);
}
