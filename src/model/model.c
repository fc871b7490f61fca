#include "model/model.h"

#include <math.h>
#include <stdlib.h>

cbl_status cbl_model_new(cbl_model **model, cbl_model_task task, const char *method,
                         const cbl_cube_info *info, cbl_error *err)
{
    cbl_model *m = *model = calloc(1, sizeof *m);
    if (!m) return cbl_out_of_memory(err);
    atomic_init(&m->references, 1);
    m->task = task;
    m->name = "the model";
    m->method = cbl_pool_printf(&m->pool, "%s", method);
    m->options = json_object();
    m->training = json_object();
    m->bands = info->bands;
    m->wavelengths = cbl_pool_copy(&m->pool, info->wavelengths, info->bands, sizeof(double));
    m->bad_bands = cbl_pool_copy(&m->pool, info->bad_bands, info->bands, sizeof(bool));
    m->sorts_bands = task == CBL_TASK_CLASSIFY && !cbl_wavelengths_rise(info);
    m->graph.params = &m->params;
    if (!m->pool.failed && m->options && m->training) return CBL_OK;
    cbl_model_free(m);
    *model = NULL;
    return cbl_out_of_memory(err);
}

cbl_status cbl_model_set_classes(cbl_model *model, const cbl_classes *classes, cbl_error *err)
{
    cbl_class *items = cbl_pool_copy(&model->pool, classes->items, classes->count, sizeof *items);
    for (int i = 0; items && i < classes->count; i++)
        if (items[i].name) items[i].name = cbl_pool_printf(&model->pool, "%s", items[i].name);
    if (model->pool.failed) return cbl_out_of_memory(err);
    model->classes = (cbl_classes){classes->count, items};
    return CBL_OK;
}

cbl_status cbl_model_freeze(cbl_model *model, cbl_error *err)
{
    if (model->prepared) return CBL_OK;
    model->prepared = cbl_free_list_new(&model->pool);
    model->refits = cbl_free_list_new(&model->pool);
    return model->prepared && model->refits ? cbl_params_keep_packed(&model->params, err)
                                            : cbl_out_of_memory(err);
}

cbl_model *cbl_model_share(const cbl_model *model)
{
    cbl_model *shared = (cbl_model *)model;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void cbl_model_free(cbl_model *model)
{
    if (!model || atomic_fetch_sub(&model->references, 1) > 1) return;
    cbl_free_list_clear(model->prepared); /* these point into the graph */
    json_decref(model->options);
    json_decref(model->training);
    cbl_graph_free(&model->graph);
    cbl_params_free(&model->params);
    cbl_archive_free(&model->state);
    cbl_pool_free(&model->pool);
    free(model);
}

const char *cbl_model_task_name(cbl_model_task task)
{
    return task == CBL_TASK_UPSCALE ? "upscale" : "classify";
}

cbl_status cbl_model_check_bands(const cbl_model *model, const cbl_source *cube, cbl_error *err)
{
    if (cube->info.bands != model->bands)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has %d bands, but %s was trained on %d; train a model on cubes of this sensor",
                        cube->name, cube->info.bands, model->name, model->bands);
    const double *ours = model->wavelengths, *theirs = cube->info.wavelengths;
    if (!ours || !theirs) return CBL_OK;
    /* A band may drift by half of the mean spacing. */
    double span = 0;
    for (int b = 0; b < model->bands; b++) span = fmax(span, fabs(ours[b] - ours[0]));
    double tolerance = fmax(1, span / model->bands / 2);
    for (int b = 0; b < model->bands; b++)
        if (fabs(ours[b] - theirs[b]) > tolerance)
            return cbl_fail(
                err, CBL_ERR_INPUT,
                "band %d of %s is at %g nm, but %s was trained with it at %g nm; train a model on "
                "cubes of this sensor",
                b + 1, cube->name, theirs[b], model->name, ours[b]);
    return CBL_OK;
}
