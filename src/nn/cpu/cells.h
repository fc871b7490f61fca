/* One step of each recurrent cell, for a few samples. nn/recurrent.h has the formulas. */
#pragma once

#include "kernels/kernels.h"
#include "nn/recurrent.h"

enum { CBL_MAX_GATES = 4 };

/* A plane is rows x units. Each time step stores a run of planes: its gates first, its state last. */
typedef struct {
    const cbl_kernels *kernels;
    int rows, units;
    size_t plane;
    float *const *packed, *const *transposed; /* U and U', for each gate */
    const float *leaks;                       /* s(leak), or NULL */
    const float *before;                      /* the planes of the previous time step */
    float *now;

    /* Gradients. */
    float *gates;    /* of a(g), a plane for each gate */
    float *state;    /* of h */
    float *carried;  /* of the LSTM's c, and free for the other cells to use */
    float *u, *leak; /* sums, of those parameters' shapes */
} cbl_cell_step;

typedef struct {
    int planes;
    /* Completes `now`, whose gates hold x W + b. */
    void (*forward)(const cbl_cell_step *step);
    /* Sets `gates`, takes `state` and `carried` one step back, and adds to the sums. */
    void (*backward)(const cbl_cell_step *step);
} cbl_cell;

extern const cbl_cell cbl_cells[]; /* by cbl_cell_kind */
