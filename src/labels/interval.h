/* A confidence interval for an accuracy. The pixels of one region tend to be right or wrong together, so
 * the bootstrap resamples regions and not pixels. */
#pragma once

#include "base/error.h"

/* The tested pixels of one independent unit, such as a region, and how many of them are right. */
typedef struct {
    double pixels, right;
} cbl_unit_score;

/* A 95% interval for the share that is right, over at least one unit. It may merge the units in place. */
void cbl_accuracy_interval(double interval[2], cbl_unit_score *units, int count, int seed);
