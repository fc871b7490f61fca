#include "imaging/covariance.h"

#include <math.h>

#include "base/numbers.h"
#include "linalg/linalg.h"

enum { BLOCK = 256 };

size_t cbl_covariance_bytes(int bands)
{
    return ((size_t)bands + BLOCK + 2) * bands * sizeof(double);
}

cbl_status cbl_covariance_start(cbl_covariance *c, cbl_pool *pool, const cbl_job *job, int bands,
                                const bool *ignored, cbl_error *err)
{
    *c = (cbl_covariance){.job = job,
                          .bands = bands,
                          .ignored = ignored,
                          .mean = CBL_NEW(pool, double, bands),
                          .matrix = CBL_NEW(pool, double, bands, bands),
                          .origin = CBL_NEW(pool, double, bands),
                          .block = CBL_NEW(pool, double, BLOCK, bands)};
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

static void flush(cbl_covariance *c)
{
    cbl_add_gram(c->job, c->matrix, c->block, c->waiting, c->bands);
    c->waiting = 0;
}

void cbl_covariance_add(cbl_covariance *c, const float *spectrum)
{
    double *shifted = c->block + (size_t)c->waiting * c->bands;
    for (int b = 0; b < c->bands; b++) {
        if (c->ignored && c->ignored[b]) continue;
        if (c->count == 0) c->origin[b] = spectrum[b];
        shifted[b] = spectrum[b] - c->origin[b];
        c->mean[b] += shifted[b];
    }
    c->count++;
    if (++c->waiting == BLOCK) flush(c);
}

void cbl_covariance_finish(cbl_covariance *c)
{
    if (c->count == 0) return;
    flush(c);
    const size_t bands = c->bands;
    for (size_t a = 0; a < bands; a++) {
        for (size_t b = a; b < bands; b++)
            c->matrix[b * bands + a] = c->matrix[a * bands + b] =
                (c->matrix[a * bands + b] - c->mean[a] * c->mean[b] / c->count) / c->count;
        c->mean[a] = c->origin[a] + c->mean[a] / c->count;
    }
}

float cbl_peak(const float *spectrum, int bands, const bool *ignored)
{
    float peak = 0;
    for (int b = 0; b < bands; b++)
        if (!ignored || !ignored[b]) peak = CBL_MAX(peak, fabsf(spectrum[b]));
    return peak;
}
