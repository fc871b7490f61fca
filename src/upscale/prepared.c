#include "upscale/prepared.h"

#include "cube/completed_view.h"

static cbl_status find_ranges(cbl_prepared_cube *p, const cbl_cube_info *info, cbl_error *err)
{
    if (!(p->ranges = CBL_NEW(&p->pool, cbl_sensor_range, info->bands))) return cbl_out_of_memory(err);
    cbl_find_sensor_ranges(p->ranges, info, &p->statistics);
    for (int b = 0; b < info->bands; b++)
        p->ranges[b] = (cbl_sensor_range){cbl_units_value(&p->units, b, p->ranges[b].floor),
                                          cbl_units_value(&p->units, b, p->ranges[b].ceiling)};
    return CBL_OK;
}

cbl_status cbl_prepare_cube(cbl_prepared_cube *p, const cbl_job *job, cbl_source *cube, bool repairs,
                            bool with_detail, cbl_error *err)
{
    cbl_cube_statistics *statistics = &p->statistics;
    if (repairs) CBL_TRY(cbl_defect_model_fit(&p->defect_model, &p->pool, job, cube, err));
    CBL_TRY(cbl_measure_without_defects(statistics, &p->pool, job, cube, p->defect_model, with_detail, err));
    const bool has_defects = statistics->has_defects;
    const cbl_defects defects = statistics->defects;
    CBL_TRY(cbl_units_choose(&p->units, &p->pool, &cube->info, statistics, err));
    CBL_TRY(find_ranges(p, &cube->info, err));
    CBL_TRY(cbl_view_without_defects(&p->repaired, job, cube, has_defects ? p->defect_model : NULL, err));
    CBL_TRY(cbl_view_in_units(&p->source, p->repaired, &p->units, err));
    if (p->units.gains) CBL_TRY(cbl_measure_cube(statistics, &p->pool, job, p->source, with_detail, err));
    statistics->has_defects = has_defects;
    statistics->defects = defects;
    return CBL_OK;
}

cbl_status cbl_prepare_for_guide(cbl_prepared_cube *p, const cbl_job *job, cbl_source *cube, cbl_error *err)
{
    CBL_TRY(cbl_prepare_cube(p, job, cube, false, false, err));
    if (!p->statistics.has_missing) return CBL_OK;
    double *deviations = CBL_NEW(&p->pool, double, cube->info.bands);
    if (!deviations) return cbl_out_of_memory(err);
    for (int b = 0; b < cube->info.bands; b++) deviations[b] = cbl_band_deviation(&p->statistics, b);
    p->with_gaps = p->source;
    p->source = NULL;
    return cbl_view_completed(&p->source, p->with_gaps, p->statistics.mean, deviations, NULL, err);
}

void cbl_prepared_cube_free(cbl_prepared_cube *prepared)
{
    cbl_source_free(prepared->source);
    cbl_source_free(prepared->with_gaps);
    cbl_source_free(prepared->repaired);
    cbl_pool_free(&prepared->pool);
}
