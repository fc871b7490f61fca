/* The inside of cbl_result. */
#pragma once

#include <jansson.h>

#include "base/memory_file.h"

struct cbl_result {
    json_t *object;
    char *text;
    cbl_memory_file *outputs;
    cbl_pool pool;
};

/* Takes a reference to `object`, and the contents of the outputs among `memory_files`. */
cbl_status cbl_result_new(cbl_result **result, json_t *object, cbl_memory_file *memory_files, cbl_error *err);
