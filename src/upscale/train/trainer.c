#include "upscale/train/trainer.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "nn/loss.h"

enum { DEFAULT_STEPS = 2000, SCORED_PIXELS = 1 << 15, WHITENING_BATCHES = 32 };
/* The part of --minutes that is left for scoring and saving. */
static const double closing_share = 0.05, most_closing_minutes = 0.25;

static int output_of(const cbl_regression *r)
{
    return r->fit->model->graph.count - 1;
}

static cbl_status draw_batch(const cbl_regression *r, cbl_random *random, bool scoring, cbl_error *err)
{
    return r->draw(r->context, random, scoring, r->batch, cbl_net_value(r->net, 0).data, r->wanted, err);
}

static void predict(const cbl_regression *r)
{
    if (r->whitens) cbl_whitening_forward(&r->whitening);
    r->fit->model->params.version++;
    cbl_net_forward(r->net);
}

static cbl_status train_step(void *context, int step, cbl_random *random, double *loss, cbl_error *err)
{
    (void)step;
    const cbl_regression *r = context;
    CBL_TRY(draw_batch(r, random, false, err));
    predict(r);
    *loss = (r->squared_error ? cbl_loss_l2 : cbl_loss_l1)(r->net, output_of(r), r->wanted);
    cbl_net_backward(r->net);
    if (r->whitens) cbl_whitening_backward(&r->whitening);
    return CBL_OK;
}

/* Scores at most as many batches as a tenth of the steps, so that it adds little to a short run. */
static cbl_status score(const cbl_regression *r, cbl_error *err)
{
    cbl_tensor input = cbl_net_value(r->net, 0), estimate = cbl_net_value(r->net, output_of(r));
    size_t batches = cbl_divide_up(SCORED_PIXELS, cbl_positions(input.shape));
    batches = CBL_MIN(batches, cbl_divide_up(r->fit->summary.steps, 10));
    cbl_random random = cbl_random_stream(r->fit->job->seed, UINT64_MAX / 2);
    double before = 0, after = 0;
    for (size_t batch = 0; batch < batches; batch++) {
        CBL_TRY(draw_batch(r, &random, true, err));
        predict(r);
        for (size_t i = 0; i < cbl_elements(estimate.shape); i++) {
            before += pow((r->predicts_residual ? 0 : input.data[i]) - r->wanted[i], 2);
            after += pow(estimate.data[i] - r->wanted[i], 2);
        }
    }
    r->fit->gain = 10 * log10(before / after);
    return CBL_OK;
}

cbl_status cbl_regression_compile(cbl_regression *r, int patch, cbl_error *err)
{
    cbl_net_config config = {r->batch, .training = true};
    cbl_status status = cbl_net_compile(&r->net, r->fit->job, &r->fit->model->graph, &config, err);
    if (status) return cbl_context(err, status, "with batch=%d and patch=%d", r->batch, patch);
    r->wanted = CBL_NEW(&r->pool, float, cbl_elements(cbl_net_value(r->net, output_of(r)).shape));
    return r->wanted ? CBL_OK : cbl_out_of_memory(err);
}

static cbl_status whiten(cbl_regression *r, cbl_error *err)
{
    const cbl_job *job = r->fit->job;
    cbl_random random = cbl_random_stream(job->seed, UINT64_MAX / 4);
    CBL_TRY(cbl_whitening_start(&r->whitening, &r->pool, job, r->moved.items[0], err));
    r->moved.items[0] = &r->whitening.free_weights;
    for (int batch = 0; batch < WHITENING_BATCHES; batch++) {
        CBL_TRY(draw_batch(r, &random, false, err));
        cbl_whitening_observe(&r->whitening, cbl_net_value(r->net, 0));
    }
    return cbl_whitening_finish(&r->whitening, err);
}

static cbl_status initialise(cbl_regression *r, cbl_error *err)
{
    const cbl_model *start = r->fit->start;
    cbl_params *params = &r->fit->model->params;
    cbl_params_initialise(params, r->fit->job->seed);
    if (!(r->moved.items = CBL_NEW(&r->pool, cbl_param *, params->count))) return cbl_out_of_memory(err);
    for (int i = 0; i < params->count; i++) {
        cbl_param *param = params->items[i];
        if (r->learns_biases || param->kind != CBL_PARAM_OFFSET)
            r->moved.items[r->moved.count++] = param;
        else
            memset(param->value, 0, param->count * sizeof(float));
    }
    if (!start) return r->whitens ? whiten(r, err) : CBL_OK;
    r->whitens = false; /* its coordinates suit only random weights */
    if (cbl_params_borrow(params, &start->params) < params->count / 2)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "%s has layers of other sizes; see its options with 'cubelens info'", start->name);
    return CBL_OK;
}

cbl_status cbl_regression_train(cbl_regression *r, uint32_t checksum, cbl_error *err)
{
    cbl_upscaler_fit *fit = r->fit;
    const cbl_model *model = fit->model;
    r->identity =
        json_pack("{s:O, s:i, s:s, s:o, s:I}", "options", model->options, "scale", model->scale, "blur",
                  model->blur, "noise", cbl_json_real(fit->snr), "cubes", (json_int_t)checksum);
    if (!r->identity) return cbl_out_of_memory(err);
    CBL_TRY(initialise(r, err));
    cbl_optimiser optimiser = r->optimiser;
    optimiser.warmup = 0.03;
    optimiser.momentum = 0.9;
    optimiser.clip = 1;
    cbl_training training = {&r->moved,    .groups = {{"", 0, optimiser}}, .phases = {{"loss", train_step}},
                             .context = r, .default_steps = DEFAULT_STEPS, .identity = r->identity};
    cbl_train_options limits = *fit->limits;
    double spent = cbl_now() - limits.start_time;
    if (spent > 60 * limits.minutes / 2)
        cbl_notice(
            fit->job,
            "reading and preparing the cubes took %.1f s, which leaves little of --minutes for training",
            spent);
    limits.minutes -= fmin(closing_share * limits.minutes, most_closing_minutes);
    CBL_TRY(cbl_train(fit->job, &training, &limits, &fit->summary, err));
    return score(r, err);
}

void cbl_regression_free(cbl_regression *r)
{
    json_decref(r->identity);
    cbl_net_free(r->net);
    cbl_pool_free(&r->pool);
}
