/* Makes a reader of one array in a container. Attributes mean what the CF conventions say. */
#include "io/containers/container.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "io/text/text.h"

#define CBL_PRODUCT(name) extern const cbl_sensor_product cbl_product_##name;
#include "io/products/list.h"
#undef CBL_PRODUCT

static const cbl_sensor_product *const products[] = {
#define CBL_PRODUCT(name) &cbl_product_##name,
#include "io/products/list.h"
#undef CBL_PRODUCT
};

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
    if (is_unsigned && cbl_name_is_among(is_unsigned, CBL_NAMES("true")) && array->type.kind == 'i') {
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
    const cbl_item *widths = cbl_find_near(self, array, CBL_NAMES("fwhm"), info->bands);
    const cbl_item *good = cbl_find_near(self, array, CBL_NAMES("bbl", "good_wavelengths"), info->bands);
    info->wavelengths = cbl_item_numbers(self, centres, info->bands);
    info->fwhm = cbl_item_numbers(self, widths, info->bands);
    const cbl_item *units =
        centres && centres->path ? cbl_find_attribute(self, centres->path, "units") : NULL;
    reader->wavelength_units =
        cbl_item_text(units ? units : cbl_find_near(self, array, CBL_NAMES("wavelength_units"), 0));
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
    for (int i = 0; names && rest && i < ids->count;) {
        const char *word = cbl_next_piece(&rest, " \n");
        if (!word || !*word) continue;
        double id = ids->numbers[i++];
        if (id >= 1 && id <= CBL_MAX_CLASS_ID) names[(int)id] = word;
    }
    for (int id = 1; names && id <= CBL_MAX_CLASS_ID; id++)
        cbl_reader_add_class(&self->base.reader, id, names[id], NULL);
}

static cbl_status fetch_flipped(cbl_reader *reader, cbl_window window, void *samples, cbl_error *err)
{
    cbl_store *store = &((cbl_store_reader *)reader)->store;
    window.row = reader->source.info.rows - window.row - window.rows;
    cbl_box box = cbl_box_of_window(window, reader->source.info.bands, reader->staging.order);
    CBL_TRY(cbl_store_read(store, box, samples, err));
    size_t planes = 1, row_bytes = store->sample_size;
    for (int i = 0; i < store->row_axis; i++) planes *= box.count[i];
    for (int i = store->row_axis + 1; i < 3; i++) row_bytes *= box.count[i];
    for (char *plane = samples; planes--; plane += window.rows * row_bytes)
        for (char *top = plane, *bottom = plane + (window.rows - 1) * row_bytes; top < bottom;
             top += row_bytes, bottom -= row_bytes)
            for (size_t i = 0; i < row_bytes; i++) {
                char byte = top[i];
                top[i] = bottom[i];
                bottom[i] = byte;
            }
    return CBL_OK;
}

static cbl_status attach_samples(cbl_container *self, const cbl_item *array, cbl_error *err)
{
    cbl_store *store = &self->base.store;
    cbl_store_reader_init(&self->base);
    if (self->flips_rows) self->base.reader.fetch = fetch_flipped;
    cbl_box cube = cbl_store_whole(store);
    bool is_pixel_matrix = memcmp(cube.count, array->dims, sizeof array->dims);
    if (is_pixel_matrix) *store = (cbl_store){.scattered = true}; /* it has no rows to advance along */
    CBL_TRY(cbl_attach_array(self, array, store, cbl_container_pool(self), err));
    return is_pixel_matrix ? cbl_store_reshape(store, cube.count, err) : CBL_OK;
}

cbl_status cbl_open_array(cbl_container *self, const cbl_item *array, const cbl_request *request,
                          cbl_error *err)
{
    cbl_reader *reader = &self->base.reader;
    if (self->name_axes) self->name_axes(self, &self->items[array - self->items]);
    reader->staging.type = array->type;
    CBL_TRY(cbl_settle_axes(self, array, request, err));
    CBL_TRY(get_encoding(self, array, err));
    if (reader->is_cube || reader->source.info.bands > 1) CBL_TRY(get_bands(self, array, err));
    if (reader->source.info.bands == 1) get_classes(self, array);
    cbl_find_position(self, array);
    return attach_samples(self, array, err);
}

cbl_status cbl_open_chosen(cbl_container *self, const cbl_request *request, cbl_error *err)
{
    const cbl_item *array = NULL;
    CBL_TRY(cbl_choose_array(&array, self, request, err));
    return cbl_open_array(self, array, request, err);
}

static cbl_status open_contents(cbl_container *self, const cbl_request *request, cbl_error *err)
{
    if (!self->count)
        return cbl_fail(err, CBL_ERR_INPUT, "it holds no variable: it is empty, truncated or damaged");
    for (int i = 0; i < CBL_COUNT(products); i++)
        if (products[i]->recognises(self)) return products[i]->open(self, request, err);
    return cbl_open_chosen(self, request, err);
}

cbl_status cbl_container_open(cbl_container *self, const cbl_request *request, cbl_error *err)
{
    const cbl_pool *pool = cbl_container_pool(self);
    if (pool->failed) return cbl_out_of_memory(err);
    self->job = request->job;
    cbl_status status = self->status ? CBL_OK : open_contents(self, request, err);
    if (self->status) return cbl_fail(err, self->status, "%s", self->failure.message);
    return !status && pool->failed ? cbl_out_of_memory(err) : status;
}
