#include "upscale/train/holdout.h"

#include <math.h>

#include "base/numbers.h"
#include "cube/sampler.h"
#include "imaging/blur.h"
#include "upscale/train/generated.h"
#include "upscale/wald.h"

enum { PATCH_TRIES = 32 };

cbl_window cbl_split_cube(cbl_window *held_out, const cbl_job *job, const cbl_cube_info *info, int scale)
{
    const int side = cbl_wald_window_side(job, info, scale);
    cbl_window training = cbl_whole_window(info);
    const bool is_tall = info->rows >= info->cols;
    int *length = is_tall ? &training.rows : &training.cols;
    const int across = is_tall ? info->cols : info->rows, rest = CBL_MIN(*length / 4, side),
              width = CBL_MIN(side, across), start = (across - width) / 2;
    *length -= rest;
    *held_out =
        is_tall ? (cbl_window){*length, start, rest, width} : (cbl_window){start, *length, width, rest};
    return training;
}

static cbl_status measure(double *gain, const cbl_job *job, const cbl_upscale_config *config,
                          cbl_source *cube, cbl_window window, cbl_error *err)
{
    /* Its progress would interrupt that of the training. */
    cbl_job unreported = *job;
    unreported.listener.progress = NULL;
    cbl_wald_test wald = {0};
    const cbl_status status = cbl_wald_test_run(&wald, &unreported, config, cube, window, err);
    *gain = wald.gain;
    cbl_wald_test_free(&wald);
    return status;
}

/* Looks for a patch that has no gap, and that is not the same everywhere. */
static cbl_status find_patch(bool *found, cbl_pool *pool, cbl_source *cube, cbl_window within, int patch,
                             cbl_error *err)
{
    *found = false;
    if (CBL_MIN(within.rows, within.cols) < patch) return CBL_OK;
    cbl_tile tile;
    CBL_TRY(cbl_tile_alloc(&tile, pool, (cbl_window){0, 0, patch, patch}, cube->info.bands, err));
    cbl_sampler sampler = {.scene = within, .rows = patch, .cols = patch, .tries = PATCH_TRIES};
    while (!*found && cbl_sampler_next(&sampler, &tile.window)) {
        CBL_TRY(cbl_source_read(cube, &tile, err));
        bool is_whole = true, varies = false;
        for (size_t p = 0; p < cbl_window_pixels(tile.window); p++) is_whole &= tile.valid[p];
        for (size_t i = 0; !varies && i < cbl_value_count(&tile); i++)
            varies = !cbl_band_is_bad(&cube->info, (int)(i % tile.bands)) &&
                     tile.values[i] != tile.values[i % tile.bands];
        *found = is_whole && varies;
    }
    return CBL_OK;
}

static cbl_status try_cube(cbl_holdout *h, const cbl_job *job, cbl_source **cube, int scale, int patch,
                           cbl_error *err)
{
    const cbl_window training = cbl_split_cube(&h->windows[h->count], job, &(*cube)->info, scale);
    cbl_pool pool = {0};
    bool can_train;
    const cbl_status status = find_patch(&can_train, &pool, *cube, training, patch, err);
    cbl_pool_free(&pool);
    if (status || !can_train) return status;
    const cbl_upscale_config bicubic = {
        .method = &cbl_method_bicubic, .scale = scale, .blur = cbl_filter_of_blur((cbl_blur){0}, scale)};
    double gain;
    CBL_TRY(measure(&gain, job, &bicubic, *cube, h->windows[h->count], err));
    if (isnan(gain)) return CBL_OK;
    h->cubes[h->count] = *cube;
    CBL_TRY(cbl_view_window(&h->owned[h->count], *cube, training, err));
    *cube = h->owned[h->count++];
    return CBL_OK;
}

/* Training numbers its scenes upwards from 1, so it never reaches these. */
static cbl_status generate(cbl_holdout *h, const cbl_job *job, cbl_error *err)
{
    for (; h->count < CBL_MAX_HELD_OUT; h->count++) {
        cbl_source **scene = &h->owned[h->count];
        CBL_TRY(
            cbl_generate_scene(scene, &h->pool, job->seed, UINT64_MAX - h->count, CBL_GENERATED_SIDE, err));
        h->cubes[h->count] = *scene;
        h->windows[h->count] = cbl_whole_window(&(*scene)->info);
    }
    return CBL_OK;
}

cbl_status cbl_hold_out(cbl_holdout *holdout, const cbl_job *job, cbl_source **cubes, int count, int scale,
                        int patch, cbl_error *err)
{
    if (count == 0) return generate(holdout, job, err);
    /* The cubes fall into even runs, and the first in each that can do so gives a window. */
    const int runs = CBL_MIN(count, CBL_MAX_HELD_OUT);
    for (int run = 0; run < runs; run++)
        for (int i = run * count / runs, before = holdout->count;
             i < (run + 1) * count / runs && holdout->count == before; i++)
            CBL_TRY(try_cube(holdout, job, &cubes[i], scale, patch, err));
    return CBL_OK;
}

cbl_status cbl_holdout_gain(double *gain, const cbl_holdout *holdout, cbl_job *job,
                            const cbl_upscale_method *method, const cbl_model *model, const cbl_filter *blur,
                            cbl_error *err)
{
    void *options = cbl_pool_alloc(&job->pool, 1, method->run_options_size);
    if (!options) return cbl_out_of_memory(err);
    cbl_sct_options sct;
    cbl_option_defaults(method->run_options, options);
    cbl_option_defaults(cbl_sct_option_table, &sct);
    const cbl_upscale_config config = {.method = method,
                                       .model = model,
                                       .scale = blur->down,
                                       .sct = &sct,
                                       .limits = !model || !model->has_first_rules,
                                       .blur = *blur,
                                       .options = options};
    *gain = holdout->count ? 0 : NAN;
    for (int i = 0; i < holdout->count; i++) {
        double own;
        CBL_TRY(measure(&own, job, &config, holdout->cubes[i], holdout->windows[i], err));
        *gain += own / holdout->count;
    }
    return CBL_OK;
}

void cbl_holdout_free(cbl_holdout *holdout)
{
    for (int i = 0; i < CBL_MAX_HELD_OUT; i++) cbl_source_free(holdout->owned[i]);
    cbl_pool_free(&holdout->pool);
}
