/* The `benchmark` command. It runs each chosen method of a recipe on each test scene, in each chosen case,
 * and then writes the tables and the page. */
#include <string.h>

#include "api/ranks.h"
#include "base/json.h"
#include "benchmark/data_sets.h"
#include "benchmark/published.h"
#include "benchmark/recipe.h"
#include "benchmark/summary.h"
#include "benchmark/table_files.h"
#include "io/paths.h"
#include "io/text/text.h"
#include "report/pages/benchmark.h"
#include "report/text.h"

enum { MAX_RUNS = 100 };

typedef struct {
    const char *data, *methods, *cases;
    int runs, steps;
    bool quick;
    cbl_texts externals;

    cbl_bench bench;
    size_t planned;
    cbl_page page;
} state;

static const cbl_option options_table[] = {
    {CBL_FIELD(state, data, TEXT), .required = true, .placeholder = "DIR",
     .help = "the folder that holds the unpacked data sets"},
    {CBL_FIELD(state, quick, SWITCH), .help = "use the recipe's quick setting, which takes minutes"},
    {CBL_FIELD(state, methods, TEXT), .placeholder = "A,B", .help = "only these of the recipe's methods"},
    {CBL_FIELD(state, cases, TEXT), .placeholder = "A,B", .help = "only these of its cases, such as x4"},
    {CBL_FIELD(state, runs, INT), .min = 1, .max = MAX_RUNS, .placeholder = "N",
     .help = "repeat each method with this many seeds (default: as the recipe says, or 1)"},
    {CBL_FIELD(state, steps, INT), .min = 1, .max = 1e9, .placeholder = "N",
     .help = "train each network for this many steps, whatever the recipe says"},
    {CBL_FLAG("external", state, externals, TEXTS), .placeholder = "NAME=DIR",
     .help = "also score your own outputs, DIR/CASE/SCENE.npy, or SCENE-runN.npy for a map"},
    {0},
};

/* Selects the recipe's cases or methods, as `kind` says. It takes those that `list` names, or all if `list`
 * is NULL, and keeps the recipe's order. */
static cbl_status choose(cbl_bench *bench, json_t **chosen, const char *kind, const char *list,
                         cbl_error *err)
{
    json_t *entries = json_object_get(bench->recipe, cbl_bench_text(bench, "%ss", kind)), *entry;
    json_t *listed = cbl_bench_pack(bench, "{}");
    char *rest = cbl_pool_printf(&bench->pool, "%s", list ? list : "");
    *chosen = cbl_bench_pack(bench, "{}");
    if (bench->pool.failed) return cbl_out_of_memory(err);
    const char *name;
    while ((name = cbl_next_piece(&rest, ",; "))) {
        if (*name && !cbl_find_member(entries, name))
            return cbl_fail_unknown_member(err, kind, name, entries);
        json_object_set(listed, name, json_null());
    }
    json_object_foreach (entries, name, entry)
        if ((!list || cbl_find_member(listed, name)) && json_object_set(*chosen, name, entry))
            return cbl_out_of_memory(err);
    return json_object_size(*chosen) ? CBL_OK : cbl_fail(err, CBL_ERR_USAGE, "--%ss names no %s", kind, kind);
}

static cbl_status add_external(cbl_bench *bench, const char *item, cbl_error *err)
{
    const char *equals = strchr(item, '=');
    if (!equals || !equals[1])
        return cbl_fail(err, CBL_ERR_USAGE, "--external takes NAME=DIR, not '%s'", item);
    const char *name = cbl_bench_text(bench, "%.*s", (int)(equals - item), item);
    if (cbl_check_name(name, err)) return cbl_context(err, CBL_ERR_USAGE, "--external");
    if (cbl_find_member(bench->methods, name) ||
        cbl_find_member(json_object_get(bench->recipe, "methods"), name))
        return cbl_fail(err, CBL_ERR_USAGE, "--external: there is already a method %s; choose another name",
                        name);
    if (!cbl_is_folder(equals + 1))
        return cbl_fail(err, CBL_ERR_INPUT, "--external: %s is not a folder", equals + 1);
    return json_object_set_new(bench->methods, name, json_object()) ? cbl_out_of_memory(err) : CBL_OK;
}

static const char *external_folder(const state *s, const char *method)
{
    size_t length = strlen(method);
    for (int i = 0; i < s->externals.count; i++)
        if (strcspn(s->externals.items[i], "=") == length && !strncmp(s->externals.items[i], method, length))
            return s->externals.items[i] + length + 1;
    return NULL;
}

static int external_run_count(const state *s)
{
    return s->bench.task->runs_have_own_inputs ? s->runs : 1;
}

static cbl_status check_method(cbl_bench *bench, const json_t *entry, cbl_error *err)
{
    const json_t *methods = json_object_get(bench->recipe, "methods");
    const char *against = json_string_value(json_object_get(entry, "against"));
    if (against && !json_object_get(methods, against))
        return cbl_fail_unknown_member(err, "method", against, methods);
    return bench->task->check_method(bench, entry, err);
}

static cbl_status plan(state *s, const char *recipe, cbl_error *err)
{
    cbl_bench *bench = &s->bench;
    CBL_TRY(cbl_recipe_load(bench, recipe, s->quick, err));
    CBL_TRY(choose(bench, &bench->cases, "case", s->cases, err));
    CBL_TRY(choose(bench, &bench->methods, "method", s->methods, err));
    const char *name;
    json_t *entry;
    json_object_foreach (bench->methods, name, entry)
        if (check_method(bench, entry, err))
            return cbl_context(err, CBL_ERR_INPUT, "%s: '%s' in 'methods'", recipe, name);
    for (int i = 0; i < s->externals.count; i++) CBL_TRY(add_external(bench, s->externals.items[i], err));
    if (!s->runs)
        s->runs = json_object_get(bench->recipe, "runs") ? (int)cbl_number_at(bench->recipe, "runs") : 1;
    if (s->runs > MAX_RUNS)
        return cbl_fail(err, CBL_ERR_INPUT, "%s: 'runs' must be at most %d", recipe, MAX_RUNS);
    if (json_object_set_new(bench->recipe, "runs", json_integer(s->runs))) return cbl_out_of_memory(err);
    bench->training_steps = s->steps;
    CBL_TRY(cbl_find_scenes(bench, s->data, err));
    if (bench->task->drop_unavailable) CBL_TRY(bench->task->drop_unavailable(bench, err));
    cbl_keep_comparable_figures(bench, s->quick);
    json_object_foreach (json_object_get(bench->recipe, "cautions"), name, entry)
        if (json_is_string(entry)) cbl_bench_note(bench, json_string_value(entry));
    if (s->quick)
        cbl_bench_note(bench,
                       "This is the recipe's quick setting, which shows that it works and little more.");
    if (s->steps)
        cbl_bench_note(
            bench, cbl_bench_text(bench, "Networks train for %d steps, in place of the recipe's.", s->steps));
    size_t repeats = (json_object_size(bench->methods) - s->externals.count) * s->runs +
                     (size_t)s->externals.count * external_run_count(s);
    for (int i = 0; i < bench->scene_count; i++)
        s->planned += bench->scenes[i].is_test * repeats * json_object_size(bench->cases);
    return CBL_OK;
}

/* Makes one run. A failure is recorded for the tables, and only stops the benchmark if later runs would fail
 * too. */
static cbl_status make_run(state *s, cbl_bench_run *run, cbl_error *err)
{
    cbl_bench *bench = &s->bench;
    bench->label = cbl_bench_text(bench, "%s %s %s", run->case_name, run->method_name, run->scene->name);
    run->seed = (int)(((unsigned)bench->job->seed + run->run - 1) & INT32_MAX);
    run->facts = cbl_bench_pack(bench, "{ss ss ss si si}", "case", run->case_name, "method", run->method_name,
                                "scene", run->scene->name, "run", run->run, "seed", run->seed);
    if (json_array_append(bench->runs, run->facts)) return cbl_out_of_memory(err);
    int steps_made = bench->steps_made;
    cbl_status status = bench->task->run(bench, run, err);
    if (bench->pool.failed) return cbl_out_of_memory(err);
    if (status == CBL_ERR_CANCELLED)
        return cbl_fail(err, status, "cancelled; the same command will go on from %s", bench->label);
    if (status == CBL_ERR_OUTPUT) return status;
    if (status) {
        cbl_notice(bench->job, "%s failed: %s", bench->label, err->message);
        if (json_object_set_new(run->facts, "error", cbl_json_text(err->message)))
            return cbl_out_of_memory(err);
    }
    bench->done = (double)json_array_size(bench->runs) / (double)s->planned;
    /* A run that was already done took no time, so it must not enter the estimate of the time left. */
    if (steps_made == bench->steps_made) bench->progress.start_fraction += 1.0 / (double)s->planned;
    return cbl_task_report(&bench->progress, bench->done, bench->label, err);
}

/* Makes all runs, or with `ranks`, only this rank's share. Runs that need the same trained network go to one
 * rank, and external outputs are left for the final pass without ranks. */
static cbl_status make_runs(state *s, cbl_ranks *ranks, cbl_error *err)
{
    cbl_bench *bench = &s->bench;
    cbl_share share = {.ranks = ranks};
    cbl_bench_run run = {0};
    json_object_foreach (bench->cases, run.case_name, run.conditions)
        json_object_foreach (bench->methods, run.method_name, run.method) {
            run.external = external_folder(s, run.method_name);
            const bool trains = json_object_get(run.method, "train");
            const int run_count = !run.external ? s->runs : ranks ? 0 : external_run_count(s);
            for (run.run = 1; run.run <= run_count; run.run++) {
                const bool is_mine = trains && cbl_share_next(&share);
                for (run.scene = bench->scenes; run.scene < bench->scenes + bench->scene_count; run.scene++) {
                    if (!run.scene->is_test) continue;
                    if (trains ? is_mine : cbl_share_next(&share))
                        CBL_TRY(make_run(s, &run, err));
                    else
                        json_array_append_new(bench->runs, json_null()); /* counts towards the progress */
                }
            }
        }
    return CBL_OK;
}

static cbl_status write_settings(state *s, cbl_error *err)
{
    cbl_bench *bench = &s->bench;
    json_t *test = json_object(), *train = json_object();
    for (const cbl_bench_scene *scene = bench->scenes; scene < bench->scenes + bench->scene_count; scene++)
        bench->pool.failed |=
            json_object_set_new(scene->is_test ? test : train, scene->name, cbl_json_text(scene->path)) != 0;
    const json_t *split = cbl_bench_pack(bench, "{so so}", "test", test, "train", train);
    CBL_TRY(cbl_bench_write(bench, "split.json", cbl_bench_put_json, split, err));
    const json_t *settings = cbl_bench_pack(
        bench, "{ss ss so si sO}", "version", cbl_version(), "instruction_set", cbl_instruction_set(),
        "options", cbl_option_values(options_table, s), "seed", bench->job->seed, "recipe", bench->recipe);
    return cbl_bench_write(bench, "settings.json", cbl_bench_put_json, settings, err);
}

static cbl_status write_page(state *s, json_t *summary, cbl_error *err)
{
    cbl_bench *bench = &s->bench;
    s->page.path = cbl_bench_path(bench, "%s", "results.html");
    bench->job->overwrite = true;
    CBL_TRY(cbl_page_open(&s->page, bench->job, err));
    cbl_page_benchmark(&s->page, summary);
    const char *name;
    json_t *conditions;
    json_object_foreach (bench->cases, name, conditions)
        for (int i = 0; i < bench->scene_count; i++)
            if (bench->scenes[i].is_test)
                CBL_TRY(bench->task->illustrate(bench, &s->page, name, &bench->scenes[i], err));
    CBL_TRY(cbl_page_finish(&s->page, err));
    return cbl_page_commit(&s->page, summary, err);
}

static cbl_status run(cbl_call *call, void *data, cbl_error *err)
{
    state *s = data;
    cbl_bench *bench = &s->bench;
    CBL_TRY(cbl_bench_start(bench, &call->job, call->paths[1], err));
    CBL_TRY(plan(s, call->paths[0], err));
    cbl_ranks *ranks = cbl_call_ranks(call);
    if (ranks && ranks->member > 0) {
        call->result = json_object();
        return make_runs(s, ranks, err);
    }
    CBL_TRY(cbl_bench_lock_folder(bench, err));
    /* Rank 0 takes its share and waits for the others. The pass below then finds every run done. */
    if (ranks) {
        CBL_TRY(make_runs(s, ranks, err));
        CBL_TRY(ranks->gather(ranks, &(const json_t *){NULL}, err));
        json_array_clear(bench->runs);
    }
    CBL_TRY(make_runs(s, NULL, err));
    json_t *summary = cbl_bench_summarise(bench);
    CBL_TRY(write_settings(s, err));
    CBL_TRY(cbl_bench_write_tables(bench, summary, err));
    CBL_TRY(write_page(s, summary, err));
    const json_t *failures = json_object_get(summary, "failures");
    if (json_array_size(failures) == s->planned)
        return cbl_fail(err, CBL_ERR_INPUT, "every run failed, such as %s",
                        json_string_value(json_array_get(failures, 0)));
    call->result = json_incref(summary);
    return CBL_OK;
}

static void release(void *data)
{
    state *s = data;
    cbl_page_close(&s->page);
    cbl_bench_free(&s->bench);
}

const cbl_operation cbl_operation_benchmark = {
    .groups = {{options_table, 0}},
    .runs_networks = true,
    .state_size = sizeof(state),
    .run = run,
    .release = release,
};

cbl_status cbl_benchmark(const char *recipe, const char *folder, const cbl_options *options,
                         cbl_result **result, cbl_error *err)
{
    return cbl_call_run(&cbl_operation_benchmark, (const char *[]){recipe, folder}, 2, options, result, err);
}
