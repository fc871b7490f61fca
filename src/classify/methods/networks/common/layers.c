#include "classify/methods/networks/common/layers.h"

#include "base/numbers.h"

int cbl_conv_norm(cbl_graph *g, const char *name, int x, int maps, int size, int stride)
{
    return cbl_batch_norm(g, cbl_graph_name(g, "%s.norm", name), cbl_conv2d(g, name, x, maps, size, stride));
}

int cbl_norm_relu(cbl_graph *g, int x)
{
    return x < 0 ? x : cbl_relu(g, cbl_batch_norm(g, cbl_graph_name(g, "%s.norm", g->nodes[x].name), x));
}

int cbl_pooled_layers(cbl_graph *g, int x, int maps, int depth, double dropout)
{
    const cbl_sliding pool = depth ? (cbl_sliding){{2, 2, 1}, {2, 2, 1}, {0}} : cbl_square(2, 2, 0);
    for (int layer = 0; layer < 3; layer++) {
        const cbl_shape in = cbl_graph_shape(g, x);
        const int size = CBL_MIN(layer == 1 ? 5 : 4, in.h);
        const cbl_sliding kernel = depth ? (cbl_sliding){{size, size, CBL_MIN(depth, in.w)}, {1, 1, 1}, {0}}
                                         : cbl_square(size, 1, 0);
        x = cbl_norm_relu(g, cbl_conv(g, cbl_graph_name(g, "conv%d", layer + 1), x, maps << layer, kernel));
        if (layer < 2 && cbl_graph_shape(g, x).h > 1) x = cbl_max_pool(g, x, pool);
        x = cbl_dropout(g, x, dropout);
    }
    return x;
}
