#include "upscale/methods/unmixing/nonlocal.h"

#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/kernels.h"

enum { REACH = 18, PATCH = 3, STRIP = 16 /* rows */ };
static const double bandwidth = 90.0 / (255 * 255); /* of the mean squared difference */

typedef struct {
    int rows, cols, bands;
    float *planes;         /* of the guide, with a mirrored border of one pixel */
    cbl_nonlocal *matches; /* the weights hold distances at first */
} search;

static const float *line_of(const search *s, int band, int row)
{
    return s->planes + ((size_t)band * (s->rows + 2) + row + 1) * (s->cols + 2) + 1;
}

static void insert(const search *s, size_t pixel, int32_t match, float distance)
{
    int32_t *pixels = s->matches->pixels + pixel * CBL_MATCHES;
    float *distances = s->matches->weights + pixel * CBL_MATCHES;
    int i = CBL_MATCHES - 1;
    for (; i > 0 && distances[i - 1] > distance; i--)
        distances[i] = distances[i - 1], pixels[i] = pixels[i - 1];
    distances[i] = distance, pixels[i] = match;
}

/* Compares each pixel of a row with the one that lies `down` and `across` from it, and keeps that if it is
 * among the best matches. `work` holds two lines, the second of which has the distance of each pixel's worst
 * match. */
static void try_offset(const search *s, int row, int down, int across, float *work)
{
    const int first = CBL_MAX(0, -across), end = CBL_MIN(s->cols, s->cols - across);
    float *restrict sums = work + 1, *restrict worst = work + s->cols + 2;
    for (int col = first - 1; col <= end; col++) sums[col] = 0;
    for (int band = 0; band < s->bands; band++)
        for (int line = row - 1; line <= row + 1; line++) {
            const float *a = line_of(s, band, line), *b = line_of(s, band, line + down);
            for (int col = first - 1; col <= end; col++)
                sums[col] += (a[col] - b[col + across]) * (a[col] - b[col + across]);
        }
    for (int col = first; col < end; col++) {
        float distance = sums[col - 1] + sums[col] + sums[col + 1];
        if (!(distance < worst[col])) continue;
        size_t pixel = (size_t)row * s->cols + col;
        insert(s, pixel, (row + down) * s->cols + col + across, distance);
        worst[col] = s->matches->weights[(pixel + 1) * CBL_MATCHES - 1];
    }
}

/* Turns distances into weights. A pixel's distance to itself, 0, would outweigh the rest, so it takes the
 * next smallest. */
static void weigh(float *distances, int values)
{
    const float nearest = distances[0] = isinf(distances[1]) ? 0 : distances[1];
    float sum = 0;
    for (int i = 0; i < CBL_MATCHES; i++)
        sum += distances[i] = expf((nearest - distances[i]) / (float)(values * bandwidth));
    for (int i = 0; i < CBL_MATCHES; i++) distances[i] /= sum;
}

static void match_row(const search *s, int row, float *work)
{
    float *distances = s->matches->weights + (size_t)row * s->cols * CBL_MATCHES;
    for (int i = 0; i < s->cols * CBL_MATCHES; i++) distances[i] = INFINITY;
    for (int col = 0; col < s->cols; col++) work[s->cols + 2 + col] = INFINITY;
    /* From the nearest outwards, so that few matches are replaced, and a tie goes to the nearer. */
    for (int ring = 0; ring <= REACH; ring++)
        for (int down = CBL_MAX(-ring, -row); down <= CBL_MIN(ring, s->rows - 1 - row); down++)
            for (int across = -ring; across <= ring; across += down == ring || down == -ring ? 1 : 2 * ring)
                if (across < s->cols && -across < s->cols) try_offset(s, row, down, across, work);
    for (int col = 0; col < s->cols; col++) weigh(distances + col * CBL_MATCHES, PATCH * PATCH * s->bands);
}

cbl_status cbl_nonlocal_find(cbl_nonlocal *matches, cbl_fusion *f, double from, double to, cbl_error *err)
{
    const int rows = f->y.window.rows, cols = f->y.window.cols, bands = f->y.bands,
              strip = STRIP * f->job->threads;
    const size_t pixels = cbl_window_pixels(f->y.window), work_size = 2 * (size_t)cols + 2;
    if (pixels > INT32_MAX)
        return cbl_fail(err, CBL_ERR_INPUT, "nssr takes guides of up to %d pixels", INT32_MAX);
    *matches = (cbl_nonlocal){CBL_NEW(&f->pool, int32_t, pixels, CBL_MATCHES),
                              CBL_NEW(&f->pool, float, pixels, CBL_MATCHES)};
    search s = {.rows = rows,
                .cols = cols,
                .bands = bands,
                .planes = CBL_NEW(&f->pool, float, rows + 2, cols + 2, bands),
                .matches = matches};
    float *work = CBL_NEW(&f->pool, float, work_size, f->job->threads), *value = s.planes;
    if (f->pool.failed) return cbl_out_of_memory(err);
    for (int band = 0; band < bands; band++)
        for (int row = -1; row <= rows; row++)
            for (int col = -1; col <= cols; col++)
                *value++ = cbl_tile_pixel(&f->y, cbl_mirror(row, rows), cbl_mirror(col, cols))[band];
    for (int top = 0; top < rows; top += strip) {
        CBL_TRY(cbl_task_report(&f->task, from + (to - from) * top / rows, "", err));
#pragma omp parallel for num_threads(f->job->threads) schedule(static)
        for (int row = top; row < CBL_MIN(rows, top + strip); row++)
            match_row(&s, row, work + work_size * omp_get_thread_num());
    }
    return CBL_OK;
}

void cbl_nonlocal_average(const cbl_nonlocal *matches, const cbl_job *job, const cbl_tile *from, cbl_tile *to)
{
    const cbl_kernels *kernels = cbl_kernels_select();
#pragma omp parallel for num_threads(job->threads) schedule(static)
    for (int row = 0; row < to->window.rows; row++) {
        const size_t first = (size_t)row * to->window.cols * CBL_MATCHES;
        kernels->mix_rows(&(cbl_row_mix){.count = to->window.cols,
                                         .taps = CBL_MATCHES,
                                         .length = to->bands,
                                         .index = matches->pixels + first,
                                         .weights = matches->weights + first,
                                         .x = from->values,
                                         .y = cbl_tile_pixel(to, row, 0)});
    }
}
