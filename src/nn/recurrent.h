/* The recurrent layer. It reads a sample's positions in order, starting from a state of zeros, and its result
 * has the state after each. With x the position's channels, h the state before, s the sigmoid, and
 * a(g) = x W[g] + h U[g] + b[g] for gate g:
 *     plain    h <- tanh a(0)
 *     LSTM     i = s(a(0)), o = s(a(1)), f = s(a(2) + 1), c <- f c + i tanh a(3), h <- o tanh c
 *     GRU      z = s(a(0)), r = s(a(1)), n = tanh(x W[2] + (r h) U[2] + b[2]), h <- (1 - z) h + z n
 *     PRetanh  a GRU whose n, where negative, is multiplied by s(leak)
 * The 1 starts the forget gate open. NAME.weight (W) is gates x inputs x units, NAME.recurrent (U) is
 * gates x units x units, NAME.bias (b) is gates x units, and NAME.leak has one value a unit. */
#pragma once

#include "nn/graph.h"

typedef enum { CBL_CELL_PLAIN, CBL_CELL_LSTM, CBL_CELL_GRU, CBL_CELL_PRETANH } cbl_cell_kind;
extern const char *const cbl_cell_names[]; /* ends with NULL */

/* The places of the parameters in a node. Only PRetanh has a leak. */
enum { CBL_CELL_WEIGHT, CBL_CELL_RECURRENT, CBL_CELL_BIAS, CBL_CELL_LEAK, CBL_CELL_PARAMS };

/* The op's attributes. */
typedef struct {
    int cell; /* a cbl_cell_kind */
    int units;
} cbl_recurrence;

int cbl_recurrent(cbl_graph *graph, const char *name, int x, cbl_cell_kind cell, int units);
