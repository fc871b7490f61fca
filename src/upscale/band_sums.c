/* Threads share the bands and not the pixels, so they do not change the order of any sum. */
#include "upscale/band_sums.h"

#include "base/numbers.h"
#include "kernels/kernels.h"

enum { RUN = 128, GROUP = 32 }; /* pixels and bands that are summed together */

/* Some bands of neighbouring pixels. */
typedef struct {
    const float *values;
    int pixels, stride, bands;
} run;

static void find_origin(cbl_band_sums *s, run r, int band)
{
    for (int p = 0; p < r.pixels; p++) {
        const float value = r.values[p * r.stride + band];
        if (isnan(value)) continue;
        s->origin = s->greatest = value;
        return;
    }
}

static void count_ties(cbl_band_sums *s, run r, int band, float greatest)
{
    if (greatest > s->greatest) s->greatest = greatest, s->ties = 0;
    for (int p = 0; p < r.pixels; p++) s->ties += r.values[p * r.stride + band] == greatest;
}

static void add_run(cbl_band_sums *sums, run r)
{
    float origin[GROUP], counts[GROUP], negatives[GROUP], greatest[GROUP];
    double changes[GROUP], squares[GROUP];
    for (int b = 0; b < r.bands; b++) {
        if (sums[b].count == 0) find_origin(&sums[b], r, b);
        origin[b] = sums[b].origin;
    }
    cbl_kernels_select()->column_statistics(&(cbl_column_statistics){.rows = r.pixels,
                                                                     .cols = r.bands,
                                                                     .x = r.values,
                                                                     .origin = origin,
                                                                     .stride = r.stride,
                                                                     .counts = counts,
                                                                     .negatives = negatives,
                                                                     .greatest = greatest,
                                                                     .sums = changes,
                                                                     .squares = squares});
    for (int b = 0; b < r.bands; b++) {
        cbl_band_sums *s = &sums[b];
        s->count += counts[b], s->negatives += negatives[b];
        s->sum += changes[b], s->squares += squares[b];
        if (greatest[b] >= s->greatest) count_ties(s, r, b, greatest[b]);
    }
}

/* Each thread of a team calls it, and takes the same bands each time. */
static void add_pixels(cbl_band_sums *sums, const float *values, int pixels, int bands)
{
#pragma omp for schedule(static) nowait
    for (int b = 0; b < bands; b += GROUP)
        add_run(sums + b,
                (run){.values = values + b, pixels, .stride = bands, .bands = CBL_MIN(GROUP, bands - b)});
}

void cbl_band_sums_add(cbl_band_sums *sums, const cbl_tile *tile, const cbl_footprint *footprint,
                       cbl_window window, int threads)
{
#pragma omp parallel num_threads(threads)
    for (int row = window.row; row < window.row + window.rows; row++)
        for (cbl_window data = {row, window.col, 1, 0};
             cbl_footprint_next_run(footprint, &data, window.col + window.cols);)
            for (int done = 0; done < data.cols; done += RUN)
                add_pixels(sums, cbl_tile_pixel(tile, row, data.col + done), CBL_MIN(RUN, data.cols - done),
                           tile->bands);
}
