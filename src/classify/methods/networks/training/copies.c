#include "classify/methods/networks/common/network.h"

void cbl_layers_copy(cbl_layers *copy, const cbl_network *network, int last)
{
    *copy = (cbl_layers){.graph = {.params = &copy->params}};
    cbl_graph_copy(&copy->graph, &network->layers.graph, last);
}

void cbl_layers_start(cbl_layers *layers, const cbl_network *network)
{
    cbl_params_initialise(&layers->params, network->job->seed);
    cbl_params_borrow(&layers->params, &network->layers.params);
}

void cbl_layers_free(cbl_layers *layers)
{
    cbl_graph_free(&layers->graph);
    cbl_params_free(&layers->params);
}

int cbl_conv_norm(cbl_graph *g, const char *name, int x, int maps, int size, int stride)
{
    return cbl_batch_norm(g, cbl_graph_name(g, "%s.norm", name), cbl_conv2d(g, name, x, maps, size, stride));
}

int cbl_norm_relu(cbl_graph *g, int x)
{
    return x < 0 ? x : cbl_relu(g, cbl_batch_norm(g, cbl_graph_name(g, "%s.norm", g->nodes[x].name), x));
}
