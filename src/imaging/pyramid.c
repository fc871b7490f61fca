#include "imaging/pyramid.h"

#include "base/numbers.h"
#include "base/progress.h"
#include "imaging/block_means.h"
#include "imaging/warped_read.h"

enum { STRIP_ROWS = 16 };

static void free_source(void *item)
{
    cbl_source_free(*(cbl_source **)item);
}

/* A place for a source, which is freed with the pool. NULL when out of memory. */
static cbl_source **new_slot(cbl_pool *pool)
{
    return (cbl_source **)cbl_pool_alloc_finalised(pool, sizeof(cbl_source *), free_source);
}

/* The window of level 0 around the pixels of another level whose first band is present. It has a margin, as a
 * block that is mostly missing counts as missing. */
static cbl_window find_data(const cbl_tile *tile, int level, cbl_window whole)
{
    int top = tile->window.rows, left = tile->window.cols, bottom = -1, right = -1;
    for (int row = 0; row < tile->window.rows; row++)
        for (int col = 0; col < tile->window.cols; col++) {
            if (isnan(*cbl_tile_pixel(tile, row, col))) continue;
            top = CBL_MIN(top, row), left = CBL_MIN(left, col);
            bottom = CBL_MAX(bottom, row), right = CBL_MAX(right, col);
        }
    if (bottom < 0) return whole;
    const cbl_window found = {top, left, bottom - top + 1, right - left + 1};
    return cbl_window_grow(cbl_window_enlarged(found, 1 << level), (1 << level) - 1, whole);
}

/* Replaces a level by a copy in memory, which `held` describes. `task` may be NULL. */
static cbl_status hold(cbl_source **level, cbl_tile *held, cbl_pool *pool, const cbl_task *task,
                       cbl_error *err)
{
    cbl_source *from = *level, **copy = new_slot(pool);
    const cbl_cube_info info = {from->info.rows, from->info.cols, .bands = from->info.bands};
    float *values = CBL_NEW(pool, float, info.rows, info.cols, info.bands);
    if (!copy || !values) return cbl_out_of_memory(err);
    cbl_tile strip = {.bands = info.bands};
    while (cbl_window_next(&strip.window, cbl_whole_window(&info), STRIP_ROWS, info.cols)) {
        strip.values = values + (size_t)strip.window.row * info.cols * info.bands;
        CBL_TRY(from->read(from, &strip, err));
        if (task)
            CBL_TRY(
                cbl_task_report(task, (double)(strip.window.row + strip.window.rows) / info.rows, "", err));
    }
    CBL_TRY(cbl_source_of_array(copy, &info, values, from->name, err));
    *level = *copy;
    *held = (cbl_tile){cbl_whole_window(&info), info.bands, .values = values};
    return CBL_OK;
}

cbl_status cbl_pyramid_build(cbl_pyramid *pyramid, cbl_pool *pool, const cbl_job *job, cbl_source *image,
                             size_t max_pixels, cbl_error *err)
{
    const cbl_task task = cbl_task_start(job, "making an overview", 0);
    *pyramid = (cbl_pyramid){.levels = {image}, .threads = job->threads};
    bool is_held = false;
    for (int i = 0; i < CBL_MAX_PYRAMID_LEVELS; i++) {
        if (i) {
            cbl_source **view = new_slot(pool);
            if (!view) return cbl_out_of_memory(err);
            CBL_TRY(is_held ? cbl_view_block_means(view, pyramid->levels[i - 1], 2, err)
                            : cbl_view_block_means(view, image, 1 << i, err));
            pyramid->levels[i] = *view;
        }
        const size_t pixels = cbl_window_pixels(cbl_whole_window(&pyramid->levels[i]->info));
        if (pixels <= max_pixels) {
            cbl_tile held;
            CBL_TRY(hold(&pyramid->levels[i], &held, pool, is_held || !i ? NULL : &task, err));
            if (!is_held) pyramid->data = find_data(&held, i, cbl_whole_window(&image->info));
            is_held = true;
        }
        pyramid->count++;
        if (pixels == 1) break;
    }
    return CBL_OK;
}

cbl_status cbl_pyramid_read_warped(const cbl_pyramid *pyramid, const cbl_warp *warp, double step,
                                   cbl_tile *tile, cbl_error *err)
{
    const cbl_point footprint = cbl_affine_footprint(warp->affine);
    const double widest = fmax(footprint.x, footprint.y), narrowest = fmin(footprint.x, footprint.y);
    const double allowed = step * fmax(narrowest, 2 * widest / CBL_MAX_FOOTPRINT);
    int level = 0;
    while (level + 1 < pyramid->count && (2 << level) <= allowed) level++;
    return cbl_read_warped(&(cbl_warped_image){.source = pyramid->levels[level],
                                               .warp = warp,
                                               .step = step,
                                               .reduction = 1 << level,
                                               .footprint = footprint,
                                               .threads = pyramid->threads},
                           tile, err);
}
