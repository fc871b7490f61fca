#include "base/job.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/system_limits.h"

/* What the process takes before any work, mostly for GDAL's libraries. The build for boards sets a lower
 * figure. */
#ifndef CBL_PROGRAM_MB
#define CBL_PROGRAM_MB 64
#endif
enum { PROGRAM_BYTES = CBL_PROGRAM_MB << 20, BARE_PROGRAM_BYTES = 18 << 20, MIN_WORK_BYTES = 16 << 20 };

const cbl_option cbl_job_option_table[] = {
    {CBL_FIELD(cbl_job, threads, INT), .min = 1, .max = 1024,
     .help = "threads to use (default: one for each core)"},
    {CBL_FIELD(cbl_job, ram, BYTES),
     .help = "memory for the whole process, such as 512M or 2G (default: half of the machine's)"},
    {CBL_FIELD(cbl_job, tile, INT), .min = 1, .max = 1 << 24,
     .help = "side of a tile in pixels (default: from the budget)"},
    {CBL_FIELD(cbl_job, seed, INT), .initial = "0", .min = 0, .max = INT_MAX,
     .help = "seed of everything random"},
    {CBL_FIELD(cbl_job, overwrite, SWITCH), .help = "replace outputs that exist"},
    {0},
};

const cbl_option cbl_device_option_table[] = {
    {CBL_FIELD(cbl_job, device, CHOICE), .initial = "auto",
     .choices = (const char *const[]){"auto", "cpu", "cuda", NULL},
     .help = "where networks run; cuda is an NVIDIA GPU and is experimental, so auto takes the processor"},
    {CBL_FIELD(cbl_job, gpu, INT), .initial = "0", .min = 0, .max = 1 << 20, .placeholder = "N",
     .help = "which GPU to take, where there are several"},
    {0},
};

const cbl_option cbl_network_option_table[] = {
    {CBL_FIELD(cbl_job, precision, CHOICE), .initial = "auto",
     .choices = (const char *const[]){"auto", "fp32", "bf16", NULL},
     .help = "arithmetic of networks; auto trains in bf16 where the device has it, and runs in fp32"},
    {CBL_FLAG("profile", cbl_job, profiles, SWITCH),
     .help = "list the time and GFLOP/s of each layer of a network"},
    {0},
};

void cbl_job_free(cbl_job *job)
{
    job->files = NULL;
    job->memory_files = NULL;
    cbl_pool_free(&job->pool);
}

static _Thread_local const cbl_listener *thread_listener;

void cbl_set_thread_listener(const cbl_listener *listener)
{
    thread_listener = listener;
}

const cbl_listener *cbl_current_listener(const cbl_job *job)
{
    return thread_listener ? thread_listener : &job->listener;
}

void cbl_notice(const cbl_job *job, const char *format, ...)
{
    const cbl_listener *listener = cbl_current_listener(job);
    if (!listener->notice) return;
    char message[sizeof(cbl_error)];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    listener->notice(listener->user, message);
}

typedef struct {
    char text[32];
} size_text;

/* Writes a size as --ram takes it, rounded up. */
static size_text format_size(double bytes)
{
    const char *unit = "KMGT";
    double amount = bytes / 1024;
    for (; amount >= 1024 && unit[1]; unit++) amount /= 1024;
    size_text size;
    snprintf(size.text, sizeof size.text, "%g%c", ceil(amount * 10) / 10, *unit);
    return size;
}

static double processor_quota;

static void read_processor_quota(void)
{
    processor_quota = getenv("OMP_NUM_THREADS") ? INFINITY : ceil(cbl_processor_quota(""));
}

cbl_job cbl_job_default(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_processor_quota);
    double bytes = fmin(cbl_physical_memory(), fmax(cbl_free_address_space(), 2.0 * MIN_WORK_BYTES));
    return (cbl_job){.threads = (int)fmin(omp_get_max_threads(), processor_quota),
                     .ram = (size_t)fmin(bytes / 2, (double)(SIZE_MAX / 2))};
}

static double stack_bytes(void)
{
    size_t bytes = 0;
    pthread_attr_t attributes;
    if (!pthread_attr_init(&attributes)) {
        pthread_attr_getstacksize(&attributes, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return (double)bytes;
}

/* OpenMP ends the process if it cannot map a thread's stack. So the stacks get a quarter of the free address
 * space, and the work at most the rest. The thread that reads and writes has a team of its own, which makes
 * two stacks for each of the job's threads. */
static void fit_address_space(cbl_job *job)
{
    const double free_bytes = cbl_free_address_space();
    if (isinf(free_bytes)) return;
    const double threads = fmax(1, floor(free_bytes / 4 / (2 * stack_bytes()))),
                 ram = fmax(free_bytes * 3 / 4, MIN_WORK_BYTES);
    if (job->threads > threads) {
        cbl_notice(job, "ulimit -v or -d leaves room for %.0f of the %d threads", threads, job->threads);
        job->threads = (int)threads;
    }
    if ((double)job->ram > ram) {
        const size_text size = format_size(ram);
        cbl_notice(job, "ulimit -v or -d lowers the memory budget to %s", size.text);
        job->ram = (size_t)ram;
    }
}

static size_t program_allowance(const cbl_job *job)
{
    return job->loads_no_libraries ? CBL_MIN(BARE_PROGRAM_BYTES, PROGRAM_BYTES) : PROGRAM_BYTES;
}

void cbl_job_allow_for_program(cbl_job *job)
{
    fit_address_space(job);
    job->program_bytes = CBL_MIN(job->ram - CBL_MIN(job->ram, MIN_WORK_BYTES), PROGRAM_BYTES);
    job->ram -= job->program_bytes;
}

void cbl_job_allow_for_no_libraries(cbl_job *job)
{
    job->loads_no_libraries = true;
    const size_t spare = job->program_bytes - CBL_MIN(job->program_bytes, program_allowance(job));
    job->program_bytes -= spare;
    job->ram += spare;
}

cbl_status cbl_require_memory(const cbl_job *job, double bytes, const char *what, cbl_error *err)
{
    if (bytes <= (double)job->ram) return CBL_OK;
    bytes += (double)job->held_bytes;
    size_text needed = format_size(bytes + (bytes > MIN_WORK_BYTES ? (double)program_allowance(job) : 0));
    size_text budget = format_size((double)(job->ram + job->held_bytes + job->program_bytes));
    return cbl_fail(err, CBL_ERR_MEMORY, "%s needs %s of memory, but the budget is %s; raise it with --ram%s",
                    what, needed.text, budget.text,
                    bytes > cbl_free_address_space() * 3 / 4 ? ", and raise ulimit -v or -d" : "");
}

typedef struct {
    cbl_job *job;
    size_t bytes;
} reservation;

static void release_reservation(void *item)
{
    const reservation *held = item;
    held->job->ram += held->bytes;
    held->job->held_bytes -= held->bytes;
}

cbl_status cbl_hold_memory(cbl_job *job, cbl_pool *pool, double bytes, const char *what, cbl_error *err)
{
    CBL_TRY(cbl_require_memory(job, bytes, what, err));
    reservation *held = cbl_pool_alloc_finalised(pool, sizeof *held, release_reservation);
    if (!held) return cbl_out_of_memory(err);
    *held = (reservation){job, (size_t)bytes};
    job->ram -= held->bytes;
    job->held_bytes += held->bytes;
    return CBL_OK;
}
