/* Trains a network on pairs of patches, and then scores it against bicubic. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "imaging/blur.h"
#include "nn/loss.h"
#include "upscale/network.h"
#include "upscale/pairs.h"
#include "upscale/whitening.h"

enum { LOSS_L1, LOSS_L2 };
enum { DEFAULT_STEPS = 2000, SCORED_PIXELS = 1 << 15, WHITENING_BATCHES = 32 };
/* The part of --minutes that is left for scoring and saving. */
static const double closing_share = 0.05, most_closing_minutes = 0.25;

typedef struct {
    cbl_upscaler_fit *fit;
    const cbl_fit_options *options;
    cbl_scenes scenes;
    cbl_pair_source pairs;
    cbl_net *net;
    int output;
    float *sharp;
    cbl_whitening whitening;
    cbl_params moved; /* those that are learned, with the whitened weights in place of the first layer's */
    json_t *identity;
    cbl_pool pool;
} trainer;

static cbl_status predict_batch(const trainer *t, cbl_random *random, cbl_error *err)
{
    if (t->options->whiten) cbl_whitening_forward(&t->whitening);
    t->fit->model->params.version++;
    CBL_TRY(
        cbl_draw_pairs(&t->pairs, random, t->options->batch, cbl_net_value(t->net, 0).data, t->sharp, err));
    cbl_net_forward(t->net);
    return CBL_OK;
}

static cbl_status train_step(void *context, int step, cbl_random *random, double *loss, cbl_error *err)
{
    (void)step;
    const trainer *t = context;
    CBL_TRY(predict_batch(t, random, err));
    *loss = (t->options->loss == LOSS_L1 ? cbl_loss_l1 : cbl_loss_l2)(t->net, t->output, t->sharp);
    cbl_net_backward(t->net);
    if (t->options->whiten) cbl_whitening_backward(&t->whitening);
    return CBL_OK;
}

/* Scores at most as many batches as a tenth of the steps, so that it adds little to a short run. */
static cbl_status score(trainer *t, cbl_error *err)
{
    cbl_tensor bicubic = cbl_net_value(t->net, 0), estimate = cbl_net_value(t->net, t->output);
    size_t batches = cbl_divide_up(SCORED_PIXELS, cbl_positions(bicubic.shape));
    batches = CBL_MIN(batches, cbl_divide_up(t->fit->summary.steps, 10));
    cbl_random random = cbl_random_stream(t->fit->job->seed, UINT64_MAX / 2);
    double before = 0, after = 0;
    t->pairs.augment = CBL_AUGMENT_NONE;
    for (size_t batch = 0; batch < batches; batch++) {
        CBL_TRY(predict_batch(t, &random, err));
        for (size_t i = 0; i < cbl_elements(bicubic.shape); i++) {
            double old_error = bicubic.data[i] - t->sharp[i], new_error = estimate.data[i] - t->sharp[i];
            before += old_error * old_error;
            after += new_error * new_error;
        }
    }
    t->fit->gain = 10 * log10(before / after);
    return CBL_OK;
}

static cbl_status prepare(trainer *t, cbl_error *err)
{
    const cbl_upscaler_fit *fit = t->fit;
    const cbl_fit_options *o = t->options;
    cbl_model *model = fit->model;
    t->pairs =
        (cbl_pair_source){fit->job, &t->scenes, .side = o->patch, .snr = fit->snr, .augment = o->augment};
    CBL_TRY(cbl_blur_filter(&t->pairs.blur, model->blur, model->scale, err));
    cbl_status status =
        cbl_net_compile(&t->net, fit->job, &model->graph, &(cbl_net_config){o->batch, .training = true}, err);
    if (status) return cbl_context(err, status, "with batch=%d and patch=%d", o->batch, o->patch);
    t->output = model->graph.count - 1;
    t->sharp = CBL_NEW(&t->pool, float, cbl_elements(cbl_net_value(t->net, t->output).shape));
    CBL_TRY(cbl_scenes_load(&t->scenes, &t->pool, fit->job, fit->cubes, fit->cube_count, o->patch, err));
    t->identity =
        json_pack("{s:O, s:i, s:s, s:o, s:I}", "options", model->options, "scale", model->scale, "blur",
                  model->blur, "noise", cbl_json_real(fit->snr), "cubes", (json_int_t)t->scenes.checksum);
    return t->identity && t->sharp ? CBL_OK : cbl_out_of_memory(err);
}

static cbl_status initialise(trainer *t, cbl_error *err)
{
    const cbl_job *job = t->fit->job;
    cbl_params *params = &t->fit->model->params;
    cbl_params_initialise(params, job->seed);
    if (!(t->moved.items = CBL_NEW(&t->pool, cbl_param *, params->count))) return cbl_out_of_memory(err);
    for (int i = 0; i < params->count; i++) {
        cbl_param *param = params->items[i];
        if (t->options->biases || param->kind != CBL_PARAM_OFFSET)
            t->moved.items[t->moved.count++] = param;
        else
            memset(param->value, 0, param->count * sizeof(float));
    }
    if (!t->options->whiten) return CBL_OK;

    cbl_tensor input = cbl_net_value(t->net, 0);
    cbl_random random = cbl_random_stream(job->seed, UINT64_MAX / 4);
    CBL_TRY(cbl_whitening_start(&t->whitening, &t->pool, job, params->items[0], err));
    t->moved.items[0] = &t->whitening.free_weights;
    for (int batch = 0; batch < WHITENING_BATCHES; batch++) {
        CBL_TRY(cbl_draw_pairs(&t->pairs, &random, t->options->batch, input.data, t->sharp, err));
        cbl_whitening_observe(&t->whitening, input);
    }
    return cbl_whitening_finish(&t->whitening, err);
}

static cbl_status train(trainer *t, cbl_error *err)
{
    CBL_TRY(prepare(t, err));
    CBL_TRY(initialise(t, err));
    cbl_optimiser optimiser = {t->options->optimiser,
                               t->options->rate,
                               CBL_COSINE,
                               .warmup = 0.03,
                               .momentum = 0.9,
                               .decay = t->options->optimiser == CBL_ADAM ? t->options->decay : 0,
                               .clip = 1};
    cbl_training training = {&t->moved,    .groups = {{"", 0, optimiser}}, .phases = {{"loss", train_step}},
                             .context = t, .default_steps = DEFAULT_STEPS, .identity = t->identity};
    cbl_train_options limits = *t->fit->limits;
    double spent = cbl_now() - limits.start_time;
    if (spent > 60 * limits.minutes / 2)
        cbl_notice(
            t->fit->job,
            "reading and preparing the cubes took %.1f s, which leaves little of --minutes for training",
            spent);
    limits.minutes -= fmin(closing_share * limits.minutes, most_closing_minutes);
    CBL_TRY(cbl_train(t->fit->job, &training, &limits, &t->fit->summary, err));
    return score(t, err);
}

cbl_status cbl_network_fit(cbl_upscaler_fit *fit, const cbl_fit_options *options, cbl_error *err)
{
    trainer t = {.fit = fit, .options = options};
    cbl_status status = train(&t, err);
    json_decref(t.identity);
    cbl_net_free(t.net);
    cbl_pool_free(&t.pool);
    return status;
}
