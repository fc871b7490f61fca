#include "linalg/banded.h"

#include <math.h>

#include "base/numbers.h"

static double dot(const double *a, const double *b, int from, int to)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = from; i < to; i++) sum += a[i] * b[i];
    return sum;
}

bool cbl_banded_solve(const cbl_banded *matrix, double *side)
{
    for (int i = 0; i < matrix->size; i++) {
        const int first = CBL_MAX(i - matrix->reach, 0);
        double *row = cbl_banded_at(matrix, i, 0);
        for (int j = first; j < i; j++) {
            const double *other = cbl_banded_at(matrix, j, 0);
            row[j] = (row[j] - dot(row, other, first, j)) / other[j];
        }
        const double rest = row[i] - dot(row, row, first, i);
        if (!(rest > 0)) return false;
        row[i] = sqrt(rest);
        side[i] = (side[i] - dot(row, side, first, i)) / row[i];
    }
    for (int i = matrix->size - 1; i >= 0; i--) {
        const double *row = cbl_banded_at(matrix, i, 0);
        side[i] /= row[i];
        for (int j = CBL_MAX(i - matrix->reach, 0); j < i; j++) side[j] -= row[j] * side[i];
    }
    return true;
}
