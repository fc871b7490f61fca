#include "io/missing/bad_bands.h"

#include <math.h>

#include "io/text/text.h"
#include "io/visit.h"

static bool clear_bands_with_values(void *context, const cbl_tile *tile)
{
    bool *empty = context, any_empty = false;
    for (int b = 0; b < tile->bands; b++) {
        for (size_t p = 0; empty[b] && p < cbl_window_pixels(tile->window); p++)
            empty[b] = isnan(tile->values[p * tile->bands + b]);
        any_empty = any_empty || empty[b];
    }
    return any_empty;
}

/* Flags the bands that hold no value at all, apart from those that are already bad. It reads only until each
 * band has shown a value, which normally happens in the first rows. */
static cbl_status find_empty_bands(bool *empty, cbl_source *source, const cbl_job *job, cbl_error *err)
{
    for (int b = 0; b < source->info.bands; b++) empty[b] = !cbl_band_is_bad(&source->info, b);
    return cbl_visit_values(source, job, clear_bands_with_values, empty, err);
}

static int count_flags(const bool *flags, int bands)
{
    int count = 0;
    if (!flags) return 0;
    for (int b = 0; b < bands; b++) count += flags[b];
    return count;
}

static cbl_status flag_empty_bands(cbl_source *source, bool *bad, const cbl_job *job, cbl_error *err)
{
    int bands = source->info.bands;
    bool *empty = CBL_NEW(&source->pool, bool, bands);
    if (!empty) return cbl_out_of_memory(err);
    CBL_TRY(find_empty_bands(empty, source, job, err));
    int count = count_flags(empty, bands);
    /* Where every band is empty, it is the pixels that are missing. */
    if (count == 0 || count + count_flags(bad, bands) == bands) return CBL_OK;
    for (int b = 0; b < bands; b++) bad[b] = bad[b] || empty[b];
    const char *list = cbl_format_bands(empty, bands, &source->pool);
    if (!list) return cbl_out_of_memory(err);
    cbl_notice(job, "%s: bands that hold no data count as bad: %s", source->name, list);
    return CBL_OK;
}

cbl_status cbl_resolve_bad_bands(cbl_reader *reader, const cbl_job *job, const char *listed, cbl_error *err)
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
