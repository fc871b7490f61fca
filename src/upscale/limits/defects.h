/* Finds the defects of a sensor that lie in one band: hot and dead values, and columns or rows of them, up to
 * two wide. A method that mixes bands would spread them, so it is given an estimate in their place, and their
 * excess is added back to their own band afterwards. Nothing is erased.
 *
 * The changes of each band from pixel to pixel are regressed on those of the two bands beside it. Let s be
 * the band less that prediction. A value is a defect if s stands far out from its median over five pixels of
 * the row or of the column, while the bands beside it are as usual. A real object shows in those too. A line
 * of values that are stuck, while the other bands vary, needs to stand out much less. */
#pragma once

#include "base/job.h"
#include "cube/source.h"
#include "upscale/limits/defect_list.h"

/* A pixel's five lie around it, but at the cube's edge they lie all on one side. */
enum { CBL_DEFECT_MARGIN = 4 };

typedef struct cbl_defect_model cbl_defect_model;

/* Fits the model to a few windows of the cube. `pool` owns it. *model is NULL if the cube has one band,
 * too many bands, or nothing that varies. */
cbl_status cbl_defect_model_fit(const cbl_defect_model **model, cbl_pool *pool, const cbl_job *job,
                                cbl_source *cube, cbl_error *err);

/* The working memory of cbl_defects_take_out, for each column of a tile. */
size_t cbl_defects_column_bytes(const cbl_job *job, int bands);
/* Replaces the defects of `tile` by their estimates, and lists them in place of the last tile's. The result
 * holds for the pixels whose margin lies in the tile, as far as the cube has it. */
cbl_status cbl_defects_take_out(cbl_defects *defects, const cbl_defect_model *model, const cbl_job *job,
                                cbl_tile *tile, cbl_error *err);

/* The cube with estimates in place of its defects. It borrows all that it is given. `model` may be NULL. */
cbl_status cbl_view_without_defects(cbl_source **view, const cbl_job *job, cbl_source *parent,
                                    const cbl_defect_model *model, cbl_error *err);
