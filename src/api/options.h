/* The inside of cbl_options: names and values, not yet checked against any table. */
#pragma once

#include "api/operation.h"
#include "base/memory_file.h"

typedef struct {
    const char *name, *value;
} cbl_setting;

struct cbl_options {
    cbl_setting *settings;
    int count;
    cbl_listener listener;
    struct cbl_ranks *ranks; /* see api/ranks.h */
    cbl_memory_file *memory_files;
    cbl_pool pool;
};

/* `options` may be NULL. */
bool cbl_options_has(const cbl_options *options, const char *name);
/* New options with the same content. `options` may be NULL. Free *copy even after a failure. */
cbl_status cbl_options_copy(cbl_options **copy, const cbl_options *options, cbl_error *err);

/* Fills an operation's state and job, which borrow the texts. `options` may be NULL. */
cbl_status cbl_options_bind(const cbl_options *options, const cbl_operation *operation, void *state,
                            cbl_job *job, cbl_error *err);
