/* Builds the list of classes that several commands' JSON results have. */
#pragma once

#include "base/json.h"
#include "labels/classes.h"

/* Appends a row: the class's "id", its "name" if any class has one, and the members of `facts`, which it
 * releases. Like cbl_json_append, it returns the table, or NULL when out of memory. */
json_t *cbl_class_table_append(json_t *table, const cbl_classes *classes, int index, json_t *facts);
