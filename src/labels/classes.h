/* The classes of a map or model. Ids are the user's own, gaps included; 0 is unlabelled. */
#pragma once

#include "cubelens.h"

enum { CBL_MAX_CLASS_ID = 65535 };

/* By rising id. The items are borrowed. */
typedef struct {
    int count;
    const cbl_class *items;
} cbl_classes;

/* The colour of a class that has none of its own: black for 0, and far apart for neighbouring ids. */
void cbl_class_colour(int id, uint8_t colour[3]);
/* The position of `id` among the items, or -1. */
int cbl_class_index(const cbl_classes *classes, int id);
/* The item with this id, or else a nameless class with the default colour. */
cbl_class cbl_class_of(const cbl_classes *classes, int id);

void cbl_sort_classes(cbl_class *items, int count);
int cbl_count_named_classes(const cbl_classes *classes);

/* Letter case, spacing, Unicode form and a full stop do not count, nor does the punctuation that an ENVI
 * header has to replace. */
bool cbl_same_class_name(const char *a, const char *b);
/* The position of the item with this name, or -1. The very same spelling goes first. */
int cbl_class_named(const cbl_classes *classes, const char *name);
/* A class of a painted mask is named after its colour, as #rrggbb. */
bool cbl_class_is_paint(const cbl_class *class);
/* The position of the item with this colour, or else with the nearest that lossy saving may have made of it,
 * or -1. */
int cbl_class_coloured(const cbl_classes *classes, const uint8_t colour[3]);
