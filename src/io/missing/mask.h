/* --mask: a raster on the cube's grid. The cube's pixels are missing where it is 0 or no-data. */
#pragma once

#include "base/job.h"
#include "cube/source.h"

/* Refuses a mask that lies on another grid, or that keeps no pixel. */
cbl_status cbl_check_mask(cbl_source *mask, const cbl_source *cube, const cbl_job *job, cbl_error *err);
/* Replaces *cube by a masked source, which owns the cube and the mask. A failure changes nothing. */
cbl_status cbl_apply_mask(cbl_source **cube, cbl_source *mask, cbl_error *err);
