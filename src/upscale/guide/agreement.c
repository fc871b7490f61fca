#include "upscale/guide/agreement.h"

#include <math.h>

#include "base/numbers.h"
#include "linalg/cholesky.h"
#include "linalg/linalg.h"
#include "upscale/gaps.h"
#include "upscale/laplacian.h"

enum { MAX_COLUMNS = CBL_MAX_COMPARED_BANDS + CBL_MAX_GUIDE_BANDS, BATCH = 256 };
static const double ridge = 1e-8, rounding = 1e-6;

/* Takes the cube's detail, which is valid away from the window's edges and from gaps. */
static void find_cube_detail(cbl_tile *detail, const cbl_tile *cube)
{
    const int rows = detail->window.rows, cols = detail->window.cols;
    cbl_laplacian(cube, detail);
    for (int p = 0; p < rows * cols; p++)
        detail->valid[p] = p / cols > 0 && p / cols < rows - 1 && p % cols > 0 && p % cols < cols - 1 &&
                           cbl_all_present(detail->values + (size_t)p * detail->bands, detail->bands);
}

cbl_status cbl_comparison_start(cbl_comparison *c, cbl_pool *pool, const cbl_job *job,
                                const cbl_pair_sample *sample, cbl_error *err)
{
    *c = (cbl_comparison){.job = job, .sample = sample, .rows = CBL_NEW(pool, double, BATCH, MAX_COLUMNS)};
    if (!c->rows) return cbl_out_of_memory(err);
    for (int s = 0; s < sample->count; s++) {
        const cbl_window w = sample->cube[s].window;
        CBL_TRY(cbl_tile_alloc(&c->cube[s], pool, w, sample->cube[s].bands, err));
        CBL_TRY(cbl_tile_alloc(&c->reduced[s], pool, w, sample->guide[s].bands, err));
        CBL_TRY(cbl_tile_alloc(&c->guide[s], pool, w, sample->guide[s].bands, err));
        find_cube_detail(&c->cube[s], &sample->cube[s]);
    }
    return CBL_OK;
}

void cbl_comparison_exclude(cbl_comparison *c)
{
    for (int s = 0; s < c->sample->count; s++) {
        cbl_window w = c->cube[s].window;
        for (int p = 0; p < w.rows * w.cols; p++)
            c->cube[s].valid[p] &= cbl_all_present(
                cbl_tile_pixel(&c->guide[s], w.row + p / w.cols, w.col + p % w.cols), c->guide[s].bands);
    }
}

/* Adds up the Gram matrix of one row [cube, guide] for each usable pixel. Returns the number of rows. */
static size_t accumulate_gram(double *gram, const cbl_comparison *c)
{
    const int bands = c->cube->bands, size = bands + c->guide->bands;
    size_t count = 0;
    for (int s = 0; s < c->sample->count; s++) {
        cbl_window w = c->cube[s].window;
        for (int p = 0; p < w.rows * w.cols; p++) {
            const float *cube = c->cube[s].values + (size_t)p * bands;
            const float *guide = c->guide[s].values + (size_t)p * (size - bands);
            if (!c->cube[s].valid[p] || !cbl_all_present(guide, size - bands)) continue;
            double *row = c->rows + count % BATCH * size;
            for (int i = 0; i < size; i++) row[i] = i < bands ? cube[i] : guide[i - bands];
            if (++count % BATCH == 0) cbl_add_gram(c->job, gram, c->rows, BATCH, size);
        }
    }
    if (count % BATCH) cbl_add_gram(c->job, gram, c->rows, (int)(count % BATCH), size);
    return count;
}

static cbl_agreement measure(const cbl_comparison *c)
{
    const int bands = c->cube->bands, guide_bands = c->guide->bands, size = bands + guide_bands;
    double gram[MAX_COLUMNS * MAX_COLUMNS] = {0}, factor[CBL_MAX_COMPARED_BANDS * CBL_MAX_COMPARED_BANDS];
    double weights[CBL_MAX_COMPARED_BANDS * CBL_MAX_GUIDE_BANDS];
    cbl_agreement result = {.pixels = (double)accumulate_gram(gram, c)};
    for (int i = 0; i < bands; i++) {
        for (int j = 0; j < i; j++) factor[i * bands + j] = gram[j * size + i];
        double squares = gram[i * size + i];
        result.cube_varies |= squares > 0;
        factor[i * bands + i] = squares > 0 ? squares * (1 + ridge) : 1;
        for (int k = 0; k < guide_bands; k++) weights[i * guide_bands + k] = gram[i * size + bands + k];
    }
    double freedom = 1 - CBL_DETAIL_OVERLAP * bands / result.pixels;
    if (!(freedom > 0) || !cbl_cholesky(factor, bands)) return result;
    cbl_cholesky_solve(factor, bands, weights, guide_bands);
    int varying = 0;
    for (int k = 0; k < guide_bands; k++) {
        double total = gram[(bands + k) * (size + 1)], rest = total;
        if (!(total > 0)) continue;
        for (int i = 0; i < bands; i++) rest -= weights[i * guide_bands + k] * gram[i * size + bands + k];
        double share = fmax(rest / total, 0) / freedom;
        result.misfit += (log(share + rounding) - result.misfit) / ++varying;
        result.explained = fmax(result.explained, 1 - share);
    }
    return result;
}

cbl_status cbl_compare_reduced(cbl_agreement *agreement, cbl_comparison *c, const cbl_tile *guide,
                               const cbl_filter *blur, cbl_error *err)
{
    for (int s = 0; s < c->sample->count; s++) {
        CBL_TRY(cbl_resample(c->job, blur, &guide[s], &c->reduced[s], err));
        cbl_laplacian(&c->reduced[s], &c->guide[s]);
    }
    *agreement = measure(c);
    return CBL_OK;
}
