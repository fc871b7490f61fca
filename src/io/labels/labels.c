#include "io/labels/labels.h"

#include <string.h>

#include "base/json.h"
#include "io/labels/format.h"
#include "io/text/text.h"
#include "labels/merge.h"
#include "labels/numbering.h"

/* The caller leaves the reader's path and draft unset. */
static cbl_status read_draft(cbl_label_draft *draft, cbl_label_reader reader, const char *path,
                             cbl_error *err)
{
    static const cbl_label_options none;
    cbl_labels *labels = &draft->labels;
    const char *name = cbl_pool_printf(&labels->pool, "%s", path);
    if (!name) return cbl_out_of_memory(err);
    labels->name = name;
    if (reader.target) {
        labels->grid =
            (cbl_cube_info){.rows = reader.target->info.rows, .cols = reader.target->info.cols, .bands = 1};
        cbl_copy_position(&labels->grid, &reader.target->info, &labels->pool);
    }
    if (!reader.options) reader.options = &none;
    reader.draft = draft;
    cbl_status status = cbl_read_label_format(&reader, err);
    if (!status && (reader.pool.failed || labels->pool.failed)) status = cbl_out_of_memory(err);
    cbl_pool_free(&reader.pool);
    if (status) return status;
    if (!labels->grid.rows && !reader.description)
        return cbl_fail(err, CBL_ERR_INPUT,
                        "%s has coordinates but no pixels of its own; give a raster here, or save its "
                        "features as two files. "
                        "Training on it needs no split: it holds out whole polygons by itself",
                        path);
    cbl_draft_resolve(draft, reader.job);
    return CBL_OK;
}

/* The first draft that was read from the same file. */
static cbl_label_draft *original_of(const cbl_label_set *set, const char *path)
{
    for (int i = 0; i < set->count; i++)
        if (!strcmp(set->drafts[i].labels.name, path)) return &set->drafts[i];
    return NULL;
}

cbl_status cbl_label_set_add(cbl_label_set *set, cbl_job *job, const char *path, const cbl_source *target,
                             const cbl_label_options *options, cbl_error *err)
{
    cbl_label_draft *drafts = cbl_pool_grow(&set->pool, set->drafts, set->count, sizeof *drafts);
    if (!drafts) return cbl_out_of_memory(err);
    set->drafts = drafts;
    cbl_label_draft *original = original_of(set, path), *draft = &drafts[set->count++];
    draft->labels.name = ""; /* in case reading fails before the name is set */
    CBL_TRY(read_draft(
        draft, (cbl_label_reader){.job = job, .target = target, .options = options, .is_repeat = original},
        path, err));
    if (original) cbl_draft_pool_fates(original, draft);
    return CBL_OK;
}

static const char *cause_of_emptiness(const cbl_label_draft *draft)
{
    return draft->feature_count && !draft->entries
               ? "no feature has a class, and 0 means unlabelled; check --field"
               : draft->cause;
}

static void report_losses(cbl_label_set *set, cbl_label_draft *draft, const cbl_job *job)
{
    cbl_draft_report(draft, job);
    if (original_of(set, draft->labels.name) != draft) return;
    char list[512] = "";
    for (int e = 0; e < draft->entries; e++) {
        const cbl_class *class = &draft->legend[e].class;
        if (cbl_class_index(&set->classes, class->id) >= 0) continue;
        if (class->name)
            cbl_append_item(list, sizeof list, "%s", class->name);
        else
            cbl_append_item(list, sizeof list, "%d", class->id);
    }
    if (*list) cbl_notice(job, "%s: classes left without a pixel: %s", draft->labels.name, list);
}

/* Numbers the classes, and moves the labels out of the drafts. */
static cbl_status assign_class_ids(cbl_label_set *set, const cbl_job *job, cbl_error *err)
{
    cbl_labels *items = CBL_NEW(&set->pool, cbl_labels, set->count);
    if (!items) return cbl_out_of_memory(err);
    CBL_TRY(cbl_number_classes(&set->classes, set->drafts, set->count, job, &set->pool, err));
    set->items = items;
    if (set->classes.count)
        for (int i = 0; i < set->count; i++) report_losses(set, &set->drafts[i], job);
    for (int i = 0; i < set->count; i++) {
        items[i] = set->drafts[i].labels;
        set->drafts[i].labels = (cbl_labels){0};
    }
    return CBL_OK;
}

cbl_status cbl_label_set_finish(cbl_label_set *set, const cbl_job *job, cbl_error *err)
{
    if (!set->count) return cbl_fail(err, CBL_ERR_INPUT, "there are no label files");
    CBL_TRY(assign_class_ids(set, job, err));
    if (set->classes.count) return CBL_OK;
    return cbl_fail(err, CBL_ERR_INPUT, "%s%s has no labelled pixel: %s",
                    set->count > 1 ? "no cube has labels; " : "", set->items[0].name,
                    cause_of_emptiness(&set->drafts[0]));
}

void cbl_label_set_free(cbl_label_set *set)
{
    for (int i = 0; i < set->count; i++) {
        if (set->items) cbl_labels_free(&set->items[i]);
        cbl_draft_free(&set->drafts[i]);
    }
    cbl_pool_free(&set->pool);
    *set = (cbl_label_set){0};
}

cbl_status cbl_read_labels(cbl_labels *labels, cbl_job *job, const char *path, const cbl_source *target,
                           const cbl_label_options *options, cbl_error *err)
{
    cbl_label_set set = {0};
    cbl_status status = cbl_label_set_add(&set, job, path, target, options, err);
    if (!status) status = cbl_label_set_finish(&set, job, err);
    if (!status) {
        *labels = set.items[0];
        set.items[0] = (cbl_labels){0};
    }
    cbl_label_set_free(&set);
    return status;
}

/* Makes all classes one. */
static cbl_status merge_all_classes(cbl_labels *labels, cbl_error *err)
{
    for (size_t i = 0; i < labels->count; i++) labels->items[i].id = 1;
    labels->made_up_ids = false;
    return cbl_labels_complete(labels, labels->name, &labels->grid, &(cbl_classes){0}, err);
}

cbl_status cbl_read_label_files(cbl_labels *labels, cbl_job *job, const cbl_texts *paths,
                                const cbl_source *target, const cbl_label_options *options, cbl_error *err)
{
    cbl_label_options shared = *options;
    shared.are_shared |= paths->count > 1;
    cbl_status status = CBL_OK;
    for (int i = 0; i < paths->count && !status; i++) {
        cbl_labels more = {0}, *own = i ? &more : labels;
        status = cbl_read_labels(own, job, paths->items[i], target, &shared, err);
        if (!status && options->only_places) status = merge_all_classes(own, err);
        if (!status && i) status = cbl_labels_merge(labels, &more, job, err);
        cbl_labels_free(&more);
    }
    return status;
}

static json_t *count_features(const cbl_label_draft *draft)
{
    json_t *classes = json_array();
    for (int e = 0; e < draft->entries; e++) {
        const cbl_legend_entry *entry = &draft->legend[e];
        json_t *row = json_pack("{si so sI}", "id", entry->class.id, "name", cbl_json_text(entry->class.name),
                                "features", (json_int_t)entry->features);
        size_t at = 0;
        for (int other = 0; other < e; other++) at += draft->legend[other].class.id < entry->class.id;
        if (json_array_insert_new(classes, at, row)) {
            json_decref(classes);
            return NULL;
        }
    }
    return classes;
}

static cbl_status describe(json_t *description, cbl_label_draft *draft, cbl_label_reader reader,
                           const char *path, cbl_error *err)
{
    cbl_classes classes;
    CBL_TRY(read_draft(draft, reader, path, err));
    CBL_TRY(cbl_number_classes(&classes, draft, 1, reader.job, &draft->pool, err));
    if (draft->labels.grid.rows || !draft->numbered) return CBL_OK;
    json_t *counts = json_pack("{si so}", "features", draft->feature_count, "classes",
                               json_is_string(json_object_get(description, "field")) ? count_features(draft)
                                                                                     : json_null());
    return json_object_update_new(description, counts) ? cbl_out_of_memory(err) : CBL_OK;
}

cbl_status cbl_describe_labels(json_t **description, cbl_labels *labels, cbl_job *job, const char *path,
                               const cbl_label_options *options, cbl_error *err)
{
    if (!(*description = json_pack("{ss}", "kind", "labels"))) return cbl_out_of_memory(err);
    cbl_label_draft draft = {0};
    cbl_status status =
        describe(*description, &draft,
                 (cbl_label_reader){.job = job, .options = options, .description = *description}, path, err);
    if (status || (!draft.numbered && !draft.labels.count)) {
        json_decref(*description);
        *description = NULL;
    } else {
        *labels = draft.labels;
        draft.labels = (cbl_labels){0};
    }
    cbl_draft_free(&draft);
    return status;
}

cbl_status cbl_write_labels(cbl_sink **sink, cbl_job *job, const char *path, const cbl_labels *labels,
                            const cbl_write_options *options, cbl_error *err)
{
    CBL_TRY(cbl_create_map(sink, job, path, &labels->grid, &labels->classes, options, err));
    CBL_TRY(cbl_labels_paint(labels, job, *sink, err));
    return (*sink)->flush(*sink, err);
}
