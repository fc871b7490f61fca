/* The maximum or the mean under a sliding kernel, and the mean of a whole sample. */
#include "nn/sliding.h"

static const cbl_option attribute_table[] = {CBL_SLIDING_ATTRIBUTES, {0}};

static const char *global_shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)attributes, (void)count;
    *y = (cbl_shape){.n = x->n, .d = 1, .h = 1, .w = 1, .c = x->c};
    return NULL;
}

#define SLIDING_POOL                                                                                         \
    .attributes = attribute_table, .attributes_size = sizeof(cbl_sliding), .shape = cbl_sliding_shape

#define POOL .inputs = 1, .overwrites = true

const cbl_op cbl_op_max_pool = {.name = "max_pool", SLIDING_POOL, POOL};
const cbl_op cbl_op_mean_pool = {.name = "mean_pool", SLIDING_POOL, POOL};
const cbl_op cbl_op_global_mean = {.name = "global_mean", .shape = global_shape, POOL};

int cbl_max_pool(cbl_graph *graph, int x, cbl_sliding kernel)
{
    return cbl_graph_add(graph, &cbl_op_max_pool, NULL, &kernel, &x, 1);
}

int cbl_mean_pool(cbl_graph *graph, int x, cbl_sliding kernel)
{
    return cbl_graph_add(graph, &cbl_op_mean_pool, NULL, &kernel, &x, 1);
}

int cbl_global_mean(cbl_graph *graph, int x)
{
    return cbl_graph_add(graph, &cbl_op_global_mean, NULL, NULL, &x, 1);
}
