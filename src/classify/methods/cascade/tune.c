/* Choosing a model. Each view is cross-validated at its usual settings. The promising ones then step through
 * gamma and lambda for as long as that pays. Last, every mean of two or three views is tried with every
 * smoothing. Few labels make all this noisy, so each step starts from what usually works, and leaves it only
 * for a gain that exceeds its standard error by some factor. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "classify/methods/cascade/heldout.h"

enum {
    USUAL_VIEWS = 7,    /* as bits: the three widest */
    SPARSE_GROUPS = 20, /* for each class; with fewer, wider smoothing usually pays */
    FEW_LABELS = 20,    /* likewise, for a sharper kernel */
    FEWEST_GROUPS = 4,  /* likewise, for a gain to tell more than which of them happen to be alike */
    MAX_STEPS = 3,
    PIXEL_VIEWS = 48, /* the two of the spectrum */
    AMPLE_TESTS = 200,
};
/* In standard errors: what a step must gain, what a team must gain on the usual one, and how far behind the
 * best a view is given up. */
static const double STEP_EVIDENCE = 0.3, TEAM_EVIDENCE = 1, HOPELESS = 2.5;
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
    cbl_cascade_given given;
    bool has_few_labels;
    double deadline;
    cbl_task task;
    candidate views[CBL_CASCADE_VIEWS], spare;
    float *usual_losses;
} search;

/* On a few labels a broad kernel is nearly linear, and masks a class that lies between two others, as a
 * crop's middle age does. */
static cbl_cascade_member usual_member(const search *s, int view)
{
    const cbl_cascade_view *v = &cbl_cascade_views[view];
    const cbl_cascade_member given = s->given.member;
    const double gamma = v->gamma * (s->has_few_labels && v->stages ? GAMMA_STEP : 1);
    return (cbl_cascade_member){view, isnan(given.gamma) ? gamma : given.gamma,
                                isnan(given.lambda) ? v->lambda : given.lambda};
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
    const double doubt =
        fmin(1, 5 / sqrt(s->folds.groups)) + (s->folds.class_groups < FEWEST_GROUPS && !s->has_few_labels);
    return cbl_heldout_gain(&s->folds, losses, rival, evidence + doubt) > 0;
}

static bool has_time(const search *s)
{
    return cbl_now() < s->deadline;
}

/* Multiplies the settings by the factors for as long as that pays, and counts the steps. */
static cbl_status walk(candidate *view, search *s, double gamma_factor, double lambda_factor, int *steps,
                       cbl_error *err)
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

static cbl_status walk_either_way(candidate *view, search *s, double gamma_factor, double lambda_factor,
                                  cbl_error *err)
{
    int steps;
    CBL_TRY(walk(view, s, gamma_factor, lambda_factor, &steps, err));
    return steps ? CBL_OK : walk(view, s, 1 / gamma_factor, 1 / lambda_factor, &steps, err);
}

static bool is_hopeless(const search *s, const candidate *view)
{
    for (const candidate *other = s->views; other < s->views + CBL_CASCADE_VIEWS; other++)
        if (other->scores && beats(s, other->losses, view->losses, HOPELESS)) return true;
    return false;
}

static cbl_status try_views(search *s, unsigned allowed, unsigned usual, cbl_error *err)
{
    /* By what they tell, should time run out. */
    static const int order[CBL_CASCADE_VIEWS] = {1, 4, 0, 2, 5, 3};
    for (int i = 0; i < CBL_CASCADE_VIEWS && has_time(s); i++) {
        const int v = order[i];
        CBL_TRY(cbl_task_report(&s->task, 0.3 * i / CBL_CASCADE_VIEWS, "", err));
        if (allowed >> v & 1) CBL_TRY(evaluate(&s->views[v], s, usual_member(s, v), 1, err));
    }
    for (int v = 0; v < CBL_CASCADE_VIEWS; v++) {
        candidate *view = &s->views[v];
        CBL_TRY(cbl_task_report(&s->task, 0.3 + 0.7 * v / CBL_CASCADE_VIEWS, "", err));
        if (!view->scores) continue;
        const bool promises = !is_hopeless(s, view);
        if (promises && isnan(s->given.member.lambda)) CBL_TRY(walk_either_way(view, s, 1, LAMBDA_STEP, err));
        if (promises && isnan(s->given.member.gamma))
            CBL_TRY(walk_either_way(view, s, 1 / GAMMA_STEP, 1, err));
        if ((promises || usual >> v & 1) && s->given.smoothing && has_time(s))
            CBL_TRY(evaluate(view, s, view->member, CBL_CASCADE_SMOOTHINGS, err));
    }
    return CBL_OK;
}

typedef struct {
    unsigned views; /* as bits */
    int smoothing;
} team;

/* Leaves the team's scores and losses in s->spare, and returns their sum; infinity where it lacks scores. */
static double team_loss(search *s, team t)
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

/* Of the teams that clearly beat the usual one, the best. One with fewer views must be a little better, since
 * a mean is the safer bet. Less smoothing needs less evidence: it costs little, and may save a small class.
 */
static team choose_team(search *s, team usual)
{
    team best = usual;
    double least = team_loss(s, usual);
    if (isinf(least)) least = team_loss(s, (team){usual.views, 0}); /* time ran out */
    if (isinf(least)) return usual;
    memcpy(s->usual_losses, s->spare.losses, s->folds.splits.tested * sizeof *s->usual_losses);
    for (team t = {1, 0}; t.views < 1U << CBL_CASCADE_VIEWS; t.views++) {
        const int missing = CBL_CASCADE_MEMBERS - __builtin_popcount(t.views);
        if (missing < 0 || (missing > 1 && t.views != usual.views)) continue;
        for (t.smoothing = 0; t.smoothing < CBL_CASCADE_SMOOTHINGS; t.smoothing++) {
            if (s->given.smoothing >= 0 && t.smoothing != s->given.smoothing) continue;
            const bool is_milder = t.views == usual.views && t.smoothing < usual.smoothing;
            const double loss = team_loss(s, t), charged = loss + 0.1 * missing * sqrt(loss);
            if (!(charged < least) ||
                !beats(s, s->spare.losses, s->usual_losses, is_milder ? 0 : TEAM_EVIDENCE))
                continue;
            least = charged;
            best = t;
        }
    }
    /* Where enough labels show that the spectrum is all but always right, context could only wipe out small
     * things. */
    const team alone = {PIXEL_VIEWS, 0};
    if (s->folds.splits.tested < AMPLE_TESTS || s->given.smoothing > 0) return best;
    const double enough =
        fmin(team_loss(s, best) + HALF_AN_ERROR, FEW_ERRORS * (double)s->folds.splits.tested);
    return team_loss(s, alone) < enough ? alone : best;
}

/* From the team's held-out scores, which are unsmoothed if time ran out. */
static cbl_status calibrate(cbl_cascade_choice *choice, search *s, team t, cbl_error *err)
{
    if (isinf(team_loss(s, t)) && isinf(team_loss(s, (team){t.views, 0}))) return CBL_OK;
    const int classes = s->folds.classes;
    cbl_outcome *outcomes = CBL_NEW(&s->folds.pool, cbl_outcome, s->folds.splits.tested);
    if (!outcomes) return cbl_out_of_memory(err);
    for (size_t i = 0; i < s->folds.splits.tested; i++) {
        const float *scores = s->spare.scores + i * classes;
        outcomes[i] = (cbl_outcome){cbl_score_lead(scores, classes),
                                    cbl_best_class(scores, classes) == s->folds.splits.truth[i]};
    }
    choice->calibration = cbl_logistic_fit(outcomes, s->folds.splits.tested);
    choice->is_calibrated = true;
    return CBL_OK;
}

static cbl_status run_search(team *chosen, search *s, cbl_error *err)
{
    const unsigned allowed = s->given.member.view < 0 ? (1U << CBL_CASCADE_VIEWS) - 1 : chosen->views;
    const size_t tested = s->folds.splits.tested;
    s->spare.scores = CBL_NEW(&s->folds.pool, float, CBL_CASCADE_SMOOTHINGS, tested, s->folds.classes);
    s->spare.losses = CBL_NEW(&s->folds.pool, float, tested);
    s->usual_losses = CBL_NEW(&s->folds.pool, float, tested);
    if (s->folds.pool.failed) return cbl_out_of_memory(err);
    CBL_TRY(try_views(s, allowed, chosen->views, err));
    if (!has_time(s)) cbl_notice(s->task.job, "--minutes cut short the search for settings");
    *chosen = choose_team(s, *chosen);
    return cbl_task_report(&s->task, 1, "", err);
}

cbl_status cbl_cascade_tune(cbl_cascade_choice *choice, const cbl_job *job, const cbl_samples *samples,
                            cbl_cascade_layout layout, cbl_cascade_given given, double deadline,
                            cbl_error *err)
{
    search s = {.given = given,
                .has_few_labels = samples->patches.count < FEW_LABELS * (size_t)samples->class_count,
                .deadline = deadline,
                .task = cbl_task_start(job, "choosing settings", 0)};
    cbl_status status = cbl_heldout_init(&s.folds, job, samples, layout, err);
    const bool is_sparse = s.folds.groups < SPARSE_GROUPS * samples->class_count;
    team chosen = {given.member.view < 0 ? USUAL_VIEWS : 1U << given.member.view,
                   given.smoothing < 0 ? 1 + is_sparse : given.smoothing};
    if (!status && s.folds.splits.tested) status = run_search(&chosen, &s, err);
    *choice = (cbl_cascade_choice){.smoothing = chosen.smoothing};
    for (int v = 0; v < CBL_CASCADE_VIEWS; v++)
        if (chosen.views >> v & 1)
            choice->members[choice->count++] = s.views[v].scores ? s.views[v].member : usual_member(&s, v);
    if (!status && s.folds.splits.tested) status = calibrate(choice, &s, chosen, err);
    cbl_heldout_free(&s.folds);
    return status;
}
