/* Symmetric positive definite systems whose entries lie near the diagonal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int size;
    int reach;      /* entries further than this from the diagonal are 0 */
    double *values; /* size x (reach + 1): each row of the lower triangle, ending on the diagonal */
} cbl_banded;

/* The column lies from row - reach to row. */
static inline double *cbl_banded_at(const cbl_banded *matrix, int row, int col)
{
    return matrix->values + ((size_t)row + 1) * matrix->reach + col;
}

/* Replaces `side` by the solution, and the matrix by its Cholesky factor. False when it is not positive
 * definite. */
bool cbl_banded_solve(const cbl_banded *matrix, double *side);
