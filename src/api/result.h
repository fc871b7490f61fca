/* The inside of cbl_result. */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct cbl_result {
    json_t *object;
    char *text;
};

/* Takes a reference to `object`. */
cbl_status cbl_result_new(cbl_result **result, json_t *object, cbl_error *err);
