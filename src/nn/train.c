#include "nn/train.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "nn/checkpoint.h"
#include "nn/cpu/muon.h"
#include "nn/cpu/update.h"

enum { CHECKPOINT_SECONDS = 60, LOSS_STEPS = 100 /* over which the reported loss is averaged */ };

/* Batch norm's momentum is at least k / (step + k), for this k. It starts at 1, so nothing remains of the
 * initial statistics, and step s then weighs about s^(k - 1), so the early, untrained weights count for
 * little. */
static const double momentum_steps = 6;

const cbl_option cbl_train_option_table[] = {
    {CBL_FIELD(cbl_train_options, steps, INT), .min = 1, .max = 1e9, .placeholder = "N",
     .help = "train for exactly this many steps"},
    {CBL_FIELD(cbl_train_options, minutes, REAL), .min = 1e-3, .max = 1e6, .placeholder = "M",
     .help = "train for this long; with --steps, whichever ends first"},
    {CBL_FIELD(cbl_train_options, resume, SWITCH),
     .help = "go on from the checkpoint beside the output; steps and minutes count from the first run"},
    {0},
};

bool cbl_train_resumes(const cbl_train_options *options)
{
    return options->resume && options->checkpoint && access(options->checkpoint, F_OK) == 0;
}

cbl_status cbl_train_check_checkpoint(const cbl_job *job, const cbl_train_options *options, cbl_error *err)
{
    const char *path = options->checkpoint;
    if (options->resume || !path || job->overwrite || access(path, F_OK) != 0 ||
        cbl_checkpoint_is_finished(path))
        return CBL_OK;
    return cbl_fail(err, CBL_ERR_OUTPUT,
                    "%s holds an unfinished run; add --resume to go on, or --overwrite to start afresh",
                    path);
}

cbl_status cbl_train_open_output(cbl_output *output, cbl_job *job, const char *path,
                                 cbl_train_options *options, cbl_error *err)
{
    if (options->start_time == 0) options->start_time = cbl_now();
    CBL_TRY(cbl_path_beside(&options->checkpoint, job, path, ".checkpoint", err));
    bool overwrite = job->overwrite;
    job->overwrite |= cbl_train_resumes(options);
    cbl_status status = cbl_output_open_model(output, job, path, err);
    job->overwrite = overwrite;
    return status;
}

typedef struct {
    const cbl_job *job;
    const cbl_training *training;
    const cbl_train_options *options;
    cbl_checkpoint state;
    /* Entry g lists group g's own parameters, and entry CBL_MAX_GROUPS + g its transferred ones. */
    cbl_optimiser_state *members[2 * CBL_MAX_GROUPS];
    int member_counts[2 * CBL_MAX_GROUPS];
    int max_steps;
    double max_seconds;
} run;

static int group_of(const cbl_training *training, const cbl_param *param)
{
    if (param->kind == CBL_PARAM_STATISTIC) return -1;
    for (int g = 0; g < CBL_MAX_GROUPS && training->groups[g].prefix; g++)
        if (strncmp(param->name, training->groups[g].prefix, strlen(training->groups[g].prefix)) == 0)
            return g;
    return -1;
}

static float *add_moment(cbl_params *moments, const cbl_param *param, const char *kind)
{
    cbl_param like = *param;
    like.name = cbl_pool_printf(&moments->pool, "%s/%s", kind, param->name);
    const cbl_param *moment = like.name ? cbl_params_add(moments, &like) : NULL;
    return moment ? moment->value : NULL;
}

static cbl_status form_groups(run *r, cbl_error *err)
{
    cbl_params *params = r->training->params, *moments = &r->state.moments;
    for (int i = 0; i < params->count; i++) {
        cbl_param *param = params->items[i];
        int g = group_of(r->training, param);
        const bool is_transferred =
            r->training->transferred && cbl_params_find(r->training->transferred, param->name);
        if (g < 0 || (is_transferred && r->training->transferred_rate_factor == 0)) continue;
        const cbl_update_rule rule = r->training->groups[g].optimiser.rule;
        if (is_transferred) g += CBL_MAX_GROUPS;
        if (!r->members[g]) r->members[g] = CBL_NEW(&moments->pool, cbl_optimiser_state, params->count);
        cbl_optimiser_state member = {.param = param, .mean = add_moment(moments, param, "mean")};
        if (rule == CBL_ADAM) member.square = add_moment(moments, param, "square");
        if (rule == CBL_MUON)
            member.scratch =
                CBL_NEW(&moments->pool, float, cbl_muon_scratch_size(param->count, cbl_param_maps(param)));
        if (!r->members[g] || moments->pool.failed) return cbl_out_of_memory(err);
        r->members[g][r->member_counts[g]++] = member;
    }
    return CBL_OK;
}

static cbl_status resume_or_start(run *r, cbl_error *err)
{
    const cbl_train_options *options = r->options;
    const char *path = options->checkpoint;
    if (cbl_train_resumes(options)) {
        CBL_TRY(cbl_checkpoint_read(&r->state, path, err));
        if (r->state.step > r->max_steps)
            return cbl_fail(err, CBL_ERR_USAGE,
                            "%s is already at step %d; ask for at least that many --steps", path,
                            r->state.step);
        cbl_notice(r->job, "resuming from step %d", r->state.step);
    } else if (options->resume) {
        cbl_notice(r->job, "there is no checkpoint to resume from, so training starts afresh");
    }
    return cbl_train_check_checkpoint(r->job, options, err);
}

static double fraction_done(const run *r)
{
    return fmin(1, fmax((double)r->state.step / r->max_steps, r->state.seconds / r->max_seconds));
}

static cbl_status diverged(int step, cbl_error *err)
{
    return cbl_fail(err, CBL_ERR_INPUT,
                    "training diverged at step %d; lower the rate with --set rate=", step + 1);
}

/* Runs every phase once, and updates the running mean of its loss. */
static cbl_status take_step(run *r, double losses[], cbl_error *err)
{
    const cbl_training *training = r->training;
    int step = r->state.step;
    for (int i = 0; i < training->params->count; i++)
        training->params->items[i]->momentum = momentum_steps / (step + momentum_steps);
    for (int phase = 0; phase < CBL_MAX_PHASES && training->phases[phase].run; phase++) {
        cbl_random random = cbl_random_stream(r->job->seed, (uint64_t)step * CBL_MAX_PHASES + phase);
        double loss = 0;
        cbl_params_clear_gradients(training->params);
        CBL_TRY(training->phases[phase].run(training->context, step, &random, &loss, err));
        if (!isfinite(loss)) return diverged(step, err);
        for (int g = 0; g < 2 * CBL_MAX_GROUPS; g++) {
            const cbl_param_group *group = &training->groups[g % CBL_MAX_GROUPS];
            if (!r->member_counts[g] || group->phase != phase) continue;
            cbl_optimiser optimiser = group->optimiser;
            if (g >= CBL_MAX_GROUPS) optimiser.rate *= training->transferred_rate_factor;
            if (!cbl_cpu_update(&optimiser, r->members[g], r->member_counts[g], step + 1, fraction_done(r),
                                r->job->threads))
                return diverged(step, err);
        }
        training->params->version++;
        if (phase == 0) cbl_history_add(&r->state.history, loss);
        losses[phase] += (loss - losses[phase]) / CBL_MIN(step + 1, LOSS_STEPS);
    }
    r->state.step++;
    r->state.loss = losses[0];
    return CBL_OK;
}

static cbl_status report(const run *r, const cbl_task *task, const double losses[], cbl_error *err)
{
    char detail[256];
    int length = snprintf(detail, sizeof detail, "step %d", r->state.step);
    for (int phase = 0; phase < CBL_MAX_PHASES && r->training->phases[phase].run; phase++) {
        const char *name = r->training->phases[phase].loss_name;
        length += snprintf(detail + length, sizeof detail - length, ", %.32s %.4g", name ? name : "loss",
                           losses[phase]);
    }
    return cbl_task_report(task, r->state.finished ? 1 : fraction_done(r), detail, err);
}

static cbl_status loop(run *r, cbl_error *err)
{
    cbl_checkpoint *state = &r->state;
    const char *path = r->options->checkpoint;
    const char *name = r->training->task ? r->training->task : "training";
    cbl_task task = cbl_task_start(r->job, name, state->step ? fraction_done(r) : 0);
    double losses[CBL_MAX_PHASES] = {state->loss}, saved_at = state->seconds,
           start = cbl_now() - state->seconds;
    /* However short the time, a run takes one step. */
    state->finished = state->step > 0 && fraction_done(r) >= 1;
    while (!state->finished) {
        double before = state->seconds;
        CBL_TRY(take_step(r, losses, err));
        state->seconds = cbl_now() - start;
        /* Stop if another step as long as this one would pass the time limit. */
        state->finished = state->step == r->max_steps || 2 * state->seconds - before > r->max_seconds;
        cbl_status cancelled = report(r, &task, losses, err);
        if (path && (cancelled || state->seconds - saved_at >= CHECKPOINT_SECONDS)) {
            CBL_TRY(cbl_checkpoint_write(state, path, err));
            saved_at = state->seconds;
        }
        if (cancelled && path)
            return cbl_fail(err, cancelled, "cancelled at step %d; add --resume to go on from %s",
                            state->step, path);
        CBL_TRY(cancelled);
    }
    return path ? cbl_checkpoint_write(state, path, err) : CBL_OK;
}

static cbl_status train(run *r, cbl_error *err)
{
    const cbl_train_options *options = r->options;
    bool timed = options->minutes > 0;
    double elapsed = options->start_time > 0 ? cbl_now() - options->start_time : 0;
    r->max_seconds = timed ? fmax(1e-9, 60 * options->minutes - elapsed) : INFINITY;
    r->max_steps = options->steps ? options->steps : timed ? INT_MAX : r->training->default_steps;

    r->state.identity = json_pack("{s:i}", "seed", r->job->seed);
    if (!r->state.identity ||
        (r->training->identity && json_object_update(r->state.identity, (json_t *)r->training->identity)))
        return cbl_out_of_memory(err);
    CBL_TRY(form_groups(r, err));
    CBL_TRY(resume_or_start(r, err));
    return loop(r, err);
}

cbl_status cbl_train(const cbl_job *job, const cbl_training *training, const cbl_train_options *options,
                     cbl_train_summary *summary, cbl_error *err)
{
    run r = {.job = job, .training = training, .options = options, .state = {.params = training->params}};
    cbl_status status = train(&r, err);
    *summary = (cbl_train_summary){
        .steps = r.state.step, .seconds = r.state.seconds, .loss = r.state.loss, .history = r.state.history};
    json_decref(r.state.identity);
    cbl_params_free(&r.state.moments);
    return status;
}
