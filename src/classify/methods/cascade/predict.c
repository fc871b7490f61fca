/* Storing a cascade in a model, loading it, and predicting with it. The array "cascade.layout" holds the
 * number of components, the smoothing of the scores, and for each ridge the number of stages that it
 * takes, or 0 for the spectrum. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/methods/cascade/cascade.h"
#include "classify/methods/store_fit.h"

enum { COMPONENTS, SMOOTHING, FIRST_MEMBER, CHUNK = 4 * CBL_ROW_BLOCK, ARRAY_COUNT = 5, NAME_SIZE = 40 };

/* One array of a ridge. */
typedef struct {
    char name[NAME_SIZE];
    int rank, dims[2];
    const float *data;
} array_spec;

static void list_arrays(array_spec *arrays, const cbl_ridge *r, int member)
{
    const array_spec all[ARRAY_COUNT] = {
        {.name = "gamma", .rank = 1, .dims = {1}, .data = &r->gamma},
        {.name = "offsets", .rank = 1, .dims = {r->inputs}, .data = r->offsets},
        {.name = "axes", .rank = 2, .dims = {r->dims, r->inputs}, .data = r->axes},
        {.name = "centres", .rank = 2, .dims = {r->count, r->dims}, .data = r->centres},
        {.name = "weights", .rank = 2, .dims = {r->classes, r->count}, .data = r->weights}};
    for (int i = 0; i < ARRAY_COUNT; i++) {
        arrays[i] = all[i];
        snprintf(arrays[i].name, NAME_SIZE, "cascade.%d.%.8s", member + 1, all[i].name);
    }
}

cbl_status cbl_cascade_store(cbl_fit *fit, const cbl_ridge *ridges, const cbl_cascade_choice *choice,
                             int components, cbl_error *err)
{
    int32_t layout[FIRST_MEMBER + CBL_CASCADE_MEMBERS] = {
        [COMPONENTS] = components, [SMOOTHING] = choice->smoothing};
    for (int m = 0; m < choice->count; m++)
        layout[FIRST_MEMBER + m] = cbl_cascade_views[choice->members[m].view].stages;
    CBL_TRY(
        cbl_fit_store(fit, "cascade.layout", CBL_I32, 1, (int[]){FIRST_MEMBER + choice->count}, layout, err));
    for (int m = 0; m < choice->count; m++) {
        array_spec arrays[ARRAY_COUNT];
        list_arrays(arrays, &ridges[m], m);
        for (const array_spec *p = arrays; p < arrays + ARRAY_COUNT; p++)
            CBL_TRY(cbl_fit_store(fit, p->name, CBL_F32, p->rank, p->dims, p->data, err));
    }
    return CBL_OK;
}

typedef struct {
    cbl_predictor base;
    cbl_cascade_layout layout;
    int count, smoothing, threads;
    const int32_t *stages; /* for each ridge */
    cbl_ridge ridges[CBL_CASCADE_MEMBERS];
    size_t scratch_size;
    float *scratch; /* scratch_size floats for each thread */
} cascade;

static cbl_status load_layout(cascade *self, const cbl_prediction *prediction, cbl_error *err)
{
    const cbl_archive *state = &prediction->model->state;
    const void *data;
    int length = -1;
    CBL_TRY(cbl_archive_get(state, "cascade.layout", CBL_I32, 1, &length, &data, err));
    const int32_t *stored = data;
    self->count = length - FIRST_MEMBER;
    bool is_valid = self->count >= 1 && self->count <= CBL_CASCADE_MEMBERS && stored[COMPONENTS] >= 1 &&
                    stored[COMPONENTS] <= prediction->bands && stored[SMOOTHING] >= 0 &&
                    stored[SMOOTHING] < CBL_CASCADE_SMOOTHINGS;
    int stages = 1; /* smoothing the scores takes its edges from the first */
    bool uses_spectrum = false;
    for (int i = FIRST_MEMBER; i < length; i++) {
        is_valid &= stored[i] >= 0 && stored[i] <= CBL_CASCADE_STAGES;
        stages = CBL_MAX(stages, stored[i]);
        uses_spectrum |= !stored[i];
    }
    array_spec arrays[ARRAY_COUNT];
    list_arrays(arrays, self->ridges, self->count);
    if (!is_valid || cbl_archive_find(state, arrays->name))
        return cbl_fail(err, CBL_ERR_INPUT, "its cascade has an unknown layout");
    self->smoothing = stored[SMOOTHING];
    self->stages = stored + FIRST_MEMBER;
    self->layout = cbl_cascade_full_layout(stored[COMPONENTS], prediction->bands);
    if (prediction->for_samples) return CBL_OK;
    self->layout.stages = stages;
    if (!uses_spectrum) self->layout.bins = 0;
    return CBL_OK;
}

cbl_status cbl_cascade_filter(const cbl_block_filter **filter, const cbl_prediction *prediction,
                              cbl_error *err)
{
    cascade model = {.layout = cbl_cascade_full_layout(prediction->channels, prediction->bands)};
    if (!prediction->for_samples) CBL_TRY(load_layout(&model, prediction, err));
    if (model.layout.components != prediction->channels)
        return cbl_fail(err, CBL_ERR_INPUT, "it has %d components, but its cascade takes %d",
                        prediction->channels, model.layout.components);
    return cbl_cascade_filter_new(filter, model.layout, prediction, err);
}

static cbl_status load_ridge(cascade *self, int member, const cbl_model *model, cbl_error *err)
{
    const cbl_cascade_layout layout = self->layout;
    const int stages = self->stages[member];
    cbl_ridge *r = &self->ridges[member];
    *r = (cbl_ridge){.first = stages ? 0 : layout.stages * layout.components,
                     .inputs = stages ? stages * layout.components : layout.bins,
                     .dims = -1,
                     .count = -1,
                     .classes = model->classes.count};
    array_spec arrays[ARRAY_COUNT];
    const void *data[ARRAY_COUNT];
    list_arrays(arrays, r, member);
    array_spec *centres = &arrays[3]; /* whose shape gives that of the others */
    CBL_TRY(cbl_archive_get(&model->state, centres->name, CBL_F32, 2, centres->dims, data, err));
    r->count = centres->dims[0];
    r->dims = centres->dims[1];
    list_arrays(arrays, r, member);
    for (int i = 0; i < ARRAY_COUNT; i++)
        CBL_TRY(cbl_archive_get(&model->state, arrays[i].name, CBL_F32, arrays[i].rank, arrays[i].dims,
                                &data[i], err));
    r->gamma = *(const float *)data[0];
    r->offsets = data[1];
    r->axes = data[2];
    r->centres = data[3];
    r->weights = data[4];
    if (r->count < 1 || r->dims < 1 || !(r->gamma > 0) || isinf(r->gamma))
        return cbl_fail(err, CBL_ERR_INPUT, "it has a kernel with %d x %d centres and gamma %g", r->count,
                        r->dims, r->gamma);
    return CBL_OK;
}

static void predict(cbl_predictor *predictor, const cbl_patches *patches, float *scores)
{
    const cascade *self = (cascade *)predictor;
    const size_t classes = self->ridges->classes;
#pragma omp parallel for num_threads(self->threads) schedule(dynamic) if (patches->count > CHUNK)
    for (size_t first = 0; first < patches->count; first += CHUNK) {
        const size_t count = CBL_MIN(CHUNK, patches->count - first);
        float *own = scores + first * classes;
        memset(own, 0, count * classes * sizeof *own);
        for (int m = 0; m < self->count; m++)
            cbl_ridge_add_scores(own, &self->ridges[m], patches->items + first, count,
                                 self->scratch + omp_get_thread_num() * self->scratch_size);
        for (size_t i = 0; i < count * classes; i++) own[i] /= (float)self->count;
    }
}

static cbl_status refine(cbl_predictor *predictor, const cbl_feature_block *features, const cbl_tile *scores,
                         cbl_tile *out, cbl_error *err)
{
    const cascade *self = (cascade *)predictor;
    return cbl_cascade_smooth_scores(out, scores, features, self->layout.components, self->smoothing,
                                     self->threads, err);
}

cbl_status cbl_cascade_open(cbl_predictor **predictor, const cbl_prediction *prediction, cbl_error *err)
{
    cascade *self = CBL_NEW(prediction->pool, cascade, 1);
    if (!self) return cbl_out_of_memory(err);
    *predictor = &self->base;
    self->threads = prediction->job->threads;
    CBL_TRY(load_layout(self, prediction, err));
    self->base = (cbl_predictor){predict, self->smoothing ? refine : NULL,
                                 .reach = cbl_bilateral_reach(cbl_cascade_smoothings[self->smoothing])};
    for (int m = 0; m < self->count; m++) {
        CBL_TRY(load_ridge(self, m, prediction->model, err));
        CBL_TRY(cbl_ridge_pack(&self->ridges[m], prediction->pool, err));
        self->scratch_size = CBL_MAX(self->scratch_size, cbl_ridge_scratch_size(&self->ridges[m]));
    }
    self->scratch = CBL_NEW(prediction->pool, float, self->scratch_size, self->threads);
    return self->scratch ? CBL_OK : cbl_out_of_memory(err);
}
