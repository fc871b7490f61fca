#include "api/class_table.h"

#include <stdbool.h>

json_t *cbl_class_table_append(json_t *table, const cbl_classes *classes, int index, json_t *facts)
{
    const bool named = cbl_count_named_classes(classes) > 0;
    const cbl_class *item = &classes->items[index];
    json_t *row = json_pack("{si so*}", "id", item->id, "name", named ? cbl_json_text(item->name) : NULL);
    if (json_object_update_new(row, facts)) {
        json_decref(row);
        row = NULL;
    }
    return cbl_json_append(table, row);
}
