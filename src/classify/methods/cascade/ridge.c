#include "classify/methods/cascade/ridge.h"

#include "base/numbers.h"
#include "kernels/matrix.h"

enum { BLOCK = 2 * CBL_ROW_BLOCK };

static float half_norm(const float *z, int dims)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < dims; i++) sum += z[i] * z[i];
    return sum / 2;
}

cbl_status cbl_ridge_pack(cbl_ridge *r, cbl_pool *pool, cbl_error *err)
{
    if (!r->packed_axes) r->packed_axes = cbl_pack_matrix(pool, r->axes, r->inputs, r->dims, true);
    if (r->centres && !r->packed_centres) {
        r->packed_centres = cbl_pack_matrix(pool, r->centres, r->dims, r->count, true);
        float *half_norms = CBL_NEW(pool, float, r->count);
        if (!half_norms) return cbl_out_of_memory(err);
        for (size_t c = 0; c < (size_t)r->count; c++)
            half_norms[c] = -half_norm(r->centres + c * r->dims, r->dims);
        r->half_norms = half_norms;
    }
    if (r->weights && !r->packed_weights)
        r->packed_weights = cbl_pack_matrix(pool, r->weights, r->count, r->classes, true);
    return pool->failed ? cbl_out_of_memory(err) : CBL_OK;
}

size_t cbl_ridge_scratch_size(const cbl_ridge *r)
{
    return BLOCK * ((size_t)r->inputs + r->dims + r->count + r->classes);
}

void cbl_ridge_project(float *z, const cbl_ridge *r, const cbl_patch *patches, size_t count, float *scratch)
{
    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t rows = CBL_MIN(BLOCK, count - first);
        for (size_t i = 0; i < rows; i++) {
            const float *x = patches[first + i].corner + r->first;
            float *centred = scratch + i * r->inputs;
#pragma omp simd
            for (int c = 0; c < r->inputs; c++) centred[c] = x[c] - r->offsets[c];
        }
        cbl_multiply(z + first * r->dims, r->dims, scratch, r->inputs, (int)rows, r->inputs, r->packed_axes,
                     r->dims, NULL);
    }
}

/* -|z - c|^2 = 2 (z.c - |c|^2 / 2 - |z|^2 / 2) */
void cbl_ridge_kernel(float *kernel, const cbl_ridge *r, const float *z, int rows)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    cbl_multiply(kernel, r->count, z, r->dims, rows, r->dims, r->packed_centres, r->count, r->half_norms);
    for (size_t i = 0; i < (size_t)rows; i++)
        kernels->decay(kernel + i * r->count, r->count, half_norm(z + i * r->dims, r->dims), 2 * r->gamma);
}

void cbl_ridge_add_scores(float *scores, float *nearest, const cbl_ridge *r, const cbl_patch *patches,
                          size_t count, float *scratch)
{
    float *kernel = scratch, *z = kernel + (size_t)BLOCK * r->count, *own = z + (size_t)BLOCK * r->dims;
    for (size_t first = 0; first < count; first += BLOCK) {
        const int rows = (int)CBL_MIN(BLOCK, count - first);
        cbl_ridge_project(z, r, patches + first, rows, own);
        cbl_ridge_kernel(kernel, r, z, rows);
        if (nearest)
            for (size_t i = 0; i < (size_t)rows; i++) {
                const float *row = kernel + i * r->count;
                nearest[first + i] = row[cbl_kernels_select()->argmax(row, r->count)];
            }
        cbl_multiply(own, r->classes, kernel, r->count, rows, r->count, r->packed_weights, r->classes, NULL);
        for (int i = 0; i < rows * r->classes; i++) scores[first * r->classes + i] += own[i];
    }
}
