/* MPI's ranks as a shared. Rank 0 works like the others, while a thread of it answers their requests. */
#pragma once

#include <pthread.h>

#include "api/ranks.h"
#include "cli/console.h"
#include "cli/mpi/launch.h"

/* It must not move once it is open. */
typedef struct {
    cbl_ranks shared;
    const cbl_launch *launch;
    cbl_console *console;
    bool quiet;

    /* The rest is rank 0's. */
    pthread_t server;
    bool is_serving;
    _Atomic bool has_begun, is_stopped;
    _Atomic int next_piece;
    json_t *results;
    cbl_status failure; /* the first of another rank */
    cbl_error cause;
} cbl_mpi_ranks;

/* The launch must have started MPI. Only rank 0 keeps its console's progress. */
cbl_status cbl_ranks_open(cbl_mpi_ranks *ranks, const cbl_launch *launch, cbl_console *console,
                          cbl_error *err);
/* Takes the outcome of this rank's call; `result` may be NULL. Sleeps until every rank has one.
 */
void cbl_ranks_close(cbl_mpi_ranks *ranks, cbl_status status, const json_t *result, const cbl_error *err);
