/* Runs the built tool as a user would. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "support/files.h"

/* The texts last until the test ends, and `json` until the next run. */
typedef struct {
    int code; /* the exit code, or 128 + the signal that ended it */
    const char *out, *err;
    json_t *json; /* stdout, parsed; NULL when it is not JSON */
} tool_run;

#define TOOL_ARGS(...) ((const char *const[]){TOOL_PATH, __VA_ARGS__, NULL})

/* Each takes the arguments, one string each: run_ok("info", path, "--json"). */
#define run_tool(...) run_program(TOOL_ARGS(__VA_ARGS__))
/* The test fails unless the tool exits with 0. */
#define run_ok(...) check_run(run_tool(__VA_ARGS__), 0, "", __FILE__, __LINE__)
/* The test fails unless the tool exits with `code`, says `words` on stderr and prints nothing on stdout. */
#define run_fails(code, words, ...) check_run(run_tool(__VA_ARGS__), code, words, __FILE__, __LINE__)

#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)

/* A number at the top level of the run's JSON. The test fails without it. */
double run_number(tool_run run, const char *key);

/* `args` starts with the program's path and ends with NULL. */
tool_run run_program(const char *const *args);
/* The two halves of run_program, for a test that acts in between. One program runs at a time. */
pid_t start_program(const char *const *args);
tool_run finish_program(pid_t child);

tool_run check_run(tool_run run, int code, const char *words, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);
