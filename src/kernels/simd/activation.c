/* Functions of one value, and dropout. Rows without gaps run as one long row, so thin tensors fill the lanes.
 */
#include "kernels/simd/exponential.h"

INLINE vec value_of(cbl_function function, float leak, vec x)
{
    if (function == CBL_LEAKY_RELU) return choose(x < 0, leak * x, x);
    const lane_mask sign = (lane_mask)x & INT32_MIN;
    const vec magnitude = (vec)((lane_mask)x ^ sign);
    vec y;
    if (function == CBL_SIGMOID) {
        const vec odds = decay(-magnitude);
        y = choose(x < 0, odds, 1 + (vec){0}) / (1 + odds);
    } else {
        /* Near zero, 1 - odds loses its digits, and the Taylor series takes over. */
        const vec odds = decay(-2 * magnitude), square = x * x;
        const vec series =
            magnitude * (1 + square * (-1 / 3.f + square * (2 / 15.f + square * (-17 / 315.f))));
        y = (vec)((lane_mask)choose(magnitude < 0.15f, series, (1 - odds) / (1 + odds)) | sign);
    }
    return choose(magnitude >= 0, y, x); /* keeps a NaN */
}

INLINE vec slope_of(cbl_function function, float leak, vec y)
{
    if (function == CBL_LEAKY_RELU) return choose(y > 0, 1 + (vec){0}, leak + (vec){0});
    return function == CBL_SIGMOID ? (1 - y) * y : 1 - y * y;
}

INLINE void activate_vector(const cbl_activation *p, cbl_function function, size_t m, size_t n, int lanes)
{
    const vec x = load_part(p->x + m * p->x_stride + n, lanes);
    float *y = p->y + m * p->y_stride + n;
    const vec result = p->dy ? load_part(p->dy + m * p->dy_stride + n, lanes) * slope_of(function, p->leak, x)
                             : value_of(function, p->leak, x);
    store_part(y, p->accumulate ? result + load_part(y, lanes) : result, lanes);
}

INLINE void activate_rows(cbl_activation p, cbl_function function)
{
    size_t cols = p.cols;
    if (p.x_stride == cols && p.y_stride == cols && (!p.dy || p.dy_stride == cols))
        cols *= p.rows, p.rows = 1;
    for (size_t m = 0; m < p.rows; m++) {
        size_t n = 0;
        for (; n + LANES <= cols; n += LANES) activate_vector(&p, function, m, n, LANES);
        if (n < cols) activate_vector(&p, function, m, n, (int)(cols - n));
    }
}

void SIMD(activate)(const cbl_activation *p)
{
    if (p->function == CBL_LEAKY_RELU)
        activate_rows(*p, CBL_LEAKY_RELU);
    else if (p->function == CBL_SIGMOID)
        activate_rows(*p, CBL_SIGMOID);
    else
        activate_rows(*p, CBL_TANH);
}

typedef uint32_t counters __attribute__((vector_size(LANES * sizeof(uint32_t))));

INLINE void drop_vector(const cbl_dropout_mask *p, const float *x, float *y, counters bits, int lanes)
{
    CBL_SCRAMBLE(bits);
    const lane_mask kept = (lane_mask)(bits >> 8) >= (int32_t)(p->share * 0x1p24f);
    const vec result = (vec)(kept & (lane_mask)(load_part(x, lanes) * (1 / (1 - p->share))));
    store_part(y, p->accumulate ? result + load_part(y, lanes) : result, lanes);
}

void SIMD(drop)(const cbl_dropout_mask *shared)
{
    cbl_dropout_mask p = *shared; /* a copy, which the stores cannot alias */
    size_t cols = p.cols;
    if (p.x_stride == cols && p.y_stride == cols) cols *= p.rows, p.rows = 1;
    counters first;
    for (int i = 0; i < LANES; i++) first[i] = p.counter + i;
    for (size_t m = 0; m < p.rows; m++, p.x += p.x_stride, p.y += p.y_stride, first += (uint32_t)cols) {
        size_t n = 0;
        for (; n + LANES <= cols; n += LANES) drop_vector(&p, p.x + n, p.y + n, first + (uint32_t)n, LANES);
        if (n < cols) drop_vector(&p, p.x + n, p.y + n, first + (uint32_t)n, (int)(cols - n));
    }
}
