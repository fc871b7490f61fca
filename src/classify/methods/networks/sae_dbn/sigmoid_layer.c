/* Sources: Vincent, Larochelle, Bengio and Manzagol, ICML 2008; Hinton, Neural Computation 14(8), 2002. */
#include "classify/methods/networks/sae_dbn/sigmoid_layer.h"

#include "kernels/matrix.h"

void cbl_coder_prepare(cbl_coder *c, cbl_pool *pool)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    c->packed = CBL_NEW(pool, float, kernels->packed_size(1, c->visible, c->hidden));
    c->transposed = CBL_NEW(pool, float, kernels->packed_size(1, c->hidden, c->visible));
    for (int i = 0; i < 2; i++) {
        c->v[i] = CBL_NEW(pool, float, c->rows, c->visible);
        c->h[i] = CBL_NEW(pool, float, c->rows, c->hidden);
    }
}

static void pack(const cbl_coder *c)
{
    const cbl_kernels *kernels = cbl_kernels_select();
    const float *w = c->weight->value;
    kernels->pack(&(cbl_weights){1, c->visible, c->hidden, w, 0, c->hidden, 1}, c->packed);
    kernels->pack(&(cbl_weights){1, c->hidden, c->visible, w, 0, 1, c->hidden}, c->transposed);
}

static void squash(float *x, int rows, int cols)
{
    cbl_activation sigmoid = {CBL_SIGMOID, .rows = rows, .cols = cols, .x_stride = cols, .y_stride = cols};
    sigmoid.x = sigmoid.y = x;
    cbl_kernels_select()->activate(&sigmoid);
}

static void up(const cbl_coder *c, float *h, const float *v)
{
    cbl_multiply(h, c->hidden, v, c->visible, c->rows, c->visible, c->packed, c->hidden,
                 c->hidden_bias->value);
    squash(h, c->rows, c->hidden);
}

static void down(const cbl_coder *c, float *v, const float *h)
{
    cbl_multiply(v, c->visible, h, c->hidden, c->rows, c->hidden, c->transposed, c->visible,
                 c->visible_bias->value);
    const float variance = c->variance;
    if (variance > 0)
        for (size_t i = 0; i < (size_t)c->rows * c->visible; i++) v[i] *= variance;
    else
        squash(v, c->rows, c->visible);
}

/* Adds v'h to the gradient of W. */
static void add_products(const cbl_coder *c, const float *v, const float *h)
{
    cbl_kernels_select()->outer_product(
        &(cbl_outer_product){c->rows, 1, c->visible, c->hidden, .a = {.data = v, .stride = c->visible},
                             .g = h, .g_stride = c->hidden, .sums = c->weight->gradient});
}

static void add_rows(cbl_param *bias, const float *x, int rows)
{
    for (int row = 0; row < rows; row++, x += bias->count)
        for (size_t k = 0; k < bias->count; k++) bias->gradient[k] += x[k];
}

/* Turns `u` into (u - v) / rows, which is the gradient of b, and returns the mean of (u - v)^2. */
static double compare(const cbl_coder *c, float *u, const float *v)
{
    const size_t count = (size_t)c->rows * c->visible;
    const float share = 1 / (float)c->rows;
    for (size_t i = 0; i < count; i++) u[i] = share * (u[i] - v[i]);
    add_rows(c->visible_bias, u, c->rows);
    return (double)cbl_kernels_select()->sum_of_squares(u, count) * c->rows / c->visible;
}

double cbl_coder_reconstruct(const cbl_coder *c, const float *v, double noise, cbl_random *random)
{
    float *seen = c->v[0], *error = c->v[1], *h = c->h[0], *dh = c->h[1];
    pack(c);
    cbl_kernels_select()->drop(&(cbl_dropping){c->rows, c->visible, v, seen, c->visible, c->visible,
                                               .share = (float)noise,
                                               .counter = (uint32_t)cbl_random_bits(random)});
    up(c, h, seen);
    down(c, error, h);
    const double squared_error = compare(c, error, v);
    add_products(c, error, h);
    cbl_multiply(dh, c->hidden, error, c->visible, c->rows, c->visible, c->packed, c->hidden, NULL);
    for (size_t i = 0; i < (size_t)c->rows * c->hidden; i++) dh[i] *= h[i] * (1 - h[i]);
    add_products(c, seen, dh);
    add_rows(c->hidden_bias, dh, c->rows);
    return squared_error;
}

double cbl_coder_contrast(const cbl_coder *c, const float *v, cbl_random *random)
{
    float *u = c->v[0], *p = c->h[0], *r = c->h[1];
    const size_t count = (size_t)c->rows * c->hidden;
    const float share = 1 / (float)c->rows;
    pack(c);
    up(c, p, v);
    for (size_t i = 0; i < count; i++) r[i] = cbl_random_uniform(random) < p[i];
    down(c, u, r);
    up(c, r, u);
    for (size_t i = 0; i < count; i++) p[i] *= -share, r[i] *= share;
    add_products(c, v, p);
    add_products(c, u, r);
    add_rows(c->hidden_bias, p, c->rows);
    add_rows(c->hidden_bias, r, c->rows);
    return compare(c, u, v);
}
