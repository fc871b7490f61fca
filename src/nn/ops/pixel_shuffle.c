/* Trades channels for rows and columns. The block's offset varies slower than the channel, which is the DCR
 * order of ONNX's DepthToSpace.
 * Source: Shi et al., "Real-time single image and video super-resolution using an efficient sub-pixel
 * convolutional neural network", CVPR 2016. */

#include "nn/layers.h"

static const cbl_option attribute_table[] = {CBL_SIZE_ATTRIBUTE("factor", 0, 1), {0}};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)count;
    int factor = *(const int *)attributes;
    if (factor < 1 || x->c % ((int64_t)factor * factor))
        return "its channels are no multiple of the factor's square";
    *y = (cbl_shape){
        .n = x->n, .d = x->d, .h = x->h * factor, .w = x->w * factor, .c = x->c / factor / factor};
    return NULL;
}

const cbl_op cbl_op_pixel_shuffle = {
    .name = "pixel_shuffle",
    .attributes = attribute_table,
    .attributes_size = sizeof(int),
    .inputs = 1,
    .shape = shape,
    .row_reach = cbl_reach_none,
};

int cbl_pixel_shuffle(cbl_graph *graph, int x, int factor)
{
    return cbl_graph_add(graph, &cbl_op_pixel_shuffle, NULL, &factor, &x, 1);
}
