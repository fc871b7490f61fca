/* A ridge's weights against the conditions for their minimum, in plain loops. */
#include <math.h>

#include "classify/methods/cascade/ridge.h"
#include "support/numbers.h"

enum { COUNT = 500, CHANNELS = 5, FIRST = 1, INPUTS = 3, CLASSES = 3 };
static const double LAMBDA = 0.3;

static float values[COUNT][CHANNELS], scores[COUNT][CLASSES];
static cbl_patch patches[COUNT];
static int classes[COUNT];
static const cbl_samples samples = {
    .patches = {COUNT, 1, CHANNELS, patches}, .class_count = CLASSES, .classes = classes};

static double kernel_at(const cbl_ridge *r, const double *z, int centre)
{
    double distance = 0;
    for (int d = 0; d < r->dims; d++) distance += pow(z[d] - r->centres[centre * r->dims + d], 2);
    return exp(-r->gamma * distance);
}

static double kernel_of_sample(const cbl_ridge *r, int sample, int centre)
{
    double z[INPUTS] = {0};
    for (int d = 0; d < r->dims; d++)
        for (int c = 0; c < INPUTS; c++)
            z[d] += r->axes[d * INPUTS + c] * (values[sample][FIRST + c] - r->offsets[c]);
    return kernel_at(r, z, centre);
}

static cbl_ridge fit(size_t centres, double deadline, size_t *used)
{
    cbl_random random = cbl_random_stream(3, 0);
    for (int i = 0; i < COUNT; i++) {
        fill_random(&random, values[i], CHANNELS);
        classes[i] = i % CLASSES;
        values[i][FIRST + classes[i]] += 1;
        values[i][FIRST] = 1000 * values[i][FIRST] + 5000;
        patches[i].corner = values[i];
        for (int k = 0; k < CLASSES; k++) scores[i][k] = 0;
    }
    const cbl_job job = {.threads = 2, .ram = 1 << 28};
    cbl_ridge r;
    assert_ok(cbl_ridge_init(
        &r, &scratch_pool, &job, &samples,
        &(cbl_metric){
            .features = {.first = FIRST, .inputs = INPUTS}, .floor = 1, .power = 0.5, .dims = INPUTS},
        centres, &err));
    assert_int_equal(r.dims, INPUTS);
    r.gamma = 2;
    assert_ok(cbl_ridge_solve(&r, &scratch_pool, &job, &samples, LAMBDA, deadline, used, &err));
    cbl_ridge_add_scores(scores[0], NULL, &r, patches, COUNT,
                         CBL_NEW(&scratch_pool, float, cbl_ridge_scratch_size(&r)));
    return r;
}

TEST(with_every_sample_a_centre_the_residual_is_lambda_times_the_weight)
{
    size_t used;
    const cbl_ridge r = fit(COUNT, INFINITY, &used);
    for (int i = 0; i < COUNT; i++) {
        const int k = i / 7 % CLASSES;
        double score = 0;
        for (int c = 0; c < COUNT; c++) score += r.weights[k * COUNT + c] * kernel_of_sample(&r, i, c);
        assert_near(scores[i][k], score, 1e-4);
        assert_near((k == classes[i]) - score, LAMBDA * r.weights[k * COUNT + i], 1e-4);
    }
}

TEST(with_fewer_centres_the_gradient_vanishes)
{
    size_t used;
    const cbl_ridge r = fit(30, INFINITY, &used);
    assert_int_equal(used, COUNT);
    assert_in_range(r.count, 28, 30);
    for (int c = 0; c < r.count; c++) {
        const int k = c % CLASSES;
        const float *centre = r.centres + (size_t)c * INPUTS;
        const double z[INPUTS] = {centre[0], centre[1], centre[2]};
        double pull = 0, penalty = 0;
        for (int i = 0; i < COUNT; i++)
            pull += kernel_of_sample(&r, i, c) * ((k == classes[i]) - scores[i][k]);
        for (int j = 0; j < r.count; j++)
            penalty += LAMBDA * kernel_at(&r, z, j) * r.weights[k * r.count + j];
        assert_near(pull, penalty, 1e-3);
    }
    fit(30, 0, &used);
    assert_in_range(used, 30, COUNT / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(with_every_sample_a_centre_the_residual_is_lambda_times_the_weight),
        SCRATCH_TEST(with_fewer_centres_the_gradient_vanishes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
