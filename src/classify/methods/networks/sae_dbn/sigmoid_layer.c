/* Sources: Vincent, Larochelle, Bengio and Manzagol, ICML 2008; Hinton, Neural Computation 14(8), 2002. */
#include "classify/methods/networks/sae_dbn/sigmoid_layer.h"

#include "kernels/matrix.h"

void cbl_sigmoid_layer_allocate(cbl_sigmoid_layer *layer, cbl_pool *pool)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    layer->packed = CBL_NEW(pool, float, kernels->packed_size(1, layer->visible, layer->hidden));
    layer->transposed = CBL_NEW(pool, float, kernels->packed_size(1, layer->hidden, layer->visible));
    for (int i = 0; i < 2; i++) {
        layer->v[i] = CBL_NEW(pool, float, layer->rows, layer->visible);
        layer->h[i] = CBL_NEW(pool, float, layer->rows, layer->hidden);
    }
}

static void pack(const cbl_sigmoid_layer *layer)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    const float *w = layer->weight->value;
    kernels->pack(&(cbl_weights){.taps = 1,
                                 .depth = layer->visible,
                                 .cols = layer->hidden,
                                 .data = w,
                                 .tap_stride = 0,
                                 .depth_stride = layer->hidden,
                                 .col_stride = 1},
                  layer->packed);
    kernels->pack(&(cbl_weights){.taps = 1,
                                 .depth = layer->hidden,
                                 .cols = layer->visible,
                                 .data = w,
                                 .tap_stride = 0,
                                 .depth_stride = 1,
                                 .col_stride = layer->hidden},
                  layer->transposed);
}

static void apply_sigmoid(float *x, int rows, int cols)
{
    cbl_activation sigmoid = {CBL_SIGMOID, .rows = rows, .cols = cols, .x_stride = cols, .y_stride = cols};
    sigmoid.x = sigmoid.y = x;
    cbl_kernels_select()->activate(&sigmoid);
}

static void up(const cbl_sigmoid_layer *layer, float *h, const float *v)
{
    cbl_multiply(h, layer->hidden, v, layer->visible, layer->rows, layer->visible, layer->packed,
                 layer->hidden, layer->hidden_bias->value);
    apply_sigmoid(h, layer->rows, layer->hidden);
}

static void down(const cbl_sigmoid_layer *layer, float *v, const float *h)
{
    cbl_multiply(v, layer->visible, h, layer->hidden, layer->rows, layer->hidden, layer->transposed,
                 layer->visible, layer->visible_bias->value);
    const float variance = layer->variance;
    if (variance > 0)
        for (size_t i = 0; i < (size_t)layer->rows * layer->visible; i++) v[i] *= variance;
    else
        apply_sigmoid(v, layer->rows, layer->visible);
}

/* Adds v'h to the gradient of W. */
static void add_products(const cbl_sigmoid_layer *layer, const float *v, const float *h)
{
    cbl_kernels_select()->outer_product(&(cbl_outer_product){.rows = layer->rows,
                                                             .taps = 1,
                                                             .depth = layer->visible,
                                                             .cols = layer->hidden,
                                                             .a = {.data = v, .stride = layer->visible},
                                                             .g = h,
                                                             .g_stride = layer->hidden,
                                                             .sums = layer->weight->gradient});
}

static void add_rows(cbl_param *bias, const float *x, int rows)
{
    for (int row = 0; row < rows; row++, x += bias->count)
        for (size_t k = 0; k < bias->count; k++) bias->gradient[k] += x[k];
}

/* Turns `u` into (u - v) / rows, which is the gradient of b, and returns the mean of (u - v)^2. */
static double compare(const cbl_sigmoid_layer *layer, float *u, const float *v)
{
    const size_t count = (size_t)layer->rows * layer->visible;
    const float share = 1 / (float)layer->rows;
    for (size_t i = 0; i < count; i++) u[i] = share * (u[i] - v[i]);
    add_rows(layer->visible_bias, u, layer->rows);
    return (double)cbl_kernels_select()->sum_of_squares(u, count) * layer->rows / layer->visible;
}

double cbl_autoencoder_gradient(const cbl_sigmoid_layer *layer, const float *v, double noise,
                                cbl_random *random)
{
    float *corrupted = layer->v[0], *error = layer->v[1], *h = layer->h[0], *dh = layer->h[1];
    pack(layer);
    cbl_kernels_select()->drop(&(cbl_dropout_mask){.rows = layer->rows,
                                                   .cols = layer->visible,
                                                   .x = v,
                                                   .y = corrupted,
                                                   .x_stride = layer->visible,
                                                   .y_stride = layer->visible,
                                                   .share = (float)noise,
                                                   .counter = (uint32_t)cbl_random_bits(random)});
    up(layer, h, corrupted);
    down(layer, error, h);
    const double squared_error = compare(layer, error, v);
    add_products(layer, error, h);
    cbl_multiply(dh, layer->hidden, error, layer->visible, layer->rows, layer->visible, layer->packed,
                 layer->hidden, NULL);
    for (size_t i = 0; i < (size_t)layer->rows * layer->hidden; i++) dh[i] *= h[i] * (1 - h[i]);
    add_products(layer, corrupted, dh);
    add_rows(layer->hidden_bias, dh, layer->rows);
    return squared_error;
}

double cbl_rbm_gradient(const cbl_sigmoid_layer *layer, const float *v, cbl_random *random)
{
    float *u = layer->v[0], *p = layer->h[0], *r = layer->h[1];
    const size_t count = (size_t)layer->rows * layer->hidden;
    const float share = 1 / (float)layer->rows;
    pack(layer);
    up(layer, p, v);
    for (size_t i = 0; i < count; i++) r[i] = cbl_random_uniform(random) < p[i];
    down(layer, u, r);
    up(layer, r, u);
    for (size_t i = 0; i < count; i++) p[i] *= -share, r[i] *= share;
    add_products(layer, v, p);
    add_products(layer, u, r);
    add_rows(layer->hidden_bias, p, layer->rows);
    add_rows(layer->hidden_bias, r, layer->rows);
    return compare(layer, u, v);
}
