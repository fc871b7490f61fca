/* The few MPI functions that the tool needs. They are in a separate module that is loaded only under a
 * launcher, because MPI's libraries take memory and install signal handlers as they load. It also spares
 * packages a dependency on MPI. */
#pragma once

#include <stdbool.h>

#define CBL_MPI_MODULE "cubelens-mpi.so"

/* MPI ends the job on any error. One thread may call at a time. */
typedef struct {
    /* Starts MPI. Returns false if it cannot be called from a second thread. */
    bool (*start)(int *rank, int *size);
    /* An all-gather: every rank receives `bytes` from each rank. */
    void (*exchange)(const void *own, void *all, int bytes);
    void (*send)(int rank, const char *text);
    /* Returns the next text that has arrived, which the caller frees, or NULL if there is none. It never
     * waits. */
    char *(*poll)(int *rank);
    /* Shuts MPI down, after waiting until all ranks have called it. */
    void (*finish)(void);
} cbl_mpi_functions;

extern const cbl_mpi_functions cbl_mpi;
