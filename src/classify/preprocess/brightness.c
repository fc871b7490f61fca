#include "classify/preprocess/brightness.h"

#include "base/numbers.h"
#include "classify/preprocess/shape.h"
#include "imaging/clusters.h"

/* Spectra that are compared: in all, and the limits for one class. */
enum { COMPARED = 800, MIN_COMPARED = 2, MAX_COMPARED = 32 };
/* With fewer bands than this, a shape says too little. */
enum { MIN_BANDS = 4 };
/* In two classes together. So few give no usable error rate. */
enum { FEW_LABELS = 16 };
/* A pair needs brightness if its shapes have this error rate, and its levels would cut that by this factor.
 */
static const double SHAPE_ERROR = 0.3, IMPROVEMENT = 4;
/* A level's deviation is widened by 1 + DOUBT / spectra, as a few give only a poor estimate. */
static const double DOUBT = 12, MIN_DEVIATION = 0.02;
/* The squared distance, for each band, within which a class of one spectrum is taken to vary. */
static const double LONE_VARIANCE = 1e-3;

/* Two classes of one shape need brightness if their levels lie this many times their deviations' sum apart.
 * Their shapes are one unless the squared distance of their means is BEYOND_CHANCE, or only ROUNDING for each
 * band. */
static const double MIN_LEVEL_GAP = 2, BEYOND_CHANCE = 3, ROUNDING = 1e-9;

typedef struct {
    size_t first; /* of its spectra */
    int count, compared;
    float *mean;       /* of the shapes */
    float *statistics; /* see gain.h */
} class_summary;

typedef struct {
    size_t bands;
    float *shapes;
    float *own_nearest; /* the squared distance from each shape to the nearest other in its class */
    class_summary *classes;
} comparison;

static const float *shape_at(const comparison *c, const class_summary *k, int index)
{
    return c->shapes + (k->first + index) * c->bands;
}

static double nearest_in(const comparison *c, const class_summary *k, const float *shape)
{
    double nearest = INFINITY;
    for (int j = 0; j < k->compared; j++)
        if (shape_at(c, k, j) != shape)
            nearest = fmin(nearest, cbl_squared_distance(shape, shape_at(c, k, j), c->bands));
    return isinf(nearest) ? LONE_VARIANCE * (double)c->bands : nearest;
}

static void summarise(const comparison *c, const class_summary *k, const cbl_patches *spectra, float offset)
{
    double sum = 0, squares = 0, variance = 0;
    for (size_t i = k->first; i < k->first + k->count; i++) {
        const float level = cbl_level(spectra->items[i].corner, spectra->channels);
        const double log_level = log(fmax(level, 1e-37));
        float *shape = c->shapes + i * c->bands;
        cbl_shape_of_spectrum(shape, spectra->items[i].corner, spectra->channels, level, offset);
        for (size_t b = 0; b < c->bands; b++) k->mean[b] += shape[b] / (float)k->count;
        sum += log_level;
        squares += log_level * log_level;
    }
    const double freedom = CBL_MAX(1, k->count - 1);
    for (int i = 0; i < k->count; i++)
        variance += cbl_squared_distance(shape_at(c, k, i), k->mean, c->bands) / freedom;
    for (int i = 0; i < k->compared; i++)
        c->own_nearest[k->first + i] = (float)nearest_in(c, k, shape_at(c, k, i));
    k->statistics[CBL_CLASS_LOG_LEVEL] = (float)(sum / k->count);
    k->statistics[CBL_CLASS_LEVEL_DEVIATION] = (float)sqrt(fmax(0, squares - sum * sum / k->count) / freedom);
    k->statistics[CBL_CLASS_SHAPE_VARIANCE] =
        (float)(k->count > 1 ? variance : LONE_VARIANCE * (double)c->bands);
}

/* Counts the shapes of `own` that pass for `other` when each is left out: by the nearest neighbour, and by
 * the nearer mean. A tie is half an error. */
static void count_errors(double errors[2], const comparison *c, const class_summary *own,
                         const class_summary *other)
{
    const double rounding = ROUNDING * (double)c->bands, n = own->count;
    for (int i = 0; i < own->compared; i++) {
        const float *shape = shape_at(c, own, i);
        const double to_own = n > 1 ? cbl_squared_distance(shape, own->mean, c->bands) * n / (n - 1)
                                    : c->own_nearest[own->first];
        const double to_other =
            cbl_squared_distance(shape, other->mean, c->bands) * other->count / (other->count + 1);
        const double margins[] = {nearest_in(c, other, shape) - c->own_nearest[own->first + i],
                                  to_other - to_own};
        for (int rule = 0; rule < 2; rule++)
            errors[rule] += fabs(margins[rule]) <= rounding ? 0.5 : margins[rule] < 0;
    }
}

/* Whether the mean shapes differ by no more than sensor noise would make them: by little, and by unrelated
 * amounts in neighbouring bands. Unlike an error rate, this can be told from a label or two. */
static bool differ_by_noise(const comparison *c, const class_summary *a, const class_summary *b)
{
    const double gap = cbl_squared_distance(a->mean, b->mean, c->bands),
                 by_chance = a->statistics[CBL_CLASS_SHAPE_VARIANCE] / (double)a->count +
                             b->statistics[CBL_CLASS_SHAPE_VARIANCE] / (double)b->count;
    double steps = 0;
    for (size_t i = 1; i < c->bands; i++)
        steps += pow(a->mean[i] - b->mean[i] - a->mean[i - 1] + b->mean[i - 1], 2);
    return gap <= ROUNDING * (double)c->bands || (gap < BEYOND_CHANCE * by_chance && steps > gap);
}

static bool needs_brightness(const comparison *c, const class_summary *a, const class_summary *b)
{
    const double gap = fabsf(a->statistics[CBL_CLASS_LOG_LEVEL] - b->statistics[CBL_CLASS_LOG_LEVEL]);
    const double spread = fmax(2 * MIN_DEVIATION, a->statistics[CBL_CLASS_LEVEL_DEVIATION] +
                                                      b->statistics[CBL_CLASS_LEVEL_DEVIATION]);
    if (a->count + b->count <= FEW_LABELS && gap > MIN_LEVEL_GAP * spread && differ_by_noise(c, a, b))
        return true;
    const double level_error = erfc(gap / spread / (1 + DOUBT / (a->count + b->count)) / M_SQRT2) / 2;
    if (level_error * IMPROVEMENT > 0.5) return false;
    double errors[2] = {0};
    count_errors(errors, c, a, b);
    count_errors(errors, c, b, a);
    return fmin(errors[0], errors[1]) / (a->compared + b->compared) >=
           fmax(SHAPE_ERROR, level_error * IMPROVEMENT);
}

/* The errors of the nearest neighbour among the compared shapes, when each is left out. */
static double count_all_errors(const comparison *c, int classes)
{
    double errors = 0;
    for (const class_summary *own = c->classes; own < c->classes + classes; own++)
        for (int i = 0; i < own->compared; i++) {
            const float *shape = shape_at(c, own, i);
            const double to_own = nearest_in(c, own, shape);
            const class_summary *other = c->classes;
            while (other < c->classes + classes && (other == own || nearest_in(c, other, shape) >= to_own))
                other++;
            errors += own->compared > 1 && other < c->classes + classes;
        }
    return errors;
}

/* Whether brightness clearly halves the errors among all the classes. This replaces the shapes by those that
 * keep it. */
static bool halves_errors(const comparison *c, const cbl_samples *spectra, const cbl_preprocessing *p)
{
    const double without = count_all_errors(c, spectra->class_count);
    for (size_t i = 0; i < spectra->patches.count; i++)
        cbl_shape_of_spectrum(c->shapes + i * c->bands, spectra->patches.items[i].corner, p->bands, p->level,
                              p->offset);
    const double with = count_all_errors(c, spectra->class_count);
    return 2 * with <= without && without - with > 2 * sqrt(without + with);
}

static cbl_status decide(cbl_preprocessing *p, cbl_pool *pool, cbl_model *model, const cbl_job *job,
                         const cbl_samples *spectra, cbl_error *err)
{
    bool *keeps = &p->keeps_brightness;
    const int classes = spectra->class_count, bands = spectra->patches.channels;
    const comparison c = {.bands = bands,
                          .shapes = CBL_NEW(pool, float, spectra->patches.count, bands),
                          .own_nearest = CBL_NEW(pool, float, spectra->patches.count),
                          .classes = CBL_NEW(pool, class_summary, classes)};
    float *means = CBL_NEW(pool, float, classes, bands),
          *statistics = CBL_NEW(pool, float, classes, CBL_CLASS_STATISTICS);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t i = 0; i < spectra->patches.count; i++) c.classes[spectra->classes[i]].count++;
    for (size_t k = 0; k < (size_t)classes; k++) {
        class_summary *own = &c.classes[k];
        own->first = k ? own[-1].first + own[-1].count : 0;
        own->compared = CBL_MIN(own->count, CBL_MAX(MIN_COMPARED, CBL_MIN(MAX_COMPARED, COMPARED / classes)));
        own->mean = means + k * bands;
        own->statistics = statistics + k * CBL_CLASS_STATISTICS;
        summarise(&c, own, &spectra->patches, p->offset);
    }
    *keeps = bands < MIN_BANDS;
    for (int a = 0; a < classes && !*keeps; a++)
        for (int b = a + 1; b < classes && !*keeps; b++) {
            *keeps = needs_brightness(&c, &c.classes[a], &c.classes[b]);
            if (*keeps)
                cbl_notice(job,
                           "classes %d and %d differ mainly in brightness, so the model uses it, and will "
                           "bring other cubes to this level",
                           model->classes.items[a].id, model->classes.items[b].id);
        }
    if (!*keeps && (*keeps = halves_errors(&c, spectra, p)))
        cbl_notice(job, "the classes differ mainly in brightness, so the model uses it, and will bring other "
                        "cubes to this level");
    if (!*keeps) return CBL_OK;
    CBL_TRY(cbl_archive_add_floats(&model->state, "preprocess.explained", 1, (int[]){1}, &(float){1}, err));
    CBL_TRY(cbl_archive_add_floats(&model->state, "preprocess.class_shapes", 2, (int[]){classes, bands},
                                   means, err));
    return cbl_archive_add_floats(&model->state, "preprocess.class_levels", 2,
                                  (int[]){classes, CBL_CLASS_STATISTICS}, statistics, err);
}

cbl_status cbl_keep_brightness_if_needed(cbl_preprocessing *preprocessing, cbl_model *model,
                                         const cbl_job *job, const cbl_samples *spectra, cbl_error *err)
{
    cbl_pool pool = {0};
    const cbl_status status = decide(preprocessing, &pool, model, job, spectra, err);
    cbl_pool_free(&pool);
    return status;
}
