/* The classes of a map or model. Ids are the user's own, gaps included; 0 is unlabelled. */
#pragma once

#include <stdint.h>

enum { CBL_MAX_CLASS_ID = 65535 };

typedef struct {
    int id;
    const char *name;  /* NULL when it has none */
    uint8_t colour[3]; /* red, green, blue */
} cbl_class;

/* By rising id. The items are borrowed. */
typedef struct {
    int count;
    const cbl_class *items;
} cbl_classes;
