/* The loops in double precision: those of the symmetric eigensolver, and the sums for a covariance. */
#include "kernels/simd/vector.h"

enum { DOUBLES = LANES / 2, CARRIED = 4 };
typedef double doubles __attribute__((vector_size(sizeof(vec)), aligned(8), may_alias));

double SIMD(dot_doubles)(const double *a, const double *b, size_t count)
{
    doubles even = {0}, odd = {0};
    size_t i = 0;
    for (; i + 2 * DOUBLES <= count; i += 2 * DOUBLES) {
        even += *(const doubles *)(a + i) * *(const doubles *)(b + i);
        odd += *(const doubles *)(a + i + DOUBLES) * *(const doubles *)(b + i + DOUBLES);
    }
    double sum = 0;
    for (; i < count; i++) sum += a[i] * b[i];
    even += odd;
    for (int lane = 0; lane < DOUBLES; lane++) sum += even[lane];
    return sum;
}

void SIMD(add_multiple)(double *sum, const double *row, double factor, size_t count)
{
    size_t i = 0;
    for (; i + DOUBLES <= count; i += DOUBLES) *(doubles *)(sum + i) += factor * *(const doubles *)(row + i);
    for (; i < count; i++) sum[i] += factor * row[i];
}

/* Takes `vectors` of columns. The row that one rotation hands to the next stays in registers. */
INLINE void rotate_columns(double *row, size_t stride, const double *cosines, const double *sines,
                           size_t count, int vectors)
{
    doubles carried[CARRIED];
    UNROLL
    for (int v = 0; v < vectors; v++) carried[v] = ((doubles *)row)[v];
    for (size_t k = 0; k < count; k++, row += stride) {
        const double cosine = cosines[k], sine = sines[k];
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const doubles next = ((doubles *)(row + stride))[v];
            ((doubles *)row)[v] = cosine * carried[v] + sine * next;
            carried[v] = cosine * next - sine * carried[v];
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++) ((doubles *)row)[v] = carried[v];
}

void SIMD(rotate_rows)(double *rows, size_t cols, const double *cosines, const double *sines, size_t count)
{
    size_t col = 0;
    for (; col + CARRIED * DOUBLES <= cols; col += CARRIED * DOUBLES)
        rotate_columns(rows + col, cols, cosines, sines, count, CARRIED);
    for (; col + DOUBLES <= cols; col += DOUBLES) rotate_columns(rows + col, cols, cosines, sines, count, 1);
    for (size_t k = 0; col < cols && k < count; k++)
        for (double *x = rows + k * cols + col; x < rows + (k + 1) * cols; x++) {
            const double first = *x;
            *x = cosines[k] * first + sines[k] * x[cols];
            x[cols] = cosines[k] * x[cols] - sines[k] * first;
        }
}

enum { GRAM_VECTORS = REGISTERS == 32 ? 4 : 3 };

/* Adds the tile of sums that ends at the column `end`. At the first column and the last row, the tile moves
 * to stay within the matrix, and only a part of it is added. */
INLINE void sum_gram_tile(const cbl_gram *p, int end, int vectors)
{
    const size_t size = p->size;
    const int col = CBL_MAX(end - vectors * DOUBLES, 0), top = CBL_MIN(p->first, p->size - CBL_GRAM_ROWS);
    doubles sum[CBL_GRAM_ROWS][GRAM_VECTORS] = {0};
    for (const double *x = p->x; x < p->x + p->count * size; x += size) {
        UNROLL
        for (int i = 0; i < CBL_GRAM_ROWS; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++) sum[i][v] += x[top + i] * ((const doubles *)(x + col))[v];
        }
    }
    double sums[CBL_GRAM_ROWS][GRAM_VECTORS * DOUBLES];
    UNROLL
    for (int i = 0; i < CBL_GRAM_ROWS; i++) {
        UNROLL
        for (int v = 0; v < vectors; v++) ((doubles *)sums[i])[v] = sum[i][v];
    }
    ROLLED
    for (int i = p->first; i < top + CBL_GRAM_ROWS; i++)
        for (int j = CBL_MAX(i, col); j < end; j++) p->sum[i * size + j] += sums[i - top][j - col];
}

/* It works from the right, so that the last tile reaches below the diagonal and not beyond the matrix. */
void SIMD(gram)(const cbl_gram *shared)
{
    const cbl_gram p = *shared;                            /* a copy, which the stores cannot alias */
    enum { WIDTH = GRAM_VECTORS * DOUBLES, MIN_SIZE = 8 }; /* The second holds a tile of the widest vector. */
    if (p.size < MIN_SIZE) {
        cbl_kernels_reference.gram(shared);
        return;
    }
    int end = p.size;
    for (; end - p.first > DOUBLES && end >= WIDTH; end -= WIDTH) sum_gram_tile(&p, end, GRAM_VECTORS);
    for (; end > p.first; end -= DOUBLES) sum_gram_tile(&p, end, 1);
}
