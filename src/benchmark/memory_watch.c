#include "benchmark/memory_watch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

static const struct timespec interval = {.tv_nsec = 4000000};

static double resident_bytes(void)
{
    char text[64];
    FILE *file = fopen("/proc/self/statm", "re");
    const char *second = file && fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    if (file) fclose(file);
    return second ? strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) : NAN;
}

static void *sample(void *context)
{
    cbl_memory_watch *watch = context;
    do {
        watch->peak_bytes = fmax(watch->peak_bytes, resident_bytes());
        nanosleep(&interval, NULL);
    } while (watch->is_running);
    return NULL;
}

void cbl_memory_watch_start(cbl_memory_watch *watch)
{
#ifdef __GLIBC__
    /* Return freed memory to the system, so that earlier work does not count towards this peak. */
    malloc_trim(0);
#endif
    watch->peak_bytes = NAN;
    watch->is_running = true;
    if (pthread_create(&watch->thread, NULL, sample, watch) != 0) watch->is_running = false;
}

double cbl_memory_watch_stop(cbl_memory_watch *watch)
{
    if (!watch->is_running) return NAN;
    watch->is_running = false;
    pthread_join(watch->thread, NULL);
    return watch->peak_bytes;
}
