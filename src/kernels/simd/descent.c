/* The optimiser's kernels: the squared norm of a gradient, and the update of a parameter. */
#include "kernels/simd/vector.h"

float SIMD(sum_of_squares)(const float *x, size_t count)
{
    enum { SUMS = 4 }; /* so that no addition waits for the last */
    vec sums[SUMS] = {0};
    size_t i = 0;
    for (; i + SUMS * LANES <= count; i += SUMS * LANES) {
        UNROLL
        for (int s = 0; s < SUMS; s++) sums[s] += load(x + i + s * LANES) * load(x + i + s * LANES);
    }
    for (; i < count; i += LANES) {
        const vec last = load_part(x + i, (int)CBL_MIN(LANES, count - i));
        sums[0] += last * last;
    }
    const vec all = sums[0] + sums[1] + sums[2] + sums[3];
    float total = 0;
    for (int lane = 0; lane < LANES; lane++) total += all[lane];
    return total;
}

INLINE void descend_vector(const cbl_descent *p, size_t i, int lanes)
{
    const vec g = p->gradient_scale * load_part(p->gradient + i, lanes),
              value = load_part(p->value + i, lanes);
    vec mean = load_part(p->mean + i, lanes), direction;
    if (p->square) {
        vec square = load_part(p->square + i, lanes);
        mean += (1 - p->momentum) * (g - mean);
        square += (1 - p->square_momentum) * (g * g - square);
        store_part(p->square + i, square, lanes);
        direction =
            p->mean_scale * mean / (square_root(p->square_scale * square) + p->epsilon) + p->decay * value;
    } else {
        direction = mean = p->momentum * mean + g + p->decay * value;
    }
    store_part(p->mean + i, mean, lanes);
    store_part(p->value + i, value - p->rate * direction, lanes);
}

void SIMD(descend)(const cbl_descent *shared)
{
    const cbl_descent p = *shared; /* a copy, which the stores cannot alias */
    size_t i = 0;
    for (; i + LANES <= p.count; i += LANES) descend_vector(&p, i, LANES);
    if (i < p.count) descend_vector(&p, i, (int)(p.count - i));
}
