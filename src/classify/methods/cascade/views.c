#include "classify/methods/cascade/cascade.h"

/* In the narrow views classes overlap, and how common each is should count in full. */
const cbl_cascade_view cbl_cascade_views[] = {
    {5, {0, 1, 1, 1, 2}, .floor = 5, .power = 0.5, .gamma = 2, .lambda = 0.003, .balance = 0.15f},
    {5, {0.4f, 0.8f, 1, 1, 1.2f}, .floor = 5, .power = 0.5, .gamma = 2, .lambda = 0.003, .balance = 0.15f},
    {4, {0.5f, 1, 1, 0.5f}, .floor = 5, .power = 0.5, .gamma = 2, .lambda = 0.003, .balance = 0.15f},
    {2, {1, 0.7f}, .floor = 5, .power = 0.5, .gamma = 1, .lambda = 0.03},
    {0, .floor = 0.02, .power = 0.5, .gamma = 0.5, .lambda = 0.2},
    {0, .floor = 1e-4, .power = 0.25, .gamma = 0.5, .lambda = 0.1},
};

cbl_status cbl_cascade_place(cbl_ridge *ridge, cbl_pool *pool, const cbl_job *job, const cbl_samples *samples,
                             cbl_cascade_layout layout, int view, size_t most, cbl_error *err)
{
    const cbl_cascade_view *v = &cbl_cascade_views[view];
    float weights[CBL_CASCADE_STAGES * CBL_CASCADE_COMPONENTS];
    cbl_metric metric = {0, v->stages * layout.components, weights, v->floor, v->power};
    for (int c = 0; c < metric.inputs; c++) weights[c] = v->stage_weights[c / layout.components];
    if (!v->stages)
        metric = (cbl_metric){layout.stages * layout.components, layout.bins, NULL, v->floor, v->power};
    CBL_TRY(cbl_ridge_place(ridge, pool, job, samples, &metric, most, err));
    ridge->balance = v->balance;
    return CBL_OK;
}
