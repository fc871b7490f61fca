#include "upscale/blur/estimate.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "cube/sampler.h"
#include "cube/symmetry.h"
#include "nn/net.h"
#include "upscale/blur/network.h"
#include "upscale/footprint.h"
#include "upscale/shipped.h"

enum {
    MIN_SIDE = 6,   /* of a window */
    PIXELS = 14000, /* about this many go through the network */
    MAX_BANDS = 48,
    MIN_GROUP = 3, /* bands, of which one may be faulty */
};

typedef struct {
    cbl_job job;
    int flips; /* a small cube is seen under several */
    cbl_source *bands;
    cbl_model *model;
    cbl_net *net; /* compiled for the size of `compiled` */
    cbl_window compiled;
    cbl_blur_sums sums;
    cbl_pool pool, window_pool;
} estimator;

/* Takes good bands at even steps, by rising wavelength. */
static cbl_status choose_bands(estimator *e, cbl_source *cube, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    int *bands = cbl_bands_by_wavelength(info->wavelengths, info->bands, &e->pool), good = 0;
    if (!bands) return cbl_out_of_memory(err);
    for (int i = 0; i < info->bands; i++)
        if (!cbl_band_is_bad(info, bands[i])) bands[good++] = bands[i];
    const int count = CBL_MIN(good, MAX_BANDS);
    for (int i = 0; i < count; i++) bands[i] = bands[(2 * i + 1) * good / (2 * count)];
    return count ? cbl_view_bands(&e->bands, cube, bands, count, err) : CBL_OK;
}

static cbl_status compile(estimator *e, cbl_window window, int output, cbl_error *err)
{
    cbl_net_free(e->net);
    e->compiled = window;
    const cbl_net_config config = {.batch = 1,
                                   .rows = window.rows,
                                   .cols = window.cols,
                                   .outputs = &output,
                                   .output_count = 1,
                                   .on_cpu = true};
    return cbl_net_compile(&e->net, &e->job, &e->model->graph, &config, err);
}

/* Sets *pixels to the number that had any detail. */
static cbl_status add_window(estimator *e, cbl_window window, size_t *pixels, cbl_error *err)
{
    const int bands = e->bands->info.bands, groups = CBL_MAX(1, CBL_MIN(bands / MIN_GROUP, CBL_BLUR_GROUPS));
    const int output = cbl_blur_summary_node(&e->model->graph) - 1;
    if (window.rows != e->compiled.rows || window.cols != e->compiled.cols)
        CBL_TRY(compile(e, window, output, err));
    float *inputs = cbl_net_buffer(e->net, 0);
    cbl_tile tile, flipped;
    cbl_pool_free(&e->window_pool);
    CBL_TRY(cbl_tile_alloc(&tile, &e->window_pool, window, bands, err));
    CBL_TRY(cbl_source_read(e->bands, &tile, err));
    if (cbl_all_missing(tile.values, (int)cbl_value_count(&tile))) return CBL_OK;
    flipped = tile;
    if (e->flips > 1) CBL_TRY(cbl_tile_alloc(&flipped, &e->window_pool, window, bands, err));
    for (int flip = 0; flip < e->flips; flip++) {
        if (e->flips > 1)
            cbl_symmetry_copy(flipped.values, tile.values, (size_t)window.cols * bands, window.rows,
                              window.cols, bands, (cbl_symmetry)flip);
        cbl_blur_detail detail;
        CBL_TRY(cbl_blur_features(inputs, &detail, &e->window_pool, &flipped, groups, err));
        *pixels = detail.pixels;
        if (detail.pixels == 0) continue;
        CBL_TRY(cbl_net_run(e->net, err));
        cbl_blur_sums_add(&e->sums, inputs, cbl_net_buffer(e->net, output), cbl_window_pixels(window),
                          detail.level);
    }
    return CBL_OK;
}

/* The side of the windows that divide a length evenly. */
static int window_side(int length)
{
    return length / (int)cbl_divide_up(length, CBL_BLUR_MAX_SIDE);
}

static cbl_status add_windows(estimator *e, cbl_error *err)
{
    const cbl_window scene = cbl_whole_window(&e->bands->info);
    if (CBL_MIN(scene.rows, scene.cols) < MIN_SIDE) return CBL_OK;
    const int rows = window_side(scene.rows), cols = window_side(scene.cols);
    e->flips = (int)CBL_MAX(1, CBL_MIN(PIXELS / cbl_window_pixels(scene), CBL_TRANSPOSE));
    cbl_sampler sampler = {.order = CBL_SAMPLE_DISJOINT,
                           .scene = scene,
                           .rows = rows,
                           .cols = cols,
                           .wanted = PIXELS,
                           .tries = cbl_count_disjoint(scene, rows, cols),
                           .search_cols = cols};
    for (cbl_window window; cbl_sampler_next(&sampler, &window);) {
        size_t pixels = 0;
        if (CBL_MIN(window.rows, window.cols) >= MIN_SIDE) CBL_TRY(add_window(e, window, &pixels, err));
        cbl_sampler_accept(&sampler, pixels);
    }
    return CBL_OK;
}

/* Leaves `outputs` alone if no window has detail. */
static cbl_status run(float *outputs, estimator *e, cbl_source *cube, int scale, cbl_error *err)
{
    CBL_TRY(choose_bands(e, cube, err));
    if (!e->bands) return CBL_OK;
    CBL_TRY(cbl_shipped_model_load(&e->model, CBL_BLUR_MODEL, 0, false, err));
    CBL_TRY(add_windows(e, err));
    if (!(e->sums.weight > 0)) return CBL_OK;
    const cbl_graph *graph = &e->model->graph;
    CBL_TRY(compile(e, (cbl_window){.rows = 1, .cols = 1}, graph->count - 1, err));
    e->sums.pixels /= e->flips;
    cbl_blur_summarise(cbl_net_buffer(e->net, cbl_blur_summary_node(graph)), &e->sums, scale);
    CBL_TRY(cbl_net_run(e->net, err));
    memcpy(outputs, cbl_net_buffer(e->net, graph->count - 1), CBL_BLUR_OUTPUTS * sizeof *outputs);
    return CBL_OK;
}

/* A scene's own softness counts in fine pixels, so it passes for a wide blur most easily at a small scale.
 * The optics that sharpening does not make up for are therefore limited, by more the smaller the scale is. */
static double widest_optics(double sharpening, int scale)
{
    static const double at_scale_2 = 0.38, for_each_further_step = 0.1;
    return sqrt(pow(at_scale_2 + for_each_further_step * (scale - 2), 2) + 2 * sharpening);
}

cbl_status cbl_blur_of_cube(cbl_blur *blur, const cbl_job *job, cbl_source *cube, int scale, cbl_error *err)
{
    /* Rounding the result would magnify any difference that threads or precision made. */
    estimator e = {.job = {.threads = 1, .ram = job->ram, .precision = CBL_PRECISION_FP32}};
    float outputs[CBL_BLUR_OUTPUTS] = {0};
    const cbl_status status = run(outputs, &e, cube, scale, err);
    const cbl_blur exact = cbl_blur_of_outputs(outputs);
    *blur = cbl_rounded_sensor(fmin(exact.optics, widest_optics(exact.sharpening, scale)), exact.sharpening);
    cbl_net_free(e.net);
    cbl_model_free(e.model);
    cbl_source_free(e.bands);
    cbl_pool_free(&e.window_pool);
    cbl_pool_free(&e.pool);
    return status;
}
