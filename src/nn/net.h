/* A net is a graph that is compiled for one shape of batch, and runs forward and backward. Running it
 * allocates nothing. */
#pragma once

#include "base/job.h"
#include "kernels/kernels.h"
#include "nn/graph.h"

typedef struct {
    int batch;
    int rows, cols; /* replace those of every input, unless 0 */
    bool training;  /* keep what gradients need, and normalise by the batch's own statistics */
    bool input_gradients;
    const int *outputs; /* the nodes to read, by default the last; only what they need runs */
    int output_count;
    const cbl_kernels *kernels; /* by default, the best */
} cbl_net_config;

typedef struct cbl_net cbl_net;

/* The job, the graph and its parameters must outlive the net. Checks the job's memory budget. */
cbl_status cbl_net_compile(cbl_net **net, const cbl_job *job, const cbl_graph *graph,
                           const cbl_net_config *config, cbl_error *err);
void cbl_net_free(cbl_net *net);

/* The value or gradient of an input or output node. It has no gaps, and stays in place. */
cbl_tensor cbl_net_value(const cbl_net *net, int node);
cbl_tensor cbl_net_gradient(const cbl_net *net, int node);

/* Decides the dropout masks of the passes that follow. Each training step gives a seed of its own. */
void cbl_net_seed(cbl_net *net, uint64_t seed);
/* Fill the inputs first. */
void cbl_net_forward(cbl_net *net);
/* After a forward pass, set the gradient of every output, as a loss does. Adds to the parameters'. */
void cbl_net_backward(cbl_net *net);
