/* Where the threads of a team wait for each other.
 *
 * OpenMP's own barrier spins for milliseconds. When another program holds one of the cores, the thread that
 * spins keeps its own from the thread that it waits for, and two threads run slower than one. This one spins
 * about as long as a layer's threads normally differ, and then sleeps. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    atomic_int arrived;
    atomic_uint round;
    pthread_mutex_t lock;
    pthread_cond_t released;
} cbl_barrier;

#define CBL_BARRIER_INITIALISER                                                                              \
    {                                                                                                        \
        0, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER                                            \
    }

/* Every thread of the calling OpenMP team must call it. */
void cbl_barrier_wait(cbl_barrier *barrier);
