/* The state of a training run, and its file. It holds no random state, since random numbers follow from the
 * seed and the step. */
#pragma once

#include "nn/history.h"
#include "nn/params.h"

typedef struct {
    cbl_params *params;
    cbl_params moments; /* the optimisers' running means */
    json_t *identity;   /* what a resumed run must share with this one */
    int step;
    double seconds, loss;
    cbl_loss_history history;
    bool finished;
} cbl_checkpoint;

cbl_status cbl_checkpoint_write(const cbl_checkpoint *state, const char *path, cbl_error *err);
/* Refuses the file of a run with another identity. */
cbl_status cbl_checkpoint_read(cbl_checkpoint *state, const char *path, cbl_error *err);
/* True for the valid file of a run that reached its end, which a new run may replace. */
bool cbl_checkpoint_is_finished(const char *path);
