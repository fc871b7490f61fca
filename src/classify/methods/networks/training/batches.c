/* Augmentation as in Li et al. 2019, section V-A. Each kind applies to half of the draws.
 *     transformation    y = f(x) + g n, for a flip or turn f and Gaussian noise n
 *     mixture           y = a x_i + (1 - a) x_j within a class, with a = exp(-|x_i - x_j|^2 / (2 s^2))
 * Our choices: g is a fraction of each channel's deviation within classes, and s makes the median a 1/2.
 * Borders are our own: few labels show few edges between classes, so a network would blur them. */
#include "classify/methods/networks/training/batches.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "imaging/clusters.h"

enum { MAX_BORDERS = 2, TRIAL_PAIRS = 255, NOISE_STARTS = 1 << 14 };
/* g above, as a share of each channel's deviation within classes. */
static const double NOISE_SHARE = 0.3;

void cbl_copy_patch(float *to, const cbl_patches *patches, size_t index, cbl_symmetry symmetry)
{
    const cbl_patch patch = patches->items[index];
    cbl_symmetry_copy(to, patch.corner, patch.stride, patches->side, patches->side, patches->channels,
                      symmetry);
}

size_t cbl_pick_sample(const cbl_batches *b, int class, cbl_random *random)
{
    const size_t first = b->class_starts[class];
    return b->by_class[first + cbl_random_below(random, b->class_starts[class + 1] - first)];
}

static void mix(float *to, const cbl_batches *b, int class, cbl_random *random)
{
    const size_t partner = cbl_pick_sample(b, class, random);
    cbl_copy_patch(b->other, &b->samples->patches, partner, cbl_random_below(random, CBL_SYMMETRY_COUNT));
    const float a = (float)exp(-(double)cbl_squared_distance(to, b->other, b->size) / b->mixing_scale);
#pragma omp simd
    for (size_t i = 0; i < b->size; i++) to[i] = a * to[i] + (1 - a) * b->other[i];
}

/* Fresh normal values would take longer than a small network's step, so they come from a table. */
static void add_noise(float *to, const cbl_batches *b, cbl_random *random)
{
    const float *noise = b->noise + cbl_random_below(random, NOISE_STARTS);
    const size_t channels = b->samples->patches.channels;
    for (size_t at = 0; at < b->size; at += channels)
#pragma omp simd
        for (size_t c = 0; c < channels; c++) to[at + c] += b->noise_scales[c] * noise[at + c];
}

/* Beyond a random line that passes near the centre, another sample of any class takes over. */
static void add_border(float *to, const cbl_batches *b, cbl_random *random)
{
    const cbl_patches *patches = &b->samples->patches;
    const int margin = patches->side / 2;
    const size_t neighbour = cbl_random_below(random, patches->count);
    cbl_copy_patch(b->other, patches, neighbour, cbl_random_below(random, CBL_SYMMETRY_COUNT));
    const double angle = 2 * M_PI * cbl_random_uniform(random), down = sin(angle), across = cos(angle);
    const double distance = (1 + margin * cbl_random_uniform(random)) / 2;
    size_t at = 0;
    for (int i = -margin; i <= margin; i++)
        for (int j = -margin; j <= margin; j++, at += patches->channels)
            if (i * down + j * across > distance)
                memcpy(to + at, b->other + at, patches->channels * sizeof *to);
}

void cbl_load_sample(float *to, const cbl_batches *b, size_t index, cbl_random *random)
{
    const cbl_augmentation kind = b->augmentation;
    cbl_copy_patch(to, &b->samples->patches, index, kind ? cbl_random_below(random, CBL_SYMMETRY_COUNT) : 0);
    if ((kind == CBL_AUGMENT_MIXTURE || kind >= CBL_AUGMENT_ALL) && cbl_random_below(random, 2))
        mix(to, b, b->samples->classes[index], random);
    if ((kind == CBL_AUGMENT_TRANSFORM || kind >= CBL_AUGMENT_ALL) && cbl_random_below(random, 2))
        add_noise(to, b, random);
    if (kind != CBL_AUGMENT_BORDERS) return;
    for (int i = 0; i < MAX_BORDERS; i++)
        if (cbl_random_below(random, 2)) add_border(to, b, random);
}

void cbl_draw_samples(float *to, int *classes, const cbl_batches *b, int count, cbl_random *random)
{
    for (int slot = 0; slot < count; slot++) {
        const size_t drawn = cbl_random_below(random, b->samples->patches.count);
        cbl_load_sample(to + slot * b->size, b, drawn, random);
        classes[slot] = b->samples->classes[drawn];
    }
}

void cbl_draw_unlabelled(float *to, const cbl_batches *b, int count, cbl_random *random)
{
    for (int slot = 0; slot < count; slot++) {
        const size_t drawn = cbl_random_below(random, b->unlabelled->count);
        cbl_copy_patch(to + slot * b->size, b->unlabelled, drawn,
                       cbl_random_below(random, CBL_SYMMETRY_COUNT));
    }
}

static void sort_by_class(cbl_batches *b)
{
    const cbl_samples *s = b->samples;
    for (size_t i = 0; i < s->patches.count; i++) b->class_starts[s->classes[i]]++;
    for (int k = 0; k < s->class_count; k++) b->class_starts[k + 1] += b->class_starts[k];
    for (size_t i = s->patches.count; i-- > 0;) b->by_class[--b->class_starts[s->classes[i]]] = i;
}

/* Finds s and g from random pairs of distinct samples of a class. `own` is a buffer for a patch. */
static void measure_classes(cbl_batches *b, float *own, cbl_random *random)
{
    const cbl_patches *patches = &b->samples->patches;
    const size_t channels = patches->channels, centre = (b->size - channels) / 2;
    double distances[TRIAL_PAIRS] = {0};
    int pairs = 0;
    for (int trial = 0; trial < TRIAL_PAIRS; trial++) {
        const size_t i = cbl_random_below(random, patches->count);
        const size_t j = cbl_pick_sample(b, b->samples->classes[i], random);
        if (i == j) continue;
        cbl_copy_patch(own, patches, i, 0);
        cbl_copy_patch(b->other, patches, j, cbl_random_below(random, CBL_SYMMETRY_COUNT));
        distances[pairs++] = cbl_squared_distance(own, b->other, b->size);
        for (size_t c = 0; c < channels; c++)
            b->noise_scales[c] += cbl_squared_distance(own + centre + c, b->other + centre + c, 1);
    }
    qsort(distances, pairs, sizeof *distances, cbl_compare_reals);
    b->mixing_scale = fmax(DBL_MIN, distances[pairs / 2] / M_LN2);
    for (size_t c = 0; c < channels; c++)
        b->noise_scales[c] = (float)(NOISE_SHARE * sqrt(b->noise_scales[c] / (2.0 * CBL_MAX(pairs, 1))));
}

cbl_status cbl_batches_open(cbl_batches *b, const cbl_fit *fit, cbl_augmentation augmentation, cbl_error *err)
{
    const cbl_patches *patches = &fit->samples.patches, *unlabelled = &fit->background.unlabelled;
    const size_t size = (size_t)patches->side * patches->side * patches->channels;
    cbl_pool *pool = fit->scratch;
    *b = (cbl_batches){.samples = &fit->samples,
                       .unlabelled = unlabelled->count ? unlabelled : patches,
                       .augmentation = augmentation,
                       .size = size,
                       .by_class = CBL_NEW(pool, size_t, patches->count),
                       .class_starts = CBL_NEW(pool, size_t, fit->samples.class_count + 1),
                       .other = CBL_NEW(pool, float, size),
                       .noise = CBL_NEW(pool, float, size + NOISE_STARTS),
                       .noise_scales = CBL_NEW(pool, float, patches->channels)};
    if (pool->failed) return cbl_out_of_memory(err);
    sort_by_class(b);
    cbl_random random = cbl_random_stream(fit->job->seed, UINT64_MAX);
    measure_classes(b, b->noise, &random);
    for (size_t i = 0; i < size + NOISE_STARTS; i++) b->noise[i] = (float)cbl_random_normal(&random);
    return CBL_OK;
}
