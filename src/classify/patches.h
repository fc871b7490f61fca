/* What a method sees of a cube: squares of features, each centred on a pixel that has data. */
#pragma once

#include <stddef.h>

/* A view into a larger block of features, which neighbouring patches share. */
typedef struct {
    const float *corner;
    size_t stride; /* floats from one row to the next */
} cbl_patch;

/* Each is side x side x channels, so with side 1 `corner` is a pixel's own features. Past the border the
 * cube is mirrored, and a neighbour without data is all zeros. */
typedef struct {
    size_t count;
    int side, channels;
    const cbl_patch *items;
} cbl_patches;

typedef struct {
    cbl_patches patches;
    int class_count;    /* at least 2, and each class occurs */
    const int *classes; /* for each patch, an index into the model's classes */
} cbl_samples;

/* The index of the highest score. Ties go to the lowest class. */
static inline int cbl_best_class(const float *scores, int count)
{
    int best = 0;
    for (int k = 1; k < count; k++)
        if (scores[k] > scores[best]) best = k;
    return best;
}
