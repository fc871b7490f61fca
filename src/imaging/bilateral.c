#include "imaging/bilateral.h"

#include <stdlib.h>

#include "base/numbers.h"

/* Values are clamped to LIMIT, so guidance of ABSENT is too far from any real value to get a weight. */
static const float LIMIT = 1e4f, ABSENT = 1e6f;

/* On smaller windows, starting the threads costs more than it saves. */
enum { MIN_PARALLEL_PIXELS = 2048 };

int cbl_bilateral_taps(cbl_bilateral_pass pass, int (*taps)[2])
{
    const int reach = cbl_bilateral_reach(pass);
    int count = 0;
    for (int down = -reach; down <= reach; down++) {
        for (int across = -reach; across <= reach; across++) {
            const bool adjacent = pass.fills && abs(down) <= 2 && abs(across) <= 2;
            if (!adjacent && (down % pass.step || across % pass.step)) continue;
            taps[count][0] = down;
            taps[count++][1] = across;
        }
    }
    return count;
}

cbl_status cbl_planes_new(cbl_planes *planes, cbl_pool *pool, cbl_window window, int border, int channels,
                          cbl_error *err)
{
    const size_t row_stride = window.cols + 2 * (size_t)border;
    /* An odd number of cache lines keeps the planes from sharing a few of the cache's sets. */
    const size_t stride =
        (cbl_divide_up(row_stride * (window.rows + 2 * (size_t)border), CBL_CACHE_LINE) | 1) * CBL_CACHE_LINE;
    float *values = CBL_NEW(pool, float, stride, channels);
    if (!values) return cbl_out_of_memory(err);
    *planes = (cbl_planes){.window = window,
                           .border = border,
                           .channels = channels,
                           .row_stride = row_stride,
                           .stride = stride,
                           .origin = values + border * (row_stride + 1)};
    return CBL_OK;
}

static float *pixel_at(const cbl_planes *p, int row, int col)
{
    return p->origin + (row - p->window.row) * (ptrdiff_t)p->row_stride + (col - p->window.col);
}

static void load(const cbl_planes *planes, const cbl_tile *tile, int channels, float absent, int threads)
{
    const cbl_window w = planes->window;
#pragma omp parallel for num_threads(threads) if (cbl_window_pixels(w) > MIN_PARALLEL_PIXELS)
    for (int row = w.row; row < w.row + w.rows; row++) {
        const bool *valid = tile->valid + cbl_tile_index(tile, row, w.col);
        for (int c = 0; c < channels; c++) {
            const float *from = cbl_tile_pixel(tile, row, w.col) + c;
            float *to = pixel_at(planes, row, w.col) + c * planes->stride;
            for (size_t j = 0; j < (size_t)w.cols; j++)
                to[j] = valid[j] ? cbl_limit(from[j * tile->bands], LIMIT) : absent;
        }
    }
}

void cbl_planes_load(const cbl_planes *planes, const cbl_tile *tile, int threads)
{
    load(planes, tile, planes->channels, 0, threads);
}

void cbl_planes_load_guidance(const cbl_planes *guidance, const cbl_tile *tile, int channels, int threads)
{
    float *first_plane = guidance->origin - guidance->border * (guidance->row_stride + 1);
    for (size_t i = 0; i < guidance->stride; i++) first_plane[i] = ABSENT;
    load(guidance, tile, CBL_MIN(channels, CBL_GUIDANCE_CHANNELS), ABSENT, threads);
}

void cbl_planes_store(const cbl_planes *planes, cbl_tile *tile, int first, int threads)
{
    const cbl_window w = tile->window;
#pragma omp parallel for num_threads(threads) if (cbl_window_pixels(w) > MIN_PARALLEL_PIXELS)
    for (int row = w.row; row < w.row + w.rows; row++) {
        for (int col = w.col; col < w.col + w.cols; col++) {
            if (!tile->valid[cbl_tile_index(tile, row, col)]) continue;
            const float *from = pixel_at(planes, row, col);
            float *to = cbl_tile_pixel(tile, row, col) + first;
            for (int c = 0; c < planes->channels; c++) to[c] = from[c * planes->stride];
        }
    }
}

void cbl_bilateral_filter(const cbl_planes *out, const cbl_planes *in, const cbl_planes *guidance,
                          cbl_bilateral_pass pass, cbl_window wanted, int threads)
{
    int taps[CBL_MAX_BILATERAL_TAPS][2];
    ptrdiff_t offsets[CBL_MAX_BILATERAL_TAPS];
    const int count = cbl_bilateral_taps(pass, taps);
    for (int t = 0; t < count; t++) offsets[t] = taps[t][0] * (ptrdiff_t)in->row_stride + taps[t][1];
    const cbl_kernels *kernels = cbl_kernels_select();
#pragma omp parallel for num_threads(threads) if (cbl_window_pixels(wanted) > MIN_PARALLEL_PIXELS)
    for (int row = wanted.row; row < wanted.row + wanted.rows; row++)
        kernels->bilateral(&(cbl_bilateral){.pixels = wanted.cols,
                                            .taps = count,
                                            .channels = in->channels,
                                            .sharpness = pass.sharpness,
                                            .offsets = offsets,
                                            .stride = in->stride,
                                            .guide = pixel_at(guidance, row, wanted.col),
                                            .x = pixel_at(in, row, wanted.col),
                                            .y = pixel_at(out, row, wanted.col)});
}
