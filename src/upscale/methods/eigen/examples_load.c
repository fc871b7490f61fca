/* Reads the training cubes as their leading components. */
#include <math.h>

#include "base/numbers.h"
#include "imaging/blur.h"
#include "upscale/components.h"
#include "upscale/frequency_response.h"
#include "upscale/methods/eigen/examples.h"

enum { COMPONENTS = CBL_EIGEN_SCENE_COMPONENTS };
static const double wide_sigma = 0.55; /* in small pixels; the default Gaussian has 0.42 */

static cbl_status view_components(cbl_source **view, const cbl_job *job, cbl_source *cube, cbl_error *err)
{
    if (cube->info.bands > CBL_MAX_COMPONENT_BANDS)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has %d bands, and eigen trains on at most %d", cube->name,
                        cube->info.bands, CBL_MAX_COMPONENT_BANDS);
    cbl_job unreported = *job;
    unreported.listener.progress = NULL;
    cbl_pool pool = {0};
    cbl_cube_statistics statistics;
    cbl_components components;
    cbl_status status = cbl_measure_cube(&statistics, &pool, &unreported, cube, true, err);
    if (!status) status = cbl_components_find(&components, &pool, job, &cube->info, &statistics, 0, err);
    if (!status) status = cbl_view_components(view, job, cube, &components, COMPONENTS, err);
    cbl_pool_free(&pool);
    return status;
}

/* Estimates the RMS of the high-passed small image, as a third of the RMS of the differences between fine
 * pixels that are two small pixels apart. */
static void measure_levels(const cbl_tile *tile, int scale, double *levels)
{
    size_t step = CBL_MIN(2 * scale, tile->window.cols - 1), count = 0;
    for (size_t p = 0; p + step < cbl_window_pixels(tile->window); p++) {
        if (p % tile->window.cols + step >= (size_t)tile->window.cols || !tile->valid[p] ||
            !tile->valid[p + step])
            continue;
        const float *x = tile->values + p * COMPONENTS;
        for (int k = 0; k < COMPONENTS; k++) levels[k] += pow(x[k] - x[step * COMPONENTS + k], 2);
        count++;
    }
    if (count == 0) return;
    for (int k = 0; k < COMPONENTS; k++) levels[k] = sqrt(levels[k] / (double)count) / 3;
}

static void choose_blurs(cbl_eigen_examples *e)
{
    const int scale = e->blur.down;
    const cbl_blur blurs[CBL_EIGEN_OTHER_BLURS] = {
        {.kind = CBL_BLUR_BOX}, {.kind = CBL_BLUR_BICUBIC}, cbl_rounded_gaussian(wide_sigma * scale)};
    for (int i = 0; i < CBL_EIGEN_OTHER_BLURS; i++) {
        e->other_blurs[i] = cbl_filter_of_blur(blurs[i], scale);
        e->conversions[i] = cbl_blur_conversion(&e->other_blurs[i], &e->blur);
    }
}

cbl_status cbl_eigen_examples_load(cbl_eigen_examples *e, cbl_pool *pool, const cbl_job *job,
                                   cbl_source *const *cubes, int count, const cbl_filter *blur, int side,
                                   cbl_error *err)
{
    *e = (cbl_eigen_examples){job, .side = side, .blur = *blur};
    cbl_source **views = CBL_NEW(pool, cbl_source *, count);
    if (!views) return cbl_out_of_memory(err);
    choose_blurs(e);
    cbl_status status = CBL_OK;
    for (int i = 0; !status && i < count; i++) status = view_components(&views[i], job, cubes[i], err);
    if (!status) status = cbl_scenes_load(&e->scenes, pool, job, views, count, side * blur->down, err);
    for (int i = 0; i < count; i++) cbl_source_free(views[i]);
    CBL_TRY(status);
    if (!(e->levels = cbl_pool_alloc(pool, e->scenes.count, sizeof *e->levels)))
        return cbl_out_of_memory(err);
    for (int i = 0; i < e->scenes.count; i++)
        measure_levels(&e->scenes.items[i].tile, blur->down, e->levels[i]);
    return CBL_OK;
}
