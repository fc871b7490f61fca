/* A benchmark's calls of the public API. */
#pragma once

#include "benchmark/bench.h"

typedef struct {
    cbl_status (*function)(const char *const *paths, int count, const cbl_options *options,
                           cbl_result **result, cbl_error *err);
    const char *const *paths;
    int count;
    const json_t *flags;     /* by name; an object gives KEY=VALUE for each member, and null nothing */
    const char *files[3][2]; /* more flags and their paths, which JSON might not hold; any may be NULL */
    bool is_measured;        /* adds "seconds", "memory_mb" and "threads" to the result */
} cbl_bench_command;

/* Defines such a function for cbl_NAME, which takes two paths. */
#define CBL_TWO_PATHS(name)                                                                                  \
    static cbl_status name(const char *const *paths, int count, const cbl_options *options,                  \
                           cbl_result **result, cbl_error *err)                                              \
    {                                                                                                        \
        (void)count;                                                                                         \
        return cbl_##name(paths[0], paths[1], options, result, err);                                         \
    }

/* A plain value as an option takes it. */
const char *cbl_bench_value(cbl_bench *bench, const json_t *value);
/* With the job's limits and listener. It overwrites its outputs. */
cbl_status cbl_bench_call(cbl_bench *bench, const cbl_bench_command *command, json_t **result,
                          cbl_error *err);
/* The description of a method, from cbl_methods. Fails unless it has this task. */
cbl_status cbl_bench_method(cbl_bench *bench, const char *name, const char *task, json_t **method,
                            cbl_error *err);
/* A checksum of the value's text. */
const char *cbl_bench_digest(cbl_bench *bench, const json_t *value);
/* That of the defaults in a method's description, which a later build might change. */
const char *cbl_bench_defaults(cbl_bench *bench, const json_t *method);
/* The job's, as --precision takes it. */
const char *cbl_bench_precision(const cbl_bench *bench);
