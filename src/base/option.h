/* Option tables. A table is the only home of a default or a range: parsing, help and the settings stored
 * in a model all walk it. It describes the fields of a struct, and ends with {0}. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "base/error.h"

enum { CBL_MAX_REPEATS = 64 };

typedef struct {
    int count;
    const char *items[CBL_MAX_REPEATS];
} cbl_texts;

typedef enum {
    CBL_OPT_SWITCH, /* bool */
    CBL_OPT_INT,    /* int, in min..max */
    CBL_OPT_REAL,   /* double, finite and in min..max */
    CBL_OPT_CHOICE, /* int: the index in `choices`, in any letter case */
    CBL_OPT_BYTES,  /* size_t, from text such as 512M or 2G */
    CBL_OPT_TEXT,   /* const char *, borrowed from the caller */
    CBL_OPT_TEXTS,  /* cbl_texts: each value is appended */
} cbl_option_type;

typedef struct {
    const char *name;
    cbl_option_type type;
    size_t offset;
    const char *initial; /* NULL leaves the field unset: 0, false or NULL, and NaN for a real */
    bool required;       /* a command refuses to run without it */
    double min, max;
    const char *const *choices; /* ends with NULL */
    const char *placeholder;    /* stands for the value in help, such as "FILE" */
    const char *help;
} cbl_option;

/* Each starts the entry of an option table: for a field of the same name, and for one of another. */
#define CBL_FIELD(options, field, kind) CBL_FLAG(#field, options, field, kind)
#define CBL_FLAG(flag, options, field, kind)                                                                 \
    .name = (flag), .type = CBL_OPT_##kind, .offset = offsetof(options, field)

/* A NULL table is empty. */
void cbl_option_defaults(const cbl_option *table, void *values);
const cbl_option *cbl_option_find(const cbl_option *table, const char *name);
/* Fails with CBL_ERR_USAGE and what the value should be; the caller adds the option's name. */
cbl_status cbl_option_parse(const cbl_option *option, const char *text, void *values, cbl_error *err);
/* Whether a KEY=VALUE item names an option of the table. */
bool cbl_option_is_set_by(const cbl_option *table, const char *setting);
/* Applies KEY=VALUE items. `owner`, a method's name, goes into the message about an unknown key. */
cbl_status cbl_option_assign(const cbl_option *table, const cbl_texts *items, const char *owner, void *values,
                             cbl_error *err);

/* An object with each value that is set. NULL when out of memory. */
json_t *cbl_option_values(const cbl_option *table, const void *values);
/* The reverse, over the defaults. Checks every name, type and range, and fails with CBL_ERR_INPUT. */
cbl_status cbl_option_load(const cbl_option *table, const json_t *object, void *values, cbl_error *err);
/* A list of {name, type, required, default, min, max, choices, placeholder, help}. */
json_t *cbl_option_describe(const cbl_option *table);
