/* Fits the members of a cascade. Their settings are fixed: on a few regions, tuning them chooses by chance.
 */
#include <math.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "classify/methods/cascade/cascade.h"
#include "labels/labels.h"
#include "linalg/linalg.h"

/* See cbl_metric and cbl_ridge. In the narrow views classes overlap, so how common each is counts in full. */
static const struct {
    int stages;
    float stage_weights[CBL_CASCADE_STAGES];
    double floor, power, gamma, lambda;
    float balance;
} views[CBL_CASCADE_VIEWS] = {
    [CBL_VIEW_WIDE] =
        {5, {0, 1, 1, 1, 2}, .floor = 5, .power = 0.5, .gamma = 2, .lambda = 0.003, .balance = 0.15f},
    [CBL_VIEW_BROAD] = {5,
                        {0.4f, 0.8f, 1, 1, 1.2f},
                        .floor = 5,
                        .power = 0.5,
                        .gamma = 2,
                        .lambda = 0.003,
                        .balance = 0.15f},
    [CBL_VIEW_NEAR] =
        {4, {0.5f, 1, 1, 0.5f}, .floor = 5, .power = 0.5, .gamma = 2, .lambda = 0.003, .balance = 0.15f},
    [CBL_VIEW_LOCAL] = {2, {1, 0.7f}, .floor = 5, .power = 0.5, .gamma = 1, .lambda = 0.03},
    [CBL_VIEW_WHITENED] = {0, .floor = 0.01, .power = 0.5, .gamma = 1, .lambda = 0.1},
    [CBL_VIEW_SPECTRUM] = {0, .floor = 1e-4, .power = 0.25, .gamma = 0.5, .lambda = 0.1},
};
enum { CONTEXT_DIMS = 64, SPECTRUM_DIMS = 48 };

/* A discriminant's probabilities are far too sure, as its classes are not Gaussian, so its logits are divided
 * by this. */
static const double TEMPERATURE = 3;
/* The power of a class's share of the labels that is its prior, for each discriminant. New ground has other
 * shares. */
static const double PRIOR_POWERS[2] = {0.5, 0};
static const float ABSENT_CLASS = -1e30f;
enum { SAMPLED_LABELS = 16 };
/* The share of its neighbours that must look like a class, for it not to be small. */
static const double MIN_ALIKE = 0.15;

int cbl_cascade_view_stages(int view)
{
    return views[view].stages;
}

static cbl_scatter_request spectrum_of(const cbl_cascade_fitting *f, int which)
{
    const cbl_cascade_layout layout = f->layout;
    return (cbl_scatter_request){.first = layout.stages * layout.components + which * layout.bins,
                                 .inputs = layout.bins,
                                 .nuisance = f->light};
}

cbl_status cbl_cascade_add_ridge(cbl_cascade *c, size_t *used, cbl_pool *pool, const cbl_cascade_fitting *f,
                                 const cbl_samples *samples, int view, cbl_error *err)
{
    const int stages = views[view].stages, components = f->layout.components;
    float scales[CBL_CASCADE_STAGES * CBL_CASCADE_COMPONENTS];
    for (int i = 0; i < stages * components; i++) scales[i] = views[view].stage_weights[i / components];
    const cbl_metric metric = {
        .features = stages ? (cbl_scatter_request){.inputs = stages * components, .scales = scales}
                           : spectrum_of(f, 0),
        .floor = views[view].floor,
        .power = views[view].power,
        .dims = stages ? CONTEXT_DIMS : SPECTRUM_DIMS};
    c->layout = f->layout;
    c->classes = samples->class_count;
    c->stages[c->count] = stages;
    cbl_ridge *ridge = &c->ridges[c->count++];
    CBL_TRY(cbl_ridge_init(ridge, pool, f->job, samples, &metric, f->max_centres, err));
    ridge->balance = views[view].balance;
    ridge->gamma = (float)(isnan(f->gamma) ? views[view].gamma : f->gamma);
    return cbl_ridge_solve(ridge, pool, f->job, samples, isnan(f->lambda) ? views[view].lambda : f->lambda,
                           f->deadline, used, err);
}

/* With m_k the class means and W their shrunk scatter, logit_k = (W^-1 m_k) . (x - m_k / 2), over
 * TEMPERATURE, plus the log of the prior. */
static cbl_status fit_discriminant(cbl_cascade *c, int which, cbl_pool *pool, cbl_pool *scratch,
                                   const cbl_cascade_fitting *f, const cbl_samples *samples, cbl_error *err)
{
    const cbl_scatter_request request = spectrum_of(f, which);
    const size_t bins = request.inputs;
    const float *offsets = c->ridges[0].offsets;
    cbl_affine *layer = &c->discriminants[which];
    cbl_scatter s;
    CBL_TRY(cbl_affine_new(layer, pool, request.inputs, c->classes, err));
    CBL_TRY(cbl_scatter_measure(&s, scratch, f->job, samples, &request, err));
    cbl_scatter_shrink(&s);
    double *solved = CBL_NEW(scratch, double, c->classes, bins);
    if (!solved) return cbl_out_of_memory(err);
    for (size_t i = 0; i < c->classes * bins; i++)
        solved[i] = (s.class_means[i] - offsets[i % bins]) * s.scales[i % bins];
    if (!cbl_solve_positive(f->job, s.within, request.inputs, solved, c->classes))
        return cbl_fail(err, CBL_ERR_INPUT,
                        "the labelled spectra have no usable scatter; check them for fill values");
    for (size_t k = 0; k < (size_t)c->classes; k++) {
        if (s.class_sizes[k] == 0) {
            layer->bias[k] = ABSENT_CLASS;
            continue;
        }
        double bias = PRIOR_POWERS[which] * log(s.class_sizes[k]);
        for (size_t b = 0; b < bins; b++) {
            const double weight = solved[k * bins + b] * s.scales[b] / TEMPERATURE;
            layer->weights[k * bins + b] = (float)weight;
            bias -= weight * (s.class_means[k * bins + b] - offsets[b]) / 2;
        }
        layer->bias[k] = (float)bias;
    }
    return cbl_affine_pack(layer, pool, err);
}

/* Lists the neighbours with data of up to SAMPLED_LABELS labels of each class, and the class of the label
 * beside each. */
static size_t list_neighbours(cbl_patch *patches, int *beside, const cbl_samples *samples)
{
    size_t sizes[CBL_MAX_CLASSES] = {0}, seen[CBL_MAX_CLASSES] = {0}, count = 0;
    for (size_t i = 0; i < samples->patches.count; i++) sizes[samples->classes[i]]++;
    for (size_t i = 0; i < samples->patches.count; i++) {
        const int k = samples->classes[i];
        if (seen[k]++ * SAMPLED_LABELS % sizes[k] >= SAMPLED_LABELS) continue;
        const cbl_place at = samples->places[i];
        const cbl_tile block = cbl_block_tile(at.block);
        const cbl_window w = cbl_window_grow((cbl_window){at.row, at.col, 1, 1}, 1, block.window);
        for (int row = w.row; row < w.row + w.rows; row++)
            for (int col = w.col; col < w.col + w.cols; col++) {
                if ((row == at.row && col == at.col) || !block.valid[cbl_tile_index(&block, row, col)])
                    continue;
                patches[count] = cbl_block_patch(at.block, row, col);
                beside[count++] = k;
            }
    }
    return count;
}

/* A class is small if the pixels beside its labels hardly ever look like it. Any context would erase it. */
static cbl_status find_small_classes(cbl_cascade *c, cbl_pool *pool, const cbl_samples *samples,
                                     cbl_error *err)
{
    const size_t classes = c->classes,
                 capacity = 8 * CBL_MIN(SAMPLED_LABELS * classes, samples->patches.count);
    cbl_patch *patches = CBL_NEW(pool, cbl_patch, capacity);
    int *beside = CBL_NEW(pool, int, capacity), *totals = CBL_NEW(pool, int, classes),
        *alike = CBL_NEW(pool, int, classes);
    float *small = CBL_NEW(pool, float, classes), *scores = CBL_NEW(pool, float, capacity, classes),
          *scratch = CBL_NEW(pool, float, cbl_cascade_scratch_size(c, 0));
    if (pool->failed) return cbl_out_of_memory(err);
    const size_t count = c->layout.mean_radius ? list_neighbours(patches, beside, samples) : 0;
    cbl_cascade_score_alone(scores, c, patches, count, scratch);
    for (size_t i = 0; i < count; i++) {
        totals[beside[i]]++;
        alike[beside[i]] += cbl_best_class(scores + i * classes, c->classes) == beside[i];
    }
    for (size_t k = 0; k < classes; k++) small[k] = alike[k] < MIN_ALIKE * totals[k];
    c->small_classes = small;
    return CBL_OK;
}

cbl_status cbl_cascade_fit_mixed(cbl_cascade *c, size_t *used, cbl_pool *pool,
                                 const cbl_cascade_fitting *fitting, const cbl_samples *samples,
                                 bool with_context, cbl_error *err)
{
    *c = (cbl_cascade){.is_mixed = true};
    cbl_cascade_fitting first = *fitting;
    first.max_centres = (first.max_centres + 1) / 2; /* a smooth kernel needs fewer, and each costs time */
    if (with_context) first.deadline = (cbl_now() + first.deadline) / 2;
    CBL_TRY(cbl_cascade_add_ridge(c, used, pool, &first, samples, CBL_VIEW_WHITENED, err));
    for (int which = 0; which < 2; which++) {
        cbl_pool scratch = {0};
        const cbl_status status = fit_discriminant(c, which, pool, &scratch, fitting, samples, err);
        cbl_pool_free(&scratch);
        CBL_TRY(status);
    }
    CBL_TRY(find_small_classes(c, pool, samples, err));
    if (!with_context) return CBL_OK;
    const size_t used_before = *used;
    CBL_TRY(cbl_cascade_add_ridge(c, used, pool, fitting, samples, CBL_VIEW_BROAD, err));
    *used = CBL_MIN(*used, used_before);
    return CBL_OK;
}
