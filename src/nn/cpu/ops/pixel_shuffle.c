/* Pixel shuffle on the CPU. */
#include "nn/cpu/team.h"

/* Where the channels of an output position lie in `x`, which has the input's shape. */
static float *origin(const cbl_cpu_step *step, cbl_tensor x, size_t position)
{
    cbl_shape y = step->y.shape;
    size_t factor = *(const int *)step->node->attributes, line = position / y.w, col = position % y.w;
    size_t offset = line % factor * factor + col % factor;
    return cbl_tensor_at(x, line / factor * x.shape.w + col / factor) + offset * y.c;
}

static void forward(const cbl_cpu_step *step)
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

static void backward(const cbl_cpu_step *step)
{
    cbl_range mine = cbl_my_positions(step->y.shape);
    for (size_t p = mine.first; p < mine.end; p++) {
        const float *dy = cbl_tensor_at(step->dy, p);
        float *dx = origin(step, step->dx[0].tensor, p);
        for (int c = 0; c < step->y.shape.c; c++) dx[c] += dy[c];
    }
}

const cbl_cpu_op cbl_cpu_op_pixel_shuffle = {.forward = forward, .backward = backward};
