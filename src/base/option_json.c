/* Options as JSON: their values, as a model stores them, and their description. */
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "base/option.h"

static const char *const type_names[] = {
    [CBL_OPT_SWITCH] = "switch", [CBL_OPT_INT] = "integer", [CBL_OPT_REAL] = "real",
    [CBL_OPT_CHOICE] = "choice", [CBL_OPT_BYTES] = "bytes", [CBL_OPT_TEXT] = "text",
    [CBL_OPT_TEXTS] = "texts",
};

static json_t *text_list(const char *const *items, int most)
{
    json_t *list = json_array();
    for (int i = 0; i < most && items[i]; i++) list = cbl_json_append(list, cbl_json_text(items[i]));
    return list;
}

/* null for a field that is unset. */
static json_t *field_value(const cbl_option *option, const void *field)
{
    const cbl_texts *texts = field;
    switch (option->type) {
    case CBL_OPT_SWITCH:
        return json_boolean(*(const bool *)field);
    case CBL_OPT_INT:
        return *(const int *)field || option->initial ? json_integer(*(const int *)field) : json_null();
    case CBL_OPT_REAL:
        return cbl_json_real(*(const double *)field);
    case CBL_OPT_CHOICE:
        return json_string(option->choices[*(const int *)field]);
    case CBL_OPT_BYTES:
        return *(const size_t *)field ? json_integer((json_int_t)(*(const size_t *)field)) : json_null();
    case CBL_OPT_TEXT:
        return cbl_json_text(*(const char *const *)field);
    case CBL_OPT_TEXTS:
        return texts->count ? text_list(texts->items, texts->count) : json_null();
    }
    return NULL;
}

json_t *cbl_option_values(const cbl_option *table, const void *values)
{
    json_t *object = json_object();
    for (const cbl_option *option = table; option && option->name; option++) {
        json_t *value = field_value(option, (const char *)values + option->offset);
        if (json_is_null(value) || json_object_set_new(object, option->name, value) == 0) continue;
        json_decref(object);
        return NULL;
    }
    return object;
}

/* Goes through the text form, so that a stored value meets the same checks as a typed one. */
static cbl_status load_scalar(const cbl_option *option, const json_t *value, void *values, cbl_error *err)
{
    char number[32];
    snprintf(number, sizeof number, "%.17g", json_number_value(value));
    const char *text = NULL;
    switch (option->type) {
    case CBL_OPT_SWITCH:
        text = json_is_true(value) ? "true" : json_is_false(value) ? "false" : NULL;
        break;
    case CBL_OPT_INT:
    case CBL_OPT_REAL:
    case CBL_OPT_BYTES:
        return json_is_number(value) ? cbl_option_parse(option, number, values, err)
                                     : cbl_fail(err, CBL_ERR_INPUT, "expected a number");
    default:
        text = json_string_value(value);
    }
    if (!text) return cbl_fail(err, CBL_ERR_INPUT, "expected the type '%s'", type_names[option->type]);
    return cbl_option_parse(option, text, values, err);
}

static cbl_status load_value(const cbl_option *option, const json_t *value, void *values, cbl_error *err)
{
    if (option->type != CBL_OPT_TEXTS) return load_scalar(option, value, values, err);
    if (!json_is_array(value)) return cbl_fail(err, CBL_ERR_INPUT, "expected a list");
    for (size_t i = 0; i < json_array_size(value); i++)
        CBL_TRY(load_scalar(option, json_array_get(value, i), values, err));
    return CBL_OK;
}

cbl_status cbl_option_load(const cbl_option *table, const json_t *object, void *values, cbl_error *err)
{
    cbl_option_defaults(table, values);
    if (!json_is_object(object)) return cbl_fail(err, CBL_ERR_INPUT, "the stored options are missing");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value) {
        const cbl_option *option = cbl_option_find(table, name);
        if (!option)
            return cbl_fail(err, CBL_ERR_INPUT, "the stored option '%s' is unknown to this version", name);
        if (load_value(option, value, values, err))
            return cbl_context(err, CBL_ERR_INPUT, "the stored option '%s'", name);
    }
    return CBL_OK;
}

static json_t *bound(const cbl_option *option, double limit)
{
    if (option->type == CBL_OPT_REAL) return cbl_json_real(limit);
    return option->type == CBL_OPT_INT && fabs(limit) < INT_MAX ? json_integer((json_int_t)limit)
                                                                : json_null();
}

static json_t *default_value(const cbl_option *option)
{
    if (!option->initial) return json_null();
    union {
        max_align_t scalar;
        cbl_texts texts;
    } field;
    cbl_option alone[2] = {*option};
    alone[0].offset = 0;
    cbl_option_defaults(alone, &field);
    return field_value(option, &field);
}

json_t *cbl_option_describe(const cbl_option *table)
{
    json_t *list = json_array();
    for (const cbl_option *option = table; option && option->name; option++) {
        json_t *choices = option->type == CBL_OPT_CHOICE ? text_list(option->choices, INT_MAX) : json_null();
        list =
            cbl_json_append(list, json_pack("{ss ss sb so so so so ss? ss?}", "name", option->name, "type",
                                            type_names[option->type], "required", option->required, "default",
                                            default_value(option), "min", bound(option, option->min), "max",
                                            bound(option, option->max), "choices", choices, "placeholder",
                                            option->placeholder, "help", option->help));
    }
    return list;
}
