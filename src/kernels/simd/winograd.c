/* The transforms of kernels/winograd.h. Each is one rule for six or fewer vectors of channels, applied along
 * one axis of a tile and then along the other. */
#include "kernels/simd/vector.h"

static const float P = CBL_WINOGRAD_P, Q = CBL_WINOGRAD_Q;
static const float PP = CBL_WINOGRAD_P * CBL_WINOGRAD_P, QQ = CBL_WINOGRAD_Q * CBL_WINOGRAD_Q;
enum { SIDE = CBL_POINT_SIDE };

/* A polynomial at +at and -at, from its even part and its odd part over the variable. */
INLINE void evaluate(vec even, vec odd, float at, vec *y)
{
    y[0] = even + at * odd;
    y[1] = even - at * odd;
}

INLINE void apply_rule(cbl_winograd_kind kind, const vec *x, vec *y)
{
    /* G's rows are divided by the product of their point's distances to the others. */
    const float at_0 = 1 / (PP * QQ), at_p = 1 / (2 * PP * (PP - QQ)), at_q = 1 / (2 * QQ * (QQ - PP));
    switch (kind) {
    case CBL_WINOGRAD_INPUT:
        y[0] = x[4] + PP * QQ * x[0] - (PP + QQ) * x[2];
        evaluate(x[4] - QQ * x[2], x[3] - QQ * x[1], P, y + 1);
        evaluate(x[4] - PP * x[2], x[3] - PP * x[1], Q, y + 3);
        y[5] = x[5] + PP * QQ * x[1] - (PP + QQ) * x[3];
        break;
    case CBL_WINOGRAD_OUTPUT_GRADIENT:
        y[0] = x[0];
        evaluate(x[0] + PP * x[2], x[1] + PP * x[3], P, y + 1);
        evaluate(x[0] + QQ * x[2], x[1] + QQ * x[3], Q, y + 3);
        y[5] = x[3];
        break;
    case CBL_WINOGRAD_WEIGHTS:
        y[0] = at_0 * x[0];
        evaluate(at_p * (x[0] + PP * x[2]), x[1], at_p * P, y + 1);
        evaluate(at_q * (x[0] + QQ * x[2]), x[1], at_q * Q, y + 3);
        y[5] = x[2];
        break;
    case CBL_WINOGRAD_OUTPUT:
        y[0] = x[0] + (x[1] + x[2]) + (x[3] + x[4]);
        y[1] = P * (x[1] - x[2]) + Q * (x[3] - x[4]);
        y[2] = PP * (x[1] + x[2]) + QQ * (x[3] + x[4]);
        y[3] = x[5] + P * PP * (x[1] - x[2]) + Q * QQ * (x[3] - x[4]);
        break;
    case CBL_WINOGRAD_WEIGHT_GRADIENT:
        y[0] = at_0 * x[0] + at_p * (x[1] + x[2]) + at_q * (x[3] + x[4]);
        y[1] = at_p * P * (x[1] - x[2]) + at_q * Q * (x[3] - x[4]);
        y[2] = x[5] + at_p * PP * (x[1] + x[2]) + at_q * QQ * (x[3] + x[4]);
        break;
    }
}

INLINE bool has_row(cbl_image_tile tile, int i)
{
    return i >= tile.first_row && i < tile.end_row;
}

INLINE bool has_col(cbl_image_tile tile, int j)
{
    return j >= tile.first_col && j < tile.end_col;
}

INLINE void to_points(const cbl_winograd *p, cbl_winograd_kind kind, cbl_image_tile tile, float *points,
                      int channel, int lanes)
{
    const int side = cbl_winograd_side(kind);
    vec half[SIDE][SIDE], line[SIDE], result[SIDE];
    UNROLL
    for (int i = 0; i < side; i++) {
        ptrdiff_t at = (tile.origin + (ptrdiff_t)i * p->cols) * p->stride + channel;
        UNROLL
        for (int j = 0; j < side; j++)
            line[j] = has_row(tile, i) && has_col(tile, j) ? load_part(p->image + at + j * p->stride, lanes)
                                                           : (vec){0};
        apply_rule(kind, line, half[i]);
    }
    points += channel;
    UNROLL
    for (int j = 0; j < SIDE; j++, points += SIDE * p->point_stride) {
        UNROLL
        for (int i = 0; i < side; i++) line[i] = half[i][j];
        apply_rule(kind, line, result);
        UNROLL
        for (int i = 0; i < SIDE; i++) store_part(points + i * p->point_stride, result[i], lanes);
    }
}

INLINE void to_image(const cbl_winograd *p, cbl_winograd_kind kind, cbl_image_tile tile, const float *points,
                     int channel, int lanes)
{
    const int side = cbl_winograd_side(kind);
    vec half[SIDE][SIDE], line[SIDE], result[SIDE];
    points += channel;
    UNROLL
    for (int j = 0; j < SIDE; j++, points += SIDE * p->point_stride) {
        UNROLL
        for (int i = 0; i < SIDE; i++) line[i] = load_part(points + i * p->point_stride, lanes);
        apply_rule(kind, line, half[j]);
    }
    vec bias = p->bias ? load_part(p->bias + channel, lanes) : (vec){0};
    UNROLL
    for (int i = 0; i < side; i++) {
        if (!has_row(tile, i)) continue;
        UNROLL
        for (int j = 0; j < SIDE; j++) line[j] = half[j][i];
        apply_rule(kind, line, result);
        UNROLL
        for (int j = 0; j < side; j++) {
            if (!has_col(tile, j)) continue;
            ptrdiff_t position = tile.origin + (ptrdiff_t)i * p->cols + j;
            vec y = result[j] + bias;
            if (p->add) y += load_part(p->add + position * p->add_stride + channel, lanes);
            store_part(p->image + position * p->stride + channel, p->relu ? relu(y) : y, lanes);
        }
    }
}

typedef void (*vector_transform)(const cbl_winograd *p, cbl_image_tile tile, float *points, int channel);

/* Inside the image, the tile's ranges and the number of lanes are constants, and their tests go. */
INLINE void transform_vector(const cbl_winograd *shared, cbl_winograd_kind kind, bool inside,
                             cbl_image_tile tile, float *points, int channel)
{
    const cbl_winograd p = *shared; /* a copy, which the stores cannot alias */
    const int lanes = inside ? LANES : CBL_MIN(LANES, p.channels - channel);
    if (inside)
        tile = (cbl_image_tile){
            .origin = tile.origin, .first_row = 0, .end_row = SIDE, .first_col = 0, .end_col = SIDE};
    if (cbl_winograd_writes_image(kind))
        to_image(&p, kind, tile, points, channel, lanes);
    else
        to_points(&p, kind, tile, points, channel, lanes);
}

/* Inlined into the loop over tiles, their 72 addresses would be kept, and stepped, on the stack. */
#define TRANSFORM(name, kind, inside)                                                                        \
    NOT_INLINE void name(const cbl_winograd *p, cbl_image_tile tile, float *points, int channel)             \
    {                                                                                                        \
        transform_vector(p, CBL_WINOGRAD_##kind, inside, tile, points, channel);                             \
    }
#define TRANSFORMS(name, kind) TRANSFORM(name##_at_edge, kind, false) TRANSFORM(name##_inside, kind, true)
TRANSFORMS(input, INPUT)
TRANSFORMS(output_gradient, OUTPUT_GRADIENT)
TRANSFORMS(weights, WEIGHTS)
TRANSFORMS(output, OUTPUT)
TRANSFORMS(weight_gradient, WEIGHT_GRADIENT)

void SIMD(winograd)(const cbl_winograd *p)
{
    static const vector_transform transforms[][2] = {
        [CBL_WINOGRAD_INPUT] = {input_at_edge, input_inside},
        [CBL_WINOGRAD_OUTPUT_GRADIENT] = {output_gradient_at_edge, output_gradient_inside},
        [CBL_WINOGRAD_WEIGHTS] = {weights_at_edge, weights_inside},
        [CBL_WINOGRAD_OUTPUT] = {output_at_edge, output_inside},
        [CBL_WINOGRAD_WEIGHT_GRADIENT] = {weight_gradient_at_edge, weight_gradient_inside},
    };
    const int side = cbl_winograd_side(p->kind);
    for (int t = 0; t < p->count; t++) {
        cbl_image_tile tile = p->tiles[t];
        bool inside = !tile.first_row && !tile.first_col && tile.end_row == side && tile.end_col == side;
        for (int channel = 0; channel < p->channels; channel += LANES)
            transforms[p->kind][inside && channel + LANES <= p->channels](
                p, tile, p->points + t * p->tile_stride, channel);
    }
}
