/* A static graph of ops. Layers (nn/layers.h) add nodes, and a node is known by its index. */
#pragma once

#include "nn/op.h"

enum { CBL_MAX_NODES = 1 << 14 };

/* Start with {.params = &params}. The first failure is kept, and later layers do nothing, so the code that
 * builds a network needs no checks. Compiling or saving it reports the failure, as does cbl_graph_check. */
typedef struct {
    cbl_params *params; /* not owned */
    /* Where set, a new parameter must be in this archive, and takes its values from there. */
    const cbl_archive *stored;
    cbl_node *nodes;
    int count;
    cbl_status status;
    cbl_error error;
    cbl_pool pool;
} cbl_graph;

/* Adds a node, and those of the op's parameters, called NAME.weight and so on, that do not exist yet.
 * `name` may be NULL for an op without parameters. Returns -1 after a failure. */
int cbl_graph_add(cbl_graph *graph, const cbl_op *op, const char *name, const void *attributes,
                  const int *inputs, int input_count);
/* Adds the nodes of `from` up to `last` to an empty graph. New parameters keep their initial distributions,
 * but not their values. */
void cbl_graph_copy(cbl_graph *graph, const cbl_graph *from, int last);
cbl_status cbl_graph_check(const cbl_graph *graph, cbl_error *err);

/* Formats a name that lives as long as the graph. */
const char *cbl_graph_name(cbl_graph *graph, const char *format, ...) CBL_PRINTF(2);
/* The shape of one sample of a node's result. It is all ones after a failure. */
cbl_shape cbl_graph_shape(const cbl_graph *graph, int node);
/* Sets the deviation of the initial weights of a convolution or dense layer. Returns the node. */
int cbl_graph_set_deviation(cbl_graph *graph, int node, double deviation);
void cbl_graph_free(cbl_graph *graph);

/* The graph as a list of ops, and back. Loading checks every index, attribute and shape. */
json_t *cbl_graph_describe(const cbl_graph *graph);
cbl_status cbl_graph_load(cbl_graph *graph, const json_t *ops, const cbl_archive *weights, cbl_error *err);
