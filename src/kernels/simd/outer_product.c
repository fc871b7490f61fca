/* The gradient of a product's weights. A tile of the sums, a few steps of depth by one panel of columns,
 * stays in registers while a block of rows passes.
 *
 * The block's part of G is first copied into words, and then each slice of A in turn. That gathers rows that
 * lie far apart into a few cache lines and, for bfloat16, puts each two rows into one. Rows of float32 that
 * already lie close are read where they are. The copies of A serve every panel, if there is room for them
 * all. */
#include "kernels/simd/words.h"

enum {
    MAX_VECTORS = 3,
    MAX_DEPTH = REGISTERS / 2, /* of a tile with one vector of columns */
    BLOCK_WORDS = 64,          /* The copies of a block then fit in the first level of cache. */
    SLICE = 16,                /* values of depth: one cache line of each row of A */
    KEPT_SLICES = 16,
    MAX_IN_PLACE_STRIDE = 64, /* Rows that lie no more floats apart than this are read without a copy. */
};

typedef struct {
    int first, end; /* rows */
    int words;
    int tap, col;
    float *a, *g; /* buffers for the copies */
} block;

typedef struct {
    const float *data;
    size_t stride;
} words;

INLINE bool is_read_in_place(const cbl_rows *from, int col, int needed, int cols)
{
    return WORD_VALUES == 1 && !from->gather && from->stride <= MAX_IN_PLACE_STRIDE && col + needed <= cols;
}

/* The usual case of words_of for bfloat16, which needs no test for each row: whole pairs of rows, in order.
 */
INLINE void zip_rows(const cbl_rows *from, block at, int total_rows, int col, int cols, int vectors,
                     float *to)
{
    const size_t stride = from->stride, ahead = stride * BLOCK_WORDS * WORD_VALUES;
    const int last_lanes = CBL_MIN(LANES, cols - col - (vectors - 1) * LANES);
    const bool prefetches = at.end + BLOCK_WORDS * WORD_VALUES <= total_rows;
    const float *row = from->data + at.first * stride + offset_of(col, true);
    for (int word = 0; word < at.words; word++, row += 2 * stride, to += vectors * LANES) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const float *pair = row + v * LANES / 2;
            store(to + v * LANES, zip_bf16(pair, pair + stride, v == vectors - 1 ? last_lanes : LANES));
            if (prefetches && v % 2 == 0) cbl_prefetch(pair + ahead), cbl_prefetch(pair + ahead + stride);
        }
    }
}

/* The words of `vectors` vectors of each row, from column `col` on, of which the first `needed` values are
 * read. Beyond `cols`, they are zeros. */
INLINE words words_of(const cbl_rows *from, block at, int total_rows, int col, int needed, int cols,
                      int vectors, float *buffer)
{
    if (is_read_in_place(from, col, needed, cols))
        return (words){from->data + at.first * from->stride + col, from->stride};
    if (IS_BF16(from->is_bf16) && !from->gather && (at.end - at.first) % 2 == 0) {
        zip_rows(from, at, total_rows, col, cols, vectors, buffer);
        return (words){buffer, (size_t)vectors * LANES};
    }
    const int ahead = BLOCK_WORDS * WORD_VALUES;
    float *to = buffer;
    const int32_t *gather = from->gather ? from->gather + at.tap * from->gather_stride : NULL;
    for (int m = at.first; m < at.end; m += WORD_VALUES, to += vectors * LANES) {
        const float *rows[2];
        UNROLL
        for (int i = 0; i < WORD_VALUES; i++) {
            int32_t row = m + i >= at.end ? -1 : gather ? gather[m + i] : m + i;
            rows[i] = row < 0 ? NULL : from->data + row * from->stride + offset_of(col, from->is_bf16);
            if (gather || m + i + ahead >= total_rows) continue;
            prefetch_values(from->data + (m + i + ahead) * from->stride, col,
                            CBL_MIN(col + vectors * LANES, cols), from->is_bf16);
        }
        UNROLL
        for (int v = 0; v < vectors; v++) {
            int lanes = CBL_MIN(LANES, cols - col - v * LANES);
            if (IS_BF16(from->is_bf16) && rows[0] && rows[WORD_VALUES - 1] && lanes > 0) {
                store(to + v * LANES, zip_bf16(rows[0] + v * LANES / 2, rows[1] + v * LANES / 2, lanes));
                continue;
            }
            vec values[2] = {{0}, {0}};
            UNROLL
            for (int i = 0; i < WORD_VALUES; i++)
                if (rows[i] && lanes > 0) values[i] = load_values(rows[i], v * LANES, lanes, from->is_bf16);
            store(to + v * LANES, zip_words(values[0], values[1]));
        }
    }
    return (words){buffer, (size_t)vectors * LANES};
}

/* Sums `depth` steps from k on, and keeps those that the matrix has. */
INLINE void sum_tile(const cbl_outer_product *p, block at, words a, words g, int k, int depth, int vectors)
{
    vec sum[MAX_DEPTH][MAX_VECTORS];
    UNROLL
    for (int i = 0; i < depth; i++) {
        UNROLL
        for (int v = 0; v < vectors; v++) sum[i][v] = (vec){0};
    }
    a.data += k % SLICE;
    for (int word = 0; word < at.words; word++, a.data += a.stride, g.data += g.stride) {
        vec y[MAX_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++) {
            y[v] = load(g.data + v * LANES);
            PIN_VECTOR(y[v]);
        }
        UNROLL
        for (int i = 0; i < depth; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                sum[i][v] = multiply_add(sum[i][v], broadcast(a.data + i), y[v]);
        }
    }

    const size_t cols = p->cols;
    const int last_lanes = CBL_MIN(LANES, p->cols - at.col - (vectors - 1) * LANES), kept = p->depth - k;
    float *sums = p->sums + ((size_t)at.tap * p->depth + k) * cols + at.col;
    UNROLL
    for (int i = 0; i < depth; i++) {
        if (i >= kept) break;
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
    const cbl_rows g_rows = {.data = p->g, .stride = p->g_stride, .is_bf16 = p->g_is_bf16};
    words g = words_of(&g_rows, at, p->rows, at.col, vectors * LANES, p->cols, vectors, at.g);
    const bool keeps = p->taps * cbl_divide_up(p->depth, SLICE) <= KEPT_SLICES;
    for (at.tap = 0; at.tap < p->taps; at.tap++)
        for (int first = 0; first < p->depth; first += SLICE, at.a += keeps * at.words * SLICE) {
            const int count = CBL_MIN(SLICE, p->depth - first),
                      needed = (int)cbl_round_up(count, MAX_DEPTH / 2);
            const words a = keeps && at.col > 0 && !is_read_in_place(&p->a, first, needed, p->depth)
                                ? (words){at.a, SLICE}
                                : words_of(&p->a, at, p->rows, first, needed, p->depth, SLICE / LANES, at.a);
            for (int k = first; k < first + count; k += depth)
                if (p->depth - k > MAX_DEPTH / 2)
                    sum_tile(p, at, a, g, k, depth, vectors);
                else if (p->depth - k > 4)
                    sum_tile(p, at, a, g, k, MAX_DEPTH / 2, vectors);
                else
                    sum_tile(p, at, a, g, k, 4, vectors);
        }
}

void SIMD(outer_product)(const cbl_outer_product *shared)
{
    const cbl_outer_product p = *shared; /* a copy, which the stores cannot alias */
    _Alignas(vec) float a[KEPT_SLICES * BLOCK_WORDS * SLICE], g[BLOCK_WORDS * MAX_VECTORS * LANES];
    for (int first = 0; first < p.rows; first += BLOCK_WORDS * WORD_VALUES) {
        int end = CBL_MIN(first + BLOCK_WORDS * WORD_VALUES, p.rows);
        for (int col = 0, vectors; col < p.cols; col += vectors * LANES) {
            block at = {.first = first,
                        .end = end,
                        .words = (end - first + WORD_VALUES - 1) / WORD_VALUES,
                        .tap = 0,
                        .col = col,
                        .a = a,
                        .g = g};
            vectors = next_panel(p.cols - col, MAX_VECTORS);
            if (vectors == 1)
                sum_panel(&p, at, 1);
            else if (vectors == 2)
                sum_panel(&p, at, 2);
            else
                sum_panel(&p, at, 3);
        }
    }
}
