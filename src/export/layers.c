#include "export/layers.h"

#include <string.h>

#include "base/numbers.h"
#include "nn/ops/conv.h"
#include "nn/ops/crop.h"
#include "nn/recurrent.h"
#include "nn/sliding.h"

/* The node that is being converted. */
typedef struct {
    cbl_onnx_network *network;
    cbl_onnx *onnx;
    const cbl_node *node;
    const char **inputs; /* ends with NULL */
    cbl_shape in;        /* of the first */
} onnx_layer;

/* Which of depth, rows and columns an ONNX tensor has as axes. Going from one form to another moves no value.
 */
typedef struct {
    int first, count;
} form;

static const form plane = {1, 2}, line = {0, 2}, volume = {0, 3};

static form form_of(cbl_shape shape)
{
    return shape.d == 1 ? plane : shape.h == 1 && shape.w == 1 ? line : volume;
}

static const char *reshape(cbl_onnx *onnx, const char *x, cbl_shape shape, form to)
{
    const int lengths[] = {shape.d, shape.h, shape.w};
    int64_t dims[5] = {-1, shape.c};
    for (int i = 0; i < to.count; i++) dims[2 + i] = lengths[to.first + i];
    return cbl_onnx_reshape(onnx, x, dims, 2 + to.count);
}

static const char *reform(cbl_onnx *onnx, const char *x, cbl_shape shape, form from, form to)
{
    return from.first == to.first && from.count == to.count ? x : reshape(onnx, x, shape, to);
}

static bool needs_transpose(cbl_shape shape)
{
    return shape.c > 1 && cbl_sample_positions(shape) > 1;
}

const char *cbl_onnx_to_sequence(cbl_onnx *onnx, const char *x, cbl_shape shape)
{
    const int64_t positions = (int64_t)cbl_sample_positions(shape);
    if (!needs_transpose(shape)) return cbl_onnx_reshape(onnx, x, CBL_INTS(-1, positions, shape.c));
    return cbl_onnx_transpose(onnx, cbl_onnx_reshape(onnx, x, CBL_INTS(-1, shape.c, positions)),
                              CBL_INTS(0, 2, 1));
}

static const char *from_sequence(cbl_onnx *onnx, const char *x, cbl_shape shape)
{
    if (needs_transpose(shape)) x = cbl_onnx_transpose(onnx, x, CBL_INTS(0, 2, 1));
    return reshape(onnx, x, shape, form_of(shape));
}

/* ---- Sliding kernels ---- */

static form form_for_kernel(const onnx_layer *l)
{
    const int *size = ((const cbl_sliding *)l->node->attributes)->size;
    const cbl_shape x = l->in, y = l->node->shape;
    if (x.d == 1 && y.d == 1 && size[0] == 1) return plane;
    return x.h * x.w == 1 && y.h * y.w == 1 && size[1] * size[2] == 1 ? line : volume;
}

/* Sets the kernel of the last node, which is `y`, and returns that in its own form. */
static const char *set_kernel(const onnx_layer *l, const char *y, form f)
{
    const cbl_sliding *kernel = l->node->attributes;
    int64_t size[3], stride[3], pads[6];
    for (int i = 0; i < f.count; i++) {
        size[i] = kernel->size[f.first + i];
        stride[i] = kernel->stride[f.first + i];
        pads[i] = pads[f.count + i] = kernel->pad[f.first + i];
    }
    cbl_onnx_set_integers(l->onnx, "kernel_shape", size, f.count);
    cbl_onnx_set_integers(l->onnx, "strides", stride, f.count);
    cbl_onnx_set_integers(l->onnx, "pads", pads, 2 * f.count);
    return reform(l->onnx, y, l->node->shape, f, form_of(l->node->shape));
}

struct cbl_written_param {
    struct cbl_written_param *next;
    const cbl_param *param;
    int64_t dims[5];
    const char *name;
};

/* Writes a parameter as a constant, unless it is already there. ONNX's order of axes differs from ours: taps
 * x a x b becomes b x a x taps. */
static const char *constant(const onnx_layer *l, const cbl_param *param, const int64_t *dims, int rank)
{
    struct cbl_written_param own = {.next = l->network->written, .param = param, .dims = {0}};
    memcpy(own.dims, dims, rank * sizeof *dims);
    for (const struct cbl_written_param *known = own.next; known; known = known->next)
        if (known->param == param && !memcmp(known->dims, own.dims, sizeof own.dims)) return known->name;
    cbl_pool pool = {0};
    float *values = CBL_NEW(&pool, float, param->count);
    const size_t b = param->dims[param->rank - 1], a = param->rank > 1 ? param->dims[param->rank - 2] : 1;
    const size_t taps = param->count / a / b;
    if (values)
        for (size_t i = 0; i < param->count; i++)
            values[(i % b * a + i / b % a) * taps + i / b / a] = param->value[i];
    own.name = cbl_onnx_reals(l->onnx, values, dims, rank);
    cbl_pool_free(&pool);
    l->network->written = cbl_pool_copy(&l->onnx->pool, &own, 1, sizeof own);
    return own.name;
}

static const char *convolve(const onnx_layer *l, form f)
{
    const cbl_param *weight = l->node->params[CBL_WEIGHT];
    int64_t dims[5] = {weight->dims[4], weight->dims[3]};
    for (int i = 0; i < f.count; i++) dims[2 + i] = weight->dims[f.first + i];
    const char *x = reform(l->onnx, l->inputs[0], l->in, form_of(l->in), f);
    return cbl_onnx_op(l->onnx, "Conv", x, constant(l, weight, dims, 2 + f.count),
                       constant(l, l->node->params[CBL_BIAS], CBL_INTS(l->node->shape.c)));
}

static const char *conv(const onnx_layer *l)
{
    const cbl_sliding whole = cbl_whole_sample(l->in);
    if (l->network->any_size || memcmp(l->node->attributes, &whole, sizeof whole) != 0)
        return set_kernel(l, convolve(l, form_for_kernel(l)), form_for_kernel(l));
    /* A dense layer. */
    const int64_t inputs = (int64_t)cbl_sample_positions(l->in) * l->in.c, maps = l->node->shape.c;
    return cbl_onnx_op(l->onnx, "Conv", cbl_onnx_reshape(l->onnx, l->inputs[0], CBL_INTS(-1, inputs, 1, 1)),
                       constant(l, l->node->params[CBL_WEIGHT], CBL_INTS(maps, inputs, 1, 1)),
                       constant(l, l->node->params[CBL_BIAS], CBL_INTS(maps)));
}

static const char *pool(const onnx_layer *l)
{
    const form f = form_for_kernel(l);
    const char *x = reform(l->onnx, l->inputs[0], l->in, form_of(l->in), f);
    return set_kernel(l, cbl_onnx_op(l->onnx, l->node->op == &cbl_op_max_pool ? "MaxPool" : "AveragePool", x),
                      f);
}

/* ---- Recurrent cells, as ONNX's RNN, LSTM and GRU, whose gates come in the same order as ours ---- */

enum { LSTM_FORGET = 2, GRU_UPDATE = 0 };

/* ONNX's update gate weighs the old state, and ours the new one. */
static float sign_of(int cell, size_t gate)
{
    return cell == CBL_CELL_GRU && gate == GRU_UPDATE ? -1 : 1;
}

/* From gates x inputs x units to (gates units) x inputs. */
static const char *matrices(cbl_onnx *onnx, const cbl_param *param, int cell)
{
    const size_t inputs = param->dims[1], units = param->dims[2];
    float *values = CBL_NEW(&onnx->pool, float, param->count);
    if (values)
        for (size_t i = 0; i < param->count; i++) {
            const size_t gate = i / units / inputs;
            values[(gate * units + i % units) * inputs + i / units % inputs] =
                sign_of(cell, gate) * param->value[i];
        }
    return cbl_onnx_reals(onnx, values, CBL_INTS(1, (int64_t)(param->count / inputs), (int64_t)inputs));
}

/* ONNX has a second set, for the state, which stays zero. */
static const char *biases(cbl_onnx *onnx, const cbl_param *param, int cell)
{
    float *values = CBL_NEW(&onnx->pool, float, 2, param->count);
    if (values)
        for (size_t i = 0; i < param->count; i++) {
            const size_t gate = i / param->dims[1];
            values[i] =
                sign_of(cell, gate) * param->value[i] + (float)(cell == CBL_CELL_LSTM && gate == LSTM_FORGET);
        }
    return cbl_onnx_reals(onnx, values, CBL_INTS(1, 2 * (int64_t)param->count));
}

static const char *recurrent(const onnx_layer *layer)
{
    static const char *const types[] = {
        [CBL_CELL_PLAIN] = "RNN", [CBL_CELL_LSTM] = "LSTM", [CBL_CELL_GRU] = "GRU"};
    const cbl_recurrence *a = layer->node->attributes;
    if (a->cell == CBL_CELL_PRETANH) return NULL;
    cbl_onnx *onnx = layer->onnx;
    cbl_param *const *params = layer->node->params;
    const char *x =
        cbl_onnx_transpose(onnx, cbl_onnx_to_sequence(onnx, layer->inputs[0], layer->in), CBL_INTS(1, 0, 2));
    x = cbl_onnx_op(onnx, types[a->cell], x, matrices(onnx, params[CBL_CELL_WEIGHT], a->cell),
                    matrices(onnx, params[CBL_CELL_RECURRENT], a->cell),
                    biases(onnx, params[CBL_CELL_BIAS], a->cell));
    cbl_onnx_set_integer(onnx, "hidden_size", a->units);
    x = cbl_onnx_transpose(onnx, cbl_onnx_reshape(onnx, x, CBL_INTS(0, -1, a->units)), CBL_INTS(1, 0, 2));
    return from_sequence(onnx, x, layer->node->shape);
}

/* ---- The rest ---- */

static const char *global_mean(const onnx_layer *l)
{
    const char *y = cbl_onnx_op(l->onnx, "GlobalAveragePool", l->inputs[0]);
    return form_of(l->in).count == 3 ? reshape(l->onnx, y, l->node->shape, plane) : y;
}

static const char *batch_norm(const onnx_layer *l)
{
    cbl_onnx *onnx = l->onnx;
    const int64_t dims[] = {l->in.c, 1, 1, 1};
    const int rank = 1 + form_of(l->in).count;
    float *scale = CBL_NEW(&onnx->pool, float, l->in.c), *shift = CBL_NEW(&onnx->pool, float, l->in.c);
    if (scale && shift) l->node->op->affine(l->node, scale, shift);
    const char *y = cbl_onnx_op(onnx, "Mul", l->inputs[0], cbl_onnx_reals(onnx, scale, dims, rank));
    return cbl_onnx_op(onnx, "Add", y, cbl_onnx_reals(onnx, shift, dims, rank));
}

static const char *leaky_relu(const onnx_layer *l)
{
    const char *y = cbl_onnx_op(l->onnx, "LeakyRelu", l->inputs[0]);
    cbl_onnx_set_real(l->onnx, "alpha", (float)*(const double *)l->node->attributes);
    return y;
}

static const char *concat(const onnx_layer *l)
{
    return cbl_onnx_concat(l->onnx, 1, l->inputs);
}

static const char *dropout(const onnx_layer *l)
{
    return l->inputs[0];
}

static const char *pixel_shuffle(const onnx_layer *l)
{
    if (l->in.d > 1) return NULL;
    const char *y = cbl_onnx_op(l->onnx, "DepthToSpace", l->inputs[0]);
    cbl_onnx_set_integer(l->onnx, "blocksize", *(const int *)l->node->attributes);
    return y;
}

/* Our values lie channels-last, and it is that order that a reshape keeps. */
static const char *reshape_sample(const onnx_layer *l)
{
    const cbl_shape y = l->node->shape;
    const char *x =
        needs_transpose(l->in) ? cbl_onnx_to_sequence(l->onnx, l->inputs[0], l->in) : l->inputs[0];
    if (needs_transpose(y))
        x = cbl_onnx_reshape(l->onnx, x, CBL_INTS(-1, (int64_t)cbl_sample_positions(y), y.c));
    return from_sequence(l->onnx, x, y);
}

static const char *crop(const onnx_layer *l)
{
    const int *first = ((const cbl_crop_box *)l->node->attributes)->first;
    const cbl_shape y = l->node->shape;
    const form f = form_of(l->in);
    const int from[] = {l->in.d, l->in.h, l->in.w}, to[] = {y.d, y.h, y.w};
    const char *x =
        y.c < l->in.c ? cbl_onnx_slice(l->onnx, l->inputs[0], 1, first[3], first[3] + y.c) : l->inputs[0];
    for (int i = f.first; i < f.first + f.count; i++)
        if (to[i] < from[i]) x = cbl_onnx_slice(l->onnx, x, 2 + i - f.first, first[i], first[i] + to[i]);
    return reform(l->onnx, x, y, f, form_of(y));
}

/* Each op maps straight to one ONNX type, or has a function, which returns NULL for a case that ONNX lacks.
 */
static const struct {
    const cbl_op *op;
    const char *type;
    const char *(*convert)(const onnx_layer *layer);
} conversions[] = {
    {&cbl_op_add, .type = "Add"},
    {&cbl_op_batch_norm, .convert = batch_norm},
    {&cbl_op_concat, .convert = concat},
    {&cbl_op_conv, .convert = conv},
    {&cbl_op_crop, .convert = crop},
    {&cbl_op_dropout, .convert = dropout},
    {&cbl_op_global_mean, .convert = global_mean},
    {&cbl_op_leaky_relu, .convert = leaky_relu},
    {&cbl_op_max_pool, .convert = pool},
    {&cbl_op_mean_pool, .convert = pool},
    {&cbl_op_pixel_shuffle, .convert = pixel_shuffle},
    {&cbl_op_recurrent, .convert = recurrent},
    {&cbl_op_relu, .type = "Relu"},
    {&cbl_op_reshape, .convert = reshape_sample},
    {&cbl_op_sigmoid, .type = "Sigmoid"},
    {&cbl_op_tanh, .type = "Tanh"},
};

static const char *convert(const onnx_layer *l)
{
    for (int i = 0; i < CBL_COUNT(conversions); i++)
        if (conversions[i].op == l->node->op)
            return conversions[i].type ? cbl_onnx_node(l->onnx, conversions[i].type, l->inputs)
                                       : conversions[i].convert(l);
    return NULL;
}

cbl_status cbl_onnx_run(cbl_onnx_network *network, const char **value, cbl_error *err)
{
    const cbl_graph *graph = network->graph;
    cbl_pool *pool = &network->onnx->pool;
    const char **values = CBL_NEW(pool, const char *, graph->count + 1);
    if (!values) return cbl_out_of_memory(err);
    values[0] = *value;
    for (int n = 1; n < graph->count; n++) {
        const cbl_node *node = &graph->nodes[n];
        const onnx_layer layer = {.network = network,
                                  .onnx = network->onnx,
                                  .node = node,
                                  .inputs = CBL_NEW(pool, const char *, node->input_count + 1),
                                  .in = cbl_graph_shape(graph, node->input_count ? node->inputs[0] : n)};
        if (!layer.inputs) return cbl_out_of_memory(err);
        for (int i = 0; i < node->input_count; i++) layer.inputs[i] = values[node->inputs[i]];
        if (!(*value = values[n] = convert(&layer)))
            return cbl_fail(err, CBL_ERR_INPUT, "ONNX has no layer like its %s layer%s%s", node->op->name,
                            node->name ? " " : "", node->name ? node->name : "");
    }
    return CBL_OK;
}
