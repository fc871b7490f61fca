/* Checks the objects of a recipe against lists of allowed keys and their types. */
#pragma once

#include <jansson.h>

#include "base/error.h"

typedef enum {
    CBL_KEY_TEXT,
    CBL_KEY_TEXTS, /* a list of them */
    CBL_KEY_SWITCH,
    CBL_KEY_COUNT, /* a whole number from 1 */
    CBL_KEY_REAL,
    CBL_KEY_REALS,    /* a list of them */
    CBL_KEY_SETTINGS, /* an object of texts, numbers and switches, as --set takes them */
    CBL_KEY_OBJECT,   /* with the keys `members` */
    CBL_KEY_ANY,      /* checked by whatever reads it */
} cbl_key_type;

/* An allowed key. A list of keys ends with {0}. */
typedef struct cbl_key {
    const char *name;
    cbl_key_type type;
    bool required;
    const struct cbl_key *members;
} cbl_key;

/* Checks an object against two lists; the second may be NULL. A null stands for an absent key. */
cbl_status cbl_check_keys(const json_t *object, const cbl_key *keys, const cbl_key *more, cbl_error *err);
/* Fails with a message that `name` is an unknown `kind`, and suggests the nearest of the object's keys. */
cbl_status cbl_fail_unknown_member(cbl_error *err, const char *kind, const char *name, const json_t *object);

/* A recipe's names become names of files and folders. They start with a letter or a digit, and have only the
 * characters that cbl_is_name_character accepts. */
bool cbl_is_name_character(char c);
cbl_status cbl_check_name(const char *name, cbl_error *err);
/* Returns the object's key that equals `name` in any letter case, or NULL. */
const char *cbl_find_member(const json_t *object, const char *name);
