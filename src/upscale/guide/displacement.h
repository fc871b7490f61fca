/* Fits a displacement to what small blocks of an image say about it, with the simplest model that does as
 * well as any on blocks that were held out. */
#pragma once

#include "imaging/warp.h"

enum { CBL_DISPLACEMENT_FOLDS = 4 };

/* Displacing the block by d costs d' H d / 2 - pull . d, as a negative log-likelihood. */
typedef struct {
    cbl_point at;
    double xx, xy, yy; /* H */
    cbl_point pull;
    int fold, pixels;
} cbl_block_cost;

typedef enum {
    CBL_NO_DISPLACEMENT,
    CBL_SHIFT,
    CBL_SIMILARITY, /* a shift, a rotation and a change of scale */
    CBL_AFFINE,
    CBL_SMOOTH, /* a spline, with a penalty on its bending as in a thin plate */
} cbl_displacement_kind;

typedef struct {
    cbl_displacement_kind kind;
    double stiffness; /* of CBL_SMOOTH, relative to the blocks' mean H for each node */
} cbl_displacement_model;

typedef struct {
    const cbl_block_cost *blocks;
    int count;
} cbl_block_costs;

/* `spline` gives the grid. No model richer than `richest` is tried. */
cbl_status cbl_choose_displacement(cbl_displacement_model *model, cbl_block_costs costs,
                                   const cbl_spline *spline, cbl_displacement_kind richest, cbl_error *err);
/* Sets the spline's nodes. */
cbl_status cbl_fit_displacement(cbl_spline *spline, cbl_block_costs costs, cbl_displacement_model model,
                                cbl_error *err);
