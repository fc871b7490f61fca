/* Tuning the cascade. Each view is cross-validated at its default settings. The promising ones then step
 * through gamma and lambda while the loss falls. Last, every ensemble (a mean of two or three views) is
 * tried with every smoothing. With few labels all this is noisy, so each step keeps the default unless a
 * gain exceeds its standard error by some factor. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "classify/methods/cascade/heldout.h"

enum {
    DEFAULT_VIEWS = 7,  /* as bits: the three widest */
    SPARSE_GROUPS = 20, /* for each class; with fewer, wider smoothing usually pays */
    FEW_LABELS = 20,    /* likewise, for a sharper kernel */
    MIN_GROUPS = 4,     /* likewise; with fewer, a gain may be chance */
    MAX_STEPS = 3,
    PIXEL_VIEWS = 48, /* the two of the spectrum */
    MIN_TESTS_FOR_SPECTRUM = 200,
};
/* These are in standard errors: what a step must gain, what an ensemble must gain over the default one,
 * and how far behind the best a view must be to be dropped. */
static const double STEP_EVIDENCE = 0.3, ENSEMBLE_EVIDENCE = 1, PRUNE_EVIDENCE = 2.5;
static const double HALF_AN_ERROR = 0.5, FEW_ERRORS = 0.02; /* as losses: in all, and for each sample */
static const double GAMMA_STEP = 2.5, LAMBDA_STEP = 6, MIN_LAMBDA = 3e-4, MAX_LAMBDA = 5;

typedef struct {
    cbl_cascade_member member;
    float *scores; /* held out, with each smoothing; NULL while untried */
    float *losses;
    double loss;
    int smoothings; /* that `scores` has */
} candidate;

typedef struct {
    cbl_heldout folds;
    cbl_cascade_fixed fixed;
    bool has_few_labels;
    double deadline;
    cbl_task task;
    candidate views[CBL_CASCADE_VIEWS], spare;
    float *default_losses;
} search;

/* On a few labels a broad kernel is nearly linear, and masks a class that lies between two others, as a
 * crop's middle age does. */
static cbl_cascade_member default_member(const search *s, int view)
{
    const cbl_cascade_view *v = &cbl_cascade_views[view];
    const cbl_cascade_member fixed = s->fixed.member;
    const double gamma = v->gamma * (s->has_few_labels && v->stages ? GAMMA_STEP : 1);
    return (cbl_cascade_member){view, isnan(fixed.gamma) ? gamma : fixed.gamma,
                                isnan(fixed.lambda) ? v->lambda : fixed.lambda};
}

static cbl_status evaluate(candidate *c, search *s, cbl_cascade_member member, int smoothings, cbl_error *err)
{
    cbl_heldout *folds = &s->folds;
    if (!c->scores) {
        c->scores =
            CBL_NEW(&folds->pool, float, CBL_CASCADE_SMOOTHINGS, folds->splits.tested, folds->classes);
        c->losses = CBL_NEW(&folds->pool, float, folds->splits.tested);
        if (folds->pool.failed) return cbl_out_of_memory(err);
    }
    c->member = member;
    c->smoothings = smoothings;
    CBL_TRY(cbl_heldout_score(c->scores, folds, member, smoothings, err));
    c->loss = cbl_heldout_loss(c->losses, folds, c->scores);
    return CBL_OK;
}

/* A few groups give a poor estimate of the standard error too. */
static bool beats(const search *s, const float *losses, const float *rival, double evidence)
{
    const double extra_errors = fmin(1, 5 / sqrt(s->folds.effective_groups)) +
                                (s->folds.groups_per_class < MIN_GROUPS && !s->has_few_labels);
    return cbl_heldout_gain(&s->folds, losses, rival, evidence + extra_errors) > 0;
}

static bool has_time(const search *s)
{
    return cbl_now() < s->deadline;
}

/* Multiplies the settings by the factors for as long as that pays, and counts the steps. */
static cbl_status line_search(candidate *view, search *s, double gamma_factor, double lambda_factor,
                              int *steps, cbl_error *err)
{
    for (*steps = 0; *steps < MAX_STEPS && has_time(s); ++*steps) {
        const cbl_cascade_member from = view->member,
                                 to = {from.view, from.gamma * gamma_factor, from.lambda * lambda_factor};
        if (lambda_factor != 1 && (to.lambda < MIN_LAMBDA || to.lambda > MAX_LAMBDA)) break;
        CBL_TRY(evaluate(&s->spare, s, to, 1, err));
        if (!beats(s, s->spare.losses, view->losses, STEP_EVIDENCE)) break;
        const candidate beaten = *view;
        *view = s->spare;
        s->spare = beaten;
    }
    return CBL_OK;
}

static cbl_status line_search_both_ways(candidate *view, search *s, double gamma_factor, double lambda_factor,
                                        cbl_error *err)
{
    int steps;
    CBL_TRY(line_search(view, s, gamma_factor, lambda_factor, &steps, err));
    return steps ? CBL_OK : line_search(view, s, 1 / gamma_factor, 1 / lambda_factor, &steps, err);
}

static bool is_far_behind(const search *s, const candidate *view)
{
    for (const candidate *other = s->views; other < s->views + CBL_CASCADE_VIEWS; other++)
        if (other->scores && beats(s, other->losses, view->losses, PRUNE_EVIDENCE)) return true;
    return false;
}

static cbl_status try_views(search *s, unsigned allowed, unsigned baseline, cbl_error *err)
{
    /* The most informative views come first, in case time runs out. */
    static const int order[CBL_CASCADE_VIEWS] = {1, 4, 0, 2, 5, 3};
    for (int i = 0; i < CBL_CASCADE_VIEWS && has_time(s); i++) {
        const int v = order[i];
        CBL_TRY(cbl_task_report(&s->task, 0.3 * i / CBL_CASCADE_VIEWS, "", err));
        if (allowed >> v & 1) CBL_TRY(evaluate(&s->views[v], s, default_member(s, v), 1, err));
    }
    for (int v = 0; v < CBL_CASCADE_VIEWS; v++) {
        candidate *view = &s->views[v];
        CBL_TRY(cbl_task_report(&s->task, 0.3 + 0.7 * v / CBL_CASCADE_VIEWS, "", err));
        if (!view->scores) continue;
        const bool is_promising = !is_far_behind(s, view);
        if (is_promising && isnan(s->fixed.member.lambda))
            CBL_TRY(line_search_both_ways(view, s, 1, LAMBDA_STEP, err));
        if (is_promising && isnan(s->fixed.member.gamma))
            CBL_TRY(line_search_both_ways(view, s, 1 / GAMMA_STEP, 1, err));
        if ((is_promising || baseline >> v & 1) && s->fixed.smoothing && has_time(s))
            CBL_TRY(evaluate(view, s, view->member, CBL_CASCADE_SMOOTHINGS, err));
    }
    return CBL_OK;
}

typedef struct {
    unsigned views; /* as bits */
    int smoothing;
} ensemble;

/* Leaves the ensemble's scores and losses in s->spare, and returns the sum of the losses. It is infinite
 * if a view lacks scores. */
static double ensemble_loss(search *s, ensemble t)
{
    const size_t size = s->folds.splits.tested * s->folds.classes;
    const float share = 1.0f / (float)__builtin_popcount(t.views);
    float *mean = memset(s->spare.scores, 0, size * sizeof *mean);
    for (int v = 0; v < CBL_CASCADE_VIEWS; v++) {
        if (!(t.views >> v & 1)) continue;
        if (s->views[v].smoothings <= t.smoothing) return INFINITY;
        const float *scores = s->views[v].scores + t.smoothing * size;
#pragma omp simd
        for (size_t i = 0; i < size; i++) mean[i] += share * scores[i];
    }
    return cbl_heldout_loss(s->spare.losses, &s->folds, mean);
}

/* Returns the best of the ensembles that clearly beat the baseline. One with fewer views must be a little
 * better, since a mean is safer. Less smoothing needs less evidence: it costs little, and may save a small
 * class. */
static ensemble choose_ensemble(search *s, ensemble baseline)
{
    ensemble best = baseline;
    double min_loss = ensemble_loss(s, baseline);
    if (isinf(min_loss)) min_loss = ensemble_loss(s, (ensemble){baseline.views, 0}); /* time ran out */
    if (isinf(min_loss)) return baseline;
    memcpy(s->default_losses, s->spare.losses, s->folds.splits.tested * sizeof *s->default_losses);
    for (ensemble t = {1, 0}; t.views < 1U << CBL_CASCADE_VIEWS; t.views++) {
        const int missing = CBL_CASCADE_MEMBERS - __builtin_popcount(t.views);
        if (missing < 0 || (missing > 1 && t.views != baseline.views)) continue;
        for (t.smoothing = 0; t.smoothing < CBL_CASCADE_SMOOTHINGS; t.smoothing++) {
            if (s->fixed.smoothing >= 0 && t.smoothing != s->fixed.smoothing) continue;
            const bool is_milder = t.views == baseline.views && t.smoothing < baseline.smoothing;
            const double loss = ensemble_loss(s, t), penalised = loss + 0.1 * missing * sqrt(loss);
            if (!(penalised < min_loss) ||
                !beats(s, s->spare.losses, s->default_losses, is_milder ? 0 : ENSEMBLE_EVIDENCE))
                continue;
            min_loss = penalised;
            best = t;
        }
    }
    /* Where enough labels show that the spectrum is all but always right, context could only wipe out small
     * things. */
    const ensemble alone = {PIXEL_VIEWS, 0};
    if (s->folds.splits.tested < MIN_TESTS_FOR_SPECTRUM || s->fixed.smoothing > 0) return best;
    const double enough =
        fmin(ensemble_loss(s, best) + HALF_AN_ERROR, FEW_ERRORS * (double)s->folds.splits.tested);
    return ensemble_loss(s, alone) < enough ? alone : best;
}

/* Calibrates the confidence on the ensemble's held-out scores, which are unsmoothed if time ran out. */
static cbl_status calibrate(cbl_cascade_choice *choice, search *s, ensemble t, cbl_error *err)
{
    if (isinf(ensemble_loss(s, t)) && isinf(ensemble_loss(s, (ensemble){t.views, 0}))) return CBL_OK;
    const int classes = s->folds.classes;
    cbl_outcome *outcomes = CBL_NEW(&s->folds.pool, cbl_outcome, s->folds.splits.tested);
    if (!outcomes) return cbl_out_of_memory(err);
    for (size_t i = 0; i < s->folds.splits.tested; i++) {
        const float *scores = s->spare.scores + i * classes;
        outcomes[i] = (cbl_outcome){cbl_score_lead(scores, classes),
                                    cbl_best_class(scores, classes) == s->folds.splits.truth[i]};
    }
    choice->calibration = cbl_platt_fit(outcomes, s->folds.splits.tested);
    choice->is_calibrated = true;
    return CBL_OK;
}

static cbl_status run_search(ensemble *chosen, search *s, cbl_error *err)
{
    const unsigned allowed = s->fixed.member.view < 0 ? (1U << CBL_CASCADE_VIEWS) - 1 : chosen->views;
    const size_t tested = s->folds.splits.tested;
    s->spare.scores = CBL_NEW(&s->folds.pool, float, CBL_CASCADE_SMOOTHINGS, tested, s->folds.classes);
    s->spare.losses = CBL_NEW(&s->folds.pool, float, tested);
    s->default_losses = CBL_NEW(&s->folds.pool, float, tested);
    if (s->folds.pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(try_views(s, allowed, chosen->views, err));
    if (!has_time(s)) cbl_notice(s->task.job, "--minutes cut short the search for settings");
    *chosen = choose_ensemble(s, *chosen);
    return cbl_task_report(&s->task, 1, "", err);
}

cbl_status cbl_cascade_tune(cbl_cascade_choice *choice, const cbl_job *job, const cbl_samples *samples,
                            cbl_cascade_layout layout, cbl_cascade_fixed fixed, double deadline,
                            cbl_error *err)
{
    search s = {.fixed = fixed,
                .has_few_labels = samples->patches.count < FEW_LABELS * (size_t)samples->class_count,
                .deadline = deadline,
                .task = cbl_task_start(job, "choosing settings", 0)};
    cbl_status status = cbl_heldout_init(&s.folds, job, samples, layout, err);
    const bool is_sparse = s.folds.effective_groups < SPARSE_GROUPS * samples->class_count;
    ensemble chosen = {fixed.member.view < 0 ? DEFAULT_VIEWS : 1U << fixed.member.view,
                       fixed.smoothing < 0 ? 1 + is_sparse : fixed.smoothing};
    if (!status && s.folds.splits.tested) status = run_search(&chosen, &s, err);
    *choice = (cbl_cascade_choice){.smoothing = chosen.smoothing};
    for (int v = 0; v < CBL_CASCADE_VIEWS; v++)
        if (chosen.views >> v & 1)
            choice->members[choice->count++] = s.views[v].scores ? s.views[v].member : default_member(&s, v);
    if (!status && s.folds.splits.tested) status = calibrate(choice, &s, chosen, err);
    cbl_heldout_free(&s.folds);
    return status;
}
