#include "upscale/guide/placement.h"

#include <math.h>
#include <string.h>

#include "upscale/gaps.h"

enum { LOBES = 4, PIECE_PIXELS = 1 << 15, PIECE_ROWS = 32 };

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

cbl_filter cbl_filter_shifted(const cbl_filter *filter, double shift)
{
    int whole = (int)floor(shift);
    cbl_filter shifted = *filter;
    shifted.first += whole;
    if (shift == whole) return shifted;

    double weights[2 * LOBES], sum = 0;
    for (int i = 0; i < 2 * LOBES; i++) {
        double x = M_PI * (i - (LOBES - 1) - (shift - whole));
        sum += weights[i] = x == 0 ? 1 : sin(x) * sin(x / LOBES) * LOBES / (x * x);
    }
    shifted.first -= LOBES - 1;
    shifted.taps += 2 * LOBES - 1;
    memset(shifted.weights, 0, sizeof shifted.weights);
    for (int t = 0; t < filter->taps; t++)
        for (int i = 0; i < 2 * LOBES; i++)
            shifted.weights[t + i] += (float)(filter->weights[t] * weights[i] / sum);
    return shifted;
}

typedef struct {
    cbl_source base;
    cbl_source *guide;
    cbl_guide_placement placement;
    cbl_filter down, across;
    cbl_tile piece, moved;
} aligned_view;

/* Fills the part `w` of the tile, all of which the guide covers. */
static cbl_status read_piece(aligned_view *view, cbl_window w, cbl_tile *tile, cbl_error *err)
{
    cbl_tile *piece = &view->piece;
    cbl_window read = {w.row + view->down.first, w.col + view->across.first, w.rows + view->down.taps - 1,
                       w.cols + view->across.taps - 1};
    piece->window = cbl_window_grow(read, 0, cbl_whole_window(&view->guide->info));
    CBL_TRY(view->guide->read(view->guide, piece, err));
    cbl_linearise(&view->placement, piece->values, piece->values,
                  cbl_window_pixels(piece->window) * piece->bands);
    view->moved.window = w;
    CBL_TRY(
        cbl_resample_axes(&(cbl_job){.threads = 1}, &view->down, &view->across, piece, &view->moved, err));
    for (int row = w.row; row < w.row + w.rows; row++)
        memcpy(cbl_tile_pixel(tile, row, w.col), cbl_tile_pixel(&view->moved, row, w.col),
               (size_t)w.cols * tile->bands * sizeof(float));
    return CBL_OK;
}

static cbl_status read_aligned(cbl_source *source, cbl_tile *tile, cbl_error *err)
{
    aligned_view *view = (aligned_view *)source;
    cbl_window covered = cbl_whole_window(&view->guide->info);
    covered.row = -(int)lround(view->placement.row);
    covered.col = -(int)lround(view->placement.col);
    covered = cbl_window_grow(tile->window, 0, covered);
    for (size_t i = 0; i < cbl_window_pixels(tile->window) * tile->bands; i++) tile->values[i] = NAN;
    if (covered.rows < 1 || covered.cols < 1) return CBL_OK;
    for (cbl_window w = {0}; cbl_window_next(&w, covered, PIECE_ROWS, PIECE_PIXELS / PIECE_ROWS);)
        CBL_TRY(read_piece(view, w, tile, err));
    return CBL_OK;
}

cbl_status cbl_view_aligned(cbl_source **view, cbl_source *guide, const cbl_cube_info *cube,
                            const cbl_guide_placement *placement, cbl_error *err)
{
    static const cbl_filter identity = {.up = 1, .down = 1, .taps = 1, .weights = {1}};
    aligned_view *self = cbl_source_new(sizeof *self, guide->name);
    if (!self) return cbl_out_of_memory(err);
    *view = &self->base;
    self->base.info = (cbl_cube_info){cube->rows * placement->scale, cube->cols * placement->scale,
                                      .bands = guide->info.bands};
    self->base.read = read_aligned;
    self->guide = guide;
    self->placement = *placement;
    self->down = cbl_filter_shifted(&identity, placement->row);
    self->across = cbl_filter_shifted(&identity, placement->col);
    cbl_window largest = {0, 0, PIECE_ROWS + 2 * LOBES, PIECE_PIXELS / PIECE_ROWS + 2 * LOBES};
    CBL_TRY(cbl_tile_alloc(&self->piece, &self->base.pool, largest, guide->info.bands, err));
    return cbl_tile_alloc(&self->moved, &self->base.pool, largest, guide->info.bands, err);
}
