#include "upscale/guide/placement.h"

#include <math.h>
#include <string.h>

#include "imaging/block_means.h"
#include "imaging/warped_read.h"
#include "upscale/gaps.h"

const char *const cbl_tone_names[CBL_TONE_COUNT] = {"linear", "sRGB", "gamma 1.8", "gamma 2.2"};

/* sRGB is that of IEC 61966-2-1. */
static float decode(cbl_tone tone, float v)
{
    if (tone == CBL_TONE_SRGB) return v <= 0.04045F ? v / 12.92F : powf((v + 0.055F) / 1.055F, 2.4F);
    return copysignf(powf(fabsf(v), tone == CBL_TONE_GAMMA_18 ? 1.8F : 2.2F), v);
}

void cbl_linearise(const cbl_guide_placement *placement, const float *from, float *to, size_t count)
{
    if (placement->tone == CBL_TONE_LINEAR) {
        memmove(to, from, count * sizeof *to);
        return;
    }
    for (size_t i = 0; i < count; i++) to[i] = decode(placement->tone, from[i] / (float)placement->white);
}

void cbl_fill_guide_gaps(cbl_tile *guide, uint8_t *ring, int rings, int threads)
{
    double missing[CBL_MAX_GUIDE_BANDS];
    for (int g = 0; g < guide->bands; g++) missing[g] = NAN;
    cbl_fill_gaps(guide, ring, rings, missing, threads);
}

typedef struct {
    cbl_source base;
    cbl_source *guide;
    const cbl_guide_placement *placement;
} linear_view;

typedef struct {
    cbl_source base;
    cbl_guide_placement placement;
    linear_view linear;
    cbl_source *reduced; /* the means of blocks of `linear`, for a guide that is far finer; or NULL */
    cbl_warped_image image;
} aligned_view;

static cbl_status read_linear(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    const linear_view *view = (const linear_view *)source;
    CBL_TRY(view->guide->read(view->guide, tile, err));
    cbl_linearise(view->placement, tile->values, tile->values, cbl_value_count(tile));
    return CBL_OK;
}

static cbl_status read_aligned(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    return cbl_read_warped(&((aligned_view *)source)->image, tile, err);
}

static void close_aligned(cbl_source *source)
{
    cbl_source_free(((aligned_view *)source)->reduced);
}

cbl_status cbl_view_aligned(cbl_source **view, cbl_source *guide, const cbl_cube_info *cube,
                            const cbl_guide_placement *placement, int threads, cbl_error *err)
{
    aligned_view *self = cbl_source_new(sizeof *self, guide->name);
    if (!self) return cbl_out_of_memory(err);
    *view = &self->base;
    self->base.info = (cbl_cube_info){cube->rows * placement->scale, cube->cols * placement->scale,
                                      .bands = guide->info.bands};
    self->base.read = read_aligned;
    self->base.close = close_aligned;
    self->placement = *placement;
    self->linear = (linear_view){{guide->info, guide->name, .read = read_linear}, guide, &self->placement};

    const cbl_point footprint =
        cbl_affine_footprint(cbl_warp_nearest_affine(&placement->warp, cbl_whole_window(cube)));
    const double widest = fmax(footprint.x, footprint.y) / placement->scale;
    const int reduction = (int)fmin(ceil(widest / CBL_MAX_FOOTPRINT), CBL_MAX_SIDE);
    if (reduction > 1) CBL_TRY(cbl_view_block_means(&self->reduced, &self->linear.base, reduction, err));
    self->image = (cbl_warped_image){.source = self->reduced ? self->reduced : &self->linear.base,
                                     .warp = &self->placement.warp,
                                     .step = 1.0 / placement->scale,
                                     .reduction = reduction,
                                     .footprint = footprint,
                                     .threads = threads};
    return CBL_OK;
}
