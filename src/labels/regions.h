/* Which labels are near copies of each other, and so must be held out together.
 *
 * A patch is labels as they came: touching pixels of one class and one polygon, or a single scattered pixel.
 * A region is patches of one class that lie close, with no other class between them: in effect, a field. */
#pragma once

#include "labels/ground_labels.h"
#include "labels/partition.h"

/* Both are numbered partitions of the sites. */
typedef struct {
    cbl_partition patches, regions;
    cbl_members members; /* of the regions */
    bool *drawn;         /* for each site: it is part of a polygon or a filled patch, and not scattered */
    int *spans;          /* for each region: its height or its width, whichever is more */
} cbl_regions;

/* The results of all three belong to `pool`. */
cbl_status cbl_regions_find(cbl_regions *regions, cbl_pool *pool, const cbl_sites *sites, cbl_error *err);
/* Whole regions, of which the small scattered ones are gathered in square blocks of this `side`. So are
 * the small drawn ones, where there are very many. */
cbl_status cbl_regions_gather(cbl_partition *units, cbl_pool *pool, const cbl_regions *regions,
                              const cbl_sites *sites, int side, cbl_error *err);
/* For labels with too few regions: drawn patches, and such blocks of the scattered pixels. */
cbl_status cbl_regions_cut(cbl_partition *units, cbl_pool *pool, const cbl_regions *regions,
                           const cbl_sites *sites, int side, cbl_error *err);

/* Wider than a method's margin, and than the likeness of neighbouring pixels. */
int cbl_block_side(int margin);

/* Whether a part with `size` labels of a class leaves too little of that class to stand in for it. */
static inline bool cbl_dominates(int size, int class_size)
{
    return size > 0.9 * class_size;
}
