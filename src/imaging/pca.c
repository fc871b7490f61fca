#include "imaging/pca.h"

#include <math.h>

#include "cube/tiling.h"
#include "linalg/linalg.h"

cbl_status cbl_pca_of(cbl_pca *pca, cbl_pool *pool, cbl_covariance *covariance, cbl_error *err)
{
    const size_t bands = covariance->bands;
    cbl_covariance_finish(covariance);
    *pca = (cbl_pca){.bands = covariance->bands,
                     .mean = covariance->mean,
                     .axes = covariance->matrix,
                     .variances = CBL_NEW(pool, double, bands),
                     .count = covariance->count};
    if (!pca->variances) return cbl_out_of_memory(err);
    CBL_TRY(cbl_symmetric_eigen(covariance->job, pca->axes, pca->bands, pca->variances, err));
    for (size_t k = 0; k < bands; k++) {
        cbl_make_largest_positive(pca->axes + k * bands, bands);
        pca->variances[k] = fmax(pca->variances[k], 0);
    }
    return CBL_OK;
}

typedef struct {
    cbl_covariance *covariance;
    double limit;
} pass;

static cbl_status add_tile(void *context, cbl_tile *in, cbl_window core, cbl_tile *out, cbl_error *err)
{
    (void)out, (void)err;
    const pass *p = context;
    for (size_t i = 0; i < cbl_window_pixels(core); i++) {
        const float *spectrum = in->values + i * in->bands;
        if (in->valid[i] && cbl_peak(spectrum, in->bands, p->covariance->ignored) <= p->limit)
            cbl_covariance_add(p->covariance, spectrum);
    }
    return CBL_OK;
}

cbl_status cbl_pca_fit(cbl_pca *pca, cbl_pool *pool, const cbl_job *job, cbl_source *const *sources,
                       int count, double limit, cbl_error *err)
{
    const cbl_cube_info *info = &sources[0]->info;
    const size_t bands = info->bands, solver_bytes = 2 * bands * bands * sizeof(double);
    CBL_TRY(cbl_require_memory(job, (double)(cbl_covariance_bytes(info->bands) + solver_bytes),
                               "the covariance of the bands", err));
    cbl_covariance c;
    CBL_TRY(cbl_covariance_start(&c, pool, job, info->bands, info->bad_bands, err));

    cbl_tiling tiling = {
        .task = "finding principal components", .process = add_tile, .context = &(pass){&c, limit}};
    for (int i = 0; i < count; i++) CBL_TRY(cbl_run_tiles(job, sources[i], NULL, &tiling, err));
    if (c.count == 0)
        return cbl_fail(err, CBL_ERR_INPUT, "%s has no pixel with data in every good band", sources[0]->name);
    return cbl_pca_of(pca, pool, &c, err);
}
