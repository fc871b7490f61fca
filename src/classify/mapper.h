/* The steps of cbl_classifier_map, for a cube that is still growing, such as the lines of a scan. */
#pragma once

#include "classify/classify.h"
#include "cube/tiling.h"

typedef struct cbl_mapper cbl_mapper;

typedef struct {
    int reach;         /* of all stages together */
    int components;    /* that the bands are first reduced to, pixel by pixel; 0 where they are not */
    int spectra_reach; /* within which it needs the bands themselves as well */
} cbl_mapper_needs;

/* Free *opened even after a failure. */
cbl_status cbl_mapper_open(cbl_mapper **opened, const cbl_model *model, const cbl_job *job,
                           cbl_map_options options, cbl_error *err);
cbl_mapper_needs cbl_mapper_needs_of(const cbl_mapper *mapper);
/* Matches the bands, and checks the units or measures the gain. *view has the model's bands, and belongs to
 * the mapper. */
cbl_status cbl_mapper_take(cbl_mapper *mapper, cbl_source *cube, bool is_stream, cbl_source **view,
                           cbl_error *err);
/* Measures the gain again on a stream's latest lines, if the model needs it. */
cbl_status cbl_mapper_follow_light(cbl_mapper *mapper, cbl_window lines, bool *has_changed, cbl_error *err);
/* Gives a notice, once, if much of what has been mapped is unknown. */
void cbl_mapper_explain(cbl_mapper *mapper);
int64_t cbl_mapper_count_unknown(const cbl_mapper *mapper);
/* Fills the components of the cube's latest row, with NaN where it has no data. */
cbl_status cbl_mapper_reduce(cbl_mapper *mapper, int row, float *components, cbl_error *err);
/* For small tiles of the view or, if `reduced`, of the components. */
cbl_tiling cbl_mapper_tiling(cbl_mapper *mapper, bool reduced);
void cbl_mapper_free(cbl_mapper *mapper);
