/* The inside of cbl_result. */
#pragma once

#include <jansson.h>

#include "base/slot.h"

struct cbl_result {
    json_t *object;
    char *text;
    cbl_slot *outputs;
    cbl_pool pool;
};

/* Takes a reference to `object`, and the contents of the outputs among `slots`. */
cbl_status cbl_result_new(cbl_result **result, json_t *object, cbl_slot *slots, cbl_error *err);
