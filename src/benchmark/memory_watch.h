/* Measures the process's peak memory during some work. Resetting the system's own peak would affect the host
 * program, so a thread samples the resident size instead. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    pthread_t thread;
    atomic_bool is_running;
    double peak_bytes;
} cbl_memory_watch;

void cbl_memory_watch_start(cbl_memory_watch *watch);
/* Returns the peak in bytes, or NaN if the watch was never started or the system does not tell. */
double cbl_memory_watch_stop(cbl_memory_watch *watch);
