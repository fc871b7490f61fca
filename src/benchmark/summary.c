#include "benchmark/summary.h"

#include <math.h>

#include "base/json.h"
#include "report/text.h"

/* Copies a published figure from a method's entry in the recipe to its row of results. */
static void add_published(cbl_bench *bench, json_t *row, const json_t *entry, const char *case_name,
                          const char *key)
{
    const json_t *figures = json_object_get(json_object_get(entry, "published"), case_name);
    cbl_bench_set_real(bench, row, cbl_bench_text(bench, "%s_published", key), cbl_number_at(figures, key));
}

static json_t *result_of(cbl_bench *bench, const char *case_name, const char *method)
{
    const cbl_run_group g = cbl_group_runs(bench, case_name, method);
    const json_t *entry = json_object_get(bench->methods, method);
    json_t *row = cbl_bench_pack(bench, "{ss ss si si si}", "case", case_name, "method", method, "scenes",
                                 g.scenes, "runs", g.repeats, "failures", g.failures);
    for (const cbl_bench_metric *m = bench->task->metrics; m->key; m++) {
        cbl_bench_set_real(bench, row, m->key, cbl_group_mean(&g, m->key));
        cbl_bench_set_real(bench, row, cbl_bench_text(bench, "%s_deviation", m->key),
                           cbl_group_deviation(&g, m->key));
        add_published(bench, row, entry, case_name, m->key);
    }
    bench->task->add_facts(bench, row, &g);
    return row;
}

/* Returns the results, followed by a row for each method that the recipe only quotes. */
static json_t *with_quoted(cbl_bench *bench, json_t *results, const char *case_name)
{
    json_t *rows = cbl_bench_keep(bench, json_copy(results)), *entry;
    const char *name;
    json_object_foreach (json_object_get(bench->recipe, "quoted"), name, entry) {
        if (!json_object_size(json_object_get(json_object_get(entry, "published"), case_name))) continue;
        json_t *row = cbl_bench_pack(bench, "{ss}", "method", cbl_bench_text(bench, "%s (not run)", name));
        for (const cbl_bench_metric *m = bench->task->metrics; m->key; m++)
            add_published(bench, row, entry, case_name, m->key);
        bench->pool.failed |= json_array_append(rows, row) != 0;
    }
    return rows;
}

static bool any_has(const json_t *results, const char *key)
{
    for (size_t i = 0; i < json_array_size(results); i++)
        if (json_is_number(json_object_get(json_array_get(results, i), key))) return true;
    return false;
}

static void tabulate_scores(cbl_table_builder *t, const json_t *results, bool has_many_scenes)
{
    cbl_start_table(t, has_many_scenes ? "Means over the scenes" : "Scores");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        cbl_start_row(t, "Method", cbl_method_text(t, result));
        for (const cbl_bench_metric *m = t->bench->task->metrics; m->key; m++) {
            const char *published = cbl_bench_text(t->bench, "%s_published", m->key);
            const double deviation = cbl_number_at(result, cbl_bench_text(t->bench, "%s_deviation", m->key));
            cbl_put_cell(
                t, m->label,
                cbl_mean_and_deviation_text(t, cbl_number_at(result, m->key), deviation, m->decimals));
            if (any_has(results, published))
                cbl_put_cell(t, "published",
                             cbl_fixed_text(&t->texts, cbl_number_at(result, published), m->decimals, ""));
        }
    }
}

static void tabulate_scenes(cbl_table_builder *t, const char *case_name, const json_t *results)
{
    const cbl_bench_metric *m = t->bench->main_metric;
    cbl_start_table(t, cbl_bench_text(t->bench, "%s of each scene", m->label));
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const cbl_run_group g = cbl_group_runs(t->bench, case_name, cbl_text_at(result, "method"));
        cbl_start_row(t, "Method", cbl_method_text(t, result));
        for (int s = 0; s < g.scenes; s++)
            cbl_put_cell(t, cbl_text_at(json_array_get(g.runs, s), "scene"),
                         cbl_fixed_text(&t->texts, cbl_mean_of_scene(&g, m->key, s), m->decimals, ""));
    }
}

static json_t *plot_point(const cbl_bench *bench, const char *line, const json_t *entry, const json_t *result)
{
    return json_pack("{ss sf sO}", "line", line, "x", cbl_number_at(entry, "at"), "y",
                     json_object_get(result, bench->main_metric->key));
}

/* Makes one section of the summary, which takes ownership of the tables and of `points`. */
static json_t *make_section(cbl_table_builder *t, const char *name, const char *description, json_t *points)
{
    cbl_bench *bench = t->bench;
    bench->pool.failed |= t->texts.pool.failed;
    cbl_pool_free(&t->texts.pool);
    return json_pack("{ss ss so s{ss ss so}}", "name", name, "description", description, "tables", t->list,
                     "plot", "x_label", cbl_text_at(bench->recipe, "plot"), "y_label",
                     bench->main_metric->label, "points", points);
}

static json_t *summarise_case(cbl_bench *bench, const char *case_name, const json_t *conditions,
                              json_t *all_results)
{
    const char *method;
    json_t *entry, *points = json_array(), *results = cbl_bench_pack(bench, "[]");
    json_object_foreach (bench->methods, method, entry) {
        json_t *result = result_of(bench, case_name, method);
        bench->pool.failed |= json_array_append(results, result) != 0;
        if (json_object_get(entry, "at"))
            points = cbl_json_append(points, plot_point(bench, cbl_text_at(entry, "line"), entry, result));
    }
    bench->pool.failed |= json_array_extend(all_results, results) != 0;
    cbl_table_builder t = {.bench = bench, .list = json_array()};
    const bool has_many_scenes = cbl_number_at(json_array_get(results, 0), "scenes") > 1;
    tabulate_scores(&t, with_quoted(bench, results, case_name), has_many_scenes);
    if (has_many_scenes) tabulate_scenes(&t, case_name, results);
    bench->task->add_tables(&t, case_name, results);
    return make_section(&t, case_name, bench->task->describe_case(bench, conditions), points);
}

/* Makes the overview, which sets all cases side by side. It is null for one case, or without any table. */
static json_t *summarise_cases(cbl_bench *bench, const json_t *results)
{
    if (json_object_size(bench->cases) < 2) return json_null();
    json_t *points = json_array();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const json_t *conditions = json_object_get(bench->cases, cbl_text_at(result, "case"));
        if (json_object_get(conditions, "at"))
            points =
                cbl_json_append(points, plot_point(bench, cbl_text_at(result, "method"), conditions, result));
    }
    cbl_table_builder t = {.bench = bench, .list = json_array()};
    bench->task->add_overview(&t, results);
    const bool has_tables = json_array_size(t.list) > 0;
    json_t *section = make_section(&t, "Overview", "Each case is described in its own section.", points);
    if (has_tables) return section;
    json_decref(section);
    return json_null();
}

static json_t *list_failures(cbl_bench *bench)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(bench->runs); i++) {
        const json_t *run = json_array_get(bench->runs, i);
        if (json_object_get(run, "error"))
            list = cbl_json_append(list, json_sprintf("%s, %s, %s, run %.0f: %s", cbl_text_at(run, "case"),
                                                      cbl_text_at(run, "method"), cbl_text_at(run, "scene"),
                                                      cbl_number_at(run, "run"), cbl_text_at(run, "error")));
    }
    return list;
}

static json_t *list_notes(cbl_bench *bench)
{
    json_t *list = json_array(), *note;
    const char *key;
    json_object_foreach (json_object_get(bench->recipe, "notes"), key, note)
        if (json_is_string(note)) list = cbl_json_append(list, json_incref(note));
    list = cbl_json_append(list, json_string(bench->task->conventions));
    double min_threads = NAN, max_threads = NAN;
    for (size_t i = 0; i < json_array_size(bench->runs); i++) {
        min_threads = fmin(min_threads, cbl_number_at(json_array_get(bench->runs, i), "threads"));
        max_threads = fmax(max_threads, cbl_number_at(json_array_get(bench->runs, i), "threads"));
    }
    if (!isnan(max_threads))
        list = cbl_json_append(
            list,
            json_sprintf("%s Threads: %s%.0f.", bench->task->timing,
                         min_threads < max_threads ? cbl_bench_text(bench, "%.0f to ", min_threads) : "",
                         max_threads));
    if (cbl_number_at(bench->recipe, "runs") > 1)
        list =
            cbl_json_append(list, json_sprintf("± is the deviation over %.0f runs with %s.",
                                               cbl_number_at(bench->recipe, "runs"), bench->task->repeats));
    return list;
}

json_t *cbl_bench_summarise(cbl_bench *bench)
{
    json_t *results = json_array(), *cases = json_array(), *scenes = json_array(), *conditions;
    const char *name, *title = cbl_text_at(bench->recipe, "title");
    json_object_foreach (bench->cases, name, conditions)
        cases = cbl_json_append(cases, summarise_case(bench, name, conditions, results));
    for (int i = 0; i < bench->scene_count; i++)
        if (bench->scenes[i].is_test) scenes = cbl_json_append(scenes, json_string(bench->scenes[i].name));
    name = cbl_text_at(bench->recipe, "name");
    return cbl_bench_pack(bench, "{ss ss ss so so so so sO so so so}", "recipe", name, "title",
                          *title ? title : name, "source", cbl_text_at(bench->recipe, "source"), "output",
                          cbl_json_text(bench->folder), "scenes", scenes, "results", results, "failures",
                          list_failures(bench), "cautions", bench->notes, "notes", list_notes(bench),
                          "overview", summarise_cases(bench, results), "cases", cases);
}
