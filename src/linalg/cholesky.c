#include "linalg/cholesky.h"

#include <math.h>

bool cbl_cholesky(double *matrix, int size)
{
    for (int i = 0; i < size; i++)
        for (int j = 0; j <= i; j++) {
            double sum = matrix[i * size + j];
            for (int k = 0; k < j; k++) sum -= matrix[i * size + k] * matrix[j * size + k];
            if (j == i && !(sum > 0)) return false;
            matrix[i * size + j] = j == i ? sqrt(sum) : sum / matrix[j * size + j];
        }
    return true;
}

static void subtract_row(double *restrict row, const double *restrict other, double factor, int count)
{
    for (int n = 0; n < count; n++) row[n] -= factor * other[n];
}

static void scale_row(double *row, double factor, int count)
{
    for (int n = 0; n < count; n++) row[n] *= factor;
}

void cbl_cholesky_solve(const double *factor, int size, double *sides, int count)
{
    for (int i = 0; i < size; i++) {
        for (int k = 0; k < i; k++)
            subtract_row(sides + i * count, sides + k * count, factor[i * size + k], count);
        scale_row(sides + i * count, 1 / factor[i * size + i], count);
    }
    for (int i = size - 1; i >= 0; i--) {
        for (int k = i + 1; k < size; k++)
            subtract_row(sides + i * count, sides + k * count, factor[k * size + i], count);
        scale_row(sides + i * count, 1 / factor[i * size + i], count);
    }
}
