/* Trades channels for rows and columns. The block's offset varies slower than the channel, which is the DCR
 * order of ONNX's DepthToSpace.
 * Source: Shi et al., "Real-time single image and video super-resolution using an efficient sub-pixel
 * convolutional neural network", CVPR 2016. */

#include "nn/cpu/team.h"
#include "nn/sliding.h"

static const cbl_option attribute_table[] = {CBL_SIZE_ATTRIBUTE("factor", 0, 1), {0}};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)count;
    int factor = *(const int *)attributes;
    if (factor < 1 || x->c % ((int64_t)factor * factor))
        return "its channels are no multiple of the factor's square";
    *y = (cbl_shape){x->n, x->d, x->h * factor, x->w * factor, x->c / factor / factor};
    return NULL;
}

/* Where the channels of an output position lie in `x`, which has the input's shape. */
static float *origin(const cbl_step *step, cbl_tensor x, size_t position)
{
    cbl_shape y = step->y.shape;
    size_t factor = *(const int *)step->node->attributes, line = position / y.w, col = position % y.w;
    size_t offset = line % factor * factor + col % factor;
    return cbl_tensor_at(x, line / factor * x.shape.w + col / factor) + offset * y.c;
}

static void forward(const cbl_step *step)
{
    size_t factor = *(const int *)step->node->attributes, channels = step->y.shape.c, stride = step->y.stride;
    cbl_range mine = cbl_my_share(cbl_positions(step->y.shape), factor);
    for (size_t p = mine.first; p < mine.end; p += factor) {
        const float *x = origin(step, step->x[0], p); /* one row of a block */
        float *y = cbl_tensor_at(step->y, p);
        for (size_t c = 0; c < channels; c++)
            for (size_t j = 0; j < factor; j++) y[j * stride + c] = x[j * channels + c];
    }
}

static void backward(const cbl_step *step)
{
    cbl_range mine = cbl_my_positions(step->y.shape);
    for (size_t p = mine.first; p < mine.end; p++) {
        const float *dy = cbl_tensor_at(step->dy, p);
        float *dx = origin(step, step->dx[0].tensor, p);
        for (int c = 0; c < step->y.shape.c; c++) dx[c] += dy[c];
    }
}

const cbl_op cbl_op_pixel_shuffle = {
    .name = "pixel_shuffle",
    .attributes = attribute_table,
    .attributes_size = sizeof(int),
    .inputs = 1,
    .shape = shape,
    .forward = forward,
    .backward = backward,
    .row_reach = cbl_reach_none,
};

int cbl_pixel_shuffle(cbl_graph *graph, int x, int factor)
{
    return cbl_graph_add(graph, &cbl_op_pixel_shuffle, NULL, &factor, &x, 1);
}
