#include "api/result.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static cbl_status fill(cbl_result *result, json_t *object, cbl_slot *slots, cbl_error *err)
{
    result->object = json_incref(object);
    /* With DBL_DIG digits, a decimal that was typed comes back as typed: 0.1, not 0.10000000000000001. */
    if (!(result->text = json_dumps(object, JSON_REAL_PRECISION(DBL_DIG)))) return cbl_out_of_memory(err);
    for (cbl_slot *slot = slots; slot; slot = slot->next) {
        if (!slot->is_output) continue;
        CBL_TRY(cbl_slot_put(&result->outputs, slot, &result->pool, err));
        slot->pool = (cbl_pool){0};
    }
    return CBL_OK;
}

cbl_status cbl_result_new(cbl_result **result, json_t *object, cbl_slot *slots, cbl_error *err)
{
    if (!(*result = calloc(1, sizeof **result))) return cbl_out_of_memory(err);
    const cbl_status status = fill(*result, object, slots, err);
    if (!status) return CBL_OK;
    cbl_result_free(*result);
    *result = NULL;
    return status;
}

const char *cbl_result_json(const cbl_result *result)
{
    return result ? result->text : "null";
}

double cbl_result_number(const cbl_result *result, const char *key)
{
    const json_t *value = result ? json_object_get(result->object, key) : NULL;
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const cbl_image *cbl_result_image(const cbl_result *result, const char *name)
{
    const cbl_slot *slot = result ? cbl_slot_named(result->outputs, name) : NULL;
    return slot && slot->image.data ? &slot->image : NULL;
}

const void *cbl_result_model(const cbl_result *result, const char *name, size_t *size)
{
    const cbl_slot *slot = result ? cbl_slot_named(result->outputs, name) : NULL;
    if (size) *size = slot ? slot->model_size : 0;
    return slot ? slot->model : NULL;
}

void cbl_result_free(cbl_result *result)
{
    if (!result) return;
    json_decref(result->object);
    free(result->text);
    cbl_pool_free(&result->pool);
    free(result);
}
