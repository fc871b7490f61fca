/* Systems so small, and so many, that a call to LAPACK would cost more than the arithmetic. */
#pragma once

#include <stdbool.h>

/* Replaces the lower triangle of a symmetric matrix by its Cholesky factor. False when it is not positive
 * definite. */
bool cbl_cholesky(double *matrix, int size);
/* Replaces the size x count matrix B by A^-1 B, given A's factor. */
void cbl_cholesky_solve(const double *factor, int size, double *sides, int count);
