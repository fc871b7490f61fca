/* Runs a network on a tile, band of rows by band of rows. */
#include <stdlib.h>

#include "base/numbers.h"
#include "imaging/resample.h"
#include "nn/cpu/stream.h"
#include "upscale/methods/rdcnn/rdcnn.h"

typedef struct {
    int reach; /* in fine pixels */
    cbl_filter bicubic;
    cbl_stream *stream;             /* compiled for `window.cols` */
    cbl_cube_info seen;             /* the cube's, where the bands that the model never learned are bad too */
    cbl_cube_statistics statistics; /* with the deviation of the good bands of `seen` */

    /* The tile in hand. */
    const cbl_enlarger *enlarger;
    cbl_tile standardised, *out;
    cbl_window window; /* the image that the network sees, on the fine grid */
    bool skipped[];    /* the bad bands of `seen` */
} network;

static void choose_bands(network *n, const cbl_enlarger *enlarger)
{
    const bool *unlearned = enlarger->upscaling->model->bad_bands;
    int more = 0;
    n->seen = *enlarger->info;
    for (int b = 0; unlearned && b < n->seen.bands; b++) {
        n->skipped[b] = unlearned[b] || cbl_band_is_bad(enlarger->info, b);
        more += !cbl_band_is_bad(enlarger->info, b) && unlearned[b];
    }
    if (!more) return;
    n->seen.bad_bands = n->skipped;
    cbl_notice(
        enlarger->job,
        "%s never learned %d of the good bands, which were bad in training, and only interpolates them",
        enlarger->upscaling->model->name, more);
}

/* The network would lend them the detail of the others. */
static void skip_constant_bands(network *n)
{
    bool any = false;
    for (int b = 0; b < n->seen.bands; b++) {
        n->skipped[b] = cbl_band_is_bad(&n->seen, b) || n->statistics.squares[b] == 0;
        any = any || n->skipped[b];
    }
    if (any) n->seen.bad_bands = n->skipped;
}

cbl_status cbl_network_open(cbl_enlarger *enlarger, cbl_error *err)
{
    const cbl_graph *graph = &enlarger->upscaling->model->graph;
    int bands = enlarger->info->bands, scale = enlarger->upscaling->scale;
    cbl_shape input = cbl_graph_shape(graph, graph->count ? 0 : -1);
    if (input.c != bands || !cbl_same_shape(input, cbl_graph_shape(graph, graph->count - 1)))
        return cbl_fail(err, CBL_ERR_INPUT, "the network of %s does not take and give %d bands",
                        enlarger->upscaling->model->name, bands);
    network *n = enlarger->state = calloc(1, sizeof *n + bands * sizeof(bool));
    if (!n) return cbl_out_of_memory(err);
    choose_bands(n, enlarger);
    cbl_stream_needs needs;
    CBL_TRY(cbl_stream_measure(&needs, enlarger->job, graph, err));
    n->reach = needs.reach;
    n->bicubic = cbl_bicubic_enlarge(scale);
    enlarger->margin = (int)cbl_divide_up(needs.reach, scale) + cbl_filter_margin(&n->bicubic);
    enlarger->pixel_bytes = bands * sizeof(float);
    enlarger->column_bytes = needs.column_bytes * scale;
    enlarger->fixed_bytes = needs.fixed_bytes;
    return CBL_OK;
}

void cbl_network_close(cbl_enlarger *enlarger)
{
    network *n = enlarger->state;
    if (n) cbl_stream_free(n->stream);
    free(n);
}

static cbl_status give_bicubic(void *context, int row, int count, float *values, cbl_error *err)
{
    const network *n = context;
    cbl_tile band = {
        {n->window.row + row, n->window.col, count, n->window.cols}, n->out->bands, values, NULL};
    return cbl_resample(&(cbl_job){.threads = 1}, &n->bicubic, &n->standardised, &band, err);
}

/* Puts the good bands back into the cube's units. */
static cbl_status take_result(void *context, int row, int count, const float *values, cbl_error *err)
{
    (void)err;
    const network *n = context;
    const double *mean = n->statistics.mean, deviation = n->statistics.deviation;
    const bool *bad = n->seen.bad_bands;
    cbl_window to = n->out->window;
    int bands = n->out->bands, top = n->window.row + row;
    for (int i = 0; i < count; i++) {
        const float *y = values + ((size_t)i * n->window.cols + to.col - n->window.col) * bands;
        float *pixel = cbl_tile_pixel(n->out, top + i, to.col);
        for (int col = 0; col < to.cols; col++, y += bands, pixel += bands)
            for (int b = 0; b < bands; b++)
                if (!bad || !bad[b]) pixel[b] = (float)(mean[b] + deviation * y[b]);
    }
    return CBL_OK;
}

static cbl_status report(void *context, double fraction, cbl_error *err)
{
    const cbl_enlarger *enlarger = ((const network *)context)->enlarger;
    return enlarger->report(enlarger->pipeline, fraction, err);
}

static cbl_status run(network *n, cbl_pool *pool, const cbl_tile *in, cbl_error *err)
{
    const cbl_enlarger *enlarger = n->enlarger;
    cbl_cube_info fine = cbl_cube_rescaled(enlarger->info, enlarger->upscaling->scale, 1);
    cbl_window to = n->out->window, window = cbl_window_grow(to, n->reach, cbl_whole_window(&fine));
    if (window.cols != n->window.cols) {
        cbl_stream_free(n->stream);
        CBL_TRY(cbl_stream_compile(&n->stream, enlarger->job, &enlarger->upscaling->model->graph, window.cols,
                                   NULL, err));
    }
    n->window = window;
    CBL_TRY(cbl_tile_alloc(&n->standardised, pool, in->window, in->bands, err));
    n->statistics = enlarger->statistics;
    skip_constant_bands(n);
    n->statistics.deviation = cbl_pooled_deviation(&n->statistics, &n->seen);
    cbl_standardise(&n->statistics, &n->seen, in->values, n->standardised.values,
                    cbl_window_pixels(in->window));
    /* Bad bands are only interpolated. */
    if (n->seen.bad_bands) CBL_TRY(cbl_resample(enlarger->job, &n->bicubic, in, n->out, err));
    int first = to.row - window.row;
    return cbl_stream_run(
        n->stream,
        &(cbl_stream_image){window.rows, first, first + to.rows, give_bicubic, take_result, report, n}, err);
}

cbl_status cbl_network_enlarge(const cbl_enlarger *enlarger, const cbl_tile *in, cbl_tile *out,
                               cbl_error *err)
{
    network *n = enlarger->state;
    n->enlarger = enlarger;
    n->out = out;
    cbl_pool pool = {0};
    cbl_status status = run(n, &pool, in, err);
    cbl_pool_free(&pool);
    return status;
}
