/* The kernels as plain loops that sum in double. They define the right answer, and are slow. */
#include <math.h>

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

/* The weight of element e of a tile's side in point k, from the definitions of B', A and G. */
static double winograd_weight(cbl_winograd_kind kind, int k, int e)
{
    enum { FINITE = CBL_POINT_SIDE - 1 };
    static const double at[FINITE] = {0, CBL_WINOGRAD_P, -CBL_WINOGRAD_P, CBL_WINOGRAD_Q, -CBL_WINOGRAD_Q};
    /* The polynomial whose roots are the other points, and its value at this one. */
    double coefficients[CBL_POINT_SIDE] = {1}, value = 1;
    for (int root = 0; root < FINITE; root++) {
        if (root == k) continue;
        for (int i = FINITE; i >= 0; i--)
            coefficients[i] = (i ? coefficients[i - 1] : 0) - at[root] * coefficients[i];
        if (k < FINITE) value *= at[k] - at[root];
    }
    if (kind == CBL_WINOGRAD_INPUT) return coefficients[e];
    if (k == FINITE) return e == cbl_winograd_side(kind) - 1;
    return pow(at[k], e) / (cbl_winograd_side(kind) == CBL_TILE_SIDE ? 1 : value);
}

static void winograd_channel(const cbl_winograd *p, const double *weights, int t, int channel)
{
    cbl_image_tile tile = p->tiles[t];
    float *points = p->points + t * p->tile_stride + channel;
    bool writes_image = cbl_winograd_writes_image(p->kind);
    double sums[CBL_POINTS] = {0};
    for (int i = tile.first_row; i < tile.end_row; i++)
        for (int j = tile.first_col; j < tile.end_col; j++) {
            ptrdiff_t position = tile.origin + (ptrdiff_t)i * p->cols + j;
            float *element = p->image + position * p->stride + channel;
            double y = p->bias ? p->bias[channel] : 0;
            if (p->add) y += p->add[position * p->add_stride + channel];
            for (int k = 0; k < CBL_POINTS; k++) {
                double weight = weights[i * CBL_POINT_SIDE + k % CBL_POINT_SIDE] *
                                weights[j * CBL_POINT_SIDE + k / CBL_POINT_SIDE];
                if (writes_image)
                    y += weight * points[k * p->point_stride];
                else
                    sums[k] += weight * *element;
            }
            if (writes_image) *element = p->relu && y < 0 ? 0 : (float)y;
        }
    if (writes_image) return;
    for (int k = 0; k < CBL_POINTS; k++) points[k * p->point_stride] = (float)sums[k];
}

static void winograd(const cbl_winograd *p)
{
    double weights[CBL_POINTS];
    for (int i = 0; i < CBL_POINTS; i++)
        weights[i] = winograd_weight(p->kind, i % CBL_POINT_SIDE, i / CBL_POINT_SIDE);
    for (int t = 0; t < p->count; t++)
        for (int channel = 0; channel < p->channels; channel++) winograd_channel(p, weights, t, channel);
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

static void gate(const cbl_gating *p)
{
    for (size_t m = 0; m < p->rows; m++)
        for (int n = 0; n < p->cols; n++)
            if (!(p->y[m * p->y_stride + n] > 0)) p->g[m * p->g_stride + n] = 0;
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
                sum += (double)p->weights[t] * p->x[p->index[t] * (p->length + p->x_gap) + j];
            p->y[i * p->length + j] = (float)sum;
        }
}

static void extremes(const cbl_extremes *p)
{
    for (int b = 0; b < p->bands; b++) {
        p->least[b] = INFINITY, p->greatest[b] = -INFINITY;
        for (int i = 0; i < p->rows * p->cols; i++) {
            const float x = p->x[i / p->cols * p->row_stride + (size_t)(i % p->cols) * p->bands + b];
            p->least[b] = fminf(p->least[b], x), p->greatest[b] = fmaxf(p->greatest[b], x);
        }
    }
}

static void column_statistics(const cbl_column_statistics *p)
{
    for (int n = 0; n < p->cols; n++) {
        p->sums[n] = p->squares[n] = p->counts[n] = p->negatives[n] = 0;
        p->greatest[n] = -INFINITY;
        for (int m = 0; m < p->rows; m++) {
            const float x = p->x[m * p->stride + n];
            if (isnan(x)) continue;
            const double d = (double)x - p->origin[n];
            p->counts[n]++, p->negatives[n] += (float)(x < 0), p->greatest[n] = fmaxf(p->greatest[n], x);
            p->sums[n] += d, p->squares[n] += d * d;
        }
    }
}

static void decay(float *x, int count, float shift, float rate)
{
    for (int i = 0; i < count; i++) {
        const float exponent = rate * (x[i] - shift);
        x[i] = exponent >= CBL_LOWEST_EXPONENT ? expf(fminf(exponent, 0)) : 0;
    }
}

static void bilateral(const cbl_bilateral *p)
{
    for (int i = 0; i < p->pixels; i++) {
        float weights[CBL_MAX_BILATERAL_TAPS] = {0};
        for (int t = 0; t < p->taps; t++)
            for (size_t c = 0; c < CBL_GUIDANCE_CHANNELS; c++) {
                const float *g = p->guide + c * p->plane_stride + i, step = g[p->guide_offsets[t]] - *g;
                weights[t] += step * step;
            }
        decay(weights, p->taps, 0, -p->sharpness);
        for (int c = 0; c < p->channels; c++) {
            double sum = 0, total = 0;
            for (int t = 0; t < p->taps; t++) {
                sum += (double)weights[t] * (p->x + i * p->x_stride + c)[p->x_offsets[t]];
                total += weights[t];
            }
            p->y[i * p->y_stride + c] = (float)(sum / total);
        }
    }
}

static float absolute_sum(const float *x, const float *from, int count, float scale)
{
    double sum = 0;
    for (int i = 0; i < count; i++) sum += fabs((double)x[i] - (from ? from[i] : 0));
    return (float)(scale * sum);
}

static void soft_root(float *y, const float *x, int count, float scale, float offset)
{
    for (int i = 0; i < count; i++)
        y[i] = (float)((double)scale * x[i] / sqrt(fabs((double)scale * x[i]) + offset));
}

static void subtract(float *y, const float *x, const float *offsets, int count)
{
    for (int i = 0; i < count; i++) y[i] = x[i] - offsets[i];
}

static double value_of(const cbl_activation *p, double x)
{
    if (p->function == CBL_LEAKY_RELU) return x < 0 ? p->leak * x : x;
    return p->function == CBL_SIGMOID ? 1 / (1 + exp(-x)) : tanh(x);
}

static double slope_of(const cbl_activation *p, double y)
{
    if (p->function == CBL_LEAKY_RELU) return y > 0 ? 1 : p->leak;
    return p->function == CBL_SIGMOID ? (1 - y) * y : 1 - y * y;
}

static void put(float *to, double value, bool accumulate)
{
    *to = (float)(accumulate ? *to + value : value);
}

static void activate(const cbl_activation *p)
{
    for (size_t m = 0; m < p->rows; m++)
        for (int n = 0; n < p->cols; n++) {
            double x = p->x[m * p->x_stride + n];
            put(p->y + m * p->y_stride + n,
                p->dy ? p->dy[m * p->dy_stride + n] * slope_of(p, x) : value_of(p, x), p->accumulate);
        }
}

static void drop(const cbl_dropout_mask *p)
{
    uint32_t counter = p->counter;
    for (size_t m = 0; m < p->rows; m++)
        for (int n = 0; n < p->cols; n++) {
            uint32_t bits = counter++;
            CBL_SCRAMBLE(bits);
            bool kept = bits >> 8 >= (uint32_t)(p->share * 0x1p24f);
            put(p->y + m * p->y_stride + n, kept ? p->x[m * p->x_stride + n] / (1. - p->share) : 0,
                p->accumulate);
        }
}

static void pool_column(const cbl_pooling *p, size_t m, int n)
{
    const int32_t *rows = p->members + p->starts[m];
    int count = p->starts[m + 1] - p->starts[m], largest = 0;
    double mean = 0;
    for (int i = 0; i < count; i++) {
        mean += p->x[rows[i] * p->x_stride + n] / (double)count;
        if (p->x[rows[i] * p->x_stride + n] > p->x[rows[largest] * p->x_stride + n]) largest = i;
    }
    if (!p->dy) {
        p->y[m * p->y_stride + n] = p->mean ? (float)mean : p->x[rows[largest] * p->x_stride + n];
        return;
    }
    for (int i = 0; i < count; i++)
        put(p->dx + rows[i] * p->dx_stride + n,
            p->dy[m * p->dy_stride + n] * (p->mean ? 1. / count : i == largest), p->accumulate);
}

static void pool(const cbl_pooling *p)
{
    for (int m = 0; m < p->rows; m++)
        for (int n = 0; n < p->cols; n++) pool_column(p, m, n);
}

static int argmax(const float *x, int count)
{
    int best = 0;
    float max = -INFINITY;
    for (int i = 0; i < count; i++)
        if (x[i] > max) max = x[best = i];
    return best;
}

static double dot_doubles(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static void add_multiple(double *sum, const double *row, double factor, size_t count)
{
    for (size_t i = 0; i < count; i++) sum[i] += factor * row[i];
}

static void rotate_rows(double *rows, size_t cols, const double *cosines, const double *sines, size_t count)
{
    for (size_t i = 0; i < count * cols; i++) {
        const double a = rows[i], b = rows[i + cols], cosine = cosines[i / cols], sine = sines[i / cols];
        rows[i] = cosine * a + sine * b;
        rows[i + cols] = cosine * b - sine * a;
    }
}

static void encode_missing(float *y, const float *x, size_t count, float nodata, float beside)
{
    for (size_t i = 0; i < count; i++) y[i] = isnan(x[i]) ? nodata : x[i] == nodata ? beside : x[i];
}

static void gram(const cbl_gram *p)
{
    const size_t size = p->size;
    for (size_t i = p->first; i < (size_t)p->first + CBL_GRAM_ROWS; i++)
        for (size_t j = i; j < size; j++)
            for (size_t m = 0; m < (size_t)p->count; m++)
                p->sum[i * size + j] += p->x[m * size + i] * p->x[m * size + j];
}

static float sum_of_squares(const float *x, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += (double)x[i] * x[i];
    return (float)sum;
}

static void descend(const cbl_descent *p)
{
    for (size_t i = 0; i < p->count; i++) {
        double g = (double)p->gradient_scale * p->gradient[i], decayed = (double)p->decay * p->value[i],
               direction;
        if (p->square) {
            put(p->mean + i, (1 - p->momentum) * (g - p->mean[i]), true);
            put(p->square + i, (1 - p->square_momentum) * (g * g - p->square[i]), true);
            direction =
                p->mean_scale * p->mean[i] / (sqrt((double)p->square_scale * p->square[i]) + p->epsilon) +
                decayed;
        } else {
            direction = p->mean[i] = (float)(p->momentum * p->mean[i] + g + decayed);
        }
        put(p->value + i, -p->rate * direction, true);
    }
}

const cbl_kernels cbl_kernels_reference = {
    .packed_size = packed_size,
    .pack = pack,
    .product = product,
    .outer_product = outer_product,
    .winograd = winograd,
    .combine = combine,
    .gate = gate,
    .moments = moments,
    .mix_rows = mix_rows,
    .extremes = extremes,
    .column_statistics = column_statistics,
    .decay = decay,
    .bilateral = bilateral,
    .absolute_sum = absolute_sum,
    .soft_root = soft_root,
    .subtract = subtract,
    .encode_missing = encode_missing,
    .activate = activate,
    .drop = drop,
    .pool = pool,
    .argmax = argmax,
    .sum_of_squares = sum_of_squares,
    .dot_doubles = dot_doubles,
    .add_multiple = add_multiple,
    .rotate_rows = rotate_rows,
    .gram = gram,
    .descend = descend,
};
