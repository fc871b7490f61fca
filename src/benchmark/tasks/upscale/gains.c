#include "benchmark/tasks/upscale/gains.h"

#include <math.h>

void cbl_add_upscale_gain(cbl_bench *bench, json_t *result, const cbl_run_group *group)
{
    const char *against =
                   cbl_text_at(json_object_get(bench->methods, cbl_text_at(result, "method")), "against"),
               *key = bench->main_metric->key;
    const cbl_run_group other = cbl_group_runs(bench, cbl_text_at(result, "case"), against);
    json_object_set_new(result, "against", other.repeats ? json_string(against) : json_null());
    cbl_bench_set_real(bench, result, "gain",
                       other.repeats ? cbl_group_mean(group, key) - cbl_group_mean(&other, key) : NAN);
}

/* `scene` is a place among the test scenes, or -1 for the mean over all of them. */
static double gain_on(cbl_bench *bench, const json_t *result, int scene)
{
    if (scene < 0) return cbl_number_at(result, "gain");
    const char *case_name = cbl_text_at(result, "case"), *key = bench->main_metric->key;
    const cbl_run_group own = cbl_group_runs(bench, case_name, cbl_text_at(result, "method")),
                        other = cbl_group_runs(bench, case_name, cbl_text_at(result, "against"));
    return cbl_mean_of_scene(&own, key, scene) - cbl_mean_of_scene(&other, key, scene);
}

static void put_gain(cbl_table_builder *t, const char *heading, double gain)
{
    cbl_put_cell(t, heading,
                 isfinite(gain) ? cbl_bench_text(t->bench, "%+.*f", t->bench->main_metric->decimals, gain)
                                : "–");
}

/* Adds a row for each method that has a gain, with a column for each case. */
static void put_rows(cbl_table_builder *t, const json_t *results, const char *name, int scene)
{
    const size_t methods = json_object_size(t->bench->methods), cases = json_array_size(results) / methods;
    for (size_t m = 0; m < methods; m++) {
        const json_t *first = json_array_get(results, m);
        if (!*cbl_text_at(first, "against")) continue;
        cbl_start_row(t, "Scene", name);
        cbl_put_cell(t, "Method", cbl_method_text(t, first));
        cbl_put_cell(t, "Against", cbl_text_at(first, "against"));
        double sum = 0;
        for (size_t c = 0; c < cases; c++) {
            const json_t *result = json_array_get(results, c * methods + m);
            const double gain = gain_on(t->bench, result, scene);
            put_gain(t, cbl_text_at(result, "case"), gain);
            sum += gain;
        }
        if (cases > 1) put_gain(t, "Mean", sum / (double)cases);
    }
}

void cbl_tabulate_upscale_gains(cbl_table_builder *t, const json_t *results)
{
    cbl_bench *bench = t->bench;
    bool has_gains = false;
    for (size_t i = 0; i < json_array_size(results); i++)
        has_gains |= *cbl_text_at(json_array_get(results, i), "against") != '\0';
    if (!has_gains) return;
    cbl_start_table(t, cbl_bench_text(bench, "Gain in %s", bench->main_metric->label));
    int tested = 0;
    for (int i = 0; i < bench->scene_count; i++)
        if (bench->scenes[i].is_test) put_rows(t, results, bench->scenes[i].name, tested++);
    if (tested > 1) put_rows(t, results, "Mean", -1);
}
