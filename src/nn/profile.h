/* Where a network's time goes, for the job's profile. */
#pragma once

#include "nn/op.h"

typedef enum { CBL_FORWARD, CBL_BACKWARD, CBL_DIRECTIONS } cbl_direction;

typedef struct {
    double seconds, runs;
} cbl_timing;

/* Adds a step's timings to the job's profile. Steps of one name share a row. */
void cbl_profile_step(const cbl_job *job, const cbl_step *step, const cbl_timing timings[CBL_DIRECTIONS]);
