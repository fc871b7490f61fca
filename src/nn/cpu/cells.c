/* Sources: Hochreiter and Schmidhuber, Neural Computation 9(8), 1997, with the forget gate of Gers et al.,
 * 2000; Cho et al., EMNLP 2014; and for PRetanh, Mou, Ghamisi and Zhu, IEEE TGRS 55(7), 2017. */
#include "nn/cpu/cells.h"

#include <string.h>

static void activate(const cbl_cell_step *s, cbl_function function, float *y, const float *x, int planes)
{
    cbl_activation activation = {.function = function, .rows = 1, .cols = planes * (int)s->plane, .x = x};
    activation.y = y;
    s->kernels->activate(&activation);
}

/* sum += plane matrix. */
static void add_product(const cbl_cell_step *s, float *sum, const float *plane, const float *matrix)
{
    cbl_product product = {.rows = s->rows,
                           .taps = 1,
                           .depth = s->units,
                           .cols = s->units,
                           .a = {.data = plane, .stride = s->units},
                           .packed = matrix,
                           .add = sum,
                           .add_stride = s->units,
                           .c_stride = s->units};
    product.c = sum;
    s->kernels->product(&product);
}

/* Adds h U to a gate. */
static void add_recurrence(const cbl_cell_step *s, int gate, const float *h)
{
    add_product(s, s->now + gate * s->plane, h, s->packed[gate]);
}

/* Takes a gate's gradient back through that, to U and to `dh`. */
static void add_recurrence_back(const cbl_cell_step *s, int gate, const float *h, float *dh)
{
    const float *gradient = s->gates + gate * s->plane;
    s->kernels->outer_product(&(cbl_outer_product){.rows = s->rows,
                                                   .taps = 1,
                                                   .depth = s->units,
                                                   .cols = s->units,
                                                   .a = {.data = h, .stride = s->units},
                                                   .g = gradient,
                                                   .g_stride = s->units,
                                                   .sums = s->u + (size_t)gate * s->units * s->units});
    add_product(s, dh, gradient, s->transposed[gate]);
}

static void plain_forward(const cbl_cell_step *s)
{
    add_recurrence(s, 0, s->before);
    activate(s, CBL_TANH, s->now, s->now, 1);
}

static void plain_backward(const cbl_cell_step *s)
{
    for (size_t k = 0; k < s->plane; k++) s->gates[k] = s->state[k] * (1 - s->now[k] * s->now[k]);
    memset(s->state, 0, s->plane * sizeof(float));
    add_recurrence_back(s, 0, s->before, s->state);
}

enum { LSTM_I, LSTM_O, LSTM_F, LSTM_G, LSTM_C, LSTM_TANH_C, LSTM_H, LSTM_PLANES, LSTM_GATES = LSTM_C };

static void lstm_forward(const cbl_cell_step *s)
{
    const size_t n = s->plane;
    const float *old_c = s->before + LSTM_C * n, *o = s->now + LSTM_O * n;
    float *i = s->now + LSTM_I * n, *f = s->now + LSTM_F * n, *g = s->now + LSTM_G * n;
    float *c = s->now + LSTM_C * n, *tanh_c = s->now + LSTM_TANH_C * n, *h = s->now + LSTM_H * n;
    for (int gate = 0; gate < LSTM_GATES; gate++) add_recurrence(s, gate, s->before + LSTM_H * n);
    for (size_t k = 0; k < n; k++) f[k] += 1;
    activate(s, CBL_SIGMOID, i, i, 3);
    activate(s, CBL_TANH, g, g, 1);
    for (size_t k = 0; k < n; k++) c[k] = f[k] * old_c[k] + i[k] * g[k];
    activate(s, CBL_TANH, tanh_c, c, 1);
    for (size_t k = 0; k < n; k++) h[k] = o[k] * tanh_c[k];
}

static void lstm_backward(const cbl_cell_step *s)
{
    const size_t n = s->plane;
    const float *now = s->now, *old_c = s->before + LSTM_C * n;
    float *gates = s->gates, *dh = s->state, *dc = s->carried;
#pragma omp simd
    for (size_t k = 0; k < n; k++) {
        float i = now[LSTM_I * n + k], o = now[LSTM_O * n + k], f = now[LSTM_F * n + k];
        float g = now[LSTM_G * n + k], tanh_c = now[LSTM_TANH_C * n + k];
        float to_c = dc[k] + dh[k] * o * (1 - tanh_c * tanh_c);
        gates[LSTM_I * n + k] = to_c * g * i * (1 - i);
        gates[LSTM_O * n + k] = dh[k] * tanh_c * o * (1 - o);
        gates[LSTM_F * n + k] = to_c * old_c[k] * f * (1 - f);
        gates[LSTM_G * n + k] = to_c * i * (1 - g * g);
        dc[k] = to_c * f;
        dh[k] = 0;
    }
    for (int gate = 0; gate < LSTM_GATES; gate++) add_recurrence_back(s, gate, s->before + LSTM_H * n, dh);
}

/* GRU_N holds the tanh, before any leak. */
enum { GRU_Z, GRU_R, GRU_N, GRU_RH, GRU_H, GRU_PLANES };

/* Returns n: `tanh_n` itself or, with leaks, `buffer`. */
static const float *candidate(const cbl_cell_step *s, const float *tanh_n, float *buffer)
{
    if (!s->leaks) return tanh_n;
    for (size_t row = 0; row < s->plane; row += s->units)
        for (int k = 0; k < s->units; k++) {
            float value = tanh_n[row + k], leaked = s->leaks[k] * value;
            buffer[row + k] = value > leaked ? value : leaked;
        }
    return buffer;
}

/* Turns the gradient of n into that of its tanh. */
static void leak_back(const cbl_cell_step *s, const float *tanh_n, float *dn)
{
    for (size_t row = 0; row < s->plane; row += s->units)
#pragma omp simd
        for (int k = 0; k < s->units; k++) {
            float leak = s->leaks[k], gradient = dn[row + k];
            float taken = (tanh_n[row + k] < 0 ? 1.F : 0) * gradient * (1 - leak);
            s->leak[k] += taken * tanh_n[row + k] * leak;
            dn[row + k] = gradient - taken;
        }
}

static void gru_forward(const cbl_cell_step *s)
{
    const size_t n = s->plane;
    const float *old_h = s->before + GRU_H * n, *r = s->now + GRU_R * n;
    float *z = s->now + GRU_Z * n, *tanh_n = s->now + GRU_N * n;
    float *rh = s->now + GRU_RH * n, *h = s->now + GRU_H * n;
    add_recurrence(s, GRU_Z, old_h);
    add_recurrence(s, GRU_R, old_h);
    activate(s, CBL_SIGMOID, z, z, 2);
    for (size_t k = 0; k < n; k++) rh[k] = r[k] * old_h[k];
    add_recurrence(s, GRU_N, rh);
    activate(s, CBL_TANH, tanh_n, tanh_n, 1);
    const float *new_h = candidate(s, tanh_n, h);
#pragma omp simd
    for (size_t k = 0; k < n; k++) h[k] = old_h[k] + z[k] * (new_h[k] - old_h[k]);
}

static void gru_backward(const cbl_cell_step *s)
{
    const size_t n = s->plane;
    const float *old_h = s->before + GRU_H * n, *z = s->now + GRU_Z * n, *r = s->now + GRU_R * n;
    const float *tanh_n = s->now + GRU_N * n, *new_h = candidate(s, tanh_n, s->carried);
    float *dz = s->gates + GRU_Z * n, *dr = s->gates + GRU_R * n, *dn = s->gates + GRU_N * n;
    float *dh = s->state, *drh = s->carried;
#pragma omp simd
    for (size_t k = 0; k < n; k++) {
        dn[k] = dh[k] * z[k];
        dz[k] = dn[k] * (new_h[k] - old_h[k]) * (1 - z[k]);
        dh[k] -= dn[k];
    }
    if (s->leaks) leak_back(s, tanh_n, dn);
    for (size_t k = 0; k < n; k++) dn[k] *= 1 - tanh_n[k] * tanh_n[k];
    memset(drh, 0, n * sizeof(float));
    add_recurrence_back(s, GRU_N, s->now + GRU_RH * n, drh);
#pragma omp simd
    for (size_t k = 0; k < n; k++) {
        dr[k] = drh[k] * old_h[k] * r[k] * (1 - r[k]);
        dh[k] += drh[k] * r[k];
    }
    add_recurrence_back(s, GRU_Z, old_h, dh);
    add_recurrence_back(s, GRU_R, old_h, dh);
}

const cbl_cell cbl_cells[] = {
    [CBL_CELL_PLAIN] = {1, plain_forward, plain_backward},
    [CBL_CELL_LSTM] = {LSTM_PLANES, lstm_forward, lstm_backward},
    [CBL_CELL_GRU] = {GRU_PLANES, gru_forward, gru_backward},
    [CBL_CELL_PRETANH] = {GRU_PLANES, gru_forward, gru_backward},
};
