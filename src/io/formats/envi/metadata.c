/* Reads the bands, scaling, no-data value and classes from an ENVI header. */
#include "io/formats/envi/envi.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "io/acquisition_time.h"
#include "io/text/text.h"
#include "io/text/wavelengths.h"

typedef struct {
    cbl_reader *reader;
    const cbl_envi_header *header;
    const cbl_job *job;
} context;

/* Sets *values to the key's `count` numbers, or to NULL. */
static cbl_status get_numbers(const context *c, const char *key, int count, double **values, cbl_error *err)
{
    cbl_envi_list list;
    const char *name = c->reader->source.name;
    *values = NULL;
    CBL_TRY(cbl_envi_numbers(c->header, key, count, &list, err));
    if (list.values && list.count != count)
        return cbl_fail(err, CBL_ERR_INPUT, "the header's '%s' has %d numbers, but should have %d", key,
                        list.count, count);
    if (list.repaired)
        cbl_notice(c->job, "%s: commas in the header's '%s' are read as decimal marks", name, key);
    *values = list.values;
    return CBL_OK;
}

/* Where GDAL has translated a cube, only its band names still hold the wavelengths. */
static cbl_status get_named_wavelengths(const context *c, cbl_error *err)
{
    cbl_cube_info *info = &c->reader->source.info;
    const char *names = cbl_envi_text(c->header, "band names");
    if (!names) return CBL_OK;
    char *rest = cbl_pool_printf(c->header->pool, "%s", names);
    const char **listed = CBL_NEW(c->header->pool, const char *, info->bands);
    if (!rest || !listed) return cbl_out_of_memory(err);
    for (int b = 0; b < info->bands; b++) listed[b] = cbl_next_piece(&rest, ",");
    info->wavelengths = cbl_wavelengths_in_names(&c->reader->source, listed, c->job);
    return CBL_OK;
}

static cbl_status get_wavelengths(const context *c, cbl_error *err)
{
    cbl_source *source = &c->reader->source;
    int bands = source->info.bands;
    cbl_envi_list list;
    const bool is_plural = !cbl_envi_text(c->header, "wavelength");
    const char *key = is_plural ? "wavelengths" : "wavelength";
    CBL_TRY(cbl_envi_numbers(c->header, key, bands, &list, err));
    if (!list.values) return get_named_wavelengths(c, err);
    if (!list.has_points && list.count > bands + 1 && list.count < 2 * bands) {
        cbl_notice(c->job,
                   "%s: its wavelengths seem to have decimal commas, and are ignored; give them with "
                   "--wavelength-file",
                   source->name);
        return CBL_OK;
    }
    double *wavelengths, *fwhm;
    if (list.count != bands)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the header lists %d wavelengths for %d bands; correct it, or give --wavelength-file",
                        list.count, bands);
    CBL_TRY(get_numbers(c, key, bands, &wavelengths, err));
    if (get_numbers(c, "fwhm", bands, &fwhm, err))
        cbl_notice(c->job, "%s: %s; it is ignored", source->name, err->message);
    source->info.wavelengths = wavelengths;
    source->info.fwhm = fwhm;
    c->reader->wavelength_units = cbl_envi_text(c->header, "wavelength units");
    return CBL_OK;
}

cbl_status cbl_envi_read_wavelengths(cbl_source *source, const char *path, cbl_job *job, cbl_error *err)
{
    cbl_envi_header header;
    CBL_TRY(cbl_envi_read_header(&header, path, &source->pool, err));
    cbl_reader stated = {.source = {.info.bands = source->info.bands, .name = path}};
    cbl_status status = get_wavelengths(&(context){&stated, &header, job}, err);
    source->info.wavelengths = stated.source.info.wavelengths;
    source->info.fwhm = stated.source.info.fwhm;
    if (!status) status = cbl_wavelengths_to_nm(source, stated.wavelength_units, job, err);
    cbl_pool_free(&stated.source.pool);
    if (status || source->info.wavelengths) return status;
    return cbl_fail(err, CBL_ERR_INPUT, "the header lists no wavelengths");
}

static bool all_equal(const double *values, int count, double value)
{
    for (int i = 0; values && i < count; i++)
        if (values[i] != value) return false;
    return true;
}

/* These lead from the stored numbers straight to reflectance. A band that has none, such as a thermal one,
 * has a gain of 0, and stays as it is. */
static cbl_status get_reflectance_gains(const context *c, bool *found, cbl_error *err)
{
    const int bands = c->reader->source.info.bands;
    double *gains, *offsets;
    CBL_TRY(get_numbers(c, "data reflectance gain values", bands, &gains, err));
    CBL_TRY(get_numbers(c, "data reflectance offset values", bands, &offsets, err));
    for (int b = 0; gains && b < bands; b++)
        if (gains[b] == 0) gains[b] = 1;
    *found = !all_equal(gains, bands, 1) || !all_equal(offsets, bands, 0);
    if (!*found) return CBL_OK;
    c->reader->gains = gains;
    c->reader->offsets = offsets;
    return CBL_OK;
}

/* value = (stored x gain + offset) / reflectance scale factor */
static cbl_status get_scaling(const context *c, cbl_error *err)
{
    int bands = c->reader->source.info.bands;
    double *gains, *offsets, *divisor;
    CBL_TRY(get_numbers(c, "data gain values", bands, &gains, err));
    CBL_TRY(get_numbers(c, "data offset values", bands, &offsets, err));
    bool is_reflectance = false;
    if (all_equal(gains, bands, 1) && all_equal(offsets, bands, 0)) {
        gains = offsets = NULL;
        CBL_TRY(get_reflectance_gains(c, &is_reflectance, err));
    }
    if (is_reflectance) return CBL_OK;
    CBL_TRY(get_numbers(c, "reflectance scale factor", 1, &divisor, err));
    if (divisor && !(*divisor > 0 && isfinite(*divisor)))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the header's reflectance scale factor is %g; make it positive, or remove it",
                        *divisor);
    c->reader->gains = gains;
    c->reader->offsets = offsets;
    if (!divisor) return CBL_OK;
    double *scaled = CBL_NEW(c->header->pool, double, bands);
    if (!scaled) return cbl_out_of_memory(err);
    for (int b = 0; b < bands; b++) {
        scaled[b] = (gains ? gains[b] : 1) / *divisor;
        if (offsets) offsets[b] /= *divisor;
    }
    c->reader->gains = scaled;
    return CBL_OK;
}

static cbl_status get_classes(const context *c, cbl_error *err)
{
    const char *names = cbl_envi_text(c->header, "class names");
    char *rest = names ? cbl_pool_printf(c->header->pool, "%s", names) : NULL;
    cbl_envi_list lookup;
    CBL_TRY(cbl_envi_numbers(c->header, "class lookup", 0, &lookup, err));
    for (int id = 0; id <= CBL_MAX_CLASS_ID && (rest || id < lookup.count / 3); id++) {
        const char *name = cbl_next_piece(&rest, ",");
        char placeholder[32];
        snprintf(placeholder, sizeof placeholder, "Class %d", id);
        if (name && !strcmp(name, placeholder)) name = NULL;
        uint8_t colour[3];
        bool has_colour = id < lookup.count / 3;
        if (has_colour)
            for (int i = 0; i < 3; i++) colour[i] = (uint8_t)fmin(fmax(lookup.values[3 * id + i], 0), 255);
        cbl_reader_add_class(c->reader, id, name, has_colour ? colour : NULL);
    }
    return CBL_OK;
}

/* Specim's cameras write the date and the time under keys of their own, as "UTC TIME: 22:47:35". */
static void get_time(cbl_cube_info *info, const cbl_envi_header *header)
{
    cbl_set_acquisition_time(info, cbl_envi_text(header, "acquisition date"));
    const char *start = cbl_envi_text(header, "start time");
    char clock[9], whole[64];
    if (*info->acquired && start && sscanf(start, "UTC TIME: %8s", clock) == 1) {
        snprintf(whole, sizeof whole, "%.10sT%sZ", info->acquired, clock);
        cbl_set_acquisition_time(info, whole);
    }
    cbl_set_acquisition_time(info, cbl_envi_text(header, "acquisition time"));
}

cbl_status cbl_envi_get_value_metadata(cbl_reader *reader, const cbl_envi_header *header,
                                       const cbl_request *request, cbl_error *err)
{
    context c = {reader, header, request->job};
    cbl_cube_info *info = &reader->source.info;
    double *nodata, *good;
    CBL_TRY(get_numbers(&c, "data ignore value", 1, &nodata, err));
    info->has_nodata = nodata;
    if (nodata) info->nodata = *nodata;
    get_time(info, header);
    if (info->bands == 1) CBL_TRY(get_classes(&c, err));
    /* A map made from a cube may have kept that cube's band lists. */
    if (request->want != CBL_WANT_MAP && !reader->classes.count) {
        if (!request->wavelengths_given) CBL_TRY(get_wavelengths(&c, err));
        CBL_TRY(get_numbers(&c, "bbl", info->bands, &good, err));
        CBL_TRY(cbl_reader_set_good_bands(reader, good, err));
        CBL_TRY(get_scaling(&c, err));
        reader->exposure = cbl_envi_exposure(header, info->bands);
    }
    return CBL_OK;
}

cbl_status cbl_envi_get_metadata(cbl_reader *reader, const cbl_envi_header *header,
                                 const cbl_request *request, cbl_error *err)
{
    CBL_TRY(cbl_envi_get_value_metadata(reader, header, request, err));
    CBL_TRY(cbl_envi_get_position(&reader->source, header, request->job, err));
    return cbl_envi_get_control(&reader->source, header, request->job, err);
}
