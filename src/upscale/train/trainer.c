#include "upscale/train/trainer.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "nn/loss.h"

enum { DEFAULT_STEPS = 2000, SCORED_PIXELS = 1 << 15, WHITENING_BATCHES = 32 };
/* The part of --minutes that is left for scoring and saving. */
static const double closing_share = 0.05, max_closing_minutes = 0.25;

static const double warmup_share = 0.03, momentum = 0.9, max_gradient_norm = 1;

static int output_of(const cbl_upscaler_trainer *trainer)
{
    return trainer->fit->model->graph.count - 1;
}

static cbl_status draw_batch(const cbl_upscaler_trainer *trainer, cbl_random *random, bool scoring,
                             cbl_error *err)
{
    return trainer->draw(trainer->context, random, scoring, trainer->batch,
                         cbl_net_value(trainer->net, 0).data, trainer->targets, err);
}

static void predict(const cbl_upscaler_trainer *trainer)
{
    if (trainer->whitens) cbl_whitening_forward(&trainer->whitening);
    trainer->fit->model->params.version++;
    cbl_net_forward(trainer->net);
}

static cbl_status train_step(void *context, int step, cbl_random *random, double *loss, cbl_error *err)
{
    cbl_upscaler_trainer *trainer = context;
    trainer->step = step;
    CBL_TRY(draw_batch(trainer, random, false, err));
    predict(trainer);
    *loss = (trainer->loss ? trainer->loss : cbl_loss_l1)(trainer->net, output_of(trainer), trainer->targets);
    cbl_net_backward(trainer->net);
    if (trainer->whitens) cbl_whitening_backward(&trainer->whitening);
    return CBL_OK;
}

/* Scores at most as many batches as a tenth of the steps, so that it adds little to a short run. */
static cbl_status score(cbl_upscaler_trainer *trainer, cbl_error *err)
{
    cbl_tensor input = cbl_net_value(trainer->net, 0),
               estimate = cbl_net_value(trainer->net, output_of(trainer));
    size_t batches = cbl_divide_up(SCORED_PIXELS, cbl_positions(input.shape));
    batches = CBL_MIN(batches, cbl_divide_up(trainer->fit->summary.steps, 10));
    cbl_random random = cbl_random_stream(trainer->fit->job->seed, UINT64_MAX / 2);
    double before = 0, after = 0;
    trainer->step = trainer->fit->summary.steps - 1;
    for (size_t batch = 0; batch < batches; batch++) {
        CBL_TRY(draw_batch(trainer, &random, true, err));
        predict(trainer);
        for (size_t i = 0; i < cbl_elements(estimate.shape); i++) {
            before += pow((trainer->predicts_residual ? 0 : input.data[i]) - trainer->targets[i], 2);
            after += pow(estimate.data[i] - trainer->targets[i], 2);
        }
    }
    trainer->fit->gain = 10 * log10(before / after);
    return CBL_OK;
}

cbl_status cbl_upscaler_trainer_compile(cbl_upscaler_trainer *trainer, int patch, cbl_error *err)
{
    cbl_net_config config = {trainer->batch, .training = true};
    cbl_status status =
        cbl_net_compile(&trainer->net, trainer->fit->job, &trainer->fit->model->graph, &config, err);
    if (status) return cbl_context(err, status, "with batch=%d and patch=%d", trainer->batch, patch);
    trainer->targets =
        CBL_NEW(&trainer->pool, float, cbl_elements(cbl_net_value(trainer->net, output_of(trainer)).shape));
    return trainer->targets ? CBL_OK : cbl_out_of_memory(err);
}

static cbl_status whiten(cbl_upscaler_trainer *trainer, cbl_error *err)
{
    const cbl_job *job = trainer->fit->job;
    cbl_random random = cbl_random_stream(job->seed, UINT64_MAX / 4);
    CBL_TRY(cbl_whitening_start(&trainer->whitening, &trainer->pool, job, trainer->learned.items[0], err));
    trainer->learned.items[0] = &trainer->whitening.free_weights;
    for (int batch = 0; batch < WHITENING_BATCHES; batch++) {
        CBL_TRY(draw_batch(trainer, &random, false, err));
        cbl_whitening_observe(&trainer->whitening, cbl_net_value(trainer->net, 0));
    }
    return cbl_whitening_finish(&trainer->whitening, err);
}

static cbl_status initialise(cbl_upscaler_trainer *trainer, cbl_error *err)
{
    const cbl_model *start = trainer->fit->start;
    cbl_params *params = &trainer->fit->model->params;
    cbl_params_initialise(params, trainer->fit->job->seed);
    if (!(trainer->learned.items = CBL_NEW(&trainer->pool, cbl_param *, params->count)))
        return cbl_out_of_memory(err);
    for (int i = 0; i < params->count; i++) {
        cbl_param *param = params->items[i];
        if (trainer->learns_biases || param->kind != CBL_PARAM_OFFSET)
            trainer->learned.items[trainer->learned.count++] = param;
        else
            memset(param->value, 0, param->count * sizeof(float));
    }
    if (!start) return trainer->whitens ? whiten(trainer, err) : CBL_OK;
    trainer->whitens = false; /* whitened coordinates suit only weights that start at random */
    if (cbl_params_copy_matching(params, &start->params) < params->count / 2)
        return cbl_fail(err, CBL_ERR_USAGE,
                        "%s has layers of other sizes; see its options with 'cubelens info'", start->name);
    return CBL_OK;
}

cbl_status cbl_upscaler_trainer_run(cbl_upscaler_trainer *trainer, uint32_t checksum, cbl_error *err)
{
    cbl_upscaler_fit *fit = trainer->fit;
    const cbl_model *model = fit->model;
    trainer->identity =
        json_pack("{s:O, s:i, s:s, s:o, s:I}", "options", model->options, "scale", model->scale, "blur",
                  model->blur, "noise", cbl_json_real(fit->snr), "cubes", (json_int_t)checksum);
    if (!trainer->identity) return cbl_out_of_memory(err);
    CBL_TRY(initialise(trainer, err));
    cbl_optimiser optimiser = trainer->optimiser;
    optimiser.warmup = warmup_share;
    optimiser.momentum = momentum;
    optimiser.clip = max_gradient_norm;
    cbl_training training = {.params = &trainer->learned,
                             .groups = {{"", 0, optimiser}},
                             .phases = {{"loss", train_step}},
                             .context = trainer,
                             .default_steps = DEFAULT_STEPS,
                             .identity = trainer->identity};
    cbl_train_options limits = *fit->limits;
    double elapsed = cbl_now() - limits.start_time;
    if (elapsed > 60 * limits.minutes / 2)
        cbl_notice(
            fit->job,
            "reading and preparing the cubes took %.1f s, which leaves little of --minutes for training",
            elapsed);
    limits.minutes -= fmin(closing_share * limits.minutes, max_closing_minutes);
    CBL_TRY(cbl_train(fit->job, &training, &limits, &fit->summary, err));
    return score(trainer, err);
}

void cbl_upscaler_trainer_free(cbl_upscaler_trainer *trainer)
{
    json_decref(trainer->identity);
    cbl_net_free(trainer->net);
    cbl_pool_free(&trainer->pool);
}
