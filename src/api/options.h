/* The inside of cbl_options: names and values, not yet checked against any table. */
#pragma once

#include "api/call.h"

typedef struct {
    const char *name, *value;
} cbl_setting;

struct cbl_options {
    cbl_setting *settings;
    int count;
    cbl_listener listener;
    struct cbl_crew *crew; /* see api/crew.h */
    cbl_pool pool;
};

/* Fills an operation's state and job, which borrow the texts. `options` may be NULL. */
cbl_status cbl_options_bind(const cbl_options *options, const cbl_operation *operation, void *state,
                            cbl_job *job, cbl_error *err);
