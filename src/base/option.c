/* Options from text. Their JSON form is in option_json.c. */
#include "base/option.h"

#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/unknown_name.h"

enum { MAX_TABLE = 128 };

static cbl_status parse_switch(const char *text, bool *field, cbl_error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i]) != 0) continue;
        *field = i % 2;
        return CBL_OK;
    }
    return cbl_fail(err, CBL_ERR_USAGE, "expected true or false, not '%s'", text);
}

static cbl_status parse_number(const cbl_option *option, const char *text, void *field, cbl_error *err)
{
    bool whole = option->type == CBL_OPT_INT;
    char *end;
    double value = strtod(text, &end);
    const char *kind = whole ? "a whole number" : "a number";
    if (end == text || *end || !isfinite(value) || (whole && value != floor(value)))
        return cbl_fail(err, CBL_ERR_USAGE, "expected %s, not '%s'", kind, text);
    double min = whole ? fmax(option->min, INT_MIN) : option->min;
    double max = whole ? fmin(option->max, INT_MAX) : option->max;
    if (value < min && max >= INT_MAX)
        return cbl_fail(err, CBL_ERR_USAGE, "expected %s of at least %.10g, not '%s'", kind, min, text);
    if (value < min || value > max)
        return cbl_fail(err, CBL_ERR_USAGE, "expected %s from %.10g to %.10g, not '%s'", kind, min, max,
                        text);
    if (whole)
        *(int *)field = (int)value;
    else
        *(double *)field = value;
    return CBL_OK;
}

static cbl_status parse_choice(const cbl_option *option, const char *text, int *field, cbl_error *err)
{
    int count = 0;
    for (; option->choices[count]; count++) {
        if (strcasecmp(text, option->choices[count]) != 0) continue;
        *field = count;
        return CBL_OK;
    }
    return cbl_fail_unknown(err, "value", text, option->choices, count);
}

/* K, M, G and T are powers of 1024, whether or not B or iB follows. */
static cbl_status parse_bytes(const char *text, size_t *field, cbl_error *err)
{
    static const char prefixes[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    end += strspn(end, " ");
    const char *prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    if (prefix) bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
    const char *rest = prefix ? end + 1 : end;
    bool unit = !*rest || !strcasecmp(rest, "B") || !strcasecmp(rest, "iB");
    if (!unit || !(bytes >= 1 && bytes < (double)INT64_MAX))
        return cbl_fail(err, CBL_ERR_USAGE, "expected a size such as 512M or 2G, not '%s'", text);
    *field = (size_t)fmin(bytes, (double)PTRDIFF_MAX); /* all that a 32-bit process can have */
    return CBL_OK;
}

static cbl_status append_text(const char *text, cbl_texts *field, cbl_error *err)
{
    if (field->count == CBL_MAX_REPEATS)
        return cbl_fail(err, CBL_ERR_USAGE, "expected at most %d values", CBL_MAX_REPEATS);
    field->items[field->count++] = text;
    return CBL_OK;
}

cbl_status cbl_option_parse(const cbl_option *option, const char *text, void *values, cbl_error *err)
{
    void *field = (char *)values + option->offset;
    if (!*text) return cbl_fail(err, CBL_ERR_USAGE, "expected a value, but it is empty");
    switch (option->type) {
    case CBL_OPT_SWITCH:
        return parse_switch(text, field, err);
    case CBL_OPT_INT:
    case CBL_OPT_REAL:
        return parse_number(option, text, field, err);
    case CBL_OPT_CHOICE:
        return parse_choice(option, text, field, err);
    case CBL_OPT_BYTES:
        return parse_bytes(text, field, err);
    case CBL_OPT_TEXTS:
        return append_text(text, field, err);
    case CBL_OPT_TEXT:
        *(const char **)field = text;
    }
    return CBL_OK;
}

static void unset(const cbl_option *option, void *field)
{
    switch (option->type) {
    case CBL_OPT_SWITCH:
        *(bool *)field = false;
        break;
    case CBL_OPT_INT:
    case CBL_OPT_CHOICE:
        *(int *)field = 0;
        break;
    case CBL_OPT_REAL:
        *(double *)field = NAN;
        break;
    case CBL_OPT_BYTES:
        *(size_t *)field = 0;
        break;
    case CBL_OPT_TEXT:
        *(const char **)field = NULL;
        break;
    case CBL_OPT_TEXTS:
        *(cbl_texts *)field = (cbl_texts){0};
        break;
    }
}

void cbl_option_defaults(const cbl_option *table, void *values)
{
    for (const cbl_option *option = table; option && option->name; option++) {
        unset(option, (char *)values + option->offset);
        if (option->initial && cbl_option_parse(option, option->initial, values, NULL))
            assert(!"an option's default is outside its own range");
    }
}

const cbl_option *cbl_option_find(const cbl_option *table, const char *name)
{
    for (const cbl_option *option = table; option && option->name; option++)
        if (!strcmp(option->name, name)) return option;
    return NULL;
}

static cbl_status fail_unknown_key(const cbl_option *table, const char *key, const char *owner,
                                   cbl_error *err)
{
    const char *names[MAX_TABLE] = {0};
    int count = 0;
    for (; table && table[count].name && count < MAX_TABLE; count++) names[count] = table[count].name;
    char kind[128];
    snprintf(kind, sizeof kind, "%s option", owner);
    return cbl_fail_unknown(err, kind, key, names, count);
}

cbl_status cbl_option_assign(const cbl_option *table, const cbl_texts *items, const char *owner, void *values,
                             cbl_error *err)
{
    for (int i = 0; items && i < items->count; i++) {
        const char *item = items->items[i], *equals = strchr(item, '=');
        if (!equals) return cbl_fail(err, CBL_ERR_USAGE, "--set: expected KEY=VALUE, not '%s'", item);
        char key[128];
        snprintf(key, sizeof key, "%.*s", (int)(equals - item), item);
        const cbl_option *option = cbl_option_find(table, key);
        if (!option) return fail_unknown_key(table, key, owner, err);
        cbl_status status = cbl_option_parse(option, equals + 1, values, err);
        if (status) return cbl_context(err, status, "--set %s", key);
    }
    return CBL_OK;
}

bool cbl_option_is_set_by(const cbl_option *table, const char *setting)
{
    size_t length = strcspn(setting, "=");
    if (!table) return false;
    for (const cbl_option *option = table; option->name; option++)
        if (strlen(option->name) == length && strncasecmp(option->name, setting, length) == 0) return true;
    return false;
}
