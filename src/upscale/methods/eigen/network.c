#include "upscale/methods/eigen/network.h"

#include <math.h>

#include "base/numbers.h"
#include "imaging/blur.h"
#include "upscale/frequency_response.h"
#include "upscale/methods/eigen/features.h"

enum { SCT_ROUNDS = 4 }; /* the network leaves little to correct, and fewer rounds have a shorter reach */
/* Unless the user says otherwise, a cube gets about this many pixels through the network, within limits. */
enum { PIXEL_PASSES = 480000, FEWEST_PASSES = 5, MAX_PASSES = 20 };
static const double least_variance = 1e-5;    /* that gets the network, as a share of the first component's */
static const double second_view_worth = 0.04; /* beside the first */
/* The high-passed image of a scene has about this many times the variance of its finest detail. */
static const double scene_ratio = 8, noise_ratio = 0.8;
/* The share of a component's variance by which the network's result, reduced again, misses its input. */
static const double network_error = 0.01;

cbl_status cbl_sharpener_open(cbl_sharpener *s, const cbl_enlarger *enlarger, cbl_error *err)
{
    const cbl_model *model = enlarger->upscaling->model;
    const cbl_graph *graph = &model->graph;
    cbl_shape in = cbl_graph_shape(graph, graph->count ? 0 : -1),
              out = cbl_graph_shape(graph, graph->count - 1);
    if (in.c != CBL_EIGEN_INPUTS || out.c != 1 || out.w != in.w * model->scale ||
        out.h != in.h * model->scale)
        return cbl_fail(err, CBL_ERR_INPUT, "the network of %s is not one of eigen's", model->name);
    s->enlarger = enlarger;
    CBL_TRY(cbl_blur_filter(&s->learned_blur, model->blur, model->scale, err));
    return cbl_stream_measure(&s->needs, enlarger->job, graph, err);
}

static cbl_eigen_component plan_component(const cbl_components *all, int k)
{
    double noise = all->noise_is_bound ? 0 : fmin(all->noises[k], all->variances[k]);
    return (cbl_eigen_component){sqrt(scene_ratio * (all->variances[k] - noise) + noise_ratio * noise),
                                 sqrt(noise), all->noise_is_bound ? cbl_component_share(all, k) : 1,
                                 .views = 1};
}

/* Spends each pass where it removes the most error: on the next component, or on doubling the views of one.
 */
static void spend_passes(cbl_sharpener *s, int passes, int most_components)
{
    const cbl_components *all = &s->enlarger->components;
    double floor = fmax(least_variance * all->variances[0], (1 + all->spread) * all->noise * all->noise);
    while (passes > 0) {
        int best = s->count;
        double worth = best < most_components && all->variances[best] > floor ? all->variances[best] : 0;
        for (int k = 0; k < s->count; k++) {
            int views = s->components[k].views;
            double more = second_view_worth * all->variances[k] / views / views;
            if (more > worth && views < CBL_SYMMETRY_COUNT && views <= passes) best = k, worth = more;
        }
        if (worth == 0) return;
        if (best == s->count) {
            s->components[s->count++] = plan_component(all, best);
            passes--;
        } else {
            passes -= s->components[best].views;
            s->components[best].views *= 2;
        }
    }
}

cbl_status cbl_sharpener_choose(cbl_sharpener *s, cbl_pool *pool, const cbl_eigen_running *options,
                                cbl_error *err)
{
    const cbl_components *all = &s->enlarger->components;

    if (all->count == 0) return CBL_OK;
    size_t affordable = PIXEL_PASSES / cbl_window_pixels(cbl_whole_window(s->enlarger->info));
    int passes =
        options->passes ? options->passes : (int)CBL_MAX(FEWEST_PASSES, CBL_MIN(affordable, MAX_PASSES));
    if (!(s->components = CBL_NEW(pool, cbl_eigen_component, options->components)))
        return cbl_out_of_memory(err);
    spend_passes(s, passes, CBL_MIN(options->components, all->count));
    int count = s->count;
    if (count == 0) return CBL_OK;
    float *shares = CBL_NEW(pool, float, count);
    if (!shares) return cbl_out_of_memory(err);
    for (int k = 0; k < count; k++) {
        double error = network_error * all->variances[k];
        shares[k] = (float)(error / (error + all->noises[k]));
    }
    s->damping = cbl_sct_diagonal_damping(pool, shares, count);
    return s->damping ? CBL_OK : cbl_out_of_memory(err);
}

void cbl_sharpener_assume(cbl_sharpener *s, const cbl_filter *blur)
{
    const cbl_sct_options *wanted = s->enlarger->upscaling->sct;
    s->conversion = cbl_blur_conversion(blur, &s->learned_blur);
    if (wanted) {
        cbl_sct_options options = *wanted;
        options.rounds = CBL_MIN(options.rounds, SCT_ROUNDS);
        s->sct = cbl_sct_of(&options, blur);
        s->sct.damping = s->damping;
    }
    s->margin =
        s->sct.margin + 1 + s->needs.reach + CBL_EIGEN_HIGH_PASS_MARGIN + cbl_filter_margin(&s->conversion);
}

void cbl_sharpener_close(cbl_sharpener *s)
{
    for (int i = 0; i < CBL_COUNT(s->streams); i++) cbl_stream_free(s->streams[i]);
}

cbl_eigen_feed cbl_sharpener_feed(const cbl_sharpener *s, int component)
{
    cbl_eigen_feed feed;
    for (int i = 0; i < CBL_EIGEN_IMAGES; i++) {
        feed.sources[i] = i ? CBL_MIN(i, s->count) - 1 : component;
        feed.gains[i] = i <= s->count ? (float)(1 / s->components[feed.sources[i]].level) : 0;
        feed.noises[i] = feed.gains[i] * (float)s->components[feed.sources[i]].noise;
    }
    return feed;
}

cbl_symmetry cbl_eigen_symmetry(int index)
{
    /* In this order, any first few differ as much as they can. */
    static const cbl_symmetry order[CBL_SYMMETRY_COUNT] = {0, 3, 1, 2, 4, 7, 5, 6};
    return order[index];
}

/* One run of the network: one component, under one of the square's symmetries. */
typedef struct {
    const cbl_sharpener *sharpener;
    const cbl_tile *detail;
    cbl_tile *residual;
    cbl_window seen, wanted; /* on the small grid */
    int component;
    cbl_symmetry symmetry;
    int passes_done, passes;
} pass;

/* Takes a pixel of the network's image, enlarged by `scale`, to the cube's. */
static void locate(const pass *p, int scale, int *row, int *col)
{
    cbl_window seen = cbl_window_enlarged(p->seen, scale);
    const cbl_pixel_position from = cbl_symmetry_source(p->symmetry, seen.rows, seen.cols, *row, *col);
    *row = seen.row + from.row;
    *col = seen.col + from.col;
}

static int cols_of(const pass *p)
{
    return p->symmetry & CBL_TRANSPOSE ? p->seen.rows : p->seen.cols;
}

static cbl_status give_features(void *context, int first, int count, float *values, cbl_error *err)
{
    (void)err;
    const pass *p = context;
    const cbl_eigen_feed feed = cbl_sharpener_feed(p->sharpener, p->component);
    for (int r = first; r < first + count; r++)
        for (int c = 0; c < cols_of(p); c++, values += CBL_EIGEN_INPUTS) {
            int row = r, col = c;
            locate(p, 1, &row, &col);
            const float *x = cbl_tile_pixel(p->detail, row, col);
            for (int i = 0; i < CBL_EIGEN_IMAGES; i++) {
                values[i] = feed.gains[i] * x[feed.sources[i]];
                values[CBL_EIGEN_IMAGES + i] = feed.noises[i];
            }
        }
    return CBL_OK;
}

static cbl_status take_residual(void *context, int first, int count, const float *values, cbl_error *err)
{
    (void)err;
    const pass *p = context;
    const cbl_eigen_component *component = &p->sharpener->components[p->component];
    int scale = p->sharpener->learned_blur.down;
    float weight = (float)(component->level * component->share / component->views);
    cbl_window to = p->residual->window;
    for (int r = first * scale; r < (first + count) * scale; r++)
        for (int c = 0; c < cols_of(p) * scale; c++, values++) {
            int row = r, col = c;
            locate(p, scale, &row, &col);
            if (cbl_window_holds(to, row, col))
                cbl_tile_pixel(p->residual, row, col)[p->component] += weight * *values;
        }
    return CBL_OK;
}

static cbl_status report(void *context, double fraction, cbl_error *err)
{
    const pass *p = context;
    const cbl_enlarger *enlarger = p->sharpener->enlarger;
    return enlarger->report(enlarger->pipeline,
                            p->sharpener->reports ? (p->passes_done + fraction) / p->passes : 0, err);
}

static cbl_status run_pass(cbl_sharpener *s, pass *p, cbl_error *err)
{
    const cbl_enlarger *enlarger = s->enlarger;
    const bool transposed = p->symmetry & CBL_TRANSPOSE;
    cbl_stream **stream = &s->streams[transposed];
    if (!*stream || s->stream_cols[transposed] != cols_of(p)) {
        cbl_stream_free(*stream);
        s->stream_cols[transposed] = cols_of(p);
        CBL_TRY(cbl_stream_compile(stream, enlarger->job, &enlarger->upscaling->model->graph, cols_of(p),
                                   NULL, err));
    }
    cbl_window wanted = p->wanted;
    wanted.row -= p->seen.row;
    wanted.col -= p->seen.col;
    wanted = cbl_symmetry_window(p->symmetry, p->seen.rows, p->seen.cols, wanted);
    const cbl_stream_image image = {.rows = transposed ? p->seen.cols : p->seen.rows,
                                    .first = wanted.row,
                                    .end = wanted.row + wanted.rows,
                                    .give = give_features,
                                    .take = take_residual,
                                    .report = report,
                                    .context = p};
    return cbl_stream_run(*stream, &image, err);
}

/* Adds what bicubic misses to `residual`, which is on the network's own fine grid. */
static cbl_status run_network(cbl_sharpener *s, const cbl_tile *detail, cbl_tile *residual, cbl_error *err)
{
    pass p = {s, detail, residual, .wanted = cbl_window_reduced(residual->window, s->learned_blur.down)};
    p.seen = cbl_window_grow(p.wanted, s->needs.reach, detail->window);
    for (int k = 0; k < s->count; k++) p.passes += s->components[k].views;
    for (; p.component < s->count; p.component++)
        for (int i = 0; i < s->components[p.component].views; i++, p.passes_done++) {
            p.symmetry = cbl_eigen_symmetry(i);
            CBL_TRY(run_pass(s, &p, err));
        }
    return CBL_OK;
}

cbl_status cbl_sharpen(cbl_sharpener *s, cbl_pool *pool, const cbl_tile *small, cbl_window core,
                       cbl_tile *fine, cbl_error *err)
{
    const cbl_job *job = s->enlarger->job;
    const cbl_upscaling *upscaling = s->enlarger->upscaling;
    int scale = upscaling->scale, own_scale = s->learned_blur.down;
    cbl_window wanted = cbl_window_grow(core, s->sct.margin + (scale != own_scale), small->window);
    cbl_tile converted, detail, residual;
    CBL_TRY(cbl_tile_alloc(&converted, pool, small->window, s->count, err));
    CBL_TRY(cbl_tile_alloc(&detail, pool, small->window, s->count, err));
    CBL_TRY(cbl_tile_alloc(&residual, pool, cbl_window_enlarged(wanted, own_scale), s->count, err));
    CBL_TRY(cbl_resample(job, &s->conversion, small, &converted, err));
    CBL_TRY(cbl_eigen_high_pass(job, &converted, &detail, err));
    CBL_TRY(run_network(s, &detail, &residual, err));

    *fine = residual;
    if (scale != own_scale) {
        cbl_filter rest = cbl_bicubic_resize(scale, own_scale);
        CBL_TRY(cbl_tile_alloc(fine, pool, cbl_window_enlarged(wanted, scale), s->count, err));
        CBL_TRY(cbl_resample(job, &rest, &residual, fine, err));
    }
    for (size_t i = 0; i < cbl_window_pixels(small->window) * s->count; i++)
        converted.values[i] = small->values[i] + (float)s->components[i % s->count].share *
                                                     (converted.values[i] - small->values[i]);
    cbl_filter bicubic = cbl_bicubic_enlarge(scale);
    CBL_TRY(cbl_resample_add(job, &bicubic, &converted, fine, err));
    return upscaling->sct ? cbl_sct_apply(&s->sct, job, small, fine, fine, err) : CBL_OK;
}
