#include "upscale/pairs.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/kernels.h"

/* The natural logarithms of the largest gain of a patch, and of each wave in its tint. */
static const double level_range = 0.7, wave_range = 0.3;
/* The shares of patches that are the sum of two and, in strong augmentation, that are inverted each way. */
static const double mixed_share = 0.5, inverted_share = 0.25;
/* The share that is warped, and the logarithm of its step in the scene: a middle and a range. */
static const struct {
    double share, middle, range;
} warps[] = {[CBL_AUGMENT_MILD] = {0.4, 0, 0.25}, [CBL_AUGMENT_STRONG] = {0.7, 0.12, 0.35}};

enum { CUBIC_TAPS = 4, WARP_TAPS = CUBIC_TAPS * CUBIC_TAPS };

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

/* The index in the scene of the pixel at (row, col) from the patch's corner. Around the patch, the scene is
 * mirrored at its edges, and the patch itself stands in for gaps. */
static int32_t index_at(const placement *p, int row, int col)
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
    return (int32_t)i;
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

static void reverse(float *values, int count)
{
    for (int i = 0; i < count / 2; i++) {
        float value = values[i];
        values[i] = values[count - 1 - i];
        values[count - 1 - i] = value;
    }
}

/* Room for one row of a patch. */
typedef struct {
    int32_t *index;
    float *weights, *values, *gains;
} row_buffers;

/* The taps of bicubic interpolation at a place in a patch. */
static void interpolate(const placement *p, double row, double col, int32_t *index, float *weights)
{
    int top = (int)floor(row) - 1, left = (int)floor(col) - 1;
    double across[CUBIC_TAPS];
    for (int j = 0; j < CUBIC_TAPS; j++) across[j] = cbl_cubic(left + j - col);
    for (int i = 0; i < CUBIC_TAPS; i++) {
        double down = cbl_cubic(top + i - row);
        for (int j = 0; j < CUBIC_TAPS; j++) {
            *index++ = index_at(p, top + i, left + j);
            *weights++ = (float)(down * across[j]);
        }
    }
}

/* Adds a patch, times `level`, to the tile. Returns the RMS of the signal that it stands for. */
static double add_patch(const cbl_pair_source *source, cbl_random *random, double level, row_buffers line,
                        cbl_tile *tile)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    placement p = place(source, random);
    cbl_window to = tile->window;
    int bands = tile->bands;
    if (source->augment) level *= exp(within(random, level_range));
    bool strong = source->augment == CBL_AUGMENT_STRONG;
    bool reversed = strong && cbl_random_uniform(random) < inverted_share;
    if (strong && cbl_random_uniform(random) < inverted_share) level = -level;
    for (int b = 0; b < bands; b++) line.gains[b] = (float)level;
    if (source->augment) tint(random, line.gains, bands);
    /* A warp zooms and turns the patch about its centre. */
    bool warped = source->augment && cbl_random_uniform(random) < warps[source->augment].share;
    double zoom = exp(warps[source->augment].middle + within(random, warps[source->augment].range));
    double angle = within(random, M_PI / 4);
    double along = zoom * cos(angle), aside = zoom * sin(angle), centre = source->side / 2.0;

    for (int row = to.row; row < to.row + to.rows; row++) {
        for (int i = 0, col = to.col; i < to.cols; i++, col++)
            if (warped)
                interpolate(&p, centre + along * (row - centre) - aside * (col - centre),
                            centre + aside * (row - centre) + along * (col - centre),
                            line.index + i * WARP_TAPS, line.weights + i * WARP_TAPS);
            else
                line.index[i] = index_at(&p, row, col), line.weights[i] = 1;
        kernels->mix_rows(&(cbl_row_mix){to.cols, warped ? WARP_TAPS : 1, bands, line.index, line.weights,
                                         p.scene->tile.values, .y = line.values});
        for (int i = 0; reversed && i < to.cols; i++) reverse(line.values + (size_t)i * bands, bands);
        float *sum = cbl_tile_pixel(tile, row, to.col);
        kernels->combine(&(cbl_combination){to.cols,
                                            bands,
                                            {{line.values, bands, line.gains}, {sum, bands, NULL}},
                                            .y = sum,
                                            .y_stride = bands});
    }
    return fabs(level) * p.scene->rms;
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
    size_t taps = (size_t)fine_side * WARP_TAPS;
    row_buffers line = {CBL_NEW(pool, int32_t, taps), CBL_NEW(pool, float, taps),
                        CBL_NEW(pool, float, (size_t)fine_side *bands), CBL_NEW(pool, float, bands)};
    if (pool->failed) return cbl_out_of_memory(err);

    bool mixed = source->augment && cbl_random_uniform(&random) < mixed_share;
    double signal = add_patch(source, &random, mixed ? M_SQRT1_2 : 1, line, &fine);
    if (mixed) signal = hypot(signal, add_patch(source, &random, M_SQRT1_2, line, &fine));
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
