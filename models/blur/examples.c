#include "examples.h"

#include <math.h>

#include "base/numbers.h"
#include "cube/symmetry.h"
#include "io/io.h"
#include "kernels/matrix.h"
#include "upscale/components.h"
#include "upscale/train/generated.h"

enum { GENERATED_SCENES = 300, BANDS = 4 };
static const cbl_job one_thread = {.threads = 1};
static const int scales[] = {2, 2, 2, 3, 3, 4, 4, 4, 4, CBL_BLUR_MAX_SCALE};
static const float gamma_of_images = 2.5F; /* a little above that of sRGB */

/* The shares of the examples that get each treatment. */
static const double real_share = 0.5, sparse_share = 0.2, softened_share = 0.12, sharpened_share = 0.3,
                    defocused_share = 0.03, grey_share = 0.15, noisy_share = 0.3, glint_share = 0.03,
                    gap_share = 0.08;

static cbl_status add_scene(blur_scenes *scenes, scene_list *list, const cbl_tile *scene, cbl_error *err)
{
    list->items = cbl_pool_grow(&scenes->pool, list->items, list->count, sizeof *list->items);
    if (!list->items) return cbl_out_of_memory(err);
    list->items[list->count++] = *scene;
    return CBL_OK;
}

static cbl_status read_scene(blur_scenes *scenes, scene_list *list, cbl_source *source, cbl_error *err)
{
    const cbl_cube_info *info = &source->info;
    if (info->bands > CBL_GENERATED_BANDS)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has over %d bands", source->name, CBL_GENERATED_BANDS);
    cbl_tile scene;
    CBL_TRY(cbl_tile_alloc(&scene, &scenes->pool, cbl_whole_window(info), info->bands, err));
    CBL_TRY(cbl_source_read(source, &scene, err));
    for (size_t i = 0; i < cbl_value_count(&scene); i++)
        if (isnan(scene.values[i])) return cbl_fail(err, CBL_ERR_INPUT, "%s has gaps", source->name);
    return add_scene(scenes, list, &scene, err);
}

/* Halving an image gives a sharper one, with the dense texture of a coarser sensor. */
static cbl_status add_halved(blur_scenes *scenes, cbl_tile scene, cbl_error *err)
{
    const cbl_filter box = cbl_filter_of_blur((cbl_blur){.kind = CBL_BLUR_BOX}, 2);
    cbl_tile half;
    CBL_TRY(cbl_tile_alloc(&half, &scenes->pool, cbl_window_reduced(scene.window, 2), scene.bands, err));
    CBL_TRY(cbl_resample(&one_thread, &box, &scene, &half, err));
    return add_scene(scenes, &scenes->real, &half, err);
}

/* Photographs compress their highlights, and measurements of radiance do not. */
static cbl_status add_linear(blur_scenes *scenes, cbl_tile scene, cbl_error *err)
{
    cbl_tile linear;
    CBL_TRY(cbl_tile_alloc(&linear, &scenes->pool, scene.window, scene.bands, err));
    for (size_t i = 0; i < cbl_value_count(&scene); i++)
        linear.values[i] = powf(fabsf(scene.values[i]), gamma_of_images);
    CBL_TRY(add_scene(scenes, &scenes->real, &linear, err));
    return add_halved(scenes, linear, err);
}

cbl_status blur_scenes_load(blur_scenes *scenes, cbl_job *job, char *const *paths, int count, cbl_error *err)
{
    for (int i = 0; i < count + GENERATED_SCENES; i++) {
        cbl_source *source = NULL;
        cbl_pool pool = {0};
        cbl_status status =
            i < count ? cbl_open_cube(&source, job, paths[i], NULL, err)
                      : cbl_generate_scene(&source, &pool, job->seed, i - count, CBL_GENERATED_SIDE, err);
        if (!status) status = read_scene(scenes, i < count ? &scenes->real : &scenes->generated, source, err);
        cbl_source_free(source);
        cbl_pool_free(&pool);
        CBL_TRY(status);
        if (i >= count) continue;
        const cbl_tile image = scenes->real.items[scenes->real.count - 1];
        CBL_TRY(add_halved(scenes, image, err));
        CBL_TRY(add_linear(scenes, image, err));
    }
    return CBL_OK;
}

/* One example while it is drawn. */
typedef struct {
    cbl_random *random;
    cbl_pool pool;
    cbl_tile sharp, small;
    int scale, groups;
    bool with_loss;
    cbl_random faults; /* each blur of the window gets the same noise and gaps */
    double contrast;
} example;

static const cbl_tile *choose_scene(const blur_scenes *scenes, cbl_random *random, int side)
{
    for (;;) {
        const bool is_real = scenes->real.count && cbl_random_chance(random, real_share);
        const scene_list *list = is_real ? &scenes->real : &scenes->generated;
        const cbl_tile *scene = &list->items[cbl_random_below(random, list->count)];
        if (CBL_MIN(scene->window.rows, scene->window.cols) >= side) return scene;
    }
}

/* Each band of the example is one of the scene's, plus a random amount of the others. */
static cbl_status mix_bands(example *x, const cbl_tile *crop, cbl_error *err)
{
    float mixture[CBL_GENERATED_BANDS][BANDS];
    const double amount = 0.7 * pow(cbl_random_uniform(x->random), 2);
    for (int j = 0; j < BANDS; j++) {
        const int own = j * crop->bands / BANDS;
        for (int b = 0; b < crop->bands; b++)
            mixture[b][j] = (float)((b == own) + amount * cbl_random_normal(x->random));
    }
    const float *packed = cbl_pack_matrix(&x->pool, mixture[0], crop->bands, BANDS, false);
    if (!packed) return cbl_out_of_memory(err);
    CBL_TRY(cbl_tile_alloc(&x->sharp, &x->pool, crop->window, BANDS, err));
    cbl_mix_bands(&one_thread, packed, crop, NULL, &x->sharp);
    return CBL_OK;
}

/* Keeps only the brightest parts, on a flat background such as water or a laboratory's black cloth. */
static void make_sparse(example *x)
{
    const size_t pixels = cbl_window_pixels(x->sharp.window);
    float *values = x->sharp.values;
    double sum = 0, squares = 0;
    for (size_t p = 0; p < pixels; p++) sum += values[p * BANDS], squares += pow(values[p * BANDS], 2);
    const double mean = sum / (double)pixels,
                 deviation = sqrt(fmax(0, squares / (double)pixels - mean * mean));
    const double threshold = mean + deviation * (1.5 * cbl_random_uniform(x->random) - 0.5);
    const float dimmed = (float)cbl_random_log_uniform(x->random, 0.003, 0.1);
    for (size_t p = 0; p < pixels; p++, values += BANDS) {
        const float above = (float)((values[0] - threshold) / (deviation + 1e-30));
        const float factor = CBL_MIN(1, CBL_MAX(0, above)) + dimmed;
        for (int b = 0; b < BANDS; b++) values[b] *= factor;
    }
}

/* Moves the sharp image by `share` towards a blurred copy. A negative share sharpens it. */
static cbl_status blend_with_blurred(example *x, double sigma, double share, cbl_error *err)
{
    const cbl_filter gaussian = cbl_filter_of_blur(cbl_rounded_gaussian(sigma), 1);
    cbl_tile blurred;
    CBL_TRY(cbl_tile_alloc(&blurred, &x->pool, x->sharp.window, BANDS, err));
    CBL_TRY(cbl_resample(&one_thread, &gaussian, &x->sharp, &blurred, err));
    for (size_t i = 0, count = cbl_value_count(&blurred); i < count; i++)
        x->sharp.values[i] += (float)share * (blurred.values[i] - x->sharp.values[i]);
    return CBL_OK;
}

/* A scene may itself be soft or out of focus, and that is not to be undone. It may also look sharper than an
 * ideal edge, as where bright roofs border on their own shadows. */
static cbl_status change_sharpness(example *x, cbl_error *err)
{
    cbl_random *random = x->random;
    double kind = cbl_random_uniform(random);
    if (kind < softened_share) return blend_with_blurred(x, cbl_random_log_uniform(random, 0.4, 1), 1, err);
    kind -= softened_share;
    if (kind < defocused_share) return blend_with_blurred(x, cbl_random_log_uniform(random, 1, 4), 1, err);
    kind -= defocused_share;
    if (kind >= sharpened_share) return CBL_OK;
    const double sigma = cbl_random_log_uniform(random, 0.7, 1.6);
    return blend_with_blurred(x, sigma, -cbl_random_log_uniform(random, 0.3, 1.2), err);
}

static cbl_status draw_sharp(example *x, const blur_scenes *scenes, int side, cbl_error *err)
{
    const cbl_tile *scene = choose_scene(scenes, x->random, side);
    const int row = (int)cbl_random_below(x->random, scene->window.rows - side + 1);
    const int col = (int)cbl_random_below(x->random, scene->window.cols - side + 1);
    cbl_tile crop;
    CBL_TRY(cbl_tile_alloc(&crop, &x->pool, (cbl_window){0, 0, side, side}, scene->bands, err));
    cbl_symmetry_copy(crop.values, cbl_tile_pixel(scene, row, col), (size_t)scene->window.cols * scene->bands,
                      side, side, scene->bands,
                      (cbl_symmetry)cbl_random_below(x->random, CBL_SYMMETRY_COUNT));
    CBL_TRY(mix_bands(x, &crop, err));
    if (cbl_random_chance(x->random, sparse_share)) make_sparse(x);
    return change_sharpness(x, err);
}

/* The RMS of the differences between neighbours. */
static double contrast_of(const cbl_tile *tile)
{
    const size_t step = (size_t)tile->window.cols * BANDS, count = cbl_value_count(tile) - step;
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += pow(tile->values[i + step] - tile->values[i], 2);
    return sqrt(sum / (double)count);
}

/* Adds noise, and perhaps a glint and gaps. */
static void spoil(example *x, cbl_random *random, double noise)
{
    const int side = x->small.window.rows;
    const size_t count = cbl_value_count(&x->small);
    float *values = x->small.values;
    if (noise > 0)
        for (size_t i = 0; i < count; i++) values[i] += (float)(noise * cbl_random_normal(random));
    if (cbl_random_chance(random, glint_share)) {
        float *pixel = values + cbl_random_below(random, count / BANDS) * BANDS;
        const double height = x->contrast * cbl_random_log_uniform(random, 5, 200);
        for (int b = 0; b < BANDS; b++) pixel[b] += (float)height;
    }
    if (!cbl_random_chance(random, gap_share)) return;
    const double angle = cbl_random_within(random, M_PI), edge = 0.4 * side * cbl_random_uniform(random);
    const double scattered = 0.04 * pow(cbl_random_uniform(random), 2), down = cos(angle),
                 across = sin(angle);
    for (int row = 0; row < side; row++)
        for (int col = 0; col < side; col++) {
            const bool is_beyond = down * (row - side / 2.0) + across * (col - side / 2.0) > edge;
            if (!is_beyond && !cbl_random_chance(random, scattered)) continue;
            for (int b = 0; b < BANDS; b++) cbl_tile_pixel(&x->small, row, col)[b] = NAN;
        }
}

/* Simulations use the first three kinds. Real sensors are mostly blurrier: at the Nyquist frequency, they
 * pass 10 to 40% of the contrast. */
static cbl_blur draw_blur(cbl_random *random, int scale)
{
    const double kind = cbl_random_uniform(random), u = cbl_random_uniform(random);
    if (kind < 0.15) return (cbl_blur){.kind = CBL_BLUR_BOX};
    if (kind < 0.3) return (cbl_blur){.kind = CBL_BLUR_BICUBIC};
    if (kind < 0.45) return (cbl_blur){.kind = CBL_BLUR_GAUSS};
    if (kind < 0.7) return cbl_rounded_gaussian(scale * (0.35 + 0.4 * u));
    return cbl_rounded_sensor(0.15 + 0.5 * u, kind < 0.95 ? 0 : 0.2 * cbl_random_uniform(random));
}

static cbl_status draw_small(example *x, float *inputs, blur_truth *truth, cbl_error *err)
{
    cbl_random faults = x->faults, *random = &faults;
    const cbl_filter blur = cbl_filter_of_blur(draw_blur(x->random, x->scale), x->scale);
    CBL_TRY(cbl_tile_alloc(&x->small, &x->pool, cbl_window_reduced(x->sharp.window, x->scale), BANDS, err));
    CBL_TRY(cbl_resample(&one_thread, &blur, &x->sharp, &x->small, err));
    if (x->contrast == 0) x->contrast = contrast_of(&x->small);
    const double noise =
        cbl_random_chance(random, noisy_share) ? x->contrast * cbl_random_log_uniform(random, 0.005, 0.4) : 0;
    truth->scale = x->scale;
    blur_fit_outputs(truth->best_outputs, &blur);
    if (x->with_loss)
        CBL_TRY(blur_loss_prepare(&truth->loss, &x->pool, &x->sharp, &x->small, &blur, noise, err));
    spoil(x, random, noise);
    return cbl_blur_features(inputs, &(cbl_blur_detail){0}, &x->pool, &x->small, x->groups, err);
}

cbl_status blur_examples_draw(const blur_scenes *scenes, cbl_random *random, int side, bool with_loss,
                              float *inputs, blur_truth *truths, cbl_error *err)
{
    example x = {
        .random = random, .with_loss = with_loss, .faults = cbl_random_stream(cbl_random_bits(random), 0)};
    x.scale = scales[cbl_random_below(random, CBL_COUNT(scales))];
    x.scale = CBL_MIN(x.scale, CBL_GENERATED_SIDE / side);
    x.groups = cbl_random_chance(random, grey_share) ? 1 + (int)cbl_random_below(random, 2) : BANDS;
    cbl_status status = draw_sharp(&x, scenes, side * x.scale, err);
    for (int i = 0; !status && i < BLURS_OF_WINDOW; i++)
        status = draw_small(&x, inputs + (size_t)i * side * side * CBL_BLUR_INPUTS, &truths[i], err);
    cbl_pool_free(&x.pool);
    return status;
}
