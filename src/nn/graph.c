#include "nn/graph.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Finds the parameter that `wanted` describes, or adds it. */
static cbl_status share_param(cbl_graph *graph, cbl_param *wanted, cbl_param **param, cbl_error *err)
{
    if ((*param = cbl_params_find(graph->params, wanted->name))) {
        if ((*param)->rank == wanted->rank && memcmp((*param)->dims, wanted->dims, sizeof wanted->dims) == 0)
            return CBL_OK;
        return cbl_fail(err, CBL_ERR_INPUT, "layers of different shapes share %s", wanted->name);
    }
    const void *stored = NULL;
    if (graph->stored)
        CBL_TRY(
            cbl_archive_get(graph->stored, wanted->name, CBL_F32, wanted->rank, wanted->dims, &stored, err));
    double count = 1;
    for (int axis = 0; axis < wanted->rank; axis++) count *= wanted->dims[axis];
    if (count > INT32_MAX) return cbl_fail(err, CBL_ERR_INPUT, "%s has more than 2^31 values", wanted->name);
    if (!(*param = cbl_params_add(graph->params, wanted))) return cbl_out_of_memory(err);
    if (stored) memcpy((*param)->value, stored, (*param)->count * sizeof(float));
    return CBL_OK;
}

static cbl_status attach_params(cbl_graph *graph, cbl_node *node, cbl_error *err)
{
    if (!node->op->params) return CBL_OK;
    if (!node->name) return cbl_fail(err, CBL_ERR_INPUT, "a %s layer has no name", node->op->name);
    cbl_param wanted[CBL_MAX_NODE_PARAMS] = {0};
    int count = node->op->params(node->attributes, graph->nodes[node->inputs[0]].shape, wanted);
    for (int i = 0; i < count; i++) {
        wanted[i].name = cbl_pool_printf(&graph->pool, "%s.%s", node->name, wanted[i].name);
        if (!wanted[i].name) return cbl_out_of_memory(err);
        CBL_TRY(share_param(graph, &wanted[i], &node->params[i], err));
    }
    return CBL_OK;
}

static cbl_status append(cbl_graph *graph, cbl_node node, cbl_error *err)
{
    cbl_pool *pool = &graph->pool;
    if (graph->count == CBL_MAX_NODES)
        return cbl_fail(err, CBL_ERR_INPUT, "the network has more than %d layers", CBL_MAX_NODES);
    cbl_node *nodes = cbl_pool_grow(pool, graph->nodes, graph->count, sizeof node);
    cbl_shape *shapes = CBL_NEW(pool, cbl_shape, node.input_count);
    if (pool->failed) return cbl_out_of_memory(err);
    graph->nodes = nodes;
    for (int i = 0; i < node.input_count; i++) {
        if (node.inputs[i] < 0 || node.inputs[i] >= graph->count)
            return cbl_fail(err, CBL_ERR_INPUT, "layer %d reads layer %d, which does not come before it",
                            graph->count, node.inputs[i]);
        shapes[i] = nodes[node.inputs[i]].shape;
    }
    CBL_TRY(cbl_node_shape(&node, shapes, &node.shape, err));
    CBL_TRY(attach_params(graph, &node, err));
    nodes[graph->count++] = node;
    return CBL_OK;
}

int cbl_graph_add(cbl_graph *graph, const cbl_op *op, const char *name, const void *attributes,
                  const int *inputs, int input_count)
{
    if (graph->status) return -1;
    cbl_pool *pool = &graph->pool;
    cbl_node node = {.op = op,
                     .name = name ? cbl_pool_printf(pool, "%s", name) : NULL,
                     .attributes = cbl_pool_copy(pool, attributes, 1, op->attributes_size),
                     .inputs = cbl_pool_copy(pool, inputs, input_count, sizeof *inputs),
                     .input_count = input_count};
    graph->status = append(graph, node, &graph->error);
    return graph->status ? -1 : graph->count - 1;
}

void cbl_graph_copy(cbl_graph *graph, const cbl_graph *from, int last)
{
    for (const cbl_node *node = from->nodes; node <= from->nodes + last; node++) {
        const int copy =
            cbl_graph_add(graph, node->op, node->name, node->attributes, node->inputs, node->input_count);
        if (node->params[0]) cbl_graph_set_deviation(graph, copy, node->params[0]->deviation);
    }
}

cbl_status cbl_graph_check(const cbl_graph *graph, cbl_error *err)
{
    return graph->status ? cbl_fail(err, graph->status, "%s", graph->error.message) : CBL_OK;
}

const char *cbl_graph_name(cbl_graph *graph, const char *format, ...)
{
    char name[256];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    const char *copy = cbl_pool_printf(&graph->pool, "%s", name);
    return copy ? copy : ""; /* the next layer sees that the pool failed */
}

cbl_shape cbl_graph_shape(const cbl_graph *graph, int node)
{
    return node < 0 ? (cbl_shape){.n = 1, .d = 1, .h = 1, .w = 1, .c = 1} : graph->nodes[node].shape;
}

int cbl_graph_set_deviation(cbl_graph *graph, int node, double deviation)
{
    if (node >= 0) graph->nodes[node].params[0]->deviation = deviation;
    return node;
}

void cbl_graph_free(cbl_graph *graph)
{
    cbl_pool_free(&graph->pool);
    *graph = (cbl_graph){0};
}
