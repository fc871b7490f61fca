/* 3 x 3 layers of stride 1 by Winograd's F(4x4, 3x3); see kernels/winograd.h. At each of the 36 points, the
 * sum over channels is a matrix product with one row for each tile. The input's gradient is the same
 * convolution of dy, with the weights flipped and transposed.
 *
 * A block of tiles is transformed, multiplied and transformed back while it is in cache. For that, the wider
 * of the layer's two sides goes in slices of channels. Each slice passes over all of a thread's blocks, as
 * its weights, which outweigh a block, then stay in cache too. */
#include <omp.h>
#include <string.h>

#include "base/numbers.h"
#include "nn/cpu/conv/conv.h"
#include "nn/cpu/team.h"

/* A block's points, a slice's weights and the next slice's input fit in 1 MB of cache together. */
enum { SLICE = 112, TRAINING_SLICE = 80, BLOCK_BYTES = 256 << 10, MAX_BLOCKS = 2 };

enum { MIN_CHANNELS = 8 }; /* With fewer, the transforms cost more than they save. */

/* Slices of a convolution's inputs or of its outputs. */
typedef struct {
    int depth, cols;             /* all the channels */
    int depth_slice, cols_slice; /* at most one is less than those */
} slicing;

/* The tiles of an output, and those of the input that they read. */
typedef struct {
    cbl_image_tile *from, *to;
    size_t count;
} tiling;

typedef struct {
    tiling forward, backward;
    tiling chosen; /* in a strip, those of `forward` that are wanted */
    int block;     /* tiles */
} winograd;

static size_t count_tiles(cbl_shape y)
{
    return (size_t)y.n * y.d * cbl_divide_up(y.h, CBL_TILE_SIDE) * cbl_divide_up(y.w, CBL_TILE_SIDE);
}

bool cbl_suits_winograd(const cbl_sliding *k)
{
    return k->size[0] == 1 && k->size[1] == 3 && k->size[2] == 3 && k->stride[0] == 1 && k->stride[1] == 1 &&
           k->stride[2] == 1;
}

static bool suits(const cbl_convolution *conv)
{
    /* The transforms also cost more than they save if the tiles are more than half empty. */
    return cbl_suits_winograd(&conv->kernel) && !conv->step->saves_memory &&
           conv->x.shape.c >= MIN_CHANNELS && conv->y.shape.c >= MIN_CHANNELS &&
           count_tiles(conv->y.shape) * CBL_TILE_SIDE * CBL_TILE_SIDE <= 2 * cbl_positions(conv->y.shape) &&
           conv->step->kernels != cbl_kernels_for(CBL_ISA_REFERENCE);
}

/* Whether the points that the products read are bf16. Those that they write are always float32. */
static bool rounds(const cbl_convolution *conv)
{
    return conv->kernels == conv->step->bf16;
}

static slicing slicing_of(const cbl_convolution *conv, bool transposed)
{
    int inputs = conv->x.shape.c, maps = conv->y.shape.c;
    int max_slice = conv->step->training ? TRAINING_SLICE : SLICE;
    if (rounds(conv)) max_slice *= 2; /* Its values take half of the room. */
    int input_slice = inputs > max_slice && inputs >= maps ? max_slice : inputs;
    int map_slice = maps > max_slice && maps > inputs ? max_slice : maps;
    return transposed
               ? (slicing){.depth = maps, .cols = inputs, .depth_slice = map_slice, .cols_slice = input_slice}
               : (slicing){
                     .depth = inputs, .cols = maps, .depth_slice = input_slice, .cols_slice = map_slice};
}

/* A slice of channels on each side. */
typedef struct {
    int k, depth, n, cols;
} slice;

/* Steps `at`, which starts zeroed, through the slices. */
static bool next_slice(slicing s, slice *at)
{
    if (s.depth_slice < s.depth)
        at->k += at->depth;
    else
        at->n += at->cols;
    at->depth = CBL_MIN(s.depth_slice, s.depth - at->k);
    at->cols = CBL_MIN(s.cols_slice, s.cols - at->n);
    return at->depth > 0 && at->cols > 0;
}

static cbl_image_tile tile_at(cbl_shape shape, int image, int row, int col, int side)
{
    int end_row = CBL_MAX(0, CBL_MIN(side, shape.h - row)),
        end_col = CBL_MAX(0, CBL_MIN(side, shape.w - col));
    return (cbl_image_tile){.origin = (image * shape.h + row) * shape.w + col,
                            .first_row = CBL_MAX(0, -row),
                            .end_row = end_row,
                            .first_col = CBL_MAX(0, -col),
                            .end_col = end_col};
}

/* Lists the tiles row by row or, so that threads share a strip by columns, column by column. */
static tiling lay_tiles(cbl_shape from, cbl_shape to, int pad_rows, int pad_cols, bool by_columns,
                        cbl_pool *pool)
{
    tiling tiles = {CBL_NEW(pool, cbl_image_tile, count_tiles(to)),
                    CBL_NEW(pool, cbl_image_tile, count_tiles(to)), 0};
    int down = (int)cbl_divide_up(to.h, CBL_TILE_SIDE), across = (int)cbl_divide_up(to.w, CBL_TILE_SIDE);
    if (pool->failed) return tiles;
    for (int image = 0; image < to.n * to.d; image++)
        for (int i = 0; i < down * across; i++, tiles.count++) {
            int row = CBL_TILE_SIDE * (by_columns ? i % down : i / across);
            int col = CBL_TILE_SIDE * (by_columns ? i / down : i % across);
            tiles.from[tiles.count] = tile_at(from, image, row - pad_rows, col - pad_cols, CBL_POINT_SIDE);
            tiles.to[tiles.count] = tile_at(to, image, row, col, CBL_TILE_SIDE);
        }
    return tiles;
}

/* The points of a block of tiles, as 36 matrices of tiles x channels. */
typedef struct {
    float *data;
    size_t tile_stride, point_stride;
    bool is_bf16;
} points;

/* Rows start on cache lines, and one more line between the matrices keeps them in different cache sets. */
static points points_at(float *data, int tiles, int channels, bool is_bf16)
{
    size_t tile_stride = cbl_round_up(cbl_floats_of(channels, is_bf16), CBL_CACHE_LINE);
    return (points){.data = data,
                    .tile_stride = tile_stride,
                    .point_stride = tiles * tile_stride + CBL_CACHE_LINE,
                    .is_bf16 = is_bf16};
}

static size_t points_size(int tiles, int channels)
{
    return CBL_POINTS * points_at(NULL, tiles, channels, false).point_stride;
}

/* The weights, or their gradient, are one tile of 3 x 3 with inputs x maps channels. */
static size_t weight_points_size(const cbl_convolution *conv)
{
    return points_size(1, conv->x.shape.c * conv->y.shape.c);
}

static size_t prepare(cbl_convolution *conv, cbl_pool *pool)
{
    winograd *state = conv->state = CBL_NEW(pool, winograd, 1);
    if (!state) return 0;
    const int *pad = conv->kernel.pad;
    state->forward = lay_tiles(conv->x.shape, conv->y.shape, pad[1], pad[2], conv->step->in_strips, pool);
    if (conv->step->in_strips)
        state->chosen = (tiling){.from = CBL_NEW(pool, cbl_image_tile, state->forward.count),
                                 .to = CBL_NEW(pool, cbl_image_tile, state->forward.count)};
    if (conv->dx.tensor.data)
        state->backward = lay_tiles(conv->y.shape, conv->x.shape, 2 - pad[1], 2 - pad[2], false, pool);
    slicing s = slicing_of(conv, false);
    size_t bytes = sizeof(float) * CBL_POINTS * CBL_ROW_BLOCK * (s.depth_slice + s.cols_slice);
    state->block = CBL_ROW_BLOCK * (int)CBL_MAX(1, CBL_MIN(MAX_BLOCKS, BLOCK_BYTES / bytes));
    return points_size(state->block, s.depth_slice) + points_size(state->block, s.cols_slice) +
           weight_points_size(conv) + (size_t)9 * s.depth * s.cols;
}

static size_t slice_size(const cbl_convolution *conv, slice at)
{
    return cbl_round_up(conv->kernels->packed_size(1, at.depth, at.cols), CBL_CACHE_LINE);
}

static size_t packed_size(const cbl_convolution *conv, bool transposed)
{
    size_t size = 0;
    for (slice at = {0}; next_slice(slicing_of(conv, transposed), &at);)
        size += CBL_POINTS * slice_size(conv, at);
    return size;
}

static const cbl_image_tile weight_tile = {
    .origin = 0, .first_row = 0, .end_row = 3, .first_col = 0, .end_col = 3};

/* The packed form lies slice by slice, and within a slice point by point. */
static void pack(const cbl_convolution *conv, const float *weights, bool transposed, float *packed)
{
    const cbl_kernels *kernels = conv->kernels;
    ptrdiff_t maps = conv->y.shape.c, count = conv->x.shape.c * maps;
    points u = points_at(cbl_my_scratch(conv->step), 1, (int)count, false);
    /* Reading the nine taps backwards flips both axes. */
    kernels->winograd(&(cbl_winograd){.kind = CBL_WINOGRAD_WEIGHTS,
                                      .tiles = &weight_tile,
                                      .count = 1,
                                      .channels = (int)count,
                                      .image = (float *)weights + (transposed ? 8 * count : 0),
                                      .stride = transposed ? -count : count,
                                      .cols = 3,
                                      .points = u.data,
                                      .point_stride = u.point_stride});
    ptrdiff_t depth_stride = transposed ? 1 : maps, col_stride = transposed ? maps : 1;
    for (slice at = {0}; next_slice(slicing_of(conv, transposed), &at);)
        for (int point = 0; point < CBL_POINTS; point++, packed += slice_size(conv, at)) {
            const float *corner = u.data + point * u.point_stride + at.k * depth_stride + at.n * col_stride;
            kernels->pack(&(cbl_weights){.taps = 1,
                                         .depth = at.depth,
                                         .cols = at.cols,
                                         .data = corner,
                                         .depth_stride = depth_stride,
                                         .col_stride = col_stride},
                          packed);
        }
}

static cbl_winograd transform_of(cbl_winograd_kind kind, const cbl_image_tile *tiles, int count,
                                 cbl_tensor image, int channel, int channels, points p)
{
    return (cbl_winograd){.kind = kind,
                          .tiles = tiles,
                          .count = count,
                          .channels = channels,
                          .image = image.data + cbl_floats_of(channel, image.is_bf16),
                          .image_is_bf16 = image.is_bf16,
                          .stride = (ptrdiff_t)image.stride,
                          .cols = image.shape.w,
                          .points = p.data,
                          .point_stride = p.point_stride,
                          .tile_stride = p.tile_stride};
}

/* A slice of a block of tiles: the unit of work. */
typedef struct {
    cbl_range share; /* the thread's tiles */
    size_t first;
    int count;
    slice at;
} piece;

/* The piece that follows, or one with no tiles. Blocks are as equal as whole register tiles allow. */
static piece piece_after(const winograd *state, slicing s, piece p)
{
    p.first += p.count;
    if (p.first == p.share.end && next_slice(s, &p.at)) p.first = p.share.first;
    size_t left = p.share.end - p.first;
    p.count =
        left ? (int)CBL_MIN(left, cbl_round_up(cbl_divide_up(left, cbl_divide_up(left, state->block)), 8))
             : 0;
    return p;
}

static piece first_piece(const cbl_convolution *conv, slicing s, const tiling *tiles)
{
    size_t down = conv->step->in_strips && !conv->step->wanted.distances
                      ? cbl_divide_up(conv->y.shape.h, CBL_TILE_SIDE)
                      : 1;
    cbl_range mine = cbl_my_share(tiles->count, down);
    return piece_after(conv->state, s, (piece){.share = mine, .first = mine.end});
}

/* The transforms are limited by memory, and the products are not. So each point's product prefetches a 36th
 * of what a transform will need. */
static void prefetch(const cbl_winograd *transform, int point)
{
    /* A tile's other columns belong to the one before it too. */
    int first_col = cbl_winograd_side(transform->kind) - CBL_TILE_SIDE;
    const size_t floats = cbl_floats_of(transform->channels, transform->image_is_bf16);
    for (int t = transform->count * point / CBL_POINTS; t < transform->count * (point + 1) / CBL_POINTS;
         t++) {
        cbl_image_tile tile = transform->tiles[t];
        for (int i = tile.first_row; i < tile.end_row; i++)
            for (int j = tile.first_col ? tile.first_col : first_col; j < tile.end_col; j++) {
                const float *pixel =
                    transform->image + (tile.origin + i * transform->cols + j) * transform->stride;
                for (size_t c = 0; c < floats; c += CBL_CACHE_LINE) cbl_prefetch(pixel + c);
            }
    }
}

/* The transforms of one direction of one layer.  */
typedef struct {
    const tiling *tiles;
    cbl_tensor from, to;
    points v, m;
    const float *bias;
    cbl_tensor add;
    bool relu;
} pass;

static pass pass_of(const cbl_convolution *conv, bool transposed)
{
    const winograd *state = conv->state;
    slicing s = slicing_of(conv, transposed);
    points v = points_at(cbl_my_scratch(conv->step), state->block, s.depth_slice, rounds(conv));
    points m = points_at(v.data + CBL_POINTS * v.point_stride, state->block, s.cols_slice, false);
    if (!transposed)
        return (pass){.tiles = &state->forward,
                      .from = conv->x,
                      .to = conv->y,
                      .v = v,
                      .m = m,
                      .bias = conv->bias,
                      .add = conv->step->residual,
                      .relu = conv->step->relu};
    return (pass){.tiles = &state->backward,
                  .from = conv->dy,
                  .to = conv->dx.tensor,
                  .v = v,
                  .m = m,
                  .add = conv->dx.overwrite ? (cbl_tensor){0} : conv->dx.tensor};
}

static cbl_winograd input_of(const pass *p, piece work)
{
    return transform_of(CBL_WINOGRAD_INPUT, p->tiles->from + work.first, work.count, p->from, work.at.k,
                        work.at.depth, p->v);
}

/* Slices of the inputs add up in the output. */
static cbl_winograd output_of(const pass *p, piece work)
{
    slice at = work.at;
    cbl_tensor add = at.k ? p->to : p->add;
    cbl_winograd out =
        transform_of(CBL_WINOGRAD_OUTPUT, p->tiles->to + work.first, work.count, p->to, at.n, at.cols, p->m);
    out.bias = p->bias && !at.k ? p->bias + at.n : NULL;
    out.add = add.data ? add.data + cbl_floats_of(at.n, add.is_bf16) : NULL;
    out.add_is_bf16 = add.is_bf16;
    out.add_stride = (ptrdiff_t)add.stride;
    out.relu = p->relu && at.k + at.depth == p->from.shape.c;
    return out;
}

static cbl_winograd gradient_of(const pass *p, cbl_tensor dy, piece work)
{
    return transform_of(CBL_WINOGRAD_OUTPUT_GRADIENT, p->tiles->to + work.first, work.count, dy, work.at.n,
                        work.at.cols, p->m);
}

static void convolve(const cbl_convolution *conv, bool transposed, const tiling *chosen)
{
    const cbl_kernels *kernels = conv->kernels;
    slicing s = slicing_of(conv, transposed);
    pass p = pass_of(conv, transposed);
    p.tiles = chosen;
    const float *packed = conv->packed[transposed];
    for (piece work = first_piece(conv, s, p.tiles), next; work.count; work = next) {
        next = piece_after(conv->state, s, work);
        slice at = work.at;
        cbl_winograd in = input_of(&p, work), out = output_of(&p, work), next_in = input_of(&p, next);
        size_t size = slice_size(conv, at);

        kernels->winograd(&in);
        for (int point = 0; point < CBL_POINTS; point++) {
            cbl_rows tiles = {.data = p.v.data + point * p.v.point_stride,
                              .stride = p.v.tile_stride,
                              .is_bf16 = p.v.is_bf16};
            prefetch(&out, point);
            prefetch(&next_in, point);
            kernels->product(&(cbl_product){.rows = work.count,
                                            .taps = 1,
                                            .depth = at.depth,
                                            .cols = at.cols,
                                            .a = tiles,
                                            .packed = packed + point * size,
                                            .c = p.m.data + point * p.m.point_stride,
                                            .c_stride = p.m.tile_stride});
        }
        kernels->winograd(&out);
        if (next.first <= work.first) packed += CBL_POINTS * size;
    }
}

static bool is_wanted(const cbl_strip_part *wanted, cbl_image_tile tile, size_t cols)
{
    const uint32_t top = (uint32_t)tile.origin / (uint32_t)cols, left = tile.origin - top * cols;
    const size_t first = CBL_MAX(top, wanted->rows.first),
                 end = CBL_MIN(top + tile.end_row, wanted->rows.end);
    if (first < end && wanted->distances &&
        wanted->distances[(first - wanted->rows.first) * cols + left] >= wanted->max_distance + CBL_TILE_SIDE)
        return false; /* no pixel of the tile can be near enough */
    for (size_t row = first; row < end; row++)
        for (size_t col = left; col < left + tile.end_col; col++)
            if (cbl_part_holds(wanted, row, col, cols)) return true;
    return false;
}

static void choose_tiles(const cbl_convolution *conv)
{
    winograd *state = conv->state;
    const tiling *all = &state->forward;
    size_t count = 0;
    for (size_t t = 0; t < all->count; t++) {
        if (!is_wanted(&conv->step->wanted, all->to[t], conv->y.shape.w)) continue;
        state->chosen.from[count] = all->from[t];
        state->chosen.to[count++] = all->to[t];
    }
    state->chosen.count = count;
}

static void forward(const cbl_convolution *conv)
{
    const winograd *state = conv->state;
    const cbl_strip_part *wanted = &conv->step->wanted;
    const bool is_partial =
        conv->step->in_strips &&
        (wanted->distances || wanted->rows.end - wanted->rows.first < (size_t)conv->y.shape.h);
    if (is_partial && omp_get_thread_num() == 0) choose_tiles(conv);
    if (is_partial) cbl_barrier_wait(conv->step->barrier);
    convolve(conv, false, is_partial ? &state->chosen : &state->forward);
}

static void input_gradient(const cbl_convolution *conv)
{
    convolve(conv, true, &((const winograd *)conv->state)->backward);
}

/* Adds one point of a piece's gradient to `sums`, as inputs x maps or, if `swapped`, as maps x inputs. */
static void sum_point(const cbl_kernels *kernels, const pass *p, piece work, int point, bool swapped,
                      float *sums)
{
    points left = swapped ? p->m : p->v, right = swapped ? p->v : p->m;
    slice at = work.at;
    kernels->outer_product(&(cbl_outer_product){.rows = work.count,
                                                .taps = 1,
                                                .depth = swapped ? at.cols : at.depth,
                                                .cols = swapped ? at.depth : at.cols,
                                                .a = {.data = left.data + point * left.point_stride,
                                                      .stride = left.tile_stride,
                                                      .is_bf16 = left.is_bf16},
                                                .g = right.data + point * right.point_stride,
                                                .g_stride = right.tile_stride,
                                                .g_is_bf16 = right.is_bf16,
                                                .sums = sums});
}

/* Adds the nine taps, which lie slice by slice as sum_point left them, to `sums`. */
static void add_taps(slicing s, bool swapped, const float *taps, float *sums)
{
    for (int tap = 0; tap < 9; tap++, sums += (size_t)s.depth * s.cols)
        for (slice at = {0}; next_slice(s, &at); taps += (size_t)at.depth * at.cols)
            for (int k = 0; k < at.depth; k++) {
                float *row = sums + (size_t)(at.k + k) * s.cols + at.n;
                if (swapped)
                    for (int n = 0; n < at.cols; n++) row[n] += taps[n * at.depth + k];
                else
                    for (int n = 0; n < at.cols; n++) row[n] += taps[k * at.cols + n];
            }
}

static void weight_gradient(const cbl_convolution *conv, float *sums)
{
    const cbl_kernels *kernels = conv->kernels;
    const winograd *state = conv->state;
    slicing s = slicing_of(conv, false);
    int weights = s.depth * s.cols;
    /* The kernel's vectors run along its columns, so those are the side that fills them better. */
    bool swapped =
        cbl_round_up(s.depth, CBL_CACHE_LINE) * s.cols < cbl_round_up(s.cols, CBL_CACHE_LINE) * s.depth;
    pass p = pass_of(conv, false);
    p.m = points_at(p.m.data, state->block, s.cols_slice, rounds(conv));
    points du = points_at(p.m.data + CBL_POINTS * p.m.point_stride, 1, weights, false);
    memset(du.data, 0, weight_points_size(conv) * sizeof(float));
    for (piece work = first_piece(conv, s, p.tiles), next; work.count; work = next) {
        next = piece_after(state, s, work);
        cbl_winograd x = input_of(&p, work), dy = gradient_of(&p, conv->dy, work);
        cbl_winograd next_x = input_of(&p, next), next_dy = gradient_of(&p, conv->dy, next);
        float *slice_sums = du.data + (size_t)work.at.k * s.cols + (size_t)work.at.n * s.depth;
        kernels->winograd(&x);
        kernels->winograd(&dy);
        for (int point = 0; point < CBL_POINTS; point++) {
            prefetch(&next_x, point);
            prefetch(&next_dy, point);
            sum_point(kernels, &p, work, point, swapped, slice_sums + point * du.point_stride);
        }
    }
    float *taps = du.data + weight_points_size(conv);
    kernels->winograd(&(cbl_winograd){.kind = CBL_WINOGRAD_WEIGHT_GRADIENT,
                                      .tiles = &weight_tile,
                                      .count = 1,
                                      .channels = weights,
                                      .image = taps,
                                      .stride = weights,
                                      .cols = 3,
                                      .points = du.data,
                                      .point_stride = du.point_stride});
    add_taps(s, swapped, taps, sums);
}

const cbl_conv_algorithm cbl_conv_winograd = {
    .name = "winograd",
    .suits = suits,
    .prepare = prepare,
    .packed_size = packed_size,
    .pack = pack,
    .forward = forward,
    .input_gradient = input_gradient,
    .weight_gradient = weight_gradient,
};
