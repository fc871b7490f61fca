/* With T whitening W + g I, the axes are V T, where V holds the eigenvectors of T B T'. */
#include "imaging/lda.h"

#include <math.h>

#include "linalg/linalg.h"

/* g is this fraction of W's mean diagonal entry. */
static const double RIDGE = 0.01;
/* A floor for g, as a fraction of the mean variance, for classes that do not vary within themselves. */
static const double MIN_RIDGE = 1e-8;
/* An axis is dropped if its e is below this fraction of the largest. */
static const double MIN_EIGENVALUE = 1e-10;

cbl_status cbl_lda_start(cbl_lda *lda, cbl_pool *pool, const cbl_job *job, int bands, int classes,
                         cbl_error *err)
{
    const size_t means = (size_t)classes * bands;
    CBL_TRY(cbl_require_memory(job, (double)(4 * cbl_covariance_bytes(bands) + 2 * means * sizeof(double)),
                               "the covariance of the bands", err));
    *lda = (cbl_lda){.classes = classes,
                     .sizes = CBL_NEW(pool, double, classes),
                     .sums = CBL_NEW(pool, double, classes, bands)};
    return cbl_covariance_start(&lda->all, pool, job, bands, NULL, err);
}

void cbl_lda_add(cbl_lda *lda, const float *spectrum, int class)
{
    cbl_covariance_add(&lda->all, spectrum);
    lda->sizes[class]++;
    for (int b = 0; b < lda->all.bands; b++) lda->sums[(size_t) class * lda->all.bands + b] += spectrum[b];
}

static double trace(const double *matrix, size_t size)
{
    double sum = 0;
    for (size_t i = 0; i < size; i++) sum += matrix[i * size + i];
    return sum;
}

cbl_status cbl_lda_finish(double *axes, int count, cbl_lda *lda, cbl_pool *pool, cbl_error *err)
{
    cbl_covariance *all = &lda->all;
    const cbl_job *job = all->job;
    const size_t bands = all->bands;
    double *between = CBL_NEW(pool, double, bands, bands), *values = CBL_NEW(pool, double, bands),
           *whitened = CBL_NEW(pool, double, bands, lda->classes);
    if (pool->failed) return cbl_out_of_memory(err);
    cbl_covariance_finish(all);

    double *means = lda->sums, *whitening = all->matrix; /* B = means' means */
    for (size_t i = 0; i < bands * lda->classes; i++) {
        const double size = lda->sizes[i / bands];
        means[i] = size > 0 ? (means[i] / size - all->mean[i % bands]) * sqrt(size / all->count) : 0;
    }
    cbl_add_gram(job, between, means, lda->classes, all->bands);
    const double whole = trace(all->matrix, bands), within = whole - trace(between, bands),
                 ridge = whole > 0 ? fmax(RIDGE * within, MIN_RIDGE * whole) / (double)bands : 1;
    for (size_t i = 0; i < bands * bands; i++) {
        whitening[i] -= between[i];
        between[i] = 0;
    }
    CBL_TRY(cbl_symmetric_eigen(job, whitening, all->bands, values, err));
    for (size_t i = 0; i < bands * bands; i++) whitening[i] /= sqrt(fmax(0, values[i / bands]) + ridge);

    cbl_matrix_product(job, whitened, means, whitening, lda->classes, all->bands, all->bands, true);
    cbl_add_gram(job, between, whitened, lda->classes, all->bands);
    CBL_TRY(cbl_symmetric_eigen(job, between, all->bands, values, err));
    cbl_matrix_product(job, axes, between, whitening, count, all->bands, all->bands, false);
    double variance = 0;
    for (int k = 0; k < count; k++) variance += (1 + fmax(0, values[k])) / count;
    for (int k = 0; k < count; k++, axes += bands) {
        const double factor = values[k] > MIN_EIGENVALUE * fabs(values[0]) ? 1 / sqrt(variance) : 0;
        for (size_t b = 0; b < bands; b++) axes[b] *= factor;
        cbl_make_largest_positive(axes, bands);
    }
    return CBL_OK;
}
