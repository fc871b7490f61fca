#include "upscale/prepared.h"

#include <stdlib.h>

#include "base/numbers.h"

/* Beside a guide, a band is patchy if it has less than this share of the median band's values. */
static const double whole_share = 0.99;

static cbl_status find_ranges(cbl_prepared_cube *p, const cbl_cube_info *info, cbl_error *err)
{
    if (!(p->ranges = CBL_NEW(&p->pool, cbl_sensor_range, info->bands))) return cbl_out_of_memory(err);
    cbl_find_sensor_ranges(p->ranges, info, &p->statistics);
    for (int b = 0; b < info->bands; b++)
        p->ranges[b] = (cbl_sensor_range){cbl_units_value(&p->units, b, p->ranges[b].floor),
                                          cbl_units_value(&p->units, b, p->ranges[b].ceiling)};
    return CBL_OK;
}

static cbl_status flag_patchy_bands(cbl_prepared_cube *p, cbl_error *err)
{
    cbl_cube_info *info = &p->source->info;
    bool *bad = CBL_NEW(&p->pool, bool, info->bands);
    if (!bad) return cbl_out_of_memory(err);
    for (int b = 0; b < info->bands; b++) bad[b] = !cbl_band_has_detail(&p->statistics, info, b);
    info->bad_bands = bad;
    return CBL_OK;
}

cbl_status cbl_prepare_cube(cbl_prepared_cube *p, const cbl_job *job, cbl_source *cube, bool repairs,
                            bool with_detail, cbl_error *err)
{
    cbl_cube_statistics *statistics = &p->statistics;
    if (repairs) CBL_TRY(cbl_defect_model_fit(&p->defect_model, &p->pool, cube, err));
    CBL_TRY(cbl_measure_without_defects(statistics, &p->pool, job, cube, p->defect_model, with_detail, err));
    const bool has_defects = statistics->has_defects;
    CBL_TRY(cbl_units_choose(&p->units, &p->pool, &cube->info, statistics, err));
    CBL_TRY(find_ranges(p, &cube->info, err));
    CBL_TRY(cbl_view_without_defects(&p->repaired, job, cube, has_defects ? p->defect_model : NULL, err));
    CBL_TRY(cbl_view_in_units(&p->source, p->repaired, &p->units, err));
    if (p->units.gains) CBL_TRY(cbl_measure_cube(statistics, &p->pool, job, p->source, with_detail, err));
    statistics->has_defects = has_defects;
    return statistics->patchy ? flag_patchy_bands(p, err) : CBL_OK;
}

cbl_status cbl_prepare_for_guide(cbl_prepared_cube *p, const cbl_job *job, cbl_source *cube, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    cbl_cube_statistics *statistics = &p->statistics;
    CBL_TRY(cbl_prepare_cube(p, job, cube, false, false, err));
    double *counts = CBL_NEW(&p->pool, double, info->bands);
    statistics->patchy = CBL_NEW(&p->pool, bool, info->bands);
    if (p->pool.failed) return cbl_out_of_memory(err);
    int used = 0;
    for (int b = 0; b < info->bands; b++)
        if (!cbl_band_is_bad(info, b) && statistics->count[b] > 0) counts[used++] = statistics->count[b];
    qsort(counts, used, sizeof *counts, cbl_compare_reals);
    for (int b = 0; b < info->bands; b++)
        statistics->patchy[b] = statistics->count[b] < whole_share * counts[used / 2];
    return flag_patchy_bands(p, err);
}

void cbl_prepared_cube_free(cbl_prepared_cube *prepared)
{
    cbl_source_free(prepared->source);
    cbl_source_free(prepared->repaired);
    cbl_pool_free(&prepared->pool);
}

void cbl_prepare_tile(const cbl_prepared_cube *prepared, cbl_tile *tile)
{
    cbl_units_convert(&prepared->units, tile);
    if (prepared->statistics.patchy) cbl_tile_find_valid(tile, &prepared->source->info);
}
