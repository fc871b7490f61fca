/* The kernels as plain loops that sum in double. They define the right answer, and are slow. */
#include "kernels/tables.h"

static size_t packed_size(int taps, int depth, int cols)
{
    return (size_t)taps * depth * cols;
}

static void pack(const cbl_weights *w, float *packed)
{
    for (int t = 0; t < w->taps; t++)
        for (int k = 0; k < w->depth; k++)
            for (int n = 0; n < w->cols; n++)
                *packed++ = w->data[t * w->tap_stride + k * w->depth_stride + n * w->col_stride];
}

static double element(const cbl_rows *a, int tap, int m, int k)
{
    int32_t row = a->gather ? a->gather[tap * a->gather_stride + m] : m;
    return row < 0 ? 0 : a->data[row * a->stride + k];
}

static void product(const cbl_product *p)
{
    for (int m = 0; m < p->rows; m++) {
        size_t row = p->scatter ? p->scatter[m] : m;
        for (int n = 0; n < p->cols; n++) {
            double sum = p->bias ? p->bias[n] : 0;
            for (int t = 0; t < p->taps; t++)
                for (int k = 0; k < p->depth; k++)
                    sum += element(&p->a, t, m, k) * p->packed[((size_t)t * p->depth + k) * p->cols + n];
            if (p->add) sum += p->add[row * p->add_stride + n];
            p->c[row * p->c_stride + n] = p->relu && sum < 0 ? 0 : (float)sum;
        }
    }
}

static void outer_product(const cbl_outer_product *p)
{
    for (int t = 0; t < p->taps; t++)
        for (int k = 0; k < p->depth; k++)
            for (int n = 0; n < p->cols; n++) {
                double sum = 0;
                for (int m = 0; m < p->rows; m++) sum += element(&p->a, t, m, k) * p->g[m * p->g_stride + n];
                p->sums[((size_t)t * p->depth + k) * p->cols + n] += (float)sum;
            }
}

static void combine(const cbl_combination *p)
{
    for (size_t m = 0; m < p->rows; m++)
        for (int n = 0; n < p->cols; n++) {
            double sum = p->shift ? p->shift[n] : 0;
            for (const cbl_term *term = p->terms; term < p->terms + 3; term++)
                if (term->data) sum += term->data[m * term->stride + n] * (term->scale ? term->scale[n] : 1.);
            p->y[m * p->y_stride + n] = p->relu && sum < 0 ? 0 : (float)sum;
        }
}

static void gate(float *g, size_t g_stride, const float *y, size_t y_stride, size_t rows, int cols)
{
    for (size_t m = 0; m < rows; m++)
        for (int n = 0; n < cols; n++)
            if (!(y[m * y_stride + n] > 0)) g[m * g_stride + n] = 0;
}

static void moments(const cbl_moments *p)
{
    for (size_t m = 0; m < p->rows; m++)
        for (int n = 0; n < p->cols; n++) {
            double u = p->a[m * p->a_stride + n] - (p->a_centre ? p->a_centre[n] : 0.);
            p->sums[n] += u;
            if (p->b) p->products[n] += u * (p->b[m * p->b_stride + n] - (p->b_centre ? p->b_centre[n] : 0.));
        }
}

static void mix_rows(const cbl_row_mix *p)
{
    for (size_t i = 0; i < (size_t)p->count; i++)
        for (size_t j = 0; j < p->length; j++) {
            double sum = p->accumulate ? p->y[i * p->length + j] : 0;
            for (size_t t = i * p->taps; t < (i + 1) * p->taps; t++)
                sum += (double)p->weights[t] * p->x[p->index[t] * p->length + j];
            p->y[i * p->length + j] = (float)sum;
        }
}

const cbl_kernels cbl_kernels_reference = {
    .packed_size = packed_size,
    .pack = pack,
    .product = product,
    .outer_product = outer_product,
    .combine = combine,
    .gate = gate,
    .moments = moments,
    .mix_rows = mix_rows,
};
