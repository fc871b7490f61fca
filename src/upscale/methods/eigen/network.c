#include "upscale/methods/eigen/network.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "imaging/blur.h"
#include "upscale/frequency_response.h"
#include "upscale/methods/eigen/features.h"

enum { SCT_ROUNDS = 4 };  /* the network leaves little to correct, and fewer rounds have a shorter reach */
enum { MAIN_REACH = 12 }; /* nearly all of the result of any network comes from within this many pixels */
/* The network's result is taken up to the first distance from data. It sees the second distance further,
 * where the image then ends for it. */
enum { RESIDUAL_REACH = 1, CONTEXT_REACH = 3 };
/* Unless the user says otherwise, a cube gets about this many pixels through the network, within limits. */
enum { PIXEL_PASSES = 480000, MIN_PASSES = 5, MAX_PASSES = 20 };
enum { MIN_COMPONENTS = 2 }; /* these are sharpened however noisy the rest is */
/* A component with less than this share of the first one's variance does not get the network. */
static const double min_variance = 1e-5;
/* The error that a component's second pass removes, as a share of what its first does. */
static const double second_pass_benefit = 0.04;
/* What the network leaves alone in a noisy cube makes most of the error, and hides what a weak pass gains. So
 * a cube too large for over MIN_PASSES gets only those whose benefit is this share of that variance. */
static const double min_large_benefit = 0.125;
/* The high-passed image of a scene has about this many times the variance of its finest detail. */
static const double scene_ratio = 8, noise_ratio = 0.8;
/* The share of a component's variance by which the network's result, reduced again, misses its input. */
static const double network_error = 0.01;

cbl_status cbl_eigen_network_open(cbl_eigen_network *net, const cbl_upscale_context *ctx, cbl_error *err)
{
    const cbl_model *model = ctx->config->model;
    const cbl_graph *graph = &model->graph;
    cbl_shape in = cbl_graph_shape(graph, graph->count ? 0 : -1),
              out = cbl_graph_shape(graph, graph->count - 1);
    if ((in.c != CBL_EIGEN_INPUTS && in.c != CBL_EIGEN_PLAIN_INPUTS) || out.c != 1 ||
        out.w != in.w * model->scale || out.h != in.h * model->scale)
        return cbl_fail(err, CBL_ERR_INPUT, "the network of %s is not one of eigen's", model->name);
    net->ctx = ctx;
    CBL_TRY(cbl_parse_blur_filter(&net->learned_blur, model->blur, model->scale, err));
    return cbl_stream_measure(&net->needs, ctx->job, graph, err);
}

static cbl_eigen_component plan_component(const cbl_components *all, int k)
{
    double noise = all->noise_is_bound ? 0 : fmin(all->noises[k], all->variances[k]);
    return (cbl_eigen_component){.level =
                                     sqrt(scene_ratio * (all->variances[k] - noise) + noise_ratio * noise),
                                 .noise = sqrt(noise),
                                 .share = all->noise_is_bound ? cbl_component_share(all, k) : 1,
                                 .passes = 1};
}

/* Allots passes greedily, where they remove the most error: to the next component, or to doubling the passes
 * of one that is already chosen. It stops at one that removes under `min_benefit` times the variance of the
 * components that are left out. */
static void allot_passes(cbl_eigen_network *net, int budget, int max_components, double min_benefit)
{
    const cbl_components *all = &net->ctx->components;
    double floor = fmax(min_variance * all->variances[0], (1 + all->spread) * all->noise * all->noise);
    while (budget > 0) {
        int best = net->count;
        double best_benefit =
            best < max_components && all->variances[best] > floor ? all->variances[best] : 0;
        for (int k = 0; k < net->count; k++) {
            int passes = net->components[k].passes;
            double benefit = second_pass_benefit * all->variances[k] / passes / passes;
            if (benefit > best_benefit && passes < CBL_SYMMETRY_COUNT && passes <= budget)
                best = k, best_benefit = benefit;
        }
        double left_out = 0;
        for (int k = net->count + (best == net->count); k < all->count; k++) left_out += all->variances[k];
        if (best_benefit == 0 || (net->count >= MIN_COMPONENTS && best_benefit < min_benefit * left_out))
            return;
        if (best == net->count) {
            net->components[net->count++] = plan_component(all, best);
            budget--;
        } else {
            budget -= net->components[best].passes;
            net->components[best].passes *= 2;
        }
    }
}

cbl_status cbl_eigen_network_plan(cbl_eigen_network *net, cbl_pool *pool,
                                  const cbl_eigen_run_options *options, cbl_error *err)
{
    const cbl_components *all = &net->ctx->components;

    if (all->count == 0) return CBL_OK;
    const cbl_cube_info *info = net->ctx->info;
    size_t affordable = PIXEL_PASSES / ((size_t)CBL_MAX(info->rows, net->ctx->config->min_rows) * info->cols);
    int passes =
        options->passes ? options->passes : (int)CBL_MAX(MIN_PASSES, CBL_MIN(affordable, MAX_PASSES));
    if (!(net->components = CBL_NEW(pool, cbl_eigen_component, options->components)))
        return cbl_out_of_memory(err);
    const bool is_sparing =
        !options->passes && passes == MIN_PASSES && !net->ctx->config->model->has_first_rules;
    allot_passes(net, passes, CBL_MIN(options->components, all->count), is_sparing ? min_large_benefit : 0);
    int count = net->count;
    if (count == 0) return CBL_OK;
    float *shares = CBL_NEW(pool, float, count);
    if (!shares) return cbl_out_of_memory(err);
    for (int k = 0; k < count; k++) {
        double error = network_error * all->variances[k];
        shares[k] = (float)(error / (error + all->noises[k]));
    }
    net->damping = cbl_sct_diagonal_damping(pool, shares, count);
    return net->damping ? CBL_OK : cbl_out_of_memory(err);
}

/* The pixels around a core in which the residual is needed. */
static int residual_margin(const cbl_eigen_network *net)
{
    return net->sct.margin + (net->ctx->config->scale != net->learned_blur.down);
}

/* The pixels around a core that the network reads. The outer ones of a deep network hardly change its result,
 * and the residual beyond the core counts only through the tails of SCT. What the two do together is below
 * rounding, so their margins overlap. */
static int input_margin(const cbl_eigen_network *net)
{
    const int reach = net->needs.reach;
    return CBL_MAX(reach, residual_margin(net) + CBL_MIN(reach, MAIN_REACH));
}

void cbl_eigen_network_set_blur(cbl_eigen_network *net, const cbl_filter *blur)
{
    const cbl_sct_options *wanted = net->ctx->config->sct;
    net->conversion = cbl_blur_conversion(blur, &net->learned_blur);
    cbl_eigen_blur_terms(net->blur_terms, blur, &net->learned_blur);
    if (wanted) {
        cbl_sct_options options = *wanted;
        options.rounds = CBL_MIN(options.rounds, SCT_ROUNDS);
        net->sct = cbl_sct_of(&options, blur);
        net->sct.damping = net->damping;
    }
    net->margin = input_margin(net) + CBL_EIGEN_HIGH_PASS_MARGIN + cbl_filter_margin(&net->conversion);
}

void cbl_eigen_network_close(cbl_eigen_network *net)
{
    for (int i = 0; i < CBL_COUNT(net->streams); i++) {
        cbl_stream_free(net->streams[i]);
        net->streams[i] = NULL;
    }
}

cbl_eigen_inputs cbl_eigen_inputs_of(const cbl_eigen_network *net, int component)
{
    cbl_eigen_inputs inputs = {.count = cbl_graph_shape(&net->ctx->config->model->graph, 0).c};
    for (int i = 0; i < CBL_EIGEN_IMAGES; i++) {
        inputs.sources[i] = i ? CBL_MIN(i, net->count) - 1 : component;
        inputs.gains[i] = i <= net->count ? (float)(1 / net->components[inputs.sources[i]].level) : 0;
        inputs.offsets[CBL_EIGEN_IMAGES + i] =
            inputs.gains[i] * (float)net->components[inputs.sources[i]].noise;
    }
    for (int i = 0; i < CBL_EIGEN_BLUR_TERMS; i++) {
        inputs.sources[CBL_EIGEN_PLAIN_INPUTS + i] = component;
        inputs.gains[CBL_EIGEN_PLAIN_INPUTS + i] = inputs.gains[0] * net->blur_terms[i];
    }
    return inputs;
}

cbl_symmetry cbl_eigen_symmetry(int index)
{
    /* In this order, any first few differ as much as they can. */
    static const cbl_symmetry order[CBL_SYMMETRY_COUNT] = {0, 3, 1, 2, 4, 7, 5, 6};
    return order[index];
}

/* One run of the network: one component, under one of the square's symmetries. */
typedef struct {
    const cbl_eigen_network *network;
    const cbl_tile *detail;
    cbl_tile *residual;
    cbl_window input, wanted; /* on the small grid */
    int component;
    cbl_symmetry symmetry;
    int passes_done, passes;
    const uint8_t *distances; /* as in cbl_stream_image */
} pass;

/* Takes a pixel of the network's image, enlarged by `scale`, to the cube's. */
static void locate(const pass *p, int scale, int *row, int *col)
{
    cbl_window input = cbl_window_enlarged(p->input, scale);
    const cbl_pixel_position from = cbl_symmetry_source(p->symmetry, input.rows, input.cols, *row, *col);
    *row = input.row + from.row;
    *col = input.col + from.col;
}

static int cols_of(const pass *p)
{
    return p->symmetry & CBL_TRANSPOSE ? p->input.rows : p->input.cols;
}

static cbl_status write_features(void *context, int first, int count, float *values, cbl_error *err)
{
    (void)err;
    const pass *p = context;
    const cbl_eigen_inputs inputs = cbl_eigen_inputs_of(p->network, p->component);
    for (int r = first; r < first + count; r++)
        for (int c = 0; c < cols_of(p); c++, values += inputs.count) {
            int row = r, col = c;
            locate(p, 1, &row, &col);
            const float *x = cbl_tile_pixel(p->detail, row, col);
            for (int i = 0; i < inputs.count; i++)
                values[i] = inputs.gains[i] * x[inputs.sources[i]] + inputs.offsets[i];
        }
    return CBL_OK;
}

static cbl_status add_residual(void *context, int first, int count, const float *values, cbl_error *err)
{
    (void)err;
    const pass *p = context;
    const cbl_eigen_component *component = &p->network->components[p->component];
    int scale = p->network->learned_blur.down;
    float weight = (float)(component->level * component->share / component->passes);
    cbl_window to = p->residual->window;
    const int cols = cols_of(p);
    for (int r = first * scale; r < (first + count) * scale; r++) {
        const uint8_t *distances = p->distances ? p->distances + (size_t)(r / scale) * cols : NULL;
        for (int c = 0; c < cols * scale; c++, values++) {
            if (distances && distances[c / scale]) continue;
            int row = r, col = c;
            locate(p, scale, &row, &col);
            if (cbl_window_holds(to, row, col))
                cbl_tile_pixel(p->residual, row, col)[p->component] += weight * *values;
        }
    }
    return CBL_OK;
}

static cbl_status report(void *context, double fraction, cbl_error *err)
{
    const pass *p = context;
    const cbl_upscale_context *ctx = p->network->ctx;
    return ctx->report(ctx->pipeline, p->network->reports ? (p->passes_done + fraction) / p->passes : 0, err);
}

static int rows_of(const pass *p)
{
    return p->symmetry & CBL_TRANSPOSE ? p->input.cols : p->input.rows;
}

/* NULL if the tile has data everywhere, or when out of memory. */
static const uint8_t *distances_of(const pass *p, cbl_pool *pool)
{
    const cbl_footprint *footprint = p->network->footprint;
    if (!footprint || !footprint->distances) return NULL;
    uint8_t *distances = CBL_NEW(pool, uint8_t, cbl_window_pixels(p->input)), *to = distances;
    for (int r = 0; distances && r < rows_of(p); r++)
        for (int c = 0; c < cols_of(p); c++) {
            int row = r, col = c;
            locate(p, 1, &row, &col);
            const int distance = cbl_footprint_distance(footprint, row, col);
            *to++ = (uint8_t)CBL_MAX(distance - RESIDUAL_REACH, 0);
        }
    return distances;
}

static cbl_stream_image image_of(pass *p, cbl_pool *pool)
{
    p->distances = distances_of(p, pool);
    cbl_window wanted = p->wanted;
    wanted.row -= p->input.row;
    wanted.col -= p->input.col;
    wanted = cbl_symmetry_window(p->symmetry, p->input.rows, p->input.cols, wanted);
    return (cbl_stream_image){.rows = rows_of(p),
                              .distances = p->distances,
                              .context_reach = CONTEXT_REACH,
                              .first = wanted.row,
                              .end = wanted.row + wanted.rows,
                              .read_rows = write_features,
                              .write_rows = add_residual,
                              .report = report,
                              .context = p};
}

/* Runs passes that are all upright, or all transposed. */
static cbl_status run_images(cbl_eigen_network *net, const cbl_stream_image *images, int count,
                             cbl_error *err)
{
    const cbl_upscale_context *ctx = net->ctx;
    const pass *first = images->context;
    const bool transposed = first->symmetry & CBL_TRANSPOSE;
    cbl_stream **stream = &net->streams[transposed];
    if (!*stream || net->stream_cols[transposed] != cols_of(first)) {
        cbl_stream_free(*stream);
        net->stream_cols[transposed] = cols_of(first);
        const cbl_stream_config config = {
            .cols = cols_of(first), .pixels = (double)first->passes * ctx->info->rows * ctx->info->cols};
        CBL_TRY(cbl_stream_compile(stream, ctx->job, &ctx->config->model->graph, config, err));
    }
    return cbl_stream_run(*stream, images, count, err);
}

/* Runs the passes that are upright, or else those that are transposed. */
static cbl_status run_passes(cbl_eigen_network *net, pass *p, bool transposed, cbl_error *err)
{
    cbl_pool pool = {0};
    pass *passes = CBL_NEW(&pool, pass, p->passes);
    cbl_stream_image *images = CBL_NEW(&pool, cbl_stream_image, p->passes);
    cbl_status status = pool.failed ? cbl_out_of_memory(err) : CBL_OK;
    int count = 0;
    for (p->component = 0; !status && p->component < net->count; p->component++)
        for (int i = 0; i < net->components[p->component].passes; i++) {
            p->symmetry = cbl_eigen_symmetry(i);
            if ((bool)(p->symmetry & CBL_TRANSPOSE) != transposed) continue;
            passes[count] = *p;
            images[count] = image_of(&passes[count], &pool);
            count++;
            p->passes_done++;
        }
    if (count) status = pool.failed ? cbl_out_of_memory(err) : run_images(net, images, count, err);
    cbl_pool_free(&pool);
    if (net->frees_streams) cbl_eigen_network_close(net);
    return status;
}

/* Adds what bicubic misses to `residual`, which is on the network's own fine grid. */
static cbl_status run_network(cbl_eigen_network *net, const cbl_tile *detail, cbl_window core,
                              cbl_tile *residual, cbl_error *err)
{
    pass p = {.network = net,
              .detail = detail,
              .residual = residual,
              .wanted = cbl_window_reduced(residual->window, net->learned_blur.down)};
    p.input = cbl_window_grow(core, input_margin(net), detail->window);
    if (net->footprint) {
        p.input = cbl_footprint_bounds(net->footprint, p.input, RESIDUAL_REACH + CONTEXT_REACH);
        p.wanted = cbl_footprint_bounds(net->footprint, p.wanted, RESIDUAL_REACH);
        if (!p.wanted.rows) return CBL_OK;
    }
    for (int k = 0; k < net->count; k++) p.passes += net->components[k].passes;
    CBL_TRY(run_passes(net, &p, false, err));
    return run_passes(net, &p, true, err);
}

/* Takes the network's own fine grid to the result's. */
static cbl_filter remaining_enlargement(const cbl_eigen_network *net)
{
    const int scale = net->ctx->config->scale, own_scale = net->learned_blur.down;
    return scale == own_scale ? cbl_identity_filter() : cbl_bicubic_resize(scale, own_scale);
}

double cbl_eigen_result_bytes(const cbl_eigen_network *net, cbl_tile_size size, int margin)
{
    const double block = net->learned_blur.down * net->learned_blur.down;
    return (double)(net->count * sizeof(float) + sizeof(bool)) *
           ((block + 2) * cbl_pixels_with_margin(size, margin + residual_margin(net)) +
            2 * (double)cbl_window_pixels(size.input));
}

double cbl_eigen_stream_bytes(const cbl_eigen_network *net, cbl_tile_size size)
{
    const bool transposes = net->components[0].passes > CBL_TRANSPOSE;
    const double upright = (double)(net->needs.column_bytes * size.input.cols + net->needs.fixed_bytes),
                 transposed = transposes *
                              (double)(net->needs.column_bytes * size.input.rows + net->needs.fixed_bytes);
    return net->frees_streams ? fmax(upright, transposed) : upright + transposed;
}

/* Reduces both parts of the result without enlarging either, and finds SCT's correction from that. */
static cbl_status find_correction(const cbl_eigen_network *net, cbl_pool *pool, const cbl_tile *small,
                                  cbl_eigen_result *result, cbl_error *err)
{
    const cbl_job *job = net->ctx->job;
    const cbl_filter bicubic = cbl_bicubic_enlarge(net->sct.down.down), rest = remaining_enlargement(net),
                     of_converted = cbl_filter_chain(&bicubic, &net->sct.down),
                     of_residual = cbl_filter_chain(&rest, &net->sct.down);
    const cbl_window w = cbl_window_reduced(result->residual.window, net->learned_blur.down);
    cbl_tile *error = &result->correction;
    CBL_TRY(cbl_tile_alloc(error, pool, w, net->count, err));
    CBL_TRY(cbl_resample(job, &of_converted, &result->converted, error, err));
    CBL_TRY(cbl_resample_add(job, &of_residual, &result->residual, error, err));
    cbl_sct_find_error(job, small, error, w);
    return cbl_sct_invert(&net->sct, job, small, error, err);
}

cbl_status cbl_eigen_network_predict(cbl_eigen_network *net, cbl_pool *pool, const cbl_tile *small,
                                     cbl_window core, cbl_eigen_result *result, cbl_error *err)
{
    const cbl_job *job = net->ctx->job;
    const cbl_window wanted = cbl_window_grow(core, residual_margin(net), small->window);
    cbl_tile detail, *converted = &result->converted;
    CBL_TRY(cbl_tile_alloc(converted, pool, small->window, net->count, err));
    CBL_TRY(cbl_tile_alloc(&detail, pool, small->window, net->count, err));
    CBL_TRY(cbl_tile_alloc(&result->residual, pool, cbl_window_enlarged(wanted, net->learned_blur.down),
                           net->count, err));
    /* Adding to untouched memory would fault twice on each page, and interrupt the other threads. */
    memset(result->residual.values, 0, cbl_value_count(&result->residual) * sizeof(float));
    CBL_TRY(cbl_resample(job, &net->conversion, small, converted, err));
    CBL_TRY(cbl_eigen_high_pass(job, converted, &detail, err));
    CBL_TRY(run_network(net, &detail, core, &result->residual, err));
    for (size_t i = 0; i < cbl_value_count(converted); i++)
        converted->values[i] = small->values[i] + (float)net->components[i % net->count].share *
                                                      (converted->values[i] - small->values[i]);
    return net->ctx->config->sct ? find_correction(net, pool, small, result, err) : CBL_OK;
}

cbl_status cbl_eigen_network_enlarge(const cbl_eigen_network *net, const cbl_eigen_result *result,
                                     cbl_tile *fine, cbl_error *err)
{
    const cbl_job *job = net->ctx->job;
    const cbl_filter bicubic = cbl_bicubic_enlarge(net->ctx->config->scale),
                     rest = remaining_enlargement(net);
    CBL_TRY(cbl_resample(job, &rest, &result->residual, fine, err));
    CBL_TRY(cbl_resample_add(job, &bicubic, &result->converted, fine, err));
    return net->ctx->config->sct ? cbl_resample_add(job, &net->sct.up, &result->correction, fine, err)
                                 : CBL_OK;
}

cbl_status cbl_eigen_network_run(cbl_eigen_network *net, cbl_pool *pool, const cbl_tile *small,
                                 cbl_window core, cbl_tile *fine, cbl_error *err)
{
    CBL_TRY(cbl_tile_alloc(fine, pool, cbl_window_enlarged(core, net->ctx->config->scale), net->count, err));
    cbl_pool work = {0};
    cbl_eigen_result result;
    cbl_status status = cbl_eigen_network_predict(net, &work, small, core, &result, err);
    if (!status) status = cbl_eigen_network_enlarge(net, &result, fine, err);
    cbl_pool_free(&work);
    return status;
}
