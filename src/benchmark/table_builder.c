#include "benchmark/table_builder.h"

#include <math.h>

#include "base/json.h"
#include "report/text.h"

void cbl_start_table(cbl_table_builder *t, const char *title)
{
    t->rows = cbl_bench_pack(t->bench, "[[]]");
    t->bench->pool.failed |=
        json_array_append_new(t->list, json_pack("{ss sO}", "title", title, "rows", t->rows)) != 0;
}

void cbl_start_row(cbl_table_builder *t, const char *heading, const char *text)
{
    json_array_append_new(t->rows, json_array());
    cbl_put_cell(t, heading, text);
}

void cbl_put_cell(cbl_table_builder *t, const char *heading, const char *text)
{
    const size_t last = json_array_size(t->rows) - 1;
    if (last == 1) json_array_append_new(json_array_get(t->rows, 0), json_string(heading));
    t->bench->pool.failed |= json_array_append_new(json_array_get(t->rows, last), json_string(text)) != 0;
}

const char *cbl_mean_and_deviation_text(cbl_table_builder *t, double mean, double deviation, int decimals)
{
    return cbl_fixed_text(&t->texts, mean, decimals,
                          isnan(deviation) ? "" : cbl_bench_text(t->bench, " ± %.*f", decimals, deviation));
}

const char *cbl_method_text(cbl_table_builder *t, const json_t *result)
{
    const bool saw_test_scenes = json_is_true(json_object_get(result, "trained_on_test_scenes"));
    return cbl_bench_text(t->bench, "%s%s%s", cbl_text_at(result, "method"),
                          cbl_number_at(result, "failures") > 0 ? " (failed)" : "",
                          saw_test_scenes ? " (trained on test scenes)" : "");
}
