/* Every op's gradients against finite differences, alone and in the forms that the planner fuses. */
#include <math.h>

#include "base/numbers.h"
#include "nn/layers.h"
#include "nn/loss.h"
#include "nn/op.h"
#include "nn/recurrent.h"
#include "support/numbers.h"

enum { BATCH = 4, PROBES = 24 };

static int image(cbl_graph *g)
{
    return cbl_input(g, "x", 1, 7, 6, 4);
}

static int volume(cbl_graph *g)
{
    return cbl_input(g, "x", 6, 5, 4, 2);
}

static const cbl_sliding uneven = {{3, 2, 3}, {2, 1, 3}, {1, 0, 2}};

#define NETWORK(name, output)                                                                                \
    static int name(cbl_graph *g)                                                                            \
    {                                                                                                        \
        return output;                                                                                       \
    }

NETWORK(conv_3x3, cbl_conv2d(g, "c", image(g), 5, 3, 1))
NETWORK(conv_wide, cbl_conv2d(g, "c", cbl_input(g, "x", 1, 9, 11, 18), 17, 3, 1))
NETWORK(conv_1x1, cbl_conv2d(g, "c", image(g), 19, 1, 1))
NETWORK(conv_strided, cbl_conv2d(g, "c", image(g), 5, 3, 4))
NETWORK(conv_1x1_strided, cbl_conv2d(g, "c", image(g), 5, 1, 2))
NETWORK(conv_1d,
        cbl_conv(g, "c", cbl_input(g, "x", 13, 1, 1, 1), 3, (cbl_sliding){{4, 1, 1}, {1, 1, 1}, {0}}))
NETWORK(conv_3d, cbl_conv(g, "c", volume(g), 3, uneven))
NETWORK(dense, cbl_dense(g, "d", volume(g), 5))
NETWORK(batch_norm, cbl_batch_norm(g, "n", image(g)))
NETWORK(max_pool, cbl_max_pool(g, volume(g), uneven))
NETWORK(mean_pool, cbl_mean_pool(g, volume(g), uneven))
NETWORK(global_mean, cbl_global_mean(g, image(g)))
NETWORK(relu, cbl_relu(g, image(g)))
NETWORK(leaky_relu, cbl_leaky_relu(g, image(g), 0.3))
NETWORK(sigmoid, cbl_sigmoid(g, image(g)))
NETWORK(hyperbolic_tangent, cbl_tanh(g, image(g)))
NETWORK(pixel_shuffle, cbl_pixel_shuffle(g, cbl_input(g, "x", 2, 3, 2, 18), 3))
NETWORK(dropout, cbl_dropout(g, image(g), 0.4))
NETWORK(reshape, cbl_reshape(g, volume(g), 2, 3, 8, 5))
NETWORK(crop, cbl_crop(g, volume(g), (int[]){1, 0, 2, 1}, (int[]){4, 3, 2, 1}))
NETWORK(transposed_3d, cbl_conv_transposed(g, "t", volume(g), 3, uneven, (int[]){1, 0, 2}))
NETWORK(transposed_1x1, cbl_conv_transposed(g, "t", image(g), 3, cbl_square(1, 1, 0), NULL))

/* Each of the three reads a tensor with gaps, and adds to a gradient that another has started. */
static int rearranged_views(cbl_graph *g)
{
    int x = image(g), parts[] = {cbl_tanh(g, x), cbl_sigmoid(g, x)};
    int grown = cbl_relu(g, cbl_conv_transposed(g, "t", parts[0], 2, cbl_square(4, 2, 1), NULL));
    int flat[] = {cbl_reshape(g, grown, 1, 7, 6, 8), cbl_reshape(g, parts[1], 1, 7, 6, 4),
                  cbl_dropout(g, parts[0], 0.5),
                  cbl_crop(g, parts[1], (int[]){0, 0, 0, 1}, (int[]){1, 7, 6, 2})};
    int first = cbl_dense(g, "d1", cbl_concat(g, flat, 4), 3);
    return cbl_add(g, first, cbl_dense(g, "d2", cbl_concat(g, parts, 2), 3));
}

static int sequence(cbl_graph *g)
{
    return cbl_input(g, "x", 5, 1, 1, 3);
}

NETWORK(plain_cell, cbl_recurrent(g, "r", sequence(g), CBL_CELL_PLAIN, 4))
NETWORK(lstm, cbl_recurrent(g, "r", sequence(g), CBL_CELL_LSTM, 4))
NETWORK(pretanh, cbl_recurrent(g, "r", sequence(g), CBL_CELL_PRETANH, 4))

/* One layer used twice, on views with gaps. */
static int stacked_grus(cbl_graph *g)
{
    int first = cbl_recurrent(g, "r", sequence(g), CBL_CELL_GRU, 3);
    return cbl_concat(g, (int[]){first, cbl_recurrent(g, "r", first, CBL_CELL_GRU, 3)}, 2);
}

static int sums_and_copies(cbl_graph *g)
{
    int x = image(g), twice = cbl_add(g, x, x);
    return cbl_concat(g, (int[]){x, twice, twice}, 3);
}

static int residual_block(cbl_graph *g)
{
    int x = image(g);
    int y = cbl_relu(g, cbl_batch_norm(g, "n1", cbl_conv2d(g, "c1", x, 4, 3, 1)));
    y = cbl_relu(g, cbl_add(g, cbl_batch_norm(g, "n2", cbl_conv2d(g, "c2", y, 4, 3, 1)), x));
    return cbl_add(g, y, cbl_conv2d(g, "c3", y, 4, 3, 1));
}

/* Nested views, a dense layer on a view with gaps, and one layer used three times. */
static int shared_dense_block(cbl_graph *g)
{
    int parts[3], x = image(g);
    for (int i = 0; i < 3; i++) x = parts[i] = cbl_tanh(g, cbl_conv2d(g, "shared", x, 4, 3, 1));
    int first_two = cbl_conv2d(g, "mix", cbl_concat(g, parts, 2), 2, 1, 1);
    int all = cbl_concat(g, (int[]){cbl_concat(g, parts, 3), first_two}, 2);
    int from_all = cbl_dense(g, "d1", all, 3);
    return cbl_add(g, from_all, cbl_dense(g, "d2", parts[1], 3));
}

static int (*const networks[])(cbl_graph *) = {
    conv_3x3, conv_wide,  conv_1x1,      conv_strided,       conv_1x1_strided, conv_1d,
    conv_3d,  dense,      batch_norm,    max_pool,           mean_pool,        global_mean,
    relu,     leaky_relu, sigmoid,       hyperbolic_tangent, pixel_shuffle,    dropout,
    reshape,  crop,       transposed_3d, transposed_1x1,     rearranged_views, plain_cell,
    lstm,     pretanh,    stacked_grus,  sums_and_copies,    residual_block,   shared_dense_block,
};

typedef struct {
    cbl_job job;
    cbl_params params;
    cbl_graph graph;
    cbl_net *net;
    int output;
    cbl_random random;
    const float *target;
    const int *labels;
    double (*loss)(cbl_net *, int, const float *);
} fixture;

static void set_up(fixture *f, int (*network)(cbl_graph *), int threads)
{
    *f = (fixture){.job = cbl_job_default(), .graph = {.params = &f->params}, .loss = cbl_loss_l2};
    f->job.threads = threads;
    f->job.precision = CBL_PRECISION_FP32;
    f->output = network(&f->graph);
    cbl_net_config config = {.batch = BATCH, .training = true, .input_gradients = true};
    assert_ok(cbl_net_compile(&f->net, &f->job, &f->graph, &config, &err));
    for (int i = 0; i < f->params.count; i++) f->params.items[i]->deviation += 0.1;
    cbl_params_initialise(&f->params, 1);
    cbl_tensor x = cbl_net_value(f->net, 0);
    fill_random(&f->random, x.data, cbl_elements(x.shape));
    f->target = random_values(&f->random, cbl_elements(cbl_net_value(f->net, f->output).shape));
}

static void tear_down(fixture *f)
{
    cbl_net_free(f->net);
    cbl_graph_free(&f->graph);
    cbl_params_free(&f->params);
}

static double loss(fixture *f)
{
    f->params.version++;
    cbl_net_forward(f->net);
    return f->labels ? cbl_loss_cross_entropy(f->net, f->output, f->labels)
                     : f->loss(f->net, f->output, f->target);
}

/* The smallest gap between a gradient and the central and one-sided differences. A step that crosses the kink
 * of a ReLU or a maximum spoils the difference on that side, and a tiny one drowns in rounding. */
static double gap_to_differences(fixture *f, float *x, double gradient, double tolerance)
{
    float value = *x, step = 0.04F;
    double here = loss(f), gap = INFINITY;
    for (int attempt = 0; attempt < 5 && gap > tolerance; attempt++, step /= 4) {
        *x = value + step;
        double above = (loss(f) - here) / step - gradient;
        *x = value - step;
        double below = (here - loss(f)) / step - gradient;
        gap = fmin(gap, fmin(fabs(above + below) / 2, fmin(fabs(above), fabs(below))));
    }
    *x = value;
    return gap;
}

/* To 1% of the tensor's largest gradient. */
static void check_tensor(fixture *f, const char *name, float *values, const float *gradients, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++) largest = fmax(largest, fabsf(gradients[i]));
    for (int probe = 0; probe < PROBES; probe++) {
        size_t i = cbl_random_below(&f->random, count);
        double tolerance = 0.01 * largest + 2e-5,
               gap = gap_to_differences(f, values + i, gradients[i], tolerance);
        if (!(gap <= tolerance))
            fail_msg("%s[%zu]: the gradient %g is off by %g", name, i, gradients[i], gap);
    }
}

static void check_gradients(fixture *f)
{
    /* Twice, as nothing of an earlier pass may linger. */
    for (int pass = 0; pass < 2; pass++) {
        cbl_params_clear_gradients(&f->params);
        loss(f);
        cbl_net_backward(f->net);
    }
    cbl_tensor x = cbl_net_value(f->net, 0);
    check_tensor(f, f->graph.nodes[f->output].op->name, x.data, cbl_net_gradient(f->net, 0).data,
                 cbl_elements(x.shape));
    for (int i = 0; i < f->params.count; i++) {
        cbl_param *param = f->params.items[i];
        check_tensor(f, param->name, param->value, param->gradient, param->count);
    }
}

TEST(every_op_matches_finite_differences)
{
    const cbl_op *unchecked[] = {
#define CBL_OP(name) &cbl_op_##name,
#include "nn/ops/list.h"
#undef CBL_OP
    };
    for (int i = 0; i < CBL_COUNT(networks); i++)
        for (int threads = 1; threads <= 3; threads += 2) {
            fixture f;
            set_up(&f, networks[i], threads);
            check_gradients(&f);
            for (int node = 0; node < f.graph.count; node++)
                for (int op = 0; op < CBL_COUNT(unchecked); op++)
                    if (unchecked[op] == f.graph.nodes[node].op) unchecked[op] = NULL;
            tear_down(&f);
        }
    for (int op = 0; op < CBL_COUNT(unchecked); op++)
        if (unchecked[op]) fail_msg("no network here uses %s", unchecked[op]->name);
}

TEST(the_other_losses_match_finite_differences)
{
    fixture f;
    set_up(&f, dense, 1);
    f.loss = cbl_loss_l1;
    check_gradients(&f);
    f.loss = cbl_loss_logistic;
    check_gradients(&f);
    f.labels = (const int[BATCH]){4, -1, 0, 4};
    check_gradients(&f);
    tear_down(&f);
}

TEST(gradients_add_up_over_passes)
{
    fixture f;
    set_up(&f, residual_block, 2);
    const cbl_param *weight = f.params.items[0];
    loss(&f);
    cbl_net_backward(f.net);
    float *twice = copy_values(weight->gradient, weight->count);
    for (size_t i = 0; i < weight->count; i++) twice[i] *= 2;
    loss(&f);
    cbl_net_backward(f.net);
    assert_all_near(weight->gradient, twice, weight->count, 1e-5);
    tear_down(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_op_matches_finite_differences),
        SCRATCH_TEST(the_other_losses_match_finite_differences),
        SCRATCH_TEST(gradients_add_up_over_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
