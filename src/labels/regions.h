/* Groups labels that are near copies of each other, and so must be held out together.
 *
 * A blob is a connected component of the labels: touching pixels of one class and one polygon. A scattered
 * pixel is a blob of its own. A region is made of blobs of one class that lie close together, with no
 * other class between them. In effect, it is a field. */
#pragma once

#include "labels/ground_labels.h"
#include "labels/partition.h"

/* The blobs and the regions are numbered partitions of the ground labels. */
typedef struct {
    cbl_partition blobs, regions;
    cbl_members members; /* of the regions */
    bool *drawn;         /* for each label: it is in a polygon or a filled blob, and is not scattered */
    int *spans;          /* for each region: its height or its width, whichever is more */
} cbl_regions;

/* The results of all three belong to `pool`. */
cbl_status cbl_regions_find(cbl_regions *regions, cbl_pool *pool, const cbl_ground_labels *ground,
                            cbl_error *err);
/* Forms units to hold out from whole regions. Small scattered regions are merged by square blocks of this
 * `side`, and so are small drawn ones if there are very many regions. */
cbl_status cbl_regions_gather(cbl_partition *units, cbl_pool *pool, const cbl_regions *regions,
                              const cbl_ground_labels *ground, int side, cbl_error *err);
/* Forms smaller units, for labels with too few regions: each drawn blob is one, and so are the scattered
 * labels of each square block. */
cbl_status cbl_regions_cut(cbl_partition *units, cbl_pool *pool, const cbl_regions *regions,
                           const cbl_ground_labels *ground, int side, cbl_error *err);

/* A side for the blocks that is wider than a method's margin, and than the distance over which
 * neighbouring pixels are alike. */
int cbl_block_side(int margin);

/* Whether a part with `size` labels of a class holds so much of it that the rest could not train that
 * class. */
static inline bool cbl_dominates(int size, int class_size)
{
    const double max_share = 0.9;
    return size > max_share * class_size;
}
