/* Trains a network as the discriminator D of an auxiliary-classifier GAN. From noise and a class, a
 * generator G makes a sample. D predicts whether a sample is real, and its class. With
 *     Ls = log P(real | real) + log P(generated | generated),    Lc = log P(its class | sample),
 * D raises Ls + Lc, and G raises log P(real | generated) + Lc. Unlabelled samples enter only Ls.
 * Pre-training has no classes, and so is a plain GAN.
 * Source: Odena, Olah and Shlens, "Conditional image synthesis with auxiliary classifier GANs", ICML 2017.
 * Our choices: at those equal weights D learns G's early mistakes as classes, and classifies badly, so
 * options weigh down Ls and the generated samples in D's objective. G's noise is uniform, and its output
 * linear, as standardised samples have no bounds. Batch norm's running statistics follow real samples alone.
 */
#include "classify/methods/networks/gan/adversarial.h"

#include <string.h>

#include "classify/methods/networks/training/pretraining.h"
#include "classify/methods/networks/training/stages.h"
#include "classify/methods/networks/training/supervised.h"

enum { NOISE = 100, PRETRAINING_MAPS = 16 };
static const double GAN_MOMENTUM = 0.5, PRETRAINING_RATE = 0.002;

typedef struct {
    cbl_network *network;
    int classes; /* 0 in pre-training */
    int maps;
    float adversarial, generated;
    bool unlabelled;

    cbl_layers layers; /* D, and the parameters of both */
    cbl_graph generator_graph;
    int realness, sample; /* nodes of D and of G */
    cbl_net *generator, *discriminator;
    cbl_net *discriminator_for_g; /* D again, compiled to pass gradients on to G */
    int *targets;                 /* of the labelled batch, and of the generated one */
    float *real_targets;
    cbl_params statistics; /* a copy of D's batch norm statistics */
} gan;

static double scale_loss(cbl_net *net, int node, double loss, float weight)
{
    const cbl_tensor gradient = cbl_net_gradient(net, node);
    for (size_t i = 0; i < cbl_elements(gradient.shape); i++) gradient.data[i] *= weight;
    return weight * loss;
}

/* Whether D should take a batch for real, and the weights of its two losses. */
typedef struct {
    bool is_real;
    float real_weight, class_weight;
} batch_targets;

/* Runs D forward and backward on the batch at its input. Returns the loss. */
static double run_discriminator(const gan *t, cbl_net *net, batch_targets targets, cbl_random *random)
{
    const int scores = t->network->scores;
    for (int i = 0; i < t->network->options->batch; i++) t->real_targets[i] = targets.is_real;
    cbl_net_seed(net, cbl_random_bits(random));
    cbl_net_forward(net);
    double loss = scale_loss(net, t->realness, cbl_loss_logistic(net, t->realness, t->real_targets),
                             targets.real_weight);
    if (t->classes)
        loss +=
            scale_loss(net, scores, cbl_smoothed_loss(net, scores, t->targets, t->network->recipe->smoothing),
                       targets.class_weight);
    cbl_net_backward(net);
    return loss;
}

/* Runs D on G's last samples, and then restores its batch norm statistics. */
static double run_on_generated(gan *t, cbl_net *net, batch_targets targets, cbl_random *random)
{
    const cbl_tensor samples = cbl_net_value(t->generator, t->sample);
    memcpy(cbl_net_value(net, CBL_PATCH_NODE).data, samples.data,
           cbl_elements(samples.shape) * sizeof(float));
    cbl_params_copy_matching(&t->statistics, &t->layers.params);
    const double loss = run_discriminator(t, net, targets, random);
    cbl_params_copy_matching(&t->layers.params, &t->statistics);
    return loss;
}

static void generate(const gan *t, cbl_random *random)
{
    const cbl_tensor codes = cbl_net_value(t->generator, 0);
    for (int slot = 0; slot < codes.shape.n; slot++) {
        float *code = cbl_tensor_at(codes, slot);
        for (int i = 0; i < NOISE; i++) code[i] = (float)(2 * cbl_random_uniform(random) - 1);
        for (int k = 0; k < t->classes; k++) code[NOISE + k] = k == t->targets[slot];
    }
    cbl_net_forward(t->generator);
}

static cbl_status train_discriminator(void *context, int step, cbl_random *random, double *loss,
                                      cbl_error *err)
{
    (void)step, (void)err;
    gan *t = context;
    const cbl_batches *batches = &t->network->batches;
    const int batch = t->network->options->batch;
    const float real_weight = t->adversarial / (t->classes && t->unlabelled ? 2 : 1);
    float *input = cbl_net_value(t->discriminator, CBL_PATCH_NODE).data;
    if (t->unlabelled) {
        cbl_draw_unlabelled(input, batches, batch, random);
        *loss += run_discriminator(t, t->discriminator, (batch_targets){true, real_weight, 0}, random);
    }
    if (t->classes) {
        cbl_draw_samples(input, t->targets, batches, batch, random);
        *loss += run_discriminator(t, t->discriminator, (batch_targets){true, real_weight, 1}, random);
    }
    generate(t, random);
    *loss +=
        run_on_generated(t, t->discriminator, (batch_targets){false, t->adversarial, t->generated}, random);
    return CBL_OK;
}

/* Trains G on the generated samples that D has just learned from. */
static cbl_status train_generator(void *context, int step, cbl_random *random, double *loss, cbl_error *err)
{
    (void)step, (void)err;
    gan *t = context;
    *loss = run_on_generated(t, t->discriminator_for_g, (batch_targets){true, 1, 1}, random);
    const cbl_tensor gradient = cbl_net_gradient(t->discriminator_for_g, CBL_PATCH_NODE);
    memcpy(cbl_net_gradient(t->generator, t->sample).data, gradient.data,
           cbl_elements(gradient.shape) * sizeof(float));
    cbl_net_backward(t->generator);
    return CBL_OK;
}

static cbl_status build(gan *t, cbl_error *err)
{
    const cbl_network *network = t->network;
    cbl_layers_copy(&t->layers, network, t->classes ? network->scores : network->features);
    cbl_graph *d = &t->layers.graph, *g = &t->generator_graph;
    t->realness =
        cbl_graph_set_deviation(d, cbl_dense(d, "realness", network->features, 1), CBL_OUTPUT_DEVIATION);
    for (int i = 0; i < d->params->count; i++)
        if (d->params->items[i]->kind == CBL_PARAM_STATISTIC &&
            !cbl_params_add(&t->statistics, d->params->items[i]))
            return cbl_out_of_memory(err);
    g->params = d->params;
    t->sample = cbl_generator(g, cbl_input(g, "code", 1, 1, 1, NOISE + t->classes),
                              cbl_graph_shape(&network->layers.graph, CBL_PATCH_NODE), t->maps);
    cbl_layers_initialise(&t->layers, network);

    cbl_net_config config = {.batch = network->options->batch, .training = true};
    CBL_TRY(cbl_net_compile(&t->generator, network->job, g, &config, err));
    const int outputs[] = {t->realness, network->scores};
    config.outputs = outputs;
    config.output_count = t->classes ? 2 : 1;
    CBL_TRY(cbl_net_compile(&t->discriminator, network->job, d, &config, err));
    config.input_gradients = true;
    CBL_TRY(cbl_net_compile(&t->discriminator_for_g, network->job, d, &config, err));
    t->targets = CBL_NEW(&g->pool, int, config.batch);
    t->real_targets = CBL_NEW(&g->pool, float, config.batch);
    return g->pool.failed ? cbl_out_of_memory(err) : CBL_OK;
}

static cbl_status run(gan *t, cbl_optimiser optimiser, cbl_error *err)
{
    cbl_network *network = t->network;
    const cbl_training training = {
        .params = &t->layers.params,
        .groups = {{CBL_GENERATOR, 1, optimiser}, {"", 0, optimiser}},
        .phases = {{"discriminator", train_discriminator}, {"generator", train_generator}},
        .context = t};
    cbl_status status = build(t, err);
    if (!status)
        status = t->classes ? cbl_network_train(network, training, err)
                            : cbl_network_pretrain(network, training, 1, err);
    if (!status) cbl_params_copy_matching(&network->layers.params, &t->layers.params);
    cbl_net_free(t->generator);
    cbl_net_free(t->discriminator);
    cbl_net_free(t->discriminator_for_g);
    cbl_graph_free(&t->generator_graph);
    cbl_params_free(&t->statistics);
    cbl_layers_free(&t->layers);
    return status;
}

cbl_status cbl_pretrain_gan(cbl_network *network, cbl_error *err)
{
    gan t = {.network = network, .maps = PRETRAINING_MAPS, .adversarial = 1, .unlabelled = true};
    return run(
        &t,
        (cbl_optimiser){
            .rule = CBL_ADAM, .rate = PRETRAINING_RATE, .schedule = CBL_COSINE, .momentum = GAN_MOMENTUM},
        err);
}

static cbl_status train(cbl_network *network, cbl_error *err)
{
    const cbl_gan_options *o = network->fit->options;
    gan t = {.network = network,
             .classes = network->fit->samples.class_count,
             .maps = o->maps,
             .adversarial = (float)o->adversarial,
             .generated = (float)o->generated,
             .unlabelled = o->unlabelled};
    return run(&t, network->optimiser, err);
}

cbl_status cbl_gan_input(const void *options, cbl_method_input *wanted, cbl_error *err)
{
    CBL_TRY(cbl_network_input(options, wanted, err));
    wanted->needs_unlabelled |= ((const cbl_gan_options *)options)->unlabelled;
    return CBL_OK;
}

cbl_status cbl_fit_gan(cbl_fit *fit, int steps, cbl_error *err)
{
    cbl_network_recipe recipe = {.build = cbl_discriminator,
                                 .steps = steps,
                                 .optimiser = CBL_ADAM_COSINE(0.1),
                                 .smoothing = 0.1f,
                                 .train = train};
    if (((const cbl_network_options *)fit->options)->preset == CBL_PRESET_ARTICLE) {
        recipe.optimiser = (cbl_optimiser){CBL_ADAM, .schedule = CBL_CONSTANT};
        recipe.smoothing = 0;
    }
    recipe.optimiser.momentum = GAN_MOMENTUM;
    return cbl_fit_network(fit, &recipe, err);
}
