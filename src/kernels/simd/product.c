/* The gathered matrix product. A tile of C, a few rows by one panel of columns, stays in registers while
 * single values of A are broadcast against vectors of B.
 *
 * B is packed panel by panel, each as [tap][depth][width] with zeros past the last column, so the inner
 * loop reads it in order. A is read where it lies. Reading rows through an index follows Dukhan, "The
 * indirect convolution algorithm", 2019. */
#include "kernels/simd/vector.h"

enum {
    MAX_VECTORS = REGISTERS == 32 ? 4 : 3,
    MAX_ROWS = 12,                 /* each row needs an address register */
    ROW_BLOCK = 2 * CBL_ROW_BLOCK, /* rows of A that stay in cache while every panel passes */
};

size_t SIMD(packed_size)(int taps, int depth, int cols)
{
    return (size_t)taps * depth * cbl_round_up(cols, LANES);
}

void SIMD(pack)(const cbl_weights *w, float *packed)
{
    for (int col = 0, width; col < w->cols; col += width) {
        width = next_panel(w->cols - col, MAX_VECTORS) * LANES;
        int used = CBL_MIN(width, w->cols - col);
        for (int t = 0; t < w->taps; t++)
            for (int k = 0; k < w->depth; k++, packed += width) {
                const float *from = w->data + t * w->tap_stride + k * w->depth_stride + col * w->col_stride;
                store(packed + width - LANES, (vec){0});
                for (int n = 0; n < used; n++) packed[n] = from[n * w->col_stride];
            }
    }
}

/* Points at the rows of one tap; past the end of A, the last row is repeated. False if all are zeros. */
INLINE bool find_rows(const cbl_product *p, int tap, int first, int rows, const float **a)
{
    const int32_t *gather = p->a.gather;
    int32_t all = -1;
    UNROLL
    for (int m = 0; m < rows; m++) {
        int32_t row = CBL_MIN(first + m, p->rows - 1);
        if (gather) row = gather[tap * p->a.gather_stride + row];
        a[m] = row < 0 ? p->a.zeros : p->a.data + row * p->a.stride;
        all &= row;
    }
    return all >= 0;
}

INLINE void multiply_tile(const cbl_product *p, const float *panel, int first, int col, int rows, int vectors)
{
    const int last_lanes = CBL_MIN(LANES, p->cols - col - (vectors - 1) * LANES);
    const size_t depth = p->depth;
    vec sum[MAX_ROWS][MAX_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++) {
        int lanes = v == vectors - 1 ? last_lanes : LANES;
        vec bias = p->bias ? load_part(p->bias + col + v * LANES, lanes) : (vec){0};
        UNROLL
        for (int m = 0; m < rows; m++) sum[m][v] = bias;
    }

    for (int tap = 0; tap < p->taps; tap++) {
        const float *a[MAX_ROWS], *b = panel + tap * depth * vectors * LANES;
        if (!find_rows(p, tap, first, rows, a)) continue;
        for (size_t k = 0; k < depth; k++, b += vectors * LANES) {
            UNROLL
            for (int m = 0; m < rows; m++) {
                UNROLL
                for (int v = 0; v < vectors; v++) sum[m][v] += a[m][k] * load(b + v * LANES);
            }
        }
    }

    const cbl_product out = *p; /* a copy, which the stores below cannot alias */
    UNROLL
    for (int m = 0; m < rows; m++) {
        if (first + m >= out.rows) break;
        size_t row = out.scatter ? out.scatter[first + m] : first + m;
        UNROLL
        for (int v = 0; v < vectors; v++) {
            int lanes = v == vectors - 1 ? last_lanes : LANES, n = col + v * LANES;
            vec y = sum[m][v];
            if (out.add) y += load_part(out.add + row * out.add_stride + n, lanes);
            store_part(out.c + row * out.c_stride + n, out.relu ? relu(y) : y, lanes);
        }
    }
}

INLINE void multiply_panel(const cbl_product *p, const float *panel, int first, int col, int vectors)
{
    /* Three quarters of the registers hold sums. Wide tiles of 12 rows would run short of addresses. */
    const int rows = CBL_MIN(REGISTERS * 3 / 4 / vectors, vectors == 1 ? MAX_ROWS : 8);
    for (int m = first; m < CBL_MIN(first + ROW_BLOCK, p->rows); m += rows)
        multiply_tile(p, panel, m, col, rows, vectors);
}

void SIMD(product)(const cbl_product *p)
{
    for (int first = 0; first < p->rows; first += ROW_BLOCK)
        for (int col = 0, vectors; col < p->cols; col += vectors * LANES) {
            const float *panel = p->packed + (size_t)p->taps * p->depth * col;
            vectors = next_panel(p->cols - col, MAX_VECTORS);
            if (vectors == 1)
                multiply_panel(p, panel, first, col, 1);
            else if (vectors == 2)
                multiply_panel(p, panel, first, col, 2);
            else if (vectors == 3)
                multiply_panel(p, panel, first, col, 3);
            else
                multiply_panel(p, panel, first, col, MAX_VECTORS);
        }
}
