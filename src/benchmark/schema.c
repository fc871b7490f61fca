#include "benchmark/schema.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/unknown_name.h"

enum { MAX_NAMES = 128, MAX_NAME_LENGTH = 64 };

static bool is_plain_object(const json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        if (json_is_object(value) || json_is_array(value)) return false;
    return json_is_object(object);
}

static bool is_list(const json_t *list, bool of_texts)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (of_texts ? !json_is_string(item) : !json_is_number(item)) return false;
    }
    return json_is_array(list);
}

/* Returns NULL if the value has this type, and otherwise a description of the type for the message. */
static const char *expected(cbl_key_type type, const json_t *value)
{
    json_int_t count = json_integer_value(value);
    switch (type) {
    case CBL_KEY_TEXT:
        return json_is_string(value) ? NULL : "a text in quotes";
    case CBL_KEY_TEXTS:
        return is_list(value, true) ? NULL : "a list of texts, such as [\"a\", \"b\"]";
    case CBL_KEY_SWITCH:
        return json_is_boolean(value) ? NULL : "true or false";
    case CBL_KEY_COUNT:
        return count >= 1 && count <= 1000000000 ? NULL : "a whole number from 1 to 1000000000";
    case CBL_KEY_REAL:
        return json_is_number(value) ? NULL : "a number";
    case CBL_KEY_REALS:
        return is_list(value, false) ? NULL : "a list of numbers, such as [1, 2]";
    case CBL_KEY_SETTINGS:
        return is_plain_object(value) ? NULL : "an object of plain values, such as {\"m\": 5}";
    default:
        return NULL;
    }
}

static cbl_status check_value(const cbl_key *key, const json_t *value, cbl_error *err)
{
    if (!value || json_is_null(value))
        return key->required ? cbl_fail(err, CBL_ERR_INPUT, "'%s' is missing", key->name) : CBL_OK;
    const char *wanted = expected(key->type, value);
    if (wanted) return cbl_fail(err, CBL_ERR_INPUT, "'%s' must be %s", key->name, wanted);
    if (key->type != CBL_KEY_OBJECT || !cbl_check_keys(value, key->members, NULL, err)) return CBL_OK;
    return cbl_context(err, CBL_ERR_INPUT, "'%s'", key->name);
}

cbl_status cbl_check_keys(const json_t *object, const cbl_key *keys, const cbl_key *more, cbl_error *err)
{
    if (!json_is_object(object)) return cbl_fail(err, CBL_ERR_INPUT, "expected an object in { }");
    const cbl_key *all[MAX_NAMES];
    const char *names[MAX_NAMES], *name;
    int count = 0;
    for (; keys->name; keys++) all[count++] = keys;
    for (; more && more->name; more++) all[count++] = more;
    for (int i = 0; i < count; i++) names[i] = all[i]->name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value) {
        int i = 0;
        while (i < count && strcmp(names[i], name) != 0) i++;
        if (i == count) return cbl_fail_unknown(err, "key", name, names, count);
    }
    for (int i = 0; i < count; i++) CBL_TRY(check_value(all[i], json_object_get(object, names[i]), err));
    return CBL_OK;
}

cbl_status cbl_fail_unknown_member(cbl_error *err, const char *kind, const char *name, const json_t *object)
{
    const char *names[MAX_NAMES], *key;
    int count = 0;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        if (count < MAX_NAMES) names[count++] = key;
    return cbl_fail_unknown(err, kind, name, names, count);
}

bool cbl_is_name_character(char c)
{
    return c && (isalnum((unsigned char)c) || strchr("._+=-", c));
}

cbl_status cbl_check_name(const char *name, cbl_error *err)
{
    size_t length = 0;
    while (cbl_is_name_character(name[length])) length++;
    if (isalnum((unsigned char)*name) && !name[length] && length <= MAX_NAME_LENGTH) return CBL_OK;
    return cbl_fail(err, CBL_ERR_USAGE,
                    "'%s' cannot name a folder; start with a letter or digit, and use up to %d of those and "
                    ". _ + = -",
                    name, MAX_NAME_LENGTH);
}

const char *cbl_find_member(const json_t *object, const char *name)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        if (!strcasecmp(key, name)) return key;
    return NULL;
}
