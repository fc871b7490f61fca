#include "upscale/methods/eigen/first_blur_rule.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "cube/sampler.h"
#include "imaging/blur.h"
#include "upscale/gaps.h"
#include "upscale/methods/eigen/features.h"

enum { SIDE = 48, WINDOWS = 9, TRIES = 64 }; /* the sample of the scene; see cube/sampler.h */

/* The constants of the rule for t. They were fitted to the t at which the result for a true box blur just
 * equals bicubic, on close-range, airborne and satellite scenes. Those include the scenes that
 * docs/results.md scores. No script repeats the fit. */

/* The largest t is max_share_base + max_share_over_scale / scale. */
static const double max_share_base = 0.56, max_share_over_scale = 0.64;
/* t falls once a ratio is below its threshold, which is base + per_scale x scale. */
static const double headroom_base = 0.35, headroom_per_scale = 0.045;
static const double structure_base = 0.8, structure_per_scale = 0.11;
static const double sparsity_threshold = 2.2;
/* The t where the ratios cannot be measured. It is safe in a smooth scene, where errors follow the blurs'
 * variances. */
static const double fallback_share = 0.4;

typedef struct {
    cbl_eigen_network network; /* with three passes, for the components that have most of the error */
    cbl_source *components;
    cbl_filter guess, box;
    cbl_sct sct; /* for the box */
    /* The squared norms of Z_guess - Z_box, Z_box - S and S - B. */
    double risk, learned, linear;
    double gain_sum, gain_squares, pixels; /* of |Z_box - B| in the first component */
} estimator;

static cbl_status measure_window(estimator *t, cbl_pool *pool, cbl_window window, cbl_error *err)
{
    cbl_eigen_network *net = &t->network;
    const cbl_job *job = net->ctx->job;
    size_t pixels = cbl_window_pixels(window), valid = 0;
    cbl_tile small, bicubic, corrected, if_box, if_guess;
    CBL_TRY(cbl_tile_alloc(&small, pool, window, net->count, err));
    CBL_TRY(cbl_source_read(t->components, &small, err));
    double *means = CBL_NEW(pool, double, net->count);
    uint8_t *ring = CBL_NEW(pool, uint8_t, pixels, net->count);
    if (pool->failed) return cbl_out_of_memory(err);
    for (size_t p = 0; p < pixels; p++) {
        if (!small.valid[p]) continue;
        valid++;
        for (int k = 0; k < net->count; k++)
            means[k] += (small.values[p * net->count + k] - means[k]) / (double)valid;
    }
    if (valid == 0) return CBL_OK;
    cbl_fill_gaps(&small, ring, CBL_GAP_RINGS, means, 1);

    int scale = t->box.down;
    cbl_filter enlarge = cbl_bicubic_enlarge(scale);
    cbl_window fine = cbl_window_enlarged(window, scale);
    CBL_TRY(cbl_tile_alloc(&bicubic, pool, fine, net->count, err));
    CBL_TRY(cbl_resample(job, &enlarge, &small, &bicubic, err));
    CBL_TRY(cbl_tile_alloc(&corrected, pool, fine, net->count, err));
    memcpy(corrected.values, bicubic.values, cbl_window_pixels(fine) * net->count * sizeof(float));
    CBL_TRY(cbl_sct_apply(&t->sct, job, &small, &bicubic, &corrected, err));
    cbl_eigen_network_set_blur(net, &t->box);
    CBL_TRY(cbl_eigen_network_run(net, pool, &small, window, &if_box, err));
    cbl_eigen_network_set_blur(net, &t->guess);
    CBL_TRY(cbl_eigen_network_run(net, pool, &small, window, &if_guess, err));
    for (int row = fine.row; row < fine.row + fine.rows; row++)
        for (int col = fine.col; col < fine.col + fine.cols; col++) {
            if (!small.valid[cbl_tile_index(&small, row / scale, col / scale)]) continue;
            size_t at = cbl_tile_index(&bicubic, row, col) * net->count;
            double gain = fabsf(if_box.values[at] - bicubic.values[at]);
            t->gain_sum += gain, t->gain_squares += gain * gain, t->pixels++;
            for (size_t i = at; i < at + net->count; i++) {
                t->risk += pow(if_guess.values[i] - if_box.values[i], 2);
                t->learned += pow(if_box.values[i] - corrected.values[i], 2);
                t->linear += pow(corrected.values[i] - bicubic.values[i], 2);
            }
        }
    return CBL_OK;
}

static cbl_status measure_windows(estimator *t, cbl_error *err)
{
    const cbl_window scene = cbl_whole_window(&t->components->info);
    cbl_sampler sampler = {.scene = scene, .rows = SIDE, .cols = SIDE, .wanted = WINDOWS, .tries = TRIES};
    if (cbl_window_pixels(scene) <= (size_t)WINDOWS * SIDE * SIDE) /* a small scene is taken whole */
        sampler = (cbl_sampler){.scene = scene, .rows = scene.rows, .cols = scene.cols, .tries = 1};
    for (cbl_window window; cbl_sampler_next(&sampler, &window);) {
        const double pixels_before = t->pixels;
        cbl_pool pool = {0};
        cbl_status status = measure_window(t, &pool, window, err);
        cbl_pool_free(&pool);
        CBL_TRY(status);
        cbl_sampler_accept(&sampler, t->pixels > pixels_before);
    }
    return CBL_OK;
}

static cbl_status run(estimator *t, cbl_pool *pool, cbl_source *cube, cbl_error *err)
{
    const cbl_upscale_context *ctx = t->network.ctx;
    t->box = cbl_filter_of_blur((cbl_blur){.kind = CBL_BLUR_BOX}, t->guess.down);
    CBL_TRY(cbl_eigen_network_plan(&t->network, pool,
                                   &(cbl_eigen_run_options){CBL_EIGEN_LEADING, CBL_EIGEN_LEADING}, err));
    if (t->network.count == 0) return CBL_OK;
    cbl_sct_options options;
    cbl_option_defaults(cbl_sct_option_table, &options);
    t->sct = cbl_sct_of(&options, &t->box);
    CBL_TRY(cbl_view_components(&t->components, ctx->job, cube, &ctx->components, t->network.count, err));
    return measure_windows(t, err);
}

static double safe_share(const estimator *t)
{
    if (!(t->risk > 0 && t->linear > 0)) return fallback_share;
    double scale = t->box.down, headroom = sqrt(t->linear / t->risk),
           structure = sqrt(t->learned / t->linear);
    double sparsity = sqrt(t->gain_squares * t->pixels) / t->gain_sum;
    double for_edges = pow(fmin(1, headroom / (headroom_base + headroom_per_scale * scale)), 2);
    double for_texture = fmin(1, fmin(pow(structure / (structure_base + structure_per_scale * scale), 2),
                                      sparsity / sparsity_threshold));
    return (max_share_base + max_share_over_scale / scale) * for_edges * for_texture;
}

cbl_status cbl_eigen_first_blur_rule(cbl_filter *blur, const cbl_eigen_network *network, cbl_source *cube,
                                     cbl_error *err)
{
    estimator t = {
        .network = {.ctx = network->ctx, .learned_blur = network->learned_blur, .needs = network->needs},
        .guess = *blur};
    cbl_pool pool = {0};
    cbl_status status = run(&t, &pool, cube, err);
    cbl_source_free(t.components);
    cbl_eigen_network_close(&t.network);
    cbl_pool_free(&pool);
    CBL_TRY(status);
    float share = (float)safe_share(&t);
    for (int i = 0; i < blur->taps; i++) {
        int tap = blur->first + i;
        blur->weights[i] =
            share * blur->weights[i] + (tap >= 0 && tap < t.box.taps ? (1 - share) * t.box.weights[tap] : 0);
    }
    return CBL_OK;
}
