/* Kernels that make one pass over their data. Each has a body for one vector, which is inlined once for
 * whole vectors and once for a row's tail. */
#include "kernels/simd/words.h"

INLINE vec term_at(cbl_term term, size_t m, int n, int lanes)
{
    vec x = load_values(term.data + m * term.stride, n, lanes, term.is_bf16);
    return term.scale ? x * load_part(term.scale + n, lanes) : x;
}

INLINE void combine_vector(const cbl_combination *p, size_t m, int n, int lanes)
{
    vec y = term_at(p->terms[0], m, n, lanes);
    if (p->terms[1].data) y += term_at(p->terms[1], m, n, lanes);
    if (p->terms[2].data) y += term_at(p->terms[2], m, n, lanes);
    if (p->shift) y += load_part(p->shift + n, lanes);
    store_values(p->y + m * p->y_stride, n, p->relu ? relu(y) : y, lanes, p->y_is_bf16);
}

INLINE void combine_rows(cbl_combination c) /* a copy, which the stores cannot alias */
{
    for (size_t m = 0; m < c.rows; m++) {
        int n = 0;
        for (; n + LANES <= c.cols; n += LANES) combine_vector(&c, m, n, LANES);
        if (n < c.cols) combine_vector(&c, m, n, c.cols - n);
    }
}

/* In rows of at least THIN_COLS values, the partial vector at the end costs little. */
enum { THIN_COLS = 48, MAX_JOINED = THIN_COLS * LANES };

/* Thin rows without gaps are joined, this many at a time, so that they fill whole vectors. */
INLINE int rows_to_join(size_t rows, int cols)
{
    return cols < THIN_COLS && cols % LANES && rows >= 8 * LANES ? LANES / (cols & -cols) : 1;
}

INLINE bool has_no_gaps(size_t stride, int cols, bool is_bf16)
{
    return stride * (IS_BF16(is_bf16) ? 2 : 1) == (size_t)cols;
}

/* The factors of one row, repeated for the joined rows. */
INLINE const float *repeated(const float *factors, int cols, int times, float *buffer)
{
    if (!factors) return NULL;
    for (int i = 0; i < times; i++) memcpy(buffer + i * cols, factors, cols * sizeof(float));
    return buffer;
}

void SIMD(combine)(const cbl_combination *p)
{
    cbl_combination rest = *p;
    int times = has_no_gaps(p->y_stride, p->cols, p->y_is_bf16) ? rows_to_join(p->rows, p->cols) : 1;
    for (int i = 0; i < CBL_COUNT(p->terms); i++)
        if (p->terms[i].data && !has_no_gaps(p->terms[i].stride, p->cols, p->terms[i].is_bf16)) times = 1;
    if (times > 1) {
        _Alignas(vec) float buffer[CBL_COUNT(p->terms) + 1][MAX_JOINED];
        cbl_combination joined = *p;
        joined.rows /= times;
        joined.cols *= times;
        joined.y_stride *= times;
        joined.shift = repeated(p->shift, p->cols, times, buffer[0]);
        rest.rows %= times;
        rest.y += joined.rows * joined.y_stride;
        for (int i = 0; i < CBL_COUNT(p->terms); i++) {
            joined.terms[i].stride *= times;
            joined.terms[i].scale = repeated(p->terms[i].scale, p->cols, times, buffer[i + 1]);
            if (rest.terms[i].data) rest.terms[i].data += joined.rows * joined.terms[i].stride;
        }
        combine_rows(joined);
    }
    combine_rows(rest);
}

INLINE void gate_vector(float *g, const float *y, size_t n, int lanes, bool is_bf16)
{
    const vec gated = where_positive(load_values(y, n, lanes, is_bf16), load_values(g, n, lanes, is_bf16));
    store_values(g, n, gated, lanes, is_bf16);
}

void SIMD(gate)(const cbl_gating *shared)
{
    cbl_gating p = *shared; /* a copy, which the stores cannot alias */
    size_t length = p.cols;
    if (p.g_stride == p.y_stride && has_no_gaps(p.g_stride, p.cols, p.is_bf16)) length *= p.rows, p.rows = 1;
    for (size_t m = 0; m < p.rows; m++, p.g += p.g_stride, p.y += p.y_stride) {
        size_t n = 0;
        for (; n + LANES <= length; n += LANES) gate_vector(p.g, p.y, n, LANES, p.is_bf16);
        if (n < length) gate_vector(p.g, p.y, n, (int)(length - n), p.is_bf16);
    }
}

INLINE void moments_vector(const cbl_moments *p, size_t first, size_t end, int n, int lanes)
{
    vec a_centre = p->a_centre ? load_part(p->a_centre + n, lanes) : (vec){0};
    vec b_centre = p->b_centre ? load_part(p->b_centre + n, lanes) : (vec){0};
    vec sum = {0}, product = {0};
    for (size_t m = first; m < end; m++) {
        vec u = load_values(p->a + m * p->a_stride, n, lanes, p->a_is_bf16) - a_centre;
        sum += u;
        if (p->b) product += u * (load_values(p->b + m * p->b_stride, n, lanes, p->b_is_bf16) - b_centre);
    }
    for (int i = 0; i < lanes; i++) p->sums[n + i] += sum[i];
    if (p->b)
        for (int i = 0; i < lanes; i++) p->products[n + i] += product[i];
}

static void sum_moments(const cbl_moments *p)
{
    enum { BLOCK = 64 }; /* rows summed in float: few enough to stay exact, and in cache */
    for (size_t first = 0; first < p->rows; first += BLOCK) {
        size_t end = CBL_MIN(first + BLOCK, p->rows);
        int n = 0;
        for (; n + LANES <= p->cols; n += LANES) moments_vector(p, first, end, n, LANES);
        if (n < p->cols) moments_vector(p, first, end, n, p->cols - n);
    }
}

void SIMD(moments)(const cbl_moments *p)
{
    const size_t cols = p->cols;
    cbl_moments rest = *p;
    const bool can_join = has_no_gaps(p->a_stride, p->cols, p->a_is_bf16) &&
                          (!p->b || has_no_gaps(p->b_stride, p->cols, p->b_is_bf16));
    const int times = can_join ? rows_to_join(p->rows, p->cols) : 1;
    if (times > 1) {
        _Alignas(vec) float centres[2][MAX_JOINED];
        double sums[2 * MAX_JOINED];
        const size_t length = cols * times, rows = p->rows / times;
        memset(sums, 0, 2 * length * sizeof *sums);
        sum_moments(&(cbl_moments){.rows = rows,
                                   .cols = (int)length,
                                   .a = p->a,
                                   .b = p->b,
                                   .a_stride = p->a_stride * times,
                                   .b_stride = p->b_stride * times,
                                   .a_centre = repeated(p->a_centre, p->cols, times, centres[0]),
                                   .b_centre = repeated(p->b_centre, p->cols, times, centres[1]),
                                   .sums = sums,
                                   .products = sums + length,
                                   .a_is_bf16 = p->a_is_bf16,
                                   .b_is_bf16 = p->b_is_bf16});
        for (const double *row = sums; row < sums + length; row += cols) {
            for (size_t n = 0; n < cols; n++) p->sums[n] += row[n];
            if (p->b)
                for (size_t n = 0; n < cols; n++) p->products[n] += row[length + n];
        }
        rest.rows %= times;
        rest.a += rows * times * p->a_stride;
        if (rest.b) rest.b += rows * times * p->b_stride;
    }
    sum_moments(&rest);
}

enum { MIXED_VECTORS = 4 };

/* Mixes `vectors` vectors at once, which share each tap's index and weight. The last has `lanes` lanes. */
INLINE void mix_vectors(const cbl_row_mix *p, size_t i, size_t j, int vectors, int lanes)
{
    float *y = p->y + i * p->length + j;
    vec sum[MIXED_VECTORS] = {0};
    for (size_t t = i * p->taps; t < (i + 1) * p->taps; t++) {
        const float *x = p->x + p->index[t] * (p->length + p->x_gap) + j;
        UNROLL
        for (int v = 0; v < vectors; v++)
            sum[v] += p->weights[t] * load_part(x + v * LANES, v == vectors - 1 ? lanes : LANES);
    }
    UNROLL
    for (int v = 0; v < vectors; v++, y += LANES) {
        int count = v == vectors - 1 ? lanes : LANES;
        store_part(y, p->accumulate ? sum[v] + load_part(y, count) : sum[v], count);
    }
}

/* For rows of four or eight values, where a wide vector's masked loads would straddle cache lines. */
INLINE void mix_quads(const cbl_row_mix *p, int quads)
{
    typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(4), may_alias));
    for (size_t i = 0; i < (size_t)p->count; i++) {
        quad sum[2] = {0}, *y = (quad *)p->y + i * quads;
        if (p->accumulate) memcpy(sum, y, quads * sizeof(quad));
        for (size_t t = i * p->taps; t < (i + 1) * p->taps; t++) {
            UNROLL
            for (int q = 0; q < quads; q++)
                sum[q] += p->weights[t] * ((const quad *)p->x)[(size_t)p->index[t] * quads + q];
        }
        UNROLL
        for (int q = 0; q < quads; q++) y[q] = sum[q];
    }
}

void SIMD(mix_rows)(const cbl_row_mix *p)
{
    const cbl_row_mix mix = *p;
    if (mix.length == 4 && !mix.x_gap) {
        mix_quads(&mix, 1);
        return;
    }
    if (mix.length == 8 && !mix.x_gap) {
        mix_quads(&mix, 2);
        return;
    }
    for (size_t i = 0; i < (size_t)mix.count; i++) {
        size_t j = 0;
        for (; j + MIXED_VECTORS * LANES <= mix.length; j += MIXED_VECTORS * LANES)
            mix_vectors(&mix, i, j, MIXED_VECTORS, LANES);
        for (; j + LANES < mix.length; j += 2 * LANES)
            mix_vectors(&mix, i, j, 2, (int)CBL_MIN(LANES, mix.length - j - LANES));
        if (j < mix.length) mix_vectors(&mix, i, j, 1, (int)(mix.length - j));
    }
}

int SIMD(argmax)(const float *x, int count)
{
    vec maxima = (vec){0} - __builtin_inff();
    lane_mask starts = {0}; /* of the vector in which each lane had its maximum */
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        const lane_mask is_larger = load(x + i) > maxima;
        maxima = choose(is_larger, load(x + i), maxima);
        starts = (is_larger & i) | (~is_larger & starts);
    }
    int best = count;
    float max = maxima[0];
    for (int lane = 1; lane < LANES; lane++) max = maxima[lane] > max ? maxima[lane] : max;
    for (int lane = 0; lane < LANES; lane++)
        best = CBL_MIN(best, maxima[lane] == max ? starts[lane] + lane : count);
    for (; i < count; i++)
        if (x[i] > max) max = x[best = i];
    return best;
}

void SIMD(encode_missing)(float *y, const float *x, size_t count, float nodata, float beside)
{
    const vec missing = nodata - (vec){0}, moved = beside - (vec){0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const vec v = load(x + i);
        store(y + i, choose(v >= -__builtin_inff(), choose(v == missing, moved, v), missing));
    }
    cbl_kernels_reference.encode_missing(y + i, x + i, count - i, nodata, beside);
}
