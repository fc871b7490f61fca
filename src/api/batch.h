/* An operation with one input and one output, repeated for many inputs with one model.
 * docs/many-cubes.md gives the rules. */
#pragma once

#include "api/call.h"
#include "model/model.h"

/* Part of the operation's state, and described by cbl_batch_option_table. */
typedef struct {
    const char *format;
    cbl_model *model; /* while one of many inputs is worked on: the model to borrow, if there is one */
} cbl_batch_options;

extern const cbl_option cbl_batch_option_table[];

/* For the operation's own `run`: refuses these options where the output is one file. */
cbl_status cbl_batch_refuse_options(const cbl_batch_options *options, cbl_error *err);

typedef struct {
    const cbl_operation *operation;
    bool writes_maps;
    /* Refuses what is wrong whatever the input, and loads the model, which stays the state's. */
    cbl_status (*prepare)(cbl_call *call, void *state, cbl_model **model, cbl_error *err);
} cbl_batch_command;

/* As cbl_upscale_many. */
cbl_status cbl_batch_run(const cbl_batch_command *task, const char *const *cubes, int count,
                         const char *folder, const cbl_options *options, cbl_result **result, cbl_error *err);
