/* A box cut out of each sample. */
#include <string.h>

#include "nn/cpu/team.h"
#include "nn/sliding.h"

enum { AXES = 4 };

typedef struct {
    int first[AXES], size[AXES]; /* depth, rows, columns, channels */
} box;

#define BOX_ATTRIBUTES(field, least)                                                                         \
    CBL_SIZE_ATTRIBUTE(#field "-d", offsetof(box, field), least),                                            \
        CBL_SIZE_ATTRIBUTE(#field "-h", offsetof(box, field) + sizeof(int), least),                          \
        CBL_SIZE_ATTRIBUTE(#field "-w", offsetof(box, field) + 2 * sizeof(int), least),                      \
        CBL_SIZE_ATTRIBUTE(#field "-c", offsetof(box, field) + 3 * sizeof(int), least)

static const cbl_option attribute_table[] = {BOX_ATTRIBUTES(first, 0), BOX_ATTRIBUTES(size, 1), {0}};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)count;
    const box *b = attributes;
    const int lengths[AXES] = {x->d, x->h, x->w, x->c};
    for (int axis = 0; axis < AXES; axis++)
        if (b->first[axis] < 0 || b->size[axis] < 1 || b->size[axis] > lengths[axis] - b->first[axis])
            return "its box does not lie inside its input";
    *y = (cbl_shape){x->n, b->size[0], b->size[1], b->size[2], b->size[3]};
    return NULL;
}

/* Where a row of the result starts in `x`, which has the input's shape. */
static float *origin(const cbl_step *step, cbl_tensor x, size_t line)
{
    const int *first = ((const box *)step->node->attributes)->first;
    cbl_shape y = step->y.shape;
    size_t plane = line / y.h / y.d * x.shape.d + line / y.h % y.d + first[0];
    return cbl_tensor_at(x, (plane * x.shape.h + line % y.h + first[1]) * x.shape.w + first[2]) + first[3];
}

static cbl_range my_lines(cbl_shape y)
{
    return cbl_my_share(cbl_positions(y) / y.w, 1);
}

static void forward(const cbl_step *step)
{
    cbl_tensor x = step->x[0], y = step->y;
    for (cbl_range left = my_lines(y.shape); left.first < left.end; left.first++)
        step->kernels->combine(&(cbl_combination){.rows = y.shape.w,
                                                  .cols = y.shape.c,
                                                  .terms = {{origin(step, x, left.first), x.stride, NULL}},
                                                  .y = cbl_tensor_at(y, left.first * y.shape.w),
                                                  .y_stride = y.stride});
}

static void backward(const cbl_step *step)
{
    cbl_tensor dx = step->dx[0].tensor, dy = step->dy;
    for (cbl_range left = my_lines(dy.shape); left.first < left.end; left.first++) {
        float *line = origin(step, dx, left.first);
        step->kernels->combine(&(cbl_combination){
            .rows = dy.shape.w,
            .cols = dy.shape.c,
            .terms = {{cbl_tensor_at(dy, left.first * dy.shape.w), dy.stride, NULL}, {line, dx.stride, NULL}},
            .y = line,
            .y_stride = dx.stride});
    }
}

const cbl_op cbl_op_crop = {
    .name = "crop",
    .attributes = attribute_table,
    .attributes_size = sizeof(box),
    .inputs = 1,
    .shape = shape,
    .forward = forward,
    .backward = backward,
};

int cbl_crop(cbl_graph *graph, int x, const int first[4], const int size[4])
{
    box b;
    memcpy(b.first, first, sizeof b.first);
    memcpy(b.size, size, sizeof b.size);
    return cbl_graph_add(graph, &cbl_op_crop, NULL, &b, &x, 1);
}
