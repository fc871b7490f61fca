#include "cli/batch.h"

#include <stdio.h>

#include "base/json.h"
#include "cli/print.h"
#include "report/words.h"

void cbl_print_files(const json_t *result)
{
    json_t *rows = json_array(), *file;
    size_t i;
    json_array_foreach (json_object_get(result, "files"), i, file) {
        json_t *row = json_copy(file);
        json_object_del(row, "result");
        if (!json_object_del(row, "error")) json_object_set_new(row, "output", json_null());
        rows = cbl_json_append(rows, row);
    }
    cbl_print_table(rows, 0);
    json_decref(rows);
    printf("\n%.0f made, %.0f skipped as up to date, %.0f failed\n", cbl_number_at(result, "made"),
           cbl_number_at(result, "skipped"), cbl_number_at(result, "failed"));
}
