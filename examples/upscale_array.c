/* Upscales a camera's buffer, which holds one band after another, without copying it first. */
#include <cubelens.h>
#include <stdio.h>

enum { ROWS = 24, COLS = 32, BANDS = 4 };

int main(void)
{
    static uint16_t counts[BANDS][ROWS][COLS];
    for (int b = 0; b < BANDS; b++)
        for (int r = 0; r < ROWS; r++)
            for (int c = 0; c < COLS; c++) counts[b][r][c] = 1000 * (b + 1) + 20 * r + 10 * c;
    const cbl_image small = {
        .data = counts,
        .type = CBL_UINT16,
        .rows = ROWS,
        .cols = COLS,
        .bands = BANDS,
        .strides = (const ptrdiff_t[]){sizeof counts[0][0], sizeof counts[0][0][0], sizeof counts[0]},
        .wavelengths = (const double[]){450, 550, 650, 850},
    };

    cbl_error err;
    const cbl_image *large = NULL;
    cbl_result *result = NULL;
    cbl_options *options = cbl_options_new();
    cbl_status status = cbl_options_set(options, "scale", "2", &err);
    if (!status) status = cbl_upscale_image(&small, &large, options, &result, &err);
    if (status) {
        fprintf(stderr, "%s\n", err.message);
    } else {
        const float *pixel = (const float *)large->data + (size_t)(20 * large->cols + 30) * large->bands;
        printf("%d x %d x %d; at %g nm, pixel (20, 30) is %.0f\n", large->rows, large->cols, large->bands,
               large->wavelengths[1], pixel[1]);
    }
    cbl_result_free(result); /* and with it `large` */
    cbl_options_free(options);
    return status != CBL_OK;
}
