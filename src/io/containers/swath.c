/* A swath has no transform, but a longitude and a latitude for each pixel. A lattice of them becomes ground
 * control points. */
#include "io/containers/container.h"

#include <math.h>

#include "base/numbers.h"

enum { MAX_POINTS_PER_SIDE = 11 };

/* The pixel of point `index`, where `count` points are spread evenly from the first pixel to the last. */
static int lattice_place(int index, int count, int length)
{
    return count > 1 ? (int)((int64_t)index * (length - 1) / (count - 1)) : 0;
}

static cbl_status sample(cbl_control_point *points, int rows, int cols, cbl_container *self,
                         const cbl_item *array, bool is_latitude, cbl_pool *scratch, cbl_error *err)
{
    cbl_store store = {.row_axis = 1};
    CBL_TRY(cbl_attach_array(self, array, &store, scratch, err));
    for (int i = 0; i < rows * cols; i++) {
        cbl_window pixel = {.row = lattice_place(i / cols, rows, (int)array->dims[1]),
                            .col = lattice_place(i % cols, cols, (int)array->dims[2]),
                            .rows = 1,
                            .cols = 1};
        int64_t stored;
        CBL_TRY(cbl_store_read(&store, cbl_box_of_window(pixel, 1, CBL_BY_BAND), &stored, err));
        const double *degrees = cbl_samples_to_numbers(&stored, 1, array->type, scratch);
        if (!degrees) return cbl_out_of_memory(err);
        points[i].row = pixel.row + 0.5;
        points[i].col = pixel.col + 0.5;
        *(is_latitude ? &points[i].y : &points[i].x) = *degrees;
    }
    return CBL_OK;
}

static bool covers(const cbl_item *array, const cbl_cube_info *info)
{
    return array && array->rank == 2 && array->type.kind == 'f' && array->dims[1] == (size_t)info->rows &&
           array->dims[2] == (size_t)info->cols;
}

cbl_status cbl_control_from_swath(cbl_container *self, const cbl_item *longitudes, const cbl_item *latitudes,
                                  cbl_error *err)
{
    cbl_source *source = &self->base.reader.source;
    cbl_cube_info *info = &source->info;
    if (!covers(longitudes, info) || !covers(latitudes, info)) return CBL_OK;
    int rows = CBL_MIN(info->rows, MAX_POINTS_PER_SIDE), cols = CBL_MIN(info->cols, MAX_POINTS_PER_SIDE);
    cbl_control_point *points = CBL_NEW(&source->pool, cbl_control_point, rows, cols);
    if (!points) return cbl_out_of_memory(err);
    for (int is_latitude = 0; is_latitude < 2; is_latitude++) {
        cbl_pool scratch = {0};
        cbl_status status = sample(points, rows, cols, self, is_latitude ? latitudes : longitudes,
                                   is_latitude, &scratch, err);
        cbl_pool_free(&scratch);
        if (status) return status;
    }
    int count = 0;
    for (const cbl_control_point *point = points; point < points + (size_t)rows * cols; point++)
        if (fabs(point->x) <= 360 && fabs(point->y) <= 90 && (point->x != 0 || point->y != 0))
            points[count++] = *point;
    cbl_set_crs(source, count ? "EPSG:4326" : NULL);
    info->control = (cbl_control){.count = count, .points = points, .crs = info->crs};
    info->crs = NULL;
    return CBL_OK;
}
