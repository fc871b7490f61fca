/* Lays one georeferenced grid over another, whatever their reference systems and their pixels. Each may have
 * a transform or control points. */
#pragma once

#include "imaging/warp.h"

static inline bool cbl_can_overlay(const cbl_cube_info *grid)
{
    return grid->has_transform || grid->control.count;
}

/* `window` gets the smallest window of `grid` that holds its pixels inside `other`, which is empty if there
 * are none. Otherwise `warp` leads from that window's pixels to those of `other`. A grid without a reference
 * system is taken to share the other's. `error` leads from where the georeferencing puts a point in `other`
 * to where it truly lies. On failure, the message is only a clause that gives the cause. */
cbl_status cbl_overlay(cbl_window *window, cbl_warp *warp, const cbl_cube_info *grid,
                       const cbl_cube_info *other, cbl_affine_map error, cbl_error *err);
