#include "benchmark/tasks/classify/tables.h"

#include <math.h>

#include "base/json.h"
#include "base/numbers.h"
#include "report/text.h"

const char *cbl_class_key(cbl_bench *bench, const json_t *class)
{
    return cbl_bench_text(bench, "class_%.0f", cbl_number_at(class, "id"));
}

/* Returns a class's item from a list that has one for each id, starting at 1. */
static const json_t *item_for(const json_t *list, const json_t *class)
{
    return json_array_get(list, (size_t)json_integer_value(json_object_get(class, "id")) - 1);
}

const char *cbl_bench_class_name(cbl_bench *bench, const cbl_bench_scene *scene, const json_t *class)
{
    const char *name = json_string_value(item_for(json_object_get(scene->data_set, "classes"), class));
    if (!name) name = cbl_text_at(class, "name");
    return cbl_bench_text(bench, "%.0f%s%s", cbl_number_at(class, "id"), *name ? " " : "", name);
}

/* Adds the gain in OA over the method named by "against". Runs are compared in pairs, since both methods had
 * the same splits. */
static void add_gain(cbl_bench *bench, json_t *result, const cbl_run_group *g)
{
    const char *against =
        cbl_text_at(json_object_get(bench->methods, cbl_text_at(result, "method")), "against");
    const cbl_run_group other = cbl_group_runs(bench, cbl_text_at(result, "case"), against);
    const cbl_run_group gains = {
        .runs = cbl_bench_pack(bench, "[]"), .scenes = 1, .repeats = g->repeats, .failures = 0};
    double wins = 0;
    for (int r = 0; r < g->repeats; r++) {
        const double gain = cbl_mean_of_repeat(g, "oa", r) - cbl_mean_of_repeat(&other, "oa", r);
        json_array_append_new(gains.runs, json_pack("{so}", "oa", cbl_json_real(gain)));
        wins += isnan(gain) ? NAN : gain > 0;
    }
    json_object_set_new(result, "against", other.repeats ? json_string(against) : json_null());
    cbl_bench_set_real(bench, result, "oa_gain", cbl_group_mean(&gains, "oa"));
    cbl_bench_set_real(bench, result, "oa_gain_deviation", cbl_group_deviation(&gains, "oa"));
    cbl_bench_set_real(bench, result, "wins", wins);
}

void cbl_add_classify_facts(cbl_bench *bench, json_t *result, const cbl_run_group *g)
{
    static const char *const means[] = {"training_pixels", "training_seconds", "pixels_per_second",
                                        "parameters", "steps"};
    add_gain(bench, result, g);
    for (int i = 0; i < CBL_COUNT(means); i++)
        cbl_bench_set_real(bench, result, means[i], cbl_group_mean(g, means[i]));
    cbl_bench_set_real(bench, result, "memory_mb", cbl_group_max(g, "memory_mb"));
    json_object_set_new(result, "preset", cbl_json_text(cbl_group_text(g, "preset")));
}

static const char *mean_text(cbl_table_builder *t, const json_t *result, const char *key, int decimals)
{
    return cbl_mean_and_deviation_text(t, cbl_number_at(result, key),
                                       cbl_number_at(result, cbl_bench_text(t->bench, "%s_deviation", key)),
                                       decimals);
}

static const char *preset_text(const json_t *result)
{
    return *cbl_text_at(result, "preset") ? cbl_text_at(result, "preset") : "–";
}

/* Rounds to two significant digits, since timings are no more precise than that. */
static const char *speed_text(cbl_table_builder *t, const json_t *result)
{
    const double speed = cbl_number_at(result, "pixels_per_second"), unit = pow(10, floor(log10(speed)) - 1);
    return cbl_count_text(&t->texts, round(speed / unit) * unit);
}

/* `results` has each method in the first case, then each in the second, and so on. */
static void tabulate_gains(cbl_table_builder *t, const json_t *results)
{
    const size_t methods = json_object_size(t->bench->methods);
    for (size_t m = 0, rows = 0; m < methods; m++) {
        const json_t *first = json_array_get(results, m);
        if (!*cbl_text_at(first, "against")) continue;
        if (!rows++) cbl_start_table(t, "Gain in OA on the same splits, in points, and the runs that gained");
        cbl_start_row(t, "Method", cbl_text_at(first, "method"));
        cbl_put_cell(t, "Against", cbl_text_at(first, "against"));
        for (size_t i = m; i < json_array_size(results); i += methods) {
            const json_t *result = json_array_get(results, i);
            const double gain = cbl_number_at(result, "oa_gain");
            cbl_put_cell(t, cbl_text_at(result, "case"),
                         isnan(gain)
                             ? "–"
                             : cbl_bench_text(t->bench, "%s%s (%.0f/%.0f)", gain > 0 ? "+" : "",
                                              mean_text(t, result, "oa_gain", 1),
                                              cbl_number_at(result, "wins"), cbl_number_at(result, "runs")));
        }
    }
}

static const json_t *published_classes(const cbl_bench *bench, const json_t *result)
{
    const json_t *published =
        json_object_get(json_object_get(bench->methods, cbl_text_at(result, "method")), "published");
    return json_object_get(json_object_get(published, cbl_text_at(result, "case")), "classes");
}

static void tabulate_published(cbl_table_builder *t, const cbl_bench_scene *scene, const json_t *classes,
                               const json_t *results)
{
    bool is_published = false;
    for (size_t m = 0; m < json_array_size(results); m++)
        is_published |= published_classes(t->bench, json_array_get(results, m)) != NULL;
    if (!is_published) return;
    cbl_start_table(t, "Published accuracy of each class (%)");
    for (size_t k = 0; k < json_array_size(classes); k++) {
        const json_t *class = json_array_get(classes, k);
        cbl_start_row(t, "Class", cbl_bench_class_name(t->bench, scene, class));
        for (size_t m = 0; m < json_array_size(results); m++) {
            const json_t *result = json_array_get(results, m), *list = published_classes(t->bench, result),
                         *value = item_for(list, class);
            if (list)
                cbl_put_cell(t, cbl_text_at(result, "method"),
                             cbl_fixed_text(&t->texts, value ? json_number_value(value) : NAN, 2, ""));
        }
    }
}

/* `index` is the scene's place among those tested. */
static void tabulate_classes(cbl_table_builder *t, const char *case_name, const cbl_bench_scene *scene,
                             int index, const json_t *results)
{
    cbl_bench *bench = t->bench;
    const size_t methods = json_array_size(results);
    cbl_run_group *groups = CBL_NEW(&bench->pool, cbl_run_group, methods);
    if (!groups) return;
    const json_t *classes = NULL;
    for (size_t m = 0; m < methods; m++) {
        groups[m] = cbl_group_runs(bench, case_name, cbl_text_at(json_array_get(results, m), "method"));
        if (!classes) classes = json_object_get(json_array_get(groups[m].runs, index), "classes");
    }
    if (!classes) return;
    const bool has_rounds = json_object_get(json_object_get(bench->cases, case_name), "rounds");
    cbl_start_table(t, cbl_bench_text(bench, "Mean accuracy of each class of %s (%%)", scene->name));
    for (size_t k = 0; k < json_array_size(classes); k++) {
        const json_t *class = json_array_get(classes, k);
        const char *key = cbl_class_key(bench, class);
        cbl_start_row(t, "Class", cbl_bench_class_name(bench, scene, class));
        cbl_put_cell(t, has_rounds ? "Start" : "Train",
                     cbl_count_text(&t->texts, cbl_number_at(class, "train")));
        cbl_put_cell(t, "Test", cbl_count_text(&t->texts, cbl_number_at(class, "test")));
        for (size_t m = 0; m < methods; m++)
            cbl_put_cell(t, cbl_text_at(json_array_get(results, m), "method"),
                         cbl_fixed_text(&t->texts, cbl_mean_of_scene(&groups[m], key, index), 2, ""));
    }
    tabulate_published(t, scene, classes, results);
}

static void tabulate_costs(cbl_table_builder *t, const json_t *results)
{
    cbl_page *page = &t->texts;
    cbl_start_table(t, "Cost");
    for (size_t m = 0; m < json_array_size(results); m++) {
        const json_t *result = json_array_get(results, m);
        const double steps = cbl_number_at(result, "steps");
        cbl_start_row(t, "Method", cbl_method_text(t, result));
        cbl_put_cell(t, "Labels used", cbl_count_text(page, cbl_number_at(result, "training_pixels")));
        cbl_put_cell(t, "Training (s)", mean_text(t, result, "training_seconds", 1));
        cbl_put_cell(t, "Pixels a second", speed_text(t, result));
        cbl_put_cell(t, "Peak memory (MB)", cbl_count_text(page, cbl_number_at(result, "memory_mb")));
        cbl_put_cell(t, "Parameters", cbl_count_text(page, cbl_number_at(result, "parameters")));
        cbl_put_cell(t, "Steps", cbl_count_text(page, steps > 0 ? steps : NAN));
        cbl_put_cell(t, "Preset", preset_text(result));
    }
}

void cbl_tabulate_classify_case(cbl_table_builder *t, const char *case_name, const json_t *results)
{
    const cbl_bench *bench = t->bench;
    /* With several cases, the gains are in the overview instead. */
    if (json_object_size(bench->cases) == 1) tabulate_gains(t, results);
    for (int i = 0, tested = 0; i < bench->scene_count; i++)
        if (bench->scenes[i].is_test) tabulate_classes(t, case_name, &bench->scenes[i], tested++, results);
    tabulate_costs(t, results);
}

/* The overview leaves out the costs when the recipe plots its cases, since there are then too many. */
void cbl_tabulate_classify_overview(cbl_table_builder *t, const json_t *results)
{
    cbl_bench *bench = t->bench;
    const size_t methods = json_object_size(bench->methods), count = json_array_size(results);
    const bool has_costs = !json_object_get(bench->recipe, "plot");
    cbl_start_table(t, has_costs ? "Overall accuracy and cost" : "Overall accuracy (%)");
    for (size_t m = 0; m < methods; m++) {
        const json_t *first = json_array_get(results, m);
        cbl_start_row(t, "Method", cbl_text_at(first, "method"));
        for (size_t i = m; i < count; i += methods) {
            const json_t *result = json_array_get(results, i);
            cbl_put_cell(
                t, cbl_bench_text(bench, "%s%s", has_costs ? "OA (%), " : "", cbl_text_at(result, "case")),
                cbl_number_at(result, "failures") > 0 ? "failed" : mean_text(t, result, "oa", 2));
        }
        if (!has_costs) continue;
        for (size_t i = m; i < count; i += methods) {
            const json_t *result = json_array_get(results, i);
            cbl_put_cell(t, cbl_bench_text(bench, "Training (s), %s", cbl_text_at(result, "case")),
                         mean_text(t, result, "training_seconds", 1));
        }
        cbl_put_cell(t, cbl_bench_text(bench, "Pixels a second, %s", cbl_text_at(first, "case")),
                     speed_text(t, first));
        cbl_put_cell(t, "Preset", preset_text(first));
    }
    tabulate_gains(t, results);
}
