#include "upscale/laplacian.h"

#include <math.h>

void cbl_laplacian(const cbl_tile *from, cbl_tile *to)
{
    const float gain = 1 / sqrtf(20);
    int rows = from->window.rows, cols = from->window.cols;
    ptrdiff_t bands = from->bands, line = cols * bands;
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++) {
            const float *x = from->values + row * line + col * bands;
            const float *up = row ? x - line : x, *down = row < rows - 1 ? x + line : x;
            const float *left = col ? x - bands : x, *right = col < cols - 1 ? x + bands : x;
            float *detail = to->values + (x - from->values);
            for (int b = 0; b < bands; b++)
                detail[b] = gain * ((x[b] - up[b]) + (x[b] - down[b]) + (x[b] - left[b]) + (x[b] - right[b]));
        }
}
