/* A list of the defects that defects.h has found. */
#pragma once

#include "cube/cube.h"

typedef struct {
    int row, col, band;
    float value, estimate;
} cbl_defect;

/* It starts zeroed. */
typedef struct {
    cbl_defect *items;
    size_t count, capacity;
    bool failed; /* memory ran out */
} cbl_defects;

void cbl_defects_free(cbl_defects *defects);
void cbl_defects_add(cbl_defects *defects, cbl_defect defect);
/* Adds those of `from` that lie in a window. */
void cbl_defects_add_within(cbl_defects *defects, const cbl_defects *from, cbl_window window);
void cbl_defects_sort(cbl_defects *defects);

/* The next three functions need the list sorted. */
void cbl_defects_forget_above(cbl_defects *defects, int row);
/* Writes the estimates of those that lie in the tile. */
void cbl_defects_replace(const cbl_defects *defects, cbl_tile *tile);
/* Adds each defect's excess to the pixels of `out` that lie over it. */
void cbl_defects_put_back(const cbl_defects *defects, int scale, cbl_tile *out);

/* Cuts `value` at zero, unless `known` is negative. */
static inline float cbl_not_negative_unless(float value, float known)
{
    return known < 0 || value > 0 ? value : 0;
}
