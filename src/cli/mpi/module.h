/* The little of MPI that the tool needs. It is a module of its own, loaded only under a launcher: MPI's
 * libraries take memory and install signal handlers as they load, and a package need not depend on them. */
#pragma once

#include <stdbool.h>

#define CBL_MPI_MODULE "cubelens-mpi.so"

/* MPI ends the job on any error. One thread may call at a time. */
typedef struct {
    /* False where MPI cannot be called from a second thread. */
    bool (*start)(int *rank, int *size);
    /* Gives every rank `bytes` from each. */
    void (*exchange)(const void *own, void *all, int bytes);
    void (*send)(int rank, const char *text);
    /* The next text that has arrived, which the caller frees; or NULL, at once. */
    char *(*poll)(int *rank);
    /* Waits until all ranks have called it. */
    void (*finish)(void);
} cbl_mpi_functions;

extern const cbl_mpi_functions cbl_mpi;
