#include "nn/sliding.h"

const char *cbl_sliding_shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)count;
    const cbl_sliding *kernel = attributes;
    if ((double)kernel->size[0] * kernel->size[1] * kernel->size[2] > CBL_MAX_EXTENT)
        return "its kernel is too large";
    int lengths[3] = {x->d, x->h, x->w};
    for (int axis = 0; axis < 3; axis++) {
        if (kernel->pad[axis] >= kernel->size[axis]) return "its padding is as wide as its kernel";
        int64_t travel = lengths[axis] + 2 * (int64_t)kernel->pad[axis] - kernel->size[axis];
        if (travel < 0) return "its input is smaller than its kernel";
        lengths[axis] = (int)(travel / kernel->stride[axis] + 1);
    }
    *y = (cbl_shape){.n = x->n, .d = lengths[0], .h = lengths[1], .w = lengths[2], .c = x->c};
    return NULL;
}

void cbl_sliding_index(const cbl_sliding *kernel, cbl_shape x, cbl_shape y, size_t positions, int32_t *index)
{
    const int *size = kernel->size, *stride = kernel->stride, *pad = kernel->pad;
    for (int tap = 0; tap < cbl_sliding_taps(kernel); tap++) {
        int tap_d = tap / size[2] / size[1], tap_h = tap / size[2] % size[1], tap_w = tap % size[2];
        for (int line = 0; line < (int)(positions / y.w); line++) {
            int sample = line / y.h / y.d;
            int d = line / y.h % y.d * stride[0] + tap_d - pad[0],
                h = line % y.h * stride[1] + tap_h - pad[1];
            bool inside = d >= 0 && d < x.d && h >= 0 && h < x.h;
            for (int i = 0, w = tap_w - pad[2]; i < y.w; i++, w += stride[2])
                *index++ = inside && w >= 0 && w < x.w ? ((sample * x.d + d) * x.h + h) * x.w + w : -1;
        }
    }
}
