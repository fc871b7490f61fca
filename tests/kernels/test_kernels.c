/* Every kernel against its reference, at each instruction set that the processor has. Sizes sweep every
 * tail, pointers are unaligned, and whole arrays are compared, gaps included, to catch stray writes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/kernels.h"
#include "kernels/rounded_centres.h"
#include "support/numbers.h"

enum { MAX_COLS = 131, GAP = 3 };

static cbl_random random_state;
static const cbl_kernels *reference, *fast;
static bool coarse; /* values are exact in bfloat16, so that its products are exact too */

static int pick(int low, int high)
{
    return random_int(&random_state, low, high);
}

static float *values(size_t count)
{
    float *x = random_values(&random_state, count + 1) + 1;
    if (coarse)
        for (size_t i = 0; i < count; i++) x[i] = roundf(128 * x[i]) / 128;
    return x;
}

static float *maybe(float *pointer)
{
    return pick(0, 1) ? pointer : NULL;
}

/* Whether to give a matrix to the table for bfloat16 in that type. */
static bool maybe_bf16(void)
{
    return coarse && pick(0, 1);
}

/* A copy whose rows hold bfloat16, with the same stride. A zero follows an odd number of values. */
static float *narrowed(const float *x, size_t rows, int cols, size_t stride)
{
    float *copy = copy_values(x, rows * stride);
    for (size_t m = 0; m < rows; m++)
        for (int n = 0; n < cols + cols % 2; n++) {
            uint32_t bits = 0;
            if (n < cols) memcpy(&bits, x + m * stride + n, sizeof bits);
            memcpy((char *)(copy + m * stride) + 2 * n, &(uint16_t){bits >> 16}, 2);
        }
    return copy;
}

/* Checks rows of bfloat16 that were written over a copy of `before`, and the gaps between them. */
static void assert_rounded(const float *got, const float *want, const float *before, size_t rows, int cols,
                           size_t stride, double error)
{
    for (size_t m = 0; m < rows; m++, got += stride, want += stride, before += stride) {
        for (int n = 0; n < cols; n++) {
            uint16_t half;
            memcpy(&half, (const char *)got + 2 * n, sizeof half);
            float value;
            memcpy(&value, &(uint32_t){(uint32_t)half << 16}, sizeof value);
            assert_near(value, want[n], error + fabsf(want[n]) / 256);
        }
        const size_t used = cbl_floats_of(cols, true);
        assert_memory_equal(got + used, before + used, (stride - used) * sizeof *got);
    }
}

/* A stride. Rows without gaps may be joined. */
static size_t maybe_gap(int cols)
{
    return cols + (pick(0, 1) ? GAP : 0);
}

/* Half of the time through an index, with runs of padding long enough to empty a tile. */
static cbl_rows random_rows(int rows, int taps, int depth)
{
    cbl_rows a = {.data = values((size_t)rows * (depth + GAP)), .stride = depth + GAP};
    if (pick(0, 1)) return a;
    int32_t *index = CBL_NEW(&scratch_pool, int32_t, taps, rows);
    for (int i = 0; i < taps * rows; i++) index[i] = i / 30 % 3 == 1 ? -1 : pick(-1, rows - 1);
    return (cbl_rows){.data = a.data,
                      .stride = a.stride,
                      .gather = index,
                      .gather_stride = rows,
                      .zeros = CBL_NEW(&scratch_pool, float, depth)};
}

static const float *packed(const cbl_kernels *kernels, const cbl_weights *w)
{
    float *panels = values(kernels->packed_size(w->taps, w->depth, w->cols));
    kernels->pack(w, panels);
    return panels;
}

/* Rounding grows with the length of a sum of terms below 1. */
static double tolerance(int terms)
{
    return 3e-7 * (terms + 3);
}

static void check_product(int cols)
{
    int rows = pick(1, 70), taps = pick(1, 4), depth = cols % 16 == 5 ? pick(250, 300) : pick(1, 37);
    size_t stride = cols + GAP, size = rows * stride;
    cbl_weights w = {.taps = taps,
                     .depth = depth,
                     .cols = cols,
                     .data = values((size_t)taps * depth * cols),
                     .tap_stride = (ptrdiff_t)depth * cols,
                     .depth_stride = cols,
                     .col_stride = 1};
    if (pick(0, 1)) w.depth_stride = 1, w.col_stride = depth;
    int32_t *reversed = CBL_NEW(&scratch_pool, int32_t, rows);
    for (int m = 0; m < rows; m++) reversed[m] = rows - 1 - m;
    float *before = values(size), *want = copy_values(before, size), *got = copy_values(before, size);
    bool accumulates = pick(0, 2) == 0;
    cbl_product p = {.rows = rows,
                     .taps = taps,
                     .depth = depth,
                     .cols = cols,
                     .a = random_rows(rows, taps, depth),
                     .add_stride = stride,
                     .c_stride = stride};
    p.bias = maybe(values(cols));
    p.add = maybe(values(size));
    p.relu = pick(0, 1);
    p.scatter = pick(0, 1) ? reversed : NULL;
    for (int side = 0; side < 2; side++) {
        const cbl_kernels *kernels = side ? fast : reference;
        p.packed = packed(kernels, &w);
        p.c = side ? got : want;
        if (accumulates) p.add = p.c;
        kernels->product(&p);
    }
    assert_all_near(got, want, size, tolerance(taps * depth));
    if (!coarse) return;

    if ((p.a.is_bf16 = maybe_bf16())) p.a.data = narrowed(p.a.data, rows, depth, p.a.stride);
    if (accumulates) p.add = before;
    if (p.add && (p.add_is_bf16 = maybe_bf16())) p.add = narrowed(p.add, rows, cols, stride);
    p.c = copy_values(before, size);
    p.c_is_bf16 = true;
    fast->product(&p);
    assert_rounded(p.c, want, before, rows, cols, stride, tolerance(taps * depth));
}

static void check_outer_product(int cols)
{
    int rows = pick(1, 300), taps = pick(1, 3), depth = pick(1, 37);
    size_t size = (size_t)taps * depth * cols + GAP;
    float *want = values(size), *got = copy_values(want, size);
    cbl_outer_product p = {.rows = rows,
                           .taps = taps,
                           .depth = depth,
                           .cols = cols,
                           .a = random_rows(rows, taps, depth),
                           .g_stride = cols + GAP,
                           .sums = want};
    p.g = values(rows * p.g_stride);
    reference->outer_product(&p);
    p.sums = got;
    if ((p.a.is_bf16 = maybe_bf16())) p.a.data = narrowed(p.a.data, rows, depth, p.a.stride);
    if ((p.g_is_bf16 = maybe_bf16())) p.g = narrowed(p.g, rows, cols, p.g_stride);
    fast->outer_product(&p);
    assert_all_near(got, want, size, tolerance(rows));
}

static void check_winograd(int channels, cbl_winograd_kind kind)
{
    enum { TILES = 2, COLS = 13, POSITIONS = CBL_POINT_SIDE * COLS };
    int side = cbl_winograd_side(kind), stride = channels + GAP;
    cbl_image_tile tiles[TILES] = {{0, 0, side, 0, side}, {7, 0, side, 0, side}};
    tiles[1].first_row = pick(0, 1), tiles[1].end_row = pick(1, side);
    tiles[1].first_col = pick(0, 1), tiles[1].end_col = pick(1, side);
    size_t image_size = (size_t)POSITIONS * stride, size = image_size + (size_t)CBL_POINTS * TILES * stride;
    float *before = values(size), *want = copy_values(before, size), *got = copy_values(before, size);
    cbl_winograd p = {.kind = kind,
                      .tiles = tiles,
                      .count = TILES,
                      .channels = channels,
                      .image = want,
                      .stride = stride,
                      .cols = COLS,
                      .points = want + image_size,
                      .point_stride = (size_t)TILES * stride,
                      .tile_stride = stride,
                      .add_stride = stride};
    if (cbl_winograd_writes_image(kind)) {
        p.bias = maybe(values(channels));
        p.add = maybe(values(image_size));
        p.relu = pick(0, 1);
    }
    reference->winograd(&p);
    p.image = got;
    p.points = got + image_size;
    if (coarse && (kind == CBL_WINOGRAD_INPUT || kind == CBL_WINOGRAD_OUTPUT_GRADIENT)) {
        if ((p.image_is_bf16 = maybe_bf16())) p.image = narrowed(got, POSITIONS, channels, stride);
        fast->winograd(&p);
        assert_rounded(p.points, want + image_size, before + image_size, (size_t)CBL_POINTS * TILES, channels,
                       stride, tolerance(CBL_POINTS));
        return;
    }
    fast->winograd(&p);
    assert_all_near(got, want, size, tolerance(CBL_POINTS));
    if (!coarse || kind != CBL_WINOGRAD_OUTPUT) return;

    if (p.add && (p.add_is_bf16 = maybe_bf16())) p.add = narrowed(p.add, POSITIONS, channels, stride);
    before = narrowed(before, POSITIONS, channels, stride);
    p.image = copy_values(before, image_size);
    p.image_is_bf16 = true;
    fast->winograd(&p);
    assert_rounded(p.image, want, before, POSITIONS, channels, stride, tolerance(CBL_POINTS));
}

static void check_combine_and_gate(int cols)
{
    size_t rows = pick(1, 200), stride = maybe_gap(cols), size = rows * stride + GAP;
    float *want = values(size), *got = copy_values(want, size), *y = values(size);
    cbl_combination p = {.rows = rows, .cols = cols, .y = want, .y_stride = stride};
    for (int i = 0; i < 3; i++) {
        p.terms[i] = (cbl_term){.data = i ? maybe(values(size)) : y, .stride = stride};
        p.terms[i].scale = maybe(values(cols));
    }
    p.shift = maybe(values(cols));
    p.relu = pick(0, 1);
    reference->combine(&p);
    p.y = got;
    fast->combine(&p);
    assert_all_near(got, want, size, tolerance(3));

    y[0] = 0;
    cbl_gating g = {.rows = rows, .cols = cols, .g = want, .y = y, .g_stride = stride, .y_stride = stride};
    reference->gate(&g);
    g.g = got;
    fast->gate(&g);
    assert_all_near(got, want, size, tolerance(3));
}

/* Rows of bfloat16 without gaps, which the kernels may join, against the same rows in float32. */
static void check_elementwise_in_bf16(int cols)
{
    const size_t rows = pick(1, 200), size = rows * cols;
    const float *x = values(size), *y = values(size), *scale = values(cols);
    float *want = values(size), *got = narrowed(want, 1, (int)size, size), *before = copy_values(got, size);
    const float *narrow_x = narrowed(x, 1, (int)size, size), *narrow_y = narrowed(y, 1, (int)size, size);
    cbl_combination c = {.rows = rows,
                         .cols = cols,
                         .terms = {{.data = x, .stride = cols, .scale = scale}, {.data = y, .stride = cols}},
                         .y = want,
                         .y_stride = cols};
    reference->combine(&c);
    reference->gate(
        &(cbl_gating){.rows = rows, .cols = cols, .g = want, .y = y, .g_stride = cols, .y_stride = cols});
    c.terms[0] = (cbl_term){.data = narrow_x, .stride = cols / 2, .scale = scale, .is_bf16 = true};
    c.y = got, c.y_stride = cols / 2, c.y_is_bf16 = true;
    fast->combine(&c);
    fast->gate(&(cbl_gating){.rows = rows,
                             .cols = cols,
                             .g = got,
                             .y = narrow_y,
                             .g_stride = cols / 2,
                             .y_stride = cols / 2,
                             .is_bf16 = true});
    assert_rounded(got, want, before, 1, (int)size, size, tolerance(3));

    double *sums = CBL_NEW(&scratch_pool, double, 4, cols), *narrow_sums = sums + 2 * (size_t)cols;
    cbl_moments m = {.rows = rows, .cols = cols, .a = x, .b = y, .a_stride = cols, .b_stride = cols};
    m.sums = sums, m.products = sums + cols;
    reference->moments(&m);
    m.a = narrow_x, m.a_stride = cols / 2, m.a_is_bf16 = true;
    if ((m.b_is_bf16 = maybe_bf16())) m.b = narrow_y, m.b_stride = cols / 2;
    m.sums = narrow_sums, m.products = narrow_sums + cols;
    fast->moments(&m);
    for (int n = 0; n < 2 * cols; n++) assert_near(narrow_sums[n], sums[n], 4 * tolerance((int)rows));
}

static void check_moments(int cols)
{
    size_t rows = pick(1, 300), stride = maybe_gap(cols);
    cbl_moments p = {
        .rows = rows, .cols = cols, .a = values(rows * stride), .a_stride = stride, .b_stride = stride};
    p.b = maybe(values(rows * stride));
    p.a_centre = maybe(values(cols));
    p.b_centre = maybe(values(cols));
    double *results[2];
    for (int side = 0; side < 2; side++) {
        p.sums = results[side] = CBL_NEW(&scratch_pool, double, 2, stride);
        p.products = p.sums + stride;
        p.sums[0] = p.products[0] = 5;
        (side ? fast : reference)->moments(&p);
    }
    for (size_t n = 0; n < 2 * stride; n++)
        assert_near(results[1][n], results[0][n], 4 * tolerance((int)rows));
}

static void check_mix_rows(int cols)
{
    int count = pick(1, 5), taps = pick(1, 9), x_gap = (int[]){0, GAP, 1 - cols}[pick(0, 2)];
    size_t size = (size_t)count * cols + GAP;
    int32_t *index = CBL_NEW(&scratch_pool, int32_t, count, taps);
    for (int i = 0; i < count * taps; i++) index[i] = pick(0, 6);
    float *want = values(size), *got = copy_values(want, size), *weights = values((size_t)count * taps);
    cbl_row_mix p = {.count = count,
                     .taps = taps,
                     .length = cols,
                     .x_gap = x_gap,
                     .index = index,
                     .weights = weights,
                     .x = values((size_t)6 * (cols + x_gap) + cols),
                     .accumulate = cols % 3 == 0,
                     .y = want};
    reference->mix_rows(&p);
    p.y = got;
    fast->mix_rows(&p);
    assert_all_near(got, want, size, tolerance(taps));
}

/* Some values are NaN, and so is all of one column. */
static float *values_with_gaps(int rows, size_t stride)
{
    float *x = values(rows * stride);
    for (size_t i = 0; i < rows * stride; i++)
        if (i % stride == 2 || !pick(0, 9)) x[i] = NAN;
    return x;
}

static void check_extremes(int bands)
{
    const int rows = pick(1, 4), cols = pick(1, 4);
    const size_t stride = (size_t)cols * bands + GAP, part = bands + GAP;
    float *want = values(2 * part), *got = copy_values(want, 2 * part);
    cbl_extremes p = {.rows = rows,
                      .cols = cols,
                      .bands = bands,
                      .x = values_with_gaps(rows, stride),
                      .row_stride = stride};
    for (int side = 0; side < 2; side++) {
        p.least = side ? got : want;
        p.greatest = p.least + part;
        (side ? fast : reference)->extremes(&p);
    }
    assert_memory_equal(got, want, 2 * part * sizeof *got);
}

static void check_column_statistics(int cols)
{
    const int rows = pick(1, 40);
    const size_t part = cols + GAP;
    float *want = values(3 * part), *got = copy_values(want, 3 * part);
    double *sums = CBL_NEW(&scratch_pool, double, 4, part);
    cbl_column_statistics p = {.rows = rows,
                               .cols = cols,
                               .x = values_with_gaps(rows, part),
                               .origin = values(cols),
                               .stride = part};
    for (int side = 0; side < 2; side++) {
        p.counts = side ? got : want;
        p.negatives = p.counts + part, p.greatest = p.counts + 2 * part;
        p.sums = sums + 2 * part * side, p.squares = p.sums + part;
        (side ? fast : reference)->column_statistics(&p);
    }
    assert_memory_equal(got, want, 3 * part * sizeof *got);
    for (size_t i = 0; i < 2 * part; i++) assert_near(sums[2 * part + i], sums[i], 1e-12);
}

static void check_encode_missing(int count)
{
    float *x = values_with_gaps(1, count), *want = values(count + GAP), *got = copy_values(want, count + GAP);
    x[pick(0, count - 1)] = -9999;
    reference->encode_missing(want, x, count, -9999, 7);
    fast->encode_missing(got, x, count, -9999, 7);
    assert_memory_equal(got, want, (count + GAP) * sizeof *got);
}

static void check_argmax(int count)
{
    cbl_random random = cbl_random_stream(count, 0);
    float *x = random_values(&random, count);
    for (int i = 0; i < count; i++) x[i] = i % 7 ? roundf(20 * x[i]) : NAN; /* with ties */
    assert_int_equal(fast->argmax(x, count), reference->argmax(x, count));
    x[count - 1] = 21;
    assert_int_equal(fast->argmax(x, count), count - 1);
}

static void check_decay(int count)
{
    float *want = values(count + GAP);
    want[pick(0, count - 1)] = (float[]){NAN, INFINITY, -INFINITY, 1e30f}[count % 4];
    float *got = copy_values(want, count + GAP);
    const float rate = (float)pick(-50, 50);
    reference->decay(want, count, 0.75f, rate);
    fast->decay(got, count, 0.75f, rate);
    for (int i = 0; i < count + GAP; i++) assert_near(got[i], want[i], 5e-6 * fabsf(want[i]));
}

static void check_bilateral(int pixels)
{
    enum { REACH = 9 };
    const int channels = pick(1, 70), taps = pick(1, CBL_MAX_BILATERAL_TAPS);
    const size_t length = pixels + 2 * REACH, x_stride = maybe_gap(channels), y_stride = maybe_gap(channels);
    ptrdiff_t guide_offsets[CBL_MAX_BILATERAL_TAPS] = {0}, x_offsets[CBL_MAX_BILATERAL_TAPS] = {0};
    for (int t = 1; t < taps; t++) {
        guide_offsets[t] = pick(-REACH, REACH);
        x_offsets[t] = guide_offsets[t] * (ptrdiff_t)x_stride;
    }
    float *want = values(length * y_stride), *got = copy_values(want, length * y_stride);
    cbl_bilateral p = {.pixels = pixels,
                       .taps = taps,
                       .channels = channels,
                       .sharpness = 0.4f,
                       .guide = values(CBL_GUIDANCE_CHANNELS * length) + REACH,
                       .x = values(length * x_stride) + REACH * x_stride,
                       .guide_offsets = guide_offsets,
                       .x_offsets = x_offsets,
                       .y = want,
                       .plane_stride = length,
                       .x_stride = x_stride,
                       .y_stride = y_stride};
    reference->bilateral(&p);
    p.y = got;
    fast->bilateral(&p);
    assert_all_near(got, want, length * y_stride, tolerance(taps));
}

static void check_spectrum(int count)
{
    const float *x = values(count), *from = values(count), *subtracted = maybe(values(count));
    assert_near(fast->absolute_sum(x, subtracted, count, 0.5f),
                reference->absolute_sum(x, subtracted, count, 0.5f), tolerance(count));
    float *want = values(count + GAP), *got = copy_values(want, count + GAP);
    reference->subtract(want, x, from, count);
    fast->subtract(got, x, from, count);
    assert_all_near(got, want, count + GAP, 0);
    reference->soft_root(want, want, count, 0.7f, 0.01f);
    fast->soft_root(got, got, count, 0.7f, 0.01f);
    assert_all_near(got, want, count + GAP, tolerance(0));
}

/* It has no reference, so this follows its formula. One point is at the origin, and one is far away. */
static void check_gaussian_sum(int rows)
{
    cbl_rounded_centres r = {.dims = pick(1, CBL_GAUSSIAN_MAX_DIMS),
                             .count = pick(1, 220),
                             .classes = pick(1, CBL_GAUSSIAN_MAX_CLASSES)};
    const size_t dims = r.dims, count = r.count, classes = r.classes, size = rows * classes + GAP;
    const float gamma = 2.0f / (float)dims, *centres = values(count * dims),
                *weights = values(classes * count);
    float *z = values(rows * dims), *want = values(size), *got = copy_values(want, size),
          *nearest = values(rows);
    memset(z, 0, dims * sizeof *z);
    if (rows > 1) z[dims] = 1e4f;
    assert_ok(cbl_round_centres(&r, &scratch_pool, centres, weights, gamma, &err));
    fast->gaussian_sum(
        &(cbl_gaussian_sum){.centres = &r, .rows = rows, .z = z, .sums = got, .nearest = nearest});
    const double rounding = 1e-4; /* of a kernel value; the errors of the centres add up at random */
    for (size_t i = 0; i < (size_t)rows; i++) {
        double largest = 0;
        for (size_t c = 0; c < count; c++) {
            double distance = 0;
            for (size_t d = 0; d < dims; d++) distance += pow(z[i * dims + d] - centres[c * dims + d], 2);
            const double kernel = exp(-gamma * distance);
            largest = fmax(largest, kernel);
            for (size_t k = 0; k < classes; k++)
                want[i * classes + k] += (float)(kernel * weights[k * count + c]);
        }
        assert_near(nearest[i], largest, rounding);
    }
    assert_all_near(got, want, size, rounding * sqrt(r.count));
}

static void check_activate_and_drop(int cols)
{
    size_t rows = pick(1, 5), stride = maybe_gap(cols), size = rows * stride + GAP;
    float *want = values(size), *got = copy_values(want, size), *x = values(size);
    cbl_activation p = {.function = pick(CBL_LEAKY_RELU, CBL_TANH),
                        .leak = 0.3F,
                        .rows = rows,
                        .cols = cols,
                        .x = x,
                        .dy = maybe(values(size)),
                        .y = want,
                        .x_stride = stride,
                        .dy_stride = stride,
                        .y_stride = stride,
                        .accumulate = cols % 3 == 0};
    reference->activate(&p);
    p.y = got;
    fast->activate(&p);
    assert_all_near(got, want, size, tolerance(0));

    cbl_dropout_mask d = {.rows = rows,
                          .cols = cols,
                          .x = x,
                          .y = want,
                          .x_stride = stride,
                          .y_stride = stride,
                          .accumulate = pick(0, 1),
                          .share = 0.4F,
                          .counter = UINT32_MAX - 99};
    reference->drop(&d);
    d.y = got;
    fast->drop(&d);
    assert_all_near(got, want, size, tolerance(2));
}

/* Sigmoid and tanh keep their relative precision from tiny values to huge ones, and pass on a NaN. */
static void check_extreme_activations(void)
{
    enum { COUNT = 400 };
    float x[COUNT] = {NAN, INFINITY, -INFINITY}, want[COUNT], got[COUNT];
    for (int i = 4; i < COUNT; i++) x[i] = 1e-12F * powf(-1.09F, (float)i);
    for (cbl_function function = CBL_SIGMOID; function <= CBL_TANH; function++) {
        reference->activate(
            &(cbl_activation){.function = function, .rows = 1, .cols = COUNT, .x = x, .y = want});
        fast->activate(&(cbl_activation){.function = function, .rows = 1, .cols = COUNT, .x = x, .y = got});
        assert_true(isnan(got[0]));
        for (int i = 1; i < COUNT; i++) assert_near(got[i], want[i], 1e-6 * fabsf(want[i]) + 1e-26);
    }
}

static void check_pool(int cols)
{
    enum { INPUTS = 7, ROWS = 3 };
    size_t stride = cols + GAP, size = (INPUTS + ROWS) * stride;
    float *x = values(INPUTS * stride), *want = values(size), *got = copy_values(want, size);
    x[2 * stride] = x[3 * stride] = 1; /* a tie */
    cbl_pooling p = {.rows = ROWS,
                     .cols = cols,
                     .starts = (int32_t[]){0, 1, 5, 7},
                     .members = (int32_t[]){4, 0, 3, 2, 6, 5, 2},
                     .mean = pick(0, 1),
                     .x = x,
                     .x_stride = stride,
                     .dy_stride = stride,
                     .y_stride = stride,
                     .dx_stride = stride};
    p.accumulate = pick(0, 1);
    const float *dy = values(ROWS * stride);
    for (int pass = 0; pass < 4; pass++) {
        p.dx = pass < 2 ? want : got;
        p.y = p.dx + INPUTS * stride;
        p.dy = pass % 2 ? dy : NULL;
        (pass < 2 ? reference : fast)->pool(&p);
    }
    assert_all_near(got, want, size, tolerance(1));
}

static void check_descent(int count)
{
    size_t part = count + GAP;
    float *want = values(3 * part), *gradient = values(count);
    for (size_t i = 2 * part; i < 3 * part; i++) want[i] = fabsf(want[i]);
    float *got = copy_values(want, 3 * part);
    bool is_adam = pick(0, 1);
    for (int side = 0; side < 2; side++) {
        float *all = side ? got : want;
        (side ? fast : reference)
            ->descend(&(cbl_descent){.count = count,
                                     .gradient = gradient,
                                     .value = all,
                                     .mean = all + part,
                                     .square = is_adam ? all + 2 * part : NULL,
                                     .rate = 0.1F,
                                     .gradient_scale = 0.8F,
                                     .decay = 0.3F,
                                     .momentum = 0.9F,
                                     .square_momentum = 0.7F,
                                     .mean_scale = 1.2F,
                                     .square_scale = 1.5F,
                                     .epsilon = 0.05F});
    }
    assert_all_near(got, want, 3 * part, tolerance(1));
    assert_near(fast->sum_of_squares(gradient, count), reference->sum_of_squares(gradient, count),
                tolerance(count));
}

static void check_doubles(int cols)
{
    const size_t count = pick(0, 6), size = (count + 2) * cols + GAP;
    double *want = CBL_NEW(&scratch_pool, double, size), cosines[6], sines[6];
    const float *x = values(size);
    for (size_t i = 0; i < size; i++) want[i] = x[i] / 3.0;
    for (size_t k = 0; k < count; k++) cosines[k] = cos(want[k]), sines[k] = sin(want[k]);
    double *got = cbl_pool_copy(&scratch_pool, want, size, sizeof *want);
    assert_near(fast->dot_doubles(want, want + 1, cols), reference->dot_doubles(want, want + 1, cols), 1e-13);
    for (int side = 0; side < 2; side++) {
        double *rows = side ? got : want;
        (side ? fast : reference)->add_multiple(rows, rows + cols, 0.7, cols);
        (side ? fast : reference)->rotate_rows(rows + 1, cols, cosines, sines, count);
    }
    for (size_t i = 0; i < size; i++) assert_near(got[i], want[i], 1e-14);
}

static void check_gram(int size)
{
    const int count = pick(1, 9);
    const size_t sums = (size_t)size * size + GAP;
    double *x = CBL_NEW(&scratch_pool, double, count, size), *want = CBL_NEW(&scratch_pool, double, sums);
    for (int i = 0; i < count * size; i++) x[i] = pick(-99, 99);
    for (size_t i = 0; i < sums; i++) want[i] = (double)i;
    double *got = cbl_pool_copy(&scratch_pool, want, sums, sizeof *want);
    for (int first = 0; first < size; first += CBL_GRAM_ROWS) {
        reference->gram(&(cbl_gram){.count = count, .size = size, .first = first, .x = x, .sum = want});
        fast->gram(&(cbl_gram){.count = count, .size = size, .first = first, .x = x, .sum = got});
    }
    assert_memory_equal(got, want, sums * sizeof *got);
}

static void check_table(const cbl_kernels *kernels)
{
    reference = cbl_kernels_for(CBL_ISA_REFERENCE);
    if (!(fast = kernels)) skip();
    check_extreme_activations();
    for (int cols = 1; cols <= MAX_COLS; cols++)
        for (int round = 0; round < 2; round++) {
            check_product(cols);
            check_outer_product(cols);
            check_combine_and_gate(cols);
            check_moments(cols);
            if (coarse && cols % 2 == 0) check_elementwise_in_bf16(cols);
            check_winograd(cols, (cols + 2 * round) % (CBL_WINOGRAD_WEIGHT_GRADIENT + 1));
            check_mix_rows(cols);
            check_extremes(cols);
            check_column_statistics(cols);
            check_gram(cols);
            check_encode_missing(cols);
            check_decay(cols);
            check_argmax(cols);
            check_bilateral(cols);
            check_spectrum(cols);
            if (fast->gaussian_sum) check_gaussian_sum(cols);
            check_activate_and_drop(cols);
            check_pool(cols);
            check_descent(cols);
            check_doubles(cols);
            cbl_pool_free(&scratch_pool);
        }
}

TEST(portable_kernels_match_the_reference)
{
    check_table(cbl_kernels_for(CBL_ISA_PORTABLE));
}

TEST(avx2_kernels_match_the_reference)
{
    check_table(cbl_kernels_for(CBL_ISA_AVX2));
}

TEST(avx512_kernels_match_the_reference)
{
    check_table(cbl_kernels_for(CBL_ISA_AVX512));
}

TEST(bfloat16_kernels_match_the_reference_and_round_to_nearest)
{
    coarse = true;
    check_table(cbl_kernels_bf16(cbl_kernels_for(CBL_ISA_AVX512)));
    const float a = 1 + 0x1.8p-8F, b = 1 + 0x1p-9F;
    float sum = 0x1p-20F;
    fast->outer_product(&(cbl_outer_product){.rows = 1,
                                             .taps = 1,
                                             .depth = 1,
                                             .cols = 1,
                                             .a = {.data = &a},
                                             .g = &b,
                                             .g_stride = 1,
                                             .sums = &sum});
    assert_near(sum, 1 + 0x1p-7 + 0x1p-20, 0);
}

TEST(the_reference_multiplies_a_case_worked_by_hand)
{
    const cbl_kernels *kernels = cbl_kernels_for(CBL_ISA_REFERENCE);
    const float a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8}, bias[] = {-20, 1}, want[] = {0, 23, 23, 51};
    float c[4];
    kernels->product(&(cbl_product){
        .rows = 2,
        .taps = 1,
        .depth = 2,
        .cols = 2,
        .a = {.data = a, .stride = 2},
        .packed = packed(
            kernels,
            &(cbl_weights){.taps = 1, .depth = 2, .cols = 2, .data = b, .depth_stride = 2, .col_stride = 1}),
        .bias = bias,
        .relu = true,
        .c = c,
        .c_stride = 2});
    assert_all_near(c, want, 4, 0);
}

TEST(the_environment_caps_the_instruction_set)
{
    setenv("CUBELENS_ISA", "Portable", 1);
    assert_int_equal(cbl_isa_select(), CBL_ISA_PORTABLE);
    setenv("CUBELENS_ISA", "avx2", 1);
    assert_int_equal(cbl_isa_select(), cbl_kernels_for(CBL_ISA_AVX2) ? CBL_ISA_AVX2 : CBL_ISA_PORTABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_reference_multiplies_a_case_worked_by_hand),
        SCRATCH_TEST(portable_kernels_match_the_reference),
        SCRATCH_TEST(avx2_kernels_match_the_reference),
        SCRATCH_TEST(avx512_kernels_match_the_reference),
        SCRATCH_TEST(bfloat16_kernels_match_the_reference_and_round_to_nearest),
        SCRATCH_TEST(the_environment_caps_the_instruction_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
