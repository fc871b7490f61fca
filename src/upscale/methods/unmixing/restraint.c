#include "upscale/methods/unmixing/restraint.h"

#include <math.h>
#include <string.h>

#include "linalg/cholesky.h"
#include "upscale/gaps.h"
#include "upscale/guide/placement.h"
#include "upscale/laplacian.h"

static const double ridge = 1e-6;

/* `x` and `g` are the detail of the cube and of the reduced guide. */
static cbl_status regress(float *shares, cbl_pool *work, const cbl_tile *x, const bool *valid,
                          const cbl_tile *g, cbl_error *err)
{
    const int bands = x->bands, colours = g->bands;
    double gram[CBL_MAX_GUIDE_BANDS * CBL_MAX_GUIDE_BANDS] = {0}, pixels = 0;
    double *cross = CBL_NEW(work, double, colours, bands), *slopes = CBL_NEW(work, double, colours, bands),
           *squares = CBL_NEW(work, double, bands);
    if (work->failed) return cbl_out_of_memory(err);
    for (size_t p = 0; p < cbl_window_pixels(x->window); p++) {
        const float *spectrum = x->values + p * bands, *colour = g->values + p * colours;
        if (!valid[p] || !cbl_all_present(colour, colours)) continue;
        pixels++;
        for (int b = 0; b < bands; b++) squares[b] += (double)spectrum[b] * spectrum[b];
        for (int i = 0; i < colours; i++) {
            for (int k = 0; k < colours; k++) gram[i * colours + k] += (double)colour[i] * colour[k];
            for (int b = 0; b < bands; b++) cross[i * bands + b] += (double)colour[i] * spectrum[b];
        }
    }
    for (int i = 0; i < colours; i++) gram[i * (colours + 1)] *= 1 + ridge;
    /* Unrelated images would leave this share unexplained. */
    const double freedom = 1 - CBL_DETAIL_OVERLAP * colours / pixels;
    if (!(freedom > 0) || !cbl_cholesky(gram, colours)) return CBL_OK;
    memcpy(slopes, cross, sizeof *slopes * colours * bands);
    cbl_cholesky_solve(gram, colours, slopes, bands);
    for (int b = 0; b < bands; b++) {
        double rest = squares[b];
        for (int i = 0; i < colours; i++) rest -= slopes[i * bands + b] * cross[i * bands + b];
        if (squares[b] > 0) shares[b] = (float)fmax(0, 1 - rest / squares[b] / freedom);
    }
    return CBL_OK;
}

static cbl_status find_shares(float *shares, cbl_pool *work, const cbl_fusion *f, cbl_error *err)
{
    cbl_tile reduced, x, g;
    CBL_TRY(cbl_tile_alloc(&reduced, work, f->x.window, f->y.bands, err));
    CBL_TRY(cbl_tile_alloc(&g, work, f->x.window, f->y.bands, err));
    CBL_TRY(cbl_tile_alloc(&x, work, f->x.window, f->x.bands, err));
    CBL_TRY(cbl_resample(f->job, &f->blur, &f->y, &reduced, err));
    cbl_laplacian(&reduced, &g);
    cbl_laplacian(&f->x, &x);
    return regress(shares, work, &x, f->x.valid, &g, err);
}

cbl_status cbl_find_explained_shares(float **shares, cbl_pool *pool, const cbl_fusion *f, cbl_error *err)
{
    if (!(*shares = CBL_NEW(pool, float, f->x.bands))) return cbl_out_of_memory(err);
    cbl_pool work = {0};
    const cbl_status status = find_shares(*shares, &work, f, err);
    cbl_pool_free(&work);
    return status;
}

cbl_status cbl_keep_explained_detail(cbl_fusion *f, const float *shares, const cbl_sct *sct, cbl_error *err)
{
    const cbl_filter bicubic = cbl_bicubic_enlarge(f->blur.down);
    cbl_tile *x = &f->x, *z = &f->z; /* the method has finished with x, so it serves as scratch */
    for (size_t i = 0; i < cbl_value_count(x); i++) x->values[i] = -x->values[i];
    CBL_TRY(cbl_resample_add(f->job, &bicubic, x, z, err));
    for (size_t p = 0; p < cbl_window_pixels(z->window); p++)
        for (int b = 0; b < z->bands; b++) z->values[p * z->bands + b] *= shares[b];
    memset(x->values, 0, cbl_value_count(x) * sizeof(float));
    return cbl_sct_apply(sct, f->job, x, z, z, err);
}
