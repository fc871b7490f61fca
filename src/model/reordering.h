/* Matches a cube's bands to an upscaler's. They may come in any order, but none is dropped or resampled. */
#pragma once

#include "cube/sink.h"
#include "model/model.h"

/* What cbl_reorder_bands made, if anything. Start it zeroed. */
typedef struct {
    cbl_source *view;
    cbl_sink *sink;
} cbl_reordering;

/* Where the cube has the model's bands in another order, replaces *source by a view in the model's order, and
 * *sink by one that restores the cube's, and that only writes. Refuses a cube with other bands. */
cbl_status cbl_reorder_bands(cbl_reordering *reordering, const cbl_model *model, cbl_source **source,
                             cbl_sink **sink, cbl_error *err);
void cbl_reordering_free(cbl_reordering *reordering);
