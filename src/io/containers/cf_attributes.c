/* Reads an array's fill value, scaling, bands and classes from the attributes that the CF conventions define,
 * and from other items with customary names. */
#include "io/containers/container.h"

#include <math.h>

#include "io/text/text.h"

/* What netCDF leaves in floats that were never written, or were masked, unless _FillValue says otherwise. */
static const double NETCDF_FLOAT_FILL = 9.9692099683868690e+36;

cbl_status cbl_set_scaling(cbl_reader *reader, double gain, double offset, cbl_error *err)
{
    int bands = reader->source.info.bands;
    double *gains = CBL_NEW(&reader->source.pool, double, bands);
    double *offsets = CBL_NEW(&reader->source.pool, double, bands);
    if (!gains || !offsets) return cbl_out_of_memory(err);
    for (int b = 0; b < bands; b++) {
        gains[b] = gain;
        offsets[b] = offset;
    }
    reader->gains = gains;
    reader->offsets = offsets;
    return CBL_OK;
}

static cbl_status get_encoding(cbl_container *self, const cbl_item *array, cbl_error *err)
{
    cbl_reader *reader = &self->base.reader;
    cbl_cube_info *info = &reader->source.info;
    double fill = self->is_netcdf && array->type.kind == 'f' ? NETCDF_FLOAT_FILL : INFINITY;
    for (const char *const *name = CBL_NAMES("nodata", "missing_value", "_FillValue"); *name; name++)
        fill = cbl_attribute_number(self, array->path, *name, fill);
    const char *is_unsigned = cbl_item_text(cbl_find_attribute(self, array->path, "_Unsigned"));
    if (is_unsigned && cbl_name_is_one_of(is_unsigned, CBL_NAMES("true")) && array->type.kind == 'i') {
        reader->staging.type.kind = 'u';
        if (fill < 0) fill += ldexp(1, 8 * array->type.size);
    }
    info->has_nodata = !isinf(fill);
    if (info->has_nodata) info->nodata = fill;
    return cbl_set_scaling(reader, cbl_attribute_number(self, array->path, "scale_factor", 1),
                           cbl_attribute_number(self, array->path, "add_offset", 0), err);
}

static cbl_status get_bands(cbl_container *self, const cbl_item *array, cbl_error *err)
{
    cbl_reader *reader = &self->base.reader;
    cbl_cube_info *info = &reader->source.info;
    const cbl_item *centres = cbl_find_wavelengths(self, array, info->bands);
    const cbl_item *widths = cbl_find_nearest(self, array, CBL_NAMES("fwhm"), info->bands);
    const cbl_item *good = cbl_find_nearest(self, array, CBL_NAMES("bbl", "good_wavelengths"), info->bands);
    info->wavelengths = cbl_item_numbers(self, centres, info->bands);
    info->fwhm = cbl_item_numbers(self, widths, info->bands);
    const cbl_item *units =
        centres && centres->path ? cbl_find_attribute(self, centres->path, "units") : NULL;
    reader->wavelength_units =
        cbl_item_text(units ? units : cbl_find_nearest(self, array, CBL_NAMES("wavelength_units"), 0));
    return cbl_reader_set_good_bands(reader, cbl_item_numbers(self, good, info->bands), err);
}

/* flag_values lists the ids, and flag_meanings has a word for each. */
static void get_classes(cbl_container *self, const cbl_item *array)
{
    const cbl_item *ids = cbl_find_attribute(self, array->path, "flag_values");
    const char *meanings = cbl_item_text(cbl_find_attribute(self, array->path, "flag_meanings"));
    if (!ids || !ids->numbers || !meanings) return;
    cbl_pool *pool = cbl_container_pool(self);
    const char **names = CBL_NEW(pool, const char *, CBL_MAX_CLASS_ID + 1);
    char *rest = cbl_pool_printf(pool, "%s", meanings);
    if (!names) return;
    for (int i = 0; rest && i < ids->count;) {
        const char *word = cbl_next_piece(&rest, " \n");
        if (!word || !*word) continue;
        double id = ids->numbers[i++];
        if (id >= 1 && id <= CBL_MAX_CLASS_ID) names[(int)id] = word;
    }
    for (int id = 1; id <= CBL_MAX_CLASS_ID; id++)
        cbl_reader_add_class(&self->base.reader, id, names[id], NULL);
}

cbl_status cbl_apply_cf_attributes(cbl_container *self, const cbl_item *array, cbl_error *err)
{
    cbl_reader *reader = &self->base.reader;
    CBL_TRY(get_encoding(self, array, err));
    if (reader->is_cube || reader->source.info.bands > 1) CBL_TRY(get_bands(self, array, err));
    if (reader->source.info.bands == 1) get_classes(self, array);
    return CBL_OK;
}
