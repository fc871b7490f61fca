/* Statistics of each band over a few pixels. */
#include "kernels/simd/vector.h"

INLINE void find_extremes(const cbl_extremes *p, int band, int vectors, int lanes)
{
    vec least[2], greatest[2];
    UNROLL
    for (int v = 0; v < vectors; v++) least[v] = (vec){0} + __builtin_inff(), greatest[v] = -least[v];
    for (int row = 0; row < p->rows; row++) {
        const float *x = p->x + row * p->row_stride + band;
        for (int col = 0; col < p->cols; col++, x += p->bands) {
            UNROLL
            for (int v = 0; v < vectors; v++) {
                const vec values = load_part(x + v * LANES, lanes);
                least[v] = smaller(values, least[v]), greatest[v] = larger(values, greatest[v]);
            }
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++) {
        store_part(p->least + band + v * LANES, least[v], lanes);
        store_part(p->greatest + band + v * LANES, greatest[v], lanes);
    }
}

void SIMD(extremes)(const cbl_extremes *shared)
{
    const cbl_extremes p = *shared; /* a copy, which the stores cannot alias */
    int band = 0;
    for (; band + 2 * LANES <= p.bands; band += 2 * LANES) find_extremes(&p, band, 2, LANES);
    for (; band < p.bands; band += LANES) find_extremes(&p, band, 1, CBL_MIN(LANES, p.bands - band));
}

void SIMD(column_statistics)(const cbl_column_statistics *shared)
{
    typedef float half __attribute__((vector_size(sizeof(vec) / 2)));
    typedef double doubles __attribute__((vector_size(sizeof(vec))));
    typedef union {
        vec whole;
        half halves[2];
    } split;
    const cbl_column_statistics p = *shared; /* a copy, which the stores cannot alias */
    for (int col = 0; col < p.cols; col += LANES) {
        const int lanes = CBL_MIN(LANES, p.cols - col);
        const split origin = {load_part(p.origin + col, lanes)};
        vec greatest = (vec){0} - __builtin_inff();
        lane_mask counts = {0}, negatives = {0}; /* a true lane is -1 */
        doubles sums[2] = {0}, squares[2] = {0};
        for (int row = 0; row < p.rows; row++) {
            const vec x = load_part(p.x + row * p.stride + col, lanes);
            const lane_mask is_present = x >= -__builtin_inff();
            counts -= is_present;
            negatives -= x < 0;
            greatest = larger(x, greatest);
            const split filled = {choose(is_present, x, origin.whole)};
            UNROLL
            for (int i = 0; i < 2; i++) {
                const doubles change = __builtin_convertvector(filled.halves[i], doubles) -
                                       __builtin_convertvector(origin.halves[i], doubles);
                sums[i] += change;
                squares[i] += change * change;
            }
        }
        store_part(p.counts + col, __builtin_convertvector(counts, vec), lanes);
        store_part(p.negatives + col, __builtin_convertvector(negatives, vec), lanes);
        store_part(p.greatest + col, greatest, lanes);
        const doubles totals[2][2] = {{sums[0], sums[1]}, {squares[0], squares[1]}};
        memcpy(p.sums + col, totals[0], lanes * sizeof(double));
        memcpy(p.squares + col, totals[1], lanes * sizeof(double));
    }
}
