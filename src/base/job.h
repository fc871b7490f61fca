/* What one call of the library works within: its limits, its listener and the files it has touched. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/option.h"
#include "base/pool.h"

typedef enum { CBL_PRECISION_AUTO, CBL_PRECISION_FP32, CBL_PRECISION_BF16 } cbl_precision;
typedef enum { CBL_DEVICE_AUTO, CBL_DEVICE_CPU, CBL_DEVICE_CUDA } cbl_device_choice;
enum { CBL_GPU_NAME_BYTES = 128 };

typedef struct {
    int threads; /* at least 1: every parallel region says num_threads(job->threads) */
    size_t ram;  /* what is left of the memory budget for the work, in bytes */
    int tile;    /* the side of a tile's core, or 0 to choose from the budget */
    int seed;
    bool overwrite;
    int precision;  /* of networks, a cbl_precision */
    int device;     /* where networks run, a cbl_device_choice */
    int gpu;        /* which of the GPUs to take; the numbers wrap around, so that ranks can share them out */
    char *used_gpu; /* If not NULL, it has CBL_GPU_NAME_BYTES, and gets the name of any GPU that a network
                       runs on. */
    bool profiles;
    json_t *profile; /* with `profiles`, a list to which each network adds its layers when it is freed */
    size_t program_bytes, held_bytes; /* the parts of the budget that are not in `ram` */
    bool loads_no_libraries;
    cbl_listener listener;
    json_t *notices; /* the texts that the listener has had so far; see api/notices.h. May be NULL. */
    struct cbl_job_file *files;           /* see base/output.h */
    struct cbl_file_hooks *hooks;         /* see base/output.h; may be NULL */
    struct cbl_memory_file *memory_files; /* see base/memory_file.h */
    cbl_pool pool;                        /* lives as long as the call */
} cbl_job;

/* The options that fill a cbl_job. */
extern const cbl_option cbl_job_option_table[], cbl_network_option_table[], cbl_device_option_table[];

/* Every core, and half of the memory that the process may use. */
cbl_job cbl_job_default(void);
/* Takes what the process itself needs out of `ram`, once the options are set. */
void cbl_job_allow_for_program(cbl_job *job);
/* Gives most of that back, for a job that loads no library such as GDAL. */
void cbl_job_allow_for_no_libraries(cbl_job *job);
void cbl_job_free(cbl_job *job);

/* Sends the notices and progress of the calling thread to `listener`, in place of the job's own, until it is
 * called with NULL. A worker thread uses this, since the user's listener must only run on the user's thread.
 */
void cbl_set_thread_listener(const cbl_listener *listener);
const cbl_listener *cbl_current_listener(const cbl_job *job);

/* Tells the user something that is worth knowing, but is no failure. */
void cbl_notice(const cbl_job *job, const char *format, ...) CBL_PRINTF(2);
/* Fails when `bytes` exceed the budget, saying what needs how much, and how to allow it. */
cbl_status cbl_require_memory(const cbl_job *job, double bytes, const char *what, cbl_error *err);
/* The same, and takes them out of job->ram until `pool` is freed, which must come before the job's end. For
 * what stays in memory beside the tiles, such as a file that is held whole. */
cbl_status cbl_hold_memory(cbl_job *job, cbl_pool *pool, double bytes, const char *what, cbl_error *err);
