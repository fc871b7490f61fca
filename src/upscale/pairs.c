#include "upscale/pairs.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* Augmentation: the natural logarithms of the largest gain and of each spectral wave's, and the share of
 * patches that are the sum of two. */
static const double level_range = 0.7, wave_range = 0.3, mixed_share = 0.25;

/* A patch of a scene, under one of the square's eight symmetries. */
typedef struct {
    const cbl_scene *scene;
    cbl_window window; /* in the scene's tile */
    bool transposed, flipped_rows, flipped_cols;
} placement;

static placement place(const cbl_pair_source *source, cbl_random *random)
{
    const cbl_scene *scene = source->scenes->items;
    size_t corner = cbl_random_below(random, source->scenes->corner_count);
    for (; corner >= scene->corner_count; scene++) corner -= scene->corner_count;
    size_t cols = scene->tile.window.cols - (scene->corners ? 0 : source->side - 1);
    if (scene->corners) corner = scene->corners[corner];
    uint64_t bits = cbl_random_bits(random);
    return (placement){scene,
                       {(int)(corner / cols), (int)(corner % cols), source->side, source->side},
                       bits & 1,
                       bits & 2,
                       bits & 4};
}

/* The spectrum at (row, col) from the patch's corner. Around the patch, the scene is mirrored at its edges,
 * and the patch itself stands in for gaps. */
static const float *spectrum_at(const placement *p, int row, int col)
{
    const cbl_tile *tile = &p->scene->tile;
    int side = p->window.rows, r = p->transposed ? col : row, c = p->transposed ? row : col;
    if (p->flipped_rows) r = side - 1 - r;
    if (p->flipped_cols) c = side - 1 - c;
    size_t cols = tile->window.cols;
    size_t i =
        cbl_mirror(p->window.row + r, tile->window.rows) * cols + cbl_mirror(p->window.col + c, (int)cols);
    if (!tile->valid[i])
        i = (p->window.row + cbl_mirror(r, side)) * cols + p->window.col + cbl_mirror(c, side);
    return tile->values + i * tile->bands;
}

static double within(cbl_random *random, double range)
{
    return range * (2 * cbl_random_uniform(random) - 1);
}

/* Another light: multiplies the gains by a curve that is smooth along the spectrum. */
static void tint(cbl_random *random, float *gains, int bands)
{
    for (int k = 1; k <= 3; k++) {
        double wave = within(random, wave_range);
        for (int b = 0; b < bands; b++) gains[b] *= (float)exp(wave * cos(M_PI * k * (b + 0.5) / bands));
    }
}

/* Adds a patch, times `level`, to the tile. Returns the RMS of the signal that it stands for. */
static double add_patch(const cbl_pair_source *source, cbl_random *random, double level, float *gains,
                        cbl_tile *tile)
{
    placement p = place(source, random);
    int bands = tile->bands;
    if (source->augment) level *= exp(within(random, level_range));
    for (int b = 0; b < bands; b++) gains[b] = (float)level;
    if (source->augment) tint(random, gains, bands);
    float *to = tile->values;
    for (int row = tile->window.row; row < tile->window.row + tile->window.rows; row++)
        for (int col = tile->window.col; col < tile->window.col + tile->window.cols; col++, to += bands) {
            const float *from = spectrum_at(&p, row, col);
            for (int b = 0; b < bands; b++) to[b] += gains[b] * from[b];
        }
    return level * p.scene->rms;
}

/* The patch starts at (0, 0) of both grids, and their margins lie before it. */
static cbl_status draw_pair(const cbl_pair_source *source, cbl_pool *pool, cbl_random random, float *bicubic,
                            float *sharp, cbl_error *err)
{
    cbl_job alone = *source->job;
    alone.threads = 1;
    int scale = source->blur.down, side = source->side, bands = source->scenes->items->tile.bands;
    cbl_filter enlarge = cbl_bicubic_enlarge(scale);
    int small_margin = cbl_filter_margin(&enlarge), blur_margin = cbl_filter_margin(&source->blur);
    int small_side = (int)cbl_divide_up(side, scale) + 2 * small_margin;
    int fine_start = -small_margin * scale - blur_margin, fine_side = small_side * scale + 2 * blur_margin;
    cbl_tile fine, small;
    CBL_TRY(
        cbl_tile_alloc(&fine, pool, (cbl_window){fine_start, fine_start, fine_side, fine_side}, bands, err));
    CBL_TRY(cbl_tile_alloc(&small, pool, (cbl_window){-small_margin, -small_margin, small_side, small_side},
                           bands, err));
    float *gains = CBL_NEW(pool, float, bands);
    if (!gains) return cbl_out_of_memory(err);

    bool mixed = source->augment && cbl_random_uniform(&random) < mixed_share;
    double signal = add_patch(source, &random, mixed ? M_SQRT1_2 : 1, gains, &fine);
    if (mixed) signal = hypot(signal, add_patch(source, &random, M_SQRT1_2, gains, &fine));
    for (int row = 0; row < side; row++)
        memcpy(sharp + (size_t)row * side * bands, cbl_tile_pixel(&fine, row, 0),
               (size_t)side * bands * sizeof(float));
    CBL_TRY(cbl_resample(&alone, &source->blur, &fine, &small, err));
    double noise = signal * pow(10, -source->snr / 20);
    for (size_t i = 0; !isnan(noise) && i < cbl_window_pixels(small.window) * bands; i++)
        small.values[i] += (float)(noise * cbl_random_normal(&random));
    return cbl_resample(&alone, &enlarge, &small, &(cbl_tile){{0, 0, side, side}, bands, bicubic, NULL}, err);
}

cbl_status cbl_draw_pairs(const cbl_pair_source *source, cbl_random *random, int count, float *bicubic,
                          float *sharp, cbl_error *err)
{
    size_t size = (size_t)source->side * source->side * source->scenes->items->tile.bands;
    uint64_t seed = cbl_random_bits(random);
    bool failed = false;
#pragma omp parallel for num_threads(source->job->threads) schedule(static) reduction(|| : failed)
    for (int i = 0; i < count; i++) {
        cbl_pool pool = {0};
        if (draw_pair(source, &pool, cbl_random_stream(seed, i), bicubic + i * size, sharp + i * size, NULL))
            failed = true;
        cbl_pool_free(&pool);
    }
    return failed ? cbl_out_of_memory(err) : CBL_OK;
}
