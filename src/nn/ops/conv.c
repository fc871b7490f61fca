/* Convolution over up to three axes (a correlation, as is usual), with a bias. A dense layer is the case
 * whose kernel is the whole sample. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "nn/cpu/conv/conv.h"
#include "nn/cpu/team.h"
#include "nn/sliding.h"

typedef struct {
    cbl_sliding kernel;
    int maps;
} conv_attributes;

static const cbl_option attribute_table[] = {
    CBL_SLIDING_ATTRIBUTES,
    CBL_SIZE_ATTRIBUTE("maps", offsetof(conv_attributes, maps), 1),
    {0},
};

typedef struct {
    cbl_convolution conv;
    const cbl_conv_algorithm *algorithm;
    /* These lie in the step's entry of the pack cache. */
    float *packed[2];
    float *folded_weights, *folded_scale, *folded_bias; /* with the next op's scale and shift */
} conv_state;

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    int maps = ((const conv_attributes *)attributes)->maps;
    const char *problem = maps < 1 ? "it has no maps" : cbl_sliding_shape(attributes, x, count, y);
    y->c = maps;
    return problem;
}

static int describe_params(const void *attributes, cbl_shape x, cbl_param *params)
{
    const conv_attributes *a = attributes;
    const int *size = a->kernel.size;
    /* He, Zhang, Ren and Sun, "Delving deep into rectifiers", ICCV 2015. */
    double deviation = sqrt(2.0 / cbl_sliding_taps(&a->kernel) / x.c);
    params[CBL_WEIGHT] = (cbl_param){.name = "weight",
                                     .kind = CBL_PARAM_WEIGHT,
                                     .rank = 5,
                                     .dims = {size[0], size[1], size[2], x.c, a->maps},
                                     .deviation = deviation};
    params[CBL_BIAS] = (cbl_param){.name = "bias", .kind = CBL_PARAM_OFFSET, .rank = 1, .dims = {a->maps}};
    return 2;
}

static cbl_tensor flattened(cbl_tensor x)
{
    size_t length = cbl_sample_positions(x.shape) * x.shape.c;
    return (cbl_tensor){x.data, {x.shape.n, 1, 1, 1, (int)length}, length};
}

/* Where the kernel is the whole of a sample without gaps, one long tap does the work of many. */
static void flatten_if_dense(cbl_convolution *conv)
{
    cbl_shape x = conv->x.shape;
    cbl_sliding whole = {{x.d, x.h, x.w}, {1, 1, 1}, {0}};
    if (memcmp(&conv->kernel, &whole, sizeof whole) != 0 || conv->x.stride != (size_t)x.c) return;
    conv->kernel = cbl_square(1, 1, 0);
    conv->x = flattened(conv->x);
    conv->dx.tensor = flattened(conv->dx.tensor);
}

static const cbl_conv_algorithm *choose_algorithm(const cbl_convolution *conv)
{
    if (cbl_conv_winograd.suits(conv)) return &cbl_conv_winograd;
    return cbl_conv_joined.suits(conv) ? &cbl_conv_joined : &cbl_conv_direct;
}

const cbl_kernels *cbl_conv_kernels(const cbl_step *step, int inputs)
{
    /* With fewer channels, rounding the factors takes longer than it saves. */
    return step->bf16 && inputs >= 24 && step->y.shape.c >= 24 ? step->bf16 : step->kernels;
}

static void reserve_packed(cbl_step *step, conv_state *state, cbl_pool *pool)
{
    cbl_convolution *conv = &state->conv;
    const cbl_pack_key key = {.kernels = conv->kernels,
                              .algorithm = state->algorithm,
                              .variant = conv->x.shape.c, /* which differs once a dense layer is flattened */
                              .with_gradient = conv->dx.tensor.data != NULL};
    const size_t plain = cbl_round_up(state->algorithm->packed_size(conv, false), CBL_CACHE_LINE);
    const size_t transposed = key.with_gradient ? state->algorithm->packed_size(conv, true) : 0;
    const size_t maps = cbl_round_up(step->y.shape.c, CBL_CACHE_LINE);
    const size_t folded = step->folded ? 2 * maps + step->node->params[CBL_WEIGHT]->count : 0;
    float *data = cbl_reserve_packed(step, pool, key, plain + transposed + folded);
    if (!data) return;
    conv->packed[0] = state->packed[0] = data;
    if (key.with_gradient) conv->packed[1] = state->packed[1] = data + plain;
    if (!step->folded) return;
    conv->bias = state->folded_bias = data + plain + transposed;
    state->folded_scale = state->folded_bias + maps;
    state->folded_weights = state->folded_scale + maps;
}

static void prepare(cbl_step *step, cbl_pool *pool)
{
    conv_state *state = step->state = CBL_NEW(pool, conv_state, 1);
    if (!state) return;
    const conv_attributes *a = step->node->attributes;
    size_t weights = step->node->params[CBL_WEIGHT]->count;
    cbl_convolution *conv = &state->conv;
    *conv = (cbl_convolution){step,    NULL,     a->kernel,   step->x[0],
                              step->y, step->dy, step->dx[0], .bias = step->node->params[CBL_BIAS]->value};
    if (step->banded) conv->kernel.pad[1] = 0;
    flatten_if_dense(conv);
    state->algorithm = choose_algorithm(conv);
    conv->kernels = cbl_conv_kernels(step, conv->x.shape.c);
    step->how =
        cbl_pool_printf(pool, "%s %s", state->algorithm->name, conv->kernels == step->bf16 ? "bf16" : "fp32");
    step->flops = 2.0 * (double)weights * (double)cbl_positions(step->y.shape);
    reserve_packed(step, state, pool);
    step->scratch_size = state->algorithm->prepare(conv, pool) + cbl_conv_sums_size(step);
}

static void pack(const cbl_step *step)
{
    const conv_state *state = step->state;
    const cbl_param *weight = step->node->params[CBL_WEIGHT];
    if (step->folded) {
        int maps = step->y.shape.c;
        step->folded->op->affine(step->folded, state->folded_scale, state->folded_bias);
        for (int n = 0; n < maps; n++)
            state->folded_bias[n] += state->folded_scale[n] * step->node->params[CBL_BIAS]->value[n];
        step->kernels->combine(&(cbl_combination){.rows = weight->count / maps,
                                                  .cols = maps,
                                                  .terms = {{weight->value, maps, state->folded_scale}},
                                                  .y = state->folded_weights,
                                                  .y_stride = maps});
    }
    for (int transposed = 0; transposed < 2; transposed++)
        if (state->packed[transposed])
            state->algorithm->pack(&state->conv, step->folded ? state->folded_weights : weight->value,
                                   transposed, state->packed[transposed]);
}

static void forward(const cbl_step *step)
{
    const conv_state *state = step->state;
    cbl_convolution conv = state->conv;
    conv.step = step; /* which has this band's rows */
    state->algorithm->forward(&conv);
}

static void backward(const cbl_step *step)
{
    const conv_state *state = step->state;
    state->algorithm->weight_gradient(&state->conv, cbl_conv_start_sums(step));
    if (step->dx[0].tensor.data) state->algorithm->input_gradient(&state->conv);
    cbl_conv_gather_sums(step);
}

static int row_reach(const void *attributes)
{
    const cbl_sliding *kernel = attributes;
    return kernel->stride[1] == 1 && kernel->size[1] == 2 * kernel->pad[1] + 1 ? kernel->pad[1] : -1;
}

const cbl_op cbl_op_conv = {
    .name = "conv",
    .attributes = attribute_table,
    .attributes_size = sizeof(conv_attributes),
    .inputs = 1,
    .shape = shape,
    .params = describe_params,
    .prepare = prepare,
    .pack = pack,
    .forward = forward,
    .backward = backward,
    .fuses = true,
    .folds = true,
    .overwrites = true,
    .row_reach = row_reach,
};

int cbl_conv(cbl_graph *graph, const char *name, int x, int maps, cbl_sliding kernel)
{
    return cbl_graph_add(graph, &cbl_op_conv, name, &(conv_attributes){kernel, maps}, &x, 1);
}

int cbl_conv2d(cbl_graph *graph, const char *name, int x, int maps, int size, int stride)
{
    return cbl_conv(graph, name, x, maps, cbl_square(size, stride, size / 2));
}

int cbl_dense(cbl_graph *graph, const char *name, int x, int outputs)
{
    cbl_shape sample = cbl_graph_shape(graph, x);
    return cbl_conv(graph, name, x, outputs, (cbl_sliding){{sample.d, sample.h, sample.w}, {1, 1, 1}, {0}});
}
