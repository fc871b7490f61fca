#include "upscale/guide/pair.h"

#include "base/numbers.h"
#include "upscale/guide/merged_bands.h"

enum { HELD_CUBE_PIXELS = 1 << 15, HELD_GUIDE_PIXELS = 1 << 17 };
/* What registration needs at most for each pixel that is held of the cube, and of the guide. */
static const double cube_pixel_bytes = 380, guide_pixel_bytes = 22;

cbl_status cbl_pair_open(cbl_guide_pair *pair, const cbl_job *job, cbl_source *cube, cbl_source *guide,
                         cbl_error *err)
{
    *pair = (cbl_guide_pair){.job = job, .cube_extent = cbl_whole_window(&cube->info)};
    const double bytes =
        cube_pixel_bytes * (double)CBL_MIN(cbl_window_pixels(pair->cube_extent), HELD_CUBE_PIXELS) +
        guide_pixel_bytes *
            (double)CBL_MIN(cbl_window_pixels(cbl_whole_window(&guide->info)), HELD_GUIDE_PIXELS);
    CBL_TRY(cbl_require_memory(job, bytes, "registering the guide", err));
    CBL_TRY(cbl_view_merged(&pair->merged_cube, cube, CBL_PAIR_CUBE_BANDS, err));
    CBL_TRY(cbl_pyramid_build(&pair->cube, &pair->pool, job, pair->merged_cube, HELD_CUBE_PIXELS, err));
    if (guide->info.bands > CBL_PAIR_GUIDE_BANDS) {
        CBL_TRY(cbl_view_merged(&pair->merged_guide, guide, CBL_PAIR_GUIDE_BANDS, err));
        guide = pair->merged_guide;
    }
    CBL_TRY(cbl_pyramid_build(&pair->guide, &pair->pool, job, guide, HELD_GUIDE_PIXELS, err));
    pair->task = cbl_task_start(job, "matching the guide", 0);
    return CBL_OK;
}

void cbl_pair_close(cbl_guide_pair *pair)
{
    cbl_pool_free(&pair->pool);
    cbl_source_free(pair->merged_guide);
    cbl_source_free(pair->merged_cube);
}

cbl_status cbl_pair_advance(cbl_guide_pair *pair, cbl_error *err)
{
    pair->progress += (1 - pair->progress) / 50;
    return cbl_task_report(&pair->task, pair->progress, "", err);
}

cbl_window cbl_pair_region(const cbl_guide_pair *pair, const cbl_warp *warp, int level)
{
    if (level >= pair->cube.count) return (cbl_window){0};
    const cbl_affine_map to_level = cbl_affine_scaling(ldexp(1, -level), ldexp(1, -level));
    const cbl_window data =
        cbl_window_mapped(pair->cube.data, to_level, cbl_whole_window(&pair->cube.levels[level]->info));
    return cbl_window_mapped(pair->guide.data, cbl_affine_then(cbl_affine_inverse(warp->affine), to_level),
                             data);
}

cbl_status cbl_pair_read_cube(cbl_tile *tile, cbl_pool *pool, const cbl_guide_pair *pair, cbl_window window,
                              int level, cbl_error *err)
{
    cbl_source *source = pair->cube.levels[level];
    CBL_TRY(cbl_tile_alloc(tile, pool, window, source->info.bands, err));
    return source->read(source, tile, err);
}

cbl_status cbl_pair_read_warped(cbl_tile *tile, cbl_pool *pool, const cbl_pyramid *image,
                                const cbl_warp *warp, cbl_window window, double step, cbl_error *err)
{
    CBL_TRY(cbl_tile_alloc(tile, pool, window, image->levels[0]->info.bands, err));
    return cbl_pyramid_read_warped(image, warp, step, tile, err);
}
