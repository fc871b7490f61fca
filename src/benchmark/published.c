#include "benchmark/published.h"

#include <string.h>

#include "benchmark/data_sets.h"

/* The keys that leave the protocol as it is. Any other key counts as part of it, so that a new key errs on
 * the safe side. More or fewer "runs" estimate the same mean, and a "preset" is how networks get their
 * published size. The entries of "data", "cases" and "methods" are compared one by one. */
static const char *const neutral_in_recipe[] = {
    "title",    "source", "notes", "cautions", "extends", "quick", "plot",  "score",   "format", "guides",
    "pictures", "maps",   "runs",  "preset",   "quoted",  "data",  "cases", "methods", NULL};
static const char *const neutral_in_data_set[] = {"get", "first_nm", "last_nm", "classes", NULL};
static const char *const neutral_in_case[] = {"at", NULL};
static const char *const neutral_in_method[] = {"published", "at", "line", "against", NULL};

/* What was found on opening the test scenes, or the training scenes. */
typedef struct {
    bool is_done;
    const char *departure;
} scene_check;

typedef struct {
    cbl_bench *bench;
    bool quick;
    scene_check test_scenes, training_scenes;
    bool shows_figures; /* some figure stays in a case and a row that the tables will have */
} review;

/* Follows a list of keys, which ends with NULL. */
static json_t *member_at(json_t *object, const char *const *path)
{
    for (; *path; path++) object = json_object_get(object, *path);
    return object;
}
#define MEMBER(object, ...) member_at(object, (const char *const[]){__VA_ARGS__, NULL})

static json_t *recipe_up_to(const cbl_bench *bench, size_t ancestor)
{
    return json_object_get(json_array_get(bench->lineage, ancestor), "whole");
}

static json_t *latest_recipe(const cbl_bench *bench)
{
    return recipe_up_to(bench, json_array_size(bench->lineage) - 1);
}

/* Returns the recipe as it stood in the last file that states the value at `path`. */
static json_t *origin_of(const cbl_bench *bench, const char *const *path)
{
    size_t i = json_array_size(bench->lineage) - 1;
    while (i > 0 && !member_at(json_object_get(json_array_get(bench->lineage, i), "own"), path)) i--;
    return recipe_up_to(bench, i);
}

static bool is_listed(const char *key, const char *const *list)
{
    while (*list && strcmp(*list, key) != 0) list++;
    return *list != NULL;
}

/* Returns a key that is not neutral and that differs between two objects, or NULL. */
static const char *changed_key(json_t *before, json_t *after, const char *const *neutral)
{
    const char *key;
    json_t *value;
    json_object_foreach (after, key, value)
        if (!is_listed(key, neutral) && !json_equal(value, json_object_get(before, key))) return key;
    json_object_foreach (before, key, value)
        if (!is_listed(key, neutral) && !json_object_get(after, key)) return key;
    return NULL;
}

/* Each function that is named for a departure returns the end of a sentence that starts "The published
 * figures are left out", or NULL if the benchmark follows the protocol. */

/* Some copies of a scene have its rows and columns exchanged, which changes no score. */
static const char *size_departure(cbl_bench *bench, const cbl_bench_scene *scene)
{
    const json_t *stated = json_object_get(scene->data_set, "size");
    cbl_bench_size found;
    /* A scene that cannot be read fails every run, so there will be no score to compare. */
    if (!stated || scene->tiles || cbl_read_size(&found, scene->path, &(cbl_error){0})) return NULL;
    const double rows = json_number_value(json_array_get(stated, 0)),
                 cols = json_number_value(json_array_get(stated, 1)),
                 bands = json_number_value(json_array_get(stated, 2));
    const bool has_extent =
        (found.rows == rows && found.cols == cols) || (found.rows == cols && found.cols == rows);
    if (has_extent && found.bands == bands) return NULL;
    return cbl_bench_text(bench, "because %s is %d × %d × %d here, and %g × %g × %g as published",
                          scene->name, found.rows, found.cols, found.bands, rows, cols, bands);
}

/* The scenes are opened only once, and only if a figure depends on them. */
static const char *sizes_departure(review *r, bool of_test_scenes)
{
    scene_check *check = of_test_scenes ? &r->test_scenes : &r->training_scenes;
    for (int i = 0; !check->is_done && !check->departure && i < r->bench->scene_count; i++)
        if (r->bench->scenes[i].is_test == of_test_scenes)
            check->departure = size_departure(r->bench, &r->bench->scenes[i]);
    check->is_done = true;
    return check->departure;
}

static const char *training_departure(review *r)
{
    cbl_bench *bench = r->bench;
    const char *name;
    json_t *data_set;
    json_object_foreach (json_object_get(bench->recipe, "data"), name, data_set) {
        int found = 0;
        for (int i = 0; i < bench->scene_count; i++) found += bench->scenes[i].data_set == data_set;
        if (found < cbl_number_at(data_set, "count"))
            return cbl_bench_text(bench, "because %s has only %d of its %g scenes here", name, found,
                                  cbl_number_at(data_set, "count"));
    }
    return sizes_departure(r, false);
}

static const char *data_departure(cbl_bench *bench, json_t *origin)
{
    const char *name;
    json_t *after;
    json_object_foreach (MEMBER(latest_recipe(bench), "data"), name, after) {
        json_t *before = MEMBER(origin, "data", name);
        if (json_is_object(before) != json_is_object(after))
            return cbl_bench_text(bench, "because the recipe %s the data set %s",
                                  json_is_object(after) ? "adds" : "drops", name);
        const char *key = changed_key(before, after, neutral_in_data_set);
        if (key)
            return cbl_bench_text(bench, "because the recipe changes '%s' in the data set %s", key, name);
    }
    return NULL;
}

/* A departure that concerns every case and every method. */
static const char *general_departure(review *r, json_t *origin)
{
    cbl_bench *bench = r->bench;
    if (r->quick) return "because the quick setting does not follow their protocol";
    if (bench->training_steps) return "because --steps changes the training";
    const char *key = changed_key(origin, latest_recipe(bench), neutral_in_recipe);
    if (key) return cbl_bench_text(bench, "because the recipe changes '%s'", key);
    const char *departure = data_departure(bench, origin);
    if (!departure) departure = sizes_departure(r, true);
    return !departure && bench->lacks_scenes ? "because some of their test scenes were not found" : departure;
}

static const char *case_departure(cbl_bench *bench, json_t *origin, const char *name)
{
    const char *key = changed_key(MEMBER(origin, "cases", name), MEMBER(latest_recipe(bench), "cases", name),
                                  neutral_in_case);
    return key ? cbl_bench_text(bench, "for the case %s, because the recipe changes its '%s'", name, key)
               : NULL;
}

static const char *method_departure(review *r, json_t *origin, const char *name)
{
    cbl_bench *bench = r->bench;
    json_t *before = MEMBER(origin, "methods", name);
    if (!before) return NULL;
    const char *key = changed_key(before, MEMBER(latest_recipe(bench), "methods", name), neutral_in_method);
    if (key) return cbl_bench_text(bench, "for %s, because the recipe changes its '%s'", name, key);
    const char *departure = MEMBER(bench->recipe, "methods", name, "train") ? training_departure(r) : NULL;
    return departure ? cbl_bench_text(bench, "for the networks that are trained, %s", departure) : NULL;
}

static void explain(cbl_bench *bench, const char *departure)
{
    cbl_bench_note(bench, cbl_bench_text(bench, "The published figures are left out %s.", departure));
}

/* Reviews the figures of one row in one case. `group` is "methods" or "quoted". */
static void review_figures(review *r, const char *group, const char *row, const char *case_name,
                           json_t *figures)
{
    cbl_bench *bench = r->bench;
    const bool is_run = !strcmp(group, "methods"),
               is_shown = json_object_get(bench->cases, case_name) &&
                          (!is_run || json_object_get(bench->methods, row));
    const char *score;
    json_t *figure;
    void *next;
    json_object_foreach_safe(figures, next, score, figure)
    {
        json_t *origin =
            origin_of(bench, (const char *const[]){group, row, "published", case_name, score, NULL});
        const char *departure = general_departure(r, origin);
        if (!departure) departure = case_departure(bench, origin, case_name);
        if (!departure && is_run) departure = method_departure(r, origin, row);
        r->shows_figures |= is_shown && !departure;
        if (departure && is_shown) explain(bench, departure);
        if (departure) json_object_del(figures, score);
    }
}

static void review_rows(review *r, const char *group)
{
    const char *row, *case_name;
    json_t *entry, *figures;
    json_object_foreach (json_object_get(r->bench->recipe, group), row, entry)
        json_object_foreach (json_object_get(entry, "published"), case_name, figures)
            review_figures(r, group, row, case_name, figures);
}

/* Reviews the text "published" among the "notes" or the "cautions". It speaks of all cases and methods, so a
 * departure in any of them removes it, unless it still has figures in the tables to explain. */
static void review_text(review *r, const char *group)
{
    cbl_bench *bench = r->bench;
    if (!MEMBER(bench->recipe, group, "published")) return;
    json_t *origin = origin_of(bench, (const char *const[]){group, "published", NULL}), *entry;
    const char *departure = general_departure(r, origin), *name;
    if (!r->shows_figures) {
        json_object_foreach (bench->cases, name, entry)
            if (!departure) departure = case_departure(bench, origin, name);
        json_object_foreach (bench->methods, name, entry)
            if (!departure) departure = method_departure(r, origin, name);
    }
    if (!departure) return;
    if (!r->shows_figures) explain(bench, departure);
    json_object_del(json_object_get(bench->recipe, group), "published");
}

void cbl_keep_comparable_figures(cbl_bench *bench, bool quick)
{
    review r = {.bench = bench, .quick = quick};
    review_rows(&r, "methods");
    review_rows(&r, "quoted");
    review_text(&r, "notes");
    review_text(&r, "cautions");
}
