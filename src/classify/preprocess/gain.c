/* A pixel's misfit is the squared standard score of its log level in the likeliest class, up to MAX_MISFIT.
 * Three surfaces are tried in turn: none, a constant, and a curved one. Each must clearly lower the mean
 * misfit to replace the one before. The misfit has a minimum wherever one class passes for another, so the
 * constant and the slopes are searched on a grid, before least squares refines them. */
#include "classify/preprocess/gain.h"

#include <stdlib.h>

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
/* In log levels: the least deviation of a class, and the steps of the grid. Gains further apart than DISTINCT
 * are different answers. */
static const double MIN_DEVIATION = 0.03, CONSTANT_STEP = 0.02, SLOPE_STEP = 0.1, DISTINCT = 0.15;
/* Squared distances between shapes, for each band: what is only rounding, and what other light may add. */
static const double SAME_SHAPE = 1e-5, OTHER_LIGHT = 2.5e-3;
/* The share of the pixels that a surface must explain. */
static const double MIN_EXPLAINED = 0.6;

typedef struct {
    double basis[CBL_GAIN_TERMS];
    int count;
    /* For each class that it may belong to: the log gain that this would mean, and 1 / the class's deviation.
     */
    double gains[MAX_CANDIDATES], weights[MAX_CANDIDATES];
} pixel;

typedef struct {
    pixel *items;
    int count;
} sample;

cbl_status cbl_gain_reference_load(cbl_gain_reference *reference, const cbl_model *model, int bands,
                                   cbl_error *err)
{
    const int classes = reference->classes = model->classes.count;
    CBL_TRY(cbl_archive_floats(&reference->shapes, &model->state, "preprocess.class_shapes", 2,
                               (int[]){classes, bands}, err));
    return cbl_archive_floats(&reference->statistics, &model->state, "preprocess.class_levels", 2,
                              (int[]){classes, CBL_CLASS_STATISTICS}, err);
}

static void fill_basis(double *basis, const cbl_gain *gain, int row, int col)
{
    const double x = gain->cols > 1 ? 2.0 * col / (gain->cols - 1) - 1 : 0;
    const double y = gain->rows > 1 ? fmin(1, 2.0 * row / (gain->rows - 1) - 1) : 0;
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
static bool find_candidates(pixel *p, float *spectrum, int bands, const cbl_gain_reference *reference,
                            float offset)
{
    const float level = cbl_level(spectrum, bands);
    if (!isnormal(level)) return false;
    cbl_shape_of_spectrum(spectrum, spectrum, bands, level, offset);
    double distances[CBL_MAX_CLASSES];
    int nearest = 0;
    for (int k = 0; k < reference->classes; k++) {
        distances[k] = cbl_squared_distance(spectrum, reference->shapes + (size_t)k * bands, bands);
        if (distances[k] < distances[nearest]) nearest = k;
    }
    p->count = 0;
    for (int i = 0; i < reference->classes && p->count < MAX_CANDIDATES; i++) {
        const int k = (nearest + i) % reference->classes;
        const float *statistics = reference->statistics + (size_t)k * CBL_CLASS_STATISTICS;
        const double variance = statistics[CBL_CLASS_SHAPE_VARIANCE];
        if (distances[k] > distances[nearest] + variance + SAME_SHAPE * bands ||
            distances[k] > MAX_MISFIT * variance + OTHER_LIGHT * bands)
            continue;
        p->gains[p->count] = logf(level) - statistics[CBL_CLASS_LOG_LEVEL];
        p->weights[p->count++] = 1 / fmax(MIN_DEVIATION, statistics[CBL_CLASS_LEVEL_DEVIATION]);
    }
    return p->count > 0;
}

static cbl_status read_sample(sample *s, cbl_pool *pool, const cbl_gain *gain, cbl_source *cube,
                              const cbl_gain_reference *reference, float offset, cbl_error *err)
{
    cbl_sampler sampler = {.order = CBL_SAMPLE_SPREAD,
                           .scene = cbl_whole_window(&cube->info),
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
                !find_candidates(p, tile.values + (size_t)i * tile.bands, tile.bands, reference, offset))
                continue;
            fill_basis(p->basis, gain, w.row + i / w.cols, w.col + i % w.cols);
            s->count++;
            cbl_sampler_accept(&sampler, 1);
        }
    }
    return CBL_OK;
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
        f->misfit += misfit_of(p, surface_at(f->terms, p->basis), &best) / s->count;
        f->explained += (best >= 0) / (double)s->count;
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
    if (chosen->misfit < 1 + CLEAR_GAIN) return; /* the training pixels have a misfit of up to 1 */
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
    const bool is_close =
        fabs(rival.terms[0] - best.terms[0]) > DISTINCT && rival.misfit < best.misfit + CLEAR_GAIN;
    /* Of two answers, one that needs hardly any gain is far the likelier. */
    if (is_close && fabs(rival.terms[0]) < DISTINCT) best = rival;
    *is_ambiguous = is_close && fabs(best.terms[0]) >= DISTINCT;
    *chosen = best;
}

static void fit(cbl_gain *gain, const cbl_job *job, const char *name, const sample *s)
{
    surface chosen = {0};
    bool is_ambiguous = false;
    evaluate(&chosen, s);
    try_surface(&chosen, &is_ambiguous, s, false);
    try_surface(&chosen, &is_ambiguous, s, true);
    for (int t = 0; t < CBL_GAIN_TERMS; t++) gain->terms[t] = chosen.terms[t];
    gain->is_doubtful = is_ambiguous || chosen.explained < MIN_EXPLAINED;
    if (chosen.terms[0] != 0 && !gain->is_doubtful)
        cbl_notice(job, "%s is %s%.3g times as bright as the training data, and is brought to its level",
                   name, chosen.terms[1] != 0 ? "unevenly lit; at its centre it is " : "",
                   exp(chosen.terms[0]));
}

cbl_status cbl_gain_measure(cbl_gain *gain, const cbl_job *job, cbl_source *cube,
                            const cbl_gain_reference *reference, float offset, cbl_error *err)
{
    *gain = (cbl_gain){.rows = cube->info.rows, .cols = cube->info.cols};
    cbl_pool pool = {0};
    sample s = {0};
    const cbl_status status = read_sample(&s, &pool, gain, cube, reference, offset, err);
    if (!status && s.count) fit(gain, job, cube->name, &s);
    cbl_pool_free(&pool);
    return status;
}
