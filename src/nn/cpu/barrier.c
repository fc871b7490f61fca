#include "nn/cpu/barrier.h"

#include <omp.h>

#include "base/progress.h"

/* About the time by which the threads of one layer normally differ. */
static const double spin_seconds = 200e-6;

void cbl_barrier_wait(cbl_barrier *barrier)
{
    unsigned round = barrier->round;
    if (++barrier->arrived == omp_get_num_threads()) {
        barrier->arrived = 0;
        pthread_mutex_lock(&barrier->lock);
        barrier->round++;
        pthread_cond_broadcast(&barrier->released);
        pthread_mutex_unlock(&barrier->lock);
        return;
    }
    for (double start = cbl_now(); cbl_now() - start < spin_seconds;)
        if (barrier->round != round) return;
    pthread_mutex_lock(&barrier->lock);
    while (barrier->round == round) pthread_cond_wait(&barrier->released, &barrier->lock);
    pthread_mutex_unlock(&barrier->lock);
}
