#include "classify/validate/grid_search.h"

#include <math.h>
#include <string.h>

#include "base/progress.h"
#include "classify/validate/brier.h"
#include "classify/validate/tuning_folds.h"

/* A setting replaces the best one only if its summed loss is lower by this much. Otherwise classes that every
 * setting tells apart would drive the choice to an edge of the grid. */
static const double MIN_GAIN = 0.05;

typedef struct {
    const cbl_search *search;
    cbl_tuning_folds folds;
    size_t classes;
    float *scores; /* of one row of the grid: columns x tested x classes */
    float *fold_scores, *losses, *loss_scratch;
    cbl_task task;
    int fits;
    cbl_pool pool, scratch;
} search_state;

static cbl_status prepare(search_state *s, const cbl_samples *samples, cbl_error *err)
{
    const cbl_search *search = s->search;
    CBL_TRY(cbl_tuning_folds_new(&s->folds, &s->pool, samples, search->max_samples, search->job->seed, err));
    const size_t count = s->folds.samples.patches.count, size = count * s->classes;
    CBL_TRY(cbl_require_memory(search->job, (double)(size * sizeof(float)) * (2 * search->cols + 2),
                               "cross-validation", err));
    s->scores = CBL_NEW(&s->pool, float, search->cols, size);
    s->fold_scores = CBL_NEW(&s->pool, float, search->cols, size);
    s->losses = CBL_NEW(&s->pool, float, count);
    s->loss_scratch = CBL_NEW(&s->pool, float, count, 2 * s->classes + 1);
    return s->pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

static double column_loss(const search_state *s, int col)
{
    return cbl_brier_loss(s->losses, s->scores + col * s->folds.tested * s->classes, s->folds.truth,
                          s->folds.tested, s->classes, s->loss_scratch);
}

/* Scores a row of the grid, and moves `best` to it if that lowers `min_loss`. A row that the deadline cuts
 * short does not count. */
static cbl_status try_row(search_state *s, int row, cbl_grid_point *best, double *min_loss, cbl_error *err)
{
    const cbl_search *search = s->search;
    float *next = s->scores;
    for (int f = 0; f < CBL_TUNING_FOLDS; f++) {
        CBL_TRY(cbl_task_report(&s->task, (double)s->fits++ / (search->rows * CBL_TUNING_FOLDS), "", err));
        if (cbl_now() >= search->deadline) return CBL_OK;
        const cbl_tuning_fold *split = &s->folds.items[f];
        const size_t size = split->test.patches.count * s->classes;
        if (!size) continue;
        const cbl_search_fold fold = {.row = row,
                                      .train = split->train,
                                      .test = split->test,
                                      .scores = s->fold_scores,
                                      .scratch = &s->scratch};
        CBL_TRY(search->score(search->context, &fold, err));
        cbl_pool_free(&s->scratch);
        for (int col = 0; col < search->cols; col++)
            memcpy(next + col * s->folds.tested * s->classes, fold.scores + col * size, size * sizeof *next);
        next += size;
    }
    /* The column that was best so far is tried first, so that it wins near ties. */
    const int first_col = best->col;
    for (int i = 0; i <= search->cols; i++) {
        const int col = i ? i - 1 : first_col;
        const double loss = column_loss(s, col);
        if (!(loss < *min_loss - MIN_GAIN)) continue;
        *min_loss = loss;
        *best = (cbl_grid_point){row, col};
    }
    return CBL_OK;
}

/* Tries the rows above the starting one while the loss falls, or failing that, the rows below it. */
static cbl_status descend(search_state *s, cbl_grid_point *best, cbl_error *err)
{
    const cbl_search *search = s->search;
    const int start = best->row;
    double min_loss = INFINITY;
    CBL_TRY(try_row(s, start, best, &min_loss, err));
    for (int step = 1; step >= -1 && best->row == start; step -= 2)
        for (int row = start + step; row >= 0 && row < search->rows && best->row == row - step; row += step)
            CBL_TRY(try_row(s, row, best, &min_loss, err));
    if (cbl_now() >= search->deadline)
        cbl_notice(search->job, "--minutes cut short the search for %s", search->subject);
    return cbl_task_report(&s->task, 1, "", err);
}

cbl_status cbl_search_grid(cbl_grid_point *best, const cbl_search *search, const cbl_samples *samples,
                           cbl_error *err)
{
    if (search->rows * search->cols == 1) return CBL_OK;
    search_state s = {
        .search = search, .classes = samples->class_count, .task = cbl_task_start(search->job, "tuning", 0)};
    cbl_status status = prepare(&s, samples, err);
    if (!status && s.folds.tested) status = descend(&s, best, err);
    cbl_pool_free(&s.scratch);
    cbl_pool_free(&s.pool);
    return status;
}
