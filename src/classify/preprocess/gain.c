/* A pixel's misfit is the squared standard score of its log level in the likeliest class, up to MAX_MISFIT.
 * Three surfaces are tried in turn: the one in hand, a constant, and a curved one. Each must clearly lower
 * the mean misfit to replace the one before. The misfit has a minimum wherever one class passes for another,
 * so the constant and the slopes are searched on a grid, before least squares refines them. */
#include "classify/preprocess/gain.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "classify/preprocess/shape.h"
#include "cube/sampler.h"
#include "imaging/clusters.h"
#include "labels/labels.h"
#include "linalg/cholesky.h"

enum {
    WINDOW_SIDE = 2,
    MAX_PIXELS = 600,
    MAX_TRIES = 1000,
    SEARCH_COLS = 64,
    MAX_CANDIDATES = 8,
    SLOPE_STEPS = 5,
    REFINEMENTS = 12
};
static const double MAX_MISFIT = 9, CLEAR_GAIN = 0.25;
/* In log levels: the steps of the grid. Gains further apart than DISTINCT
 * are different answers. */
static const double CONSTANT_STEP = 0.02, SLOPE_STEP = 0.1, DISTINCT = 0.15;
/* Squared distances between shapes, for each band: what is only rounding, and what other light may add. */
static const double SAME_SHAPE = 1e-5, OTHER_LIGHT = 2.5e-3;
/* The share of the pixels that a constant must explain, relative to that of training, and a curved surface,
 * which can bend to fit more. Above ALL_EXPLAINED, the rest are the tails of the classes. */
static const double MIN_EXPLAINED = 0.6, MIN_EXPLAINED_IF_CURVED = 0.88, ALL_EXPLAINED = 0.97;

typedef struct {
    double basis[CBL_GAIN_TERMS];
    double share;           /* of the mean misfit */
    int count, first_class; /* the lowest among its candidates */
    /* For each class that it may belong to: the log gain that this would mean, and 1 / the class's deviation.
     */
    double gains[MAX_CANDIDATES], weights[MAX_CANDIDATES];
} pixel;

typedef struct {
    pixel *items;
    int count;
} sample;

cbl_status cbl_gain_reference_load(cbl_gain_reference *reference, const cbl_model *model, int bands,
                                   float offset, cbl_error *err)
{
    reference->offset = offset;
    const int classes = reference->classes = model->classes.count;
    CBL_TRY(
        cbl_archive_floats(&reference->explained, &model->state, "preprocess.explained", 1, (int[]){1}, err));
    CBL_TRY(cbl_archive_floats(&reference->shapes, &model->state, "preprocess.class_shapes", 2,
                               (int[]){classes, bands}, err));
    return cbl_archive_floats(&reference->statistics, &model->state, "preprocess.class_levels", 2,
                              (int[]){classes, CBL_CLASS_STATISTICS}, err);
}

static void fill_basis(double *basis, const cbl_gain *gain, int row, int col)
{
    const double x = gain->cols > 1 ? 2.0 * col / (gain->cols - 1) - 1 : 0;
    const double y = gain->rows > 1 ? 2.0 * row / (gain->rows - 1) - 1 : 0;
    const double values[CBL_GAIN_TERMS] = {1, x, y, x * x, x * y, y * y};
    for (int t = 0; t < CBL_GAIN_TERMS; t++) basis[t] = values[t];
}

static double surface_at(const double *terms, const double *basis)
{
    double sum = 0;
    for (int t = 0; t < CBL_GAIN_TERMS; t++) sum += terms[t] * basis[t];
    return sum;
}

float cbl_gain_at(const cbl_gain *gain, int row, int col)
{
    double basis[CBL_GAIN_TERMS];
    fill_basis(basis, gain, row, col);
    return (float)exp(surface_at(gain->terms, basis));
}

/* Lists the classes whose shapes suit the spectrum about as well as the best does. False if none suits it. */
static bool find_candidates(pixel *p, float *spectrum, int bands, const cbl_gain_reference *reference)
{
    const float level = cbl_level(spectrum, bands);
    if (!isnormal(level)) return false;
    cbl_shape_of_spectrum(spectrum, spectrum, bands, level, reference->offset);
    double distances[CBL_MAX_CLASSES];
    int nearest = 0;
    for (int k = 0; k < reference->classes; k++) {
        distances[k] = cbl_squared_distance(spectrum, reference->shapes + (size_t)k * bands, bands);
        if (distances[k] < distances[nearest]) nearest = k;
    }
    p->count = 0;
    p->first_class = nearest;
    for (int i = 0; i < reference->classes && p->count < MAX_CANDIDATES; i++) {
        const int k = (nearest + i) % reference->classes;
        const float *statistics = reference->statistics + (size_t)k * CBL_CLASS_STATISTICS;
        const double variance = statistics[CBL_CLASS_SHAPE_VARIANCE];
        if (distances[k] > distances[nearest] + variance + SAME_SHAPE * bands ||
            distances[k] > MAX_MISFIT * variance + OTHER_LIGHT * bands)
            continue;
        p->first_class = CBL_MIN(p->first_class, k);
        p->gains[p->count] = logf(level) - statistics[CBL_CLASS_LOG_LEVEL];
        p->weights[p->count++] = 1 / fmax(CBL_MIN_LEVEL_DEVIATION, statistics[CBL_CLASS_LEVEL_DEVIATION]);
    }
    return p->count > 0;
}

static cbl_status read_sample(sample *s, cbl_pool *pool, const cbl_gain *gain, cbl_source *cube,
                              cbl_window window, const cbl_gain_reference *reference, cbl_error *err)
{
    cbl_sampler sampler = {.order = CBL_SAMPLE_SPREAD,
                           .scene = window,
                           .rows = WINDOW_SIDE,
                           .cols = WINDOW_SIDE,
                           .wanted = MAX_PIXELS,
                           .tries = MAX_TRIES,
                           .search_cols = SEARCH_COLS};
    cbl_tile tile;
    CBL_TRY(cbl_tile_alloc(&tile, pool, (cbl_window){.rows = WINDOW_SIDE, .cols = SEARCH_COLS},
                           cube->info.bands, err));
    if (!(s->items = CBL_NEW(pool, pixel, MAX_PIXELS))) return cbl_out_of_memory(err);
    while (cbl_sampler_next(&sampler, &tile.window)) {
        CBL_TRY(cbl_source_read(cube, &tile, err));
        const cbl_window w = tile.window;
        for (int i = 0; i < w.rows * w.cols && s->count < MAX_PIXELS; i++) {
            pixel *p = &s->items[s->count];
            if (!tile.valid[i] ||
                !find_candidates(p, tile.values + (size_t)i * tile.bands, tile.bands, reference))
                continue;
            fill_basis(p->basis, gain, w.row + i / w.cols, w.col + i % w.cols);
            s->count++;
            cbl_sampler_accept(&sampler, 1);
        }
    }
    return CBL_OK;
}

/* A few objects on an empty belt may be all that settles the gain, so rare shapes count for more. */
static void share_out(const sample *s)
{
    int alike[CBL_MAX_CLASSES] = {0};
    double total = 0;
    for (pixel *p = s->items; p < s->items + s->count; p++) alike[p->first_class]++;
    for (pixel *p = s->items; p < s->items + s->count; p++)
        total += p->share = 1 / sqrt(alike[p->first_class]);
    for (pixel *p = s->items; p < s->items + s->count; p++) p->share /= total;
}

/* Sets *best to the likeliest candidate, or to -1 if the misfit is at its cap. */
static double misfit_of(const pixel *p, double log_gain, int *best)
{
    double misfit = MAX_MISFIT;
    *best = -1;
    for (int c = 0; c < p->count; c++) {
        const double score = (p->gains[c] - log_gain) * p->weights[c];
        if (score * score >= misfit) continue;
        misfit = score * score;
        *best = c;
    }
    return misfit;
}

typedef struct {
    double terms[CBL_GAIN_TERMS];
    double misfit, explained; /* the mean, and the share of the pixels below the cap */
} surface;

static void evaluate(surface *f, const sample *s)
{
    f->misfit = f->explained = 0;
    for (const pixel *p = s->items; p < s->items + s->count; p++) {
        int best;
        f->misfit += misfit_of(p, surface_at(f->terms, p->basis), &best) * p->share;
        f->explained += (best >= 0) * p->share;
    }
}

/* Alternates between choosing each pixel's class and weighted least squares for the first `count` terms. */
static void refine(surface *f, const sample *s, int count)
{
    for (int round = 0; round < REFINEMENTS; round++) {
        double matrix[CBL_GAIN_TERMS * CBL_GAIN_TERMS] = {0}, step[CBL_GAIN_TERMS] = {0};
        for (const pixel *p = s->items; p < s->items + s->count; p++) {
            int best;
            const double log_gain = surface_at(f->terms, p->basis);
            misfit_of(p, log_gain, &best);
            if (best < 0) continue;
            const double weight = p->weights[best] * p->weights[best];
            for (int a = 0; a < count; a++) {
                step[a] += weight * p->basis[a] * (p->gains[best] - log_gain);
                for (int b = 0; b < count; b++) matrix[a * count + b] += weight * p->basis[a] * p->basis[b];
            }
        }
        for (int a = 0; a < count; a++)
            matrix[a * count + a] += 1; /* for terms that the cube does not decide */
        if (!cbl_cholesky(matrix, count)) break;
        cbl_cholesky_solve(matrix, count, step, 1);
        for (int a = 0; a < count; a++) f->terms[a] += step[a];
    }
    evaluate(f, s);
}

/* Searches the constants that the first candidates of the pixels suggest, with these slopes. `best` and
 * `rival` are the two lowest minima so far that are different answers. */
static void search_constants(surface *best, surface *rival, const sample *s, double across, double down)
{
    double low = INFINITY, high = -INFINITY;
    /* The right constant suits most pixels, so it lies among the gains of a few of them. */
    for (const pixel *p = s->items; p < s->items + s->count; p += 1 + s->count / 16)
        for (int c = 0; c < p->count; c++) {
            low = fmin(low, p->gains[c]);
            high = fmax(high, p->gains[c]);
        }
    const double step = fmax(CONSTANT_STEP, (high - low) / 400);
    for (int i = 0; low + (i - 1) * step < high; i++) {
        surface f = {.terms = {low + i * step, across, down}};
        evaluate(&f, s);
        const bool is_distinct = fabs(f.terms[0] - best->terms[0]) > DISTINCT;
        if (f.misfit < best->misfit) {
            if (is_distinct) *rival = *best;
            *best = f;
        } else if (is_distinct && f.misfit < rival->misfit) {
            *rival = f;
        }
    }
}

/* Replaces `chosen` by the best constant or curved surface, if that is clearly better. */
static void try_surface(surface *chosen, bool *is_ambiguous, const sample *s, bool curved)
{
    /* The training pixels have a misfit of up to 1. */
    if (chosen->misfit < 1 + CLEAR_GAIN && (curved || chosen->explained > ALL_EXPLAINED)) return;
    surface best = {.misfit = INFINITY}, rival = best;
    const int steps = curved ? SLOPE_STEPS : 0, terms = curved ? CBL_GAIN_TERMS : 1;
    for (int i = -steps; i <= steps; i++)
        for (int j = -steps; j <= steps; j++)
            search_constants(&best, &rival, s, i * SLOPE_STEP, j * SLOPE_STEP);
    refine(&best, s, terms);
    if (isfinite(rival.misfit)) refine(&rival, s, terms);
    if (rival.misfit < best.misfit) {
        const surface other = best;
        best = rival;
        rival = other;
    }
    if (!(best.misfit < chosen->misfit - CLEAR_GAIN)) return;
    *is_ambiguous =
        fabs(rival.terms[0] - best.terms[0]) > DISTINCT && rival.misfit < best.misfit + CLEAR_GAIN;
    *chosen = best;
}

/* An ambiguous gain is not kept, lest later lines of a scan seem to confirm it. */
static void fit(cbl_gain *gain, const cbl_job *job, const char *name, const sample *s, double usual)
{
    surface chosen;
    bool is_ambiguous = false;
    memcpy(chosen.terms, gain->terms, sizeof chosen.terms);
    share_out(s);
    evaluate(&chosen, s);
    try_surface(&chosen, &is_ambiguous, s, false);
    try_surface(&chosen, &is_ambiguous, s, true);
    const bool is_curved = chosen.terms[1] != 0, is_new = chosen.terms[0] != gain->terms[0];
    gain->is_doubtful =
        is_ambiguous || chosen.explained < usual * (is_curved ? MIN_EXPLAINED_IF_CURVED : MIN_EXPLAINED);
    gain->explained = chosen.explained;
    if (is_ambiguous || !is_new) return;
    memcpy(gain->terms, chosen.terms, sizeof chosen.terms);
    if (!gain->is_doubtful)
        cbl_notice(job, "%s is %s%.3g times as bright as the training data, and is brought to its level",
                   name, is_curved ? "unevenly lit; at its centre it is " : "", exp(chosen.terms[0]));
}

cbl_status cbl_gain_measure(cbl_gain *gain, const cbl_job *job, cbl_source *cube, cbl_window window,
                            const cbl_gain_reference *reference, cbl_error *err)
{
    cbl_pool pool = {0};
    sample s = {0};
    const cbl_status status = read_sample(&s, &pool, gain, cube, window, reference, err);
    if (!status && s.count) fit(gain, job, cube->name, &s, *reference->explained);
    cbl_pool_free(&pool);
    return status;
}
