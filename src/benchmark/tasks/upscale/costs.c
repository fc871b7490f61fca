#include "benchmark/tasks/upscale/costs.h"

#include <string.h>

#include "base/json.h"
#include "report/text.h"

void cbl_add_upscale_costs(cbl_bench *bench, json_t *result, const cbl_run_group *g)
{
    bool saw_test_scenes = false;
    for (size_t i = 0; i < json_array_size(g->runs); i++)
        saw_test_scenes |= json_is_true(json_object_get(json_array_get(g->runs, i), "trained_on_scene"));
    const char *data = cbl_group_text(g, "training_data");
    cbl_bench_set_real(bench, result, "seconds", cbl_group_mean(g, "seconds"));
    cbl_bench_set_real(bench, result, "memory_mb", cbl_group_max(g, "memory_mb"));
    cbl_bench_set_real(bench, result, "parameters", cbl_group_mean(g, "parameters"));
    cbl_bench_set_real(bench, result, "multiply_adds", cbl_group_mean(g, "multiply_adds"));
    bench->pool.failed |=
        json_object_update_new(result, json_pack("{ss? sb}", "training_data", data, "trained_on_test_scenes",
                                                 saw_test_scenes)) != 0;
    if (data && !strcmp(data, "unknown"))
        cbl_bench_note(bench,
                       cbl_bench_text(bench,
                                      "What %s was trained on is unknown, and may include the test scenes.",
                                      cbl_text_at(result, "method")));
}

void cbl_tabulate_upscale_costs(cbl_table_builder *t, const json_t *results)
{
    cbl_page *page = &t->texts;
    cbl_start_table(t, "Cost");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const char *data = cbl_text_at(result, "training_data");
        cbl_start_row(t, "Method", cbl_method_text(t, result));
        cbl_put_cell(t, "Seconds a scene", cbl_fixed_text(page, cbl_number_at(result, "seconds"), 2, ""));
        cbl_put_cell(t, "Peak memory (MB)", cbl_count_text(page, cbl_number_at(result, "memory_mb")));
        cbl_put_cell(t, "Parameters", cbl_count_text(page, cbl_number_at(result, "parameters")));
        cbl_put_cell(t, "Multiply-adds", cbl_count_text(page, cbl_number_at(result, "multiply_adds")));
        cbl_put_cell(t, "Training data", *data ? data : cbl_number_at(result, "failures") > 0 ? "–" : "none");
    }
}
