/* Chooses the windows that stand for a scene which is too large to read whole. They depend on neither the
 * tiles nor the threads.
 *
 * What makes a window valid differs from one caller to the next, so the caller reads it and reports back:
 *
 *     while (cbl_sampler_next(&sampler, &window))
 *         if (the window has data) cbl_sampler_accept(&sampler, 1);
 *
 * The sampler offers windows until enough are accepted, or it has no more. */
#pragma once

#include "base/random.h"
#include "cube/cube.h"

/* Another order gives other statistics, so a caller that changes its order changes its results. */
typedef enum {
    /* Roberts's R2 sequence. It starts at the centre, and covers the scene evenly wherever it stops. */
    CBL_SAMPLE_SPREAD,
    /* Windows that never overlap, for fits in which no pixel may count twice. They lie on a lattice from edge
     * to edge, and the first few are far apart. `tries` is at most cbl_count_disjoint. */
    CBL_SAMPLE_DISJOINT,
    /* A square grid, row by row. `tries` is a square number. */
    CBL_SAMPLE_GRID,
    /* Tiles drawn at random, in the order of the file. Those at the bottom and right may be smaller. */
    CBL_SAMPLE_RANDOM,
} cbl_sampling_order;

/* The state of CBL_SAMPLE_RANDOM, which several scenes may share: the count of all their tiles that are
 * still to come, and how many of those to draw. */
typedef struct {
    cbl_random random;
    double tiles_left;
    size_t draws_left;
} cbl_tile_draw;

typedef struct {
    cbl_sampling_order order;
    cbl_window scene;
    int rows, cols; /* of a window; cut to the scene */
    size_t wanted;  /* in the units of cbl_sampler_accept; 0 for no limit */
    int tries;      /* the number of windows to offer, at most; not for CBL_SAMPLE_RANDOM */
    /* If not 0, and every try has failed, the whole scene is searched in tiles of this width. That finds a
     * small field inside no-data. The tiles at the bottom and right may be smaller. */
    int search_cols;
    cbl_tile_draw *draw; /* for CBL_SAMPLE_RANDOM */

    /* The rest starts zeroed. */
    int tried;
    size_t accepted;
    cbl_window tile; /* the last one of a search or a random draw */
} cbl_sampler;

/* False when there are no more windows, or no more are wanted. Do not call it again after that. */
bool cbl_sampler_next(cbl_sampler *sampler, cbl_window *window);

/* Counts the last window as `amount` towards what is wanted: usually 1, or else its valid pixels. */
static inline void cbl_sampler_accept(cbl_sampler *sampler, size_t amount)
{
    sampler->accepted += amount;
}

/* How many windows of rows x cols, which must fit in the scene, CBL_SAMPLE_DISJOINT has. */
int cbl_count_disjoint(cbl_window scene, int rows, int cols);
/* What a scene adds to the `tiles_left` of a draw. */
double cbl_count_tiles(cbl_window scene, int rows, int cols);
