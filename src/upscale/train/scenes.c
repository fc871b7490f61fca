#include "upscale/train/scenes.h"

#include <math.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/progress.h"
#include "cube/sampler.h"
#include "upscale/first_pass.h"

enum { WINDOW_PATCHES = 4 }; /* the side of a sampled window, in patches */
/* Training on a CPU gets through little more data than this. */
static const double max_bytes = 4 * 0x1p30;

typedef struct {
    cbl_sharp_scenes *scenes;
    cbl_pool *pool;
    const cbl_job *job;
    int side;
    cbl_task task;
    int cube, cube_count;
} loader;

/* Reports the progress of measuring one cube as a part of the whole task. */
static bool report_part(void *user, const cbl_progress *part)
{
    const loader *l = user;
    return cbl_task_report(&l->task, (l->cube + part->fraction) / l->cube_count, "", NULL) == CBL_OK;
}

/* Lists the patches without gaps. For each pixel, it finds the side of the largest such square that ends
 * there. */
static cbl_status find_corners(const loader *l, cbl_sharp_scene *scene, cbl_error *err)
{
    int rows = scene->tile.window.rows, cols = scene->tile.window.cols, side = l->side;
    size_t pixels = cbl_window_pixels(scene->tile.window), valid = 0;
    for (size_t p = 0; p < pixels; p++) valid += scene->tile.valid[p];
    scene->corner_count = valid == pixels ? (size_t)(rows - side + 1) * (cols - side + 1) : 0;
    if (valid == pixels) return CBL_OK;
    int *square = CBL_NEW(l->pool, int, cols + 1);
    if (!(scene->corners = CBL_NEW(l->pool, uint32_t, valid)) || !square) return cbl_out_of_memory(err);
    for (int row = 0; row < rows; row++)
        for (int col = 0, diagonal = 0; col < cols; col++) {
            int above = square[col + 1], smallest = CBL_MIN(diagonal, CBL_MIN(above, square[col]));
            square[col + 1] = scene->tile.valid[(size_t)row * cols + col] ? smallest + 1 : 0;
            diagonal = above;
            if (square[col + 1] >= side)
                scene->corners[scene->corner_count++] = (uint32_t)(row - side + 1) * cols + (col - side + 1);
        }
    return CBL_OK;
}

static double relative_rms(const cbl_cube_statistics *statistics, const cbl_cube_info *info)
{
    double squares = 0, count = 0;
    for (int b = 0; b < info->bands; b++)
        if (!cbl_band_is_bad(info, b))
            squares += pow(statistics->mean[b] / statistics->deviation, 2), count++;
    return sqrt(1 + squares / count);
}

static cbl_status load_window(const loader *l, cbl_source *cube, const cbl_cube_statistics *statistics,
                              cbl_window window, cbl_error *err)
{
    cbl_sharp_scenes *scenes = l->scenes;
    cbl_sharp_scene scene = {.rms = relative_rms(statistics, &cube->info)};
    size_t pixels = cbl_window_pixels(window), count = pixels * cube->info.bands;
    CBL_TRY(cbl_tile_alloc(&scene.tile, l->pool, window, cube->info.bands, err));
    CBL_TRY(cbl_source_read(cube, &scene.tile, err));
    CBL_TRY(find_corners(l, &scene, err));
    if (scene.corner_count == 0) return CBL_OK;
    cbl_standardise(statistics, &cube->info, scene.tile.values, scene.tile.values, pixels);
    scenes->checksum = crc32_z(scenes->checksum, (const Bytef *)scene.tile.values, count * sizeof(float));
    if (!(scenes->items = cbl_pool_grow(l->pool, scenes->items, scenes->count, sizeof scene)))
        return cbl_out_of_memory(err);
    scenes->items[scenes->count++] = scene;
    scenes->corner_count += scene.corner_count;
    return CBL_OK;
}

static cbl_status load_cube(loader *l, cbl_source *cube, double share, cbl_error *err)
{
    const cbl_cube_info *info = &cube->info;
    cbl_cube_statistics statistics;
    cbl_job part = *l->job;
    part.listener = (cbl_listener){.progress = report_part, .user = l};
    CBL_TRY(cbl_measure_cube(&statistics, l->pool, &part, cube, false, err));
    if (statistics.deviation == 0)
        return cbl_fail(err, CBL_ERR_INPUT, "%s is the same everywhere, so it has nothing to teach",
                        cube->name);
    if (share >= 1) return load_window(l, cube, &statistics, cbl_whole_window(info), err);

    int side = WINDOW_PATCHES * l->side;
    cbl_window window = {0, 0, CBL_MIN(side, info->rows), CBL_MIN(side, info->cols)};
    double count = share * info->rows * info->cols / (double)cbl_window_pixels(window);
    cbl_sampler sampler = {
        .scene = cbl_whole_window(info), .rows = side, .cols = side, .tries = (int)fmax(1, count)};
    while (cbl_sampler_next(&sampler, &window)) {
        CBL_TRY(load_window(l, cube, &statistics, window, err));
        CBL_TRY(cbl_require_memory(l->job, (double)l->pool->bytes, "one window of each training cube", err));
    }
    return CBL_OK;
}

cbl_status cbl_scenes_load(cbl_sharp_scenes *scenes, cbl_pool *pool, const cbl_job *job,
                           cbl_source *const *cubes, int count, int side, cbl_error *err)
{
    double bytes = 0;
    for (int i = 0; i < count; i++) {
        const cbl_cube_info *info = &cubes[i]->info;
        if (info->rows < side || info->cols < side)
            return cbl_fail(
                err, CBL_ERR_INPUT,
                "%s has %d x %d pixels, fewer than a patch of %d x %d; lower that with --set patch=N",
                cubes[i]->name, info->rows, info->cols, side, side);
        bytes += (double)info->rows * info->cols * (info->bands + 2) * sizeof(float);
    }
    double share = fmin((double)job->ram / 2, max_bytes) / bytes;
    if (share < 1)
        cbl_notice(job,
                   "the cubes are too large to hold, so training uses windows that make up %.2g%% of each",
                   100 * share);
    *scenes = (cbl_sharp_scenes){0};
    loader l = {.scenes = scenes,
                .pool = pool,
                .job = job,
                .side = side,
                .task = cbl_task_start(job, "reading the cubes", 0),
                .cube_count = count};
    for (; l.cube < count; l.cube++) CBL_TRY(load_cube(&l, cubes[l.cube], share, err));
    if (scenes->count == 0)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "no patch of %d x %d pixels is free of missing values; lower that with --set patch=N",
                        side, side);
    return CBL_OK;
}
