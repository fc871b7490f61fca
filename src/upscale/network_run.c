/* Runs a network on a tile, band of rows by band of rows. */
#include <stdlib.h>

#include "base/numbers.h"
#include "imaging/resample.h"
#include "nn/stream.h"
#include "upscale/network.h"

typedef struct {
    int reach; /* in fine pixels */
    cbl_filter bicubic;
    cbl_stream *stream; /* compiled for `window.cols` */

    /* The tile in hand. */
    const cbl_enlarger *enlarger;
    cbl_tile standardised, *out;
    cbl_window window; /* the image that the network sees, on the fine grid */
} network;

cbl_status cbl_network_open(cbl_enlarger *enlarger, cbl_error *err)
{
    const cbl_graph *graph = &enlarger->model->graph;
    int bands = enlarger->info->bands, scale = enlarger->scale;
    cbl_shape input = cbl_graph_shape(graph, graph->count ? 0 : -1);
    if (input.c != bands || !cbl_same_shape(input, cbl_graph_shape(graph, graph->count - 1)))
        return cbl_fail(err, CBL_ERR_INPUT, "the network of %s does not take and give %d bands",
                        enlarger->model->name, bands);
    network *n = enlarger->state = calloc(1, sizeof *n);
    if (!n) return cbl_out_of_memory(err);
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
    return cbl_resample(n->enlarger->job, &n->bicubic, &n->standardised, &band, err);
}

/* Puts the good bands back into the cube's units. */
static cbl_status take_result(void *context, int row, int count, const float *values, cbl_error *err)
{
    const network *n = context;
    const cbl_enlarger *enlarger = n->enlarger;
    const double *mean = enlarger->statistics->mean, deviation = enlarger->statistics->deviation;
    const bool *bad = enlarger->info->bad_bands;
    cbl_window to = n->out->window;
    int bands = n->out->bands, top = n->window.row + row;
#pragma omp parallel for num_threads(enlarger->job->threads) schedule(static)
    for (int i = 0; i < count; i++) {
        const float *y = values + ((size_t)i * n->window.cols + to.col - n->window.col) * bands;
        float *pixel = cbl_tile_pixel(n->out, top + i, to.col);
        for (int col = 0; col < to.cols; col++, y += bands, pixel += bands)
            for (int b = 0; b < bands; b++)
                if (!bad || !bad[b]) pixel[b] = (float)(mean[b] + deviation * y[b]);
    }
    return enlarger->report(enlarger->pipeline, (double)(top + count - to.row) / to.rows, err);
}

static cbl_status run(network *n, cbl_pool *pool, const cbl_tile *in, cbl_error *err)
{
    const cbl_enlarger *enlarger = n->enlarger;
    cbl_cube_info fine = cbl_cube_rescaled(enlarger->info, enlarger->scale, 1);
    cbl_window to = n->out->window, window = cbl_window_grow(to, n->reach, cbl_whole_window(&fine));
    if (window.cols != n->window.cols) {
        cbl_stream_free(n->stream);
        CBL_TRY(
            cbl_stream_compile(&n->stream, enlarger->job, &enlarger->model->graph, window.cols, NULL, err));
    }
    n->window = window;
    CBL_TRY(cbl_tile_alloc(&n->standardised, pool, in->window, in->bands, err));
    cbl_standardise(enlarger->statistics, enlarger->info, in->values, n->standardised.values,
                    cbl_window_pixels(in->window));
    /* Bad bands are only interpolated. */
    if (enlarger->info->bad_bands) CBL_TRY(cbl_resample(enlarger->job, &n->bicubic, in, n->out, err));
    int first = to.row - window.row;
    return cbl_stream_run(
        n->stream, &(cbl_stream_image){window.rows, first, first + to.rows, give_bicubic, take_result, n},
        err);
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
