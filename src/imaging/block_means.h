/* A view that reduces a cube by a whole factor, however large, in little memory. */
#pragma once

#include "cube/source.h"

/* Each value is the mean of those present in a block of factor x factor, and is missing if under half are.
 * Spare rows and columns are dropped, unless no whole block is left. The view has no georeferencing, and
 * borrows the parent. Free it even after a failure. */
cbl_status cbl_view_block_means(cbl_source **view, cbl_source *parent, int factor, cbl_error *err);
