/* Joins what a file says of its cube with what the user says, the same way for every format. */
#include <math.h>

#include "io/format.h"
#include "io/text/text.h"
#include "io/text/wavelengths.h"
#include "io/visit.h"

/* Leaves either both gains and offsets, or neither. */
static cbl_status settle_calibration(cbl_reader *reader, cbl_error *err)
{
    cbl_source *source = &reader->source;
    double *gains = CBL_NEW(&source->pool, double, source->info.bands);
    double *offsets = CBL_NEW(&source->pool, double, source->info.bands);
    if (!gains || !offsets) return cbl_out_of_memory(err);
    bool changes_values = false;
    for (int b = 0; b < source->info.bands; b++) {
        gains[b] = reader->gains ? reader->gains[b] : 1;
        offsets[b] = reader->offsets ? reader->offsets[b] : 0;
        if (!isfinite(gains[b]) || !isfinite(offsets[b]))
            return cbl_fail(err, CBL_ERR_INPUT, "%s: the scale or offset of band %d is not a finite number",
                            source->name, b + 1);
        changes_values = changes_values || gains[b] != 1 || offsets[b] != 0;
    }
    reader->gains = changes_values ? gains : NULL;
    reader->offsets = changes_values ? offsets : NULL;
    return CBL_OK;
}

static int count_flags(const bool *flags, int bands)
{
    int count = 0;
    for (int b = 0; flags && b < bands; b++) count += flags[b];
    return count;
}

static cbl_status flag_empty_bands(cbl_source *source, bool *bad, const cbl_job *job, cbl_error *err)
{
    int bands = source->info.bands;
    bool *empty = CBL_NEW(&source->pool, bool, bands);
    if (!empty) return cbl_out_of_memory(err);
    CBL_TRY(cbl_survey_empty_bands(empty, source, job, err));
    int count = count_flags(empty, bands);
    /* Where every band is empty, it is the pixels that are missing. */
    if (count == 0 || count + count_flags(bad, bands) == bands) return CBL_OK;
    for (int b = 0; b < bands; b++) bad[b] = bad[b] || empty[b];
    const char *list = cbl_format_bands(empty, bands, &source->pool);
    if (!list) return cbl_out_of_memory(err);
    cbl_notice(job, "%s: bands that hold no data count as bad: %s", source->name, list);
    return CBL_OK;
}

static cbl_status settle_bad_bands(cbl_reader *reader, const cbl_job *job, const char *listed, cbl_error *err)
{
    cbl_source *source = &reader->source;
    cbl_cube_info *info = &source->info;
    if (count_flags(info->bad_bands, info->bands) == info->bands) {
        cbl_notice(job, "%s flags every band as bad; the flags are ignored", source->name);
        info->bad_bands = NULL;
    }
    bool *bad = CBL_NEW(&source->pool, bool, info->bands);
    if (!bad) return cbl_out_of_memory(err);
    for (int b = 0; b < info->bands; b++) bad[b] = cbl_band_is_bad(info, b);
    if (listed) CBL_TRY(cbl_parse_bands(bad, info->bands, listed, "bad-bands", &source->pool, err));
    if (count_flags(bad, info->bands) == info->bands)
        return cbl_fail(err, CBL_ERR_INPUT, "--bad-bands leaves no good band in %s", source->name);

    info->bad_bands = bad;
    bool can_miss_values = info->has_nodata || reader->staging.type.kind == 'f';
    if (can_miss_values && info->bands > 1) CBL_TRY(flag_empty_bands(source, bad, job, err));
    if (!count_flags(bad, info->bands)) info->bad_bands = NULL;
    return CBL_OK;
}

/* A scene that lies askew on its grid has fill in its corners, and an array saved from it does not say so. */
static cbl_status point_out_fill(cbl_source *source, const cbl_job *job, cbl_error *err)
{
    if (source->info.has_nodata || source->info.bands == 1) return CBL_OK;
    cbl_tile corner;
    CBL_TRY(cbl_tile_alloc(&corner, &source->pool, (cbl_window){0, 0, 1, 1}, source->info.bands, err));
    CBL_TRY(source->read(source, &corner, err));
    float value = corner.values[0];
    bool is_fill = value == -9999 || value == INT16_MIN;
    for (int b = 1; b < corner.bands; b++) is_fill = is_fill && corner.values[b] == value;
    if (is_fill)
        cbl_notice(job, "%s starts with %g in every band; if that marks missing data, add --nodata %g",
                   source->name, value, value);
    return CBL_OK;
}

cbl_status cbl_settle(cbl_reader *reader, cbl_job *job, const cbl_read_options *options, cbl_error *err)
{
    cbl_source *source = &reader->source;
    if (options->nodata) {
        source->info.has_nodata = true;
        if (!cbl_parse_real(options->nodata, &source->info.nodata))
            return cbl_fail(err, CBL_ERR_USAGE, "--nodata takes a number or nan, not '%s'", options->nodata);
    }
    if (options->wavelength_file) {
        CBL_TRY(cbl_read_wavelength_file(source, job, options->wavelength_file, err));
        reader->wavelength_units = NULL;
    }
    CBL_TRY(cbl_wavelengths_to_nm(source, reader->wavelength_units, job, err));
    CBL_TRY(settle_calibration(reader, err));
    CBL_TRY(point_out_fill(source, job, err));
    return settle_bad_bands(reader, job, options->bad_bands, err);
}
