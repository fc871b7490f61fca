/* Linear algebra on tiles, each taken as a matrix with a row for each pixel. Small matrices are doubles. */
#pragma once

#include "base/job.h"
#include "cube/cube.h"

enum { CBL_PLAIN = 0, CBL_TRANSPOSED = 1, CBL_ADDED = 2 };

/* to = from M, where M has a row for each band of `from`. `how` says whether `matrix` holds its transpose,
 * and whether the product is added to `to`. */
cbl_status cbl_times(const cbl_job *job, cbl_tile *to, const cbl_tile *from, const double *matrix, int how,
                     cbl_error *err);
/* product = a' b, with a row for each band of `a`. */
cbl_status cbl_cross(double *product, const cbl_tile *a, const cbl_tile *b, cbl_error *err);
/* to = x + factor y, for tiles of one shape. `to` may be either. */
void cbl_add_scaled(const cbl_job *job, cbl_tile *to, const cbl_tile *x, double factor, const cbl_tile *y);

/* Replaces the size x count matrix B by (A + shift I)^-1 B, for a positive semidefinite A. A tiny ridge is
 * added, so that a singular matrix gives about its pseudo-inverse. */
cbl_status cbl_solve_shifted(const double *matrix, int size, double shift, double *sides, int count,
                             cbl_error *err);

/* The eigenvectors of the pixels' second moments, about zero or about their mean. */
typedef struct {
    double *mean;
    double *axes, *variances; /* an axis to a row, by falling variance */
} cbl_axes;

cbl_status cbl_find_axes(cbl_axes *axes, cbl_pool *pool, const cbl_job *job, const cbl_tile *x, bool centred,
                         cbl_error *err);
