/* Implements cbl_ranks with MPI. Rank 0 works like the others, while a second thread in it hands out the work
 * items. */
#pragma once

#include <pthread.h>

#include "api/ranks.h"
#include "cli/console.h"
#include "cli/mpi/launch.h"

/* The struct must not move once it is open. */
typedef struct {
    cbl_ranks base;
    const cbl_launch *launch;
    cbl_console *console;
    bool quiet;

    /* Only rank 0 uses the rest. */
    pthread_t server;
    bool is_serving;
    _Atomic bool has_begun, is_stopped;
    _Atomic int next_item;
    json_t *results;
    cbl_status failure; /* the first failure that another rank reported */
    cbl_error cause;
} cbl_mpi_ranks;

/* The launch must have started MPI. Only rank 0 goes on showing progress. */
cbl_status cbl_ranks_open(cbl_mpi_ranks *ranks, const cbl_launch *launch, cbl_console *console,
                          cbl_error *err);
/* Passes on the outcome of this rank's call, and waits until every rank has finished. `result` may be
 * NULL. */
void cbl_ranks_close(cbl_mpi_ranks *ranks, cbl_status status, const json_t *result, const cbl_error *err);
