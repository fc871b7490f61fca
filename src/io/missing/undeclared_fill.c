#include "io/missing/undeclared_fill.h"

cbl_status cbl_warn_of_undeclared_fill(cbl_source *source, const cbl_job *job, cbl_error *err)
{
    if (source->info.has_nodata || source->info.bands == 1) return CBL_OK;
    cbl_tile corner;
    CBL_TRY(
        cbl_tile_alloc(&corner, &source->pool, (cbl_window){.rows = 1, .cols = 1}, source->info.bands, err));
    CBL_TRY(source->read(source, &corner, err));
    float value = corner.values[0];
    bool is_fill = cbl_is_common_fill(value);
    for (int b = 1; b < corner.bands; b++) is_fill = is_fill && corner.values[b] == value;
    if (is_fill)
        cbl_notice(job, "%s starts with %g in every band; if that marks missing data, add --nodata %g",
                   source->name, value, value);
    return CBL_OK;
}
