/* A guard against cubes in other units than a model's, such as reflectance in 0..1 against 0..10000.
 *
 * A pixel's level is its mean absolute value. The model keeps the range of levels that it was trained on.
 * A cube is refused if nearly all of a sample of its pixels lie far to one side of that range, or if both
 * ends of their range are shifted far in the same direction. */
#pragma once

#include "model/model.h"

typedef struct {
    double low, high;
} cbl_levels;

/* Widens a range, which may start zeroed, to hold the level of a spectrum. Black pixels have no units. */
void cbl_levels_include(cbl_levels *levels, const float *spectrum, int bands);
/* Stores the range of the labelled pixels, widened to that of the rest of the cube. */
cbl_status cbl_units_store(cbl_model *model, cbl_source *cube, cbl_levels labelled, cbl_error *err);
cbl_status cbl_units_load(cbl_levels *levels, const cbl_model *model, cbl_error *err);
cbl_status cbl_units_check(cbl_levels trained, const cbl_model *model, cbl_source *cube, cbl_error *err);
/* Refuses to train on cubes together if their levels differ by more than those of water and snow do. */
cbl_status cbl_units_agree(cbl_source *const *cubes, int count, cbl_error *err);
