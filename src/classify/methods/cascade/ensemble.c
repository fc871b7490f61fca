/* Scores patches with the members of a cascade, and mixes them. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/methods/cascade/cascade.h"
#include "kernels/kernels.h"

enum { BLOCK = 2 * CBL_ROW_BLOCK, PIXEL_MEMBERS = 3 };

size_t cbl_cascade_scratch_size(const cbl_cascade *c, size_t count)
{
    size_t size = BLOCK * ((size_t)c->layout.bins + c->classes);
    for (int m = 0; m < c->count; m++) size = CBL_MAX(size, cbl_ridge_scratch_size(&c->ridges[m]));
    return size + count * (2 * c->classes + 1);
}

static void add_softmax(float *sums, float *logits, int classes)
{
    cbl_kernels_select()->decay(logits, classes, logits[cbl_best_class(logits, classes)], 1);
    float total = 0;
    for (int k = 0; k < classes; k++) total += logits[k];
    for (int k = 0; k < classes; k++) sums[k] += total > 0 ? logits[k] / total : 0;
}

static void add_discriminant(float *scores, const cbl_cascade *c, int which, const cbl_patch *patches,
                             size_t count, float *scratch)
{
    const cbl_ridge *spectrum = &c->ridges[0];
    const size_t bins = spectrum->inputs, classes = c->classes;
    float *logits = scratch + BLOCK * bins;
    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t rows = CBL_MIN(BLOCK, count - first);
        for (size_t i = 0; i < rows; i++) {
            const float *x = patches[first + i].corner + spectrum->first + which * bins;
#pragma omp simd
            for (size_t b = 0; b < bins; b++) scratch[i * bins + b] = x[b] - spectrum->offsets[b];
        }
        cbl_affine_multiply(logits, &c->discriminants[which], scratch, (int)rows);
        for (size_t i = 0; i < rows; i++)
            add_softmax(scores + (first + i) * classes, logits + i * classes, c->classes);
    }
}

void cbl_cascade_score_alone(float *scores, const cbl_cascade *c, const cbl_patch *patches, size_t count,
                             float *scratch)
{
    memset(scores, 0, count * c->classes * sizeof *scores);
    cbl_ridge_add_scores(scores, NULL, &c->ridges[0], patches, count, scratch);
    add_discriminant(scores, c, 0, patches, count, scratch);
    for (size_t i = 0; i < count * c->classes; i++) scores[i] /= 2;
}

void cbl_cascade_score_parts(cbl_cascade_parts parts, const cbl_cascade *c, const cbl_patch *patches,
                             size_t count, float *scratch)
{
    const size_t classes = c->classes;
    float *of_mean = memset(scratch, 0, count * classes * sizeof *scratch);
    scratch += count * classes;
    cbl_cascade_score_alone(parts.pixel, c, patches, count, scratch);
    add_discriminant(of_mean, c, 1, patches, count, scratch);
    memset(parts.context, 0, count * classes * sizeof *parts.context);
    if (c->count > 1)
        cbl_ridge_add_scores(parts.context, parts.nearest, &c->ridges[1], patches, count, scratch);
    for (size_t i = 0; i < count; i++) {
        float *pixel = parts.pixel + i * classes;
        if (c->small_classes[cbl_best_class(pixel, c->classes)] != 0) {
            parts.nearest[i] = 0;
            continue;
        }
        for (size_t k = 0; k < classes; k++)
            pixel[k] += (of_mean[i * classes + k] - pixel[k]) / PIXEL_MEMBERS;
    }
}

/* The kernel is exp(-gamma d) at the squared distance d from the nearest centre, and the weight falls as
 * exp(-d / range). */
void cbl_cascade_mix(cbl_cascade_parts parts, const cbl_cascade *c, size_t count)
{
    if (c->count < 2) return;
    const float power = 1 / (c->ridges[1].gamma * c->context_range);
    for (size_t i = 0; i < count; i++) {
        float *pixel = parts.pixel + i * c->classes;
        const float *context = parts.context + i * c->classes;
        const float weight = c->context_weight * powf(parts.nearest[i], power);
        for (int k = 0; k < c->classes; k++) pixel[k] += weight * (context[k] - pixel[k]);
    }
}

void cbl_cascade_score(float *scores, const cbl_cascade *c, const cbl_patch *patches, size_t count,
                       float *scratch)
{
    const size_t values = count * c->classes;
    if (c->is_mixed) {
        const cbl_cascade_parts parts = {scores, scratch, scratch + values};
        cbl_cascade_score_parts(parts, c, patches, count, parts.nearest + count);
        cbl_cascade_mix(parts, c, count);
        return;
    }
    memset(scores, 0, values * sizeof *scores);
    for (int m = 0; m < c->count; m++)
        cbl_ridge_add_scores(scores, NULL, &c->ridges[m], patches, count, scratch);
    for (size_t i = 0; i < values; i++) scores[i] /= (float)c->count;
}
