#include "upscale/detail_sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum { OUTLIER_RATIO = 5 }; /* an outlier's detail is this many times the 99th percentile */

typedef struct {
    int64_t position;
    double norm;
    float detail[];
} record;

/* The records beyond the capacity wait for the next sort. */
static size_t allocated(const cbl_detail_sample *sample)
{
    return sample->capacity + sample->capacity / 4 + 1;
}

static record *record_at(const cbl_detail_sample *sample, size_t index)
{
    return (void *)(sample->records + index * sample->record_size);
}

static int compare_positions(const void *first, const void *second)
{
    const int64_t a = ((const record *)first)->position, b = ((const record *)second)->position;
    return (a > b) - (a < b);
}

static void keep_first(cbl_detail_sample *sample)
{
    qsort(sample->records, sample->count, sample->record_size, compare_positions);
    sample->count = CBL_MIN(sample->count, sample->capacity);
}

cbl_status cbl_detail_sample_start(cbl_detail_sample *sample, cbl_pool *pool, size_t capacity,
                                   const int *bands, int band_count, cbl_error *err)
{
    *sample = (cbl_detail_sample){
        .bands = bands,
        .band_count = band_count,
        .record_size = cbl_round_up(sizeof(record) + band_count * sizeof(float), _Alignof(record)),
        .capacity = capacity};
    sample->records = cbl_pool_alloc(pool, allocated(sample), sample->record_size);
    return sample->records ? CBL_OK : cbl_out_of_memory(err);
}

void cbl_detail_sample_add(cbl_detail_sample *sample, int64_t position, double norm, const double *detail)
{
    if (sample->count == allocated(sample)) keep_first(sample);
    record *r = record_at(sample, sample->count++);
    r->position = position;
    r->norm = norm;
    for (int i = 0; i < sample->band_count; i++) r->detail[i] = (float)detail[sample->bands[i]];
}

cbl_status cbl_detail_sample_outlier_limit(double *limit, cbl_detail_sample *sample, cbl_error *err)
{
    *limit = INFINITY;
    if (sample->count > sample->capacity) keep_first(sample);
    const size_t count = sample->count;
    if (count == 0) return CBL_OK;
    double *norms = malloc(count * sizeof *norms);
    if (!norms) return cbl_out_of_memory(err);
    for (size_t i = 0; i < count; i++) norms[i] = record_at(sample, i)->norm;
    qsort(norms, count, sizeof *norms, cbl_compare_reals);
    double cut = OUTLIER_RATIO * norms[count - 1 - count / 100], all = 0, beyond = 0;
    for (size_t i = 0; i < count; i++) {
        all += norms[i] * norms[i];
        if (norms[i] > cut) beyond += norms[i] * norms[i];
    }
    free(norms);
    if (cut > 0 && beyond > 0.9 * all) *limit = cut;
    return CBL_OK;
}

float *cbl_detail_sample_values(cbl_detail_sample *sample, cbl_pool *pool, size_t *count)
{
    *count = 0;
    if (sample->band_count == 0) return NULL;
    keep_first(sample);
    float *values = CBL_NEW(pool, float, sample->count, sample->band_count);
    if (!values) return NULL;
    *count = sample->count;
    for (size_t i = 0; i < sample->count; i++)
        memcpy(values + i * sample->band_count, record_at(sample, i)->detail,
               sample->band_count * sizeof *values);
    return values;
}
