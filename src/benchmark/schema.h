/* The keys that an object of a recipe may have. */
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

/* A list of them ends with {0}. */
typedef struct cbl_key {
    const char *name;
    cbl_key_type type;
    bool required;
    const struct cbl_key *members;
} cbl_key;

/* Checks an object against two lists; the second may be NULL. A null stands for an absent key. */
cbl_status cbl_check_keys(const json_t *object, const cbl_key *keys, const cbl_key *more, cbl_error *err);
/* Fails with the nearest of an object's keys. */
cbl_status cbl_fail_unknown_member(cbl_error *err, const char *kind, const char *name, const json_t *object);

/* Names become those of files and folders, so they have only these, and start with a letter or digit. */
bool cbl_suits_name(char c);
cbl_status cbl_check_name(const char *name, cbl_error *err);
/* The key that equals `name` in any letter case, or NULL. */
const char *cbl_find_member(const json_t *object, const char *name);
