/* The cascade's views: which features each one takes, and its default settings. */
#include "classify/methods/cascade/cascade.h"

/* The narrow views have no `balance`: classes overlap there, so how common each class is should count in
 * full. */
// clang-format off
const cbl_cascade_view cbl_cascade_views[] = {
    {.stages = 5, .stage_weights = {0, 1, 1, 1, 2}, /* wide */
     .floor = 5, .power = 0.5, .gamma = 2, .lambda = 0.003, .balance = 0.15f},
    {.stages = 5, .stage_weights = {0.4f, 0.8f, 1, 1, 1.2f}, /* broad */
     .floor = 5, .power = 0.5, .gamma = 2, .lambda = 0.003, .balance = 0.15f},
    {.stages = 4, .stage_weights = {0.5f, 1, 1, 0.5f}, /* near */
     .floor = 5, .power = 0.5, .gamma = 2, .lambda = 0.003, .balance = 0.15f},
    {.stages = 2, .stage_weights = {1, 0.7f}, /* local */
     .floor = 5, .power = 0.5, .gamma = 1, .lambda = 0.03},
    {.stages = 0, .floor = 0.02, .power = 0.5, .gamma = 0.5, .lambda = 0.2},  /* whitened */
    {.stages = 0, .floor = 1e-4, .power = 0.25, .gamma = 0.5, .lambda = 0.1}, /* spectrum */
};
// clang-format on

cbl_status cbl_cascade_init_ridge(cbl_ridge *ridge, cbl_pool *pool, const cbl_job *job,
                                  const cbl_samples *samples, cbl_cascade_layout layout, int view,
                                  size_t max_centres, cbl_error *err)
{
    const cbl_cascade_view *v = &cbl_cascade_views[view];
    float weights[CBL_CASCADE_STAGES * CBL_CASCADE_COMPONENTS];
    cbl_metric metric = {.floor = v->floor, .power = v->power};
    if (v->stages) {
        metric.inputs = v->stages * layout.components;
        metric.weights = weights;
        for (int c = 0; c < metric.inputs; c++) weights[c] = v->stage_weights[c / layout.components];
    } else {
        metric.first = layout.stages * layout.components;
        metric.inputs = layout.bins;
    }
    CBL_TRY(cbl_ridge_init(ridge, pool, job, samples, &metric, max_centres, err));
    ridge->balance = v->balance;
    return CBL_OK;
}
