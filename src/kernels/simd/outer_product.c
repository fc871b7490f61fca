/* The gradient of a product's weights. A tile of the sums, a few steps of depth by one panel of columns,
 * stays in registers while a block of rows passes. */
#include "kernels/simd/vector.h"

enum { MAX_VECTORS = 3, MAX_DEPTH = REGISTERS / 2, ROW_BLOCK = 128 };

typedef struct {
    int first, end; /* rows */
    int tap, col;
} block;

/* Sums `depth` steps from k on, and keeps all but the first `skip`. */
INLINE void sum_tile(const cbl_outer_product *p, block at, int k, int skip, int depth, int vectors)
{
    const int last_lanes = CBL_MIN(LANES, p->cols - at.col - (vectors - 1) * LANES);
    const int32_t *gather = p->a.gather ? p->a.gather + at.tap * p->a.gather_stride : NULL;
    vec sum[MAX_DEPTH][MAX_VECTORS];
    UNROLL
    for (int i = 0; i < depth; i++) {
        UNROLL
        for (int v = 0; v < vectors; v++) sum[i][v] = (vec){0};
    }

    for (int m = at.first; m < at.end; m++) {
        int32_t row = gather ? gather[m] : m;
        const float *a = row < 0 ? p->a.zeros : p->a.data + row * p->a.stride + k;
        vec g[MAX_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            g[v] =
                load_part(p->g + m * p->g_stride + at.col + v * LANES, v == vectors - 1 ? last_lanes : LANES);
        UNROLL
        for (int i = 0; i < depth; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++) sum[i][v] += a[i] * g[v];
        }
    }

    const size_t cols = p->cols;
    float *sums = p->sums + ((size_t)at.tap * p->depth + k) * cols + at.col;
    UNROLL
    for (int i = 0; i < depth; i++) {
        if (i < skip) continue;
        UNROLL
        for (int v = 0; v < vectors; v++) {
            int lanes = v == vectors - 1 ? last_lanes : LANES;
            float *to = sums + i * cols + v * LANES;
            store_part(to, load_part(to, lanes) + sum[i][v], lanes);
        }
    }
}

INLINE void sum_panel(const cbl_outer_product *p, block at, int vectors)
{
    const int depth = vectors == 1 ? MAX_DEPTH : MAX_DEPTH / 2;
    if (p->depth < depth) {
        int k = 0;
        for (; k + 3 <= p->depth; k += 3) sum_tile(p, at, k, 0, 3, vectors);
        for (; k < p->depth; k++) sum_tile(p, at, k, 0, 1, vectors);
        return;
    }
    for (int k = 0; k < p->depth; k += depth) {
        int overlap = CBL_MAX(0, k + depth - p->depth); /* the last tile steps back to stay inside */
        sum_tile(p, at, k - overlap, overlap, depth, vectors);
    }
}

void SIMD(outer_product)(const cbl_outer_product *p)
{
    if (p->rows == 0) return;
    int rows = (int)cbl_divide_up(p->rows, cbl_divide_up(p->rows, ROW_BLOCK));
    for (int first = 0; first < p->rows; first += rows)
        for (int col = 0, vectors; col < p->cols; col += vectors * LANES) {
            vectors = next_panel(p->cols - col, MAX_VECTORS);
            for (int tap = 0; tap < p->taps; tap++) {
                block at = {first, CBL_MIN(first + rows, p->rows), tap, col};
                if (vectors == 1)
                    sum_panel(p, at, 1);
                else if (vectors == 2)
                    sum_panel(p, at, 2);
                else
                    sum_panel(p, at, 3);
            }
        }
}
