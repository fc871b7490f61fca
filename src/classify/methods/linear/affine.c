#include "classify/methods/linear/affine.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/methods/store_fit.h"
#include "kernels/matrix.h"

enum { BLOCK = 2 * CBL_ROW_BLOCK, LONGEST_NAME = 64 };

cbl_status cbl_affine_new(cbl_affine *layer, cbl_pool *pool, int inputs, int outputs, cbl_error *err)
{
    *layer = (cbl_affine){inputs, outputs, CBL_NEW(pool, float, ((size_t)inputs * outputs)),
                          CBL_NEW(pool, float, outputs), NULL};
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

cbl_status cbl_affine_pack(cbl_affine *layer, cbl_pool *pool, cbl_error *err)
{
    layer->packed = cbl_pack_matrix(pool, layer->weights, layer->inputs, layer->outputs, true);
    return layer->packed ? CBL_OK : cbl_out_of_memory(err);
}

void cbl_affine_multiply(float *y, const cbl_affine *layer, const float *x, int rows)
{
    cbl_multiply(y, layer->outputs, x, layer->inputs, rows, layer->inputs, layer->packed, layer->outputs,
                 layer->bias);
}

/* `second` may be NULL. Each thread's `room` holds a block's inputs, and those of the second layer. */
static void run_layers(float *y, const cbl_affine *first, bool squash, const cbl_affine *second,
                       const cbl_patches *patches, int threads, float *rooms)
{
    const size_t inputs = first->inputs, room = BLOCK * (inputs + (second ? second->inputs : 0));
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (size_t at = 0; at < patches->count; at += BLOCK) {
        const int rows = (int)CBL_MIN(BLOCK, patches->count - at);
        float *x = rooms + omp_get_thread_num() * room,
              *hidden = second ? x + BLOCK * inputs : y + at * first->outputs;
        for (int r = 0; r < rows; r++)
            memcpy(x + r * inputs, patches->items[at + r].corner, inputs * sizeof *x);
        cbl_affine_multiply(hidden, first, x, rows);
        if (squash) cbl_tanh_all(hidden, rows, first->outputs);
        if (second) cbl_affine_multiply(y + at * second->outputs, second, hidden, rows);
    }
}

cbl_status cbl_affine_apply(float *y, const cbl_affine *layer, bool squash, const cbl_patches *patches,
                            int threads, cbl_error *err)
{
    float *rooms = malloc(sizeof *rooms * threads * BLOCK * layer->inputs);
    if (!rooms) return cbl_out_of_memory(err);
    run_layers(y, layer, squash, NULL, patches, threads, rooms);
    free(rooms);
    return CBL_OK;
}

static const char *array_name(char name[LONGEST_NAME], const char *layer, const char *part)
{
    snprintf(name, LONGEST_NAME, "%s.%s", layer, part);
    return name;
}

cbl_status cbl_affine_store(cbl_fit *fit, const char *name, const cbl_affine *layer, cbl_error *err)
{
    char text[LONGEST_NAME];
    const int dims[] = {layer->outputs, layer->inputs};
    CBL_TRY(cbl_fit_store(fit, array_name(text, name, "weights"), CBL_F32, 2, dims, layer->weights, err));
    return cbl_fit_store(fit, array_name(text, name, "bias"), CBL_F32, 1, dims, layer->bias, err);
}

cbl_status cbl_affine_load(cbl_affine *layer, const cbl_prediction *prediction, const char *name, int inputs,
                           int outputs, cbl_error *err)
{
    char text[LONGEST_NAME];
    const cbl_archive *state = &prediction->model->state;
    const void *weights, *bias;
    int dims[] = {outputs, inputs};
    CBL_TRY(cbl_archive_get(state, array_name(text, name, "weights"), CBL_F32, 2, dims, &weights, err));
    CBL_TRY(cbl_archive_get(state, array_name(text, name, "bias"), CBL_F32, 1, dims, &bias, err));
    if (dims[0] < 1) return cbl_fail(err, CBL_ERR_INPUT, "its layer %s is empty", name);
    *layer = (cbl_affine){inputs, dims[0], (float *)weights, (float *)bias, NULL};
    return cbl_affine_pack(layer, prediction->pool, err);
}

typedef struct {
    cbl_predictor base;
    cbl_affine hidden, output; /* the first may be zeroed */
    int threads;
    float *rooms;
} affine_predictor;

static void predict(cbl_predictor *predictor, const cbl_patches *patches, float *scores)
{
    const affine_predictor *self = (affine_predictor *)predictor;
    if (self->hidden.outputs)
        run_layers(scores, &self->hidden, true, &self->output, patches, self->threads, self->rooms);
    else
        run_layers(scores, &self->output, false, NULL, patches, self->threads, self->rooms);
}

cbl_status cbl_affine_open(cbl_predictor **predictor, const cbl_prediction *prediction, const char *hidden,
                           const char *output, cbl_error *err)
{
    affine_predictor *self = CBL_NEW(prediction->pool, affine_predictor, 1);
    if (!self) return cbl_out_of_memory(err);
    *self = (affine_predictor){.base.predict = predict, .threads = prediction->job->threads};
    *predictor = &self->base;
    if (hidden) CBL_TRY(cbl_affine_load(&self->hidden, prediction, hidden, prediction->channels, -1, err));
    CBL_TRY(cbl_affine_load(&self->output, prediction, output,
                            hidden ? self->hidden.outputs : prediction->channels,
                            prediction->model->classes.count, err));
    const size_t floats = ((size_t)prediction->channels + self->hidden.outputs) * BLOCK * self->threads;
    CBL_TRY(cbl_require_memory(prediction->job, (double)(floats * sizeof(float)), "running the model", err));
    self->rooms = CBL_NEW(prediction->pool, float, floats);
    return self->rooms ? CBL_OK : cbl_out_of_memory(err);
}
