/* What the tests of label files share. */
#pragma once

#include <gdal.h>
#include <ogr_srs_api.h>

#include "io/fixture.h"
#include "io/labels/labels.h"

static cbl_labels labels; /* from the last call of try_labels */

static inline int end_label_test(void **state)
{
    cbl_labels_free(&labels);
    return end_test(state);
}

#define LABEL_TEST(name) cmocka_unit_test_teardown(name, end_label_test)
#define DEFAULTS ((cbl_label_options){0})

static inline cbl_status try_labels(const char *path, const cbl_cube_info *grid, cbl_label_options options)
{
    new_job();
    cbl_labels_free(&labels);
    const cbl_source onto = {.info = grid ? *grid : (cbl_cube_info){0}, .name = "the cube"};
    return cbl_read_labels(&labels, &job, path, grid ? &onto : NULL, &options, &err);
}

static inline int id_at(const cbl_labels *of, int row, int col)
{
    ptrdiff_t at = cbl_labels_next(of, (cbl_window){row, col, 1, 1}, -1);
    return at < 0 ? 0 : of->items[at].id;
}

/* Such as "1 corn 12; 7 - 3": each class's id, name and pixels. */
static inline const char *summary_of(const cbl_labels *of)
{
    const char *text = "";
    for (int k = 0; k < of->classes.count; k++) {
        const cbl_class *class = &of->classes.items[k];
        text = cbl_pool_printf(&scratch_pool, "%s%s%d %s %zu", text, k ? "; " : "", class->id,
                               class->name ? class->name : "-", of->class_sizes[k]);
    }
    return text;
}

static inline const char *wkt_of(int epsg)
{
    OGRSpatialReferenceH crs = OSRNewSpatialReference(NULL);
    char *wkt = NULL;
    assert_int_equal(OSRImportFromEPSG(crs, epsg) | OSRExportToWkt(crs, &wkt), 0);
    const char *copy = cbl_pool_printf(&scratch_pool, "%s", wkt);
    VSIFree(wkt);
    OSRRelease(crs);
    return copy;
}

/* Pixels of 2 m in UTM zone 32, turned by 30 degrees. */
static inline cbl_cube_info flight_line(int rows, int cols)
{
    return (cbl_cube_info){.rows = rows,
                           .cols = cols,
                           .bands = 1,
                           .crs = wkt_of(32632),
                           .has_transform = true,
                           .transform = {500000, sqrt(3), 1, 5000000, 1, -sqrt(3)}};
}

/* Zeroed bytes on the grid, in memory. */
static inline GDALDatasetH blank_raster(cbl_cube_info grid)
{
    GDALAllRegister();
    GDALDatasetH raster =
        GDALCreate(GDALGetDriverByName("MEM"), "", grid.cols, grid.rows, grid.bands, GDT_Byte, NULL);
    if (grid.has_transform) GDALSetGeoTransform(raster, grid.transform);
    if (grid.crs) GDALSetProjection(raster, grid.crs);
    return raster;
}

static inline void move_bytes(GDALDatasetH raster, GDALRWFlag direction, uint8_t *by_pixel)
{
    const int cols = GDALGetRasterXSize(raster), rows = GDALGetRasterYSize(raster),
              bands = GDALGetRasterCount(raster);
    assert_int_equal(GDALDatasetRasterIO(raster, direction, 0, 0, cols, rows, by_pixel, cols, rows, GDT_Byte,
                                         bands, NULL, bands, bands * cols, 1),
                     0);
}

/* Closes the raster. */
static inline const char *save_raster(GDALDatasetH raster, const char *name, const char *driver)
{
    GDALClose(GDALCreateCopy(GDALGetDriverByName(driver), scratch(name), raster, false, NULL, NULL, NULL));
    GDALClose(raster);
    return scratch(name);
}

/* The labels are the raster's values, pixel for pixel. Closes it. */
static inline void assert_labels_are(GDALDatasetH raster)
{
    const int rows = labels.grid.rows, cols = labels.grid.cols;
    uint8_t *want = CBL_NEW(&scratch_pool, uint8_t, rows, cols);
    move_bytes(raster, GF_Read, want);
    GDALClose(raster);
    for (int p = 0; p < rows * cols; p++) assert_int_equal(id_at(&labels, p / cols, p % cols), want[p]);
}
