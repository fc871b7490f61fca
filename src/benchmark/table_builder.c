#include "benchmark/table_builder.h"

#include <math.h>
#include <string.h>

#include "report/words.h"

cbl_run_group cbl_group_runs(cbl_bench *bench, const char *case_name, const char *method)
{
    cbl_run_group g = {.runs = cbl_bench_pack(bench, "[]")};
    for (size_t i = 0; i < json_array_size(bench->runs); i++) {
        json_t *run = json_array_get(bench->runs, i);
        if (strcmp(cbl_text_at(run, "case"), case_name) != 0 ||
            strcmp(cbl_text_at(run, "method"), method) != 0)
            continue;
        bench->pool.failed |= json_array_append(g.runs, run) != 0;
        g.repeats = (int)cbl_number_at(run, "run");
        g.scenes += g.repeats == 1;
        g.failures += json_object_get(run, "error") != NULL;
    }
    return g;
}

static double mean_of(const cbl_run_group *g, const char *key, int first, int count, int stride)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += cbl_number_at(json_array_get(g->runs, first + (size_t)i * stride), key);
    return sum / count;
}

double cbl_group_mean(const cbl_run_group *g, const char *key)
{
    return mean_of(g, key, 0, g->scenes * g->repeats, 1);
}

double cbl_mean_of_scene(const cbl_run_group *g, const char *key, int scene)
{
    return mean_of(g, key, scene, g->repeats, g->scenes);
}

double cbl_mean_of_repeat(const cbl_run_group *g, const char *key, int repeat)
{
    return mean_of(g, key, repeat * g->scenes, g->scenes, 1);
}

double cbl_group_deviation(const cbl_run_group *g, const char *key)
{
    double squares = 0, middle = cbl_group_mean(g, key);
    for (int r = 0; r < g->repeats; r++) squares += pow(cbl_mean_of_repeat(g, key, r) - middle, 2);
    return g->repeats > 1 ? sqrt(squares / (g->repeats - 1)) : NAN;
}

double cbl_group_most(const cbl_run_group *g, const char *key)
{
    double most = NAN;
    for (size_t i = 0; i < json_array_size(g->runs); i++)
        most = fmax(most, cbl_number_at(json_array_get(g->runs, i), key));
    return most;
}

const char *cbl_group_text(const cbl_run_group *g, const char *key)
{
    const char *text = NULL;
    for (size_t i = 0; i < json_array_size(g->runs) && !text; i++)
        text = json_string_value(json_object_get(json_array_get(g->runs, i), key));
    return text;
}

void cbl_bench_set_real(cbl_bench *bench, json_t *object, const char *key, double value)
{
    bench->pool.failed |= json_object_set_new(object, key, cbl_json_real(value)) != 0;
}

void cbl_start_table(cbl_tables *t, const char *title)
{
    t->rows = cbl_bench_pack(t->bench, "[[]]");
    t->bench->pool.failed |=
        json_array_append_new(t->list, json_pack("{ss sO}", "title", title, "rows", t->rows)) != 0;
}

void cbl_start_row(cbl_tables *t, const char *heading, const char *text)
{
    json_array_append_new(t->rows, json_array());
    cbl_put_cell(t, heading, text);
}

void cbl_put_cell(cbl_tables *t, const char *heading, const char *text)
{
    const size_t last = json_array_size(t->rows) - 1;
    if (last == 1) json_array_append_new(json_array_get(t->rows, 0), json_string(heading));
    t->bench->pool.failed |= json_array_append_new(json_array_get(t->rows, last), json_string(text)) != 0;
}

const char *cbl_say_spread(cbl_tables *t, double mean, double deviation, int decimals)
{
    return cbl_say_fixed(&t->words, mean, decimals,
                         isnan(deviation) ? "" : cbl_bench_text(t->bench, " ± %.*f", decimals, deviation));
}

const char *cbl_say_method(cbl_tables *t, const json_t *result)
{
    const bool is_seen = json_is_true(json_object_get(result, "trained_on_test_scenes"));
    return cbl_bench_text(t->bench, "%s%s%s", cbl_text_at(result, "method"),
                          cbl_number_at(result, "failures") > 0 ? " (failed)" : "",
                          is_seen ? " (trained on test scenes)" : "");
}
