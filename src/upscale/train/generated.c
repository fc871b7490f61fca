#include "upscale/train/generated.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "imaging/blur.h"
#include "upscale/train/generated/layer.h"

enum { BANDS = CBL_GENERATED_BANDS, OVERSAMPLING = 2, FIELD_SIDE = 256, FIRST_OCTAVE_SIDE = 8 };

typedef struct {
    cbl_job job;
    cbl_random random;
    cbl_pool pool;
    cbl_tile fields[CBL_TEXTURE_FIELDS];
    cbl_canvas canvas, layer; /* the second is on the scene's grid */
} painter;

/* A fractal field, as a sum of octaves of noise. Each has `fall` times the deviation of the next coarser one.
 */
static cbl_status draw_field(painter *p, cbl_tile *field, double fall, cbl_error *err)
{
    const cbl_filter enlarge = cbl_bicubic_enlarge(2);
    double variance = 0;
    for (int side = FIRST_OCTAVE_SIDE; side <= FIELD_SIDE; side *= 2) variance = variance / (fall * fall) + 1;
    cbl_tile coarser = {0};
    for (int side = FIRST_OCTAVE_SIDE; side <= FIELD_SIDE; side *= 2) {
        const double range = sqrt(3 / variance) * pow(fall, -log2((double)FIELD_SIDE / side));
        CBL_TRY(cbl_tile_alloc(field, &p->pool, (cbl_window){0, 0, side, side}, 1, err));
        for (size_t i = 0; i < cbl_value_count(field); i++)
            field->values[i] = (float)cbl_random_within(&p->random, range);
        if (coarser.values) CBL_TRY(cbl_resample_add(&p->job, &enlarge, &coarser, field, err));
        coarser = *field;
    }
    /* Mirroring its first quarter lets the field repeat without a seam. */
    for (int row = 0; row < FIELD_SIDE; row++)
        for (int col = 0; col < FIELD_SIDE; col++)
            *cbl_tile_pixel(field, row, col) =
                *cbl_tile_pixel(field, cbl_mirror(row, FIELD_SIDE / 2), cbl_mirror(col, FIELD_SIDE / 2));
    return CBL_OK;
}

static cbl_status alloc_canvas(cbl_canvas *canvas, cbl_pool *pool, cbl_window window, cbl_error *err)
{
    CBL_TRY(cbl_tile_alloc(&canvas->spectra, pool, window, BANDS, err));
    return cbl_tile_alloc(&canvas->opacity, pool, window, 1, err);
}

/* Paints a layer, and lays it over the scene. `sigma` is its blur, in the scene's pixels. */
static cbl_status add_layer(painter *p, cbl_tile *scene, double coverage, bool opaque, double sigma,
                            cbl_error *err)
{
    memset(p->canvas.spectra.values, 0, cbl_value_count(&p->canvas.spectra) * sizeof(float));
    memset(p->canvas.opacity.values, 0, cbl_value_count(&p->canvas.opacity) * sizeof(float));
    cbl_paint_layer(&p->canvas, &p->random, p->fields, coverage, opaque);
    /* A line-scan camera's blur differs along and across its track. */
    const double skew = exp(0.1 * cbl_random_normal(&p->random));
    const cbl_filter down =
                         cbl_filter_of_blur(cbl_rounded_gaussian(OVERSAMPLING * sigma * skew), OVERSAMPLING),
                     across =
                         cbl_filter_of_blur(cbl_rounded_gaussian(OVERSAMPLING * sigma / skew), OVERSAMPLING);
    CBL_TRY(cbl_resample_axes(&p->job, &down, &across, &p->canvas.spectra, &p->layer.spectra, err));
    CBL_TRY(cbl_resample_axes(&p->job, &down, &across, &p->canvas.opacity, &p->layer.opacity, err));
    const float light = (float)(opaque ? cbl_random_log_uniform(&p->random, 0.15, 1.5)
                                       : cbl_random_log_uniform(&p->random, 0.6, 1.6));
    for (size_t i = 0; i < cbl_value_count(scene); i++)
        scene->values[i] =
            (1 - p->layer.opacity.values[i / BANDS]) * scene->values[i] + light * p->layer.spectra.values[i];
    return CBL_OK;
}

/* A lens spreads a part of the light further than the rest, and more of it in the bands that it focuses less
 * well. */
static cbl_status add_halo(painter *p, cbl_tile *scene, cbl_error *err)
{
    const cbl_filter wide =
        cbl_filter_of_blur(cbl_rounded_gaussian(cbl_random_log_uniform(&p->random, 0.8, 4)), 1);
    CBL_TRY(cbl_resample(&p->job, &wide, scene, &p->layer.spectra, err));
    const double common = 0.3 * pow(cbl_random_uniform(&p->random), 2),
                 chromatic = 0.7 * pow(cbl_random_uniform(&p->random), 2),
                 sharpest = cbl_random_uniform(&p->random);
    float shares[BANDS];
    for (int b = 0; b < BANDS; b++)
        shares[b] = (float)(common + chromatic * pow(b / (BANDS - 1.0) - sharpest, 2));
    for (size_t i = 0; i < cbl_value_count(scene); i++)
        scene->values[i] += shares[i % BANDS] * (p->layer.spectra.values[i] - scene->values[i]);
    return CBL_OK;
}

/* The bands of a real camera lie a fraction of a pixel apart. Each value moves towards its next neighbours.
 */
static void shift_bands(painter *p, cbl_tile *scene)
{
    const double range = 0.35 * pow(cbl_random_uniform(&p->random), 2);
    const size_t steps[] = {BANDS, (size_t)scene->window.cols * BANDS};
    for (int axis = 0; axis < 2; axis++) {
        const float shift = (float)(range * cbl_random_uniform(&p->random) / (BANDS - 1));
        for (size_t i = 0; i + steps[axis] < cbl_value_count(scene); i++) {
            const bool ends_row = axis == 0 && (i + BANDS) % steps[1] < BANDS;
            if (!ends_row)
                scene->values[i] +=
                    shift * (float)(i % BANDS) * (scene->values[i + steps[axis]] - scene->values[i]);
        }
    }
}

/* The detector adds the noise of counting photons, and may saturate. */
static void detect(painter *p, cbl_tile *scene)
{
    const double range = cbl_random_log_uniform(&p->random, 0.001, 0.015);
    const float full = (float)cbl_random_log_uniform(&p->random, 1, 6);
    for (size_t i = 0; i < cbl_value_count(scene); i++) {
        const float value =
            scene->values[i] + sqrtf(scene->values[i] + 0.01F) * (float)cbl_random_within(&p->random, range);
        scene->values[i] = CBL_MIN(value, full);
    }
}

static cbl_status paint(painter *p, cbl_tile *scene, cbl_error *err)
{
    cbl_random *random = &p->random;
    for (int i = 0; i < CBL_TEXTURE_FIELDS; i++)
        CBL_TRY(draw_field(p, &p->fields[i],
                           0.5 + 0.7 * (i + cbl_random_uniform(random)) / CBL_TEXTURE_FIELDS, err));
    CBL_TRY(alloc_canvas(&p->canvas, &p->pool, cbl_window_enlarged(scene->window, OVERSAMPLING), err));
    CBL_TRY(alloc_canvas(&p->layer, &p->pool, scene->window, err));
    const double optics = cbl_random_log_uniform(random, 0.4, 1.1);
    const bool has_depth = cbl_random_chance(random, 0.4);
    const int layers = 1 + (int)cbl_random_below(random, 2) + has_depth;
    const size_t in_focus = cbl_random_below(random, layers);
    for (int i = 0; i < layers; i++) {
        const double defocus =
            has_depth && (size_t)i != in_focus ? cbl_random_log_uniform(random, 0.4, 3) : 0;
        const double coverage =
            i ? cbl_random_log_uniform(random, 0.1, 0.8) : cbl_random_log_uniform(random, 0.3, 2.5);
        CBL_TRY(add_layer(p, scene, coverage, i == 0, hypot(optics, defocus), err));
    }
    CBL_TRY(add_halo(p, scene, err));
    shift_bands(p, scene);
    detect(p, scene);
    return CBL_OK;
}

cbl_status cbl_generate_scene(cbl_source **scene, cbl_pool *pool, uint64_t seed, uint64_t index, int side,
                              cbl_error *err)
{
    /* Training steps take the seed's own streams, so the scenes take those of its complement. */
    painter p = {.job = {.threads = 1}, .random = cbl_random_stream(~seed, index)};
    const cbl_cube_info info = {.rows = side, .cols = side, .bands = BANDS};
    cbl_tile tile;
    *scene = NULL;
    cbl_status status = cbl_tile_alloc(&tile, pool, cbl_whole_window(&info), BANDS, err);
    if (!status) status = paint(&p, &tile, err);
    if (!status) status = cbl_source_of_array(scene, &info, tile.values, "a generated scene", err);
    cbl_pool_free(&p.pool);

    return status;
}
