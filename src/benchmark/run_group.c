#include "benchmark/run_group.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "report/text.h"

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

double cbl_group_max(const cbl_run_group *g, const char *key)
{
    double max = NAN;
    for (size_t i = 0; i < json_array_size(g->runs); i++)
        max = fmax(max, cbl_number_at(json_array_get(g->runs, i), key));
    return max;
}

const char *cbl_group_text(const cbl_run_group *g, const char *key)
{

    for (size_t i = 0; i < json_array_size(g->runs); i++) {
        const char *text = json_string_value(json_object_get(json_array_get(g->runs, i), key));
        if (text) return text;
    }
    return NULL;
}

bool cbl_run_is_illustrated(const json_t *run, const char *case_name, const cbl_bench_scene *scene)
{
    return !strcmp(cbl_text_at(run, "case"), case_name) && !strcmp(cbl_text_at(run, "scene"), scene->name) &&
           cbl_number_at(run, "run") == 1 && !json_object_get(run, "error");
}
