/* The maximum or mean of gathered rows, and its gradient. */
#include "kernels/simd/vector.h"

/* Result `m`, and the rows that it comes from. */
typedef struct {
    size_t m;
    const int32_t *rows;
    int count;
} window;

INLINE void pool_vector(const cbl_pooling *p, window w, bool mean, int n, int lanes)
{
    vec y = load_part(p->x + w.rows[0] * p->x_stride + n, lanes);
    for (int i = 1; i < w.count; i++) {
        const vec x = load_part(p->x + w.rows[i] * p->x_stride + n, lanes);
        y = mean ? y + x : choose(x > y, x, y);
    }
    store_part(p->y + w.m * p->y_stride + n, mean ? y * (1 / (float)w.count) : y, lanes);
}

INLINE void unpool_vector(const cbl_pooling *p, window w, bool mean, int n, int lanes)
{
    vec dy = load_part(p->dy + w.m * p->dy_stride + n, lanes) * (mean ? 1 / (float)w.count : 1);
    const vec y = mean ? (vec){0} : load_part(p->y + w.m * p->y_stride + n, lanes);
    for (int i = 0; i < w.count; i++) {
        vec part = dy;
        if (!mean) {
            const lane_mask is_largest = load_part(p->x + w.rows[i] * p->x_stride + n, lanes) == y;
            part = choose(is_largest, dy, (vec){0});
            dy = choose(is_largest, (vec){0}, dy);
        }
        float *dx = p->dx + w.rows[i] * p->dx_stride + n;
        store_part(dx, p->accumulate ? part + load_part(dx, lanes) : part, lanes);
    }
}

INLINE void slide(cbl_pooling p, bool mean, bool backward)
{
    for (int m = 0; m < p.rows; m++) {
        const window w = {m, p.members + p.starts[m], p.starts[m + 1] - p.starts[m]};
        for (int n = 0; n < p.cols; n += LANES)
            if (backward)
                unpool_vector(&p, w, mean, n, CBL_MIN(LANES, p.cols - n));
            else
                pool_vector(&p, w, mean, n, CBL_MIN(LANES, p.cols - n));
    }
}

void SIMD(pool)(const cbl_pooling *p)
{
    if (p->mean)
        slide(*p, true, p->dy);
    else
        slide(*p, false, p->dy);
}
