/* A box cut out of each sample. */
#include "nn/ops/crop.h"

#include <string.h>

#include "nn/layers.h"

#define BOX_ATTRIBUTES(field, minimum)                                                                       \
    CBL_SIZE_ATTRIBUTE(#field "-d", offsetof(cbl_crop_box, field), minimum),                                 \
        CBL_SIZE_ATTRIBUTE(#field "-h", offsetof(cbl_crop_box, field) + sizeof(int), minimum),               \
        CBL_SIZE_ATTRIBUTE(#field "-w", offsetof(cbl_crop_box, field) + 2 * sizeof(int), minimum),           \
        CBL_SIZE_ATTRIBUTE(#field "-c", offsetof(cbl_crop_box, field) + 3 * sizeof(int), minimum)

static const cbl_option attribute_table[] = {BOX_ATTRIBUTES(first, 0), BOX_ATTRIBUTES(size, 1), {0}};

static const char *shape(const void *attributes, const cbl_shape *x, int count, cbl_shape *y)
{
    (void)count;
    const cbl_crop_box *b = attributes;
    const int lengths[CBL_CROP_AXES] = {x->d, x->h, x->w, x->c};
    for (int axis = 0; axis < CBL_CROP_AXES; axis++)
        if (b->first[axis] < 0 || b->size[axis] < 1 || b->size[axis] > lengths[axis] - b->first[axis])
            return "its box does not lie inside its input";
    *y = (cbl_shape){.n = x->n, .d = b->size[0], .h = b->size[1], .w = b->size[2], .c = b->size[3]};
    return NULL;
}

const cbl_op cbl_op_crop = {
    .name = "crop",
    .attributes = attribute_table,
    .attributes_size = sizeof(cbl_crop_box),
    .inputs = 1,
    .shape = shape,
};

int cbl_crop(cbl_graph *graph, int x, const int first[4], const int size[4])
{
    cbl_crop_box b;
    memcpy(b.first, first, sizeof b.first);
    memcpy(b.size, size, sizeof b.size);
    return cbl_graph_add(graph, &cbl_op_crop, NULL, &b, &x, 1);
}
