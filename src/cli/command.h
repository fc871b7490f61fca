/* The interface of a command of the tool. Its flags are the options of its operation in the library.
 * commands/degrade.c is a short example. */
#pragma once

#include "api/call.h"

/* What a command passes to its public function. */
typedef struct {
    const char *const *args; /* the value of -o comes last; an optional argument that is absent is NULL */
    int count;
    const cbl_options *options;
    cbl_result **result;
} cbl_invocation;

typedef struct {
    const char *name; /* one or two words */
    /* Shown in the help, and checked: "IN OUT", "[NAME]" for an optional one, "CUBE..." for one or more,
     * and " -o MODEL" at the end for an output that is named by a flag. */
    const char *arguments;
    const char *summary; /* one short line for the list of commands */
    const char *details; /* a paragraph for its own help; may be NULL */
    const char *example; /* whole command lines, separated by \n */
    cbl_status (*run)(const cbl_invocation *call, cbl_error *err);
    void (*print)(const json_t *result); /* NULL for cbl_print_object; see cli/print.h */
    /* Replaces `run` when the last argument is an output folder. May be NULL. */
    cbl_status (*run_many)(const char *const *cubes, int count, const char *folder,
                           const cbl_options *options, cbl_result **result, cbl_error *err);
    bool shares_runs; /* MPI ranks divide its runs, as they divide the cubes of run_many */
} cbl_command;

#define CBL_COMMAND(id)                                                                                      \
    extern const cbl_command cbl_command_##id;                                                               \
    extern const cbl_operation cbl_operation_##id;
#include "cli/commands/list.h"
#undef CBL_COMMAND

typedef struct {
    const cbl_command *command;
    const cbl_operation *operation;
} cbl_command_entry;

/* All commands, in the order of the help. Ends with {0}. */
extern const cbl_command_entry cbl_commands[];
