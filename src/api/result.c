#include "api/result.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

cbl_status cbl_result_new(cbl_result **result, json_t *object, cbl_error *err)
{
    /* With DBL_DIG digits, a decimal that was typed comes back as typed: 0.1, not 0.10000000000000001. */
    char *text = json_dumps(object, JSON_REAL_PRECISION(DBL_DIG));
    *result = text ? malloc(sizeof **result) : NULL;
    if (!*result) {
        free(text);
        return cbl_out_of_memory(err);
    }
    **result = (cbl_result){json_incref(object), text};
    return CBL_OK;
}

const char *cbl_result_json(const cbl_result *result)
{
    return result->text;
}

double cbl_result_number(const cbl_result *result, const char *key)
{
    const json_t *value = json_object_get(result->object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

void cbl_result_free(cbl_result *result)
{
    if (!result) return;
    json_decref(result->object);
    free(result->text);
    free(result);
}
