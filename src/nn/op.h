/* What an op is. Each has one file in ops/ and one line in ops/list.h. */
#pragma once

#include "base/option.h"
#include "base/random.h"
#include "kernels/kernels.h"
#include "nn/cpu/barrier.h"
#include "nn/graph.h"

typedef struct {
    size_t first, end;
} cbl_range;

typedef struct {
    cbl_tensor tensor; /* no data where the gradient is not wanted */
    bool fresh;        /* it holds nothing yet: overwrite it, do not add to it */
} cbl_gradient;

/* A node as compiled, with the nodes that were fused into it. */
typedef struct {
    const cbl_node *node;
    const cbl_kernels *kernels;
    const cbl_kernels *bf16; /* for the products that gain from it; NULL in float32 */
    cbl_barrier *barrier;    /* the team's */
    bool training;
    bool banded;    /* the inputs are bands of rows, with the op's reach above and below: pad no rows */
    cbl_range rows; /* of a band, those that are wanted; an op may leave out the others */

    cbl_tensor *x, y;
    cbl_gradient *dx;
    cbl_tensor dy;

    /* y = relu(folded(op(x)) + residual), where each part is optional. */
    const cbl_node *folded;
    cbl_tensor residual;
    cbl_gradient residual_gradient;
    bool relu;
    bool is_centred; /* its only reader takes the mean away, so a bias has no gradient */

    cbl_random random; /* its own stream of the net's seed */
    cbl_pack_cache *pack_cache;
    cbl_pack_entry *packed; /* what pack fills; see cbl_reserve_packed */
    const char *how;        /* for the profile: the algorithm, and the operations of a direct forward pass */
    double flops;
    void *state;
    size_t scratch_size; /* floats for each thread, asked for by prepare, and shared with other steps */
    float *scratch;
} cbl_step;

struct cbl_op {
    const char *name;
    const cbl_option *attributes;
    size_t attributes_size;
    int inputs; /* negative for one or more */

    /* Returns what is wrong with the inputs, or NULL. By default, the shape is that of the first input. */
    const char *(*shape)(const void *attributes, const cbl_shape *x, int count, cbl_shape *y);
    /* Describes the parameters, whose names here are suffixes, and returns their number. Optional. */
    int (*params)(const void *attributes, cbl_shape x, cbl_param *params);
    /* Allocates the state, once; a failure shows in the pool. Optional. */
    void (*prepare)(cbl_step *step, cbl_pool *pool);
    /* Runs on one thread, which may use its scratch, whenever parameters have changed. Optional. */
    void (*pack)(const cbl_step *step);
    /* Every thread of the team calls these and does its share. A barrier follows. */
    void (*forward)(const cbl_step *step);
    void (*backward)(const cbl_step *step);

    bool fuses;      /* forward applies `residual` and `relu`, and backward starts with cbl_unfuse */
    bool folds;      /* pack applies `folded` */
    bool overwrites; /* backward honours `fresh`; otherwise the gradient is cleared for it */
    /* For an op that, in inference, is y = scale x + shift on each channel, and so can be folded. */
    void (*affine)(const cbl_node *node, float *scale, float *shift);
    /* The rows above and below that an output row reads. Negative or missing: it cannot run in bands. */
    int (*row_reach)(const void *attributes);
};

#define CBL_OP(name) extern const cbl_op cbl_op_##name;
#include "nn/ops/list.h"
#undef CBL_OP

const cbl_op *cbl_op_find(const char *name);
/* The shape of a node's result, given those of its inputs. */
cbl_status cbl_node_shape(const cbl_node *node, const cbl_shape *inputs, cbl_shape *shape, cbl_error *err);
int cbl_reach_none(const void *attributes);
