#include "api/result.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static cbl_status fill(cbl_result *result, json_t *object, cbl_memory_file *memory_files, cbl_error *err)
{
    result->object = json_incref(object);
    /* With DBL_DIG digits, a decimal that was typed comes back as typed: 0.1, not 0.10000000000000001. */
    if (!(result->text = json_dumps(object, JSON_REAL_PRECISION(DBL_DIG)))) return cbl_out_of_memory(err);
    for (cbl_memory_file *file = memory_files; file; file = file->next) {
        if (!file->is_output) continue;
        CBL_TRY(cbl_memory_file_put(&result->outputs, file, &result->pool, err));
        file->pool = (cbl_pool){0};
    }
    return CBL_OK;
}

cbl_status cbl_result_new(cbl_result **result, json_t *object, cbl_memory_file *memory_files, cbl_error *err)
{
    if (!(*result = calloc(1, sizeof **result))) return cbl_out_of_memory(err);
    const cbl_status status = fill(*result, object, memory_files, err);
    if (!status) return CBL_OK;
    cbl_result_free(*result);
    *result = NULL;
    return status;
}

const char *cbl_result_json(const cbl_result *result)
{
    return result ? result->text : "null";
}

/* The member of an object or the item of a list that the first `length` characters of `name` stand for. */
static const json_t *child(const json_t *parent, const char *name, size_t length)
{
    if (!json_is_array(parent)) return json_object_getn(parent, name, length);
    if (length == 0 || strspn(name, "0123456789") < length) return NULL;
    return json_array_get(parent, strtoul(name, NULL, 10));
}

static const json_t *find(const cbl_result *result, const char *path)
{
    const json_t *value = result && path ? result->object : NULL;
    while (value) {
        const size_t length = strcspn(path, ".");
        value = child(value, path, length);
        if (!path[length]) break;
        path += length + 1;
    }
    return value;
}

static double number_or_nan(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

double cbl_result_number(const cbl_result *result, const char *path)
{
    return number_or_nan(find(result, path));
}

const char *cbl_result_text(const cbl_result *result, const char *path)
{
    return json_string_value(find(result, path));
}

bool cbl_result_bool(const cbl_result *result, const char *path)
{
    const json_t *value = find(result, path);
    return json_is_true(value);
}

size_t cbl_result_length(const cbl_result *result, const char *path)
{
    return json_array_size(find(result, path));
}

/* Appends the numbers of `list` to the `count` that came before, and returns the new count. */
static size_t flatten(const json_t *list, double *values, size_t capacity, size_t count)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (json_is_array(item)) {
            count = flatten(item, values, capacity, count);
            continue;
        }
        if (count < capacity) values[count] = number_or_nan(item);
        count++;
    }
    return count;
}

size_t cbl_result_numbers(const cbl_result *result, const char *path, double *values, size_t capacity)
{
    return flatten(find(result, path), values, capacity, 0);
}

const cbl_image *cbl_result_image(const cbl_result *result, const char *name)
{
    const cbl_memory_file *file = result ? cbl_memory_file_named(result->outputs, name) : NULL;
    return file && file->image.data ? &file->image : NULL;
}

const void *cbl_result_model(const cbl_result *result, const char *name, size_t *size)
{
    const cbl_memory_file *file = result ? cbl_memory_file_named(result->outputs, name) : NULL;
    if (size) *size = file ? file->model_size : 0;
    return file ? file->model : NULL;
}

void cbl_result_free(cbl_result *result)
{
    if (!result) return;
    json_decref(result->object);
    free(result->text);
    cbl_pool_free(&result->pool);
    free(result);
}
