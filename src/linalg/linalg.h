/* Dense linear algebra for fitting, in double precision. Matrices are row-major. */
#pragma once

#include "base/job.h"

/* Adds X'X to the upper triangle of the size x size matrix `sum`, where X is count x size. */
void cbl_add_gram(const cbl_job *job, double *sum, const double *x, int count, int size);
/* Reads the upper triangle of a symmetric matrix, and replaces the matrix by its unit eigenvectors, one to
 * a row, in the order of falling `values`. */
cbl_status cbl_symmetric_eigen(const cbl_job *job, double *matrix, int size, double *values, cbl_error *err);
