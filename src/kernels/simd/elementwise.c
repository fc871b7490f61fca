/* Kernels that make one pass over their data. Each has a body for one vector, which is inlined once for
 * whole vectors and once for a row's tail. */
#include "kernels/simd/vector.h"

INLINE vec term_at(cbl_term term, size_t m, int n, int lanes)
{
    vec x = load_part(term.data + m * term.stride + n, lanes);
    return term.scale ? x * load_part(term.scale + n, lanes) : x;
}

INLINE void combine_vector(const cbl_combination *p, size_t m, int n, int lanes)
{
    vec y = term_at(p->terms[0], m, n, lanes);
    if (p->terms[1].data) y += term_at(p->terms[1], m, n, lanes);
    if (p->terms[2].data) y += term_at(p->terms[2], m, n, lanes);
    if (p->shift) y += load_part(p->shift + n, lanes);
    store_part(p->y + m * p->y_stride + n, p->relu ? relu(y) : y, lanes);
}

void SIMD(combine)(const cbl_combination *p)
{
    const cbl_combination c = *p; /* a copy, which the stores cannot alias */
    for (size_t m = 0; m < c.rows; m++) {
        int n = 0;
        for (; n + LANES <= c.cols; n += LANES) combine_vector(&c, m, n, LANES);
        if (n < c.cols) combine_vector(&c, m, n, c.cols - n);
    }
}

INLINE void gate_vector(float *g, const float *y, int lanes)
{
    store_part(g, where_positive(load_part(y, lanes), load_part(g, lanes)), lanes);
}

void SIMD(gate)(float *g, size_t g_stride, const float *y, size_t y_stride, size_t rows, int cols)
{
    for (size_t m = 0; m < rows; m++, g += g_stride, y += y_stride) {
        int n = 0;
        for (; n + LANES <= cols; n += LANES) gate_vector(g + n, y + n, LANES);
        if (n < cols) gate_vector(g + n, y + n, cols - n);
    }
}

INLINE void moments_vector(const cbl_moments *p, size_t first, size_t end, int n, int lanes)
{
    vec a_centre = p->a_centre ? load_part(p->a_centre + n, lanes) : (vec){0};
    vec b_centre = p->b_centre ? load_part(p->b_centre + n, lanes) : (vec){0};
    vec sum = {0}, product = {0};
    for (size_t m = first; m < end; m++) {
        vec u = load_part(p->a + m * p->a_stride + n, lanes) - a_centre;
        sum += u;
        if (p->b) product += u * (load_part(p->b + m * p->b_stride + n, lanes) - b_centre);
    }
    for (int i = 0; i < lanes; i++) p->sums[n + i] += sum[i];
    for (int i = 0; p->b && i < lanes; i++) p->products[n + i] += product[i];
}

void SIMD(moments)(const cbl_moments *p)
{
    enum { BLOCK = 64 }; /* rows summed in float: few enough to stay exact, and in cache */
    for (size_t first = 0; first < p->rows; first += BLOCK) {
        size_t end = CBL_MIN(first + BLOCK, p->rows);
        int n = 0;
        for (; n + LANES <= p->cols; n += LANES) moments_vector(p, first, end, n, LANES);
        if (n < p->cols) moments_vector(p, first, end, n, p->cols - n);
    }
}

INLINE void mix_vector(const cbl_row_mix *p, size_t i, size_t j, int lanes)
{
    float *y = p->y + i * p->length + j;
    vec sum = {0};
    for (size_t t = i * p->taps; t < (i + 1) * p->taps; t++)
        sum += p->weights[t] * load_part(p->x + p->index[t] * p->length + j, lanes);
    store_part(y, p->accumulate ? sum + load_part(y, lanes) : sum, lanes);
}

void SIMD(mix_rows)(const cbl_row_mix *p)
{
    const cbl_row_mix mix = *p;
    for (size_t i = 0; i < (size_t)mix.count; i++) {
        size_t j = 0;
        for (; j + LANES <= mix.length; j += LANES) mix_vector(&mix, i, j, LANES);
        if (j < mix.length) mix_vector(&mix, i, j, (int)(mix.length - j));
    }
}
