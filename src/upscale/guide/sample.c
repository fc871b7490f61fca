#include "upscale/guide/sample.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "cube/sampler.h"
#include "upscale/gaps.h"

enum {
    ENOUGH_PIXELS = 96 * 96,   /* of the cube */
    MAX_FINE_PIXELS = 1 << 19, /* of the guide */
    WINDOW_SIDE = 32,
    MIN_SIDE = 24,
};

/* The tile starts with the values of the window `inner`. Moves them to their pixels, and fills the rest with
 * NaN. */
static void pad(cbl_tile *tile, cbl_window inner)
{
    cbl_window w = tile->window;
    size_t line = (size_t)CBL_MAX(inner.cols, 0) * tile->bands;
    if (line) {
        for (int row = inner.rows - 1; row >= 0; row--)
            memmove(cbl_tile_pixel(tile, inner.row + row, inner.col), tile->values + row * line,
                    line * sizeof(float));
    }
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++) {
            if (cbl_window_holds(inner, row, col)) continue;
            for (int b = 0; b < tile->bands; b++) cbl_tile_pixel(tile, row, col)[b] = NAN;
        }
}

/* Reads a window that may reach beyond the source, where values are missing. Validity is not set. */
static cbl_status read_padded(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    cbl_tile inner = *tile;
    inner.window = cbl_window_grow(tile->window, 0, cbl_whole_window(&source->info));
    if (inner.window.rows > 0 && inner.window.cols > 0) CBL_TRY(source->read(source, &inner, err));
    if (inner.window.rows != tile->window.rows || inner.window.cols != tile->window.cols)
        pad(tile, inner.window);
    return CBL_OK;
}

/* `present` gets the number of the cube's pixels that have data in both images. */
static cbl_status read_pair(cbl_tile *small, cbl_tile *fine, size_t *present, cbl_source *cube,
                            cbl_source *guide, int scale, int margin, cbl_error *err)
{
    cbl_window w = small->window;
    CBL_TRY(cube->read(cube, small, err));
    fine->window.row = (w.row - margin) * scale;
    fine->window.col = (w.col - margin) * scale;
    CBL_TRY(read_padded(guide, fine, err));
    *present = 0;
    for (int row = w.row; row < w.row + w.rows; row++)
        for (int col = w.col; col < w.col + w.cols; col++)
            *present += cbl_all_present(cbl_tile_pixel(small, row, col), small->bands) &&
                        cbl_all_present(cbl_tile_pixel(fine, row * scale, col * scale), fine->bands);
    return CBL_OK;
}

/* Fills gaps of a pixel or two in the guide. Each would otherwise spoil every reduced pixel that the blur
 * carries it to. */
static cbl_status fill_small_gaps(cbl_pair_sample *sample, cbl_pool *pool, const cbl_job *job, cbl_error *err)
{
    uint8_t *ring = cbl_pool_alloc(pool, cbl_window_pixels(sample->guide->window), sample->guide->bands);
    if (!ring) return cbl_out_of_memory(err);
    for (int s = 0; s < sample->count; s++) cbl_fill_guide_gaps(&sample->guide[s], ring, 1, job->threads);
    return CBL_OK;
}

static size_t wanted_pixels(int scale)
{
    return CBL_MIN(ENOUGH_PIXELS, MAX_FINE_PIXELS / scale / scale);
}

bool cbl_sample_is_whole(const cbl_cube_info *cube, int scale)
{
    return cbl_window_pixels(cbl_whole_window(cube)) <= wanted_pixels(scale);
}

cbl_status cbl_sample_pair(cbl_pair_sample *sample, cbl_pool *pool, const cbl_job *job, cbl_source *cube,
                           cbl_source *guide, int scale, int margin, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    size_t wanted = wanted_pixels(scale);
    cbl_window size = cbl_whole_window(info);
    if (!cbl_sample_is_whole(info, scale)) {
        int side = wanted < 4 * WINDOW_SIDE * WINDOW_SIDE ? MIN_SIDE : WINDOW_SIDE;
        size.rows = CBL_MIN(size.rows, side);
        size.cols = CBL_MIN(size.cols, side);
    }
    cbl_window fine = {0, 0, (size.rows + 2 * margin) * scale, (size.cols + 2 * margin) * scale};
    const int tries = cbl_count_disjoint(cbl_whole_window(info), size.rows, size.cols);
    int max_windows = (int)CBL_MIN(cbl_divide_up(wanted, cbl_window_pixels(size)),
                                   (size_t)CBL_MIN(tries, CBL_MAX_PAIR_WINDOWS));
    double window_values =
        (double)cbl_window_pixels(size) * info->bands + (double)cbl_window_pixels(fine) * guide->info.bands;
    CBL_TRY(cbl_require_memory(job, 2 * window_values * max_windows * sizeof(float),
                               "comparing the guide with the cube", err));

    *sample = (cbl_pair_sample){0};
    cbl_task task = cbl_task_start(job, "sampling the guide", 0);
    for (int i = 0; i < max_windows; i++) {
        CBL_TRY(cbl_tile_alloc(&sample->cube[i], pool, size, info->bands, err));
        CBL_TRY(cbl_tile_alloc(&sample->guide[i], pool, fine, guide->info.bands, err));
    }
    /* Windows that are mostly data come first; if there are none, any with data. */
    for (int pass = 0; pass < 2; pass++) {
        cbl_sampler sampler = {.order = CBL_SAMPLE_DISJOINT,
                               .scene = cbl_whole_window(info),
                               .rows = size.rows,
                               .cols = size.cols,
                               .wanted = max_windows,
                               .tries = tries};
        for (cbl_window w; cbl_sampler_next(&sampler, &w);) {
            size_t present;
            CBL_TRY(cbl_task_report(&task, (double)sample->count / max_windows, "", err));
            sample->cube[sample->count].window = w;
            CBL_TRY(read_pair(&sample->cube[sample->count], &sample->guide[sample->count], &present, cube,
                              guide, scale, margin, err));
            cbl_sampler_accept(&sampler, present > (pass ? 0 : cbl_window_pixels(size) / 2));
            sample->count = (int)sampler.accepted;
        }
        if (sample->count) break;
    }
    sample->pixels = sample->count * cbl_window_pixels(size);
    CBL_TRY(fill_small_gaps(sample, pool, job, err));
    return cbl_task_report(&task, 1, "", err);
}
