#include "classify/validate/grid_search.h"

#include <math.h>
#include <string.h>

#include "base/progress.h"
#include "classify/validate/brier.h"

enum { FOLDS = 5 };
/* To be left, a setting must lose this much more than another, in held-out samples. Otherwise classes that
 * every setting tells apart would drive the choice to an edge of the grid. */
static const double MIN_GAIN = 0.05;

typedef struct {
    const cbl_search *search;
    cbl_samples train[FOLDS], test[FOLDS];
    size_t tested, classes;
    int *truth;
    float *scores, *fold_scores, *losses, *room; /* the first is columns x tested x classes */
    cbl_task task;
    int fits;
    cbl_pool pool, scratch;
} searcher;

static cbl_status deal(searcher *s, const cbl_samples *all, cbl_error *err)
{
    cbl_samples drawn;
    const int seed = s->search->job->seed;
    CBL_TRY(cbl_samples_draw(&drawn, &s->pool, all, s->search->most, seed, err));
    const size_t count = drawn.patches.count, size = count * s->classes;
    CBL_TRY(cbl_require_memory(s->search->job, (double)(size * sizeof(float)) * (2 * s->search->cols + 2),
                               "cross-validation", err));
    int *fold_of = CBL_NEW(&s->pool, int, count);
    size_t *train = CBL_NEW(&s->pool, size_t, count), *test = CBL_NEW(&s->pool, size_t, count);
    s->truth = CBL_NEW(&s->pool, int, count);
    s->scores = CBL_NEW(&s->pool, float, (size * s->search->cols));
    s->fold_scores = CBL_NEW(&s->pool, float, (size * s->search->cols));
    s->losses = CBL_NEW(&s->pool, float, count);
    s->room = CBL_NEW(&s->pool, float, 2 * size + count);
    if (s->pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_samples_deal(fold_of, &drawn, FOLDS, seed, err));
    for (int f = 0; f < FOLDS; f++) {
        size_t trained = 0, tested = 0;
        for (size_t i = 0; i < count; i++) *(fold_of[i] == f ? &test[tested++] : &train[trained++]) = i;
        if (!trained) continue;
        for (size_t i = 0; i < tested; i++) s->truth[s->tested++] = drawn.classes[test[i]];
        CBL_TRY(cbl_samples_select(&s->train[f], &s->pool, &drawn, train, trained, err));
        CBL_TRY(cbl_samples_select(&s->test[f], &s->pool, &drawn, test, tested, err));
    }
    return CBL_OK;
}

static double column_loss(const searcher *s, int col)
{
    return cbl_brier_loss(s->losses, s->scores + col * s->tested * s->classes, s->truth, s->tested,
                          s->classes, s->room);
}

/* Moves `best` to the row where that lowers `least`. A row that the deadline cuts off does not count. */
static cbl_status try_row(searcher *s, int row, cbl_grid_point *best, double *least, cbl_error *err)
{
    const cbl_search *search = s->search;
    float *next = s->scores;
    for (int f = 0; f < FOLDS; f++) {
        CBL_TRY(cbl_task_report(&s->task, (double)s->fits++ / (search->rows * FOLDS), "", err));
        if (cbl_now() >= search->deadline) return CBL_OK;
        const size_t size = s->test[f].patches.count * s->classes;
        if (!size) continue;
        const cbl_search_fold fold = {row, s->train[f], s->test[f], s->fold_scores, &s->scratch};
        CBL_TRY(search->score(search->context, &fold, err));
        cbl_pool_free(&s->scratch);
        for (int col = 0; col < search->cols; col++)
            memcpy(next + col * s->tested * s->classes, fold.scores + col * size, size * sizeof *next);
        next += size;
    }
    for (int i = 0, usual = best->col; i <= search->cols; i++) {
        const int col = i ? i - 1 : usual;
        const double loss = column_loss(s, col);
        if (!(loss < *least - MIN_GAIN)) continue;
        *least = loss;
        *best = (cbl_grid_point){row, col};
    }
    return CBL_OK;
}

static cbl_status walk(searcher *s, cbl_grid_point *best, cbl_error *err)
{
    const cbl_search *search = s->search;
    const int start = best->row;
    double least = INFINITY;
    CBL_TRY(try_row(s, start, best, &least, err));
    for (int step = 1; step >= -1 && best->row == start; step -= 2)
        for (int row = start + step; row >= 0 && row < search->rows && best->row == row - step; row += step)
            CBL_TRY(try_row(s, row, best, &least, err));
    if (cbl_now() >= search->deadline)
        cbl_notice(search->job, "--minutes cut short the search for %s", search->chosen);
    return cbl_task_report(&s->task, 1, "", err);
}

cbl_status cbl_search_grid(cbl_grid_point *best, const cbl_search *search, const cbl_samples *samples,
                           cbl_error *err)
{
    if (search->rows * search->cols == 1) return CBL_OK;
    searcher s = {search, .classes = samples->class_count, .task = cbl_task_start(search->job, "tuning", 0)};
    cbl_status status = deal(&s, samples, err);
    if (!status && s.tested) status = walk(&s, best, err);
    cbl_pool_free(&s.scratch);
    cbl_pool_free(&s.pool);
    return status;
}
