/* NEON's airborne reflectance, as tiles or flight lines. SITE/Reflectance holds Reflectance_Data, which is
 * rows x columns x bands, and under Metadata the bands, the position and further images on the same grid.
 * Source: NEON's tutorials on its HDF5 files. */
#include <math.h>
#include <string.h>

#include "io/containers/container.h"
#include "io/formats/envi/envi.h"
#include "io/text/text.h"

static const cbl_item *find_cube(const cbl_container *self)
{
    for (const cbl_item *item = self->items; item < self->items + self->count; item++)
        if (item->path && item->rank == 3 && !strcmp(item->name, "Reflectance_Data")) return item;
    return NULL;
}

static bool recognises_neon(const cbl_container *self)
{
    return find_cube(self);
}

static void flag_window(cbl_container *self, const cbl_item *cube, const char *name, double *good)
{
    const cbl_cube_info *info = &self->base.reader.source.info;
    const double *ends = cbl_item_numbers(self, cbl_find_nearest(self, cube, CBL_NAMES(name), 2), 2);
    if (!ends) return;
    for (int b = 0; b < info->bands; b++)
        if (info->wavelengths[b] >= ends[0] && info->wavelengths[b] <= ends[1]) good[b] = 0;
}

/* Flags as bad the bands in NEON's two band windows, where water vapour absorbs. */
static cbl_status flag_windows(cbl_container *self, const cbl_item *cube, cbl_error *err)
{
    const cbl_cube_info *info = &self->base.reader.source.info;
    double *good = CBL_NEW(cbl_container_pool(self), double, info->bands);
    if (!good) return cbl_out_of_memory(err);
    for (int b = 0; b < info->bands; b++) good[b] = 1;
    if (info->wavelengths) {
        flag_window(self, cube, "Band_Window_1_Nanometers", good);
        flag_window(self, cube, "Band_Window_2_Nanometers", good);
    }
    return cbl_reader_set_good_bands(&self->base.reader, good, err);
}

/* Map_Info is ENVI's "map info", which may end in a rotation without its name. */
static cbl_status get_position(cbl_container *self, const cbl_item *cube, cbl_error *err)
{
    cbl_source *source = &self->base.reader.source;
    cbl_envi_entry entry = {"map info",
                            cbl_item_text(cbl_find_nearest(self, cube, CBL_NAMES("Map_Info"), 0))};
    if (!entry.value) return CBL_OK;
    const char *last = strrchr(entry.value, ',');
    double rotation;
    if (last && strstr(entry.value, "units") && cbl_parse_real(last + 1, &rotation))
        entry.value = cbl_pool_printf(&source->pool, "%.*s, rotation=%.17g", (int)(last - entry.value),
                                      entry.value, rotation);
    if (!entry.value) return cbl_out_of_memory(err);
    CBL_TRY(cbl_envi_get_position(source, &(cbl_envi_header){1, &entry, &source->pool}, self->job, err));
    cbl_set_crs(source, cbl_item_text(cbl_find_nearest(self, cube, CBL_NAMES("EPSG Code"), 0)));
    return CBL_OK;
}

static cbl_status open_neon(cbl_container *self, const cbl_request *request, cbl_error *err)
{
    cbl_reader *reader = &self->base.reader;
    cbl_cube_info *info = &reader->source.info;
    const cbl_item *cube = find_cube(self), *array = cube;
    if (request->variable || request->want == CBL_WANT_MAP)
        CBL_TRY(cbl_choose_array(&array, self, request, err));
    cbl_request stated = *request;
    stated.axes_given = true;
    CBL_TRY(cbl_open_array(self, array, &stated, err));

    double nodata = cbl_attribute_number(self, array->path, "Data_Ignore_Value", NAN);
    if (!isnan(nodata)) {
        info->has_nodata = true;
        info->nodata = nodata;
    }
    double scale = cbl_attribute_number(self, array->path, "Scale_Factor", 0);
    if (scale != 0) CBL_TRY(cbl_set_scaling(reader, 1 / scale, 0, err));
    if (array == cube) CBL_TRY(flag_windows(self, cube, err));
    bool is_on_grid =
        array == cube || ((size_t)info->rows == cube->dims[0] && (size_t)info->cols == cube->dims[1]);
    return is_on_grid ? get_position(self, cube, err) : CBL_OK;
}

const cbl_sensor_product cbl_product_neon = {recognises_neon, open_neon};
